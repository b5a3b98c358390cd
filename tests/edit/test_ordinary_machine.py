"""Edits where names are hashed and ssh rewrites the file after each login.

For a longer run, set SSHART_RANDOM_EDITS to the number of trials, and SSHART_FIRST_SEED.
"""

import os
from random import Random

import pytest

import sshart
from sshart.known_hosts import names
from tests.support import SSHART, fresh_key, run, write
from tests.support.canned import verdict_on
from tests.support.platforms import posix_only

pytestmark = posix_only

TRIALS = int(os.environ.get("SSHART_RANDOM_EDITS", 4))
FIRST_SEED = int(os.environ.get("SSHART_FIRST_SEED", 0))
WEB, DB = HOSTS = "web.example.org", "db.example.org"


def trusted_keys(reader, name, machine):
    """How many of a machine's three keys the real ssh accepts for the name."""
    verdicts = [verdict_on(pair.public, name, reader.known) for pair in reader.keys_of(machine)]
    return verdicts.count("trusted")


@pytest.fixture
def mistaken(reader, keyring):
    """An impostor was pinned as WEB. One login there, and a first one to DB, have followed."""
    reader.serve(WEB, keyring(name="old"))
    reader.meet(WEB)
    reader.serve(WEB, keyring(name="impostor"))
    assert reader.converse(f"sshart trust {WEB} --mine", None).code == 0
    reader.serve(DB, keyring())
    assert reader.log_in(WEB)
    reader.meet(DB)
    assert trusted_keys(reader, WEB, keyring(name="impostor")) == 3


def test_undo_with_yes_never_drops_a_line_that_may_be_another_hosts(reader, mistaken, keyring):
    result = reader.type("sshart hosts undo --yes")
    assert (result.code, f"{reader.known}:4, 5, 6, 7 and 8" in result.out) == (1, True), result.out
    assert trusted_keys(reader, DB, keyring()) == 3
    for file in reader.known.parent.glob("*known_hosts*"):
        assert "example" not in file.read_text()


@pytest.mark.parametrize(("drop", "code", "left"), [("y", 0, 0), ("", 1, 2)])
def test_undo_offers_to_drop_what_ssh_may_have_learnt(reader, mistaken, keyring, drop, code, left):
    result = reader.converse("sshart hosts undo", lambda shown: "y" if "Apply" in shown else drop)
    assert (result.code, trusted_keys(reader, WEB, keyring(name="impostor"))) == (code, left)
    assert trusted_keys(reader, WEB, keyring(name="old")) == 3


def test_undo_drops_just_the_hosts_own_lines_if_it_knows_the_name(reader, mistaken, keyring):
    reader.configure(WEB, "User me")
    assert reader.type("sshart hosts undo --yes").code == 0
    assert trusted_keys(reader, WEB, keyring(name="impostor")) == 0
    assert trusted_keys(reader, DB, keyring()) == 3


@pytest.mark.parametrize(
    ("block", "code"),
    [("Host *.example.org", 1), ("Host other", 0), ("Match host *.org", 1), ("Host *", 1)],
)
def test_revoke_names_a_block_under_which_ssh_may_go_on(reader, keyring, block, code):
    reader.serve(WEB, keyring())
    reader.pin(f"{WEB} {keyring().public}")
    reader.paste_into_config(f"{block}\n  StrictHostKeyChecking no")
    result = reader.type(f"sshart hosts revoke {keyring().fingerprint()} --yes")
    assert (result.code, reader.log_in(WEB)) == (code, bool(code))
    assert (f"{reader.config}:2" in result.out) == (f"{reader.known}:1" in result.out) == bool(code)


@pytest.mark.parametrize("block", [f"Host {WEB}", f"Host shop\n  HostName {WEB}"])
def test_revoke_finds_a_lenient_host_on_a_port_that_was_only_typed(reader, keyring, block):
    reader.pin(f"[{WEB}]:43023 {keyring().public}")
    reader.paste_into_config(f"{block}\n  StrictHostKeyChecking no")
    result = reader.type(f"sshart hosts revoke {keyring().fingerprint()} --yes")
    assert (result.code, f"{reader.config}:" in result.out) == (1, True), result.out


def test_undo_lists_learnt_keys_that_the_edit_had_taken_from_another_host(reader, keyring):
    machines = {WEB: keyring(name="old"), DB: keyring()}
    for name, machine in machines.items():
        reader.serve(name, machine)
        reader.meet(name)
    swapped = dict(zip(machines, reversed(machines.values()), strict=True))
    for name, machine in swapped.items():
        reader.serve(name, machine)
    records = write(reader.home / "records", *(f"{n} {m.public}" for n, m in swapped.items()))
    assert reader.type(f"sshart check {WEB} {DB} --expect {records} --pin").code == 0
    assert reader.log_in(WEB) and reader.log_in(DB)
    result = reader.type("sshart hosts undo --yes")
    assert trusted_keys(reader, WEB, swapped[WEB]) == 2
    assert (result.code, "ssh may still trust" in result.out) == (1, True)


def test_the_block_that_keeps_a_pin_names_the_hosts_alias(reader, keyring):
    reader.serve(WEB, keyring())
    reader.meet(WEB)
    reader.paste_into_config(f"Host shop\n  HostName {WEB}")
    write(reader.home / "next.pub", fresh_key(1))
    result = reader.type(f"sshart hosts add ~/next.pub --host {WEB} --keep --yes")
    block = next(line for line in result.out.splitlines() if line.split()[:1] == ["Host"])
    assert set(block.split()) == {"Host", "shop", WEB}


