"""Claims whose layout, and no host field, says whose each key is."""

import json

import pytest

from sshart import InputError, check, compare, parse_claim
from sshart.claims.expectation import Expectations
from tests.support import fresh_key, sshart, write
from tests.support.openssh import keygen


def printed(key):
    return keygen("-lf", "-", stdin=key).out.split()[1]


def each(row):
    return lambda pairs: "".join(row.format(host=h, key=k, digest=printed(k)) for h, k in pairs)


def records(pairs, **options):
    hosts = [{"fingerprints": [{"ed25519": printed(k)}], "host": h} for h, k in pairs]
    return json.dumps({"name": "fleet.example.org", "hosts": hosts}, **options)


LAYOUTS = {
    "ssh-keygen -l": each("256 {digest} {host} (ED25519)\n"),
    "ansible": each("{host} | CHANGED | rc=0 >>\n256 {digest} root@image (ED25519)\n"),
    "yaml": each("{host}:\n  keys:\n    - {key}\n"),
    "yaml, host last": each("- key: {key}\n  host: {host}\n"),
    "table": each("| {host} | Debian 12 | ED25519 | {digest} |\n"),
    "paragraphs": each("{host}\nED25519 key:\n{digest}\n\n"),
    "json by name": lambda pairs: json.dumps({host: [key] for host, key in pairs}),
    "json, host last": records,
    "indented json": lambda pairs: records(pairs, indent=2),
    "markdown": each("## {host}\n\nThe fingerprint is:\n\n```\n{digest}\n```\n\n"),
    "comments": each("# {host}\n{key}\n"),
    "signed mail": lambda pairs: "Hi,\n\n" + each("\n{host}:\n{digest}\n")(pairs) + "Thanks,\nSam",
    "records": each("Host: {host}\nPort: 22\nFingerprint: {digest}\nUser: sam\n\n"),
    "records, host last": each("Fingerprint : {digest}\nHost        : {host}\n\n"),
    "wrapped prose": each("The key of {host} is\n{digest}. "),
    "second column": lambda pairs: "env,name,key\n" + each("prod,{host},{digest}\n")(pairs),
    "box": each("\u2502 `{host}` \u2502 {digest} \u2502\n"),
    "playbook": each('ok: [{host}] => {{\n    "msg": "{key}"\n}}\n'),
    "toml": each('[{host}]\nkey = "{key}"\n\n'),
    "prompts": each("root@{host}:~# ssh-keygen -lf key.pub\n256 {digest} root@image (ED25519)\n"),
    "tail": each("==> {host}.pub <==\n{key}\n\n"),
    "grep": each("hosts/{host}/ssh_host_ed25519_key.pub:{key}\n"),
    "urls": each("Server: sftp://sam@{host}:22\nFingerprint: {digest}\n"),
    "terraform": each('{host}_host_key = "{digest}"\n'),
    "quoted": each("> {host} {key}\n"),
    "any field": lambda pairs: json.dumps([{"vmLabel": h, "print": printed(k)} for h, k in pairs]),
}
UNCLEAR = {
    "columns": "| Type | {0} | {1} |\n|---|---|---|\n| ED25519 | {2} | {3} |",
    "loop": "$ for h in {0} {1}; do show $h; done\n{2}\n{3}",
    "jump host": "Bastion {0}: see below\n{2}\n\nApp {1} (via {0}):\n{3}",
    "one sentence": "Hi, {0} has {2} and {1} has {3}.",
    "names on both sides": "Host: gate.invalid\nKey: {2}\nHost: {0}\nKey: {3}\nHost: {1}",
    "joined logs": "".join(
        f"== {{{n}}} ==\n-----BEGIN SSH HOST KEY FINGERPRINTS-----\n256 {{{n + 2}}} x (ED25519)\n"
        "-----END SSH HOST KEY FINGERPRINTS-----\n"
        for n in (0, 1)
    ),
}


