"""Preparing a text for the search for keys: "plain text" has no escapes, entities or colours.

In plain text, LF stands before each line of the original, the first included, so that counting
them gives a line's number. CR is any other line break, such as the `\\n` in a JSON string.
"""

import re
from collections.abc import Iterable

from sshart.text import with_plain_spaces

_CURLY_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]+")
# An escape of JSON. Each string inside another doubles the backslashes, so up to eight are taken.
_ESCAPE = re.compile(r'\\\\{0,7}(?:([nrt/"])|u([0-9A-Fa-f]{4}))')
_ESCAPED = {"n": "\r", "r": "\r", "t": "\t", "/": "/", '"': '"', "\n": "\r"}
# The HTML entities that may stand in a key or beside it, such as `&#43;` for +.
_ENTITY = re.compile(r"&(?:#[0-9]{2,3}|#x[0-9A-Fa-f]{2}|nbsp|quot|plus|sol|equals);")
_HTML_BREAK = re.compile(r"<(?:br ?/?|/(?:li|p|tr|div))>")
# A terminal's escape sequence, such as one that sets a colour.
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# A line that starts with #: in the text itself, inside a quoted string, and at a string's start.
_COMMENT_LINES = (
    re.compile(r"\n[ \t>]*+(#[^\r\n]*)"),
    re.compile(r'\r[ \t>]*+(#[^\r\n"]*)'),
    re.compile(r'"(# [^\r\n"]*)'),
)
# A saved mail's header `DKIM-Signature: a=rsa-sha256; bh=BASE64` would pass for a fingerprint.
_MAIL_SIGNATURE = re.compile(r"\n[\w-]{0,30}(?:DKIM|ARC-Message)-Signature:.*(?:\n[ \t].*)*")
_NOT_A_BREAK = re.compile(r"[^\r\n]+")

# The body of a block that has lost its END line: rows of 60 to 76 characters of base64, perhaps
# each after a log's prefix, and then a shorter last row.
_ROWS = r"(?:[^\r\n]{0,80}+[\r\n]++(?:[^\r\n]{0,80}?[A-Za-z0-9+/=]{60,76}[ \t]*+[\r\n]++)++\S*+)?"
# A PEM or RFC 4716 block. cloud-init's `BEGIN SSH HOST KEY KEYS` is not one.
_PEM = re.compile(
    r"BEGIN (?!SSH HOST)(?P<label>[A-Z0-9 ]{0,30}(?:KEY|CERTIFICATE))"
    rf"(?:(?:[^BE]++|B(?!EGIN )|E(?!ND ))*+END (?P=label)|{_ROWS})"
)
# A .ppk file, from its first line to its checksum.
_PUTTY = re.compile(
    r"PuTTY-User-Key-File-(?:[^P]++|P(?!uTTY-User|rivate-(?:MAC|Hash)))*+"
    r"(?:Private-(?:MAC|Hash): *[0-9a-f]*)?"
)
_LINE_END = re.compile(r"[\r\n]|\Z")


def plain_text(text: str) -> str:
    """Return the text in the form that this package searches for keys, with its line numbers kept.

    JSON escapes and HTML entities are decoded, so that a key in a JSON string or a web page reads
    as usual. Terminal colours and a mail's DKIM headers are removed, and odd spaces become plain.
    """
    text = "\n" + _with_plain_spaces(text).replace("\r\n", "\n")
    if "-Signature:" in text:
        text = _MAIL_SIGNATURE.sub(lambda header: "\n" * header[0].count("\n"), text)
    text = _ESCAPE.sub(_unescaped, text)
    text = _ENTITY.sub(_decoded_entity, text)
    return _COLOUR.sub("", _with_plain_spaces(_HTML_BREAK.sub("\r", text)))


def without_comment_lines(plain: str) -> str:
    """Return the text with spaces over the lines that start with #, also inside quoted strings."""
    if "#" not in plain:
        return plain
    spans = (line.span(1) for form in _COMMENT_LINES for line in form.finditer(plain))
    return blanked(plain, sorted(spans))


def _with_plain_spaces(text: str) -> str:
    """Return the text with odd spaces and curly quotes made plain, and invisible characters gone.

    Mail programs and word processors put those into pasted keys.
    """
    if text.isascii() and "\0" not in text:
        return text
    # Translating all of a large text for a few odd characters is ten times slower.
    return _NOT_ASCII.sub(lambda odd: with_plain_spaces(odd[0]).translate(_CURLY_QUOTES), text)


def _unescaped(escape: re.Match[str]) -> str:
    """Return the character that a JSON escape stands for, but CR for a line break.

    An LF would count as a new line of the original text, and make later line numbers wrong.
    """
    # Group 1 is the character after the backslash, and group 2 the hex digits of `\uXXXX`.
    char = escape[1] or chr(int(escape[2], 16))
    return _ESCAPED[char] if escape[1] or char == "\n" else char


def _decoded_entity(entity: re.Match[str]) -> str:
    """Return the character that an HTML entity stands for, but CR for LF, to keep line numbers."""
    from html import unescape

    return unescape(entity[0]).replace("\n", "\r")


def containers(plain: str) -> list[tuple[int, int]]:
    """Return the spans of the text's PEM, RFC 4716 and PuTTY key blocks, in order.

    Spans that overlap are merged. A block must be read as a whole and then hidden from the search,
    since a row of a private key could otherwise be taken for a fingerprint, and be printed.
    """
    spans: list[tuple[int, int]] = []
    for start, end in sorted(m.span() for form in (_PEM, _PUTTY) for m in form.finditer(plain)):
        if spans and start < spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    return spans


def blanked(plain: str, spans: Iterable[tuple[int, int]]) -> str:
    """Return the text with spaces over the spans, to hide them from a later search.

    The spans must be in order. Line breaks stay, so offsets and line numbers do not change.
    """
    parts: list[str] = []
    done = 0
    for start, end in spans:
        if end > done:
            start = max(start, done)
            hidden = plain[start:end]
            if "\n" in hidden or "\r" in hidden:
                hidden = _NOT_A_BREAK.sub(lambda row: " " * len(row[0]), hidden)
            else:
                hidden = " " * len(hidden)
            parts += (plain[done:start], hidden)
            done = end
    return "".join((*parts, plain[done:]))


def line_start(plain: str, at: int, floor: int = 0) -> int:
    """Return the offset at which the line around `at` starts, or `floor` if that is later."""
    return max(plain.rfind("\n", floor, at) + 1, plain.rfind("\r", floor, at) + 1, floor)


def line_end(plain: str, at: int) -> int:
    """Return the offset of the next line break from `at` on, or the end of the text."""
    return next(_LINE_END.finditer(plain, at)).start()
