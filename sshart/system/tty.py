"""The user's terminal, and the standard streams."""

import io
import os
import sys
from typing import BinaryIO, TextIO

_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4


def open_terminal(platform: str = sys.platform) -> BinaryIO:
    """The keyboard, for a question when stdin holds data. Raises OSError without a terminal."""
    return open("CONIN$" if platform == "win32" else "/dev/tty", "rb")


def open_screen() -> BinaryIO:
    """The terminal that stdin is, for writing."""
    if sys.platform == "win32":
        return open("CONOUT$", "wb")
    return open(os.open(os.ttyname(sys.stdin.fileno()), os.O_WRONLY | os.O_NOCTTY), "wb")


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
