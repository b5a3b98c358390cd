"""Reading a claim: a fingerprint, a listing, a console log, a key or a picture."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.art.read import find_pictures, has_broken_picture
from sshart.errors import InputError, KeyFormatError
from sshart.files import MEBIBYTE, Source, name_of, read_text
from sshart.fingerprint import HASH_PREFIX, Fingerprint
from sshart.keys.damage import KEY_START
from sshart.keys.decode import decode_key
from sshart.keys.entries import Problem, parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.lines import NO_KEY
from sshart.keys.wire import decode_base64
from sshart.text import tidy

MAX_CLAIM = 16 * MEBIBYTE

_WORD = r"(?:[A-Za-z0-9+/]|:(?=\w))++={0,2}"
_LISTED = re.compile(rf"(?<![\w.:])([0-9]{{3,5}}) +({HASH_PREFIX}{_WORD}|\S*[:-]\S{{30,}}+) ")
_LISTED_TYPE = re.compile(r"\(([A-Z0-9-]+)\)$")
_MARKED = re.compile(
    rf"(?<![A-Za-z0-9]){HASH_PREFIX}{_WORD}|(?<![\w:])(?:[0-9A-Fa-f]{{2}}:){{15,}}+[0-9A-Fa-f]{{2}}"
)
# Shorter words than a SHA-1 in base64 are too often just words.
_BARE = re.compile(r"[A-Za-z0-9+/-]{27,}+={0,2}")


class Claimed(NamedTuple):
    """One key, as fully as the claim tells it."""

    value: PublicKey | Fingerprint | Picture
    title: str = ""


class Claim(NamedTuple):
    items: tuple[Claimed, ...]
    # A shortened fingerprint or damaged key beside the items, which might have been the one meant.
    doubt: InputError | None = None

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture) -> "Claim":
        return cls((Claimed(value, value.title if isinstance(value, PublicKey) else ""),))


def read_claim(argument: Source, name: str = "the claim") -> Claim:
    """A claim from a file, from stdin for `-`, or from the argument itself."""
    if isinstance(argument, str) and argument != "-" and not os.path.exists(argument):
        return parse_claim(argument, f"{name} (no file has that name)")
    return parse_claim(read_text(argument, limit=MAX_CLAIM), name_of(argument))


def parse_claim(text: str, name: str = "the claim") -> Claim:
    """Keys and fingerprints in the text; pictures only if it holds nothing better."""
    text = re.sub(r"\r\n?", "\n", _console_output(text))
    lines = text.split("\n")
    entries, problems = parse_keys(text, file=name)
    items = [Claimed(entry.key, entry.key.title) for entry in entries]
    bare: list[Claimed] = []
    doubts: list[InputError] = []
    # Only lines without a key are searched: a key's comment could name any fingerprint.
    for problem in problems:
        line = tidy(lines[problem.line - 1])
        place = f"{name}:{problem.line}" if len(lines) > 1 else name
        if KEY_START.search(line):
            doubts.append(InputError(f"{place}: {problem.cause}"))
            continue
        try:
            marked = list(_marked_fingerprints(line))
        except InputError as error:
            doubts.append(InputError(f"{place}: {error}", error.hint))
            continue
        items += marked
        if not marked and not _is_key_material(problem, line):
            bare += _bare_fingerprints(line)
    if not items and not doubts:
        items = _whole_text(text) or bare or [Claimed(found) for found in find_pictures(text)]
    if not items:
        raise doubts[0] if doubts else _why_nothing(text, name, problems)
    return Claim(tuple(dict.fromkeys(items)), doubts[0] if doubts else None)


def _console_output(text: str) -> str:
    """The log inside the JSON that the AWS and Google Cloud commands print, or the text itself."""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text), dict):
            return str(document.get("Output") or document.get("contents") or text)
    return text


def _marked_fingerprints(line: str) -> Iterator[Claimed]:
    """Those that show what they are, by a prefix, by colons or by ssh-keygen's layout."""
    marked = _MARKED.search(line)
    listed, label = _LISTED.search(line), _LISTED_TYPE.search(line)
    if listed and label and (marked is None or marked.start() >= listed.start()):
        # The rest of such a line is a comment, and so no part of the claim.
        yield Claimed(Fingerprint.parse(listed[2]), f"{label[1]} {listed[1]}")
    else:
        yield from (Claimed(Fingerprint.parse(found[0])) for found in _MARKED.finditer(line))


def _is_key_material(problem: Problem, line: str) -> bool:
    """The last row of a wrapped or private key can be as long as a fingerprint."""
    return problem.cause != NO_KEY and not problem.harmless and len(line) > 64 and " " not in line


def _bare_fingerprints(line: str) -> list[Claimed]:
    found = []
    for word in _BARE.findall(line):
        with suppress(InputError):
            found.append(Claimed(Fingerprint.parse(word)))
    return found


def _whole_text(text: str) -> list[Claimed]:
    """The text as one fingerprint in a loose spelling, or as a key's base64 without its type."""
    with suppress(InputError):
        return [Claimed(Fingerprint.parse(text))]
    with suppress(KeyFormatError):
        return list(Claim.of(decode_key(decode_base64(tidy(text)))).items)
    return []


def _why_nothing(text: str, name: str, problems: list[Problem]) -> InputError:
    if has_broken_picture(text):
        return InputError(
            f"{name}: the picture is damaged: it needs nine rows of 17 squares between bars",
            "mail and chat drop repeated spaces; ask for the fingerprint instead",
        )
    try:
        Fingerprint.parse(text)
    except InputError as error:
        if "shortened" in str(error):
            return InputError(f"{name}: {error}", error.hint)
    if damaged := next((problem for problem in problems if problem.cause != NO_KEY), None):
        return InputError(str(damaged))
    return InputError(
        f"{name}: found no key, fingerprint or picture",
        "give a fingerprint such as SHA256:BASE64, a key, a picture, or a file with one of these",
    )
