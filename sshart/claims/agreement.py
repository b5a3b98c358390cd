"""Holding the keys of one claim against another's. Only whole digests make a match."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import product
from typing import NamedTuple

from sshart.art.picture import Picture, draw
from sshart.art.read import named_hash
from sshart.claims.claim import Claim, Claimed
from sshart.claims.index import ItemIndex, is_strong, spellings
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import HASHES, Fingerprint
from sshart.keys.key import PublicKey
from sshart.keys.types import RSA
from sshart.text import plural

_AWS_NOTE = (
    "if this SHA-1 is EC2's, for a key pair that AWS made, it is a hash of the private key, "
    "which no public key can reproduce"
)
_EC2_NOTES = {
    "md5": "this is EC2's spelling for an imported RSA key: the MD5 of its DER form",
    "sha1": "this is EC2's spelling for an RSA key that AWS made: the SHA-1 of the private key",
}
_LIKELIEST_FIRST = sorted(HASHES, key=lambda hash: hash != "sha256")


class Agreement(StrEnum):
    MATCH = "match"
    MISMATCH = "mismatch"
    PICTURES_AGREE = "pictures-agree"


class Side(NamedTuple):
    picture: Picture
    fingerprint: Fingerprint | None = None
    key: PublicKey | None = None


class Comparison(NamedTuple):
    """The verdict, with the pair that decided it."""

    verdict: Agreement
    left: Side
    right: Side
    note: str = ""

    @property
    def differences(self) -> list[int]:
        return self.left.picture.differences(self.right.picture)


def compare_keys(left: Claim, right: Claim) -> Comparison:
    claims = left, right
    lefts, rights = left.items, right.items
    ways = _ways_to_compare(lefts, rights)
    left_marks = [_marks(item, ways) for item in lefts]
    right_marks = [_marks(item, ways) for item in rights]
    index = {mark: at for at, marks in reversed(list(enumerate(right_marks))) for mark in marks}
    known = {mark for marks in left_marks for mark in marks}
    pairs = [
        (item, rights[index[mark]], mark)
        for item, marks in zip(lefts, left_marks, strict=True)
        if (mark := next((mark for mark in marks if mark in index), None))
    ]
    left_over = [
        item for item, marks in zip(lefts, left_marks, strict=True) if not index.keys() & marks
    ]
    right_over = [
        item for item, marks in zip(rights, right_marks, strict=True) if known.isdisjoint(marks)
    ]
    # A side's damaged part might be the very key that it seems to lack.
    for claim, lacked in zip(claims, (right_over, left_over), strict=True):
        if claim.doubt and lacked:
            raise claim.doubt
    if overruled := _overruled(left, right) or _overruled(right, left)[::-1]:
        note = "a weaker hash agrees, but the stronger one for this type of key does not"
        return _mismatch([overruled[0]], [overruled[1]], note)
    if not left_over or not right_over:
        extra = plural(len({item.value for item in left_over or right_over}), "other key")
        note = f"the {'first' if left_over else 'second'} also names {extra}"
        return _agreement(*pairs[0], note if left_over or right_over else "")
    _refuse_shortened(left_over, right_over)
    _refuse_shortened(right_over, left_over)
    _refuse_other_hashes(left_over, right_over)
    note = "each side holds a key that the other lacks, though some agree" if pairs else ""
    return _mismatch(left_over, right_over, note)


def _overruled(claim: Claim, other: Claim) -> tuple[Claimed, ...]:
    """A strong item of the claim, and a key of its type that the claim names only weakly."""
    if all(map(is_strong, claim.items)):
        return ()
    index = ItemIndex(claim.items)
    keys = [(item, item.value) for item in other.items if isinstance(item.value, PublicKey)]
    for item, key in keys:
        naming = index.naming(key)
        if naming and not any(map(is_strong, naming)):
            for types, rival in index.first_strong.items():
                if key.type.name in types and rival.hosts == naming[0].hosts:
                    if claim.doubt:
                        raise claim.doubt
                    return rival, item
    return ()


class _Mark(NamedTuple):
    """Something that two items can have in common: a digest, or only a board."""

    hash: str
    digest: bytes = b""
    board: str = ""


class _Ways(NamedTuple):
    hashes: list[str]
    boards: bool


def _hashes(item: Claimed) -> Sequence[str]:
    """The hashes in which an item can be compared, likeliest first."""
    if isinstance(item.value, Fingerprint):
        return [item.value.hash]
    if isinstance(item.value, Picture):
        named = named_hash(item.value)
        return [named] if named else HASHES
    return _LIKELIEST_FIRST


def _ways_to_compare(lefts: Sequence[Claimed], rights: Sequence[Claimed]) -> _Ways:
    left, right = ({hash for item in side for hash in _hashes(item)} for side in (lefts, rights))
    if left.isdisjoint(right):
        raise _different_hashes(*(" and ".join(sorted(side)) for side in (left, right)))
    told = [item for item in (*lefts, *rights) if not isinstance(item.value, PublicKey)]
    wanted = {"sha256"} | {hash for item in told for hash in _hashes(item)}
    hashes = sorted(left & right & wanted, key=lambda hash: (hash != "sha256", hash))
    return _Ways(hashes, any(isinstance(item.value, Picture) for item in told))


def _different_hashes(one: str, other: str) -> InputError:
    return InputError(
        f"one side is {one.upper()} and the other {other.upper()}; "
        "different hashes cannot be compared",
        "compare either one with the key itself, or get both in one hash (`sshart show -E`)",
    )


def _refuse_other_hashes(lefts: list[Claimed], rights: list[Claimed]) -> None:
    """Unmatched fingerprints in two hashes may be of one key, unless a side gives both hashes."""
    left, right = (
        Counter((i.types, i.value.hash) for i in side if isinstance(i.value, Fingerprint))
        for side in (lefts, rights)
    )
    for (types, hash), (their_types, their_hash) in product(left, right):
        if (
            (not types or not their_types or set(types) & set(their_types))
            and left[types, hash] > left[types, their_hash]
            and right[their_types, their_hash] > right[their_types, hash]
        ):
            raise _different_hashes(hash, their_hash)


def _marks(item: Claimed, ways: _Ways) -> list[_Mark]:
    hashes = [hash for hash in ways.hashes if hash in _hashes(item)]
    if isinstance(item.value, Picture):
        return [_Mark(hash, board=item.value.board) for hash in hashes]
    fingerprints = [found for hash in hashes for found in _fingerprints(item, hash)]
    if not ways.boards:
        return [_Mark(*fingerprint) for fingerprint in fingerprints]
    return [
        _Mark(fingerprint.hash, board=draw(fingerprint, style=style).board)
        for fingerprint in fingerprints
        for style in ("openssh", "codingame")
    ]


def _fingerprints(item: Claimed, hash: str) -> Iterator[Fingerprint]:
    if isinstance(item.value, Fingerprint):
        yield item.value
    elif isinstance(item.value, PublicKey):
        yield from spellings(item.value, hash)
        if item.ec2_fingerprint and item.ec2_fingerprint.hash == hash:
            yield item.ec2_fingerprint


def _side(item: Claimed, hash: str, digest: bytes = b"") -> Side:
    value = item.value
    if isinstance(value, Picture):
        return Side(value)
    fingerprint = Fingerprint(hash, digest) if digest else next(_fingerprints(item, hash))
    key = value if isinstance(value, PublicKey) else None
    return Side(draw(fingerprint, item.title), fingerprint, key)


def _agreement(left: Claimed, right: Claimed, mark: _Mark, note: str) -> Comparison:
    sides = [_side(item, mark.hash, mark.digest) for item in (left, right)]
    if mark.board:
        sides = [side._replace(picture=side.picture._replace(board=mark.board)) for side in sides]
        return Comparison(Agreement.PICTURES_AGREE, sides[0], sides[1])
    notes = [note] if note else []
    if any(side.key and side.key.fingerprint(mark.hash) != side.fingerprint for side in sides):
        notes.append(_EC2_NOTES[mark.hash])
    return Comparison(Agreement.MATCH, sides[0], sides[1], "; ".join(notes))


def _refuse_shortened(told: list[Claimed], others: list[Claimed]) -> None:
    """The first 16 or 20 bytes of a longer digest look like a whole MD5 or SHA-1."""
    digests = {item.value.digest for item in told if isinstance(item.value, Fingerprint)}
    sizes = {len(digest) for digest in digests}
    for item in others if digests else ():
        if isinstance(item.value, Picture):
            continue
        for hash in _hashes(item):
            whole = next(_fingerprints(item, hash)).digest
            if any(whole[:size] in digests for size in sizes):
                raise ShortenedError(f"that {hash.upper()} fingerprint is shortened")


def _mismatch(lefts: list[Claimed], rights: list[Claimed], note: str) -> Comparison:
    """Show the pair most likely to have been meant: one type of key, in one hash."""
    hashes = _ways_to_compare(lefts, rights).hashes
    candidates = {(item.types, hash): item for item in reversed(rights) for hash in _hashes(item)}
    by_hash = {hash: item for item in reversed(rights) for hash in _hashes(item)}
    options = [(item, hash) for item in lefts for hash in _hashes(item) if hash in hashes]
    left, hash = next(
        ((item, hash) for item, hash in options if (item.types, hash) in candidates), options[0]
    )
    right = candidates.get((left.types, hash), by_hash[hash])
    if isinstance(right.value, Picture) and not named_hash(right.value) and "md5" in _hashes(left):
        hash = "md5"  # an edge that names no hash is from before OpenSSH had others
    sides = _side(left, hash), _side(right, hash)
    is_public_rsa = any(side.key and side.key.type is RSA for side in sides)
    if hash == "sha1" and is_public_rsa and not (left.ec2_fingerprint or right.ec2_fingerprint):
        note = note or _AWS_NOTE
    if len({str(side.fingerprint).lower() for side in sides}) == 1 and sides[0].fingerprint:
        note = "they differ only in case, which matters in base64; copy the fingerprint again"
    return Comparison(Agreement.MISMATCH, *sides, note)
