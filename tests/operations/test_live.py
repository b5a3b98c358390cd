from tests.support import sshart, write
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
        ("key-not-pinned", 3),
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
        (1, grown, "ssh does not need", "trusted"),
        (2, shrunk, "ssh still connects", "trusted"),
        (4, expiring, "expires on", "trusted"),
        (5, expired, "ssh refuses", "refused"),
    ]:
        assert says in document["findings"][index]["message"]
        assert (
            ssh_verdict("none", "127.0.0.1", f"Port={server.port}", f"UserKnownHostsFile={path}")
            == verdict
        )
    before = path.read_bytes()
    assert live(path, "--fix", "--yes")[:2] == (code, found)
    assert path.read_bytes() == before


def test_a_hashed_entry_is_stale_only_once_it_has_a_name(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    path = write(tmp_path / "known", hashed(server.name, keyring(name="old").public, tmp_path))
    code, found, document = live(path)
    assert (code, found, document["summary"]["cannot_tell"]) == (0, [], 1)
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
