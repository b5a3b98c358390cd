"""PuTTY's cache of host keys: the file `sshhostkeys`, and an export of its registry key.

An entry has the form TYPE@PORT:HOST, then the key's numbers in hex.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from sshart.causes import Cause
from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.vocabulary import host_name
from sshart.errors import KeyFormatError
from sshart.keys import types, wire
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey

_ENTRY = re.compile(
    r'(?<![^\s"])"?(?P<type>[a-z][a-z0-9-]{2,40})@(?P<port>[0-9]{1,5}):(?P<host>[^\s"]{1,300})'
    r'(?:"="| |\s+REG_SZ\s+)(?P<numbers>(?:nistp[0-9]{3},)?0x[^\s"]*)"?'
)
# The `@22:` of an entry. Most texts have none, and this is much faster to search for than _ENTRY.
_CLUE = re.compile(r"@[0-9]{1,5}:")
_NUMBER = re.compile("0x[0-9a-fA-F]{1,4096}")
# The field and the curve's constant of Ed25519 (RFC 8032, 5.1).
_PRIME = 2**255 - 19
_D = -121665 * pow(121666, -1, _PRIME)


def is_putty_cache(text: str) -> bool:
    """Whether the text has entries of PuTTY's cache."""
    return next(cached_keys(text), None) is not None


def cached_keys(plain: str) -> Iterator[Placed]:
    """Yield the key of each entry of PuTTY's cache in the text, with its host as in known_hosts.

    A damaged entry yields an UnreadablePart. So does a type that ssh cannot pin, such as Ed448, but
    that part is marked as harmless.
    """
    if not _CLUE.search(plain):
        return
    for entry in _ENTRY.finditer(plain):
        # The registry spells some characters of a name with a % escape.
        hosts = host_name(f"[{unquote(entry['host'])}]:{entry['port']}")
        found: Claimed | UnreadablePart
        try:
            found = Claimed.of(_key(entry["type"], entry["numbers"].split(",")), hosts)
        except KeyFormatError as error:
            is_harmless = error.cause is Cause.UNKNOWN_TYPE
            found = UnreadablePart(error.with_traceback(None), hosts, is_harmless=is_harmless)
        yield Placed(*entry.span(), found)


def _key(type_name: str, words: list[str]) -> PublicKey:
    """Return the public key of an entry, from PuTTY's name for its type and its numbers.

    `words` are the numbers in hex, such as `0x10001`, after the curve's name for ECDSA. Raises
    KeyFormatError if the entry is damaged, or of a type that ssh cannot pin.
    """
    if type_name.startswith("opensshcert-"):
        raise KeyFormatError(
            Cause.UNKNOWN_TYPE, "this entry is a certificate, which ssh never pins"
        )
    curve = words.pop(0) if words[0].startswith("nistp") else ""
    if not all(map(_NUMBER.fullmatch, words)):
        raise _damaged()
    numbers = [int(word, 16) for word in words]
    match type_name, numbers:
        # An RSA modulus is always odd. One that was cut short is even half of the time.
        case "rsa2", [_, modulus] if modulus % 2:
            name, fields = types.RSA.name, b"".join(map(wire.number, numbers))
        case "dss", [_, _, _, _]:
            name, fields = types.DSA.name, b"".join(map(wire.number, numbers))
        case "ssh-ed25519", [x, y]:
            name, fields = type_name, wire.string(_ed25519_point(x, y))
        case _, [x, y] if curve and type_name == f"ecdsa-sha2-{curve}":
            name, fields = type_name, wire.string(curve.encode()) + _ecdsa_point(curve, x, y)
        # PuTTY's `rsa` is an SSH-1 key.
        case "ssh-ed448" | "rsa", _:
            raise KeyFormatError(
                Cause.UNKNOWN_TYPE, "OpenSSH has no such type of key as this entry"
            )
        case _:
            raise _damaged()
    return decode_key(wire.string(name.encode()) + fields)


def _ed25519_point(x: int, y: int) -> bytes:
    """Return the 32 bytes of the Ed25519 key with these coordinates (RFC 8032, 5.1.2).

    Raises KeyFormatError unless the point is on the curve. The bytes keep only y and one bit of x,
    so a damaged entry would otherwise pass for a sound key.
    """
    is_on_curve = (y * y - x * x - 1 - _D * x * x * y * y) % _PRIME == 0
    if not is_on_curve or max(x, y) >= _PRIME:
        raise _damaged()
    return (y | (x & 1) << 255).to_bytes(types.ED25519_SIZE, "little")


def _ecdsa_point(curve: str, x: int, y: int) -> bytes:
    """Return an ECDSA point as an SSH key holds it: a string of the byte 4, x and y.

    Raises KeyFormatError if a coordinate is too large for the curve, which is named as `nistp256`.
    """
    size = (int(curve.removeprefix("nistp")) + 7) // 8
    if max(x, y).bit_length() > 8 * size:
        raise _damaged()
    return wire.string(b"\4" + x.to_bytes(size) + y.to_bytes(size))


def _damaged() -> KeyFormatError:
    """Return the error for an entry whose numbers do not make a key."""
    return KeyFormatError("the entry of PuTTY's cache is damaged or cut short")
