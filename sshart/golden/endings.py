"""How a program under test ended, and what it said."""

import re
import signal

from sshart.system.programs import Run

_HEAD_LINES = 5
_HEAD_WIDTH = 200
_TRACEBACK = "Traceback (most recent call last):\n"
# A shell or a wrapper passes these on as 128 and the signal's number.
_FATAL = ("SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE", "SIGKILL", "SIGSEGV")
_FATAL_STATUSES = {128 + getattr(signal, name) for name in _FATAL if hasattr(signal, name)}
_WINDOWS_EXCEPTIONS = 0xC0000000
# Python, Ruby, Go and Java end with a plain status on these. No program refuses with them.
_BUG = re.compile(
    r"^(?:Attribute|Type|Name|UnboundLocal|Index|ZeroDivision|Recursion|Import|ModuleNotFound)Error\b"
    r"|\((?:NoMethod|Name|Type)Error\)$"
    r"|^panic: runtime error"
    r'|^Exception in thread "main" java\.lang\.(?:NullPointer|\w{0,9}IndexOutOfBounds)Exception',
    re.MULTILINE,
)


def breakdown(run: Run) -> str:
    """Why the program did not end by its own choice, if it did not."""
    if run.stopped:
        return run.stopped
    if run.status >= _WINDOWS_EXCEPTIONS:
        return f"crashed with status {run.status:#x}"
    if run.status >= 0 and run.status not in _FATAL_STATUSES:
        return ""
    number = -run.status if run.status < 0 else run.status - 128
    return f"crashed with {next((s.name for s in signal.Signals if s == number), 'a signal')}"


def reports_a_bug(stderr: str) -> bool:
    return bool(_BUG.search(stderr))


def ends_in_traceback(stderr: str) -> bool:
    """One that was only logged, as paramiko does, has a blank line after it."""
    _, found, rest = stderr.replace("\r\n", "\n").rpartition(_TRACEBACK)
    return bool(found) and "\n\n" not in rest


def head_of(stderr: str) -> tuple[str, ...]:
    """The first lines, where the cause is. Python's is under its frames, so those are left out."""
    text = re.sub(rf"{re.escape(_TRACEBACK)}(?: .*\n)*+", "", stderr.replace("\r\n", "\n"))
    lines = [line.rstrip()[:_HEAD_WIDTH] for line in text.split("\n") if line.strip()]
    return tuple(lines[:_HEAD_LINES])
