import re
from random import Random

from sshart.known_hosts.names import split_name
from tests.report.pages import (
    KEY,
    LISTED,
    MD5,
    PICTURE,
    SHA256,
    all_found,
    headings,
    hints,
    rules,
    used,
)
from tests.support import FIXTURES, fresh_key, recorded, sshart, write
from tests.support.openssh import hashed, keygen

CASE = FIXTURES / "cases/page.known_hosts"


def test_a_search_finds_an_entry_and_its_findings_however_it_was_copied(show, audited):
    page = show(
        audited(f"web {fresh_key(1)} {SHA256}", f"db,alias {KEY} rack7", f"db {fresh_key(2)}")
    )
    bare = SHA256.removeprefix("SHA256:")
    for text in [
        *("ALIAS", "alias.", "'alias',", "rack7", "alias ed25519", "known:2"),
        *(SHA256, f"{SHA256}.", f"{SHA256}=", f"({SHA256}=).", f"sha256:{bare}", SHA256[:15]),
        *(bare, f"{bare}=.", bare[9:20], f"{bare[:9]}...", f"{bare[:9]}\u200b{bare[9:]}"),
        *(MD5, f"{MD5}.", MD5.upper(), MD5[4:], MD5[4:].replace(":", ""), MD5[7:18]),
        LISTED,
        recorded("keys/ed25519.pub"),
        recorded("keys/ed25519.pub", "md5"),
        f"ED25519 key fingerprint is {SHA256}.",
        f"Accepted publickey for ann from 192.0.2.1 port 5 ssh2: ED25519 {SHA256}",
    ]:
        page.fill("#search", text)
        assert (rules(page), all_found(page)) == (["conflicting-keys"], ["db,alias"]), text
        assert hints(page) == ""
    for text in (f"SHA256:{bare.swapcase()}", SHA256.lower(), bare.upper(), bare[9:20].swapcase()):
        page.fill("#search", text)
        assert (rules(page), headings(page)) == ([], []), text
        assert "Case matters" in hints(page)
    for text in (bare[20:23], PICTURE.splitlines()[5].replace(" ", "")[1:4], f"{SHA256}A"):
        page.fill("#search", text)
        assert headings(page) == [], text


def test_a_place_is_found_whole_and_a_host_is_not_found_in_a_path(show, audited, tmp_path):
    (tmp_path / "deploy").mkdir()
    lines = [f"h{n} {fresh_key(n)}" for n in range(1, 12)]
    page = show(audited(*lines, f"deploy {KEY}", name=str(tmp_path / "deploy/my hosts")))
    for text, found in [
        ("deploy", ["deploy"]),
        ("my hosts:1", ["h1"]),
        (f"{tmp_path}/deploy/my hosts:11:", ["h11"]),
    ]:
        page.fill("#search", text)
        assert all_found(page) == found
    page.fill("#search", "my hosts")
    assert len(headings(page)) == 12


def test_an_empty_result_says_what_could_not_be_searched(show, audited, tmp_path):
    page = show(audited(hashed("db", fresh_key(1), tmp_path), f"*.lan {fresh_key(2)}"))
    page.fill("#search", "db")
    assert "1 hashed entry has no known name" in hints(page)
    page.fill("#search", "db.lan")
    assert "1 hashed entry has no known name" in hints(page)
    page.fill("#search", SHA256)
    assert hints(page) == "Nothing matches."
    page.fill("#search", KEY)
    assert "ssh-keygen -lf" in hints(page)
    page = show(audited(hashed("db", fresh_key(1), tmp_path), names=["db"]), "#q=web")
    assert (hints(page), used(page)) == ("", [])
    assert page.inner_text("#used") == "Entries that ssh would use for web\n\nThere are none."


def test_five_thousand_hosts_can_be_searched(show, audited):
    lines = [f"host-{n}.example.org {fresh_key(n)}" for n in range(4999)]
    page = show(audited(*lines, f"last {KEY}"))
    assert len(headings(page)) == 200
    page.click("#gallery .more")
    assert page.locator(".card:not([hidden])").count() == 1200
    for words, host in [("HOST-4321.", "host-4321.example.org"), (MD5, "last")]:
        page.fill("#search", words)
        assert all_found(page) == [host]


def test_a_host_is_found_as_it_is_given_to_ssh(show, audited):
    hosts = ["web", "[web]:2222", "[web]:22220", "db", "[fd00::1]:2222", "fd00::2"]
    page = show(audited(*(f"{host} {fresh_key(n)} ann@pc{n}" for n, host in enumerate(hosts))))
    for text, found in {
        "web:2222": ["[web]:2222"],
        "Root@WEB:2222": ["[web]:2222"],
        "ssh://git@web:2222/team/repo.git": ["[web]:2222"],
        "ssh -p 2222 root@web": ["[web]:2222"],
        "ssh root@web -p 2222": ["[web]:2222"],
        "web:22": ["web"],
        "root@web": ["web"],
        "git@db:team/repo.git": ["db"],
        "ssh db": ["db"],
        # Where no entry has the port, ssh tries the bare name.
        "db:2222": ["db"],
        "root@[fd00::1]:2222": ["[fd00::1]:2222"],
        "root@fd00::2": ["fd00::2"],
        "root@mail": [],
    }.items():
        page.fill("#search", text)
        assert used(page) == found, text
    for text, others in {"root@web": ["[web]:2222", "[web]:22220"], "ann@pc3": ["db"]}.items():
        page.fill("#search", text)
        assert headings(page) == others, text


