"""Keys in files that are not known_hosts, and known_hosts files that a script spoilt."""

import json
import shutil
from random import Random

import pytest

from sshart import EditError, Kind, audit_files, check, plan_fixes, plan_hash
from tests.support import FIXTURES, LEAKED, fixture_key, fresh_key, sshart, write
from tests.support.canned import verdict_on
from tests.support.openssh import keygen

KEY, WEAK = fresh_key(1), fixture_key("keys/rsa-1024.pub")
OTHER_FILES = {
    "deploy": (f"{KEY} ann\nno-pty {fresh_key(2)}\n{WEAK} bob", Kind.AUTHORIZED_KEYS),
    "restricted": (f'restrict,from="10.0.0.1" {KEY}\ncommand="a b" {WEAK}', Kind.AUTHORIZED_KEYS),
    "one stray name": (f"{KEY}\n{fresh_key(2)}\nlaptop {WEAK}", Kind.AUTHORIZED_KEYS),
    "id.pub": (f"{WEAK} me", Kind.PUBLIC_KEY),
    "cloud-init": (f"ssh_authorized_keys:\n  - {KEY}\n  - {WEAK}", Kind.OTHER),
    "vars": (f"web: {KEY}\ndb: {WEAK}", Kind.OTHER),
    "api": (json.dumps({"keys": [KEY, WEAK]}), Kind.OTHER),
    "setup": (f"cat >> hosts <<EOF\na {KEY}\nb {WEAK}\nEOF", Kind.OTHER),
    "toml": (f'hosts = """\na {KEY}\nb {WEAK}\n"""', Kind.OTHER),
    "Dockerfile": (f'FROM x\nRUN echo "a {WEAK}" >> hosts', Kind.OTHER),
    "README": (f"# Keys\n\nAdd these:\n\n```\na {KEY}\nb {WEAK}\n```", Kind.OTHER),
    "env": (f'KNOWN_HOSTS="a {WEAK}"\nPASSWORD=x\nPORT=80', Kind.OTHER),
    "values": (f"known_hosts: !unsafe | # pinned\n  a {KEY}\n  b {WEAK}\nport: 22", Kind.OTHER),
    "manual": (f"Add these lines.\n\n    a {KEY}\n    b {WEAK}\n\nThen connect.", Kind.OTHER),
    "keys.patch": (f"diff --git a/k b/k\n@@ -1 +1,2 @@\n a {KEY}\n+b {WEAK}", Kind.OTHER),
    "hosts.nix": ((FIXTURES / "elsewhere/hosts.nix").read_text(), Kind.OTHER),
    "config-map": ((FIXTURES / "elsewhere/config-map.yaml").read_text(), Kind.OTHER),
}


def rules(path, **options):
    return [(f.rule, f.line) for f in audit_files([path], config="none", **options).findings]


@pytest.mark.parametrize("name", OTHER_FILES)
def test_only_its_keys_are_checked_and_it_is_never_edited(keyring, servers, tmp_path, name):
    text, kind = OTHER_FILES[name]
    path = write(tmp_path / name, text)
    line = next(n for n, row in enumerate(text.split("\n"), 1) if "ssh-rsa" in row)
    assert audit_files([path], config="none").kinds == {str(path): kind}
    # To sshd, a name before the key is an option that it does not know.
    passed_over = [("bad-option", line)] if name == "one stray name" else []
    assert rules(path) == [*passed_over, ("weak-key", line)]
    (link := tmp_path / "known_hosts").symlink_to(path)
    target, claim = str(servers.sshd(keyring())), keyring().public
    for file in (path, link):
        for edit in (
            lambda file: plan_fixes([file], config="none"),
            lambda file: plan_hash(known_hosts=[file], config="none"),
            lambda file: check([target], known_hosts=[file], expect=claim, pin=True, config="none"),
        ):
            with pytest.raises(EditError, match="not a known_hosts file"):
                edit(file)
    assert path.read_text() == text + "\n"


def test_the_report_says_what_it_took_the_file_for(tmp_path):
    path = write(
        tmp_path / "deploy", f"{KEY} ann", f"{LEAKED} x", f"{KEY} again", KEY[:-8], f"no-pty {KEY}"
    )
    path.chmod(0o666)
    assert rules(path) == [
        ("file-permissions", 1),
        ("leaked-key", 2),
        ("duplicate", 3),
        ("unreadable-line", 4),
        ("duplicate", 5),
    ]
    out = sshart("audit", path).out
    assert f"took {path} for an authorized_keys file" in out
    assert "--fix" not in out


