"""The text report: worst first, by host, each cause once, and within 80 columns."""

import re
import shlex

import pytest

from sshart import audit_files, format_audit
from sshart.audit.ranking import by_host
from sshart.report.page import PageItems
from tests.support import LEAKED, fixture_key, fresh_key, sshart, write
from tests.support.openssh import hashed, ssh_verdict

KINDS = ("ed25519", "ecdsa", "rsa")


@pytest.fixture
def laptop(keyring, servers, tmp_path):
    """A file that has grown for years, and an ssh_config that leads its names to loopback."""
    config, lines = [], []

    def host(alias, name, server, *more):
        config.extend([f"Host {alias}", f"HostKeyAlias {name}", f"Port {server.port}", *more])

    def keys(name):
        return [keyring(kind, name) for kind in KINDS]

    host("web", "web.lab.test", rebuilt := servers.sshd(*keys("new")))
    host("web-by-address", "127.0.0.9", rebuilt)
    lines += [f"web.lab.test,127.0.0.9 {pair.public}" for pair in keys("old")]
    host("db", "db.lab.test", database := servers.sshd(*keys("host")))
    host("postgres", "pg.lab.test", database)
    lines += [f"{n}.lab.test {pair.public}" for n in ("db", "pg") for pair in keys("host")]
    host("ci", "ci.lab.test", servers.sshd(keyring(name="ci")))
    lines += [f"ci.lab.test {key}" for key in (fresh_key("ci"), keyring(name="ci").public)]
    for number in range(6):
        host(f"old{number}", f"old{number}.lab.test", servers.closed())
        lines.append(hashed(f"old{number}.lab.test", fresh_key(number), tmp_path))
    host("bastion", "bastion.lab.test", servers.closed())
    for name in ("inner1", "inner2"):
        host(name, f"{name}.lab.test", servers.closed(), "ProxyJump bastion")
        lines.append(f"{name}.lab.test {fresh_key(name)}")
    lines += [hashed(f"forgotten{number}", fresh_key(-number - 1), tmp_path) for number in range(5)]
    lines += [lines[3], f"db.lab.test:2222 {fresh_key('port')}", f"cut {fresh_key(9)[:-9]}"]
    lines += [f"* {fresh_key('any')}", lines[4]]
    known = write(tmp_path / "known_hosts", *lines)
    config += ["Host *", "HostName 127.0.0.1", f"UserKnownHostsFile {known}"]
    return write(tmp_path / "config", *config, "GlobalKnownHostsFile /dev/null")


def test_a_laptop(laptop):
    audit = audit_files(config=laptop, live=True)
    assert [(finding.rule, finding.line) for finding in audit.findings if finding.line < 12] == [
        ("key-changed", 1),
        ("shared-key", 7),
        ("key-not-served", 10),
        ("conflicting-keys", 11),
    ]
    text = format_audit(audit, width=80)
    rows = text.splitlines()
    assert rows[0] == "web and web-by-address (web.lab.test and 127.0.0.9)"
    assert [row for row in rows if len(row) > 80 and not re.match(r" +(sshart|\$)", row)] == []
    # A temporary folder's long name wraps a few rows more than `~/.ssh` would.
    assert len(rows) < 105, text
    assert text.count("+--[ED25519 256]--+  +--[ED25519 256]--+") == 1
    (removal,) = [row for row in rows if "old0.lab.test" in row and "hosts remove" in row]
    assert shlex.split(removal)[-6:] == [f"old{number}.lab.test" for number in range(6)]
    assert not any("inner" in row for row in rows if "hosts remove" in row)
    ending = text[text.index("start with") :]
    assert ending.startswith("start with web and web-by-address")
    assert audit.findings[0].command in ending
    assert len(ending.splitlines()) < 7


def test_the_command_for_a_line_with_two_names_mends_both(keyring, laptop):
    (changed,) = [f for f in audit_files(config=laptop, live=True).findings if f.line == 1]
    assert changed.hosts == changed.action.names == ("web.lab.test", "127.0.0.9")
    command = changed.command.replace("FINGERPRINT", keyring(name="new").fingerprint())
    assert sshart(*shlex.split(command)[1:]).code == 0
    assert [ssh_verdict(laptop, host) for host in ("web", "web-by-address")] == ["trusted"] * 2


