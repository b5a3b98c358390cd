"""Each source pins against a real sshd, ssh then connects, and an impostor is refused.

No name here is ever resolved: the ssh_config leads each to an sshd on a pipe.
"""

import json
import shlex

import pytest

import sshart as library
from sshart import parse_key
from sshart.keys import types
from sshart.known_hosts import published
from sshart.remote import resolver
from tests.support import fresh_key, sshart, write
from tests.support.dnssec import Zones, sshfp_lines, unbound
from tests.support.openssh import keygen, ssh_verdict
from tests.support.servers import config_for
from tests.support.web import answer, trusted_web


@pytest.fixture(scope="module")
def ours(keyring):
    return keyring(), keyring("ecdsa")


@pytest.fixture(scope="module")
def theirs(keyring):
    return keyring(name="other"), keyring("ecdsa", name="other")


class Scene:
    """An ssh_config and a known_hosts file, and what sshart and ssh make of them."""

    def __init__(self, servers, folder):
        self.servers, self.folder = servers, folder
        self.known_hosts = folder / "known_hosts"

    def serve(self, pairs, *lines, others=()):
        """Every name leads to a server with these keys, but for `others`, by name."""
        for name, keys in dict(others).items():
            lines += (f"Host {name}", f"ProxyCommand {' '.join(self.servers.sshd_command(*keys))}")
        command = self.servers.sshd_command(*pairs)
        self.config = config_for(self.folder, command, self.known_hosts, *lines)

    def check(self, *arguments, **options):
        return sshart("check", "-F", self.config, "--timeout", 60, *arguments, **options)

    def statuses(self, *targets, **options):
        checks = library.check(targets, config=self.config, timeout=60, **options)
        return [check.status for check in checks]

    def ssh(self, target):
        return ssh_verdict(self.config, target)

    @property
    def pinned(self):
        lines = self.known_hosts.read_text().splitlines() if self.known_hosts.exists() else []
        return {" ".join(line.split()[1:3]) for line in lines}


@pytest.fixture
def scene(servers, tmp_path):
    return Scene(servers, tmp_path)


def words(result):
    """The output, however it was wrapped."""
    return " ".join((result.out + result.err).split())


# Published keys


@pytest.fixture
def own_forges(ours, theirs, tmp_path, monkeypatch):
    """The shipped list with keys that the test holds, since no test can have a forge's."""
    rows = json.loads(published.LIST_FILE.read_bytes())
    for row in rows:
        row["keys"] = [pair.public for pair in (ours if row["name"] == "GitHub" else theirs)]
    monkeypatch.setattr(published, "LIST_FILE", write(tmp_path / "list.json", json.dumps(rows)))
    published.forges.cache_clear()
    yield
    published.forges.cache_clear()


@pytest.mark.parametrize(
    ("target", "lines"),
    [
        ("github.com", []),
        ("github.com", ["HashKnownHosts yes"]),
        ("github.com", ["HostName ssh.github.com", "Port 443"]),
        ("work", ["HostName github.com"]),
        ("work", ["HostKeyAlias github.com"]),
    ],
)
def test_published_keys_pin_a_forge_under_any_name(scene, own_forges, ours, target, lines):
    scene.serve(ours, *lines)
    assert scene.ssh(target) == "refused"
    assert scene.statuses(target, expect="published", pin=True) == ["match"]
    assert scene.ssh(target) == "trusted"
    assert scene.pinned == {pair.public for pair in ours}


def test_in_a_fleet_each_forge_has_only_its_own_keys(scene, own_forges, ours, theirs):
    scene.serve(ours, others={"codeberg.org": theirs})
    targets = ["codeberg.org", "github.com", "gitlab.com", "web.test"]
    statuses = scene.statuses(*targets, expect="published", pin=True)
    assert statuses == ["match", "match", "mismatch", "cannot-tell"]
    assert list(map(scene.ssh, targets)) == ["trusted", "trusted", "refused", "refused"]


def test_one_forges_key_is_never_pinned_under_anothers_name(scene, own_forges, ours):
    scene.serve(ours, "HostKeyAlias gitlab.com")
    assert scene.statuses("github.com", expect="published", pin=True) == ["mismatch"]
    assert scene.pinned == set()


def test_an_impostor_of_a_forge_is_refused_with_the_source_and_its_date(scene, ours):
    scene.serve(ours)
    result = scene.check("git@github.com", "--expect", "published", "--pin")
    forge = published.forge_for("github.com")
    assert (result.code, scene.pinned) == (1, set())
    assert forge.source in words(result) and forge.date in words(result)


