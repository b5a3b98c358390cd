"""show -L"""

import json
import os
import time

import pytest

from sshart import KeyEntry, read_keys
from sshart.report.certificates import format_certificates
from tests.support import FIXTURES, fresh_key, sshart, write
from tests.support.openssh import keygen

FOLDER = FIXTURES / "certificates-L"
RECORDINGS = json.loads((FOLDER / "recorded.json").read_text())["recordings"]


def name_of(case):
    return f"{case['input']} {case['zone']} {case['hash']}"


def expected(case):
    return "".join(line + "\n" for line in case["stdout"])


@pytest.mark.parametrize("case", [c for c in RECORDINGS if not c["stdin"]], ids=name_of)
def test_the_library_gives_the_recorded_text(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(FIXTURES)
        patch.setenv("TZ", case["zone"])
        time.tzset()
        entries = [item for item in read_keys(case["input"]) if isinstance(item, KeyEntry)]
        text = format_certificates(entries, case["hash"])
    time.tzset()
    assert text == expected(case)


@pytest.mark.parametrize(
    "case",
    [c for c in RECORDINGS if c["stdin"] or any(w in c["input"] for w in ("several", "summer"))],
    ids=name_of,
)
@pytest.mark.parametrize("mode", [[], ["--exact"]])
def test_the_command_gives_the_recorded_text(case, mode):
    result = sshart(
        *("show", "-L", *mode, "-E", case["hash"], "-" if case["stdin"] else case["input"]),
        stdin=(FIXTURES / case["input"]).read_bytes(),
        cwd=FIXTURES,
        env={"TZ": case["zone"]},
    )
    assert result[:2] == (case["exit"], expected(case))


def test_text_is_the_same_in_the_c_locale():
    path, locale = FOLDER / "utf-8.pub", {"LC_ALL": "C"}
    assert sshart("show", "-L", path, env=locale) == keygen("-Lf", path, env=locale)


def test_a_file_without_a_certificate():
    path = FOLDER / "plain.pub"
    result = sshart("show", "-L", path)
    assert result[:2] == (2, "")
    assert "plain.pub:1: this key is not a certificate" in result.err
    for file in (path, "no-such-file"):
        assert sshart("show", "-L", "--exact", file)[:2] == keygen("-Lf", file)[:2]


def test_a_certificate_after_a_host_name(tmp_path):
    path = write(tmp_path / "scanned", "web " + (FOLDER / "host.pub").read_text())
    fields = keygen("-Lf", FOLDER / "host.pub").out.partition("\n")[2]
    assert sshart("show", "-L", path) == (0, f"{path}:\n{fields}", "")
    assert sshart("show", "-L", "--exact", path)[:2] == keygen("-Lf", path)[:2] == (1, "")


def test_control_characters_stay_text(keyring):
    attack = "a\x1b[2J\n        Serial: 7"
    options = ["-I", attack, "-n", attack, "-O", f"force-command={attack}"]
    pair = keyring.certified(keyring(), keyring(name="ca"), *options, "-O", "extension:\x1b[2J")
    out = sshart("show", "-L", "--exact", pair.certificate_path).out
    assert out.count("a\\033[2J\\012        Serial: 7") == 3
    assert out.replace("\n", "").isprintable()


def test_a_known_option_with_wrong_data_is_shown_whole(keyring):
    options = ["-O", "clear", "-O", "extension:permit-pty=x", "-O", "critical:force-command"]
    out = sshart(
        "show", "-L", keyring.certified(keyring(), keyring(), *options).certificate_path
    ).out
    assert "force-command UNKNOWN FLAG OPTION\n" in out
    assert "permit-pty UNKNOWN OPTION: 0000000178 (len 5)\n" in out


def test_json_lists_the_certificates_and_notes_the_rest():
    document = sshart("show", "-L", "--format", "json", FOLDER / "several.pub").json
    kinds = [(key["line"], key["certificate"]["kind"]) for key in document["keys"]]
    assert kinds == [(1, "user"), (5, "host")]
    assert [(p["line"], p["severity"]) for p in document["problems"]] == [(4, "note")]


def test_with_no_file_it_shows_the_users_own_certificates(tmp_path):
    os.mkdir(tmp_path / ".ssh")
    write(tmp_path / ".ssh/id.pub", fresh_key(1))
    path = write(tmp_path / ".ssh/id-cert.pub", (FOLDER / "user.pub").read_text().strip())
    assert sshart("show", "-L", env={"HOME": str(tmp_path)}) == keygen("-Lf", path)
