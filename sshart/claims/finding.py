"""Finding the keys in any text. A key's base64 names its own type, so no layout need be known.

`plain` is always a text that has been through plain.plain_text, and offsets refer to that.
"""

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
# How a key's base64 starts, as in `AAAAC3NzaC`: it encodes a length under 128, and then the first
# letters of ssh-, ecdsa-, sk-, rsa- or webauthn-.
_HEAD = re.compile("AAAA[A-Za-f](?:[HXn3](?:NzaC|NrL[WX]|JzYS|dlYm)|[GWm2]VjZH)")
# AAAA at the start of a word. The look-behind comes last, since `re` searches many times faster
# for a pattern that starts with literal text.
_RUN_OF_A = re.compile(rf"AAAA(?<!{_BASE64}AAAA)")
# What an editor, a mail, a table or a program's source puts between the rows of one key.
_BETWEEN_ROWS = r"""[ \t"'\\+|]{0,200}+[\r\n][\s>|"']{0,200}+|[ \t]{1,20}+"""
# The starts that _RUN_OF_A misses, and that only a type's name before them gives away:
# - `ssh-rsaAAAAB3...`, which has lost its space;
# - `ssh-rsa AA` with `AAB3...` on the next line;
# - `ssh-rsa AAAB3...`, which is damaged. It takes 65 characters, and not exactly 86, to rule out a
#   fingerprint: SHA-256 has 64 in hex, and SHA-512 has 86 in base64.
_ODD_HEAD = (
    rf"(?:(?=AAAA)|[ \t]++(?!AAAA)(?=A(?:(?:{_BETWEEN_ROWS})?A){{3}}"
    rf"|(?!{_BASE64}{{86}}(?!{_BASE64})){_BASE64}{{65}}))"
)
_BEFORE_ODD_HEAD = [
    re.compile(name + _ODD_HEAD) for name in ("ssh-(?:rsa|dss|ed25519)", "-nistp(?:256|384|521)")
]
_PIECE = re.compile(f"{_BASE64}*+={{0,2}}")
# The next row of a wrapped key. It is not a short word before a type's name, as `web` is in
# `web ssh-rsa`: that is the next line's host. Nor is it the start of `root@web` or `web.example`.
_NEXT_PIECE = re.compile(
    rf"(?:{_BETWEEN_ROWS})(?!{_BASE64}{{1,19}}+[ \t]++(?:{_TYPE_NAME}))"
    rf"({_BASE64}++={{0,2}}+|={{1,2}}+)(?![\w@:-]|[.,]\w)"
)
# A row that may be an ordinary word, such as `and`, `RSA` or `web1`.
_WORD = re.compile("(?:[A-Z]?[a-z]*|[A-Z]*)[0-9]*")
# How many rows are tried, so that a truncated key does not draw in all the text after it. The
# largest RSA key has under 2,800 characters, so it fits even in rows of seven.
_MAX_PIECES = 400
# The marker and the host field before a key, as on a known_hosts line. They may be in quotes, or
# in Nix's form, `"web".publicKey = "`.
_HOST_FIELD = re.compile(
    r"(?:(@cert-authority|@revoked)\s+)?([\w\[\]*?!.,:-]++)?(?:\"\.\w+)?[\s\"':=]*+\Z"
)
# How far before a key its host field is looked for, since one line may hold thousands of keys.
_REACH = 400


class FoundKey(NamedTuple):
    """A key, or a damaged one, on a line of any text."""

    line: int
    key: PublicKey | None
    # Why the key could not be read. It never quotes the text.
    problem: str = ""
    # `@cert-authority` or `@revoked`, if that stands before the host field.
    marker: str = ""
    # The word before the key, which may be a host field.
    hosts: str = ""


def keys_outside_comments(text: str) -> list[FoundKey]:
    """Return the public keys of any text in order, damaged ones too, for an audit of a file.

    Each has the marker and the word that stand before it, in case its line is a known_hosts line.
    Keys on lines that start with # are left out, and so is anything inside a private key.
    """
    plain = without_comment_lines(plain_text(text))
    # A block's label, such as `BEGIN OPENSSH PRIVATE KEY`, is within its first 40 characters.
    secret = [span for span in containers(plain) if "PRIVATE" in plain[span[0] : span[0] + 40]]
    keys = []
    for start, end, found in with_lines(plain, keys_in_text(blanked(plain, secret))):
        before = plain[line_start(plain, start, max(0, start - _REACH)) : start]
        marker, hosts = next(_HOST_FIELD.finditer(before)).groups("")
        if isinstance(found, UnreadablePart):
            # An empty span is no damaged key. It only warns that the key before it ends in a word.
            if start < end:
                keys.append(FoundKey(found.line, None, str(found.error)))
        elif isinstance(found.value, PublicKey):
            keys.append(FoundKey(found.line, found.value, "", marker, hosts.rstrip(":")))
    return keys


