"""Every key in any text. A key's base64 names its own type, so no layout need be known."""

import re
from collections.abc import Iterable, Iterator
from heapq import merge
from typing import NamedTuple

from sshart.causes import Cause
from sshart.claims import ec2, sshfp
from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.fingerprints import find_fingerprints
from sshart.claims.plain import blanked, containers, line_start, plain_text, without_comment_lines
from sshart.claims.putty import cached_keys
from sshart.claims.router import router_keys
from sshart.errors import InputError, KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.entries import parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME, RSA
from sshart.keys.wire import decode_base64
from sshart.text import tidy

_BASE64 = "[A-Za-z0-9+/]"
_TYPE_NAME = "|".join(map(re.escape, sorted(BY_NAME, key=len, reverse=True)))
_LONGEST_TYPE = max(map(len, BY_NAME))
_ENDS_IN_TYPE = re.compile(rf"(?:{_TYPE_NAME})\Z")
# A length under 128, then the start of ssh-, ecdsa-, sk-, rsa- or webauthn-.
_HEAD = re.compile("AAAA[A-Za-f](?:[HXn3](?:NzaC|NrL[WX]|JzYS|dlYm)|[GWm2]VjZH)")
# Each pattern starts with plain text, which is searched for many times faster than a class.
_RUN_OF_A = re.compile(rf"AAAA(?<!{_BASE64}AAAA)")
# What an editor, a mail, a table or a program's source puts between the rows of one key.
_BETWEEN_ROWS = r"""[ \t"'\\+|]{0,200}+[\r\n][\s>|"']{0,200}+|[ \t]{1,20}+"""
# After a type: a head that is joined to it, wrapped or damaged. SHA-512 has 86 characters.
_ODD_HEAD = (
    rf"(?:(?=AAAA)|[ \t]++(?!AAAA)(?=A(?:(?:{_BETWEEN_ROWS})?A){{3}}"
    rf"|(?!{_BASE64}{{86}}(?!{_BASE64})){_BASE64}{{65}}))"
)
_BEFORE_ODD_HEAD = [
    re.compile(name + _ODD_HEAD) for name in ("ssh-(?:rsa|dss|ed25519)", "-nistp(?:256|384|521)")
]
_PIECE = re.compile(f"{_BASE64}*+={{0,2}}")
# A short word before a type's name is the next line's host.
_NEXT_PIECE = re.compile(
    rf"(?:{_BETWEEN_ROWS})(?!{_BASE64}{{1,19}}+[ \t]++(?:{_TYPE_NAME}))"
    rf"({_BASE64}++={{0,2}}+|={{1,2}}+)(?![\w@:-]|[.,]\w)"
)
_WORD = re.compile("(?:[A-Z]?[a-z]*|[A-Z]*)[0-9]*")
_MAX_PIECES = 400
# What stands before a key on a known_hosts line, even inside quotes.
_HOST_FIELD = re.compile(
    r"(?:(@cert-authority|@revoked)\s+)?([\w\[\]*?!.,:-]++)?(?:\"\.\w+)?[\s\"':=]*+\Z"
)
_REACH = 400


class FoundKey(NamedTuple):
    """A key, or a damaged one, on a line of any text."""

    line: int
    key: PublicKey | None
    # Why there is no key. It never quotes the text.
    problem: str = ""
    marker: str = ""
    # The word before it, which may be a host field.
    hosts: str = ""


def keys_outside_comments(text: str) -> list[FoundKey]:
    """In order, and without those that are commented out or inside a private key."""
    plain = without_comment_lines(plain_text(text))
    secret = [span for span in containers(plain) if "PRIVATE" in plain[span[0] : span[0] + 40]]
    keys = []
    for start, end, found in with_lines(plain, keys_in_text(blanked(plain, secret))):
        before = plain[line_start(plain, start, max(0, start - _REACH)) : start]
        marker, hosts = next(_HOST_FIELD.finditer(before)).groups("")
        if isinstance(found, UnreadablePart):
            # One without a span only doubts the last row of the key before it.
            if start < end:
                keys.append(FoundKey(found.line, None, str(found.error)))
        elif isinstance(found.value, PublicKey):
            keys.append(FoundKey(found.line, found.value, "", marker, hosts.rstrip(":")))
    return keys


