import re
import socket
import subprocess
from base64 import b64encode

import pytest

from sshart.known_hosts.names import HashedName
from tests.support import FIXTURES, fresh_key, sshart, write
from tests.support.openssh import hashed, ssh_verdict


def live(path, *arguments):
    result = sshart("audit", "-F", "none", "--live", "--format", "json", path, *arguments)
    return result.code, [(f["rule"], f["line"]) for f in result.json["findings"]], result.json


def test_a_fleet(keyring, servers, tmp_path):
    authority = keyring(name="ca")

    def certified(validity):
        options = ["-h", "-n", "127.0.0.1", "-V", validity]
        return servers.sshd(keyring.certified(keyring(name="certified"), authority, *options))

    unchanged, rotated = servers.sshd(keyring(name="a")), servers.sshd(keyring(name="b"))
    grown = servers.sshd(keyring(name="c"), keyring("ecdsa"))
    shrunk, dead = servers.sshd(keyring(name="d")), servers.closed()
    lasting, expiring, expired = map(certified, ("-1d:+52w", "-1d:+5d", "-9d:-1d"))
    path = write(
        tmp_path / "known",
        f"{unchanged.name} {keyring(name='a').public}",
        f"{rotated.name} {keyring(name='old').public}",
        f"{grown.name} {keyring(name='c').public}",
        f"{shrunk.name} {keyring(name='d').public}",
        f"{shrunk.name} {keyring('rsa').public}",
        f"{dead.name} {keyring(name='e').public}",
        *(f"@cert-authority {s.name} {authority.public}" for s in (lasting, expiring, expired)),
    )
    assert sshart("audit", "-F", "none", path).code == 0
    assert unchanged.connections == []
    code, found, document = live(path)
    assert code == 1
    assert found == [
        ("key-changed", 2),
        ("key-not-served", 5),
        ("unreachable", 6),
        ("certificate-expiring", 8),
        ("certificate-expiring", 9),
    ]
    assert [key["key"] for key in document["findings"][0]["keys"]] == [
        keyring(name=n).public for n in ("old", "b")
    ]
    for index, server, says, verdict in [
        (0, rotated, "ssh refuses", "changed"),
        (1, shrunk, "ssh still connects", "trusted"),
        (3, expiring, "expires on", "trusted"),
        (4, expired, "ssh refuses", "refused"),
    ]:
        assert says in document["findings"][index]["message"]
        assert (
            ssh_verdict("none", "127.0.0.1", f"Port={server.port}", f"UserKnownHostsFile={path}")
            == verdict
        )
    assert "--live" not in "".join(finding["remedy"] for finding in document["findings"])
    brief = sshart("audit", "-F", "none", "--live", "--no-art", path).out
    assert len(brief.splitlines()) == len(found) + 1
    before = path.read_bytes()
    assert live(path, "--fix", "--yes")[:2] == (code, found)
    assert path.read_bytes() == before