@pytest.mark.parametrize(
    ("pattern", "ignore", "rule"),
    [
        ("*", [], "broad-pattern"),
        ("*", ["broad-pattern"], "conflicting-keys"),
        ("*.lab.test", [], "conflicting-keys"),
    ],
)
def test_a_wildcard_line_is_one_finding_that_counts_all_its_hosts(tmp_path, pattern, ignore, rule):
    lines = [f"h{number}.lab.test {fresh_key(number)}" for number in range(5)]
    lines += [f"rsa.lab.test {fixture_key('keys/rsa-2048.pub')}"]
    path = write(tmp_path / "known", f"{pattern} {fresh_key(9)}", *lines)
    (finding,) = audit_files([path], config="none", ignore=ignore).findings
    assert (finding.rule, finding.line, finding.pair) == (rule, 1, None)
    assert "6 hosts with keys of their own" in finding.message


def test_aliases_are_those_that_ssh_files_under_a_name(tmp_path):
    names = ["10.0.0.5", "[10.0.0.5]:2222", "10.0.0.6", "plain"]
    path = write(tmp_path / "known", *(f"{name} {fresh_key(name)}" for name in names))
    lines = ["Host a b", "HostName 10.0.0.5", "Host c", "HostName 10.0.0.5", "Port 2222"]
    lines += ["Host d", "HostName 10.0.0.6", "Port 2222", "Host plain", "User me"]
    lines += ["Host e", "HostName 10.0.0.5", "HostKeyAlias elsewhere"]
    assert dict(audit_files([path], config=write(tmp_path / "config", *lines)).aliases) == {
        "10.0.0.5": ("a", "b"),
        "[10.0.0.5]:2222": ("c",),
        "10.0.0.6": ("d",),
    }


def test_hosts_come_in_the_order_of_their_worst_findings(tmp_path):
    weak = fixture_key("keys/rsa-1024.pub")
    lines = [f"a {weak}", f"b {fresh_key(1)}", f"b {fresh_key(1)}", f"b {LEAKED}", "junk"]
    audit = audit_files([write(tmp_path / "known", *lines)], config="none")
    assert [(host.hosts, [f.rule for f in host.findings]) for host in by_host(audit)] == [
        (("b",), ["leaked-key", "duplicate"]),
        ((), ["unreadable-line"]),
        (("a",), ["weak-key"]),
    ]


def test_a_run_of_like_lines_is_reported_once(tmp_path):
    path = write(tmp_path / "known_hosts", f"a {fresh_key(1)}", *["some words"] * 40)
    text = format_audit(audit_files([path], config="none"))
    assert len(re.findall("unreadable-line", text)) == 1
    assert "likewise: lines 3, 4, 5 and 36 more" in text


@pytest.mark.parametrize(
    ("line", "purpose"),
    [
        (f"web:2222 {fresh_key(1)}", "comment the line out"),
        (f"web:2222,web {fresh_key(1)}", "remove that name"),
        (f"web {fixture_key('keys/rsa-1024.pub')}", "remove this key"),
        (f"*.*,web {fresh_key(1)}", "edit the line"),
    ],
)
def test_a_remedy_says_what_its_command_does(tmp_path, line, purpose):
    (finding,) = audit_files([write(tmp_path / "known", line)], config="none").findings
    assert finding.remedy == f"{finding.advice}; to {purpose}, run: {finding.command}"


def test_the_page_names_the_host_that_was_asked_under_a_wildcard(laptop):
    rows = PageItems(audit_files(config=laptop, live=True)).rows
    (row,) = [row for row in rows if row.finding.hosts == ("bastion.lab.test",)]
    assert (row.host, row.aliases) == ("bastion.lab.test", ["bastion"])


def test_the_command_for_a_shared_key_lists_its_lines_in_every_file(tmp_path):
    files = [write(tmp_path / name, f"{name}.test {fresh_key(1)}") for name in ("one", "two")]
    (finding,) = audit_files(files, config="none").findings
    shown = sshart(*shlex.split(finding.command)[1:]).out
    assert ("one.test" in shown, "two.test" in shown) == (True, True)


def test_a_line_without_a_host_is_not_listed_under_another_hosts_name(tmp_path):
    known = write(tmp_path / "known_hosts", "garbage line", f"web {fresh_key(1)[:50]}")
    paragraphs = sshart("audit", "-F", "none", known).out.split("\n\n")
    (under_web,) = (each for each in paragraphs if each.startswith("web\n"))
    assert (f"{known}:1:" in under_web, f"{known}:2:" in under_web) == (False, True)
