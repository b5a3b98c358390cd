"""Lines that ssh-keygen passes over: finding a sound key in one, or naming what is wrong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.key import PublicKey
from sshart.keys.lines import (
    REVOCATION_LIST_MAGIC,
    listed_comment,
    next_field,
    read_key,
    without_private_key,
)
from sshart.keys.types import BY_NAME
from sshart.keys.wire import Reader, decode_base64
from sshart.text import tidy, to_bytes

_TYPE_NAME = "|".join(map(re.escape, BY_NAME))
# A key's type as a word of its own, or a key wherever it starts.
TYPE_FIELD = re.compile(rf"""(?<![^\s"'`=:])({_TYPE_NAME})(?:[ \t]+|$)""")
KEY_START = re.compile(rf"({_TYPE_NAME})[ \t]+(?=AAAA)")
# What ssh-keyscan prints about a server before its keys.
KEYSCAN_COMMENT = re.compile(r"# (\S{1,255}):([0-9]{1,5}) SSH-[12]\.")
_FINGERPRINT = re.compile(
    r"SHA256:[A-Za-z0-9+/]{43}|(?<![:\w])(?:MD5:)?(?:[0-9a-f]{2}:){15}[0-9a-f]{2}"
)
# A key of 16,384 bits has fewer rows than this, even at 40 characters each.
MAX_ROWS = 80
_ROW_OF_A_KEY = re.compile(r"(?:[A-Za-z0-9+/]{20,}+=*|[A-Za-z0-9+/]*+=+|=+)(?:\s|$)")


class SalvagedKey(NamedTuple):
    """A key that ssh-keygen would pass over, with the text before and after it."""

    prefix: str
    key: PublicKey
    comment: str | None


def salvage(line: str) -> SalvagedKey | None:
    """The key behind a marker, aligned columns, a log's prefix or a mail's damage.

    None for a line that only looked like more than a blank or a comment.
    """
    line = tidy(line)
    if not line or line.startswith("#") or re.search("(BEGIN|END) SSH HOST KEY", line):
        return None
    start = KEY_START.search(line)
    if start is None or not TYPE_FIELD.match(line, start.start()):
        start = TYPE_FIELD.search(line)
    if start is None:
        raise KeyFormatError(why_no_key(line))
    prefix, rest = line[: start.start()], line[start.end() :]
    if prefix.endswith(('"', "'", "`")):
        prefix, rest = prefix[:-1], rest.partition(prefix[-1])[0]
    try:
        key, comment = read_key(start[1], rest)
    except KeyFormatError:
        if KEY_START.search(rest):
            raise KeyFormatError(Cause.JOINED) from None
        raise
    return SalvagedKey(without_private_key(" ".join(prefix.split())), key, listed_comment(comment))


def unwrapped(lines: Sequence[str]) -> tuple[int, SalvagedKey] | None:
    """A key that a router or a mail has wrapped over the first lines, with how many it took."""
    joined = lines[0].rstrip()
    if not KEY_START.search(joined):
        return None
    for taken, row in enumerate(lines[1:], 2):
        # A word that happens to fill a truncated key would give a wrong fingerprint.
        if not _ROW_OF_A_KEY.match(row := row.strip()):
            return None
        joined += row
        with suppress(KeyFormatError):
            if key := salvage(joined):
                return taken, key
    return None


def why_no_key(text: str) -> Cause:
    """The cause for text in which no key type is named. NO_KEY if it is plain prose."""
    if text == REVOCATION_LIST_MAGIC:
        return Cause.REVOCATION_LIST
    if _FINGERPRINT.search(text) and not KEY_START.search(text):
        return Cause.FINGERPRINT
    if text.startswith(("-----BEGIN PGP ", "-----END PGP ", "Hash: SHA")):
        return Cause.PGP
    if re.search(r"(?:^|\s)[0-9]{3,5}[ \t]+[0-9]+[ \t]+[0-9]{100}", text):
        return Cause.SSH1
    if re.search(r"\S[ \t]+AAAA[A-Za-z0-9+/]{4}", text):
        return Cause.UNKNOWN_TYPE
    if text.startswith("AAAA"):
        return Cause.NO_TYPE
    if "PRIVATE KEY" in text:
        return Cause.PRIVATE
    if re.match(r"[A-Za-z0-9+/]{32,}={0,2}(?:\s|$)|[A-Za-z0-9+/]+={1,2}(?:\s|$)", text):
        return Cause.BARE_BASE64
    return Cause.NO_KEY


def is_foreign_key(text: str) -> bool:
    """Whether `TYPE BASE64` looks whole, and only of a type that some other ssh may know."""
    name, rest = next_field(text)
    try:
        inner_name = Reader(decode_base64(next_field(rest)[0])).string()
    except KeyFormatError:
        return False
    return name not in BY_NAME and inner_name == to_bytes(name)
