"""Finding pictures in text: a terminal's scroll-back, a log, a mail."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from sshart.art.picture import Picture
from sshart.art.styles import STYLES, SYMBOLS
from sshart.art.walk import HEIGHT, WIDTH
from sshart.fingerprint import HASHES, HashName
from sshart.text import with_plain_spaces

PICTURE_ROW = re.compile(rf"\|([{re.escape(SYMBOLS.decode())}SE]{{{WIDTH}}})\|")
_EDGE = re.compile(rf"\+[-\[][ -~]{{{WIDTH - 1}}}\+")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLAIN_EDGE = "+" + "-" * WIDTH + "+"


def find_pictures(text: str) -> list[Picture]:
    """Every run of nine rows. Whatever stands before or after a row is ignored."""
    lines = [line for line in _in_ascii(text).split("\n") if line.strip()]
    pictures: list[Picture] = []
    rows: list[str] = []
    # The empty line at the end closes a picture whose rows end the text.
    for index, line in enumerate([*lines, ""]):
        if row := PICTURE_ROW.search(line):
            rows.append(row[1])
            continue
        if len(rows) == HEIGHT:
            above = lines[index - HEIGHT - 1] if index > HEIGHT else ""
            pictures.append(Picture(_edge(above), "".join(rows), _edge(line)))
        rows = []
    return pictures


def _in_ascii(text: str) -> str:
    """With plain spaces, and frames as ssh-keygen draws them."""
    text = with_plain_spaces(text)
    return text if text.isascii() else text.translate(_box_characters())


@cache
def _box_characters() -> dict[int, str]:
    """A table for str.translate, from Unicode's box-drawing characters to +, | and -."""

    def plain(name: str) -> str:
        if " AND " in name:
            return "+"
        if "VERTICAL" in name:
            return "|"
        return "-" if "HORIZONTAL" in name else "+"

    return {code: plain(unicodedata.name(chr(code))) for code in range(0x2500, 0x2580)}


def board_rows(output: str) -> Sequence[str]:
    """The nine rows that a program drew, in any frame or none, and with any symbols."""
    output = _COLOUR.sub("", output)
    if pictures := find_pictures(output):
        return pictures[0].rows
    lines = output.removesuffix("\n").split("\n")
    # First, lines with one character of some frame at either end.
    wide = [line for line in map(str.strip, lines) if len(line) == WIDTH + 2]
    for _, run in groupby(wide, lambda line: (line[0], line[-1])):
        rows = [line[1:-1] for line in run]
        if len(rows) == HEIGHT:
            return rows
        # Where one character makes the whole frame, the edges look like rows.
        if len(rows) == HEIGHT + 2:
            return rows[1:-1]
    # Last, a board without a frame, whose trailing spaces may have been dropped.
    rows = [line.removesuffix("\r").ljust(WIDTH) for line in lines]
    return rows if len(rows) == HEIGHT and all(len(row) == WIDTH for row in rows) else ()


def _edge(line: str) -> str:
    edge = _EDGE.search(line)
    return edge[0] if edge else _PLAIN_EDGE


def named_hash(picture: Picture) -> HashName | None:
    """The hash that the bottom edge names."""
    return next((hash for hash in HASHES if picture.bottom == STYLES["openssh"].bottom(hash)), None)


def has_broken_picture(text: str) -> bool:
    """Whether the text has any edge or row of a picture."""
    text = _in_ascii(text)
    return bool(_EDGE.search(text) or PICTURE_ROW.search(text))
