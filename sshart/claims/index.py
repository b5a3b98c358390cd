"""Which items of a claim name a key, and which speak against it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from sshart.claims import ec2
from sshart.claims.claim import Claim
from sshart.claims.items import Claimed
from sshart.fingerprint import DIGEST_SIZES, Fingerprint
from sshart.keys.key import PublicKey
from sshart.keys.types import RSA

WEAK_HASHES = ("md5", "sha1")


def naming(claim: Claim) -> Callable[[PublicKey], bool]:
    """A quick test of whether the claim names a key by a whole digest, for anyone at all."""
    index = ItemIndex(claim.items)
    return lambda key: bool(index.naming(key))


def spellings(key: PublicKey, hash: str) -> Iterator[Fingerprint]:
    """OpenSSH's fingerprint, then any other under which the key is known."""
    yield key.fingerprint(hash)
    if hash == "md5" and key.type is RSA:
        yield from ec2.of_imported_key(key)


def is_strong(item: Claimed) -> bool:
    return not isinstance(item.value, Fingerprint) or item.value.hash not in WEAK_HASHES


class ItemIndex:
    def __init__(self, items: Iterable[Claimed]) -> None:
        self.pictures: list[Claimed] = []
        # Keys and fingerprints, by the types that they may have.
        self.by_types: dict[tuple[str, ...], list[Claimed]] = defaultdict(list)
        self.first_strong: dict[tuple[str, ...], Claimed] = {}
        self._by_name: dict[bytes | Fingerprint, list[Claimed]] = defaultdict(list)
        self._hashes: set[str] = set()
        for item in items:
            if isinstance(item.value, PublicKey):
                self._by_name[item.value.blob].append(item)
            elif isinstance(item.value, Fingerprint):
                self._by_name[item.value].append(item)
                self._hashes.add(item.value.hash)
            else:
                self.pictures.append(item)
                continue
            self.by_types[item.types].append(item)
            if is_strong(item):
                self.first_strong.setdefault(item.types, item)

    def naming(self, key: PublicKey) -> list[Claimed]:
        found = list(self._by_name.get(key.blob, ()))
        for hash in self._hashes:
            for fingerprint in spellings(key, hash):
                found += self._by_name.get(fingerprint, ())
        return found

    def shortening(self, key: PublicKey) -> list[Claimed]:
        """Items that only look whole: the first 16 or 20 bytes of a longer digest of the key."""
        return [
            item
            for short in self._hashes
            for hash, size in DIGEST_SIZES.items()
            if size > DIGEST_SIZES[short]
            for start in [key.fingerprint(hash).digest[: DIGEST_SIZES[short]]]
            for item in self._by_name.get(Fingerprint(short, start), ())
        ]
