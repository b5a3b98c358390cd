"""`hosts undo`, and the backups that it steps back through."""

import itertools
import os
import re
import shutil
from random import Random

import pytest

from sshart import (
    EditError,
    backups_with_names,
    plan_add,
    plan_fixes,
    plan_hash,
    plan_remove,
    plan_revoke,
    plan_undo,
)
from sshart.system import editor
from sshart.system.history import MAX_BACKUPS
from tests.support import FIXTURES, LEAKED, fresh_key, run, sshart, write
from tests.support.canned import verdict_on
from tests.support.openssh import keygen

A, B, C = map(fresh_key, (1, 2, 3))


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known_hosts"


def at(*files):
    return {"known_hosts": files, "config": "none"}


def hosts(known, *words, **options):
    return sshart("hosts", *words, "-F", "none", "--known-hosts", known, **options)


def append(known, line):
    with open(known, "a") as file:
        file.write(line + "\n")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_it_steps_back_through_mixed_edits_and_keeps_what_ssh_appended(known, seed):
    random, states, appended = Random(seed), [], []
    lines = [f"h{n},alias{n} {fresh_key(n + 10)}\r" for n in range(20)]
    write(known, "# caf\udce9", *lines, lines[0], f"old {LEAKED}")
    new = known.with_name("new")
    edits = [lambda: plan_fixes([known], config="none")[0], lambda: plan_hash(**at(known))]
    for n in range(1, MAX_BACKUPS - 1):
        edits.append(
            random.choice(
                [
                    lambda n=n: plan_remove([f"h{n}"], **at(known)),
                    lambda n=n: plan_revoke(fresh_key(n + 10), **at(known)),
                    lambda n=n: plan_add(write(new, f"h{n} {A}"), replace=True, **at(known)),
                ]
            )
        )
    random.shuffle(edits)
    for number, edit in enumerate(edits):
        states.append((known.read_bytes(), len(appended)))
        edit().apply()
        assert known.with_name("known_hosts.sshart-old").read_bytes() == states[-1][0]
        if random.random() < 0.5:
            appended.append(f"*.ssh{number} {fresh_key(number + 100)}")
            append(known, appended[-1])
    for data, count in reversed(states):
        assert known.with_name("known_hosts.sshart-old").read_bytes() == data
        plan_undo(**at(known)).apply()
        assert known.read_bytes() == data + "".join(f"{x}\n" for x in appended[count:]).encode()
    with pytest.raises(EditError, match="no edit to undo"):
        plan_undo(**at(known))


def test_it_shows_its_effect_and_asks(known):
    before = write(known, f"web {A}", f"db {B}").read_text()
    hosts(known, "remove", "web", "--yes")
    result = hosts(known, "undo", stdin="n\n")
    assert (result.code, "web gains trust" in result.out) == (1, True)
    assert verdict_on(A, "web", known) == "unknown"
    assert (hosts(known, "undo", stdin="y\n").code, known.read_text()) == (0, before)
    assert known.with_name("known_hosts.sshart-undone").read_text() == f"db {B}\n"


@pytest.mark.parametrize("change", ["line removed", "overwritten", "deleted", "hashed"])
def test_after_any_other_change_it_refuses_and_names_the_copy(known, change):
    before = write(known, f"web {A}", f"db {B}", f"mail {C}").read_text()
    plan_remove(["web"], **at(known)).apply()
    if change == "hashed":
        assert keygen("-H", "-f", known).code == 0
    elif change == "deleted":
        known.unlink()
    else:
        write(known, f"mail {C}" if change == "line removed" else f"new {A}")
    files = {file: file.read_bytes() for file in known.parent.iterdir()}
    result = hosts(known, "undo", "--yes")
    assert (result.code, {file: file.read_bytes() for file in known.parent.iterdir()}) == (1, files)
    assert run("sh", "-c", result.err.rpartition("run: ")[2]).code == 0
    assert known.read_text() == before
    # The edit is reversed now, so the history steps back over it.
    assert hosts(known, "undo", "--yes").code == 0
    assert known.read_text() == before


def test_it_says_which_edit_it_reverses_and_when(known):
    write(known, f"web {A}")
    plan_remove(["web"], **at(known)).apply()
    assert re.search(r"reverses `hosts remove` of 2\d{3}-\d\d-\d\d \d\d:", hosts(known, "undo").out)


