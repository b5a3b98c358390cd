"""Each guard of the check and the writer, against a draft that is wrong on purpose."""

import pytest

from sshart import EditError, parse_key, plan_add, plan_remove
from sshart.edit.aim import AllowedChange, Goal, Refusal
from sshart.edit.inputs import EditRequest
from sshart.edit.plan import Edit
from sshart.ssh_config.view import SshView
from sshart.trust.effect import TrustedKey
from tests.support import LEAKED, fresh_key, program, write

A, B, C = map(fresh_key, (1, 2, 3))
PORT = "[a]:2222"


@pytest.fixture
def known(tmp_path):
    return write(tmp_path / "known_hosts", f"a {A}", f"b {B}", f"{PORT} {B}")


def refusals(known, *, add=(), drop=(), **aim):
    def draft_changes(session):
        session.inputs.known([str(known)])
        draft = session.draft(str(known))
        draft.append(add, "test")
        for number in drop:
            draft.replace(number, [], "test")
        session.require(*aim.get("goals", ()))
        session.allow(*aim.get("allowed_changes", ()))
        session.report.refusals += aim.get("refusals", ())

    return " ".join(
        Edit(SshView.without_ssh(), EditRequest([str(known)]), draft_changes).plan.refusals
    )


def accepts(name, key, is_accepted=True):
    return [Goal(name, TrustedKey(parse_key(key)), is_accepted)]


def loses(name, key=None):
    return [AllowedChange(name, False, key and parse_key(key))]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"add": [f"c {C}"], "goals": accepts("c", C)}, ""),
        ({"add": [f"c {C}"]}, "c would gain"),
        ({"add": [f"c {C}"], "allowed_changes": loses("c")}, "c would gain"),
        ({"add": [f"c,d {C}"], "goals": accepts("c", C)}, "d would gain"),
        ({"add": [f"c {C}", f"c {A}"], "goals": accepts("c", C)}, "c would gain"),
        ({"add": [f"c {LEAKED}"], "goals": accepts("c", LEAKED)}, "is leaked"),
        ({"add": [f"c {C}", f"@revoked c {C}"], "goals": accepts("c", C)}, "is refused"),
        ({"goals": accepts("c", C)}, "would not accept"),
        (
            {"drop": [2], "allowed_changes": loses("b"), "goals": accepts("b", B)},
            "would not accept",
        ),
        ({"goals": accepts("a", A, False)}, "would still accept"),
        ({"drop": [1], "goals": accepts("a", A, False)}, ""),
        ({"drop": [2], "allowed_changes": loses("a")}, "b would lose"),
        ({"drop": [2], "allowed_changes": loses("?")}, ""),
        ({"drop": [3], "allowed_changes": loses(PORT)}, f"{PORT} would gain"),
        ({"drop": [3], "allowed_changes": [*loses("a"), AllowedChange("a", gains=True)]}, ""),
        (
            {"add": [f"[b]:2222 {C}"], "allowed_changes": [AllowedChange("a", gains=True)]},
            "would gain",
        ),
        ({"drop": [1], "allowed_changes": loses("*", A)}, ""),
        ({"drop": [2], "allowed_changes": loses("*", A)}, "b would lose"),
        ({"refusals": [Refusal("a", "the server says no")]}, "says no"),
    ],
)
def test_the_check_passes_just_what_the_aim_asks_for(known, edit, cause):
    found = refusals(known, **edit)
    assert cause in found if cause else not found


def test_a_refused_plan_cannot_be_applied(known):
    plan = plan_add(write(known.with_name("new"), f"a {C}"), known_hosts=[known], config="none")
    with pytest.raises(EditError, match="has changed"):
        plan.apply()


def config_for(known, *lines):
    files = f"UserKnownHostsFile {known} {known}2", f"GlobalKnownHostsFile {known}.global"
    return write(known.with_name("config"), *files, *lines)


