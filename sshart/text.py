"""Text from files and servers: making it safe to show, and undoing what mail does to it."""

import codecs
import unicodedata
from collections.abc import Sequence
from json import detect_encoding
from typing import NamedTuple

MEBIBYTE = 1 << 20
# What messages call it, in place of a file's name.
STDIN = "(stdin)"
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
# What the C library's wcwidth() calls unprintable, and ssh-keygen therefore escapes.
_UNPRINTABLE_CATEGORIES = frozenset({"Cc", "Cn", "Cs", "Zl", "Zp"})
# \udcXX stands for a byte that is not UTF-8: A0 is Latin-1's no-break space, FF FE UTF-16's mark.
_ODD_SPACES = dict.fromkeys(map(ord, "\xa0\u2002\u2003\u2007\u2009\u202f\u3000\udca0"), " ")
_INVISIBLE = dict.fromkeys(map(ord, "\0\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\udcfe\udcff"))
_MAIL_DAMAGE: dict[int, str | None] = {**_ODD_SPACES, **_INVISIBLE}
_MAX_LISTED = 3
_SAMPLE_SIZE = 1024
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\xab\xbb"


class Block(NamedTuple):
    """Whole lines of a file."""

    file: str
    first_line: int
    text: str


def encoding_of(data: bytes) -> str:
    """utf-8, or the Unicode encoding that the first bytes of a text announce."""
    return "utf-8" if is_binary(data) else detect_encoding(data)


def is_binary(data: bytes) -> bool:
    """Whether a file that starts so is no text. NUL bytes alone would not tell it from UTF-16."""
    encoding = detect_encoding(data)
    # Bytes that are not UTF-8 may be Latin-1, but those that are not UTF-16 are no text.
    decoder = codecs.getincrementaldecoder(encoding)("ignore" if "8" in encoding else "replace")
    text = decoder.decode(data[:_SAMPLE_SIZE])
    sample = text.replace("\0", "")
    strays = sum(
        sample.count(char)
        for char in set(sample).difference("\t\n\f\r\x1b")
        if char == "\ufffd" or unicodedata.category(char) in ("Cc", "Cn", "Co")
    )
    # Random bytes give at least one in seven.
    return strays * 16 > len(sample) if sample else bool(text)


def from_bytes(data: bytes) -> str:
    """Bytes as text that `to_bytes` turns back into the same bytes."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    """The bytes that `from_bytes` made this text from."""
    return text.encode("utf-8", "surrogateescape")


def ascii_lower(text: str) -> str:
    """Lower case as C does it. str.lower() would turn a Kelvin sign into a trusted name's k."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def plural(count: int, noun: str, several: str = "") -> str:
    """A count with its noun: "1 key", "2,000 keys". `several` is for an irregular plural."""
    return f"{count:,} {noun if count == 1 else several or noun + 's'}"


def _octal(text: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in to_bytes(text))


def printable(text: str) -> str:
    """One line that a terminal cannot take as commands, nor show in another order."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _octal(char) for char in text)


def escape_like_keygen(text: str) -> str:
    """A comment as ssh-keygen prints it (vasnmprintf in utf8.c), which lets tabs through."""
    if text.isprintable():
        return text
    return "".join(
        _octal(char)
        if char != "\t" and unicodedata.category(char) in _UNPRINTABLE_CATEGORIES
        else char
        for char in text
    )


def with_plain_spaces(text: str) -> str:
    """The text as it looks: odd spaces made plain, invisible characters gone."""
    return text if text.isascii() and "\0" not in text else text.translate(_MAIL_DAMAGE)


def tidy(line: str) -> str:
    """A pasted line without indentation, a mail's `>` marks, or quotes around the whole."""
    line = with_plain_spaces(line).strip().lstrip("> \t")
    body = line.rstrip(",;.")
    if len(body) > 1 and body[0] in _QUOTES and body[-1] in _QUOTES:
        return body[1:-1].strip()
    return line


def _escape_unencodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _octal(error.object[error.start : error.end]), error.end


# An error handler for encoding: what a terminal lacks is shown in octal, as ssh-keygen does.
OCTAL_ESCAPES = "sshart-octal"
codecs.register_error(OCTAL_ESCAPES, _escape_unencodable)


def some_of(words: Sequence[str], most: int = _MAX_LISTED) -> str:
    """Return `a`, `a and b`, `a, b and c` or, past `most` words, `a, b, c and 2 more`."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