def test_showing_a_forges_key_without_holding_it_is_refused(scene, servers, keyring):
    key = published.forge_for("github.com").keys[0]
    impostor = servers.impostor(keyring(), key.blob)
    route = ["HostName 127.0.0.1", f"Port {impostor.port}", "ProxyCommand none"]
    scene.serve([keyring()], *route)
    assert scene.statuses("github.com", expect="published", pin=True) == ["forged"]
    assert scene.pinned == set()


# HTTPS


@pytest.fixture
def web(servers, monkeypatch):
    return trusted_web(servers, monkeypatch)


RETIRED_DSA = parse_key(fresh_key(1, types.DSA)).fingerprint()


def as_known_hosts(pairs):
    return answer("".join(f"git.test {pair.public}\n" for pair in pairs))


def as_api(pairs):
    """The shape of GitHub's /meta."""
    meta = {
        "verifiable_password_authentication": False,
        "ssh_key_fingerprints": {
            f"SHA256_{kind}": pair.fingerprint().removeprefix("SHA256:")
            for kind, pair in zip(("ED25519", "ECDSA"), pairs, strict=True)
        },
        "ssh_keys": [pair.public for pair in pairs],
        "hooks": ["192.0.2.0/24", "2001:db8:8000::/48"],
        "commit_signing_keys": [
            "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n"
            + f"{'xsBNBFmUaEEBCACz' * 4}\n" * 9
            + "=HXDP\n-----END PGP PUBLIC KEY BLOCK-----"
        ],
        "domains": {"website": ["*.git.test"]},
    }
    return answer(json.dumps(meta, indent=2), Content_Type="application/json; charset=utf-8")


def html(body):
    head = f"<head><title>Keys</title><script>var build = 'SHA256:{'A' * 20}';</script></head>"
    return answer(f"<!doctype html><html>{head}<body>{body}</body>", Content_Type="text/html")


def as_manual(pairs):
    """The shape of GitHub's page: a list, then lines in a coloured block, with + as an entity."""
    ed25519, ecdsa = (pair.fingerprint() for pair in pairs)
    listed = {RETIRED_DSA: "DSA - closing down", ecdsa: "ECDSA", ed25519: "Ed25519"}
    items = "".join(f"<li><code>{each}</code> ({kind})</li>" for each, kind in listed.items())
    lines = "".join(f"<span>git.test</span> <span>{pair.public}</span>\n" for pair in pairs)
    body = f"<h1>Our keys</h1><ul>{items}</ul><p>Add these lines:</p><pre>{lines}</pre>"
    return html(body.replace("+", "&#43;"))


def as_table(pairs):
    rows = "".join(
        f"<tr><td>{kind}</td><td>{pair.fingerprint('md5')[4:]}</td><td>{pair.fingerprint()}</td></tr>"
        for kind, pair in zip(("ED25519", "ECDSA"), pairs, strict=True)
    )
    head = "<tr><th>Algorithm</th><th>MD5 (deprecated)</th><th>SHA256</th></tr>"
    return html(f"<h2>SSH host key fingerprints</h2><table>{head}{rows}</table>")


def prompt(pair):
    return (
        "<pre>The authenticity of host 'git.test (192.0.2.1)' can't be established.\n"
        f"ED25519 key fingerprint is {pair.fingerprint()}.\n"
        "Are you sure you want to continue connecting (yes/no/[fingerprint])?</pre>"
    )


def as_tutorial(pairs):
    """An example of ssh's prompt, and then the fingerprints to compare it with."""
    listed = "".join(f"{pair.fingerprint()} git.test\n" for pair in pairs)
    return html(f"<p>ssh will ask:</p>{prompt(pairs[0])}<p>Ours are:</p><pre>{listed}</pre>")


@pytest.mark.parametrize("is_saved", [False, True], ids=["fetched", "saved"])
@pytest.mark.parametrize("shape", [as_known_hosts, as_api, as_manual, as_table, as_tutorial])
def test_a_page_pins_its_server_and_refuses_an_impostor(scene, web, ours, theirs, shape, is_saved):
    saved = write(scene.folder / "page", shape(ours).decode().partition("\r\n\r\n")[2])
    address = saved if is_saved else web.site({"/": shape(ours)})
    scene.serve(theirs)
    assert scene.check("git.test", "--expect", address, "--pin").code == 1
    assert scene.ssh("git.test") == "refused"
    scene.serve(ours)
    result = scene.check("git.test", "--expect", address, "--pin")
    if shape not in (as_known_hosts, as_api):
        assert (result.code, scene.pinned) == (3, set())
        # A person has read the page, and runs the command that sshart gives.
        result = sshart(*shlex.split(result.out.rpartition("run: sshart")[2]))
    assert (result.code, scene.ssh("git.test")) == (0, "trusted")
    assert scene.pinned == {pair.public for pair in ours}


