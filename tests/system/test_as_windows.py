"""The whole command, with the functions of system/ told that they are on Windows."""

import shutil
import sys

from tests.support import GOLDEN, fresh_key, recorded, run, write
from tests.support.platforms import posix_only

pytestmark = posix_only
AS_WINDOWS = """
import os, sys, types
import click.core
from sshart import remedy
from sshart.system import locations, programs, shell, tty

for module in (locations, programs, remedy, shell, tty):
    for function in (getattr(each, "__wrapped__", each) for each in vars(module).values()):
        if (getattr(function, "__defaults__", None) or [None])[-1] == sys.platform:
            function.__defaults__ = (*function.__defaults__[:-1], "win32")
click.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
sys.stdout.reconfigure(encoding="cp1252")
from sshart.__main__ import main
main()
"""


def as_windows(folder, *arguments, stdin="", **environment):
    """No ssh.exe is on the PATH, so ssh's defaults apply."""
    environment = {"HOME": str(folder), "PYTHONIOENCODING": "", **environment}
    command = [sys.executable, "-c", AS_WINDOWS, *arguments]
    result = run(*command, cwd=folder, env=environment, stdin=stdin, start_new_session=True)
    assert "Traceback" not in result.err, result.err
    return result


def test_a_host_pattern_is_not_expanded_against_file_names(tmp_path):
    write(tmp_path / "known", f"web.example.org {fresh_key(1)}")
    write(tmp_path / "notes.example.org")
    result = as_windows(tmp_path, "hosts", "list", "*.example.org", "--known-hosts", "~/known")
    assert "web.example.org" in result.out


def test_file_arguments_are_expanded_and_piped_output_is_utf_8(tmp_path):
    shutil.copy(GOLDEN / "lines/comment-utf8.txt", tmp_path / "a.pub")
    assert as_windows(tmp_path, "show", "*.pub").out == recorded("lines/comment-utf8.txt")


def test_an_ssh_in_the_current_folder_is_not_run(tmp_path):
    for name in ("ssh", "ssh.exe", "ssh-keygen", "ssh-keygen.exe"):
        write(tmp_path / name, "#!/bin/sh", f": > {tmp_path}/ran").chmod(0o755)
    assert as_windows(tmp_path, "audit", PATH=".").code == 0
    assert as_windows(tmp_path, "regress", "--against", "ssh {file}", PATH=".").code == 2
    assert as_windows(tmp_path, "regress", "--random", "1", PATH=".").code == 2
    assert not (tmp_path / "ran").exists()


def test_the_global_file_is_read_from_program_data(tmp_path):
    # On this system the backslashes are part of one file's name.
    write(tmp_path / "data\\ssh\\ssh_known_hosts", f"web {fresh_key(1)}")
    result = as_windows(tmp_path, "hosts", "list", PROGRAMDATA=str(tmp_path / "data"))
    assert "web" in result.out.split()


def test_remedies_are_written_for_powershell(tmp_path):
    write(
        tmp_path / "my hosts", f"web:2222 {fresh_key(1)}", f"* {fresh_key(2)}", f"a {fresh_key(3)}"
    )
    findings = as_windows(tmp_path, "audit", "my hosts", "--format", "json").json["findings"]
    assert 'notepad "my hosts"' in [finding["command"] for finding in findings]
    assert all('"my hosts"' in finding["command"] for finding in findings)


def test_an_edit_from_stdin_is_confirmed_on_the_console(tmp_path):
    write(tmp_path / "CONIN$", "y\r")
    line = f"web {fresh_key(1)}\n"
    assert as_windows(tmp_path, "hosts", "add", "-", "--known-hosts", "known", stdin=line).code == 0
    assert (tmp_path / "known").read_text() == line
