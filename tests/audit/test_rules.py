import pytest

from sshart import audit_files
from sshart.audit.bad_keys import bad_keys
from sshart.known_hosts import hashed_names
from sshart.known_hosts.names import HashedName
from sshart.known_hosts.published import forges
from tests.support import FIXTURES, LEAKED, fresh_key, write
from tests.support.openssh import hashed, ssh_verdict
from tests.support.servers import config_for

HOST = "web.test.invalid"


def findings(path, **options):
    result = audit_files([path], **{"config": "none", "ignore": ["file-permissions"], **options})
    return [(finding.rule, finding.line) for finding in result.findings]


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("audit/*/fires-*")), ids=name_of)
def test_a_rule_fires_alone(path):
    rule = path.parent.name
    assert findings(path) == [
        (rule, 1 if rule == "file-encoding" else path.read_bytes().count(b"\n"))
    ]


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("audit/*/passes-*")), ids=name_of)
def test_a_near_miss_draws_nothing(path):
    assert findings(path) == []


@pytest.mark.parametrize(("mode", "fires"), [(0o600, 0), (0o644, 0), (0o664, 1), (0o606, 1)])
def test_file_permissions(tmp_path, mode, fires):
    (path := write(tmp_path / "known", f"a {fresh_key(1)}")).chmod(mode)
    assert findings(path, ignore=[]) == [("file-permissions", 1)] * fires


def test_the_forges_current_keys_are_sound_and_their_withdrawn_ones_are_not(tmp_path):
    current, withdrawn = (FIXTURES / "forges.known_hosts").read_text().split("# Withdrawn")
    assert findings(write(tmp_path / "current", current)) == []
    assert findings(write(tmp_path / "withdrawn", "#" + withdrawn)) == [
        ("leaked-key", 2),
        ("retired-key", 3),
        ("weak-key", 3),
        ("retired-key", 4),
    ]


def test_every_bad_key_has_a_source():
    assert len(bad_keys()) > 50
    assert all(bad.source.startswith("https://") for bad in bad_keys().values())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_entries_in_a_misencoded_file_are_still_audited(tmp_path, encoding):
    (path := tmp_path / "known").write_text(f"a {fresh_key(1)}\r\n" * 2, encoding)
    assert findings(path) == [("file-encoding", 1), ("duplicate", 2)]


def test_names_come_from_an_inventory_and_from_ssh_config(tmp_path):
    names = ["a.invalid", "[b.invalid]:2222", "real.invalid", "filed", "nobody"]
    lines = [hashed(name, fresh_key(name), tmp_path) for name in names]
    path = write(tmp_path / "known", *lines, hashed("a.invalid", fresh_key(9), tmp_path))
    included = write(tmp_path / "more", "Host=c *.x", "HostKeyAlias filed")
    config = write(tmp_path / "config", f"Include {included}", "Host nick", "HostName real.invalid")
    assert (audit_files([path], config="none").unnamed, findings(path)) == (6, [])
    result = audit_files([path], names=["me@A.invalid", "b.invalid:2222"], config=config)
    assert [result.hosts_of(entry) for entry in result.entries[:4]] == names[:4]
    assert result.unnamed == 1
    assert [(f.rule, f.line) for f in result.findings] == [("conflicting-keys", 6)]
    assert "a.invalid" in result.findings[0].message


def test_a_host_key_alias_makes_an_odd_name_match(tmp_path):
    path = write(tmp_path / "known", f"web:2222 {fresh_key(1)}")
    assert (
        findings(path, config=write(tmp_path / "config", "Host w*", "HostKeyAlias web:2222")) == []
    )


def test_without_an_inventory_the_hashing_grows_with_the_file(tmp_path, monkeypatch):
    tried, find = [], HashedName.find
    monkeypatch.setattr(
        HashedName, "find", lambda self, names: tried.extend(names) or find(self, names)
    )
    lines = [
        f"{name} {fresh_key(1)}" for n in range(1000) for name in (f"h{n}", HashedName.of(f"x{n}"))
    ]
    findings(write(tmp_path / "known", *lines))
    forge_names = sum(len(forge.hosts) for forge in forges())
    assert len(tried) <= 1000 * (hashed_names._NAMES_PER_LINE + forge_names)


@pytest.mark.parametrize(
    ("rule", "says", "text", "verdict"),
    [
        ("unreadable-line", "ssh skips", "{host} {key:.70}", "refused"),
        ("unreadable-line", "ssh skips", "@revoked\t* {key}\n{host} {key}", "trusted"),
        ("unreadable-line", "ssh skips", "{host}, other {key}", "refused"),
        ("joined-lines", "ssh skips", "{host} {key}{host} {key}", "refused"),
        ("joined-lines", "ssh reads the first", "{host} {key} xother {old}", "trusted"),
        ("joined-lines", "for a comment", "other {old} x {host} {key}", "refused"),
        ("ssh1-key", "ssh skips", "{host} 1024 35 " + "7" * 309, "refused"),
        ("missing-host", "ssh skips", "other {old}\n{key} {host}", "refused"),
        ("file-encoding", "part of a name", "\ufeff{host} {key}", "refused"),
        ("file-encoding", "ssh skips", "other {old}\n\0{host} {key}", "refused"),
        ("never-matches", "this line", "{host}:22 {key}", "refused"),
        ("never-matches", "this line", "[{host}]:22 {key}", "refused"),
        ("never-matches", "this line", "root@{host} {key}", "refused"),
        ("never-matches", "this line", "!other {key}", "refused"),
        ("never-matches", "this line", "|1|abc|def {key}", "refused"),
        ("never-matches", "one of this line's", "{host}:22,{host} {key}", "trusted"),
        ("weak-key", "still accepts", "{host} {weak}", "trusted"),
        ("revoked-key", "ssh refuses", "{host} {key}\n@revoked * {key}", "revoked"),
        ("duplicate", "already has", "WEB.test.invalid {key}\n{host} {key}", "trusted"),
        ("conflicting-keys", "accepts either", "{host} {key}\n{host} {old}", "trusted"),
        ("conflicting-keys", "accepts either", "{host} {old}\n{host} {key}", "trusted"),
        ("broad-pattern", "any host", "* {key}", "trusted"),
        ("shared-key", "cannot tell them apart", "other {key}\n{host} {key}", "trusted"),
        ("file-permissions", "still trusts", "{host} {key}", "trusted"),
    ],
)
def test_ssh_does_what_the_finding_says(keyring, servers, tmp_path, rule, says, text, verdict):
    key, old, weak = keyring(), keyring(name="old"), keyring("rsa", bits=1024)
    path = write(
        tmp_path / "known", text.format(host=HOST, key=key.public, old=old.public, weak=weak.public)
    )
    path.chmod(0o666 if rule == "file-permissions" else 0o644)
    (finding,) = audit_files([path], config="none").findings
    assert finding.rule == rule
    assert says in finding.message
    assert ssh_verdict(config_for(tmp_path, servers.sshd_command(key, weak), path), HOST) == verdict


def test_a_leaked_key_is_cleared_by_a_revocation_with_its_own_host_field(tmp_path):
    first, second = (hashed("[a]:2222", LEAKED, tmp_path) for _ in range(2))
    lines = [f"@revoked {first}", second, f"@revoked {second}"]
    lines += [f"*.x,!*.x {LEAKED}", f"@revoked *.x,!*.x {LEAKED}"]
    rules = {rule for rule, _ in findings(write(tmp_path / "known", *lines), names=["a:2222"])}
    assert rules.isdisjoint({"leaked-key", "duplicate"})
