import re
from random import Random

from sshart import KnownHosts
from tests.support import fresh_key, write
from tests.support.openssh import keygen

KEY = fresh_key(1)


def test_random_patterns_match_as_ssh_keygen_finds_them(tmp_path):
    random = Random(1)
    patterns = [
        "".join(random.choices("aaAb.**?,![]-", k=random.randint(1, 7))) for _ in range(3000)
    ]
    path = write(tmp_path / "known", *(f"{pattern} {KEY}" for pattern in patterns))
    known = KnownHosts.read([path])
    for name in ("a", "ab", "a.b", "aab.a", "[a]", "[a.b]:2", "b-a", "aaaa"):
        theirs = [
            int(n) for n in re.findall(r"found: line (\d+)", keygen("-F", name, "-f", path).out)
        ]
        assert len(theirs) > 100
        assert [entry.line for entry in known.lookup(name)] == theirs


def test_a_pattern_made_to_blow_up_does_not():
    known = KnownHosts({"known": f"{'*a' * 500}*b* {KEY}"})
    assert known.lookup("a" * 2000) == []
    assert len(known.lookup("a" * 2000 + "b")) == 1


def test_only_ascii_has_a_case():
    assert KnownHosts({"known": f"\u212aey {KEY}"}).lookup("key") == []