@pytest.fixture
def fleet(keyring, servers, tmp_path):
    """Two servers, their ssh_config, and their keys."""
    pairs = [keyring(name="a"), keyring(name="b")]
    lines = [
        f"Host {name} {name}.invalid\nPort {servers.sshd(pair).port}"
        for name, pair in zip(("web", "db"), pairs, strict=True)
    ]
    lines += ["Host *", "HostName 127.0.0.1", f"UserKnownHostsFile {tmp_path / 'known'}"]
    return write(tmp_path / "config", *lines), [pair.public for pair in pairs]


@pytest.mark.parametrize("domain", ["", ".invalid"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_swap_is_a_mismatch(fleet, layout, domain):
    (config, keys), names = fleet, [f"web{domain}", f"db{domain}"]
    right, swapped = (LAYOUTS[layout](zip(names, k, strict=True)) for k in (keys, keys[::-1]))
    listed = each("{host} {key}\n")(zip(names, keys, strict=True))
    for claim, verdict in ((right, "match"), (swapped, "mismatch")):
        assert [r.status for r in check(names, expect=claim, config=config)] == [verdict] * 2
        assert check(names[1:], expect=claim, config=config)[0].status == verdict
        assert compare(claim, listed).verdict == compare(right, claim).verdict == verdict


@pytest.mark.parametrize("layout", UNCLEAR)
def test_keys_of_unclear_hosts_pin_nothing(fleet, tmp_path, layout):
    (config, keys), names = fleet, ["web.invalid", "db.invalid"]
    swapped = UNCLEAR[layout].format(*names, *map(printed, keys[::-1]))
    (result,) = check(names[:1], expect=swapped, pin=True, config=config)
    assert (result.status, (tmp_path / "known").exists()) == ("cannot-tell", False)
    right = UNCLEAR[layout].format(*names, *map(printed, keys))
    with pytest.raises(InputError, match="which is whose"):
        compare(right, each("{host} {key}\n")(zip(names, keys, strict=True)))
    assert compare(swapped, keys[0]).verdict == "match"


@pytest.mark.parametrize("layout", ["table", "markdown", "second column", "prompts"])
def test_a_short_name_stands_for_the_whole(fleet, layout):
    config, keys = fleet
    for order, verdict in ((keys, "match"), (keys[::-1], "mismatch")):
        claim = LAYOUTS[layout](zip(["web", "db"], order, strict=True))
        assert check(["web.invalid"], expect=claim, config=config)[0].status == verdict


@pytest.mark.parametrize("layout", ["table", "yaml", "markdown"])
def test_hosts_with_keys_of_different_types(fleet, keyring, layout):
    config, (key, _) = fleet
    for names, verdict in ((["web", "db"], "match"), (["db", "web"], "mismatch")):
        claim = LAYOUTS[layout](zip(names, [key, keyring("rsa").public], strict=True))
        claim = claim.replace(" ED25519 |", "")
        assert check(["web"], expect=claim, config=config)[0].status == verdict


@pytest.mark.parametrize(
    "text",
    [
        "--- a/known_hosts\n+++ b/known_hosts\n@@ -1 +1 @@\n-web.invalid {old}\n+web.invalid {new}",
        "host_keys:\n  - {new}\nrevoked_keys:\n  - {old}",
        "DKIM-Signature: v=1; a=rsa-sha256;\n bh={digest}=; d=example.org\n\nOur key: {new}",
        "$ORIGIN invalid.\ndb IN A 192.0.2.1\n{old_record}web 300 IN A 192.0.2.2\n{new_record}",
    ],
)
def test_only_the_key_in_force_counts(tmp_path, text):
    old, new = map(fresh_key, (1, 2))
    old_record, new_record = (
        keygen("-r", " ", "-f", write(tmp_path / "key.pub", key)).out for key in (old, new)
    )
    digest = printed(old).removeprefix("SHA256:")
    claim = parse_claim(text.format(**locals()))
    expectation = Expectations(claim, single_target=True).for_host(["web.invalid"])
    assert [expectation.names(parse_claim(key).items[0].value) for key in (old, new)] == [0, 1]


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_scan_serves_as_a_claim_host_by_host(fleet, form):
    config, _ = fleet
    claim = sshart("scan", "-F", config, "--format", form, "web", "db").out
    assert all(result.ok for result in check(["web", "db"], expect=claim, config=config))
    items = parse_claim(claim).items
    assert len({item.hosts for item in items}) == 2
    assert all(("web" in item.hosts) != ("db" in item.hosts) for item in items)


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_report_of_a_check_is_no_claim(fleet, form):
    config, _ = fleet
    report = sshart("check", "-F", config, "--format", form, "web").out
    with pytest.raises(InputError, match="connection in doubt"):
        check(["web"], expect=report, pin=True, config=config)


@pytest.mark.parametrize(
    "text",
    [
        "Old key of web.invalid: {old}\nNew key: {new}",
        "web.invalid\nold: {old}\nnew: {new}\n\nSee help.example.org",
        "Hi,\nweb.invalid:\nold: {old}\nnote: until May\nnew: {new}\nFrom: ops.example.org",
        "## web.invalid\n\n### Old\n{old}\n\n### New\n{new}\n\nMail ops@example.org",
        '{{"name": "web.invalid", "dns": "vm1.example.org", "keys": ["{old}", "{new}"]}}',
        "Old key for web.invalid is {old}\nNew key: {new}",
        "Hi,\nweb was rebuilt, the old key was {old}\nand the new one is {new}",
        "web has this key until Monday: {old}\nAfterwards it has: {new}",
        "The old key on web.invalid was {old}\nThe new key, live on Monday at noon, is {new}",
        'fqdn = "web.invalid"\nkey = "{old}"\nlan_ip = "10.0.0.5"\nkey2 = "{new}"\nip = "10.0.0.6"',
        "Primary {old}\nFallback {new}",
        "2026-01-01 {old}\n2026-02-03 {new}",
        "{old} web-old.example.org\n{new} web-new.example.org",
        '[{{"name": "current", "key": "{old}"}}, {{"name": "next", "key": "{new}"}}]',
    ],
)
def test_a_rotation_is_for_one_host(fleet, text):
    config, (key, _) = fleet
    for old, new in ((key, fresh_key(1)), (fresh_key(1), key)):
        # What follows a key is its comment, but what follows a fingerprint may be its host.
        for spelt in (str,) if "web-old" in text else (str, printed):
            claim = text.format(old=spelt(old), new=spelt(new))
            assert check(["web.invalid"], expect=claim, config=config)[0].ok


def test_two_hashes_in_a_row_are_not_two_hosts(fleet):
    config, (key, _) = fleet
    md5 = keygen("-E", "md5", "-lf", "-", stdin=key).out.split()[1]
    claim = f"Connect to web.invalid or alt.invalid.\n\n| ED25519 | {md5} | {printed(key)} |"
    assert check(["web.invalid"], expect=claim, config=config)[0].ok


def test_a_key_beside_no_host_may_be_the_named_hosts_next(fleet):
    config, (key, other) = fleet
    claim = f"The key of web.invalid is for now\n{printed(other)}\nMonday:\n{printed(key)}"
    assert check(["web.invalid"], expect=claim, config=config)[0].status == "cannot-tell"


@pytest.mark.parametrize(
    "text",
    [
        "ssh_authorized_keys:\n  - {user} me\nssh_keys:\n  ed25519_public: {host}",
        '{{"authorized_key": [{{"key": "{user}"}}], "host_key": [{{"key": "{host}"}}]}}',
        "@revoked * {other}\nweb {other}\ndb {user}\n{host}",
    ],
)
def test_the_key_of_someone_else(text):
    user, host, other = map(fresh_key, (1, 2, 3))
    claim = parse_claim(text.format(user=user, host=host, other=other))
    expectation = Expectations(claim, single_target=True).for_host(["web"])
    assert [expectation.names(parse_claim(key).items[0].value) for key in (user, host)] == [0, 1]


def test_an_alias_outranks_a_shared_address(fleet):
    config, (key, other) = fleet
    config.write_text(f"HostKeyAlias eu\n{config.read_text()}")
    for own, verdict in ((key, "match"), (other, "mismatch")):
        claim = f"eu {own}\nus,[127.0.0.1]:* {key}"
        assert check(["web"], expect=claim, config=config)[0].status == verdict
