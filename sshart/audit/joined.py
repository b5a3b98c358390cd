"""Lines that were several, until a newline was lost or turned into something else."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.damage import KEY_START, KEYSCAN_COMMENT
from sshart.keys.lines import read_key
from sshart.known_hosts.document import Document, entries_in, plain_line
from sshart.known_hosts.lines import Entry, Skipped, parse_line
from sshart.known_hosts.names import lookup_name, names_host

# The next entry's host name may pass for base64. It is looked for among this many characters.
_MAX_GLUED = 256
_SPELT_NEWLINE = re.compile(r"(?:\\r)?\\n|\r")


def is_joined(text: str, record: Entry | Skipped | None) -> bool:
    """Whether a line holds more than one entry. `record` is what ssh makes of it."""
    if isinstance(record, Entry):
        return bool(record.comment and KEY_START.search(record.comment))
    if record is None:
        return bool(KEYSCAN_COMMENT.match(text.lstrip()) and KEY_START.search(text))
    return record.cause is Cause.JOINED or _at_spelt_newlines(text) is not None


def split_joined(text: str) -> list[str] | None:
    """The lines that it was, or None if where one ends would be a guess."""
    pieces = _at_spelt_newlines(text) or _after_keyscan_comments(text) or _where_glued(text)
    if pieces is None:
        return None
    return [plain_line(line) for piece in pieces for line in _at_spelt_newlines(piece) or [piece]]


def _at_spelt_newlines(text: str) -> list[str] | None:
    """Split at each CR, and at each backslash and n that was meant as a newline."""
    pieces = [piece.strip() for piece in _SPELT_NEWLINE.split(text)]
    return _if_sound(list(filter(None, pieces))) if len(pieces) > 1 else None


def _after_keyscan_comments(text: str) -> list[str] | None:
    """ssh-keyscan's comment names the host of the entry after it, which shows where that starts."""
    comments, pieces = list(KEYSCAN_COMMENT.finditer(text)), []
    starts = [comment.start() for comment in comments]
    for comment, end in zip(comments, [*starts[1:], len(text)], strict=False):
        part = text[comment.start() : end].strip()
        key = KEY_START.search(part)
        name = lookup_name(comment[1], int(comment[2]))
        before = part[: key.start()].rstrip() if key else part
        hosts = name if before.endswith(name) else before.split()[-1]
        if key and not names_host(hosts, name):
            return None
        cut = len(before) - len(hosts) if key else len(part)
        pieces += [part[:cut].strip(), part[cut:]]
    return _if_sound(list(filter(None, [text[: starts[0]].strip(), *pieces]))) if starts else None


def _if_sound(pieces: list[str]) -> list[str] | None:
    """The pieces, if some are entries with one key each and the rest are comments with none."""
    records = [parse_line(piece, "", 0) for piece in pieces]
    for piece, record in zip(pieces, records, strict=True):
        most_keys = 1 if record else 0
        if isinstance(record, Skipped) or len(KEY_START.findall(piece)) > most_keys:
            return None
    return pieces if any(records) else None


def _where_glued(text: str) -> list[str] | None:
    """Split where the base64 of one key runs straight into the next host name."""
    cuts = [0]
    for this, following in pairwise(KEY_START.finditer(text)):
        between = text[this.end() : following.start()]
        length = _key_length(this[1], between)
        if length is None or _SPELT_NEWLINE.search(between):
            return None
        if between[length : length + 1] in (" ", "\t"):
            # A comment runs into the next name, and only a hash glued to it shows where.
            start = re.search(r"(?<=\S)\|1\|\S++ $", between[-256:])
            if start is None or "#" in between:
                return None
            length = len(between) - len(start[0])
        cuts.append(this.end() + length)
    if len(cuts) < 2 or text.lstrip().startswith("#"):
        return None
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def _key_length(type_name: str, text: str) -> int | None:
    """How many characters at the start of the text are the base64 of a key."""
    encoded = re.match(r"[A-Za-z0-9+/]*={0,2}", text)
    longest = encoded.end() // 4 * 4 if encoded else 0
    for length in range(longest, max(0, longest - _MAX_GLUED), -4):
        try:
            read_key(type_name, text[:length])
        except KeyFormatError:
            continue
        return length
    return None


def joined_entries(document: Document) -> Iterator[Entry]:
    """The entries that splitting the file's joined lines would give."""
    for number, record in enumerate(document.records, 1):
        is_plain = isinstance(record, Entry) and not record.comment
        if not is_plain and is_joined(document.line(number), record):
            yield from entries_in(split_joined(document.line(number)) or [], document.name, number)
