"""A picture as a value, and drawing one from a fingerprint."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from operator import itemgetter
from typing import Any

from sshart.art.styles import Style, style_named
from sshart.art.walk import SQUARES, START, WIDTH, walk
from sshart.fingerprint import Fingerprint
from sshart.value import Value

# Cuts a board into its rows.
_ROWS = itemgetter(*(slice(start, start + WIDTH) for start in range(0, SQUARES, WIDTH)))
# Importing numpy takes as long as thousands of walks. Once loaded, it is faster from a few dozen.
_WALKS_WORTH_AN_IMPORT = 5000
_WALKS_WORTH_A_BATCH = 32


class Picture(Value):
    """A key's randomart. str() gives its eleven lines as ssh-keygen does, but no final newline."""

    __slots__ = _fields = ("top", "board", "bottom")
    top: str
    # The 153 squares, row by row.
    board: str
    bottom: str

    def __init__(self, top: str, board: str, bottom: str) -> None:
        self._fill(top, board, bottom)

    @property
    def rows(self) -> tuple[str, ...]:
        """The nine rows, without their frame."""
        rows: tuple[str, ...] = _ROWS(self.board)
        return rows

    def __str__(self) -> str:
        return f"{self.top}\n{_framed(self.board)}{self.bottom}"

    def __repr__(self) -> str:
        return f"<Picture {self.top.strip('+-')}{self.bottom.strip('+-')}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython and Jupyter show the picture itself."""
        printer.text(str(self))

    def differences(self, other: "Picture") -> list[int]:
        """The squares, as indexes into `board`, where the two differ."""
        return [square for square in range(SQUARES) if self.board[square] != other.board[square]]


def draw_fingerprint(fingerprint: Fingerprint, title: str = "", style: str = "openssh") -> Picture:
    """The picture of a fingerprint. A key's title is `key.title`."""
    chosen = style_named(style)
    board = mark(*walk(fingerprint.digest), chosen)
    return Picture(chosen.top(title), board, chosen.bottom(fingerprint.hash))


def mark(visits: list[int], end: int, style: Style) -> str:
    """The board that a walk leaves."""
    board = bytearray(visits).translate(style.symbols)
    board[START] = ord("S")
    if end != START or not style.start_over_end:
        board[end] = ord("E")
    return board.decode()


def _framed(board: str) -> str:
    return "|" + "|\n|".join(_ROWS(board)) + "|\n"


def framed_boards(digests: Sequence[bytes], style: Style) -> list[str]:
    """For each digest, the nine lines between its picture's top and bottom edges."""
    enough_walks = _WALKS_WORTH_A_BATCH if "numpy" in sys.modules else _WALKS_WORTH_AN_IMPORT
    if len(digests) >= enough_walks and load_numpy():
        from sshart.art import bulk

        return bulk.framed_boards(digests, style)
    return [_framed(mark(*walk(digest), style)) for digest in digests]


@cache
def load_numpy() -> bool:
    """Load the code that draws in bulk. False if numpy, which is optional, is not installed."""
    try:
        import_module("sshart.art.bulk")
    except ImportError:
        return False
    return True
