import shlex
from base64 import b64decode

import pytest

from tests.support import fresh_key, sshart, write
from tests.support.openssh import hashed, keygen, ssh_verdict
from tests.support.terminal import on_a_terminal


@pytest.fixture
def server(keyring, servers):
    return servers.sshd(keyring(), keyring("ecdsa"))


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known hosts"


def check(server, known, *arguments):
    return sshart("check", "-F", "none", server, "--known-hosts", known, *arguments)


def pin(server, known, claim):
    return check(server, known, "--expect", claim, "--pin")


def ssh_says(server, known):
    return ssh_verdict("none", "127.0.0.1", f"Port={server.port}", f'UserKnownHostsFile="{known}"')


def test_trusted_names_the_deciding_line_and_connects_once(keyring, server, known):
    write(known, "# mine", f"{server.name} {keyring('ecdsa').public}")
    result = check(server, known, "--format", "json")
    (host,) = result.json["hosts"]
    assert (result.code, host["status"], host["file"], host["line"]) == (
        0,
        "trusted",
        str(known),
        2,
    )
    assert len(server.connections) == 1


def test_a_changed_key_is_drawn_beside_the_old_and_the_advice_works(keyring, server, known):
    old = keyring(name="old")
    write(known, f"{server.name} {old.public}")
    result = check(server, known)
    assert result.code == 1
    assert "changed: the ED25519 key is not the one pinned" in result.out
    pictures = [keygen("-lvf", f"{p.path}.pub").out.splitlines()[2:-1] for p in (old, keyring())]
    assert all(f"{left}  {right}" in result.out for left, right in zip(*pictures, strict=True))
    advised, answers = result.out.rpartition("then run: ")[2], ["y", keyring().fingerprint()]
    assert on_a_terminal(*shlex.split(advised)[1:], answer=lambda _: answers.pop()).code == 0
    assert known.read_text() == f"{server.name} {keyring().public}\n"


def test_another_type_is_told_apart_from_a_replaced_key(keyring, server, known):
    write(known, f"{server.name} {keyring('rsa').public}")
    assert "only another key type is pinned" in check(server, known).out


@pytest.mark.parametrize(
    ("name", "said"), [("host", "still has"), ("old", "is not the one pinned")]
)
def test_where_ssh_prefers_another_types_certificate(keyring, servers, known, name, said):
    server = servers.sshd(keyring(), keyring.certified(keyring("ecdsa"), keyring(name="ca"), "-h"))
    write(known, f"{server.name} {keyring(name=name).public}")
    result = check(server, known)
    assert (result.code, ssh_says(server, known)) == (1, "changed")
    assert said in result.out


@pytest.mark.parametrize(
    ("encoding", "line", "why"),
    [
        ("utf-16", "{}", "UTF-16"),
        ("utf-8-sig", "{}", "byte-order mark"),
        ("utf-8", "\xa0\xa0{}", "no-break spaces"),
        ("utf-8", '"{}"', "quotes"),
        ("utf-8", "{:.60}\nrest", "wrapped"),
    ],
)
def test_what_ssh_cannot_read_is_not_trusted_and_it_says_why(
    keyring, server, known, encoding, line, why
):
    known.write_text(line.format(f"{server.name} {keyring().public}") + "\r\n", encoding)
    result = check(server, known)
    assert (result.code, ssh_says(server, known)) == (1, "refused")
    assert f"{known}:1 names this host" in result.out
    assert why in result.out


def test_a_failure_wins_over_an_unreachable_host(servers, server, known):
    write(known)
    assert check(servers.closed(), known).code == 3
    assert check(servers.closed(), known, server).code == 1


def test_a_server_without_a_host_key_gives_no_verdict(keyring, servers, known):
    keyless = servers.impostor(keyring(), b"", "null")
    assert check(keyless, write(known)).code == 3
    assert check(keyless, known, "--expect", keyring().fingerprint()).code == 3


def test_a_missing_file_is_refused_before_connecting(server, known):
    assert check(server, known).code == 2
    assert not server.connections


