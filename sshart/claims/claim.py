"""Reading a claim: a fingerprint, a listing, a console log, a key or a picture."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.claims.items import ANY_HOST, Claimed, Doubt, Origin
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
    # The names that the text has keys for, though it cannot be told which.
    unclear: frozenset[str] = frozenset()

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture) -> "Claim":
        return cls((Claimed.of(value),))

    def named_among(self, names: Iterable[str]) -> "Claim":
        """Labels become hosts as soon as one of them is a host's name, or its first part."""
        meant = defaultdict(list)
        for name in dict.fromkeys(names):
            for label in _spellings(name):
                meant[label].append(name)
        labels = {item.label: item.label.split(",") for item in self.items if item.label}
        if all(meant.keys().isdisjoint(words) for words in labels.values()):
            return self
        # A host that has a label under its whole name does not need one under its first part.
        whole = {word for words in labels.values() for word in words}
        fields = {
            label: ",".join([*words, *(n for w in words for n in meant[w] if n not in whole)])
            for label, words in labels.items()
        }
        items = (i._replace(hosts=fields[i.label]) if i.label else i for i in self.items)
        return self._replace(items=tuple(items))

    def doubt_of_owner(self, names: Collection[str]) -> InputError | None:
        """Why the keys without a host cannot count for a host with these names, if so."""
        spellings = (label for name in names for label in (ANY_HOST, *_spellings(name)))
        if self.unclear.isdisjoint(spellings):
            return None
        return InputError(
            "the claim has the keys of several hosts, and its layout does not show which is whose",
            "give one host's part of it alone, or a line for each key: HOST FINGERPRINT",
        )


def _spellings(name: str) -> set[str]:
    return {name, name.partition(".")[0]}


def parse_claim(text: str, name: str = "the claim", *, users: bool = False) -> Claim:
    """Keys and fingerprints in the text; pictures only if it holds nothing better.

    Keys that a log gives for users are left out, unless `users`.
    """
    if whole := _whole_fingerprint(text):
        return Claim.of(whole)
    # A lone fingerprint need not pay for compiling the patterns.
    from sshart.claims.reading import read_items

    items, doubts, source, revoked_for, unclear = read_items(text, name, users=users)
    return Claim(items, doubts[0].error if doubts else None, doubts, source, revoked_for, unclear)


def _whole_fingerprint(text: str) -> Fingerprint | None:
    """The text as one fingerprint in a loose spelling."""
    # Several MD5s in hex would pass for one longer digest.
    if len(text) < _LONGEST_FINGERPRINT and list(map(len, text.split())) not in _SEVERAL_MD5S:
        with suppress(InputError):
            fingerprint = Fingerprint.parse(text)
            if not fingerprint.digest.startswith(_STARTS_OF_KEYS):
                return fingerprint
    return None
