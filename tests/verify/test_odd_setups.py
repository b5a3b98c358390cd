"""Rare options and odd servers, each held against the real ssh."""

import getpass
import os
import socket
from base64 import b64decode

import paramiko
import pytest
from cryptography.hazmat.primitives import hashes
from paramiko.kex_group14 import KexGroup14SHA256

from sshart import check, scan
from sshart.known_hosts.names import HashedName
from sshart.remote import routes
from sshart.remote.groups import GROUP_1
from sshart.trust.negotiation import usable_exchanges
from tests.support import program, run, write
from tests.support.openssh import release, ssh_verdict
from tests.support.servers import config_for

HOST = "web.test.invalid"


def both(config, target):
    (ours,) = check([target], config=config, timeout=60)
    return ours.status, ssh_verdict(config, target)


def direct(tmp_path, server, *known_lines, options=()):
    known = write(tmp_path / "known", *known_lines)
    lines = ["HostName 127.0.0.1", f"Port {server.port}", f"UserKnownHostsFile {known}", *options]
    return write(tmp_path / "config", *lines)


@pytest.mark.parametrize(
    ("hashed", "verdict"), [("2001:db8::a", "trusted"), ("2001:DB8::A", "refused")]
)
def test_an_address_typed_in_capitals(keyring, servers, tmp_path, hashed, verdict):
    known = write(tmp_path / "known", f"{HashedName.of(hashed)} {keyring().public}")
    ours, theirs = both(config_for(tmp_path, servers.sshd_command(keyring()), known), "2001:DB8::A")
    assert (ours == "trusted", theirs) == (verdict == "trusted", verdict)


def test_a_full_width_name_reaches_the_resolver_as_it_was_typed(monkeypatch):
    name, asked = "\uff4c\uff4f\uff43\uff41\uff4c\uff48\uff4f\uff53\uff54", []

    def refuse(host, *_):
        asked.append(host)
        raise socket.gaierror("no such name")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert check([name], config="none")[0].status == "unreachable"
    assert asked == [name.encode()]


@pytest.mark.parametrize(
    ("pinned", "status"), [("host", "trusted"), ("old", "cannot-tell"), (None, "cannot-tell")]
)
def test_dns_may_accept_what_the_files_do_not(keyring, servers, tmp_path, pinned, status):
    known = write(tmp_path / "known", *[f"{HOST} {keyring(name=pinned).public}"] * bool(pinned))
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, "VerifyHostKeyDNS yes")
    assert check([HOST], config=config)[0].status == status


@pytest.mark.parametrize(
    ("for_address", "certified", "verdict"),
    [("host", False, "trusted"), ("old", False, "refused"), ("old", True, "trusted")],
)
def test_check_host_ip(keyring, servers, tmp_path, for_address, certified, verdict):
    """To ssh this address is not a local one, and yet it leads to 127.0.0.1."""
    address, authority = "::ffff:127.0.0.1", keyring(name="ca")
    pair = keyring.certified(keyring(), authority, "-h", "-n", "web") if certified else keyring()
    server = servers.sshd(pair)
    known = write(
        tmp_path / "known",
        f"@cert-authority web {authority.public}" if certified else f"web {keyring().public}",
        f"[{address}]:{server.port} {keyring(name=for_address).public}",
    )
    lines = [f"HostName {address.upper()}", f"Port {server.port}", "HostKeyAlias web"]
    config = write(tmp_path / "config", *lines, "CheckHostIP yes", f"UserKnownHostsFile {known}")
    ours, theirs = both(config, "web")
    assert (ours == "trusted", theirs == "trusted") == (verdict == "trusted",) * 2


def test_a_plain_list_of_algorithms_under_a_canonical_name(keyring, servers, tmp_path):
    server = servers.sshd(keyring(), keyring("ecdsa"))
    known = write(tmp_path / "known", f"[localhost]:{server.port} {keyring('ecdsa').public}")
    lines = ["CanonicalizeHostname yes", "AddressFamily inet", f"Port {server.port}"]
    lines += [f"UserKnownHostsFile {known}", "Match canonical host localhost"]
    config = write(tmp_path / "config", *lines, "HostKeyAlgorithms ssh-ed25519,ecdsa-sha2-nistp256")
    assert both(config, "localhost") == ("changed", "changed")


def test_tokens_in_an_earlier_jump_host(keyring, servers, tmp_path):
    user, inner = keyring(name="user"), servers.sshd(keyring())
    jump = servers.sshd(keyring(name="jump"), AuthorizedKeysFile=f"{user.path}.pub")
    known = write(
        tmp_path / "known",
        f"{jump.name} {keyring(name='jump').public}",
        f"{inner.name} {keyring().public}",
    )
    config = write(
        tmp_path / "config",
        *("Host inner", f"Port {inner.port}", "ProxyJump via-%n,last"),
        *(
            "Host via-inner last",
            f"Port {jump.port}",
            f"User {getpass.getuser()}",
            f"IdentityFile {user.path}",
        ),
        *("Host *", "HostName 127.0.0.1", f"UserKnownHostsFile {known}", "BatchMode yes"),
    )
    assert both(config, "inner") == ("trusted", "trusted")


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ("a\\000b\\r\\n", "cannot connect"),
        ("a\\rb\\n", "cannot connect"),
        ("SSH-\\r\\r\\n", "trusted"),
    ],
)
def test_lines_before_the_banner(keyring, servers, tmp_path, before, verdict):
    server = servers.inetd(
        "sh", "-c", f"printf '{before}'; exec {' '.join(servers.sshd_command(keyring()))}"
    )
    config = direct(tmp_path, server, f"{server.name} {keyring().public}")
    assert both(config, "web") == (verdict.replace("cannot connect", "unreachable"), verdict)
    assert scan([str(server)], config="none")[0].status == "ok"