def test_expect(keyring, server, known):
    listed = keygen("-lv", "-E", "md5", "-f", f"{keyring('ecdsa').path}.pub").out
    log = "-----BEGIN SSH HOST KEY FINGERPRINTS-----\n"
    log += f"ec2: 2048 {keyring('rsa').fingerprint()} root (RSA)\n"
    log += f"ec2: 256 {listed.split()[1]} root (ECDSA)\n"
    log += "-----END SSH HOST KEY FINGERPRINTS-----\n"
    for claim, code in [
        (keyring().fingerprint(), 0),
        (log, 0),
        (f"{keyring('ecdsa').public}\n{keyring(name='old').public}", 1),
        (f"{keyring().public}\n{keyring(name='old').public}", 0),
        (keyring(name="old").fingerprint(), 1),
        (keyring().fingerprint()[:-4], 2),
        (listed.partition("\n")[2], 3),
    ]:
        assert check(server, known, "--expect", claim).code == code
        assert pin(server, known, claim).code == code
        assert known.exists() == (code == 0)
        known.unlink(missing_ok=True)


def test_pin_writes_only_the_matching_key_and_keeps_all_else(keyring, server, known, tmp_path):
    old, name = keyring(name="old").public, server.name
    kept = [
        "# caf\udce9\r",
        "broken line",
        f"@revoked {name} {fresh_key(2)}",
        f"@cert-authority {name} {fresh_key(3)}",
        f"{name} {keyring('ecdsa').public}",
    ]
    stale = [f"[127.0.0.?]:9,{name} {fresh_key(1)}", f"  a,{name},b\t{old}  note\r"]
    write(known, *kept, *stale, f"{name} {keyring('rsa').public}")
    known.write_bytes(before := known.read_bytes() + b"# no newline")
    assert pin(server, known, keyring().fingerprint()).code == 0
    # The new key goes where the first stale one was.
    after = [f"{name} {keyring().public}", f"[127.0.0.?]:9 {fresh_key(1)}", f"  a,b\t{old}  note\r"]
    expected = write(tmp_path / "expected", *kept, *after).read_bytes() + b"# no newline"
    assert known.read_bytes() == expected
    assert (tmp_path / "known hosts.sshart-old").read_bytes() == before
    assert ssh_says(server, known) == "trusted"
    assert "already pinned" in pin(server, known, keyring().fingerprint()).out


def test_one_run_leaves_one_backup_of_the_file_as_it_was(keyring, servers, server, known):
    other = servers.sshd(keyring())
    lines = [f"{server.name} {fresh_key(1)} noteweb {fresh_key(2)}", f"{other.name} {fresh_key(3)}"]
    before = write(known, *lines).read_text()
    assert check(server, known, other, "--expect", keyring().fingerprint(), "--pin").code == 0
    assert known.with_name("known hosts.sshart-old").read_text() == before
    assert known.read_text().startswith(f"# {lines[0]}\n")


def test_a_pin_ends_the_trust_that_a_wildcard_gives_the_old_key(keyring, servers, server, known):
    old = keyring(name="old")
    write(known, f"[127.0.0.?]:* {old.public}")
    assert "revoked the old" in pin(server, known, keyring().public).out
    assert ssh_says(server, known) == "trusted"
    options = [f"Port={server.port}", f'UserKnownHostsFile="{known}"']
    to_old_machine = f"ProxyCommand={' '.join(servers.sshd_command(old))}"
    assert ssh_verdict("none", "127.0.0.1", *options, to_old_machine) == "revoked"


def test_a_pin_removes_a_stale_key_of_another_type(keyring, server, known):
    write(known, f"{server.name} {fresh_key(1)}")
    assert pin(server, known, keyring("ecdsa").public).code == 0
    assert ssh_says(server, known) == "trusted"


def test_a_misspelt_port_is_pointed_out(keyring, server, known):
    write(known, f"{server} {keyring().public}")
    assert f"{known}:1 names this host as {server}" in check(server, known).out


def test_pin_hashes_where_the_file_does(keyring, server, known, tmp_path):
    write(known, hashed(server.name, keyring(name="old").public, tmp_path))
    assert pin(server, known, keyring().fingerprint()).code == 0
    hosts, key = known.read_text().strip().split(" ", 1)
    assert (hosts[:3], key, ssh_says(server, known)) == ("|1|", keyring().public, "trusted")


