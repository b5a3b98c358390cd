"""Edits where features meet: hashes, wildcards, revocations, and a host's own files."""

import os
import shlex

import pytest

from sshart import audit_files, check, plan_add, plan_fixes, plan_remove, plan_revoke
from sshart.errors import EditError
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from sshart.ssh_config import ssh
from tests.support import LEAKED, fixture_key, fresh_key, sshart, write
from tests.support.canned import asked_for, verdict_on
from tests.support.openssh import ssh_verdict
from tests.support.servers import config_for

A, B = map(fresh_key, (1, 2))
HOST = "web.test.invalid"


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known_hosts"


def add(known, *lines, **options):
    source = write(known.with_name("new"), *lines)
    return plan_add(source, **{"known_hosts": [known], "config": "none", **options})


def fix(known, config="none"):
    fixes = plan_fixes([known], config=config)
    for each in fixes:
        each.apply()
    return fixes


@pytest.mark.parametrize(
    ("lines", "new"),
    [
        ([f"{HashedName.of('a.db.x')} {A}", f"{HashedName.of('g')} {B}"], HashedName.of("a.db.x")),
        ([f"*.x {A}"], HashedName.of("a.db.x")),
        ([f"*.db.x {A}"], "*.x"),
    ],
)
def test_add_lets_no_changed_key_in(known, lines, new):
    plan = add(write(known, *lines), f"{new} {B}")
    assert not plan.fixes
    assert verdict_on(B, "a.db.x", known) == "changed"
    is_hashed = str(new).startswith("|")
    assert bool(add(known, f"{new} {B}", replace=True).refusals) == is_hashed
    add(known, f"{new} {B}", replace=not is_hashed, keep=is_hashed).apply()
    assert verdict_on(B, "a.db.x", known) == "trusted"


def test_a_hashed_scan_goes_into_an_empty_file_and_then_only_with_keep(known):
    add(known, *(f"{HashedName.of(name)} {A}" for name in "ab")).apply()
    assert add(known, *known.read_text().splitlines()).ok
    assert add(known, f"{HashedName.of('[a]:2222')} {B}").refusals
    assert verdict_on(B, "[a]:2222", known) != "trusted"


def test_an_added_revocation_hides_no_working_key(known):
    old, new = (fresh_key(seed, types.RSA) for seed in (1, 2))
    write(known, f"h {old}", f"h {new}")
    add(known, f"@revoked * {old}").apply()
    assert asked_for([A, new], "h", known) == new


def test_a_file_that_only_one_host_reads(keyring, servers, known, tmp_path):
    served, work = keyring().public, write(tmp_path / "work", f"{HOST} {A}")
    write(known, f"x {B}{HOST} {served}")
    lines = [f"Host {HOST}", f"UserKnownHostsFile {work} {known}", "Host lab.invalid"]
    lines += [f"UserKnownHostsFile {(lab := write(tmp_path / 'lab', f'lab.invalid {served}'))}"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, *lines)
    fix(known, config)
    assert add(known, f"{HOST} {served}", known_hosts=[], config=config).refusals
    assert ssh_verdict(config, HOST) == "changed"
    add(known, f"{HOST} {A}", f"lab.invalid {served}", known_hosts=[], config=config).apply()
    assert ssh_verdict(config, "lab.invalid") == "trusted"
    plan_revoke(served, config=config).apply()
    assert ssh_verdict(config, "lab.invalid") != "trusted"
    assert ["@revoked" in file.read_text() for file in (known, lab, work)] == [True, True, False]


@pytest.mark.parametrize("key", [LEAKED, fixture_key("keys/rsa-1024.pub")], ids=["leaked", "weak"])
def test_no_remedy_lets_a_port_fall_back(known, key):
    fix(write(known, f"[h]:2222 {key}", f"h {A}"))
    (finding,) = audit_files([known], config="none").findings
    assert finding.command.startswith("sshart check")
    assert verdict_on(A, "[h]:2222", known) != "trusted"


@pytest.mark.parametrize("text", [f"h {A}\rg {B}\r", f"h {A}g {B}\\n"])
def test_lines_that_a_stray_line_end_joins(known, text):
    fix(write(known, text))
    assert [verdict_on(*pair, known) for pair in ((A, "h"), (B, "g"))] == ["trusted"] * 2
    assert not fix(known)


def test_a_leaked_key_going_restores_nothing_later(known):
    fix(write(known, f"h {LEAKED}", f"{HashedName.of('h')} {A}\\n{HashedName.of('g')} {B}"))
    assert not fix(known)
    assert verdict_on(A, "h", known) != "trusted"


def test_a_name_that_the_fix_takes_out_changes_no_later_run(known):
    lines = [f"{marker}{HashedName.of('h')} {LEAKED}" for marker in ("", "@revoked ")]
    fix(write(known, *lines, f"h {A}h {B}"))
    assert not fix(known)


@pytest.mark.parametrize("comment", ["", " note"])
def test_a_private_key_pasted_onto_the_last_line_stays_in_sight(keyring, known, comment):
    known.write_text(text := f"g {B}\nh {A}{comment}{keyring().path.read_text()}")
    with pytest.raises(EditError, match=":2: a private key was pasted here"):
        fix(known)
    assert [file.name for file in known.parent.iterdir()] == [known.name]
    (finding,) = audit_files([known], config="none").findings
    assert ("private key" in finding.message, known.read_text()) == (True, text)


