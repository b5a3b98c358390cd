"""regress --against --fingerprints"""

import shlex
from base64 import b64encode, urlsafe_b64encode

import pytest

from sshart import golden_cases, run_against
from sshart.golden.fingerprints import judge_fingerprints
from tests.support import program, sshart
from tests.support.openssh import keygen, release, skip_newer_keys

CASES = golden_cases(release="10.5" if release() >= (10, 0) else "9.2")
KEY = sorted((c for c in CASES if c.name == "keys/rsa-2048.pub"), key=lambda c: c.hash != "sha256")
SPELLINGS = {
    "hex": bytes.hex,
    "0x": lambda digest: "0x" + digest.hex(),
    "capitals with colons": lambda digest: "fp:" + digest.hex(":").upper(),
    "spaces": lambda digest: f"2048 {digest.hex(' ')} rsa",
    "padded base64": lambda digest: "fingerprint=" + b64encode(digest).decode(),
    "url-safe in json": lambda digest: f'{{"id": "{urlsafe_b64encode(digest).decode()}"}}',
    "twice": lambda digest: f"{digest.hex()} ({b64encode(digest).decode()})",
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("case", KEY, ids=lambda case: case.hash)
def test_any_spelling_of_any_hash_counts(case, spell):
    digest = case.fingerprint.digest
    assert judge_fingerprints(KEY, spell(digest), 0).passed
    assert not judge_fingerprints(KEY, spell(digest[::-1]), 0).passed


def test_bubblebabble_counts():
    assert judge_fingerprints(KEY, keygen("-Bf", KEY[0].input).out, 0).passed


def test_one_right_hash_does_not_excuse_a_wrong_one():
    assert not judge_fingerprints(KEY, f"{KEY[0].fingerprint} MD5:{'ab:' * 15}cd", 0).passed


def test_the_hash_that_was_asked_for_is_needed():
    outcome = judge_fingerprints(KEY[:1], str(KEY[1].fingerprint), 0)
    assert outcome.fault == "no fingerprint in sha256"


@pytest.mark.parametrize("hash", ["md5", "{hash}"])
def test_a_program_that_prints_only_fingerprints_passes(hash):
    script = f'{shlex.quote(program("ssh-keygen"))} -l -E {hash} -f "$0" | cut -d" " -f2'
    command = ["--against", shlex.join(["sh", "-c", script, "{file}"])]
    command += ["--release", CASES[0].release, "--skip", "walks/*", "--format", "json"]
    result = sshart("regress", *command, *skip_newer_keys(), "--fingerprints")
    assert result.code == 0
    assert {"key types", "lines", "invalid"} == {row["group"] for row in result.json["groups"]}


def test_hashing_the_bytes_as_they_stand_fails_on_certificates_and_invalid_keys():
    command = ["sh", "-c", 'cut -d" " -f2 "$0" | base64 -d | sha256sum', "{file}"]
    outcomes = run_against(command, CASES, fingerprints=True).outcomes
    by_name = {outcome.name.partition("[")[0]: outcome for outcome in outcomes}
    assert by_name["keys/ed25519.pub"].passed
    assert not by_name["certificates/ed25519-host.pub"].passed
    assert by_name["invalid/ecdsa-off-curve.pub"].fault == "an invalid key was not refused"
    assert "lines/known-hosts-markers.txt" not in by_name
