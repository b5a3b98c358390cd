"""A known_hosts file, byte for byte, and what ssh makes of each line."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sshart.causes import Cause
from sshart.keys.lines import without_private_key
from sshart.known_hosts.lines import (
    Entry,
    Skipped,
    as_meant,
    parse_line,
    seeming_hosts,
    split_end,
    split_lines,
)
from sshart.known_hosts.names import is_hashed
from sshart.text import encoding_of, is_binary, to_bytes

_MARKS = re.compile("^(?:\0*(?:\ufeff|\udcff\udcfe|\udcfe\udcff))+")
_ZEROED = re.compile("^\0{16,}(?=[!-~]+ )")
# As PowerShell's >> writes one. Lines are split at LF, so the line before may have left it a NUL.
_UTF16_LINE = re.compile(rb"\0?(?:\xff\xfe)?((?:[\t -~]\0){2}(?:..)*\r\0)\n")


class Recoding(NamedTuple):
    """A file's lines as its author meant them, where the encoding hides them from ssh."""

    lines: list[str]
    cause: str
    # False where each line still has its number, and can be mended apart from the others.
    is_whole: bool


class Document:
    """One file's text. Each view of it is worked out when it is first needed."""

    def __init__(self, name: str, text: str, mode: int | None = None) -> None:
        self.name = name
        self.text = text
        # None where permissions mean nothing: a pipe, or Windows.
        self.mode = mode

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their ends."""
        return split_lines(self.text)

    @cached_property
    def records(self) -> list[Entry | Skipped | None]:
        """For each line; None for a blank or a comment."""
        return [parse_line(line, self.name, number) for number, line in enumerate(self.lines, 1)]

    @cached_property
    def entries(self) -> list[Entry]:
        """The lines that ssh reads."""
        return [record for record in self.records if isinstance(record, Entry)]

    @cached_property
    def skipped(self) -> list[Skipped]:
        """The lines that ssh passes over, comments and blanks aside."""
        if self.is_binary:
            return [Skipped(self.name, 1, Cause.BINARY, Cause.BINARY.value)]
        return [record for record in self.records if isinstance(record, Skipped)]

    @cached_property
    def has_hashed_names(self) -> bool:
        """Whether any entry has a hashed name."""
        return any(is_hashed(entry.hosts) for entry in self.entries)

    @cached_property
    def misread(self) -> list[tuple[Skipped, str]]:
        """Lines that ssh skips or misreads, each with the host field that a person would see."""
        found: list[tuple[Skipped, str]] = []
        if self.is_binary:
            return found
        for line, record in zip(self.lines, self.records, strict=True):
            if isinstance(record, Skipped):
                found.append((record, seeming_hosts(line)))
            elif record and (meant := as_meant(line)) and meant.hosts != record.hosts:
                cause = Cause.BYTE_ORDER_MARK if line.startswith("\ufeff") else Cause.PASTED
                found.append((Skipped(record.file, record.line, cause, cause.value), meant.hosts))
        return found

    @cached_property
    def private_key_line(self) -> int | None:
        """The first line that holds the start of a private key, if any does."""
        text = self.as_meant.text
        before = without_private_key(text)
        return None if before == text else before.count("\n") + 1

    def line(self, number: int) -> str:
        """Without its end."""
        return split_end(self.lines[number - 1])[0]

    @cached_property
    def as_meant(self) -> "Document":
        """The file as it would be with its encoding mended."""
        if self.recoding is None:
            return self
        return Document(self.name, "".join(self.recoding.lines), self.mode)

    @cached_property
    def is_binary(self) -> bool:
        """Whether it is no text at all."""
        # A crash can leave the start of a text file filled with NULs.
        return not self.entries and is_binary(to_bytes(_ZEROED.sub("", self.text)[:1024]))

    @property
    def _start(self) -> bytes:
        return to_bytes(self.text[:1024])

    @cached_property
    def recoding(self) -> Recoding | None:
        """How to mend the file's encoding, or None if ssh reads it as it is."""
        if self.is_binary:
            return None
        found = self._without_marks() if "\0" in self.text or "\ufeff" in self.text else None
        lines = found.lines if found else self.lines
        if len(lines) == 1 and "\n" not in lines[0] and "\r" in lines[0].rstrip("\r"):
            cause = "lines end in CR alone, so ssh takes the file for one line"
            lines = [plain_line(line) for line in split_lines(lines[0].replace("\r", "\n"))]
            return Recoding(lines, found.cause if found else cause, True)
        return found

    def _without_marks(self) -> Recoding | None:
        encoding = encoding_of(self._start)
        # If ssh has since appended to a UTF-16 file, its own lines are plain, and must stay.
        if "8" not in encoding and not self.entries:
            with suppress(UnicodeError):
                lines = list(map(plain_line, split_lines(to_bytes(self.text).decode(encoding))))
                cause = f"the file is {encoding[:6].upper()}, so ssh skips every line"
                return Recoding(lines, cause, True)
        lines = list(map(plain_line, self.lines))
        first = next((n for n, line in enumerate(lines, 1) if line != self.lines[n - 1]), None)
        if first is None:
            return None
        if "\0" in self.lines[first - 1]:
            cause = f"from line {first} the file has UTF-16 or NUL bytes, and ssh skips such lines"
        else:
            cause = (
                f"line {first} starts with a byte-order mark, which ssh takes for part of a name"
            )
        return Recoding(lines, cause, False)


def plain_line(line: str) -> str:
    """The line without byte-order marks and, unless ssh reads it as it is, without NULs."""
    if "\0" in line and (wide := _UTF16_LINE.fullmatch(to_bytes(line))):
        line = wide[1].decode("utf-16-le", "replace") + "\n"
    line = _MARKS.sub("", line)
    if "\0" in line and not isinstance(parse_line(line, "", 0), Entry):
        return _MARKS.sub("", line.replace("\0", ""))
    return line


def entries_in(lines: Sequence[str], file: str, number: int) -> list[Entry]:
    """What ssh would read in lines that are to take the place of line `number`."""
    return [entry for line in lines if isinstance(entry := parse_line(line, file, number), Entry)]


def entries_of(documents: Iterable[Document]) -> list[Entry]:
    """What ssh reads in these files, in order."""
    return [entry for document in documents for entry in document.entries]
