"""Finding pictures in text: a terminal's scroll-back, a log, a mail."""

import re

from sshart.art.picture import Picture
from sshart.art.styles import STYLES, SYMBOLS
from sshart.art.walk import HEIGHT, WIDTH
from sshart.fingerprint import HASHES
from sshart.text import with_plain_spaces

_ROW = re.compile(rf"\|([{re.escape(SYMBOLS.decode())}SE]{{{WIDTH}}})\|")
_EDGE = re.compile(rf"\+[-\[][ -~]{{{WIDTH - 1}}}\+")
_PLAIN_EDGE = "+" + "-" * WIDTH + "+"


def find_pictures(text: str) -> list[Picture]:
    """Every run of nine rows. Whatever stands before or after a row is ignored."""
    lines = [line for line in with_plain_spaces(text).split("\n") if line.strip()]
    pictures: list[Picture] = []
    rows: list[str] = []
    for index, line in enumerate([*lines, ""]):
        if row := _ROW.search(line):
            rows.append(row[1])
            continue
        if len(rows) == HEIGHT:
            above = lines[index - HEIGHT - 1] if index > HEIGHT else ""
            pictures.append(Picture(_edge(above), "".join(rows), _edge(line)))
        rows = []
    return pictures


def _edge(line: str) -> str:
    edge = _EDGE.search(line)
    return edge[0] if edge else _PLAIN_EDGE


def named_hash(picture: Picture) -> str | None:
    """The hash that the bottom edge names."""
    return next((hash for hash in HASHES if picture.bottom == STYLES["openssh"].bottom(hash)), None)


def has_broken_picture(text: str) -> bool:
    return bool(_EDGE.search(text) or _ROW.search(text))
