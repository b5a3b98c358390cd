"""Edits that span several files, meet another writer, or cannot tell whose a line is."""

import os

import pytest

from sshart import EditError, plan_add, plan_hash, plan_remove, plan_revoke, plan_undo
from sshart.known_hosts.names import HashedName
from sshart.system.history import History
from tests.support import fresh_key, sshart, write
from tests.support.canned import verdict_on

A, B, C = map(fresh_key, (1, 2, 3))


@pytest.fixture
def known(tmp_path):
    return write(tmp_path / "known_hosts", f"a.invalid {A}", f"b.invalid {B}")


@pytest.fixture
def a_file_for_each_host(known):
    lines = ["Host *.lan.invalid", f"UserKnownHostsFile {known.parent}/%h.hosts", "Host *"]
    files = [f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null"]
    return write(known.with_name("config"), *lines, *files)


def test_undo_finds_the_latest_edit_in_a_hosts_own_file(known, a_file_for_each_host):
    config = a_file_for_each_host
    plan_remove(["a.invalid"], config=config).apply()
    plan_add(write(known.with_name("new"), f"c.lan.invalid {C}"), config=config).apply()
    plan = plan_undo(config=config)
    plan.apply()
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [("c.lan.invalid", False)]
    assert verdict_on(C, "c.lan.invalid", known.with_name("c.lan.invalid.hosts")) == "unknown"
    assert verdict_on(A, "a.invalid", known) == "unknown"


def test_a_key_is_removed_from_a_hosts_own_file_too(known, a_file_for_each_host):
    own = write(known.with_name("c.lan.invalid.hosts"), f"c.lan.invalid {A}")
    plan = plan_remove(key=A, config=a_file_for_each_host)
    plan.apply()
    assert {shift.name for shift in plan.shifts} == {"a.invalid", "c.lan.invalid"}
    assert verdict_on(A, "c.lan.invalid", own) == "unknown"


def test_undo_takes_back_no_other_edit_than_it_showed(known):
    at = {"known_hosts": [known], "config": "none"}
    plan_remove(["a.invalid"], **at).apply()
    shown = plan_undo(**at)
    plan_hash(**at).apply()
    hashed = known.read_bytes()
    with pytest.raises(EditError, match="another edit"):
        shown.apply()
    assert known.read_bytes() == hashed


@pytest.mark.parametrize("obstacle", ["a backup's name", "read-only file", "read-only folder"])
def test_no_file_is_written_if_a_later_one_cannot_be(known, obstacle, monkeypatch):
    (folder := known.with_name("other")).mkdir()
    second, before = write(folder / "second", f"c.invalid {A}"), known.read_bytes()
    plan = plan_remove(key=A, known_hosts=[known, second], config="none")
    if obstacle == "a backup's name":
        (folder / "second.sshart-old").mkdir()
    else:
        # No mode stops root, so the system's answer is stood in for.
        shut, access = str(second if obstacle == "read-only file" else folder), os.access
        monkeypatch.setattr(os, "access", lambda path, *a, **k: path != shut and access(path, *a))
    with pytest.raises(EditError, match="nothing was changed"):
        plan.apply()
    assert known.read_bytes() == before


def test_a_private_key_in_a_comment_is_not_copied_into_known_hosts(known, keyring):
    secret = "".join(keyring().path.read_text().splitlines())
    source, before = write(known.with_name("new"), f"c.invalid {C} {secret}"), known.read_bytes()
    result = sshart("hosts", "add", source, "--yes", "-F", "none", "--known-hosts", known)
    assert (result.code, known.read_bytes()) == (2, before)
    assert "new:1: " in result.err
    assert secret[60:90] not in result.out + result.err


@pytest.mark.parametrize("hashes", ["yes", "no"])
def test_revoking_a_wildcards_key_for_one_host_and_undoing_that_are_both_told(known, hashes):
    write(known, f"*.invalid {A}")
    files = [f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null"]
    config = write(known.with_name("config"), *files, f"HashKnownHosts {hashes}")
    plan = plan_add(write(known.with_name("new"), f"a.invalid {B}"), replace=True, config=config)
    plan.apply()
    assert {(str(s.key), s.gains) for s in plan.shifts} == {(A, False), (B, True)}
    undoing = plan_undo(config=config)
    shifts = {(str(s.key), s.gains) for s in undoing.shifts}
    if hashes == "yes":
        assert shifts == {(B, False)}
        assert any("hides which hosts the revocation" in note for note in undoing.notes)
    else:
        assert shifts == {(A, True), (B, False)}


def test_replacing_by_a_wildcard_that_is_there_already_is_no_success_beside_a_hashed_pin(known):
    at = {"known_hosts": [known], "config": "none", "replace": True}
    source = write(known.with_name("new"), f"*.invalid {A}", f"*.invalid {C}")
    write(known, f"*.invalid {A}", f"*.invalid {C}")
    assert not plan_add(source, **at).shortfalls
    write(known, f"*.invalid {A}", f"*.invalid {C}", f"{HashedName.of('a.invalid')} {B}")
    assert plan_add(source, **at).shortfalls


def test_an_undo_planned_in_the_middle_of_another_does_not_drop_the_next_backup(known, monkeypatch):
    at, before = {"known_hosts": [known], "config": "none"}, known.read_bytes()
    for name in ("a.invalid", "b.invalid"):
        plan_remove([name], **at).apply()
    pop, late = History.pop, []
    with monkeypatch.context() as patch:
        patch.setattr(History, "pop", lambda self: (late.append(plan_undo(**at)), pop(self)))
        plan_undo(**at).apply()
    with pytest.raises(EditError, match="another edit"):
        late[0].apply()
    plan_undo(**at).apply()
    assert known.read_bytes() == before


def test_revoking_a_key_that_no_line_pins_is_not_said_to_change_nothing(known):
    write(known, f"@cert-authority * {A}")
    result = sshart("hosts", "revoke", B, "--yes", "-F", "none", "--known-hosts", known)
    assert ("no host gains" in result.out, "ssh will refuse" in result.out) == (False, True)


@pytest.mark.parametrize("pattern", ["[a.invalid]:*", "[*.invalid]:2222", "[a.invalid]:22??"])
def test_a_wildcard_for_ports_gives_a_known_host_no_new_key(known, pattern):
    at = {"known_hosts": [known], "config": "none"}
    new = write(known.with_name("new"), f"{pattern} {C}")
    assert "may be for a host that ssh knows" in plan_add(new, **at).refusals[0]
    assert not plan_add(write(known.with_name("other"), f"[*.lan]:2222 {C}"), **at).refusals
    plan_add(new, keep=True, **at).apply()
    assert verdict_on(C, "[a.invalid]:2222", known) == "trusted"


def test_a_preview_names_a_host_that_only_a_negation_names(known):
    at = {"known_hosts": [known], "config": "none"}
    write(known, f"*,!b.invalid {A}")
    plan = plan_add(write(known.with_name("new"), f"?.invalid {A}"), keep=True, **at)
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [("b.invalid", True)]
    plan.apply()
    assert verdict_on(A, "b.invalid", known) == "trusted"
    write(known, f"?.invalid {A}", f"@revoked *,!b.invalid {A}")
    plan = plan_revoke(A, **at)
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [("b.invalid", False)]
    plan.apply()
    assert verdict_on(A, "b.invalid", known) == "revoked"


@pytest.mark.parametrize("pattern", ["[*.corp.invalid]:2222", "[web.corp.invalid]:*"])
def test_a_port_under_a_ca_gains_no_key_through_its_bare_name(known, pattern):
    at = {"known_hosts": [known], "config": "none"}
    write(known, f"@cert-authority {pattern} {A}")
    new = write(known.with_name("new"), f"web.corp.invalid {C}")
    assert "is trusted through a CA" in plan_add(new, **at).refusals[0]
    assert not plan_add(write(known.with_name("other"), f"web.invalid {C}"), **at).refusals
    plan_add(new, keep=True, **at).apply()
    assert verdict_on(C, "[web.corp.invalid]:2222", known) == "trusted"


def test_a_preview_says_that_a_revocation_may_cover_a_hashed_name(known):
    write(known, f"{HashedName.of('b.invalid')} {A}")
    new = write(known.with_name("new"), f"@revoked *.invalid {A}")
    plan = plan_add(new, known_hosts=[known], config="none")
    assert any("hides which hosts the revocation" in note for note in plan.notes)
    plan.apply()
    assert verdict_on(A, "b.invalid", known) == "revoked"