def test_one_key_under_different_options_is_no_duplicate(tmp_path):
    assert rules(write(tmp_path / "keys", f'from="a" {KEY}', f'from="b" {KEY}')) == []


def test_a_stray_line_does_not_make_known_hosts_something_else(tmp_path):
    path = write(tmp_path / "known_hosts", f"a {KEY}", "}", f"b {fresh_key(2)}")
    assert plan_fixes([path], config="none")[0].after.splitlines()[1] == "# }"


def test_spoilt_known_hosts_files(tmp_path):
    for path in FIXTURES.glob("elsewhere/*.known_hosts"):
        shutil.copyfile(path, tmp_path / path.stem)
    assert rules(tmp_path / "flattened-keyscan") == [("joined-lines", 1)]
    assert rules(tmp_path / "unexpanded") == [("never-matches", 1), ("never-matches", 2)]
    key = (tmp_path / "backslash-n").read_text().strip().partition("two.example.org ")[2]
    plan_fixes([tmp_path / "backslash-n"], config="none")[0].apply()
    assert verdict_on(key, "two.example.org", tmp_path / "backslash-n") == "trusted"


def test_inventory_hosts_without_an_entry_are_reported(tmp_path):
    path = write(tmp_path / "known", f"a.invalid {KEY}", f"*.x.invalid {fresh_key(2)}")
    names = write(tmp_path / "names", "a.invalid:2222", "b.x.invalid", "c.invalid")
    result = sshart("audit", "-F", "none", path, "--names", names, "--format", "json")
    (finding,) = result.json["findings"]
    assert (finding["rule"], finding["file"], finding["line"]) == ("missing-entry", str(names), 3)
    assert finding["command"].startswith("sshart check -F none c.invalid --known-hosts")


def test_binary_files_are_never_called_utf_16(keyring, servers, tmp_path):
    _, (key,) = servers.dropbear("ecdsa")
    dropbear, listed = servers.folder / "dropbear-ecdsa", tmp_path / "listed"
    keygen("-k", "-f", listed, f"{keyring().path}.pub")
    (noise := tmp_path / "noise").write_bytes(b"\xff\xfe" + Random(1).randbytes(3000))
    assert sshart("compare", dropbear, key).code == 0
    assert [str(entry.key) for entry in audit_files([dropbear], config="none").entries] == [key]
    assert "for a revocation list" in sshart("audit", listed).out
    for path in (dropbear, listed, noise):
        for command in (["audit"], ["show", "--host", "a"], ["hosts", "list", "--known-hosts"]):
            assert "UTF-16" not in "".join(sshart(*command, path)[1:])


def test_a_private_key_joined_to_a_comment_is_never_shown(keyring, tmp_path):
    secret = keyring().path.read_text().replace("\n", "")
    path = write(tmp_path / "known", f"a {KEY}", f"a {KEY} {secret}")
    for options in (["--format", "html"], ["--fix"]):
        assert secret[120:150] not in sshart("audit", path, *options).out


@pytest.mark.parametrize(
    "text",
    [
        f"alice@example.com {KEY}\nbob@example.com {fresh_key(2)}",
        f"a {KEY}\n{{% for h in hosts %}}\n{{{{ h.line }}}}\n{{% endfor %}}",
        f"{KEY} me\nlaptop {fresh_key(2)}",
    ],
    ids=["allowed_signers", "template", "as many users as hosts"],
)
def test_what_only_may_be_known_hosts_is_not_edited(tmp_path, text):
    with pytest.raises(EditError, match="not a known_hosts file"):
        plan_fixes([write(tmp_path / "file", text)], config="none")


@pytest.mark.parametrize(
    "text",
    [
        f"a 10.0.0.1 {KEY}\nb 10.0.0.2 {KEY}\nc {KEY}",
        f"-----BEGIN OPENSSH {'PRIVATE'} KEY-----\n{'QUJD' * 17}\nc {KEY}",
        "getaddrinfo a: Name or service not known",
        "\0" * 2000 + f"c {KEY}",
    ],
    ids=["extra field", "private key", "only an error", "zeroed"],
)
def test_a_damaged_known_hosts_is_still_one(tmp_path, text):
    audit = audit_files([write(tmp_path / "known_hosts", text)], config="none")
    assert list(audit.kinds.values()) == [Kind.KNOWN_HOSTS]
    assert (audit.findings[0].severity, audit.findings[0].line) == ("error", 1)
