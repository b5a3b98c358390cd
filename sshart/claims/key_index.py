"""Finding the items of a claim that name a key, in whichever spelling."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from sshart.art.picture import Picture
from sshart.claims import ec2
from sshart.claims.claim import Claim, Claimed
from sshart.fast_base64 import b64decode
from sshart.fingerprint import DIGEST_SIZES, HASHES, Fingerprint, HashName
from sshart.keys.key import PublicKey
from sshart.keys.types import RSA

WEAK_HASHES = ("md5", "sha1")


def naming(claim: Claim) -> Callable[[PublicKey | Fingerprint], bool]:
    """A quick test of whether the claim names a key by a whole digest, for anyone at all."""
    index = KeyIndex(claim.items)
    return lambda key: bool(index.naming(Claimed(key)))


def spellings(item: Claimed, hash: HashName) -> Iterator[Fingerprint]:
    """The item's fingerprints in one hash: OpenSSH's first, then those that other tools show."""
    value = item.value
    if isinstance(value, Fingerprint) and value.hash == hash:
        yield value
    elif isinstance(value, PublicKey):
        yield value.fingerprint(hash)
        if value.certificate:
            yield Fingerprint.of(b64decode(str(value).split()[1]), hash)
        if hash == "md5" and value.type is RSA:
            yield from ec2.of_imported_key(value)
        if item.ec2_fingerprint and item.ec2_fingerprint.hash == hash:
            yield item.ec2_fingerprint


def is_strong(item: Claimed) -> bool:
    """Whether it is more than an MD5 or a SHA-1."""
    return not isinstance(item.value, Fingerprint) or item.value.hash not in WEAK_HASHES


def distinct(items: Sequence[Claimed]) -> list[Claimed]:
    """Each key once for each host. A log gives a key and its fingerprint too: the key stays."""
    kept: dict[tuple[object, ...], Claimed] = {}
    for item in items:
        name = item.identity, item.hosts, item.sshfp_type
        earlier = kept.setdefault(name, item)
        if item.is_labelled > earlier.is_labelled or (item.types and not earlier.types):
            kept[name] = item
    hashes = {item.value.hash for item in items if isinstance(item.value, Fingerprint)}
    if not hashes:
        return list(kept.values())
    for item in items:
        if isinstance(item.value, PublicKey):
            for fingerprint in (each for hash in hashes for each in spellings(item, hash)):
                # An SSHFP record stays beside its key, since its type number may be wrong.
                kept.pop((fingerprint, item.hosts, None), None)
    return list(kept.values())


class KeyIndex:
    """Keys and fingerprints, ready for any number of look-ups."""

    def __init__(self, items: Iterable[Claimed]) -> None:
        self.items = list(items)
        self.pictures: list[Claimed] = []
        # Keys and fingerprints, by the types that they may have.
        self.by_types: dict[tuple[str, ...], list[Claimed]] = defaultdict(list)
        self.has_sshfp = False
        self._by_identity: dict[object, list[Claimed]] = defaultdict(list)
        self._hashes: set[HashName] = set()
        self._keys_by_hash: dict[str, dict[Fingerprint, list[Claimed]]] = {}
        for item in self.items:
            if isinstance(item.value, Picture):
                self.pictures.append(item)
                continue
            if isinstance(item.value, Fingerprint):
                self._hashes.add(item.value.hash)
                self.has_sshfp = self.has_sshfp or item.sshfp_type is not None
            self._by_identity[item.identity].append(item)
            self.by_types[item.types].append(item)

    def naming(self, other: Claimed) -> list[Claimed]:
        """The items that name the same key as `other`, by a whole digest or the key itself."""
        found = list(self._by_identity.get(other.identity, ()))
        if isinstance(other.value, Fingerprint):
            return found + self._keys_in(other.value.hash).get(other.value, [])
        for hash in self._hashes:
            for fingerprint in spellings(other, hash):
                found += self._by_identity.get(fingerprint, ())
        return found

    def _keys_in(self, hash: HashName) -> dict[Fingerprint, list[Claimed]]:
        if hash not in self._keys_by_hash:
            keys = defaultdict(list)
            for item in self.items:
                if isinstance(item.value, PublicKey):
                    for fingerprint in spellings(item, hash):
                        keys[fingerprint].append(item)
            self._keys_by_hash[hash] = keys
        return self._keys_by_hash[hash]

    def shortened_hash(self, other: Claimed) -> str | None:
        """The hash of `other` of which an item is only the start, and passes for a shorter one."""
        for short in self._hashes:
            size = DIGEST_SIZES[short]
            for hash in HASHES:
                whole = next(spellings(other, hash), None) if DIGEST_SIZES[hash] > size else None
                if whole and Fingerprint(short, whole.digest[:size]) in self._by_identity:
                    return hash
        return None