@pytest.mark.parametrize(
    ("banner", "verdict"),
    [("SSH-2.0-", "cannot connect"), ("SSH-2.0-a\0b", "cannot connect"), ("SSH-2.1-x", "trusted")],
)
def test_banners(keyring, servers, tmp_path, banner, verdict):
    key = paramiko.Ed25519Key(filename=str(keyring().path))
    server = servers.paramiko({"ssh-ed25519": key}, local_version=banner)
    config = direct(tmp_path, server, f"{server.name} {keyring().public}")
    assert both(config, "web") == (verdict.replace("cannot connect", "unreachable"), verdict)


@pytest.mark.parametrize(
    ("prime", "verdict"),
    [(GROUP_1, "cannot connect"), (KexGroup14SHA256.P, "trusted")],
    ids=["1024", "2048"],
)
def test_the_size_of_an_exchange_group(keyring, servers, tmp_path, prime, verdict):
    class Pack:
        def get_modulus(self, *_):
            return 2, prime

    exchanges = ("diffie-hellman-group-exchange-sha256", "diffie-hellman-group14-sha256")
    key = paramiko.Ed25519Key(filename=str(keyring().path))
    server = servers.paramiko({"ssh-ed25519": key}, _modulus_pack=Pack(), _preferred_kex=exchanges)
    options = [f"KexAlgorithms {','.join(exchanges)}"]
    config = direct(tmp_path, server, f"{server.name} {keyring().public}", options=options)
    assert both(config, "web") == (verdict.replace("cannot connect", "unreachable"), verdict)


def test_an_rsa_certificate_signed_with_another_hash_than_agreed(keyring, servers, tmp_path):
    pair = keyring.certified(keyring("rsa"), keyring(name="ca"), "-h", "-n", "127.0.0.1")
    key = paramiko.RSAKey(filename=str(pair.path))
    sign, key.HASHES = key.sign_ssh_data, {"ssh-rsa": hashes.SHA1}
    key.asbytes = lambda: b64decode(pair.certificate_path.read_text().split()[1])
    key.sign_ssh_data = lambda data, _: sign(data, "ssh-rsa")
    server = servers.paramiko({"rsa-sha2-512-cert-v01@openssh.com": key})
    config = direct(tmp_path, server, f"@cert-authority * {keyring(name='ca').public}")
    assert both(config, "web") == ("unproved", "cannot connect")
    assert "ssh refuses such a signature" in check(["web"], config=config, timeout=60)[0].advice


@pytest.mark.parametrize(
    "software", ["OpenSSH_6.5", "OpenSSH_6.6p1", "OpenSSH_6.6.1p1", "OpenSSH_6.7"]
)
def test_the_curve25519_of_old_servers_is_avoided_where_ssh_avoids_it(software):
    options = ["-F", "none", "-T", "-o", "ProxyCommand=-", HOST]
    opening = f"SSH-2.0-{software}\r\n"
    offered = run(
        "sh", "-c", '(cat; sleep 1) | "$@"', "sh", program("ssh"), *options, stdin=opening
    ).out
    assert "curve25519-sha256," in offered
    name = "curve25519-sha256@libssh.org"
    assert bool(usable_exchanges([name], f"SSH-2.0-{software}")) == (name in offered)


def test_a_server_with_that_bug_is_not_taken_for_a_forger(keyring, servers):
    class Faulty(paramiko.Transport._kex_info["curve25519-sha256@libssh.org"]):
        def _perform_exchange(self, peer_key):
            return super()._perform_exchange(peer_key)[1:]

    server = servers.paramiko(
        {"ssh-ed25519": paramiko.Ed25519Key(filename=str(keyring().path))},
        local_version="SSH-2.0-OpenSSH_6.6",
        _preferred_kex=("curve25519-sha256@libssh.org", "diffie-hellman-group14-sha256"),
        _kex_info={**paramiko.Transport._kex_info, "curve25519-sha256@libssh.org": Faulty},
    )
    assert scan([str(server)], config="none")[0].status == "ok"


def test_each_key_exchange_that_this_sshd_has(keyring, servers):
    exchanges = [
        name for name in run(program("ssh"), "-Q", "kex").out.split() if "sntrup" not in name
    ]
    assert ("mlkem768nistp256-sha256" in exchanges) == (release() >= (10, 5))
    fleet = [servers.sshd(keyring(), KexAlgorithms=name) for name in exchanges]
    assert {result.status for result in scan(list(map(str, fleet)), config="none", timeout=60)} == {
        "ok"
    }


def test_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(routes, "sys", type("sys", (), {"platform": "win32"}))
    (result,) = check([HOST], config=config_for(tmp_path, ["true"], os.devnull))
    assert (result.is_undecided, "Windows" in result.reason) == (True, True)


@pytest.mark.parametrize("verdict", ["changed", "trusted"])
def test_a_listed_key_that_ssh_does_not_ask_for(keyring, servers, tmp_path, verdict):
    server, old = servers.sshd(keyring(), keyring("ecdsa")), keyring(name="old")
    if verdict == "changed":
        pinned, more = [old, keyring(), keyring("ecdsa", "old")], [f"@revoked * {old.public}"]
    else:
        pinned = [keyring("ecdsa")]
        more = [f"{HashedName.of('other')} {old.public}", f"@cert-authority * {keyring().public}"]
    lines = [f"{HashedName.of(server.name)} {pair.public}" for pair in pinned]
    assert both(direct(tmp_path, server, *lines, *more), "web") == (verdict, verdict)
