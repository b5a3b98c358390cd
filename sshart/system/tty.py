"""The user's terminal, and the standard streams."""

import io
import os
import sys
from functools import cache
from typing import TextIO

from sshart.text import OCTAL_ESCAPES

_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4


@cache
def own_keyboard(platform: str = sys.platform) -> TextIO:
    """Open the keyboard, for a question when stdin holds data. Raise OSError if there is none."""
    return open("CONIN$" if platform == "win32" else "/dev/tty")


def open_screen(keyboard: TextIO) -> TextIO:
    """Open the terminal that has this keyboard for writing, wherever stdout and stderr lead."""
    if sys.platform == "win32":
        return open("CONOUT$", "w", encoding="utf-8", errors=OCTAL_ESCAPES)
    descriptor = os.open(os.ttyname(keyboard.fileno()), os.O_WRONLY | os.O_NOCTTY)
    return open(descriptor, "w", encoding=keyboard.encoding, errors=OCTAL_ESCAPES)


def use_utf_8(stream: TextIO, platform: str = sys.platform) -> None:
    """Make an output stream UTF-8 on Windows, where a pipe or a file would get the code page."""
    is_chosen = bool(os.environ.get("PYTHONIOENCODING"))
    if platform == "win32" and not is_chosen and isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors=stream.errors)


def takes_escape_codes(stream: TextIO) -> bool:
    """Whether a stream is a terminal that obeys the codes for colour and for the cursor."""
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # A Windows console prints the codes as text until it is told to obey them.
        kernel, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        console = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        if not kernel.GetConsoleMode(console, ctypes.byref(mode)):
            return False
        return bool(
            kernel.SetConsoleMode(console, mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING)
        )
    return True