def test_other_hashed_names_of_an_old_key_are_given_by_their_lines(reader, keyring):
    reader.serve(WEB, keyring())
    reader.pin(*(f"{name} {keyring(name='old').public}" for name in (WEB, "a", "b", "c")))
    result = reader.type(f"sshart check {WEB} --expect {keyring().fingerprint()} --pin")
    assert f"for the hashed names at {reader.known}:1, 2 and 3" in result.out


@pytest.mark.parametrize("unreadable", ["file", "folder"])
@pytest.mark.parametrize("edit", ["remove web", "remove --key KEY", "revoke KEY", "hash", "undo"])
def test_an_unreadable_file_is_never_taken_for_an_empty_one(reader, edit, unreadable):
    write(reader.known, f"web {fresh_key(1)}", f"db {fresh_key(2)}")
    assert reader.type("sshart hosts remove db --yes").code == 0
    config = write(reader.home / "config", f"UserKnownHostsFile {reader.known}")
    words = [fresh_key(1) if word == "KEY" else word for word in edit.split()]
    # root can read anything, unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    locked = reader.known if unreadable == "file" else reader.known.parent
    locked.chmod(0)
    result = run(*as_user, *SSHART, "hosts", *words, "--yes", "-F", config)
    locked.chmod(0o700)
    assert (result.code, "permission denied" in result.err) == (2, True), result


def test_an_edit_tries_the_names_of_ssh_config_only_on_the_lines_it_bears_on(tmp_path, monkeypatch):
    hosts = [f"host{number}.example.org" for number in range(100)]
    config = write(tmp_path / "config", *(f"Host {host}\nUser me" for host in hosts))
    lines = [f"{names.HashedName.of(f'other{n}')} {fresh_key(n)}" for n in range(300)]
    lines += [f"{names.HashedName.of(host)} {fresh_key(host)}" for host in hosts]
    where = {"known_hosts": [write(tmp_path / "known_hosts", *lines)], "config": config}
    tries, find = [], names.HashedName.find
    monkeypatch.setattr(
        names.HashedName, "find", lambda self, some: tries.append(len(some)) or find(self, some)
    )
    new = write(tmp_path / "new", f"{hosts[7]} {fresh_key('new')}")
    for plan in (
        lambda: sshart.plan_remove([hosts[7]], **where),
        lambda: sshart.plan_remove(key=fresh_key(hosts[7]), **where),
        lambda: sshart.plan_revoke(fresh_key(hosts[7]), **where),
        lambda: sshart.plan_add(new, replace=True, **where),
    ):
        for planned in (plan, lambda: sshart.plan_undo(**where)):
            tries.clear()
            made = planned()
            assert {shift.name for shift in made.shifts} == {hosts[7]}
            assert sum(tries) < 3 * len(lines)
            made.apply()


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + TRIALS))
def test_edits_with_logins_between_them_meet_their_aims(reader, keyring, seed):
    random = Random(seed)
    machines = {name: [keyring(name=f"{name}-{n}") for n in range(2)] for name in HOSTS}
    serving = {name: machines[name][0] for name in HOSTS}
    for name in HOSTS:
        reader.serve(name, serving[name])
        reader.meet(name)
    if random.random() < 0.3:
        reader.configure(WEB, "User " + run("id", "-un").out.strip())

    def trust():
        pairs = ((name, pair) for name in HOSTS for pair in machines[name])
        return {(name, pair): trusted_keys(reader, name, pair) for name, pair in pairs}

    revoked, history = set(), []
    for _ in range(7):
        name, before, text = random.choice(HOSTS), trust(), reader.known.read_bytes()
        edit = random.choice(["pin", "pin", "add", "remove", "revoke", "undo", "undo"])
        print(edit, name, before)
        if edit == "undo":
            if not history:
                continue
            result = reader.converse("sshart hosts undo", lambda _: "y")
            if result.code:
                # ssh has deleted a line, and undo says so.
                assert ("deleted after" in result.out, reader.known.read_bytes()) == (True, text)
                break
            name, earlier, revoked = history.pop()
            assert all(count == 0 for pair, count in trust().items() if earlier[pair] == 0)
            assert all(trust()[name, each] >= earlier[name, each] for each in machines[name])
        else:
            pair = serving[name] = random.choice(machines[name])
            reader.serve(name, pair)
            command = {
                "pin": f"check {name} --expect {pair.fingerprint()} --pin",
                "add": f"hosts add '{pair.path}.pub' --host {name} --replace --yes",
                "remove": f"hosts remove {name} --yes",
                "revoke": f"hosts revoke '{pair.path}.pub' --yes",
            }[edit]
            result, after = reader.type(f"sshart {command}"), trust()
            is_refused = pair in revoked and edit in ("pin", "add")
            assert result.code == is_refused, result
            if reader.known.read_bytes() != text:
                history.append((name, before, set(revoked)))
            assert all(after[each] == before[each] for each in before if each[0] != name)
            if edit == "revoke":
                revoked.add(pair)
                assert verdict_on(pair.public, name, reader.known) == "revoked"
            elif not is_refused:
                assert reader.log_in(name) == (edit != "remove")
                assert all(after[name, each] == 0 for each in machines[name] if each != pair)
        reader.log_in_everywhere()