def test_pin_follows_ssh_config(keyring, server, tmp_path):
    known = tmp_path / "new folder" / "known"
    config = write(
        tmp_path / "config", "HashKnownHosts yes", f'UserKnownHostsFile "{known}" /dev/null'
    )
    assert (
        sshart("check", "-F", config, server, "--expect", keyring().fingerprint(), "--pin").code
        == 0
    )
    assert known.read_text().startswith("|1|")
    assert ssh_says(server, known) == "trusted"


@pytest.mark.parametrize("hosts", ["*", "127.0.0.1"])
def test_a_revoked_key_is_never_pinned(keyring, server, known, hosts):
    before = write(known, f"@revoked {hosts} {keyring().public}").read_bytes()
    assert pin(server, known, keyring().fingerprint()).code == 1
    assert known.read_bytes() == before


def test_a_key_without_proof_is_neither_trusted_nor_pinned(keyring, servers, known, tmp_path):
    unprovable = servers.sshd(keyring(), KexAlgorithms="sntrup761x25519-sha512@openssh.com")
    forging = servers.impostor(keyring(name="old"), b64decode(keyring().public.split()[1]))
    pinned = write(tmp_path / "pinned", f"127.0.0.1 {keyring().public}")
    for server, code in ((unprovable, 3), (forging, 1)):
        assert check(server, pinned).code == code
        assert pin(server, known, keyring().fingerprint()).code == code
    assert not known.exists()


def test_a_key_that_could_not_be_fetched_stays_pinned(keyring, servers, known, tmp_path):
    real = " ".join(servers.sshd_command(keyring("ecdsa"), keyring()))
    once = servers.inetd("sh", "-c", f"mkdir {tmp_path}/once && exec {real}")
    before = write(known, f"{once.name} {keyring().public}").read_text()
    assert pin(once, known, keyring("ecdsa").public).code == 1
    assert known.read_text() == before


def test_pin_needs_a_claim_and_a_file_that_ssh_can_read(keyring, server, known):
    assert "--pin needs --expect" in check(server, known, "--pin").err
    assert "not a regular file" in pin(server, "/dev/null", keyring().fingerprint()).err
    known.write_text(keyring().path.read_text())
    assert "not a known_hosts file" in pin(server, known, keyring().fingerprint()).err
    known.write_text("# hosts\n", "utf-16")
    assert "UTF-16" in pin(server, known, keyring().fingerprint()).err
    assert known.read_text("utf-16") == "# hosts\n"


def test_it_says_under_which_other_names_the_key_is_pinned(keyring, server, known, tmp_path):
    write(known, f"db,10.0.0.9 {keyring().public}", hashed("secret", keyring().public, tmp_path))
    out = check(server, known).out
    assert f"already pinned for db,10.0.0.9 at {known}:1" in out
    assert f"already pinned for the hashed name at {known}:2" in out


@pytest.mark.parametrize(
    ("validity", "said"), [("-1d:+5d", "expires on"), ("-9d:-1d", "expired on"), ("-1d:+9w", None)]
)
def test_a_certificates_end_is_noted_beside_a_pin(keyring, servers, known, validity, said):
    server = servers.sshd(keyring.certified(keyring(), keyring(name="ca"), "-h", "-V", validity))
    result = check(server, write(known, f"{server.name} {keyring().public}"))
    assert (result.code, ssh_says(server, known)) == (0, "trusted")
    assert f"note: its certificate {said}" in result.out if said else "note" not in result.out


def test_a_fleet_draws_only_what_differs_and_ends_with_who_needs_attention(keyring, servers, known):
    good, changed, new = (servers.sshd(keyring(name=name)) for name in "abc")
    dead = servers.closed()
    write(known, f"{good.name} {keyring(name='a').public}", f"{changed.name} {fresh_key(1)}")
    out = check(good, known, changed, new, dead).out
    assert out.count("[ED25519 256]") == 2
    assert set(out.partition("need attention:\n")[2].splitlines()) == {
        f"  changed: {changed.name}",
        f"  unknown: {new.name}",
        f"  unreachable: {dead.name}",
    }
    assert len(check(good, known, changed, new, dead, "--no-art").out.splitlines()) == 4 + 1
    brief = sshart("scan", "-F", "none", "--no-art", good, changed, new, dead).out.splitlines()
    assert len(brief) == 4 + 1
    assert any(good.name in line and keyring(name="a").fingerprint() in line for line in brief)
