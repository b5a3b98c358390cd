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

# The byte-order marks of UTF-8 and UTF-16 at the start of a line, with any NULs before them.
# \udcXX stands for a byte that is not UTF-8.
_BYTE_ORDER_MARKS = re.compile("^(?:\0*(?:\ufeff|\udcff\udcfe|\udcfe\udcff))+")
# A long run of NULs and then a word, such as 2,000 NULs before `web ssh-ed25519 KEY`. A short run
# does not count, since SSH's binary formats start with a few NULs too.
_ZEROED_START = re.compile("^\0{16,}(?=[!-~]+ )")
# A line in UTF-16, as PowerShell's >> writes it. Its LF is the bytes 0A 00 and lines are split
# after 0A, so a line may start with the NUL of the line before.
_UTF16_LINE = re.compile(rb"\0?(?:\xff\xfe)?((?:[\t -~]\0){2}(?:..)*\r\0)\n")


class Recoding(NamedTuple):
    """A file's lines in plain UTF-8, for a file whose encoding hides some of them from ssh."""

    lines: list[str]
    # Why ssh cannot read the file as it is, in words for a message.
    cause: str
    # True if the whole file must be converted at once: it is all UTF-16 or UTF-32, or its lines end
    # in CR alone. False if each line keeps its number, and can be mended apart from the others.
    is_whole: bool


