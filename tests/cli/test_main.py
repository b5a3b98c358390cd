import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from sshart.cli.main import _COMMANDS
from tests.support import GOLDEN, SSHART, fresh_key, recorded, run, sshart, write
from tests.support.openssh import keygen
from tests.support.platforms import linux_only, posix_only
from tests.support.terminal import on_a_terminal

KEY = GOLDEN / "keys/ed25519.pub"
# Nothing listens on port 1 of loopback.
READERS = [
    ["show"],
    ["show", "--host", "a"],
    ["draw"],
    ["compare", KEY],
    ["audit"],
    ["audit", KEY, "--names"],
    ["scan", "--hosts"],
    ["check", "127.0.0.1:1", "--known-hosts"],
    ["check", "127.0.0.1:1", "--expect"],
    ["record", "--keygen", sys.executable, "--into", "set"],
]


def name_of(arguments):
    return " ".join(word for word in arguments if isinstance(word, str) and "/" not in word)


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


@pytest.mark.parametrize("command", ["", *_COMMANDS])
def test_each_help_has_an_example(command):
    result = sshart(*filter(None, [command]), "--help")
    assert result.code == 0
    assert f"  sshart {command}" in result.out.partition("Example")[2]


def test_a_mistyped_command_or_claim_file_is_named():
    assert "Did you mean 'check'?" in sshart("chek").err
    assert "consle.log: no such file" in sshart("compare", KEY, "consle.log").err


def test_version():
    assert sshart("--version").out == f"sshart {version('sshart')}\n"


def test_shell_completion():
    asked = {
        "_SSHART_COMPLETE": "bash_complete",
        "COMP_WORDS": "sshart show -E sha2",
        "COMP_CWORD": "3",
    }
    assert sshart(env=asked).out == "plain,sha256\n"


@linux_only
@pytest.mark.parametrize("arguments", READERS, ids=name_of)
def test_unusable_files(arguments, tmp_path):
    with open(tmp_path / "huge", "wb") as huge:
        huge.write(b"ssh-rsa " + b"A" * (2 << 20))
        huge.truncate(1 << 30)
    (tmp_path / "folder").mkdir()
    for path, cause in [
        ("/dev/zero", "/dev/zero:1: the line is longer than the limit of"),
        ("huge", "huge:1: the line is longer"),
        # `show` and `audit` read the keys in a folder, and this one has none.
        (
            "folder",
            "folder: no " if arguments in (["show"], ["audit"]) else "folder: is a directory",
        ),
        (
            "missing",
            "no such file"
            if arguments[-1] not in ("draw", KEY, "--expect") or "audit" in arguments
            else "found no host key",
        ),
    ]:
        result = sshart(*arguments, path, cwd=tmp_path, preexec_fn=cap_memory)
        assert result.code == 2
        assert cause in result.err


@posix_only
@pytest.mark.parametrize("command", ["show", "audit", "draw", "scan"])
def test_endless_input_is_refused(command):
    result = run("sh", "-c", 'yes "no key here" | "$@" -', "sh", *SSHART, command)
    assert result.code == 2
    assert "Traceback" not in result.err


@linux_only
def test_a_file_that_cannot_be_read():
    assert sshart("show", "/proc/self/mem")[::2] == (
        2,
        "sshart: /proc/self/mem: input/output error\n",
    )


@linux_only
def test_a_range_past_the_limit_is_refused():
    result = sshart("scan", "127.0.0.0/8", preexec_fn=cap_memory)
    assert (result.code, result.out) == (2, "")
    assert "the limit is 65,536" in result.err


@posix_only
@pytest.mark.parametrize("keys", [1000, 30_000])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_it_quietly(tmp_path, keys, unbuffered):
    path = write(tmp_path / "keys", *[fresh_key(1)] * keys)
    with subprocess.Popen(
        [*SSHART, "show", path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@linux_only
def test_a_full_disk_under_the_output_is_an_error():
    result = run("sh", "-c", '"$@" > /dev/full', "sh", *SSHART, "show", KEY)
    assert result[::2] == (2, "sshart: cannot write the output: no space left on device\n")


@linux_only
def test_an_ascii_terminal_gets_what_ssh_keygen_gives_it():
    path = GOLDEN / "lines/comment-utf8.txt"
    expected = keygen("-lvf", path, env={"LC_ALL": "C"}).out
    assert expected.isascii()
    assert sshart("show", path, env={"LC_ALL": "C"}).out == expected
    assert sshart("show", path, env={"PYTHONIOENCODING": "ascii"}).out == expected


@posix_only
@pytest.mark.parametrize(
    ("environment", "options", "coloured"),
    [({}, [], True), ({"NO_COLOR": "1"}, [], False), ({}, ["--color", "never"], False)],
)
def test_colour_on_a_terminal(environment, options, coloured):
    ours, theirs = os.openpty()
    command = [*SSHART, "compare", *options, KEY, KEY]
    subprocess.run(command, stdout=theirs, env={**os.environ, "TERM": "xterm", **environment})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert (b"\x1b[" in terminal.read(4096)) == coloured


def test_offline_commands_need_no_openssh(tmp_path):
    known, bare = write(tmp_path / "known", f"a {fresh_key(1)}"), {"PATH": str(tmp_path)}
    assert sshart("show", KEY, env=bare).out == recorded("keys/ed25519.pub")
    for arguments in (["regress"], ["audit", known], ["audit"], ["compare", KEY, KEY]):
        assert sshart(*arguments, env=bare).code == 0


def test_showing_one_key_imports_nothing_heavy():
    log = run(sys.executable, "-X", "importtime", "-m", "sshart", "show", KEY).err
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "paramiko", "jinja2", "multiprocessing", "filelock"})


@linux_only
def test_nothing_that_windows_lacks_is_needed_at_import():
    script = """
import importlib, os, pkgutil, signal, socket, sys
import click, numpy, paramiko, jinja2, subprocess, tempfile, shutil
for name in ("fcntl", "pwd", "grp", "resource", "termios"):
    sys.modules[name] = None
del os.fork, os.getuid, os.chown, os.killpg, signal.SIGKILL, socket.AF_UNIX, socket.recv_fds
import sshart
found = [m.name for m in pkgutil.walk_packages(sshart.__path__, "sshart.") if "__" not in m.name]
print(len(list(map(importlib.import_module, found))))
"""
    result = run(sys.executable, "-c", script)
    assert result.err == ""
    assert int(result.out) > 50


def test_a_usage_error_wraps_at_words_on_a_terminal():
    arguments = ("audit", "--ignore", "no-such-rule")
    shown = on_a_terminal(*arguments, answer=None).out
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.split() == sshart(*arguments).err.split()


def test_no_summary_of_a_subcommand_is_cut_short():
    assert "..." not in sshart("hosts", "--help").out.partition("Commands:")[2]