def test_a_fleets_page_is_fetched_once_and_each_key_counts_for_its_host(scene, web, ours, theirs):
    owners = {"a.test": ours, "b.test": theirs, "c.test": theirs}
    page = answer("".join(f"{n} {pairs[0].fingerprint()}\n" for n, pairs in owners.items()))
    scene.serve(ours, others={"b.test": theirs})
    statuses = scene.statuses(*owners, expect=web.site({"/": page}), pin=True)
    assert (statuses, len(web.requests)) == (["match", "match", "mismatch"], 1)
    assert list(map(scene.ssh, owners)) == ["trusted", "trusted", "refused"]


@pytest.mark.parametrize("how", ["hidden", "style='text-decoration: line-through'", "class=old"])
def test_html_is_never_a_bare_list_since_styles_may_withdraw_a_key(scene, web, ours, theirs, how):
    body = f"<p {how}>{theirs[0].fingerprint()}</p><p>{ours[0].fingerprint()}</p>"
    address = web.site({"/": answer(body, Content_Type="text/html")})
    scene.serve(theirs)
    assert scene.statuses("git.test", expect=address, pin=True) == ["cannot-tell"]
    assert scene.pinned == set()


def test_a_prompt_on_a_page_is_passed_over(scene, web, ours, theirs):
    page = html(f"{prompt(theirs[0])}<p>Ours is {ours[0].fingerprint()}</p>")
    site = web.site({"/": page, "/alone": html(prompt(theirs[0]))})
    scene.serve(theirs, others={"git.test": ours})
    statuses = [scene.statuses(name, expect=site)[0] for name in ("git.test", "other.test")]
    assert statuses == ["cannot-tell", "mismatch"]
    with pytest.raises(library.InputError, match="prompt"):
        scene.statuses("other.test", expect=f"{site}/alone")


@pytest.mark.parametrize("is_right", [True, False], ids=["match", "mismatch"])
def test_the_host_that_a_redirect_led_to_is_named(scene, web, ours, theirs, is_right):
    elsewhere = web.site({"/": as_api(ours)})
    address = web.site({"/": answer(status=302, Location=elsewhere)})
    scene.serve(ours if is_right else theirs)
    result = scene.check("git.test", "--expect", address)
    assert result.code == (0 if is_right else 1)
    assert elsewhere.removeprefix("https://") in words(result)


def test_an_error_page_or_plain_http_is_never_a_claim(scene, web, servers, ours):
    plain = servers.saying(as_known_hosts(ours))
    moved = answer(ours[0].public, 302, Location=f"http://{plain}/")
    site = web.site({"/error": answer(ours[0].public, 404), "/moved": moved, "/empty": html("Hi")})
    scene.serve(ours)
    for address in (f"{site}/error", f"{site}/moved", f"{site}/empty", f"http://{plain}/"):
        secret = address.replace("//", "//me:hunter2@") + "?token=hunter2"
        result = scene.check("git.test", "--expect", secret, "--pin")
        assert result.code == 2 and "hunter2" not in words(result), result
    assert (scene.pinned, plain.connections) == (set(), [])


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_verdict_never_shows_the_addresss_secrets(scene, web, ours, theirs, format):
    address = web.site({"/": as_manual(ours)}).replace("//", "//me:hunter2@") + "/?t=hunter2"
    scene.serve(ours, others={"b.test": theirs, "c.test": ours[:1]})
    result = scene.check("git.test", "b.test", "c.test", "--expect", address, "--format", format)
    assert result.code == 1 and "hunter2" not in words(result)


def test_an_address_inside_a_claim_is_not_fetched(scene, web, ours, theirs):
    address = web.site({"/": as_known_hosts(ours)})
    scene.serve(ours)
    text = f"{address} {theirs[0].fingerprint()}"
    assert scene.statuses("git.test", expect=text) == ["mismatch"]
    assert scene.check("git.test", "--expect", write(scene.folder / "claim", address)).code == 2
    assert web.requests == []


# DNS