def search(plain: str) -> list[Placed]:
    """All the keys and fingerprints of a text, in order. Nothing here says whose they are.

    The exceptions are SSHFP records and PuTTY's entries, whose own syntax names a host.
    """
    # Each step hides what it has read from the next, so that no part of a key passes for a digest.
    spans = containers(plain)
    found = [placed for start, end in spans for placed in _contained(plain, start, end)]
    rest = blanked(plain, spans)
    for reader in (keys_in_text, cached_keys, router_keys):
        keys = list(reader(rest))
        found += keys
        rest = blanked(rest, ((each.start, each.end) for each in keys))
    records = list(sshfp.records(rest))
    found += (Placed(each.start, each.end, each.found) for each in records if each.found)
    found += find_fingerprints(blanked(rest, ((each.start, each.end) for each in records)))
    return with_lines(plain, found)


def keys_in_text(plain: str) -> Iterator[Placed]:
    """Each key in base64, from its type's name on, even if it is wrapped over several lines."""
    done = 0
    for at in _possible_starts(plain):
        if at < done:
            continue
        start = _type_before(plain, at, done)
        if start == at and not _HEAD.match(plain, at):
            continue
        key, done, ends_in_word = _read(plain, at)
        yield Placed(
            start, done, Claimed.of(key) if isinstance(key, PublicKey) else UnreadablePart(key)
        )
        if ends_in_word and isinstance(key, PublicKey):
            cause = "the key is truncated, or wrapped over several lines with a word for its last"
            yield Placed(done, done, UnreadablePart(InputError(cause)))


def with_lines(plain: str, found: Iterable[Placed]) -> list[Placed]:
    """In order, each with the number of its line."""
    numbered, line, counted = [], 0, 0
    for placed in sorted(found, key=lambda placed: placed.start):
        line += plain.count("\n", counted, placed.start)
        counted = placed.start
        numbered.append(placed._replace(found=placed.found._replace(line=line)))
    return numbered


def _contained(plain: str, start: int, end: int) -> Iterator[Placed]:
    """The key of a PEM, RFC 4716 or PuTTY block."""
    if plain.startswith(("BEGIN CERTIFICATE", "BEGIN PGP PUBLIC KEY"), start):
        return
    text = "\n".join(filter(None, map(tidy, re.split("[\r\n]", plain[start:end]))))
    if text.startswith("BEGIN"):
        text = f"-----{text}-----\n"
    entries, problems = parse_keys(text)
    for entry in entries:
        made = ec2.of_key_made_by_aws(text) if entry.key.type is RSA else None
        item = Claimed.of(entry.key)._replace(ec2_fingerprint=made)
        yield Placed(start, end, item)
    if not entries:
        cause = problems[0].cause if problems else Cause.DAMAGED.value
        yield Placed(start, end, UnreadablePart(InputError(cause)))


def _possible_starts(plain: str) -> Iterator[int]:
    return merge(
        (run.start() for run in _RUN_OF_A.finditer(plain)),
        *((name.end() for name in pattern.finditer(plain)) for pattern in _BEFORE_ODD_HEAD),
    )


def _type_before(plain: str, at: int, floor: int) -> int:
    """Where the type's name before the base64 starts, or `at` if there is none."""
    floor = max(floor, at - 2 * _LONGEST_TYPE)
    before = plain[floor:at].rstrip(" \t\r\n>,;")
    word = before[before.rfind(" ") + 1 :]
    if word not in BY_NAME:
        name = _ENDS_IN_TYPE.search(word)
        if name is None:
            return at
        word = name[0]
    return floor + len(before) - len(word)


def _read(plain: str, at: int) -> tuple[PublicKey | KeyFormatError, int, bool]:
    """The key, where it ends, and whether it ends in a word. Rows are added until it is whole."""
    piece = next(_PIECE.finditer(plain, at))
    encoded, end = piece[0], piece.end()
    key = _decoded(encoded)
    if isinstance(key, PublicKey):
        return key, end, False
    position = end
    for _ in range(_MAX_PIECES):
        more = _NEXT_PIECE.match(plain, position)
        if more is None or (len(encoded) > 8 and _HEAD.match(more[1])):
            break
        encoded, position = encoded + more[1], more.end()
        if len(encoded) % 4 == 0:
            longer = _decoded(encoded)
            if isinstance(longer, PublicKey) or longer.cause is not key.cause:
                return longer, position, bool(_WORD.fullmatch(more[1]))
    return key, end, False


def _decoded(encoded: str) -> PublicKey | KeyFormatError:
    try:
        return decode_key(decode_base64(encoded))
    except KeyFormatError as error:
        return error.with_traceback(None)