def test_a_hashed_entry_is_stale_only_once_it_has_a_name(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    path = write(tmp_path / "known", hashed(server.name, keyring(name="old").public, tmp_path))
    code, found, document = live(path)
    assert (code, found, document["summary"]["cannot_tell"]) == (3, [], 1)
    assert live(path, "--names", write(tmp_path / "names", server))[:2] == (1, [("key-changed", 1)])


def test_a_dead_host_alone_gives_no_verdict(keyring, servers, tmp_path):
    path = write(tmp_path / "known", f"{servers.closed().name} {keyring().public}")
    assert live(path)[:2] == (3, [("unreachable", 1)])
    assert live(path, "--ignore", "unreachable")[:2] == (0, [])


def test_an_alias_leads_to_its_server(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    path = write(tmp_path / "known", f"filed.invalid {keyring().public}")
    lines = ["Host web", "HostName 127.0.0.1", f"Port {server.port}", "HostKeyAlias filed.invalid"]
    result = sshart("audit", "-F", write(tmp_path / "config", *lines), "--live", path)
    assert (result.code, len(server.connections)) == (0, 1)


def test_a_key_in_revoked_host_keys_fails(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    path = write(tmp_path / "known", f"{server.name} {keyring().public}")
    config = write(tmp_path / "config", f"RevokedHostKeys {keyring().path}.pub")
    assert live(path, "-F", config)[:2] == (1, [("revoked-key", 1)])


@pytest.mark.parametrize("hosts", ["[127.0.0.?]:*", "{name}"])
def test_a_served_key_that_is_revoked_by_name_is_reported_once(keyring, servers, tmp_path, hosts):
    server, key = servers.sshd(keyring()), keyring().public
    lines = [f"@revoked {server.name} {key}", f"{hosts.format(name=server.name)} {key}"]
    path, names = write(tmp_path / "known", *lines), write(tmp_path / "names", str(server))
    options = [f"Port={server.port}", f"UserKnownHostsFile={path}"]
    assert ssh_verdict("none", "127.0.0.1", *options) != "trusted"
    code, found, _ = live(path, "--names", names)
    assert (code, found.count(("revoked-key", 2))) == (1, 1)


@pytest.mark.parametrize("signer", [None, "other ca", "ca"])
def test_a_host_that_ssh_refuses_under_a_ca_is_an_error(keyring, servers, tmp_path, signer):
    certified = signer and keyring.certified(keyring(), keyring(name=signer), "-h", "-n", "other")
    server = servers.sshd(certified or keyring())
    path = write(tmp_path / "known", f"@cert-authority {server.name} {keyring(name='ca').public}")
    assert live(path)[:2] == (1, [("host-refused", 1)])


def test_a_needed_type_that_is_not_pinned_is_named(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    path = write(tmp_path / "known", f"{server.name} {keyring('rsa').public}")
    assert live(path)[:2] == (1, [("key-not-served", 1), ("key-not-pinned", 1)])


def test_hashed_lines_count_in_a_file_too_large_to_try_every_name(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    lines = [f"@revoked n{n}.invalid {fresh_key(n)}" for n in range(350)]
    lines += [f"@revoked {HashedName.of(f'h{n}')} {fresh_key(-n)}" for n in range(350)]
    lines += [f"{server.name} {keyring().public}", hashed(server.name, fresh_key(999), tmp_path)]
    assert ("key-not-served", 702) in live(write(tmp_path / "known", *lines))[1]


@pytest.mark.parametrize(("rsa", "findings"), [("host", 0), ("old", 6)])
def test_one_connection_an_address_and_one_for_each_further_key(
    keyring, servers, tmp_path, rsa, findings
):
    fleet = [servers.sshd(keyring(), keyring("ecdsa"), keyring("rsa")) for _ in range(6)]
    pinned = [keyring(), keyring("ecdsa"), keyring("rsa", rsa)]
    path = write(tmp_path / "known", *(f"{s.name} {pair.public}" for s in fleet for pair in pinned))
    changed = [f["message"] for f in live(path)[2]["findings"] if f["rule"] == "key-changed"]
    assert len(changed) == findings
    assert sum("seems to be the same server as" in text for text in changed) == max(findings - 1, 0)
    assert sum(len(server.connections) for server in fleet) == 6 + 2


def test_one_name_by_two_routes(keyring, servers, tmp_path):
    path = write(tmp_path / "known", f"db.invalid {keyring().public}")
    lines = ["HostName db.invalid", f"UserKnownHostsFile {path}"]
    for host, pair in (("eu", keyring()), ("us", keyring(name="old"))):
        lines += [f"Host {host}", f"ProxyCommand {' '.join(servers.sshd_command(pair))}"]
    config = write(tmp_path / "config", *lines)
    assert [ssh_verdict(config, host) for host in ("eu", "us")] == ["trusted", "changed"]
    assert live(path, "-F", config)[:2] == (1, [("key-changed", 1)])


def test_ssh_still_connects_to_a_server_with_six_addresses(keyring, servers, tmp_path):
    """From 9.8, sshd shuts an address out after about 15 connections that do not log in."""
    pairs, addresses = (
        [keyring(), keyring("ecdsa"), keyring("rsa")],
        [f"127.0.0.{n}" for n in range(1, 7)],
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sshd, _, *options = servers.sshd_command(*pairs, PidFile="none")
    options += [f"-oListenAddress={address}:{port}" for address in addresses]
    path = write(
        tmp_path / "known", *(f"[{a}]:{port} {p.public}" for a in addresses for p in pairs)
    )
    with subprocess.Popen([sshd, "-D", *options], stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert all("listening" in daemon.stderr.readline() for _ in addresses)
            assert live(path, "--ignore", "shared-key")[:2] == (0, [])
            verdict = ssh_verdict(
                "none", addresses[0], f"Port={port}", f"UserKnownHostsFile={path}"
            )
        finally:
            daemon.terminate()
        log = daemon.stderr.read()
    assert verdict == "trusted"
    assert len(re.findall(r"Connection closed by \S+ port \d+ \[preauth\]", log)) == 6 + 2


@pytest.mark.parametrize("pinned", ["host", "old"])
@pytest.mark.parametrize("form", ["base64", "signed"])
def test_entries_in_base64_or_under_a_signature_are_asked(keyring, servers, tmp_path, form, pinned):
    entry = f"{servers.sshd(keyring()).name} {keyring(name=pinned).public}"
    if form == "base64":
        lines = ["data:", "  a: b", "  c: d", f"  hosts: {b64encode(entry.encode()).decode()}"]
    else:
        lines = (FIXTURES / "audit/as-found/signed.known_hosts.asc").read_text().splitlines()
        lines[3] = entry
    path = write(tmp_path / "file", *lines)
    assert live(path)[:2] == ((0, []) if pinned == "host" else (1, [("key-changed", 4)]))
    assert (
        sshart("audit", "-F", "none", "--live", path, "--format", "html").out.count("(value") == 0
    )


@pytest.mark.parametrize(
    ("validity", "within", "severities"),
    [
        ("-9d:-1d", [], ["error"]),
        ("-1d:+5d", [], ["warning"]),
        ("-1d:+5d", ["--expires-within", "36h"], []),
        ("-1d:+9w", ["--expires-within", "10w"], ["warning"]),
    ],
)
def test_the_end_of_a_served_certificate(keyring, servers, tmp_path, validity, within, severities):
    authority = keyring(name="ca")
    options = ["-h", "-n", "127.0.0.1", "-V", validity]
    server = servers.sshd(keyring.certified(keyring(), authority, *options))
    path = write(tmp_path / "known", f"@cert-authority {server.name} {authority.public}")
    code, _, document = live(path, *within)
    assert [finding["severity"] for finding in document["findings"]] == severities
    assert code == len(severities)
