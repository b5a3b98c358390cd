"""How each release of OpenSSH, and the CodinGame puzzle, turns a walk into characters."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from sshart.art.walk import WIDTH
from sshart.errors import InputError
from sshart.fingerprint import HashName
from sshart.text import printable

StyleName: TypeAlias = Literal["openssh", "openssh-6.7", "openssh-6.6", "codingame"]

SYMBOLS = b" .o+=*BOX@%&#/^"
# Tables for bytes.translate, from a count of visits to its symbol.
CAPPED = SYMBOLS.ljust(256, SYMBOLS[-1:])
WRAPPED = bytes(SYMBOLS[visits % len(SYMBOLS)] for visits in range(256))


class Style(NamedTuple):
    """One way to draw a walk: its symbols and its frame."""

    name: StyleName
    default_hash: HashName
    # CAPPED or WRAPPED.
    symbols: bytes
    # Whether S shows, rather than E, when the walk ends where it began.
    start_over_end: bool
    # The top edge for a title, and the bottom edge for a hash's name.
    top: Callable[[str], str]
    bottom: Callable[[str], str]


def _centred(text: str) -> str:
    return f"+{text:-^{WIDTH}}+"


def _split_title(title: str) -> tuple[str, str]:
    """The key's label and its bits; any other title is all label."""
    title = printable(title)
    label, _, bits = title.rpartition(" ")
    return (label, bits) if label and bits.isdigit() else (title, "")


@lru_cache(maxsize=256)
def _top(title: str) -> str:
    label, _ = _split_title(title)
    text = f"[{printable(title)}]" if title else ""
    if len(text) > WIDTH:
        text = f"[{label}]"
    # OpenSSH's buffer is one byte short of the width, so a title can lose its bracket.
    return _centred(text[: WIDTH - 1])


@lru_cache(maxsize=256)
def _top_6_6(title: str) -> str:
    label, bits = _split_title(title)
    if bits:
        text = f"+--[{label:>4} {bits:>4}]"
    elif label:
        text = f"+--[{label}]"
    else:
        text = "+"
    return f"{text[: WIDTH - 1]:-<{WIDTH + 1}}+"


@lru_cache(maxsize=8)
def _bottom(hash: str) -> str:
    return _centred(f"[{hash.upper()}]")


def _plain(_: str) -> str:
    return _centred("")


def _top_codingame(_: str) -> str:
    return _top("CODINGAME")


STYLES: dict[str, Style] = {
    style.name: style
    for style in (
        Style("openssh", "sha256", CAPPED, False, _top, _bottom),
        Style("openssh-6.7", "md5", CAPPED, False, _top, _plain),
        Style("openssh-6.6", "md5", CAPPED, False, _top_6_6, _plain),
        Style("codingame", "md5", WRAPPED, True, _top_codingame, _plain),
    )
}


def style_named(name: str) -> Style:
    """The style of that name. Raises InputError for an unknown one."""
    if name not in STYLES:
        raise InputError(f"unknown style {name!r}", f"choose from {', '.join(STYLES)}")
    return STYLES[name]