@pytest.fixture(scope="module")
def dns(tmp_path_factory, ours, theirs):
    def sha1(name, pair):
        return keygen("-r", name, "-f", f"{pair.path}.pub").out.splitlines()[0]

    zones = Zones(tmp_path_factory.mktemp("zones"))
    zones.signed(
        "signed.test",
        [
            *sshfp_lines("web", *ours),
            *sshfp_lines("db", *theirs),
            *sshfp_lines("*.fleet", *ours),
            *sshfp_lines("partial", ours[0]),
            *sshfp_lines("rotating", *ours, theirs[0]),
            *sshfp_lines("downgrade", ours[0]),
            sha1("downgrade", theirs[0]),
            sha1("old", ours[0]),
            f"odd SSHFP 4 9 {'ab' * 32}",
            f"odd SSHFP 200 2 {'ab' * 32}",
        ],
    )
    zones.unsigned("unsigned.test", sshfp_lines("web", *ours))
    # Someone on the way has put their own key's digest under the owner's signature.
    forged = zones.signed("forged.test", sshfp_lines("web", theirs[0])[1:])
    right, false = (sshfp_lines("web", pairs[0])[1].split()[-1] for pairs in (theirs, ours))
    forged.write_text(forged.read_text().replace(right, false))
    with unbound(zones) as address:
        yield address


@pytest.fixture(autouse=True)
def _no_system_resolver(tmp_path, monkeypatch):
    monkeypatch.setattr(resolver, "RESOLV_CONF", tmp_path / "resolv.conf")


@pytest.mark.parametrize(
    ("target", "lines"),
    [
        ("web.signed.test", []),
        ("WEB.signed.test", ["Port 2222", "HashKnownHosts yes"]),
        ("db.signed.test", ["HostName web.signed.test"]),
        ("web.signed.test", ["HostKeyAlias db.signed.test"]),
    ],
)
def test_records_pin_their_host_and_refuse_an_impostor(scene, dns, ours, theirs, target, lines):
    scene.serve(theirs, *lines)
    assert scene.statuses(target, expect="dns", resolver=dns, pin=True) == ["mismatch"]
    assert scene.ssh(target) == "refused"
    scene.serve(ours, *lines)
    assert scene.check(target, "--expect", "dns", "--resolver", dns, "--pin").code == 0
    assert scene.ssh(target) == "trusted"
    assert scene.pinned == {pair.public for pair in ours}


def test_in_a_fleet_only_hosts_with_validated_records_are_pinned(scene, dns, ours):
    expected = {
        "a.fleet.signed.test": "match",
        "db.signed.test": "mismatch",
        "missing.signed.test": "cannot-tell",
        "odd.signed.test": "cannot-tell",
        "old.signed.test": "match",
        "web.forged.test": "cannot-tell",
        "web.unsigned.test": "cannot-tell",
    }
    scene.serve(ours)
    assert scene.statuses(*expected, expect="dns", resolver=dns, pin=True) == [*expected.values()]
    for target, status in expected.items():
        assert scene.ssh(target) == ("trusted" if status == "match" else "refused")


def test_a_broken_signature_is_cannot_tell_with_its_cause(scene, dns, ours):
    scene.serve(ours)
    result = scene.check("web.forged.test", "--expect", "dns", "--resolver", dns)
    assert result.code == 3 and "DNSSEC validation failed" in words(result)


def notes(scene, dns, target, **options):
    (check,) = library.check(
        [target], config=scene.config, timeout=60, expect="dns", resolver=dns, **options
    )
    return check.status, [note for note in check.notes if "SSHFP" in note][1:]


def test_a_type_without_a_record_is_named_and_not_pinned(scene, dns, ours):
    scene.serve(ours)
    assert notes(scene, dns, "web.signed.test") == ("match", [])
    missing = ["the server's ECDSA key has no SSHFP record"]
    assert notes(scene, dns, "partial.signed.test", pin=True) == ("match", missing)
    assert scene.pinned == {ours[0].public}


def test_stale_records_are_named(scene, dns, ours, theirs):
    scene.serve(ours)
    status, stale = notes(scene, dns, "rotating.signed.test")
    assert status == "match" and all(note.startswith("stale") for note in stale)
    assert [note.rpartition(": ")[2] for note in stale] == [
        line.removeprefix("x IN ") for line in sshfp_lines("x", theirs[0])
    ]


def test_one_stale_type_is_a_mismatch_and_is_named(scene, dns, ours, theirs):
    scene.serve([ours[0], theirs[1]])
    status, (missing, *stale) = notes(scene, dns, "web.signed.test", pin=True)
    assert (status, scene.pinned) == ("mismatch", set())
    assert "ECDSA" in missing and [note.count("SSHFP 3 ") for note in stale] == [1, 1]


