"""What to do next, and commands that are safe to paste into a shell.

On Windows a command is written for PowerShell. cmd.exe takes it too, unless a word holds one of
the characters that are escaped here. Even then cmd.exe runs nothing that is inside a word.
"""

import re
import shlex
import sys
from collections.abc import Sequence

from sshart.text import STDIN
from sshart.value import Value

# The first word of a command that opens the user's editor. The shell must expand it.
_EDITOR = "${EDITOR:-vi}"
# PowerShell splits a word that starts with a dash at a dot or a colon, and splats one with an @.
_PLAIN_ON_WINDOWS = re.compile(r"-[\w-]*|[\w.:/\\+=][\w.:/\\+=@-]*", re.ASCII)
_WINDOWS_ESCAPES = str.maketrans(
    {
        "`": "``",
        "$": "`$",
        # Doubled rather than escaped, so that cmd.exe also sees the word go on.
        '"': '""',
        # PowerShell takes these curly quotes for straight ones.
        **{mark: "`" + mark for mark in "\u201c\u201d\u201e"},
        # cmd.exe fills in %NAME% even inside quotes. To PowerShell, $() is an empty string.
        "%": "%$()",
    }
)


class Placeholder(str):
    """A word of a command that the user must replace, such as FINGERPRINT."""


class Remedy(Value):
    """A sentence and a command. Reports wrap the one and quote the other."""

    __slots__ = _fields = ("text", "command", "purpose", "lines")
    text: str
    command: tuple[str, ...]
    # What the command does. It completes "to ..., run". Without it, `text` leads up to the command.
    purpose: str
    # Lines to paste into a file, in the place of a command.
    lines: tuple[str, ...]

    def __init__(
        self,
        text: str = "",
        command: tuple[str, ...] = (),
        purpose: str = "",
        lines: tuple[str, ...] = (),
    ) -> None:
        self._fill(text, command, purpose, lines)

    @property
    def sentence(self) -> str:
        """All that stands before the command."""
        return f"{self.text}; to {self.purpose}, run:" if self.purpose else self.text

    @property
    def command_line(self) -> str:
        """The command, quoted for the user's shell."""
        return command_line(self.command)

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        first = f"{self.sentence} {self.command_line}" if self.command else self.sentence
        return "\n".join([first, *self.lines])


def quote(word: str, platform: str = sys.platform) -> str:
    """One word, safe to paste."""
    if platform != "win32":
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return f'"{word.translate(_WINDOWS_ESCAPES)}"'


def command_line(words: Sequence[str], platform: str = sys.platform) -> str:
    """A whole command, safe to paste."""
    quoted = [quote(word, platform) for word in words]
    if platform != "win32" and words and words[0] == _EDITOR:
        quoted[0] = _EDITOR
    line = " ".join(quoted)
    if platform == "win32" and line.startswith('"'):
        # Without its call operator, PowerShell takes a quoted program for a string.
        return f"& {line}"
    return line


def placeholders_in(command: Sequence[str]) -> list[str]:
    """The words of a command that the user must replace before running it."""
    return list(dict.fromkeys(word for word in command if isinstance(word, Placeholder)))


def editor_command(file: str, line: int, platform: str = sys.platform) -> tuple[str, ...]:
    """The command that opens a file in the user's editor, at the line if the editor can."""
    if platform == "win32":
        return "notepad", as_argument(file)
    return _EDITOR, f"+{line}", as_argument(file)


def as_argument(file: str) -> str:
    """A file's name in a form that no command takes for an option."""
    if file == STDIN:
        return Placeholder("FILE")
    return f"./{file}" if file.startswith(("-", "+")) else file
