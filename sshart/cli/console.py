"""Where output goes, in which encoding, and in colour or not."""

import locale
import os
import sys
from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO

import click

from sshart.text import OCTAL_ESCAPES, printable

if TYPE_CHECKING:
    from sshart.report.terminal import Paint

COLOUR_CHOICE = "sshart.color"


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    UNUSABLE = 2
    NO_VERDICT = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141
    KEYGEN_FAILED = 255


def worst(codes: Iterable[Exit]) -> Exit:
    """A failure wins over a missing verdict."""
    order = [Exit.OK, Exit.NO_VERDICT, Exit.FAILED, Exit.UNUSABLE, Exit.KEYGEN_FAILED]
    return max(codes, key=order.index, default=Exit.OK)


def encode(text: str) -> bytes:
    """Text in the terminal's encoding, with what that lacks in octal, as ssh-keygen does."""
    # Python takes the C locale for UTF-8, but a terminal that is set so may not.
    is_ascii = locale.getencoding() in ("ANSI_X3.4-1968", "US-ASCII")
    return text.encode("ascii" if is_ascii else sys.stdout.encoding, OCTAL_ESCAPES)


def write(output: str | bytes, stream: TextIO | None = None) -> None:
    target = (stream or sys.stdout).buffer
    left = memoryview(encode(output) if isinstance(output, str) else output)
    while left:  # unbuffered output may take only a part
        left = left[target.write(left) :]
    target.flush()


def warn(message: str, hint: str = "") -> None:
    lines = [f"sshart: {message}", *([f"hint: {hint}"] if hint else [])]
    write("".join(printable(line) + "\n" for line in lines), sys.stderr)


def paint_for(stream: TextIO | None = None) -> "Paint":
    from sshart.report.terminal import Paint

    choice = click.get_current_context().meta.get(COLOUR_CHOICE, "auto")
    suits = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Paint(
        choice == "always" or (choice == "auto" and suits and (stream or sys.stdout).isatty())
    )