def test_a_key_that_may_be_revoked_is_not_added(known):
    config = config_for(known, f"KnownHostsCommand {program('false')}")
    plan = plan_add(write(known.with_name("new"), f"c {C}"), config=config)
    assert "may be revoked" in plan.refusals[0]


@pytest.mark.parametrize(
    ("appended", "cause"), [(f"a {C}", "changed after it was read"), (f"c {C}", "")]
)
def test_a_removal_does_no_more_than_it_showed(known, appended, cause):
    plan = plan_remove(["a"], config=config_for(known))
    write(known, *known.read_text().splitlines(), appended)
    if cause:
        with pytest.raises(EditError, match=cause):
            plan.apply()
    else:
        plan.apply()
    assert appended in known.read_text()
    assert (f"a {A}" in known.read_text()) == bool(cause)


def test_an_addition_stops_if_it_would_now_fall_short(known):
    at = {"config": config_for(known), "replace": True}
    plan = plan_add(write(known.with_name("new"), f"*.lan {C}"), **at)
    write(known, *known.read_text().splitlines(), f"x.* {B}")
    with pytest.raises(EditError, match="changed after it was read"):
        plan.apply()


def test_the_file_that_gains_a_key_is_written_before_the_one_that_loses_it(known):
    second = write(known.with_name("known_hosts2"), f"c {A}")
    source = write(known.with_name("new"), f"c {C}")
    plan = plan_add(source, replace=True, config=config_for(known))
    assert [fix.file for fix in plan.fixes] == [str(known), str(second)]


def test_a_host_that_only_port_22_knows_gains_no_key_for_another_port(known):
    source = write(known.with_name("new"), f"[b]:2222 {C}")
    assert "has changed" in plan_add(source, config=config_for(known)).refusals[0]


def test_a_known_host_may_gain_a_ca_whose_key_is_also_pinned_for_a_new_host(known):
    source = write(known.with_name("new"), f"@cert-authority b {C}", f"c {C}")
    assert not plan_add(source, config=config_for(known)).refusals


def test_no_key_is_added_where_known_hosts_command_gives_no_answer(known, monkeypatch):
    def fail(*_, **__):
        raise OSError("it cannot be started")

    monkeypatch.setattr("sshart.ssh_config.host_evidence.run_program", fail)
    config = config_for(known, f"KnownHostsCommand {program('true')}")
    plan = plan_add(write(known.with_name("new"), f"c {C}"), config=config)
    assert "may be revoked" in plan.refusals[0]


def test_a_wildcard_is_judged_in_a_file_that_only_some_hosts_read(known):
    own = write(known.with_name("own"), f"*.lan {C}")
    lines = ["Host *.lan", f"UserKnownHostsFile {own}", "Host *", config_for(known).read_text()]
    plan = plan_remove(key=C, config=write(known.with_name("config"), *lines))
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [("*.lan", False)]


def test_an_alias_that_looks_like_a_dead_name_is_judged(known):
    write(known, f"a:2222 {C}")
    plan = plan_remove(key=C, config=config_for(known, "Host a", "HostKeyAlias a:2222"))
    assert [(shift.name, shift.gains) for shift in plan.shifts] == [("a:2222", False)]


def test_an_edit_that_is_refused_on_the_new_text_is_no_success(known):
    plan = plan_add(write(known.with_name("new"), f"c {C}"), config=config_for(known))
    write(known, f"c {A}")
    with pytest.raises(EditError, match="changed meanwhile"):
        plan.apply()


def test_an_edit_stops_if_it_would_now_need_a_file_that_it_did_not_show(known):
    files = [str(known), str(known.with_name("second"))]

    def draft_changes(session):
        for file in files if "#" in session.inputs.document(files[0]).text else files[:1]:
            session.draft(file).append(["# a comment"], "test")

    plan = Edit(SshView.without_ssh(), EditRequest(files), draft_changes).plan
    write(known, "# written meanwhile")
    with pytest.raises(EditError, match="changed after it was read"):
        plan.apply()