def test_a_host_is_found_behind_a_wildcard_and_other_words_are_not(show, audited):
    lines = [f"web.lan {KEY} rack7", f"web.lan {KEY}", f"*.lan,!old.lan {fresh_key(1)}"]
    lines += [f"@cert-authority * {fresh_key(2)}", f"@revoked * {fresh_key(1)}"]
    page = show(audited(*lines))
    wildcard, authority, revocation = "*.lan,!old.lan", "@cert-authority *", "@revoked *"
    for text, for_host, others in [
        ("web.lan", ["web.lan", "web.lan", wildcard, authority, revocation], []),
        ("me@db.lan", [wildcard, authority, revocation], []),
        ("me@old.lan", [authority], [wildcard]),
        ("rack7", None, ["web.lan"]),
        ("known:1", None, ["web.lan"]),
        ("duplicate", None, ["web.lan"]),
        (SHA256[7:20], None, ["web.lan", "web.lan"]),
    ]:
        page.fill("#search", text)
        assert (used(page), headings(page)) == (for_host, others), text


def test_wildcards_cover_the_names_that_ssh_keygen_finds(show, audited, tmp_path):
    random = Random(1)

    def spelt(letters):
        return "".join(random.choices(letters, k=random.randint(1, 4)))

    fields = [f"*{spelt('aB.*?')},!{spelt('ab*?')},{spelt('ab*')}?" for _ in range(40)]
    page = show(audited(*(f"{field} {KEY}" for field in fields)))
    for name in sorted({"a" + spelt("ab.") for _ in range(20)}):
        found = re.findall(r"found: line (\d+)", keygen("-F", name, "-f", tmp_path / "known").out)
        page.fill("#search", f"me@{name}")
        assert used(page) == [fields[int(line) - 1] for line in found], name


def test_a_live_audit_shows_aliases_and_finds_a_host_by_them(show, keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    host, port = split_name(server.name)
    known = write(tmp_path / "known", f"{server.name} {keyring(name='old').public}")
    lines = ["Host shop till", f"HostName {host}", f"Port {port}", "Host *"]
    lines += [f"UserKnownHostsFile {known}", "GlobalKnownHostsFile none"]
    config = write(tmp_path / "config", *lines)
    page = show(sshart("audit", "-F", config, "--format", "html", "--live").out)
    assert page.locator(".aliases").all_inner_texts() == ["In ssh_config: shop, till"] * 2
    for text in ("shop", "root@till", f"{host}:{port}"):
        page.fill("#search", text)
        assert (rules(page), used(page)) == (["key-changed"], [server.name]), text


def test_what_ssh_would_use_is_listed_apart_from_what_contains_the_text(show):
    page = show(sshart("audit", "-F", "none", "--format", "html", CASE).out)
    for text, for_host, others in [
        ("db:2222", [], ["db:2222"]),
        ("b.example.org", [], ["*.lab.example.org", "gpu3.lab.example.org"]),
        (
            "secret.prod.example.org",
            ["secret.prod.example.org"],
            ["*.prod.example.org,!secret.prod.example.org"],
        ),
        ("jump.example.org:2200", ["[jump.example.org]:2200"], []),
        ("vm", None, ["vm1", "vm2", "vm3"]),
    ]:
        page.fill("#search", text)
        assert (used(page), headings(page)) == (for_host, others), text
        title = "Gallery" if for_host is None else "Other entries that contain the text"
        assert page.inner_text("#gallery-title") == title
    page.fill("#search", "10.1.0.1")
    assert used(page) == ["10.1.0.?"]
    assert len(headings(page)) == 9


def test_an_alias_stands_for_its_host_and_port(show, tmp_path):
    hosts = ["bastion.lan", "[bastion.lan]:2200", "@cert-authority *.corp"]
    known = write(tmp_path / "known", *(f"{host} {fresh_key(n)}" for n, host in enumerate(hosts)))
    lines = ["Host jump", "HostName bastion.lan", "Host side", "HostName bastion.lan", "Port 2200"]
    lines += ["Host shop", "HostName a.corp", "Host *", f"UserKnownHostsFile {known}"]
    config = write(tmp_path / "config", *lines, "GlobalKnownHostsFile none")
    page = show(sshart("audit", "-F", config, "--format", "html").out)
    for text, line in {"jump": 0, "jump:2200": 1, "side": 1, "me@side:22": 0, "shop": 2}.items():
        page.fill("#search", text)
        assert used(page) == [hosts[line]], text