def test_records_are_not_called_stale_on_an_impostors_word(scene, dns, theirs):
    scene.serve(theirs)
    status, (note,) = notes(scene, dns, "web.signed.test")
    assert status == "mismatch" and "stale" not in note


def test_a_sha1_record_does_not_count_beside_a_sha256_one(scene, dns, ours, theirs):
    scene.serve(ours[:1])
    status, (stale,) = notes(scene, dns, "downgrade.signed.test")
    assert status == "match" and "SSHFP 4 1 " in stale
    scene.serve(theirs[:1])
    assert scene.statuses("downgrade.signed.test", expect="dns", resolver=dns) == ["mismatch"]


def test_the_key_inside_a_certificate_matches_its_record(scene, dns, ours, keyring):
    scene.serve([keyring.certified(ours[0], keyring(name="ca"), "-h", "-n", "partial.signed.test")])
    assert notes(scene, dns, "partial.signed.test", pin=True) == ("match", [])
    assert scene.ssh("partial.signed.test") == "trusted"


def test_the_systems_resolver_is_used_only_if_it_is_believed(scene, dns, ours, monkeypatch):
    scene.serve(ours)
    monkeypatch.setattr(resolver, "DNS_PORT", int(dns.partition(":")[2]))
    write(resolver.RESOLV_CONF, "search signed.test", "nameserver 127.0.0.1", "options trust-ad")
    assert scene.statuses("web", "web.signed.test", expect="dns") == ["cannot-tell", "match"]
    monkeypatch.setattr(resolver, "_ask", lambda *_: pytest.fail("a resolver was asked"))
    write(resolver.RESOLV_CONF, "nameserver 127.0.0.1")
    (check,) = library.check(["web.signed.test"], config=scene.config, expect="dns")
    assert check.status == "cannot-tell" and "trust-ad" in check.reason


# Naming a source


@pytest.mark.parametrize("word", ["dns", "published"])
def test_a_file_with_a_sources_name_is_ambiguous(scene, dns, ours, word):
    scene.serve(ours)
    write(scene.folder / word, ours[0].public)
    through = ["--resolver", dns] if word == "dns" else []

    def check(*arguments):
        return scene.check("db.signed.test", "--expect", *arguments, cwd=scene.folder)

    refused = check(word, *through)
    assert refused.code == 2 and f"./{word}" in refused.err
    assert check(f"./{word}").code == 0
    assert check(f"{word}:", *through).code == {"dns": 1, "published": 3}[word]


def test_a_folder_with_a_sources_name_is_not(scene, ours):
    scene.serve(ours)
    (scene.folder / "published").mkdir()
    assert scene.check("github.com", "--expect", "published", cwd=scene.folder).code == 1


def test_no_resolver_is_asked_unless_dns_is_named(scene, own_forges, ours, monkeypatch):
    write(resolver.RESOLV_CONF, "nameserver 127.0.0.1", "options trust-ad")
    monkeypatch.setattr(resolver, "_ask", lambda *_: pytest.fail("a resolver was asked"))
    scene.serve(ours)
    for expect, status in ((None, "unknown"), ("published", "match"), (ours[0].public, "match")):
        assert scene.statuses("github.com", expect=expect) == [status]


def test_a_resolver_without_dns_is_a_usage_error(scene, dns, ours):
    scene.serve(ours)
    assert scene.check("web.test", "--expect", ours[0].public, "--resolver", dns).code == 2


# Several sources at once


def test_a_source_that_gave_nothing_is_named_beside_a_match(scene, dns, ours):
    scene.serve(ours)
    expect = ["dns", ours[0].public]
    (check,) = library.check(["web.forged.test"], config=scene.config, expect=expect, resolver=dns)
    assert check.ok and "DNSSEC validation failed" in " ".join(check.notes)


def test_a_host_that_is_no_forge_goes_by_the_other_claims(scene, ours, theirs):
    scene.serve(ours, others={"b.test": theirs})
    statuses = scene.statuses("a.test", "b.test", expect=["published", ours[0].public])
    assert statuses == ["match", "mismatch"]


def test_a_match_by_another_claim_is_not_credited_to_the_forge(scene, ours):
    scene.serve(ours[:1])
    expect = ["published", ours[0].public]
    (check,) = library.check(["github.com"], config=scene.config, expect=expect)
    assert check.ok and "is not one of the keys that GitHub publishes" in " ".join(check.notes)
