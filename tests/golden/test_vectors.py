"""The flat vectors are current, real OpenSSH repeats them, and so does sshart's library."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import paramiko
import pytest

import sshart
from sshart.golden.cases import release_order
from sshart.golden.keygen import Keygen
from tests.support.platforms import posix_only

ROOT = Path(__file__).parents[2]
VECTORS = ROOT / "fixtures" / "vectors"
README = (VECTORS / "README.md").read_text("utf-8")
FILES = ("pictures.json", "keys.json", "known_hosts.json")
PICTURES, KEYS, KNOWN_HOSTS = (json.loads((VECTORS / f).read_bytes())["tests"] for f in FILES)
# The releases whose answers the files give in full.
RELEASES = ("9.2", "10.2", "10.5")
ANSWER_FIELDS = ("valid", "type", "bits", "md5", "sha256", "accepts", "reason")


@pytest.fixture(scope="module")
def script():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "scripts")
        return importlib.import_module("make_vectors")


def answer(test, release):
    newest = {field: test[field] for field in ANSWER_FIELDS if field in test}
    return test.get("differs", {}).get(release, newest)


def allowed(test, release):
    """Where releases differ, one that was never asked may side with any of them."""
    return [answer(test, other) for other in ([release] if release in RELEASES else RELEASES)]


def test_the_files_are_current(script):
    for name, text in script.make().items():
        is_current = (VECTORS / name).read_bytes() == text.encode()
        assert is_current, f"{name} is out of date: run scripts/make_vectors.py"


def test_the_readme_counts_the_tests_and_names_each_field_and_reason():
    assert len(KNOWN_HOSTS) >= 200
    for name, tests in zip(FILES, (PICTURES, KEYS, KNOWN_HOSTS), strict=True):
        assert f"| `{name}` | {len({test['id'] for test in tests})} |" in README
        assert f"| `{name}` | {len(tests)} |" in README
    words = {field for test in PICTURES + KEYS + KNOWN_HOSTS for field in test}
    words |= {test["reason"] for test in KNOWN_HOSTS}
    assert [word for word in words if f"`{word}`" not in README] == []


def test_real_ssh_keygen_repeats_the_keys(script):
    release = Keygen().release
    assert [t["id"] for t in KEYS if script.ask_keygen(t) not in allowed(t, release)] == []


@posix_only
def test_real_ssh_repeats_the_verdicts(script):
    release, scenarios = Keygen().release, script.scenarios()
    said = [(test, script.ask_ssh(test, scenarios[test["id"]])) for test in KNOWN_HOSTS]
    assert [(t["id"], verdict) for t, verdict in said if verdict not in allowed(t, release)] == []


def test_sshart_draws_every_picture():
    for test in PICTURES:
        picture = sshart.draw(bytes.fromhex(test["digest"]), test["title"], test["style"])
        assert str(picture).split("\n") == test["picture"], test["id"]


def test_sshart_reads_every_key_that_some_release_reads():
    for test in KEYS:
        valid = [found for found in allowed(test, None) if found["valid"]]
        try:
            key = sshart.parse_key(test["line"])
        except sshart.KeyFormatError:
            assert not valid, test["id"]
            continue
        fingerprints = {hash: str(key.fingerprint(hash)) for hash in ("md5", "sha256")}
        assert {"valid": True, "type": key.label, "bits": key.bits, **fingerprints} in valid


def judged(test, release):
    """sshart's verdict, as the slug of a reason."""
    try:
        key = sshart.parse_key(test["key"])
    except sshart.KeyFormatError:
        return "unusable"
    known = sshart.KnownHosts({"known_hosts": test["known_hosts"]})
    evidence = sshart.Evidence(known, test["now"], sshart.Policy(release_order(release)))
    verdict = sshart.judge(key, sshart.Identity(test["host"].lower(), test["port"]), evidence)
    # ssh says what is wrong with a certificate too, but ends by calling the host unknown.
    return "known" if verdict.ok else verdict.trust.replace("bad-certificate", "unknown")


@pytest.mark.parametrize("release", RELEASES)
def test_sshart_gives_every_verdict(release):
    wrong = []
    for test in KNOWN_HOSTS:
        reason = answer(test, release)["reason"]
        expected = "unusable" if reason in ("algorithm", "signature") else reason
        if (actual := judged(test, release)) != expected:
            wrong.append((test["id"], expected, actual))
    assert wrong == []


def test_the_paramiko_loop_gives_the_readmes_score():
    command = [sys.executable, "examples/with_paramiko.py", "known_hosts.json"]
    run = subprocess.run(command, cwd=VECTORS, capture_output=True, text=True, check=True)
    score = re.findall(r"\d+", run.stdout.splitlines()[-1])
    assert sum(map(int, score)) == len(KNOWN_HOSTS)
    assert "control/" not in run.stdout
    # Another release of paramiko may score otherwise.
    if f"| paramiko {paramiko.__version__} |" in README:
        assert f"| paramiko {paramiko.__version__} | {' | '.join(score)} |" in README
