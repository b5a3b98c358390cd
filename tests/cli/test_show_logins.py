"""`show --find` in the log of a real sshd."""

import getpass

import pytest

from tests.support import program, run, sshart, write

LOGGERS = {
    "Jan  2 05:45:12 box sshd[71]: ": "Jan 2 05:45:12",
    "2027-01-02T05:45:12.5+00:00 box sshd-session[71]: ": "2027-01-02T05:45:12.5+00:00",
    "auth.log.1:Jan  2 05:45:12 box auth.info sshd[71]: ": "Jan 2 05:45:12",
    "Sat 2027-01-02 05:45:12 UTC box sshd[71]: ": "2027-01-02 05:45:12",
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
