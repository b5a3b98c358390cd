"""The result of a comparison, and the two keys that are shown for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sshart.art.picture import Picture, draw_fingerprint
from sshart.art.read import named_hash
from sshart.claims.claim import Claimed
from sshart.claims.key_index import spellings
from sshart.errors import InputError
from sshart.fingerprint import HASHES, Fingerprint, HashName
from sshart.keys.key import PublicKey
from sshart.keys.types import RSA
from sshart.status import Status

_AWS_NOTE = (
    "if this SHA-1 is EC2's, for a key pair that AWS made, it is a hash of the private key, "
    "which no public key can reproduce"
)
_EC2_NOTES = {
    "md5": "this is EC2's spelling for an imported RSA key: the MD5 of its DER form",
    "sha1": "this is EC2's spelling for an RSA key that AWS made: the SHA-1 of the private key",
}
_CERTIFICATE_NOTE = (
    "this is a hash of the whole certificate, as some tools print it; OpenSSH's fingerprint is "
    "that of the key inside"
)
_LIKELIEST_FIRST = sorted(HASHES, key=lambda hash: hash != "sha256")


class Side(NamedTuple):
    """One side of a comparison, as far as it is known."""

    picture: Picture
    fingerprint: Fingerprint | None = None
    key: PublicKey | None = None


class ListedKey(NamedTuple):
    """A key of a text that does not say whose it is."""

    # What messages call the text.
    file: str
    line: int
    # None for a word that only looks like a fingerprint, since that may be a secret.
    fingerprint: Fingerprint | None
    # Whether the server, or the other side, has this key.
    is_held: bool
    # The host field under which the other side has it, if that side is a named claim.
    held_for: str = ""
    # The server's key that it names, if it does.
    key: PublicKey | None = None

    def described(self, holds: str, lacks: str) -> str:
        """A sentence about it, with the words for who has it or does not. The line is not shown."""
        what = self.fingerprint or "a word there that looks like a fingerprint"
        host = f" for {self.held_for}" if self.held_for else ""
        return f"line {self.line}: {holds if self.is_held else lacks} {what}{host}"


class Comparison(NamedTuple):
    """The verdict, with the pair that decided it."""

    verdict: Status
    left: Side
    right: Side
    note: str = ""
    # Where it cannot be told, the keys whose lines a person must read.
    keys: tuple[ListedKey, ...] = ()
    # The digests are equal, but one is in an SSHFP record for another type of key.
    has_wrong_type_number: bool = False

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict}: {self.left.fingerprint} and {self.right.fingerprint}>"

    @property
    def line_to_read(self) -> ListedKey:
        """Of `keys`, the one that both sides have and that is shown."""
        held = [key for key in self.keys if key.is_held]
        return next((key for key in held if key.fingerprint == self.left.fingerprint), held[0])

    @property
    def ok(self) -> bool:
        """Whether it is a match."""
        return self.verdict is Status.MATCH

    def __bool__(self) -> bool:
        return self.ok

    @property
    def held_keys(self) -> list[PublicKey]:
        """The server's keys that the lines in `keys` name."""
        return list(dict.fromkeys(listed.key for listed in self.keys if listed.key))

    @property
    def differences(self) -> list[int]:
        """The squares in which the two pictures differ."""
        return self.left.picture.differences(self.right.picture)

    def noting(self, *notes: str) -> "Comparison":
        """A copy with these notes before its own."""
        return self._replace(note="; ".join(filter(None, dict.fromkeys((*notes, self.note)))))

    def turned(self) -> "Comparison":
        """A copy with its sides exchanged."""
        return self._replace(left=self.right, right=self.left)


def hashes_of(item: Claimed) -> Sequence[HashName]:
    """The hashes in which an item can be compared, likeliest first."""
    if isinstance(item.value, Fingerprint):
        return [item.value.hash]
    if isinstance(item.value, Picture):
        # An edge that names no hash is from before OpenSSH had any but MD5.
        named = named_hash(item.value)
        return [named] if named else HASHES
    return _LIKELIEST_FIRST


def shared_hashes(left: Claimed, right: Claimed) -> list[HashName]:
    """The hashes in which both can be compared, likeliest first."""
    first, second = sorted((left, right), key=lambda item: isinstance(item.value, PublicKey))
    return [hash for hash in hashes_of(first) if hash in hashes_of(second)]


def different_hashes(one: str, other: str) -> InputError:
    """The error for two fingerprints that may well be of one key."""
    return InputError(
        f"one side is {one.upper()} and the other {other.upper()}; "
        "different hashes cannot be compared",
        "compare either one with the key itself, or get both in one hash (`sshart show -E`)",
    )


def side_by_side(verdict: Status, left: Claimed, right: Claimed) -> Comparison:
    """The pair in a hash that both have, with a note where their spelling explains something."""
    hash = next(iter(shared_hashes(left, right)), None)
    if hash is None:
        raise different_hashes(hashes_of(left)[0], hashes_of(right)[0])
    theirs = list(spellings(right, hash))
    common = next((each for each in spellings(left, hash) if each in theirs), None)
    sides = _side(left, hash, common), _side(right, hash, common)
    keys = [side.key for side in sides if side.key]
    note = ""
    if common and any(key.fingerprint(hash) != common for key in keys):
        note = _CERTIFICATE_NOTE if any(key.certificate for key in keys) else _EC2_NOTES[hash]
    elif not common and hash == "sha1" and any(key.type is RSA for key in keys):
        is_explained = any(i.ec2_fingerprint or i.sshfp_type is not None for i in (left, right))
        note = "" if is_explained else _AWS_NOTE
    return Comparison(verdict, *sides, note)


def _side(item: Claimed, hash: HashName, fingerprint: Fingerprint | None = None) -> Side:
    if isinstance(item.value, Picture):
        return Side(item.value)
    fingerprint = fingerprint or next(spellings(item, hash))
    key = item.value if isinstance(item.value, PublicKey) else None
    return Side(draw_fingerprint(fingerprint, item.title), fingerprint, key)


def agreeing_pictures(pictures: Sequence[Claimed], others: Sequence[Claimed]) -> Comparison | None:
    """The first of the others that draws one of the pictures, beside that picture."""
    by_board = {
        (hash, item.value.board): item.value
        for item in reversed(pictures)
        if isinstance(item.value, Picture)
        for hash in hashes_of(item)
    }
    for hash in dict.fromkeys(hash for hash, _ in by_board):
        for side in (side for other in others for side in _drawings(other, hash)):
            if picture := by_board.get((hash, side.picture.board)):
                return Comparison(Status.PICTURES_AGREE, Side(picture), side)
    return None


def _drawings(item: Claimed, hash: HashName) -> Iterator[Side]:
    if isinstance(item.value, Picture) and hash in hashes_of(item):
        yield Side(item.value)
    for fingerprint in spellings(item, hash):
        side = _side(item, hash, fingerprint)
        yield side
        board = draw_fingerprint(fingerprint, style="codingame").board
        yield side._replace(picture=side.picture._replace(board=board))