def test_no_undo_deletes_the_only_copy_of_a_line(known, tmp_path_factory):
    lines = [f"a {A}", f"b {B}", f"c {C}"]
    for line in lines:
        plan_add(write(tmp_path_factory.mktemp("new") / "new", line), **at(known)).apply()
    for _ in lines:
        plan_undo(**at(known)).apply()
    assert known.read_text() == ""
    kept = "".join(file.read_text() for file in known.parent.iterdir())
    assert all(line in kept for line in lines)


def test_the_history_of_release_0_3_is_undone_step_by_step(known, tmp_path):
    shutil.copytree(FIXTURES / "released/0.3.0/edited", tmp_path, dirs_exist_ok=True)
    copies = [known.with_name(f"known_hosts.sshart-old{n}").read_bytes() for n in ("", ".1", ".2")]
    append(known, f"new {C}")
    for copy in copies:
        assert hosts(known, "undo", "--yes").code == 0
        assert known.read_bytes() == copy + f"new {C}\n".encode()


def test_the_edit_that_made_the_file_is_undone_too(known):
    plan_add(write(known.with_name("new"), f"web {A}"), **at(known)).apply()
    append(known, f"db {B}")
    plan_remove(["web"], **at(known)).apply()
    for expected in (f"web {A}\ndb {B}\n", f"db {B}\n"):
        plan_undo(**at(known)).apply()
        assert known.read_text() == expected


def test_all_files_of_the_latest_edit_go_back_together(known, tmp_path):
    other = write(tmp_path / "other", f"a {A}", f"b {B}")
    lines = ["Host lab", f"UserKnownHostsFile {other}", "Host *", f"UserKnownHostsFile {known}"]
    config = write(tmp_path / "config", *lines, "GlobalKnownHostsFile /dev/null")
    write(known, f"c {A}")
    plan_remove(["b"], **at(other)).apply()
    plan_revoke(A, config=config).apply()
    plan_undo(config=config).apply()
    assert (known.read_text(), other.read_text()) == (f"c {A}\n", f"a {A}\n")
    plan_undo(config=config).apply()
    assert (known.read_text(), other.read_text()) == (f"c {A}\n", f"a {A}\nb {B}\n")


def test_an_edit_that_was_undone_by_hand_is_stepped_over(known):
    write(known, f"a {A}", f"b {B}")
    plan_remove(["a"], **at(known)).apply()
    plan_remove(["b"], **at(known)).apply()
    write(known, f"b {B}")
    for _ in range(2):
        plan_undo(**at(known)).apply()
    assert known.read_text() == f"a {A}\nb {B}\n"


@pytest.mark.parametrize("has_grown", [False, True])
def test_a_backup_of_release_0_2_is_restored_whole(known, tmp_path, has_grown):
    shutil.copytree(FIXTURES / "released/0.2.0/edited", tmp_path, dirs_exist_ok=True)
    backup = known.with_name("known_hosts.sshart-old").read_bytes()
    grown = f"new {C}\n" if has_grown else ""
    known.write_bytes(known.read_bytes() + grown.encode())
    plan_revoke(C, **at(known)).apply()
    assert hosts(known, "undo", "--yes").code == 0
    assert hosts(known, "undo", "--yes").code == has_grown
    assert (known.with_name("known_hosts.sshart-old") if grown else known).read_bytes() == backup


def test_a_damaged_record_loses_no_line(known):
    write(known, f"a {A}", f"b {B}")
    plan_remove(["a"], **at(known)).apply()
    append(known, f"c {C}")
    known.with_name(".known_hosts.sshart-history").write_text('{"edits": [1')
    assert "known_hosts.sshart-old" in plan_undo(**at(known)).hint
    assert known.read_text() == f"b {B}\nc {C}\n"


def files_that_show(word, known):
    return [file.name for file in known.parent.iterdir() if word in file.read_text()]


