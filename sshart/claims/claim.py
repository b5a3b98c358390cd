"""Reading a claim: a fingerprint, a listing, a console log, a key or a picture."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.art.read import find_pictures, has_broken_picture
from sshart.causes import Cause
from sshart.claims.fingerprints import bare_fingerprints, marked_fingerprints
from sshart.errors import InputError, KeyFormatError, ShortenedError
from sshart.fingerprint import Fingerprint
from sshart.keys.damage import KEY_START
from sshart.keys.decode import decode_key
from sshart.keys.entries import KeyEntry, Problem, parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.wire import decode_base64
from sshart.text import tidy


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


def parse_claim(text: str, name: str = "the claim") -> Claim:
    """Keys and fingerprints in the text; pictures only if it holds nothing better."""
    text = re.sub(r"\r\n?", "\n", _console_output(text))
    lines = text.split("\n")
    entries, problems = parse_keys(text, file=name)
    # In those lines cloud-init lists the keys of users, not the host's.
    problems = [problem for problem in problems if "ci-info:" not in lines[problem.line - 1]]
    fingerprints: dict[Fingerprint, str] = {}
    doubts, other_lines = [], []
    # Only lines without a key are searched: a key's comment could name any fingerprint.
    for problem in problems:
        line = tidy(lines[problem.line - 1])
        place = f"{name}:{problem.line}" if len(lines) > 1 else name
        if KEY_START.search(line):
            doubts.append(InputError(f"{place}: {problem.cause}"))
        else:
            other_lines.append(line)
            try:
                fingerprints.update(marked_fingerprints(line))
            except InputError as error:
                doubts.append(InputError(f"{place}: {error}", error.hint))
    items = _each_key_once(entries, fingerprints)
    if not entries and not fingerprints and not doubts:
        others = _whole_text(text) or bare_fingerprints(other_lines) or find_pictures(text)
        items = [item for value in dict.fromkeys(others) for item in Claim.of(value).items]
    if not items and entries:
        raise InputError(f"{name}: it marks each of its keys @revoked")
    if not items:
        raise doubts[0] if doubts else _why_nothing(text, name, problems)
    return Claim(tuple(items), doubts[0] if doubts else None)


def _each_key_once(entries: list[KeyEntry], fingerprints: dict[Fingerprint, str]) -> list[Claimed]:
    """A log gives a key and its fingerprint too. A key that the text revokes is not claimed."""
    revoked = {entry.key.blob for entry in entries if "@revoked" in entry.prefix}
    keys = {entry.key.blob: entry.key for entry in entries}
    hashes = {fingerprint.hash for fingerprint in fingerprints}
    known = {key.fingerprint(hash) for key in keys.values() for hash in hashes}
    return [Claimed(key, key.title) for blob, key in keys.items() if blob not in revoked] + [
        Claimed(found, title) for found, title in fingerprints.items() if found not in known
    ]


def _console_output(text: str) -> str:
    """The log inside the JSON that the AWS and Google Cloud commands print, or the text itself."""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text), dict):
            return str(document.get("Output") or document.get("contents") or text)
    return text


def _whole_text(text: str) -> Sequence[PublicKey | Fingerprint]:
    """The text as one fingerprint in a loose spelling, or as a key's base64 without its type."""
    with suppress(InputError):
        fingerprint = Fingerprint.parse(text)
        # The one row of an Ed25519 key in PKCS#8 would pass for a SHA-384, and be printed.
        return [] if fingerprint.digest.startswith(b"\x30\x2e\x02\x01") else [fingerprint]
    with suppress(KeyFormatError):
        return [decode_key(decode_base64(tidy(text)))]
    return []


def _why_nothing(text: str, name: str, problems: list[Problem]) -> InputError:
    if has_broken_picture(text):
        return InputError(
            f"{name}: the picture is damaged: it needs nine rows of 17 squares between bars",
            "mail and chat drop repeated spaces; ask for the fingerprint instead",
        )
    try:
        Fingerprint.parse(text)
    except ShortenedError as error:
        return ShortenedError(f"{name}: {error}")
    except InputError:
        pass
    if damaged := next((problem for problem in problems if problem.kind is not Cause.NO_KEY), None):
        return InputError(str(damaged))
    return InputError(
        f"{name}: found no host key, fingerprint or picture",
        "give a fingerprint such as SHA256:BASE64, a key, a picture, or a file that has one",
    )
