"""Finding the items of a claim that stand for a given key, however each is written.

An item (Claimed) is a key, a fingerprint or a picture. An item "names" a key if it is that key, or
a whole fingerprint of it. A picture names no key, since different keys can draw one picture.
"""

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
    """Return a fast test of whether a key or a fingerprint occurs in the claim, for any host.

    Commands that find, remove or revoke a key use it to pick out the keys that the user means.
    """
    index = KeyIndex(claim.items)
    return lambda key: bool(index.naming(Claimed(key)))


def spellings(item: Claimed, hash: HashName) -> Iterator[Fingerprint]:
    """Yield the item's fingerprints in one hash: OpenSSH's first, then those that other tools show.

    The others are the hash of a whole certificate, and EC2's fingerprints of an RSA key. A picture
    yields nothing, and nor does a fingerprint in another hash.
    """
    value = item.value
    if isinstance(value, Fingerprint) and value.hash == hash:
        yield value
    elif isinstance(value, PublicKey):
        yield value.fingerprint(hash)
        if value.certificate:
            # OpenSSH hashes only the key inside a certificate. Some tools hash all of it.
            yield Fingerprint.of(b64decode(str(value).split()[1]), hash)
        if hash == "md5" and value.type is RSA:
            yield from ec2.of_imported_key(value)
        if item.ec2_fingerprint and item.ec2_fingerprint.hash == hash:
            yield item.ec2_fingerprint


def is_strong(item: Claimed) -> bool:
    """Whether the item is anything but an MD5 or SHA-1 fingerprint, which are weak evidence."""
    return not isinstance(item.value, Fingerprint) or item.value.hash not in WEAK_HASHES


def distinct(items: Sequence[Claimed]) -> list[Claimed]:
    """Return the items without repeats, so that each key counts once for each host field.

    Of two equal items, one with a label or a type is preferred. A console log gives both a key and
    its fingerprint, and then only the key is kept.
    """
    kept: dict[tuple[object, ...], Claimed] = {}
    for item in items:
        identity = item.identity, item.hosts, item.sshfp_type
        earlier = kept.setdefault(identity, item)
        adds_label = item.is_labelled and not earlier.is_labelled
        adds_type = item.types and not earlier.types
        if adds_label or adds_type:
            kept[identity] = item
    # Now drop each fingerprint whose whole key is there for the same hosts.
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
    """Items, indexed so that those which name a given key are found without a scan."""

    def __init__(self, items: Iterable[Claimed]) -> None:
        """Index the keys and fingerprints by identity and by type, and set the pictures aside."""
        self.items = list(items)
        self.pictures: list[Claimed] = []
        # Keys and fingerprints, by the types that they may have.
        self.by_types: dict[tuple[str, ...], list[Claimed]] = defaultdict(list)
        self.has_sshfp = False
        self._by_identity: dict[object, list[Claimed]] = defaultdict(list)
        # The hashes that the fingerprints among the items use.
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
        """Return the items that stand for the same key as `other`, a key or a fingerprint.

        A key finds itself and its fingerprints in any hash. A fingerprint finds itself and its key.
        """
        found = list(self._by_identity.get(other.identity, ()))
        if isinstance(other.value, Fingerprint):
            return found + self._keys_by_fingerprint(other.value.hash).get(other.value, [])
        for hash in self._hashes:
            for fingerprint in spellings(other, hash):
                found += self._by_identity.get(fingerprint, ())
        return found

    def _keys_by_fingerprint(self, hash: HashName) -> dict[Fingerprint, list[Claimed]]:
        """Return the index's whole keys by their fingerprints in this hash.

        The table is built on first use, since most runs need only one of the five hashes.
        """
        if hash not in self._keys_by_hash:
            keys = defaultdict(list)
            for item in self.items:
                if isinstance(item.value, PublicKey):
                    for fingerprint in spellings(item, hash):
                        keys[fingerprint].append(item)
            self._keys_by_hash[hash] = keys
        return self._keys_by_hash[hash]

    def shortened_hash(self, other: Claimed) -> str | None:
        """Return the name of a hash, if an item is only the start of `other`'s digest in that hash.

        The first 32 hex digits of a SHA-256 are read as a whole MD5. For such an item this returns
        "sha256", so that it is reported as shortened and not as another key. Otherwise it returns
        None.
        """
        # `_hashes` are the hashes that the index's fingerprints were read as.
        for short in self._hashes:
            size = DIGEST_SIZES[short]
            for hash in HASHES:
                if DIGEST_SIZES[hash] <= size:
                    continue
                whole = next(spellings(other, hash), None)
                if whole and Fingerprint(short, whole.digest[:size]) in self._by_identity:
                    return hash
        return None
