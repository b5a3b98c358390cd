"""Where output goes, in which encoding, and with colour and progress or not."""

import locale
import os
import sys
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO, TypeVar

import click

from sshart.remedy import Remedy
from sshart.status import Status
from sshart.system.tty import takes_escape_codes
from sshart.text import OCTAL_ESCAPES

if TYPE_CHECKING:
    from sshart.report.terminal import Paint

COLOUR_CHOICE = "sshart.color"
_WIDEST = 80
Result = TypeVar("Result")

_ERASE_LINE_ABOVE = "\x1b[A\x1b[2K"


class Exit(IntEnum):
    """The exit statuses of the command."""

    OK = 0
    FAILED = 1
    UNUSABLE = 2
    NO_VERDICT = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141
    KEYGEN_FAILED = 255


def worst(codes: Iterable[Exit]) -> Exit:
    """The status for several results together. A failure wins over a missing verdict."""
    order = [Exit.OK, Exit.NO_VERDICT, Exit.FAILED, Exit.UNUSABLE, Exit.KEYGEN_FAILED]
    return max(codes, key=order.index, default=Exit.OK)


def exit_for(status: Status) -> Exit:
    """The exit status for one verdict."""
    if status.ok:
        return Exit.OK
    return Exit.NO_VERDICT if status.is_undecided else Exit.FAILED


def encode(text: str) -> bytes:
    """Text in the terminal's encoding, with what that lacks in octal, as ssh-keygen does."""
    # Python takes the C locale for UTF-8, but a terminal that is set so may not.
    is_ascii = locale.getencoding() in ("ANSI_X3.4-1968", "US-ASCII")
    return text.encode("ascii" if is_ascii else sys.stdout.encoding, OCTAL_ESCAPES)


def write(output: str | bytes, stream: TextIO | None = None) -> None:
    """Write all of the output at once, by default to stdout."""
    target = (stream or sys.stdout).buffer
    left = memoryview(encode(output) if isinstance(output, str) else output)
    # An unbuffered stream may take only a part.
    while left:
        left = left[target.write(left) :]
    target.flush()


def warn(message: str, hint: str | Remedy = "") -> None:
    """Print a problem on stderr, and then what to do about it."""
    from sshart.report.terminal import Message, lay_out

    paint = paint_for(sys.stderr)
    rows = [Message(paint(f"sshart: {message}"))]
    if hint:
        rows.append(Message.of("hint:", Remedy(hint) if isinstance(hint, str) else hint, paint))
    write(lay_out(rows, paint), sys.stderr)


def paint_for(stream: TextIO | None = None) -> "Paint":
    """The colour and the width that suit a stream, by default stdout."""
    from sshart.report.terminal import Paint

    stream = stream or sys.stdout
    return Paint(_wants_colour(stream), _width_of(stream))


def _wants_colour(stream: TextIO) -> bool:
    context = click.get_current_context(silent=True)
    choice = context.meta.get(COLOUR_CHOICE, "auto") if context else "auto"
    if choice != "auto":
        return bool(choice == "always")
    return not os.environ.get("NO_COLOR") and takes_escape_codes(stream)


def _width_of(stream: TextIO) -> int | None:
    """The column at which text wraps: COLUMNS, or else the terminal's width up to 80."""
    if not stream.isatty():
        return None
    chosen = os.environ.get("COLUMNS", "")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    try:
        columns = os.get_terminal_size(stream.fileno()).columns
    except OSError:
        columns = 0
    # A terminal that does not know its size reports 0.
    return min(columns or _WIDEST, _WIDEST)


def with_progress(results: Iterator[Result], total: int, label: str) -> Iterator[Result]:
    """Pass the results on, and count them on stderr until the last has come."""
    if total < 2 or not takes_escape_codes(sys.stderr):
        yield from results
        return
    try:
        with click.progressbar(
            results, length=total, label=label, file=sys.stderr, show_pos=True, width=20
        ) as counted:
            yield from counted
    finally:
        write(_ERASE_LINE_ABOVE, sys.stderr)
