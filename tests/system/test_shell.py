import json
import sys

import pytest

from sshart.errors import InputError
from sshart.remedy import command_line, editor_command, quote
from sshart.system.shell import expand_home, expand_wildcards, split_command
from tests.support import program, run

# Each word, and its form for Windows.
WORDS = {
    r"C:\Users\me\.ssh\known_hosts": r"C:\Users\me\.ssh\known_hosts",
    "SHA256:+DiY3wvv/zLDA0z=": "SHA256:+DiY3wvv/zLDA0z=",
    "git@example.org": "git@example.org",
    "--known-hosts": "--known-hosts",
    "C:\\Users\\José O'Doe\\hosts": '"C:\\Users\\José O\'Doe\\hosts"',
    "[web]:2222": '"[web]:2222"',
    "web,10.0.0.1": '"web,10.0.0.1"',
    "*.example.org": '"*.example.org"',
    "|1|abc=|def=": '"|1|abc=|def="',
    "@revoked": '"@revoked"',
    "-a.b": '"-a.b"',
    "a;b&c#": '"a;b&c#"',
    "$HOME$(date)`n": '"`$HOME`$(date)``n"',
    'a"&b': '"a""&b"',
    "a\u201d;b": '"a`\u201d;b"',
    "%PATH%": '"%$()PATH%$()"',
}


@pytest.mark.parametrize("word", WORDS)
def test_quoting_for_windows(word):
    assert quote(word, "win32") == WORDS[word]


def test_this_platforms_shell_gives_each_word_back():
    shell = "pwsh" if sys.platform == "win32" else "sh"
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = command_line([sys.executable, "-c", script, *WORDS])
    assert json.loads(run(program(shell), "-c", line).out) == list(WORDS)


def test_powershell_needs_an_operator_before_a_quoted_program():
    assert command_line([r"C:\My Tools\ssh.exe", "-V"], "win32") == r'& "C:\My Tools\ssh.exe" -V'


def test_the_editor_command():
    assert (
        command_line(editor_command("my hosts", 26, "darwin"), "darwin")
        == "${EDITOR:-vi} +26 'my hosts'"
    )
    assert command_line(editor_command("my hosts", 26, "win32"), "win32") == 'notepad "my hosts"'


@pytest.mark.parametrize("mark", "\"'")
def test_a_backslash_is_part_of_a_windows_path_quoted_or_not(mark):
    command = rf"{mark}C:\My Tools\py.exe{mark} C:\x\a.py \\server\a#b {{host}}"
    words = [r"C:\My Tools\py.exe", r"C:\x\a.py", r"\\server\a#b", "{host}"]
    assert split_command(command, "win32") == words


def test_a_backslash_escapes_elsewhere():
    assert split_command(r'a\ b "c\"d" #e', "linux") == ["a b", 'c"d', "#e"]


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_an_open_quote_is_refused(platform):
    with pytest.raises(InputError, match="unbalanced quotes"):
        split_command('ssh "a', platform)


def test_only_windows_expands_files_and_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "home")
    for name in ("b.pub", "a.pub", "[a].pub"):
        (tmp_path / name).touch()
    given = ["?.pub", "[a].pub", "none*", "-"]
    assert expand_wildcards(given, "win32") == ["a.pub", "b.pub", "[a].pub", "none*", "-"]
    assert expand_wildcards(given, "linux") == given
    assert [expand_home(w, "win32") for w in ("~\\a", "~/a", "~a")] == ["home\\a", "home/a", "~a"]
    assert expand_home("~/a", "linux") == "~/a"