class Document:
    """One file's exact text. Its lines and entries are worked out when they are first needed."""

    def __init__(self, name: str, text: str, mode: int | None = None) -> None:
        """Keep the file's text, unparsed, with its name and the `mode` that has its permissions."""
        self.name = name
        self.text = text
        # None where permissions mean nothing: a pipe, or Windows.
        self.mode = mode

    @cached_property
    def lines(self) -> list[str]:
        """The file's lines, each with its LF or CRLF, so that joining them gives the text again."""
        return split_lines(self.text)

    @cached_property
    def records(self) -> list[Entry | Skipped | None]:
        """What ssh makes of each line: an Entry, a Skipped, or None for a blank or a comment."""
        return [parse_line(line, self.name, number) for number, line in enumerate(self.lines, 1)]

    @cached_property
    def entries(self) -> list[Entry]:
        """The lines that ssh can read, parsed and in order."""
        return [record for record in self.records if isinstance(record, Entry)]

    @cached_property
    def skipped(self) -> list[Skipped]:
        """The lines that ssh cannot read, apart from comments and blanks.

        A binary file gives a single record, since its "lines" mean nothing.
        """
        if self.is_binary:
            return [Skipped(self.name, 1, Cause.BINARY, Cause.BINARY.value)]
        return [record for record in self.records if isinstance(record, Skipped)]

    @cached_property
    def has_hashed_names(self) -> bool:
        """Whether any entry has a hashed name."""
        return any(is_hashed(entry.hosts) for entry in self.entries)

    @cached_property
    def misread(self) -> list[tuple[Skipped, str]]:
        """The lines that ssh skips or misreads, each with the host field that a person would see.

        A line is misread if it parses, but for another host than it seems to name. With a
        byte-order mark before `web KEY`, ssh takes the mark for part of the name, and never matches
        `web`.
        """
        found: list[tuple[Skipped, str]] = []
        if self.is_binary:
            return found
        for line, record in zip(self.lines, self.records, strict=True):
            if isinstance(record, Skipped):
                found.append((record, seeming_hosts(line)))
            # `as_meant` parses the line without quotes, a mail's `>` and invisible characters.
            elif record and (meant := as_meant(line)) and meant.hosts != record.hosts:
                cause = Cause.BYTE_ORDER_MARK if line.startswith("\ufeff") else Cause.PASTED
                found.append((Skipped(record.file, record.line, cause, cause.value), meant.hosts))
        return found

    @cached_property
    def private_key_line(self) -> int | None:
        """The number of the first line on which a private key starts, or None if there is none.

        A file with such a key is not edited, since each backup would be another copy of the key.
        """
        # The file is searched as plain UTF-8, so that a key in a UTF-16 file is found too.
        text = self.as_meant.text
        # This cuts the text off where a private key starts.
        before = without_private_key(text)
        return None if before == text else before.count("\n") + 1

    def line(self, number: int) -> str:
        """Return the line with this number, counting from 1, without its LF or CRLF."""
        return split_end(self.lines[number - 1])[0]

    @cached_property
    def as_meant(self) -> "Document":
        """The file as it would be in plain UTF-8, or this same document if it needs no mending.

        For a file that PowerShell saved in UTF-16, this has the entries that ssh cannot see.
        """
        if self.recoding is None:
            return self
        return Document(self.name, "".join(self.recoding.lines), self.mode)

    @cached_property
    def is_binary(self) -> bool:
        """Whether the file is binary data. A file in which ssh can read an entry never is."""
        if self.entries:
            return False
        # A crash can leave the start of a text file filled with NULs, so look past them.
        return is_binary(to_bytes(_ZEROED_START.sub("", self.text)[:1024]))

    @cached_property
    def recoding(self) -> Recoding | None:
        """How to mend the file's encoding, or None if it needs no mending or is binary.

        The faults are UTF-16, byte-order marks, NUL bytes, and lines that end in CR alone.
        """
        if self.is_binary:
            return None
        decoded = None
        if "\0" in self.text or "\ufeff" in self.text:
            decoded = self._recoding_to_utf8()
        lines = decoded.lines if decoded else self.lines
        is_one_line = len(lines) == 1 and "\n" not in lines[0]
        if is_one_line and "\r" in lines[0].rstrip("\r"):
            cause = "lines end in CR alone, so ssh takes the file for one line"
            lines = [plain_line(line) for line in split_lines(lines[0].replace("\r", "\n"))]
            return Recoding(lines, decoded.cause if decoded else cause, is_whole=True)
        return decoded

    def _recoding_to_utf8(self) -> Recoding | None:
        """Return the lines without UTF-16, byte-order marks or stray NULs, or None if none changes.

        A file that is all UTF-16 or UTF-32 is decoded as a whole. But if ssh has since appended
        plain entries, decoding would garble them, so the file is mended line by line.
        """
        encoding = encoding_of(to_bytes(self.text[:1024]))
        # The first plain line after UTF-16 starts with half a line end, and so is no entry.
        has_plain_keys = bool(self.entries) or " AAAA" in self.text
        if not encoding.startswith("utf-8") and not has_plain_keys:
            with suppress(UnicodeError):
                lines = list(map(plain_line, split_lines(to_bytes(self.text).decode(encoding))))
                cause = f"the file is {encoding[:6].upper()}, so ssh skips every line"
                return Recoding(lines, cause, is_whole=True)
        lines = list(map(plain_line, self.lines))
        changed = (n for n, line in enumerate(lines, 1) if line != self.lines[n - 1])
        first = next(changed, None)
        if first is None:
            return None
        if "\0" in self.lines[first - 1]:
            cause = f"from line {first} the file has UTF-16 or NUL bytes, and ssh skips such lines"
        else:
            cause = (
                f"line {first} starts with a byte-order mark, which ssh takes for part of a name"
            )
        return Recoding(lines, cause, is_whole=False)


def plain_line(line: str) -> str:
    """Return the line in plain text: decoded if it is UTF-16, and without byte-order marks.

    NUL bytes are dropped too, unless ssh reads the line in spite of them, as it does when they come
    after the key. Dropping those would join the key to whatever follows, and spoil a working entry.
    """
    if "\0" in line and (utf16 := _UTF16_LINE.fullmatch(to_bytes(line))):
        line = utf16[1].decode("utf-16-le", "replace") + "\n"
    line = _BYTE_ORDER_MARKS.sub("", line)
    if "\0" in line and not isinstance(parse_line(line, "", 0), Entry):
        # A mark with NULs between its bytes is only now whole.
        return _BYTE_ORDER_MARKS.sub("", line.replace("\0", ""))
    return line


def entries_in(lines: Sequence[str], file: str, number: int) -> list[Entry]:
    """Return the entries that ssh would read in these lines, all with the line number `number`.

    The lines are not in the file yet. An edit would put them in the place of line `number`.
    """
    return [entry for line in lines if isinstance(entry := parse_line(line, file, number), Entry)]


def entries_of(documents: Iterable[Document]) -> list[Entry]:
    """Return the entries of all these files in one list, in the order in which ssh reads them."""
    return [entry for document in documents for entry in document.entries]
