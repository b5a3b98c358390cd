"""An argument that may be a secret, as in `sshart compare "$SSH_KEY" ...`, is never echoed."""

import json
import re
from base64 import b64encode
from random import Random

import pytest
from click.testing import CliRunner

import sshart
from sshart.cli.main import sshart as command
from sshart.sensitive import may_be_secret
from tests.support import fresh_key, write

SECRET = object()
SEED = b64encode(Random(1).randbytes(32), b"ab").decode().rstrip("=")
COMMANDS = [
    [SECRET],
    ["show", SECRET],
    ["show", "--format", "json", "--", SECRET],
    ["show", "-E", SECRET],
    ["show", "--host", SECRET, "known"],
    ["draw", SECRET],
    ["compare", SECRET, "known"],
    ["compare", "known", "known", SECRET],
    ["scan", "-F", "none", "--timeout", SECRET],
    ["scan", "-F", "none", "--hosts", SECRET],
    ["check", "-F", "none", "--known-hosts", SECRET, "127.0.0.1:1"],
    ["check", "-F", SECRET, "127.0.0.1:1"],
    ["audit", "-F", "none", "--", SECRET],
    ["hosts", SECRET],
    ["hosts", "add", "-F", "none", "--known-hosts", "known", SECRET],
    ["hosts", "list", "-F", "none", "--known-hosts", "known", "--", SECRET],
    ["hosts", "revoke", "-F", "none", "--known-hosts", "known", SECRET],
    ["hosts", "diff", "known", SECRET],
    ["regress", SECRET],
    ["record", SECRET, "--into", "set"],
]
FORMS = {
    "whole": lambda key: key,
    "flattened": lambda key: " ".join(key.split()),
    "escaped": lambda key: key.replace("\n", "\\n"),
    "rows alone": lambda key: "\n".join(key.splitlines()[1:-1]),
    "base64": lambda key: b64encode(key.encode()).decode(),
    "password with a slash": lambda key: "root:Tr0ub4dorAndThree/x@web",
    "password of a mail address": lambda key: "sftp://me@example.org:Tr0ub4dorAndThree x@web",
    "json web key": lambda key: json.dumps({"kty": "OKP", "d": SEED}),
    "token": lambda key: "ghp_" + b64encode(Random(1).randbytes(27), b"ab").decode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_no_command_repeats_it(keyring, tmp_path, monkeypatch, form):
    secret = FORMS[form](keyring().path.read_text())
    monkeypatch.chdir(tmp_path)
    # On an error the command closes its output, which the test runner's has no descriptor for.
    monkeypatch.setattr("os.dup2", lambda *_: None)
    write(tmp_path / "known", f"web {fresh_key(1)}")
    parts = {run[:12].lower() for run in re.findall("[A-Za-z0-9+/]{12,}", secret)}
    for words in COMMANDS:
        result = CliRunner().invoke(command, [secret if w is SECRET else w for w in words])
        assert (result.exit_code, bool(result.output)) == (2, True), words
        assert not [part for part in parts if part in result.output.lower()], words


def test_the_library_does_not_repeat_it(keyring):
    secret = keyring().path.read_text()
    for call in (lambda: list(sshart.read_keys(secret)), lambda: sshart.read_targets(secret)):
        with pytest.raises(sshart.InputError, match="may be a secret") as error:
            call()
        assert secret.split()[5] not in str(error.value)


@pytest.mark.parametrize(
    "name",
    [
        "/Users/JoseDoe/Library/CloudStorage/OneDrive/Keys2024/serverKey.pub",
        "C:\\ProgramData\\ssh\\administrators_authorized_keys",
        "ec2-203-0-113-25.eu-central-1.compute.amazonaws.com",
        "0123456789abcdef0123456789abcdef.example.org",
        "git@example.org:MyOrganisation/SomeLongProjectName.git",
        "ssh://git@example.org:2222/path",
        "|1|JfKTdBh7rNbXkVAQCRp4OQoPfmI=|USECr3SWf1JUPsms5AqfD5QfxkM=",
    ],
)
def test_an_ordinary_name_is_no_secret(name):
    assert not may_be_secret(name)
