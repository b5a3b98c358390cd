"""A public key as routers print it: DER, in groups of eight hex digits."""

import re
from collections.abc import Iterator

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.errors import KeyFormatError
from sshart.keys.containers import read_der

# A SEQUENCE and its length, then the SEQUENCE of an algorithm or the INTEGER of a modulus.
_START = re.compile(
    r"30(?<!\w30)(?:82[0-9A-Fa-f]{4}\s{1,80}(?:300[Dd]|3082|028[12])|81[0-9A-Fa-f]{2}(?:30|02)"
    r"|[2-7][0-9A-Fa-f]30[01][0-9A-Fa-f])"
)
_GROUP = re.compile(r"([0-9A-Fa-f]{8}|(?:[0-9A-Fa-f]{2}){1,3})(?!\w)[\s>]{0,200}")
# An X.509 certificate starts like a DSA key, but with its version.
_CERTIFICATE = re.compile("3082[0-9a-f]{4}3082[0-9a-f]{4}(?:a003|02)")
# No digest starts like a key and has so many groups.
_FEWEST_GROUPS = 9


def router_keys(plain: str) -> Iterator[Placed]:
    """Each such key, or a doubt where its groups do not make one."""
    done = 0
    for start in _START.finditer(plain):
        if start.start() < done:
            continue
        groups: list[str] = []
        position = start.start()
        missing = 2 * _encoded_size("".join(start[0].split()))
        while missing > 0 and (group := _GROUP.match(plain, position)):
            groups.append(group[1])
            missing -= len(group[1])
            position, done = group.end(), group.end(1)
        digits = "".join(groups).lower()
        if len(groups) >= _FEWEST_GROUPS and not _CERTIFICATE.match(digits):
            yield Placed(start.start(), done, _decoded(bytes.fromhex(digits)))


def _encoded_size(digits: str) -> int:
    """The size in bytes of the DER value that starts with these hex digits."""
    head = bytes.fromhex(digits)
    if head[1] < 0x80:
        return 2 + head[1]
    end = 2 + head[1] - 0x80
    return end + int.from_bytes(head[2:end])


def _decoded(der: bytes) -> Claimed | UnreadablePart:
    try:
        key = read_der(der)
    except KeyFormatError as error:
        return UnreadablePart(error.with_traceback(None))
    if key is None:
        return UnreadablePart(KeyFormatError("the key in groups of hex is damaged or cut short"))
    return Claimed.of(key)
