"""Text reports: wrapped and coloured for a terminal, and one message a line for a pipe."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.art.walk import HEIGHT, SQUARES, WIDTH
from sshart.remedy import Remedy, command_line, placeholders_in
from sshart.text import plural, printable

_PANEL_WIDTH = WIDTH + 2
# The pictures of two unrelated keys differ in about seventy, which anyone can see.
_FEW_SQUARES = 24
_CODES = {
    "good": "1;32",
    "error": "1;31",
    "warning": "1;33",
    "note": "1;36",
    "strong": "1",
    "removed": "31",
    "added": "32",
}
_INDENT = "  "
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class Paint(NamedTuple):
    """Makes text safe for a terminal, and colours it by its role if colour is on."""

    colour: bool = False
    # The column at which messages wrap. None stands for a pipe or a file, where they never do.
    width: int | None = None
    draws: bool = True

    @property
    def is_terminal(self) -> bool:
        """Whether a person reads the output as it comes, rather than a program."""
        return self.width is not None

    def __call__(self, text: str, role: str = "") -> str:
        """The text with its control characters escaped, in the colour of `role`."""
        text = printable(text)
        return f"\x1b[{_CODES[role]}m{text}\x1b[0m" if self.colour and role else text


def as_text(lines: Iterable[str]) -> str:
    """The lines as one text, without spaces at their ends."""
    return "".join(line.rstrip(" ") + "\n" for line in lines)


def columns(panels: Sequence[Sequence[str]]) -> list[str]:
    """Panels as wide as a picture, side by side."""
    return ["  ".join(row) for row in zip_longest(*panels, fillvalue=" " * _PANEL_WIDTH)]


def side_by_side(
    left: Picture, right: Picture, captions: tuple[str, str], paint: Paint
) -> list[str]:
    """Both pictures and, if few squares differ, a third board that marks those."""
    if not paint.draws:
        return []
    differing = set(left.differences(right))
    panels = [
        _panel(captions[0], left, differing, paint),
        _panel(captions[1], right, differing, paint),
    ]
    if 0 < len(differing) <= _FEW_SQUARES:
        edge = "+" + "-" * WIDTH + "+"
        marks = "".join("x" if square in differing else " " for square in range(SQUARES))
        caption = plural(len(differing), "square differs", "squares differ")
        panels.append(_panel(caption, Picture(edge, marks, edge), (), paint))
    return columns(panels)


def _panel(caption: str, picture: Picture, marked: Collection[int], paint: Paint) -> list[str]:
    squares = [
        paint(symbol, "error") if square in marked else symbol
        for square, symbol in enumerate(picture.board)
    ]
    rows = ["|" + "".join(squares[y * WIDTH : (y + 1) * WIDTH]) + "|" for y in range(HEIGHT)]
    return [_fitted(paint(caption)).ljust(_PANEL_WIDTH), picture.top, *rows, picture.bottom]


def _fitted(caption: str) -> str:
    """A caption no wider than a picture. It loses its start, since its end is the line number."""
    if len(caption) <= _PANEL_WIDTH:
        return caption
    without_folders = re.split(r"[/\\]", caption)[-1]
    if len(without_folders) <= _PANEL_WIDTH:
        return without_folders
    return "..." + caption[3 - _PANEL_WIDTH :]


class Message(NamedTuple):
    """A sentence or two of a report. A terminal gets it wrapped, and a pipe on one line.

    `text` has been through `Paint`. `command` follows it, for the user to run. `keep_whole` lists
    parts of `text` that must not be broken, such as file names with spaces.
    """

    text: str
    command: Sequence[str] = ()
    keep_whole: tuple[str, ...] = ()
    depth: int = 0
    # Lines to paste into a file. They follow as they are, even in a pipe.
    lines: Sequence[str] = ()

    @classmethod
    def of(cls, label: str, remedy: Remedy, paint: Paint) -> "Message":
        """A remedy, after a label that has been through `Paint`, such as `next:`."""
        return cls(
            f"{label} {paint(remedy.sentence)}", remedy.command, remedy.command, lines=remedy.lines
        )


# A string is printed as it is: a row of a picture, a table or a diff.
Row = Message | str


def nested(rows: Iterable[Row]) -> list[Row]:
    """The rows, indented by one more step."""
    return [
        _INDENT + row if isinstance(row, str) else row._replace(depth=row.depth + 1) for row in rows
    ]


def lay_out(rows: Iterable[Row], paint: Paint) -> str:
    """The text of a report, for the terminal or the pipe that `paint` describes."""
    lines: list[str] = []
    for row in rows:
        if isinstance(row, str):
            lines.append(row)
        elif paint.width is None:
            lines.append(_one_line(row))
        else:
            lines += _terminal_lines(row, paint.width, paint)
        if isinstance(row, Message):
            lines += (_INDENT * (row.depth + 2) + paint(line) for line in row.lines)
    return as_text(lines)


def _one_line(message: Message) -> str:
    parts = (message.text, printable(command_line(message.command)))
    return _INDENT * message.depth + " ".join(filter(None, parts))


def _terminal_lines(message: Message, width: int, paint: Paint) -> Iterator[str]:
    indent = _INDENT * message.depth
    text, command = message.text, message.command
    yield from _wrapped(_words(text, message.keep_whole), indent, width)
    if command:
        indent += _INDENT * 2 if text else ""
        # It is never wrapped, since a terminal copies its own wrapping as one line.
        yield indent + paint(command_line(command), "strong")
        if placeholders := placeholders_in(command):
            yield f"{indent}(fill in {' and '.join(placeholders)})"


def _words(text: str, keep_whole: Iterable[str]) -> list[str]:
    """The text, split at each space where a line may end."""

    # `Paint` lets no NUL through, so one can stand for a space that must stay.

    for part in sorted(map(printable, keep_whole), key=len, reverse=True):
        text = text.replace(part, part.replace(" ", "\0"))
    return [word.replace("\0", " ") for word in text.split(" ")] if text else []


def _wrapped(words: list[str], indent: str, width: int) -> Iterator[str]:
    """Not `textwrap`, which would count colour codes and miscount wide characters."""
    if not words:
        return
    line = indent + words[0]
    used = _columns(line)
    for word in words[1:]:
        used += 1 + _columns(word)
        if used <= width:
            line += " " + word
        elif word:
            yield line
            line = indent + _INDENT + word
            used = _columns(line)
    yield line


def _columns(text: str) -> int:
    """How many columns of a terminal the text takes."""
    visible = _COLOUR_CODE.sub("", text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in visible
        if not unicodedata.combining(char)
    )
