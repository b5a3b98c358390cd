"""Reading a claim: a fingerprint, a listing, a console log, a key or a picture."""

from contextlib import suppress
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.claims.items import Claimed, Doubt, Origin
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey

__all__ = ["Claim", "Claimed", "parse_claim"]

_LONGEST_FINGERPRINT = 1000
_SEVERAL_MD5S = [[size] * count for size in (32, 47) for count in (2, 3, 4)]
# A key's first row would pass for a SHA-384 and be printed. In PKCS#8 it is all of an Ed25519 key.
_STARTS_OF_KEYS = (b"\x30\x2e\x02\x01", b"\0\0\0\x0bssh", b"\0\0\0\7ssh")


class Claim(NamedTuple):
    items: tuple[Claimed, ...]
    # A shortened fingerprint or damaged key beside the items, which might have been the one meant.
    doubt: InputError | None = None
    # The first such part for each host.
    doubts: tuple[Doubt, ...] = ()
    source: Origin = Origin.HANDED_OVER
    # The host fields of the keys that were left out, since the text revokes them.
    revoked_for: tuple[str, ...] = ()

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture) -> "Claim":
        return cls((Claimed.of(value),))


def parse_claim(text: str, name: str = "the claim", *, users: bool = False) -> Claim:
    """Keys and fingerprints in the text; pictures only if it holds nothing better.

    Keys that a log gives for users are left out, unless `users`.
    """
    if whole := _whole_fingerprint(text):
        return Claim.of(whole)
    # A lone fingerprint need not pay for compiling the patterns.
    from sshart.claims.reading import read_items

    items, doubts, source, revoked_for = read_items(text, name, users=users)
    return Claim(items, doubts[0].error if doubts else None, doubts, source, revoked_for)


def _whole_fingerprint(text: str) -> Fingerprint | None:
    """The text as one fingerprint in a loose spelling."""
    # Several MD5s in hex would pass for one longer digest.
    if len(text) < _LONGEST_FINGERPRINT and list(map(len, text.split())) not in _SEVERAL_MD5S:
        with suppress(InputError):
            fingerprint = Fingerprint.parse(text)
            if not fingerprint.digest.startswith(_STARTS_OF_KEYS):
                return fingerprint
    return None
