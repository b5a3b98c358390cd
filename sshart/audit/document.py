"""A known_hosts file under audit: as it is on disk, and as its author meant it."""

import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

from sshart.known_hosts.lines import Entry, parse_line, parse_lines, split_lines
from sshart.system.files import Source, name_of, read_text
from sshart.text import encoding_of, to_bytes

_MARKS = re.compile("^(?:\0*(?:\ufeff|\udcff\udcfe|\udcfe\udcff))+")


class Document(NamedTuple):
    name: str
    # As ssh sees it.
    raw: str
    # The lines with their ends, the encoding repaired.
    lines: list[str]
    # What was wrong with the encoding, and what ssh makes of it; empty if nothing.
    misencoded: str = ""
    # None where permissions mean nothing: a pipe, or Windows.
    mode: int | None = None

    @classmethod
    def read(cls, source: Source) -> "Document":
        document = cls.from_text(name_of(source), read_text(source, raw=True))
        if source != "-" and os.name == "posix" and os.path.isfile(source):
            return document._replace(mode=stat.S_IMODE(os.stat(source).st_mode))
        return document

    @classmethod
    def from_text(cls, name: str, raw: str) -> "Document":
        text, misencoded = _repair_encoding(raw)
        if "\n" not in text and "\r" in text.rstrip("\r"):
            text = text.replace("\r", "\n")
            misencoded = misencoded or "lines end in CR alone, so ssh takes the file for one line"
        return cls(name, raw, split_lines(text), misencoded)


def _repair_encoding(raw: str) -> tuple[str, str]:
    if "\0" not in raw and "\ufeff" not in raw:
        return raw, ""
    encoding = encoding_of(to_bytes(raw[:4]))
    # If ssh has since appended to a UTF-16 file, its own lines are plain, and must stay.
    if "8" not in encoding and not any(isinstance(r, Entry) for r in parse_lines(raw, "")):
        with suppress(UnicodeError):
            text = "".join(map(repair_line, split_lines(to_bytes(raw).decode(encoding))))
            return text, f"the file is {encoding[:6].upper()}, so ssh skips every line"
    lines = split_lines(raw)
    repaired = [repair_line(line) for line in lines]
    changed = [
        n for n, (old, new) in enumerate(zip(lines, repaired, strict=False), 1) if old != new
    ]
    if not changed:
        return raw, ""
    first = lines[changed[0] - 1]
    if "\0" in first:
        cause = f"from line {changed[0]} the file has UTF-16 or NUL bytes, and ssh skips such lines"
    else:
        cause = (
            f"line {changed[0]} starts with a byte-order mark, which ssh takes for part of a name"
        )
    return "".join(repaired), cause


def repair_line(line: str) -> str:
    """The line without byte-order marks and, unless ssh reads it as it is, without NULs."""
    line = _MARKS.sub("", line)
    if "\0" in line and not isinstance(parse_line(line, "", 0), Entry):
        return _MARKS.sub("", line.replace("\0", ""))
    return line
