"""Keys of several lines whose newlines were lost."""

import json

import pytest

from sshart import parse_keys, read_keys
from sshart.causes import Cause
from tests.keys.test_containers import private_key
from tests.support import fresh_key, sshart, write
from tests.support.openssh import keygen

FLATTENINGS = {
    "spaces": lambda text: text.replace("\n", " "),
    "nothing": lambda text: text.replace("\n", ""),
    "escaped": lambda text: text.replace("\n", "\\n"),
    "escaped crlf": lambda text: text.replace("\n", "\\r\\n"),
    "env file": lambda text: "SSH_KEY=" + json.dumps(text),
    "json in json": lambda text: json.dumps(json.dumps({"key": text})),
    "all but the first": lambda text: text.replace("\n", " ").replace("----- ", "-----\n", 1),
    "escaped too": lambda text: text.replace("\n", "\\n\n"),
}


@pytest.mark.parametrize("way", FLATTENINGS)
@pytest.mark.parametrize("form", ["RFC4716", "PEM", "PKCS8"])
def test_a_private_key_without_its_newlines_is_read(keyring, tmp_path, form, way):
    path = private_key(keyring, tmp_path, "ecdsa", form)
    path.write_text(FLATTENINGS[way](path.read_text()))
    assert [str(entry.key) for entry in read_keys(path)] == [keyring("ecdsa").public]
    if way in ("spaces", "escaped"):
        assert (list(read_keys(path, exact=True)), keygen("-lf", path).out) == ([], "")


@pytest.mark.parametrize("way", ["spaces", "nothing", "escaped"])
@pytest.mark.parametrize("form", ["RFC4716", "PKCS8"])
def test_public_keys_without_their_newlines_are_read(keyring, form, way):
    text = keygen("-e", "-m", form, "-f", keyring("rsa").path).out
    entries, problems = parse_keys(FLATTENINGS[way](text * 2))
    assert ([str(entry.key) for entry in entries], problems) == ([keyring("rsa").public] * 2, [])


def test_a_flattened_key_that_cannot_be_read_has_that_cause(keyring, tmp_path):
    lines = keyring("rsa").path.read_text().splitlines()
    putty = "PuTTY-User-Key-File-3: ssh-rsa Public-Lines: 1 AAAA Private-MAC: 00"
    encrypted = private_key(keyring, tmp_path, "rsa", "PEM", "secret").read_text()
    for text, cause in (
        (" ".join(lines[:1] + lines[2:]), Cause.FLATTENED),
        (putty, Cause.FLATTENED),
        (encrypted.replace("\n", " "), Cause.ENCRYPTED),
    ):
        assert [problem.kind for problem in parse_keys(text).problems] == [cause]


@pytest.mark.parametrize("options", [[], ["--exact"], ["--format", "json"], ["--host", "web"]])
def test_a_private_key_joined_to_a_public_one_is_never_printed(keyring, tmp_path, options):
    lines = keyring().path.read_text().splitlines()
    private, public = " ".join(lines), fresh_key(1)
    joined = [f"web {public} me {private}", f"{private} {public}", f'a="{private}" {public}']
    joined.append(f"x {' '.join(lines[:-1])} {public}")
    result = sshart("show", *options, write(tmp_path / "keys", "# keys", *joined))
    assert "me [private key left out]" in result.out
    assert not any(line in result.out + result.err for line in lines[1:-1])
