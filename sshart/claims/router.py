"""Reading a public key as routers print it: DER in groups of hex, `30820122 300D0609 ...`."""

import re
from collections.abc import Iterator

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.errors import KeyFormatError
from sshart.keys.containers import read_der

# How a key in DER starts, as in `30820122 300D`: a SEQUENCE and its length, and then the SEQUENCE
# of an algorithm or the INTEGER of a modulus.
_START = re.compile(
    r"30(?<!\w30)(?:82[0-9A-Fa-f]{4}\s{1,80}(?:300[Dd]|3082|028[12])|81[0-9A-Fa-f]{2}(?:30|02)"
    r"|[2-7][0-9A-Fa-f]30[01][0-9A-Fa-f])"
)
_GROUP = re.compile(r"([0-9A-Fa-f]{8}|(?:[0-9A-Fa-f]{2}){1,3})(?!\w)[\s>]{0,200}")
# An X.509 certificate starts like a DSA key, but with its version.
_CERTIFICATE = re.compile("3082[0-9a-f]{4}3082[0-9a-f]{4}(?:a003|02)")
# A SHA-256 that is written as `3081a130 0de8314c ...` starts like a key, but has only eight groups.
_FEWEST_GROUPS = 9


def router_keys(plain: str) -> Iterator[Placed]:
    """Yield each key in groups of hex, or an UnreadablePart if its groups do not make a key.

    Groups are collected until the length that the DER's header gives is reached. X.509
    certificates, which start much like a key, are passed over.
    """
    done = 0
    for start in _START.finditer(plain):
        if start.start() < done:
            continue
        groups: list[str] = []
        position = start.start()
        digits_missing = 2 * _encoded_size("".join(start[0].split()))
        while digits_missing > 0 and (group := _GROUP.match(plain, position)):
            groups.append(group[1])
            digits_missing -= len(group[1])
            position, done = group.end(), group.end(1)
        digits = "".join(groups).lower()
        if len(groups) >= _FEWEST_GROUPS and not _CERTIFICATE.match(digits):
            yield Placed(start.start(), done, _decoded(bytes.fromhex(digits)))


def _encoded_size(digits: str) -> int:
    """Return the size in bytes, header included, of the DER value that starts with these digits.

    The second byte is the length if it is under 0x80. Otherwise it is 0x80 plus the number of bytes
    that hold the length.
    """
    head = bytes.fromhex(digits)
    if head[1] < 0x80:
        return 2 + head[1]
    end = 2 + head[1] - 0x80
    return end + int.from_bytes(head[2:end])


def _decoded(der: bytes) -> Claimed | UnreadablePart:
    """Return an item for the public key in this DER, or an UnreadablePart if it is damaged."""
    try:
        key = read_der(der)
    except KeyFormatError as error:
        return UnreadablePart(error.with_traceback(None))
    if key is None:
        return UnreadablePart(KeyFormatError("the key in groups of hex is damaged or cut short"))
    return Claimed.of(key)
