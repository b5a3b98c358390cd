"""`check` as a nightly job: --quiet, --expires-within, and the notes about other clients."""

import paramiko
import pytest

from sshart import check
from tests.support import fresh_key, sshart, write
from tests.support.openssh import hashed


@pytest.fixture
def known(keyring, tmp_path):
    return write(tmp_path / "known", f"@cert-authority * {keyring(name='ca').public}")


@pytest.fixture
def certified(keyring, servers):
    """A server whose certificate has this validity."""
    options = [keyring(), keyring(name="ca"), "-h", "-n", "127.0.0.1", "-V"]
    return lambda validity: servers.sshd(keyring.certified(*options, validity))


def run_check(known, *arguments):
    return sshart("check", "-F", "none", "--timeout", "60", "--known-hosts", known, *arguments)


@pytest.mark.parametrize(
    ("horizon", "code", "is_expiring"),
    [(None, 0, True), ("36h", 0, False), ("1d23h", 0, False), ("49h", 1, True), ("1w", 1, True)],
)
def test_a_certificate_that_ends_in_two_days(certified, known, horizon, code, is_expiring):
    options = ["--expires-within", horizon] if horizon else []
    result = run_check(known, certified("-1d:+2d"), *options, "--format", "json")
    (host,) = result.json["hosts"]
    assert (result.code, host["status"], host["expiring"]) == (code, "trusted", is_expiring)
    assert bool(host["notes"]) == ("ssh-keygen -s" in (host["command"] or "")) == is_expiring


def test_the_horizon_can_lie_past_the_default(certified, known):
    server = certified("-1d:+60d")
    assert run_check(known, server, "--quiet") == (0, "", "")
    result = run_check(known, server, "--quiet", "--expires-within", "90d")
    assert (result.code, "its certificate expires on" in result.out) == (1, True)


@pytest.mark.parametrize("horizon", ["", "30", "1M", "-1d", "1.5d", "d", "1 d", "9" * 400 + "d"])
def test_a_time_that_could_mean_several_things_is_refused(servers, known, horizon):
    server = servers.silent()
    result = run_check(known, server, f"--expires-within={horizon}")
    assert (result.code, "36h" in result.err, server.connections) == (2, True, [])


def test_a_horizon_is_never_ignored_for_a_claim(certified, keyring, known):
    options = ["--expect", keyring().fingerprint(), "--expires-within", "1w"]
    assert run_check(known, certified("-1d:+2d"), *options).code == 2


@pytest.mark.parametrize("options", [[], ["--no-art"], ["--format", "json"]], ids=str)
def test_quiet_prints_only_hosts_that_need_attention(keyring, servers, certified, known, options):
    good, ending = certified("-1d:+52w"), certified("-1d:+2d")
    bare, dead = servers.sshd(keyring()), servers.closed()
    result = run_check(known, good, ending, bare, dead, "--quiet", *options)
    shown = [server for server in (good, ending, bare, dead) if server.name in result.out]
    assert (result.code, shown) == (1, [ending, bare, dead])


def test_quiet_prints_nothing_for_a_healthy_fleet(keyring, servers, tmp_path):
    fleet = [servers.sshd(keyring(), keyring("ecdsa")) for _ in range(2)]
    known = write(tmp_path / "known", f"127.0.0.1 {keyring().public}")
    assert run_check(known, *fleet, "--quiet") == (0, "", "")
    assert run_check(known, *fleet).out.count("ssh falls back on the entry without a port") == 1


def paramiko_accepts(server, known):
    """Whether a stock client of another make gets past the host key."""
    with paramiko.SSHClient() as client:
        client.load_host_keys(str(known))
        options = {"look_for_keys": False, "allow_agent": False, "password": "none"}
        with pytest.raises(paramiko.SSHException) as raised:
            client.connect("127.0.0.1", server.port, "nobody", **options)
    if isinstance(raised.value, paramiko.AuthenticationException):
        return True
    assert "not found in known_hosts" in str(raised.value)
    return False


def notes_on(server, known):
    (result,) = check([str(server)], config="none", known_hosts=[known], timeout=60)
    assert (result.status, result.needs_attention) == ("trusted", False)
    return " ".join(result.notes)


@pytest.mark.parametrize("has_port", [False, True])
def test_the_note_on_the_bare_name(keyring, servers, tmp_path, has_port):
    server = servers.sshd(
        keyring(), PasswordAuthentication="no", KexAlgorithms="ecdh-sha2-nistp256"
    )
    name = server.name if has_port else "127.0.0.1"
    known = write(tmp_path / "known", f"{name} {keyring().public}")
    assert paramiko_accepts(server, known) == has_port
    assert ("[host]:port" in notes_on(server, known)) == (not has_port)


def test_the_note_on_types_that_are_not_pinned(keyring, servers, tmp_path, monkeypatch):
    pairs = [keyring(), keyring("ecdsa"), keyring("rsa")]
    server = servers.sshd(*pairs)
    lines = [f"other {fresh_key(1)}", *(hashed(server.name, p.public, tmp_path) for p in pairs)]
    assert "offers RSA, for which" in notes_on(server, write(tmp_path / "known", *lines[:3]))
    assert notes_on(server, write(tmp_path / "known", *lines)) == ""
    assert len(server.connections) == 2
