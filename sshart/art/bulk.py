"""Thousands of walks at once in numpy, a byte at a time, from a table derived from walk.py."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sshart.art.styles import Style
from sshart.art.walk import HEIGHT, MOVES, NEXT, SQUARES, START, WIDTH

# Squares are renumbered to their place in the printed text, so counting also lays it out.
_LINE = len("||\n") + WIDTH
_TEXT = HEIGHT * _LINE + len("\0")
_PLACE = np.arange(_TEXT - 1).reshape(HEIGHT, _LINE)[:, 1 : WIDTH + 1].ravel()
# The counts of this many walks fit the processor's cache.
_BATCH = 128
_OFFSETS = np.arange(_BATCH).repeat(4) * _TEXT


def _byte_table() -> NDArray[np.uint32]:
    """For place * 256 + byte: the four places visited, a byte each, the last one highest."""
    leads_to, moves = np.array(NEXT), np.array(MOVES)
    table = np.zeros((_TEXT, 256, 4), np.uint8)
    squares = np.arange(SQUARES)[:, None]
    for index in range(4):
        squares = leads_to[squares, moves[:, index]]
        table[_PLACE, :, index] = _PLACE[squares]
    return table.view("<u4").ravel()


_VISITED = _byte_table()


def framed_boards(digests: Sequence[bytes], style: Style) -> list[str]:
    count = len(digests)
    columns = np.frombuffer(b"".join(digests), np.uint8).reshape(count, -1).T
    paths = np.empty(columns.shape, "<u4")
    places: NDArray[np.integer] = np.full(count, _PLACE[START], np.uint32)
    for column, visited in zip(columns, paths, strict=True):
        places = _VISITED.take(places << 8 | column, out=visited, mode="clip") >> 24

    visits = np.empty((count, _TEXT), np.uint8)
    for start in range(0, count, _BATCH):
        batch = visits[start : start + _BATCH]
        visited = paths[:, start : start + _BATCH].view(np.uint8) + _OFFSETS[: 4 * len(batch)]
        batch[:] = np.bincount(visited.ravel(), minlength=batch.size).reshape(batch.shape)

    boards = np.frombuffer(bytearray(visits).translate(style.symbols), np.uint8).reshape(-1, _TEXT)
    boards[:, _PLACE[START]] = ord("S")
    boards[np.arange(count), places] = ord("E")
    if style.start_over_end:
        boards[:, _PLACE[START]] = ord("S")
    boards[:, ::_LINE] = boards[:, WIDTH + 1 :: _LINE] = ord("|")
    boards[:, WIDTH + 2 :: _LINE] = ord("\n")
    boards[:, -1] = 0
    return boards.tobytes().decode().split("\0")[:-1]
