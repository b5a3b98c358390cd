"""The real ssh, before and after `--fix` and `--pin`, on generated and damaged files."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from sshart import EditError, check, plan_fixes
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from tests.support import LEAKED, fresh_key
from tests.support.canned import asked_for, verdict_on
from tests.support.servers import config_for

FILES = int(os.environ.get("SSHART_RANDOM_EDITS", 40))
FIRST_SEED = int(os.environ.get("SSHART_FIRST_SEED", 0))
NAMES = ["a.invalid", "[a.invalid]:2222", "b.invalid", "[b.invalid]:2222"]
PATTERNS = ["*", "a.*", "?.invalid", "[*.invalid]:2222", "[a.invalid]:*", "!b.invalid", "c.invalid"]
PATTERNS += ["a.invalid:2222", "A.INVALID"]


def random_entry(random, keys):
    if random.random() < 0.3:
        hosts = str(HashedName.of(random.choice(NAMES)))
    else:
        hosts = ",".join(random.choices(NAMES * 5 + PATTERNS, k=random.choice([1, 1, 1, 2])))
    marker = random.choice([""] * 14 + ["@revoked ", "@cert-authority "])
    return f"{marker}{hosts} {random.choice(keys)}" + random.choice([""] * 6 + [" note", "\r"])


def random_file(random, keys):
    lines = []
    for _ in range(random.randint(1, 5)):
        one, other = random_entry(random, keys), random_entry(random, keys)
        damaged = [
            one + other,
            one + other,
            f"{one}\\n{other}",
            "\ufeff" + one,
            "\0".join(one) + "\0",
        ]
        damaged += [one[:-9], random.choice(lines or [one]), "junk"]
        lines.append(random.choice(damaged) if random.random() < 0.4 else one)
    text = "\n".join(lines) + random.choice(["\n", "\n", "\n", ""])
    form = random.random()
    return (
        text.encode("utf-16")
        if form < 0.03
        else text.replace("\n", "\r" if form < 0.06 else "\n").encode()
    )


def ask(path, keys):
    return {(name, key): verdict_on(key, name, path) for name in NAMES for key in keys}


def moves(before, after):
    return [pair for pair in before if (before[pair] == "trusted") != (after[pair] == "trusted")]


def check_fix(old, new, keys, before, servers):
    after = ask(new, keys)
    for name, key in moves(before, after):
        if before[name, key] == "trusted":
            assert key == LEAKED, (name, key, old)
        else:
            assert all(before[name, other] in ("unknown", "revoked") for other in keys), (name, old)
    for name in NAMES:
        for server in servers:
            if any(before.get((name, key)) == "trusted" for key in server):
                worked = before.get((name, asked_for(server, name, old))) == "trusted"
                assert not worked or after.get((name, asked_for(server, name, new))) == "trusted", (
                    old
                )
    return moves(before, after)


def check_pin(old, new, keys, before, target, served, claimed):
    after, host = ask(new, keys), target.strip("[]:2")
    assert after[target, claimed[0]] == "trusted", old
    for name, key in moves(before, after):
        assert name == target or (target == host and name == f"[{host}]:2222"), (name, old)
        if after[name, key] == "trusted":
            assert key in claimed and key in served, (name, key, old)
        elif name == host:
            same_type = [other for other in served if other.split()[0] == key.split()[0]]
            is_replaced = all(before.get((name, other)) != "trusted" for other in same_type)
            # A pinned type keeps only the keys that the claim names.
            is_replaced |= any(other in claimed for other in same_type)
            assert key not in claimed and key not in served and is_replaced, (name, key, old)
    return moves(before, after)


def test_no_trust_moves_but_as_intended(keyring, servers, tmp_path):
    pairs = [keyring(), keyring("ecdsa")]
    served, command = [pair.public for pair in pairs], servers.sshd_command(*pairs)
    rsa, spare = keyring("rsa").public, fresh_key(1)
    pool = [*served, rsa, spare, fresh_key(2, types.ECDSA[256]), LEAKED, LEAKED]

    def trial(seed):
        random, folder, seen = Random(seed), tmp_path / str(seed), []
        folder.mkdir()
        keys = list(dict.fromkeys(random.sample(pool, 3)))
        old, new = folder / "old", folder / "new"
        old.write_bytes(data := random_file(random, keys))
        keys = list(dict.fromkeys([*keys, served[0]]))
        before = ask(old, keys)

        new.write_bytes(data)
        try:
            fixes = plan_fixes([new], config="none")
        except EditError as error:
            assert "not a known_hosts file" in str(error), old
            fixes = []
        if fixes:
            fixes[0].apply()
            assert plan_fixes([new], config="none") == [], old
            moved = check_fix(old, new, keys, before, [[served[0], rsa], [served[1], rsa], served])
            seen += ["fixed", *["fix moved trust"] * bool(moved)]

        new.write_bytes(data)
        target, claimed = random.choice(NAMES), [served[0], *[spare] * (random.random() < 0.3)]
        options = {"config": config_for(folder, command, new), "pin": True, "timeout": 60}
        try:
            (result,) = check([target], expect="\n".join(claimed), **options)
        except EditError:
            result = None
        if result and result.ok:
            moved = check_pin(old, new, keys, before, target, served, claimed)
            pinned = new.read_bytes()
            check([target], expect="\n".join(claimed), **options)
            assert new.read_bytes() == pinned, old
            return [*seen, "pinned", *["pin moved trust"] * bool(moved)]
        assert new.read_bytes() == data, old
        return [*seen, "not pinned"]

    with ThreadPoolExecutor(3) as threads:
        trials = threads.map(trial, range(FIRST_SEED, FIRST_SEED + FILES))
        seen = Counter(outcome for outcomes in trials for outcome in outcomes)
    print(dict(seen))
    assert min(seen[o] for o in ("fixed", "fix moved trust", "pin moved trust")) >= FILES // 10
