"""The recipes of docs/known-hosts.md."""

import re

import pytest

from tests.support import write
from tests.support.platforms import posix_only
from tests.support.reader import follows

pytestmark = posix_only

WEB, OLD, DB = "web.example.org", "old.example.org", "db.example.org"


@pytest.fixture
def neglected(reader, keys):
    """One good host, one that is gone, a duplicate and a line that ssh never matches."""
    for name, pair in ((WEB, keys["new"]), (OLD, keys["old"])):
        reader.serve(name, pair)
        reader.meet(name)
    reader.switch_off(OLD)
    lines = reader.known.read_text().splitlines()
    return write(reader.known, *lines, lines[0], f"{WEB}:2222 {keys['ca'].public}").read_bytes()


@follows("docs/known-hosts.md", "Clean it in one sitting")
def test_tidy_leaves_only_the_good_pin(recipe, reader, neglected, keys):
    command = recipe.left.pop().command
    result = reader.converse(command, lambda screen: "y" if "Apply" in screen else "d")
    assert result.code == 0, result.out
    assert (reader.ssh(WEB), reader.has_a_line_for(OLD)) == (["trusted"], False)
    assert reader.type("sshart audit --live --guess .bash_history --fail-on note").code == 0
    assert reader.type("sshart audit --live").code == 3


def test_enter_alone_keeps_a_host_that_does_not_answer(reader, neglected, keys):
    write(reader.known, f"{WEB} {keys['new'].public}", f"{OLD} {keys['old'].public}")
    result = reader.converse("sshart hosts tidy --live", lambda _: "")
    assert (result.code, reader.has_a_line_for(OLD)) == (0, True)


def test_the_command_that_a_refused_undo_prints_restores_the_file(reader, neglected):
    assert reader.type(f"sshart hosts remove {OLD} --yes").code == 0
    write(reader.known, "# Rewritten by hand")
    refusal = reader.type("sshart hosts undo --yes")
    assert refusal.code != 0
    assert reader.type(re.search(r"\bcp .*", refusal.err)[0]).code == 0
    assert (reader.known.read_bytes(), reader.ssh(WEB)) == (neglected, ["trusted"])


@follows("docs/known-hosts.md", "Undo an edit")
def test_undo_keeps_what_ssh_has_added(recipe, reader, neglected, keys):
    assert reader.type(f"sshart hosts remove {OLD} --yes").code == 0
    reader.serve(DB, keys["other"])
    reader.type(f"ssh -o StrictHostKeyChecking=accept-new -o PreferredAuthentications=none {DB}")
    recipe.step()
    reader.serve(OLD, keys["old"])
    assert reader.ssh(OLD, DB) == ["trusted", "trusted"]


@follows("docs/known-hosts.md", "Look without changing")
def test_looking_never_connects_or_writes(recipe, reader, neglected, servers):
    listener = servers.saying(b"no SSH here\n")
    reader.lead_to_port(OLD, listener.port)
    recipe.step(code=1)
    recipe.step()
    assert (listener.connections, reader.known.read_bytes()) == ([], neglected)
    reader.type("sshart audit --live")
    assert listener.connections


def test_asking_a_server_never_logs_in(reader, keys, servers):
    log = reader.home / "sshd.log"
    sshd = servers.sshd_command(keys["new"], LogLevel="DEBUG1")
    reader.lead_to_port(WEB, servers.inetd(*sshd, "-E", log).port)
    write(reader.known, f"{WEB} {keys['new'].public}")
    for command in (f"scan {WEB}", f"check {WEB}", "audit --live"):
        assert reader.type(f"sshart {command}").code == 0
    assert "userauth-request" not in log.read_text()
    assert reader.ssh(WEB) == ["trusted"]
    assert "userauth-request" in log.read_text()


@follows("docs/known-hosts.md", "Hashed names")
def test_a_history_and_a_range_name_hashed_entries(recipe, reader, keys):
    reader.pin(f"{DB} {keys['new'].public}", f"192.168.1.7 {keys['old'].public}")
    write(reader.home / ".bash_history", "ls", f"scp notes.txt me@{DB}:")
    assert DB not in reader.type("sshart hosts list").out
    recipe.step()


@follows("docs/known-hosts.md", "Ports")
def test_a_port_falls_back_on_the_bare_name_until_it_has_a_line(recipe, reader, keys):
    address = f"ssh://{WEB}:2222"
    write(reader.known, f"{WEB} {keys['new'].public}")
    reader.serve(WEB, keys["impostor"])
    assert reader.ssh(WEB, address) == ["changed", "refused"]
    assert ": unknown: " in reader.type(f"sshart check {address}").out
    reader.serve(WEB, keys["new"])
    assert reader.ssh(address) == ["trusted"]
    recipe.step({"FINGERPRINT": keys["new"].fingerprint()})
    assert reader.has_a_line_for(f"[{WEB}]:2222")
    assert reader.ssh(WEB, address) == ["trusted", "trusted"]


@follows("docs/known-hosts.md", "Clean it from a script")
def test_a_script_cleans_and_hashes(recipe, reader, neglected, keys):
    reader.known.write_bytes(neglected + f"{DB},{OLD} {keys['old'].public}\n".encode())
    for _ in range(3):
        recipe.step()
        assert reader.ssh(WEB) == ["trusted"]
    assert not reader.has_a_line_for(OLD)
    files = list(reader.known.parent.iterdir())
    assert [file.name for file in files if OLD in file.read_text()] == []
