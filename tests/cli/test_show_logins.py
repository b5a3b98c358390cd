"""`show --find` in the log of a real sshd."""

import getpass
import gzip
import json

import pytest

from tests.support import FIXTURES, program, run, sshart, write

LOGGERS = {
    "Jan  2 05:45:12 box sshd[71]: ": "Jan 2 05:45:12",
    "2027-01-02T05:45:12.5+00:00 box sshd-session[71]: ": "2027-01-02T05:45:12.5+00:00",
    "auth.log.1:Jan  2 05:45:12 box auth.info sshd[71]: ": "Jan 2 05:45:12",
    "Sat 2027-01-02 05:45:12 UTC box sshd[71]: ": "Sat 2027-01-02 05:45:12 UTC",
    "janv. 02 05:45:12 box sshd[71]: ": "janv. 02 05:45:12",
    "sshd-1  | ": None,
    "Jan  2 05:45:12 box sshd[71]: message repeated 2 times: [ ": "Jan 2 05:45:12",
    "": None,
}


@pytest.fixture
def logged(keyring, servers, tmp_path):
    """What sshd logs of a login by the leaver, and of one by someone else."""
    users = [keyring(name="leaver"), keyring(name="colleague")]
    allowed = write(tmp_path / "allowed", *(user.public for user in users))
    options = {"AuthorizedKeysFile": allowed, "PermitRootLogin": "yes", "UsePAM": "yes"}
    command = [word for word in servers.sshd_command(keyring(), **options) if word != "-e"]
    server = servers.inetd(*command, "-E", tmp_path / "raw")
    known = write(tmp_path / "known", f"{server.name} {keyring().public}")
    for user in users:
        words = ["-F", "none", "-i", user.path, "-p", server.port, f"-oUserKnownHostsFile={known}"]
        assert run(program("ssh"), *words, "127.0.0.1", "true").code == 0
    return [line for line in (tmp_path / "raw").read_text().splitlines() if "Accepted" in line]


@pytest.mark.parametrize("logger", LOGGERS)
def test_each_login_has_its_time_account_and_address(keyring, logged, tmp_path, logger):
    forged = f"Invalid user x sshd[1]: {logged[0]}"
    log = write(tmp_path / "auth.log", *(logger + line for line in (*logged, forged, "Closed")))
    key = f"{keyring(name='leaver').path}.pub"
    result = sshart("show", "--find", key, log, "--format", "json")
    (login,) = result.json["logins"]
    assert (result.code, login["line"]) == (0, 1)
    assert [problem["line"] for problem in result.json["problems"]] == [3]
    assert (login["time"], login["account"]) == (LOGGERS[logger], getpass.getuser())
    piped = sshart("show", "--find", key, "-", stdin=log.read_bytes())
    assert f"login as {getpass.getuser()} from 127.0.0.1 with" in piped.out
    assert sshart("show", "--find", f"{keyring().path}.pub", log).code == 1


def test_another_hash_than_the_logs_gets_a_hint(keyring, logged, tmp_path):
    log = write(tmp_path / "auth.log", *logged)
    result = sshart("show", "--find", keyring(name="leaver").fingerprint("md5"), log)
    assert (result.code, "sshd logs SHA256" in result.err) == (1, True)


def test_a_german_journal_has_one_login_and_one_refused_attempt():
    key, log = FIXTURES / "claims/alpha/alpha-ed25519.pub", FIXTURES / "cases/journal-german.log"
    found = sshart("show", "--find", key, log, "--format", "json").json
    described = [
        (e["line"], e["server"], e["outcome"]) for e in found["logins"] + found["attempts"]
    ]
    assert described == [(1, "alpha", "accepted"), (2, "alpha", "refused")]
    assert len(found["logins"]) == 1


FORMS = {
    "auth.log.2.gz": lambda lines: gzip.compress("\n".join(lines).encode()),
    "journal.json": lambda lines: "\n".join(
        json.dumps({"MESSAGE": each}) for each in lines
    ).encode(),
    "docker.log": lambda lines: "\n".join(["starting up"] * 20_000 + lines).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_login_is_found_in_any_file_of_a_folder(keyring, logged, tmp_path, name):
    (folder := tmp_path / "logs").mkdir()
    forged = f"Invalid user {logged[0]} from 192.0.2.1 port 1"
    (folder / name).write_bytes(FORMS[name]([forged, *logged]))
    key = f"{keyring(name='leaver').path}.pub"
    for place in (folder, folder / name):
        result = sshart("show", "--find", key, place, "--format", "json")
        assert (result.code, len(result.json["logins"])) == (0, 1)


@pytest.mark.parametrize("command", ["show --find {key}", "audit -F none"])
def test_a_folder_that_is_not_entered_is_named(keyring, tmp_path, command):
    for folder in ("homes/ann", "elsewhere/bob"):
        (tmp_path / folder).mkdir(parents=True)
    write(tmp_path / "homes/ann/authorized_keys", keyring().public)
    write(tmp_path / "elsewhere/bob/authorized_keys", keyring(name="leaver").public)
    (tmp_path / "homes/bob").symlink_to(tmp_path / "elsewhere/bob")
    words = command.format(key=keyring(name="leaver").fingerprint()).split()
    result = sshart(*words, tmp_path / "homes")
    assert (result.code, "homes/bob" in result.out + result.err) == (3, True)


@pytest.mark.parametrize("name", ["auth.log", "auth.2.bz2", "logs.tar.gz", "unmounted"])
def test_what_cannot_be_searched_is_named(keyring, logged, tmp_path, name):
    (folder := tmp_path / "logs").mkdir()
    if name == "unmounted":
        (folder / name).symlink_to(tmp_path / "nothing")
    else:
        (folder / name).write_bytes(bytes(5000) + "\n".join(logged).encode())
    result = sshart("show", "--find", f"{keyring(name='leaver').path}.pub", folder)
    assert (result.code > 1, name in result.err) == (True, True)
