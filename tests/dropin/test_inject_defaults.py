"""What inject_into_paramiko() refuses by default, in tools that go their own way."""

import os
import socket
import threading
from unittest import mock

import paramiko
import pytest

import sshart
from tests.dropin.helpers import as_paramiko
from tests.support import fresh_key, program, write
from tests.support.platforms import posix_only


@pytest.fixture
def sshd(keyring, servers):
    yield servers.sshd(keyring(), KexAlgorithms="curve25519-sha256@libssh.org")
    sshart.extract_from_paramiko()


def outcome(action):
    """It gets as far as the login only if the host key was accepted."""
    try:
        action()
    except paramiko.AuthenticationException:
        return "accepted"
    except paramiko.SSHException as error:
        return str(error)
    raise AssertionError("nobody can log in here")


def by_client(sshd, policy):
    with paramiko.SSHClient() as client:
        client.set_missing_host_key_policy(policy)
        login = {"username": "nobody-at-all", "pkey": paramiko.ECDSAKey.generate()}
        return outcome(lambda: client.connect("127.0.0.1", sshd.port, look_for_keys=False, **login))


def by_transport(address):
    with paramiko.Transport(address) as transport:
        login = {"username": "nobody-at-all", "pkey": paramiko.ECDSAKey.generate()}
        return outcome(lambda: transport.connect(**login))


def test_the_tools_own_pin_in_a_transport_counts(sshd, keyring, tmp_path):
    def pinning(pair):
        with paramiko.Transport(("127.0.0.1", sshd.port)) as transport:
            login = {"username": "nobody-at-all", "pkey": paramiko.ECDSAKey.generate()}
            return outcome(lambda: transport.connect(as_paramiko(pair.public), **login))

    sshart.inject_into_paramiko(known := write(tmp_path / "known"))
    assert pinning(keyring()) == "accepted"
    assert pinning(keyring(name="other")) != "accepted"
    write(known, f"@revoked * {keyring().public}")
    assert "revoked" in pinning(keyring())


def test_a_socket_with_an_unknown_address_is_refused_whatever_the_policy(sshd, tmp_path):
    changed = write(tmp_path / "known", f"[localhost]:{sshd.port} {fresh_key(1)}")
    sshart.inject_into_paramiko(changed, use_policy=True)
    assert "verify_transport" in by_transport(socket.create_connection(("127.0.0.1", sshd.port)))


class Pinning(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client, hostname, key):
        raise paramiko.SSHException("not my fingerprint")


def test_an_unknown_host_is_refused_unless_it_is_left_to_the_policy(sshd, tmp_path):
    sshart.inject_into_paramiko(known := write(tmp_path / "known"))
    assert "not found in known_hosts" in by_client(sshd, paramiko.AutoAddPolicy())
    sshart.inject_into_paramiko(known, use_policy=True)
    assert by_client(sshd, paramiko.AutoAddPolicy()) == "accepted"


def test_a_tools_own_policy_is_still_asked(sshd, keyring, tmp_path):
    sshart.inject_into_paramiko(write(tmp_path / "known", f"{sshd.name} {keyring().public}"))
    assert by_client(sshd, paramiko.RejectPolicy()) == "accepted"
    assert by_client(sshd, Pinning()) == "not my fingerprint"


@pytest.mark.parametrize("given", ["name", "socket"])
def test_a_bare_transport_is_verified(sshd, keyring, tmp_path, given):
    host = "localhost" if given == "name" else "127.0.0.1"
    name, address = f"[{host}]:{sshd.port}", (host, sshd.port)
    for line, words in (
        (f"{name} {keyring().public}", "accepted"),
        (f"{name} {fresh_key(1)}", "not the one pinned"),
        (f"other {keyring().public}", "not found in known_hosts"),
    ):
        sshart.inject_into_paramiko(write(tmp_path / "known", line))
        assert words in by_transport(
            address if given == "name" else socket.create_connection(address)
        )
    assert sshart.scan([str(sshd)], config="none", timeout=60)[0].ok


@posix_only
def test_a_transport_that_cannot_know_its_server_is_refused(sshd, keyring, servers, tmp_path):
    sshart.inject_into_paramiko(write(tmp_path / "known", f"* {keyring().public}"))
    proxy = paramiko.ProxyCommand(" ".join(servers.sshd_command(keyring())))
    try:
        assert "verify_transport" in by_transport(proxy)
    finally:
        proxy.close()


@posix_only
def test_revoked_host_keys_count_with_the_default_files(sshd, keyring, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    write(tmp_path / ".ssh/known_hosts", f"{sshd.name} {keyring().public}")
    # ssh takes its home from the password file, so a script in its place names the config.
    config = write(tmp_path / "config", f"RevokedHostKeys {write(tmp_path / 'revoked')}")
    write(tmp_path / "ssh", "#!/bin/sh", f'exec {program("ssh")} -F {config} "$@"').chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    sshart.inject_into_paramiko()
    assert by_client(sshd, paramiko.RejectPolicy()) == "accepted"
    write(tmp_path / "revoked", keyring().public)
    assert "RevokedHostKeys" in by_client(sshd, paramiko.AutoAddPolicy())


@pytest.mark.parametrize("autospec", [False, True])
def test_a_test_may_mock_the_transport(sshd, tmp_path, autospec):
    sshart.inject_into_paramiko(write(tmp_path / "known"))
    with mock.patch("paramiko.client.Transport", autospec=autospec or None) as transport:
        # paramiko 4 reads these attributes of an instance, which autospec cannot know of.
        transport.return_value.configure_mock(gss_kex_used=False, gss_host=None)
        paramiko.SSHClient().connect(
            "web", sock=mock.Mock(), password="x", look_for_keys=False, allow_agent=False
        )
    transport.return_value.auth_password.assert_called_once()


@posix_only
def test_a_child_that_is_forked_during_a_connect_can_connect(sshd, keyring, servers, tmp_path):
    import signal

    sshart.inject_into_paramiko(write(tmp_path / "known", f"{sshd.name} {keyring().public}"))
    client, accepted, done = paramiko.SSHClient(), threading.Event(), threading.Event()
    silent = servers.serve(lambda _: (accepted.set(), done.wait(60)))
    login = {"username": "nobody-at-all", "password": "x", "look_for_keys": False}
    thread = threading.Thread(
        target=outcome, args=[lambda: client.connect("127.0.0.1", silent.port, **login)]
    )
    thread.start()
    assert accepted.wait(60)
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        try:
            found = outcome(lambda: client.connect("127.0.0.1", sshd.port, **login))
            os._exit(found != "accepted")
        finally:
            os._exit(2)
    status = os.waitpid(child, 0)[1]
    done.set()
    thread.join()
    assert status == 0