def test_an_address_that_ssh_spells_otherwise(known):
    write(known, f"2001:0db8::1 {A}")
    assert verdict_on(A, "2001:0db8::1", known) != "trusted"
    assert [f.rule for f in audit_files([known], config="none").findings] == ["never-matches"]
    plan_remove(["2001:0db8::1"], known_hosts=[known], config="none").apply()
    assert known.read_text() == ""


def test_what_remove_says_of_lines_that_it_leaves(known):
    write(known, f"\ufeffh,g {A}", f"@cert-authority * {B}")
    notes = "\n".join(plan_remove(["h"], known_hosts=[known], config="none").notes)
    assert "byte-order mark" in notes
    assert "only if it shows a certificate" in notes


def test_two_hard_links_are_one_file(known, tmp_path):
    os.link(write(known, f"h {A}", f"g {B}"), tmp_path / "link")
    plan_remove(["h"], known_hosts=[known, tmp_path / "link"], config="none").apply()
    assert (tmp_path / "link").read_text() == f"g {B}\n"


def test_a_remedy_does_not_name_stdin():
    result = sshart("audit", "-F", "none", "--format", "json", "-", stdin=f"h {A}\nh {A}\n")
    assert shlex.split(result.json["findings"][0]["remedy"])[-1] == "FILE"


def test_revoking_a_certified_key_says_who_loses(keyring, servers, known, tmp_path):
    authority = keyring(name="ca")
    pair = keyring.certified(keyring(), authority, "-h", "-n", f"{HOST},elsewhere.invalid")
    write(known, f"@cert-authority {HOST} {authority.public}")
    config = config_for(tmp_path, servers.sshd_command(pair), known)
    assert ssh_verdict(config, HOST) == "trusted"
    assert "shows a certificate" in plan_revoke(keyring().public, config=config).notes[0]
    plan = plan_revoke(pair.certificate_path.read_text(), config=config)
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [(HOST, False)]
    plan.apply()
    assert ssh_verdict(config, HOST) != "trusted"


def test_a_revocation_reaches_a_hosts_file_that_is_yet_to_be(keyring, servers, known, tmp_path):
    system = write(tmp_path / "system", f"{HOST} {keyring().public}")
    lines = [f"GlobalKnownHostsFile {system}", f"Host {HOST}", f"UserKnownHostsFile {known}.own"]
    lines += ["Host lab.invalid", f"UserKnownHostsFile {known}.%h"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, *lines)
    assert ssh_verdict(config, HOST) == "trusted"
    plan = plan_revoke(keyring().public, config=config)
    plan.apply()
    assert ssh_verdict(config, HOST) != "trusted"
    assert f"{known}.%h: run this again with --known-hosts" in plan.shortfalls[0]


def test_a_pin_goes_before_the_revoked_key_of_a_later_file(keyring, servers, known, tmp_path):
    stale = f"{HOST} {fresh_key(1, types.ECDSA[256])}"
    system = write(tmp_path / "system", f"{HOST} {A}", stale, f"@revoked * {A}")
    command = servers.sshd_command(keyring(), keyring("ecdsa"))
    config = config_for(tmp_path, command, known, f"GlobalKnownHostsFile {system}")
    (result,) = check([HOST], expect=keyring().public, pin=True, config=config)
    assert (ssh_verdict(config, HOST), result.advice) == ("trusted", "")
    assert not any(f"{system}:1" in note for note in result.notes)


def test_a_remedy_that_pins_goes_by_ssh_config(keyring, servers, known, tmp_path):
    write(known, f"[{HOST}]:2222 {A}", f"{HOST} {B}", f"@revoked * {A}")
    lines = ["Host web", f"HostName {HOST}", "Port 2222"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, *lines)
    (finding,) = audit_files([known], config=config).findings
    words = shlex.split(finding.command.replace("FINGERPRINT", shlex.quote(keyring().public)))
    assert words[2:5] == ["-F", str(config), "web"]
    assert (sshart(*words[1:]).code, ssh_verdict(config, "web")) == (0, "trusted")


def test_a_remedy_pins_no_other_name_than_its_lines(keyring, servers, known, tmp_path):
    write(known, f"old.invalid {A}", f"{HOST} {keyring().public}")
    lines = ["Host old.invalid", f"HostName {HOST}"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, *lines)
    (finding,) = audit_files([known], live=True, config=config).findings
    assert (finding.line, shlex.split(finding.command)[2:5]) == (1, ["-F", "none", "old.invalid"])


@pytest.mark.parametrize("is_right", [True, False])
def test_a_live_audit_holds_a_host_to_its_own_files(keyring, servers, known, tmp_path, is_right):
    write(known, f"@cert-authority *.invalid {A}")
    own = write(tmp_path / "own", f"{HOST} {keyring().public if is_right else B}")
    lines = ["Host web", f"HostName {HOST}", f"UserKnownHostsFile {own}"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, *lines)
    assert ssh_verdict(config, "web") == ("trusted" if is_right else "changed")
    for files in ([], [known, own]):
        findings = audit_files(files, live=True, config=config).findings
        assert [finding.file for finding in findings] == [str(own)] * (not is_right)


def test_remedies_for_like_hosts_share_sshs_answer(known, monkeypatch):
    runs, run_program = [], ssh.run_program
    monkeypatch.setattr(ssh, "run_program", lambda *a, **k: runs.append(a) or run_program(*a, **k))
    lines = (f"[h{n}.invalid]:2222 {A}\nh{n}.invalid {fresh_key(n + 2)}" for n in range(30))
    findings = audit_files([write(known, *lines, f"@revoked * {A}")], config=os.devnull).findings
    assert sum(finding.command.startswith("sshart check") for finding in findings) == 30
    assert 0 < len(runs) <= 5
