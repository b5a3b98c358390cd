"""Where a tool's own checks, its policy and sshart's files meet, the strictest decides."""

import socket

import paramiko
import pytest

import sshart
from tests.dropin.helpers import Noting, as_paramiko, pin, start_sshd
from tests.support import fresh_key, write
from tests.support.dsa import DsaKey
from tests.support.openssh import if_dsa

OTHER = fresh_key(5)


def accepting(client):
    client.set_missing_host_key_policy(Noting())
    return client


@pytest.mark.parametrize("software", ["paramiko", *if_dsa("sshd")])
@pytest.mark.parametrize("line", ["* {other}", "@revoked * {served}"])
def test_a_certificate_that_ssh_cannot_read_does_not_make_its_host_unknown(
    keyring, servers, connect, inject, tmp_path, line, software
):
    if software == "sshd":
        certified = keyring.certified(keyring(), keyring("dsa", "ca", 1024), "-h")
        server = start_sshd(servers, keyring, certified)
    else:
        authority = keyring(name="ca")
        blob = DsaKey().sign_again(keyring.certified(keyring(), authority, "-h"), authority)
        assert sshart.decode_key(blob).certificate.signature_algorithm == "ssh-dss"
        server = servers.impostor(keyring(), blob, "ssh-ed25519-cert-v01@openssh.com")
    inject(write(tmp_path / "known", line.format(other=OTHER, served=keyring().public)))
    with pytest.raises(paramiko.BadHostKeyException):
        connect(accepting(paramiko.SSHClient()), server)


@pytest.mark.parametrize("line", [f"* {OTHER}", ""], ids=["changed", "unknown"])
def test_a_verified_transport_keeps_its_check_under_a_client(
    server, connect, inject, tmp_path, line
):
    def factory(*arguments, **options):
        transport = paramiko.Transport(*arguments, **options)
        strict = write(tmp_path / "strict", line)
        return sshart.verify_transport(transport, "127.0.0.1", server.port, known_hosts=strict)

    inject(write(tmp_path / "empty"))
    with pytest.raises(paramiko.SSHException, match=r"does not match|not found"):
        connect(accepting(paramiko.SSHClient()), transport_factory=factory)


def test_a_verified_transport_also_gets_the_clients_check(keyring, server, connect, tmp_path):
    def factory(*arguments, **options):
        transport = paramiko.Transport(*arguments, **options)
        right = write(tmp_path / "right", f"* {keyring().public}")
        return sshart.verify_transport(transport, "127.0.0.1", server.port, known_hosts=right)

    connect(accepting(sshart.SSHClient()), transport_factory=factory).close()
    with pytest.raises(paramiko.BadHostKeyException):
        connect(pin(sshart.SSHClient(), server.name, OTHER), transport_factory=factory)
    with pytest.raises(paramiko.SSHException, match="not found"):
        connect(sshart.SSHClient(), transport_factory=factory)


class KeysInDatabase(paramiko.HostKeys):
    def lookup(self, hostname):
        return {"ssh-ed25519": as_paramiko(OTHER)}


@pytest.mark.parametrize("kind", ["subclass", "dict"])
def test_a_tools_own_store_of_keys_is_asked(server, connect, inject, tmp_path, kind):
    inject(write(tmp_path / "empty"))
    client, store = accepting(paramiko.SSHClient()), KeysInDatabase()
    client._system_host_keys = store if kind == "subclass" else {server.name: store["any"]}
    with pytest.raises(paramiko.BadHostKeyException):
        connect(client)


def test_patterns_that_paramiko_has_loaded_give_no_trust(
    keyring, server, connect, inject, tmp_path
):
    """paramiko drops a repeated name from a line, even a negated one."""
    lines = [f"{hosts},!{server.name} {keyring().public}" for hosts in ("web", "*")]
    client = paramiko.SSHClient()
    client.load_host_keys(write(tmp_path / "own", *lines))
    inject(write(tmp_path / "empty"))
    with pytest.raises(paramiko.SSHException, match="not found"):
        connect(client)


def test_an_accepted_host_does_not_take_over_a_line_that_negates_it(
    keyring, server, connect, tmp_path
):
    line = f"db,{server.name},![127.* {OTHER}"
    client = sshart.SSHClient()
    client.load_host_keys(path := write(tmp_path / "own", line))
    client.set_missing_host_key_policy(paramiko.AutoAddPolicy())
    connect(client).close()
    assert client.get_host_keys().check("db", as_paramiko(OTHER))
    assert path.read_text().splitlines() == [line, f"{server.name} {keyring().public}"]


def test_a_key_added_for_a_host_is_not_given_to_a_wildcard(tmp_path):
    client = sshart.SSHClient()
    client.load_host_keys(path := write(tmp_path / "own", f"web,*.corp {OTHER}"))
    pin(client, "web", fresh_key(6)).save_host_keys(path)
    assert path.read_text().splitlines() == [f"*.corp {OTHER}", f"web {fresh_key(6)}"]


def test_a_host_given_as_bytes_is_not_taken_for_unknown(server, inject, tmp_path):
    inject(write(tmp_path / "known", f"{server.name} {OTHER}", f"web {OTHER}"))
    with pytest.raises(paramiko.BadHostKeyException):
        accepting(paramiko.SSHClient()).connect(b"127.0.0.1", server.port)
    with (
        socket.create_connection(("127.0.0.1", server.port)) as connection,
        pytest.raises(paramiko.BadHostKeyException),
    ):
        accepting(paramiko.SSHClient()).connect(b"web", sock=connection)