def search(plain: str) -> list[Placed]:
    """Return all the keys, fingerprints and unreadable parts of a text, in order and with lines.

    Only SSHFP records and entries of PuTTY's cache come with a host, since their own syntax names
    one. Whose the other keys are is decided later, from the form of the whole text.
    """
    # Each step hides what it has read from the next, so that no part of a key passes for a digest.
    spans = containers(plain)
    found = [placed for start, end in spans for placed in _keys_in_block(plain, start, end)]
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
    """Yield each key in OpenSSH's base64, even if it is wrapped, and an UnreadablePart if damaged.

    A key's span starts at its type's name, if one stands before the base64.

    A key that lost its last three characters is made whole by a next line that starts with `and`.
    So a key whose last row looks like a word is followed by an UnreadablePart with an empty span.
    """
    done = 0
    for at in _possible_starts(plain):
        if at < done:
            continue
        start = _type_before(plain, at, done)
        # With no type's name before it, base64 counts only if it starts as a key's does.
        if start == at and not _HEAD.match(plain, at):
            continue
        key, done, ends_in_word = _read_wrapped_key(plain, at)
        yield Placed(
            start, done, Claimed.of(key) if isinstance(key, PublicKey) else UnreadablePart(key)
        )
        if ends_in_word and isinstance(key, PublicKey):
            cause = "the key is truncated, or wrapped over several lines with a word for its last"
            yield Placed(done, done, UnreadablePart(InputError(cause)))


def with_lines(plain: str, found: Iterable[Placed]) -> list[Placed]:
    """Return the finds sorted by their place in the text, each with its line number filled in."""
    numbered, line, counted = [], 0, 0
    for placed in sorted(found, key=lambda placed: placed.start):
        line += plain.count("\n", counted, placed.start)
        counted = placed.start
        numbered.append(placed._replace(found=placed.found._replace(line=line)))
    return numbered


def _keys_in_block(plain: str, start: int, end: int) -> Iterator[Placed]:
    """Yield the key of the PEM, RFC 4716 or PuTTY block at this span, or an UnreadablePart.

    A private key yields its public half. X.509 certificates and PGP keys yield nothing, since they
    are not SSH keys.
    """
    if plain.startswith(("BEGIN CERTIFICATE", "BEGIN PGP PUBLIC KEY"), start):
        return
    text = "\n".join(filter(None, map(tidy, re.split("[\r\n]", plain[start:end]))))
    # The span leaves out the dashes before BEGIN and after the closing label.
    if text.startswith("BEGIN"):
        text = f"-----{text}-----\n"
    entries, problems = parse_keys(text)
    for entry in entries:
        # EC2 shows a hash of the private key for an RSA pair that it made, so take that hash now.
        ec2_fingerprint = ec2.of_key_made_by_aws(text) if entry.key.type is RSA else None
        item = Claimed.of(entry.key)._replace(ec2_fingerprint=ec2_fingerprint)
        yield Placed(start, end, item)
    if not entries:
        cause = problems[0].cause if problems else Cause.DAMAGED.value
        yield Placed(start, end, UnreadablePart(InputError(cause)))


def _possible_starts(plain: str) -> Iterator[int]:
    """Return the offsets at which a key's base64 may start, in ascending order.

    These are each word that starts with AAAA, and the end of each type's name that is followed by a
    joined, wrapped or damaged start, as in `ssh-rsaAAAAB3...`.
    """
    return merge(
        (run.start() for run in _RUN_OF_A.finditer(plain)),
        *((name.end() for name in pattern.finditer(plain)) for pattern in _BEFORE_ODD_HEAD),
    )


def _type_before(plain: str, at: int, floor: int) -> int:
    """Return the offset of the type's name, such as `ssh-rsa`, before the base64 at `at`.

    Returns `at` if there is none. The name may be on the line above, or joined to other text, as in
    `key="ssh-rsa`. The search goes back no further than `floor`, where the previous key ended.
    """
    floor = max(floor, at - 2 * _LONGEST_TYPE)
    before = plain[floor:at].rstrip(" \t\r\n>,;")
    word = before[before.rfind(" ") + 1 :]
    if word not in BY_NAME:
        name = _ENDS_IN_TYPE.search(word)
        if name is None:
            return at
        word = name[0]
    return floor + len(before) - len(word)


def _read_wrapped_key(plain: str, at: int) -> tuple[PublicKey | KeyFormatError, int, bool]:
    """Decode the base64 that starts at `at`, adding the rows after it until the key is whole.

    Returns the key or the error, the offset of its end, and whether its last added row looks like
    an ordinary word, and so may be no part of the key. If no rows make it whole, the error and the
    end are those of the first row alone.
    """
    piece = next(_PIECE.finditer(plain, at))
    encoded, end = piece[0], piece.end()
    key = _decoded(encoded)
    if isinstance(key, PublicKey):
        return key, end, False
    position = end
    for _ in range(_MAX_PIECES):
        more = _NEXT_PIECE.match(plain, position)
        # A row that starts as a key does is the next key, and must not complete a truncated one.
        if more is None or _HEAD.match(more[1]):
            break
        encoded, position = encoded + more[1], more.end()
        if len(encoded) % 4 == 0:
            longer = _decoded(encoded)
            # Another cause means that the key is now whole but unusable, as with too few bits.
            if isinstance(longer, PublicKey) or longer.cause is not key.cause:
                return longer, position, bool(_WORD.fullmatch(more[1]))
    return key, end, False


def _decoded(encoded: str) -> PublicKey | KeyFormatError:
    """Return the key that this base64 encodes. An error is returned instead of being raised."""
    try:
        return decode_key(decode_base64(encoded))
    except KeyFormatError as error:
        return error.with_traceback(None)