@pytest.mark.parametrize(
    ("words", "answers", "fate"),
    [
        ([], "y\n", "hashed"),
        (["--keep-backups"], "y\n", "kept"),
        (["--yes"], "", "hashed"),
        (["--yes", "--delete-backups"], "", "deleted"),
    ],
)
def test_hash_hides_the_names_in_the_backups_too(known, words, answers, fate):
    write(known, f"secret {A}", f"b,alias {B}", f"c {C}")
    for name in ("b", "alias", "c"):
        plan_remove([name], **at(known)).apply()
    plan_undo(**at(known)).apply()
    result = hosts(known, "hash", *words, stdin=answers)
    assert (result.code, fate in result.out) == (0, True)
    shown = files_that_show("secret", known)
    assert len(shown) == len(backups_with_names(**at(known))) == (4 if fate == "kept" else 0)
    assert verdict_on(A, "secret", known) == "trusted"
    # The oldest backup has the only copy of the key that was removed.
    oldest = known.with_name("known_hosts.sshart-old.2")
    verdicts = {verdict_on(B, name, oldest) for name in ("b", "alias")}
    assert verdicts == ({"unknown"} if fate == "deleted" else {"trusted"})
    assert hosts(known, "undo", "--yes").code == (0 if fate == "kept" else 2)


@pytest.mark.parametrize("option", [[], ["--delete-backups"]])
def test_undo_never_steps_past_hash_to_a_revocation(known, tmp_path_factory, option):
    new = tmp_path_factory.mktemp("new") / "new"
    write(known, f"*.lan {B}")
    plan_revoke(A, **at(known)).apply()
    append(known, f"web {C}")
    assert hosts(known, "hash", "--yes", *option).code == 0
    hashed = known.read_bytes()
    plan_add(write(new, f"db {fresh_key(4)}"), **at(known)).apply()
    assert hosts(known, "undo", "--yes").code == 0
    for _ in range(2):
        result = hosts(known, "undo", "--yes")
        assert (result.code, "past `hosts hash`" in result.err) == (2, True)
    assert (known.read_bytes(), verdict_on(A, "web", known)) == (hashed, "revoked")


def test_hash_names_the_copy_that_ssh_keygen_left(known):
    write(known, f"secret {A}", f"b {B}")
    assert keygen("-R", "b", "-f", known).code == 0
    for _ in range(2):
        assert f"{known}.old, still shows names" in hosts(known, "hash", "--yes").out
    assert files_that_show("secret", known) == ["known_hosts.old"]


def test_hash_hides_the_names_in_a_backup_in_utf_16(known):
    known.write_text(f"secret {A}\n", "utf-16")
    plan_fixes([known], config="none")[0].apply()
    assert hosts(known, "hash", "--yes").code == 0
    for file in known.parent.iterdir():
        assert b"secret" not in file.read_bytes().replace(b"\0", b"")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs a POSIX system")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_kill_at_any_step_undo_still_passes_through_every_state(tmp_path, monkeypatch):
    monkeypatch.setattr(editor, "_GRACE_SECONDS", 0)

    def remove_c_until(fatal, known):
        steps, replace = itertools.count(), os.replace

        def dying(*paths):
            if next(steps) == fatal:
                os._exit(1)
            replace(*paths)

        os.replace = dying
        plan_remove(["c"], **at(known)).apply()
        os._exit(0)

    for fatal in itertools.count():
        known, states = write(tmp_path / str(fatal), f"a {A}", f"b {B}", f"c {C}"), []
        for name in "ab":
            states.append(known.read_text())
            plan_remove([name], **at(known)).apply()
        states.append(known.read_text())
        if (pid := os.fork()) == 0:
            try:
                remove_c_until(fatal, known)
            finally:
                os._exit(2)
        code, seen = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), [known.read_text()]
        with pytest.raises(EditError, match="no edit to undo"):
            while True:
                plan = plan_undo(**at(known))
                assert not plan.shortfalls, fatal
                plan.apply()
                seen.append(known.read_text())
        assert [text for text in dict.fromkeys(seen) if text] == states[::-1], fatal
        if code != 1:
            break
    assert (code, fatal > 3) == (0, True)


def test_a_later_line_for_several_hosts_is_dropped_only_on_request(known, tmp_path):
    write(known, f"db {C}")
    plan_add(write(tmp_path / "new", f"web {A}"), **at(known)).apply()
    append(known, f"web {B}")
    append(known, f"web,mail {fresh_key(4)}")
    result = hosts(known, "undo", "--yes")
    assert (result.code, f"they are at {known}:2" in result.out) == (1, True)
    assert known.read_text() == f"db {C}\nweb,mail {fresh_key(4)}\n"
