"""The result of comparing keys, with the two pictures that are shown side by side for it.

An item (Claimed) is a key, a fingerprint or a randomart picture, from a claim or from a server.
"""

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
    """One side of a comparison: a picture, with its fingerprint and its key if they are known."""

    picture: Picture
    fingerprint: Fingerprint | None = None
    key: PublicKey | None = None


class ListedKey(NamedTuple):
    """A key that is listed with "cannot tell", so that a person can read its line in the text."""

    # What messages call the text.
    file: str
    line: int
    # None for a word that only looks like a fingerprint, since that may be a secret.
    fingerprint: Fingerprint | None
    # Whether the server has this key or, for `compare`, whether the other claim has it.
    is_held: bool
    # The host field under which the other claim has this key, if that claim names hosts.
    held_for: str = ""
    # The whole key that matched, if the server or the other claim gave one.
    key: PublicKey | None = None

    def described(self, holds: str, lacks: str) -> str:
        """Return a note such as `line 3: the server holds SHA256:...`.

        `holds` and `lacks` are the words to use if the other side has the key, and if it does not.
        The line's own text is not quoted, since it may have a password.
        """
        what = self.fingerprint or "a word there that looks like a fingerprint"
        host = f" for {self.held_for}" if self.held_for else ""
        return f"line {self.line}: {holds if self.is_held else lacks} {what}{host}"


class Comparison(NamedTuple):
    """A verdict, with the pair of keys, fingerprints or pictures that decided it."""

    verdict: Status
    left: Side
    right: Side
    note: str = ""
    # For "cannot tell": the text's keys, each with the line that a person must read.
    keys: tuple[ListedKey, ...] = ()
    # The digests are equal, but one is in an SSHFP record for another type of key.
    has_wrong_type_number: bool = False

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict}: {self.left.fingerprint} and {self.right.fingerprint}>"

    @property
    def line_to_read(self) -> ListedKey:
        """The entry of `keys` whose line a person is asked to read after "cannot tell".

        It is a key that both sides have: the one that is drawn on the left, or else the first.
        """
        common = [key for key in self.keys if key.is_held]
        return next((key for key in common if key.fingerprint == self.left.fingerprint), common[0])

    @property
    def ok(self) -> bool:
        """Whether the verdict is a match."""
        return self.verdict is Status.MATCH

    def __bool__(self) -> bool:
        return self.ok

    @property
    def held_keys(self) -> list[PublicKey]:
        """The server's keys that the text also gives, each once, after "cannot tell"."""
        # A listed key has `key` set only if it matched a whole key on the other side.
        return list(dict.fromkeys(listed.key for listed in self.keys if listed.key))

    @property
    def differences(self) -> list[int]:
        """The squares in which the two pictures differ."""
        return self.left.picture.differences(self.right.picture)

    def noting(self, *notes: str) -> "Comparison":
        """Return a copy with these notes before its own. Empty and repeated notes are dropped."""
        return self._replace(note="; ".join(filter(None, dict.fromkeys((*notes, self.note)))))

    def turned(self) -> "Comparison":
        """Return a copy with the left and right sides exchanged."""
        return self._replace(left=self.right, right=self.left)


def hashes_of(item: Claimed) -> Sequence[HashName]:
    """Return the hashes in which the item can be compared, the likeliest first.

    A fingerprint has only its own hash, and so has a picture whose bottom edge names one. A whole
    key can be compared in any hash.
    """
    if isinstance(item.value, Fingerprint):
        return [item.value.hash]
    if isinstance(item.value, Picture):
        # A picture that names no hash is likely from an OpenSSH that had only MD5, which is first.
        named = named_hash(item.value)
        return [named] if named else HASHES
    return _LIKELIEST_FIRST


def shared_hashes(left: Claimed, right: Claimed) -> list[HashName]:
    """Return the hashes in which both items can be compared, the likeliest first."""
    # A whole key suits every hash, so the other item's order of hashes is the one to keep.
    first, second = sorted((left, right), key=lambda item: isinstance(item.value, PublicKey))
    return [hash for hash in hashes_of(first) if hash in hashes_of(second)]


def different_hashes(one: str, other: str) -> InputError:
    """Return the error for fingerprints in two hashes, which may or may not be of the same key."""
    return InputError(
        f"one side is {one.upper()} and the other {other.upper()}; "
        "different hashes cannot be compared",
        "compare either one with the key itself, or get both in one hash (`sshart show -E`)",
    )


def side_by_side(verdict: Status, left: Claimed, right: Claimed) -> Comparison:
    """Return a Comparison with the given verdict, and both items drawn in a hash that they share.

    It has a note if another tool's kind of fingerprint, such as EC2's, explains the result. Raises
    InputError if the items share no hash.
    """
    hash = next(iter(shared_hashes(left, right)), None)
    if hash is None:
        raise different_hashes(hashes_of(left)[0], hashes_of(right)[0])
    # `spellings` yields OpenSSH's fingerprint of an item, then those that other tools show.
    of_right = list(spellings(right, hash))
    common = next((each for each in spellings(left, hash) if each in of_right), None)
    sides = _side(left, hash, common), _side(right, hash, common)
    keys = [side.key for side in sides if side.key]
    note = ""
    if common and any(key.fingerprint(hash) != common for key in keys):
        # They agree, but in a fingerprint that ssh-keygen would not print for the key.
        note = _CERTIFICATE_NOTE if any(key.certificate for key in keys) else _EC2_NOTES[hash]
    elif not common and hash == "sha1" and any(key.type is RSA for key in keys):
        # The SHA-1 may be EC2's hash of the private key, unless that hash was compared as well,
        # or the SHA-1 comes from an SSHFP record.
        is_ruled_out = any(i.ec2_fingerprint or i.sshfp_type is not None for i in (left, right))
        note = "" if is_ruled_out else _AWS_NOTE
    return Comparison(verdict, *sides, note)


def _side(item: Claimed, hash: HashName, fingerprint: Fingerprint | None = None) -> Side:
    """Return the item as one side of a comparison, with its picture drawn in this hash.

    `fingerprint` is the one to draw in place of OpenSSH's, such as EC2's if that is what matched.
    An item that is already a picture is shown as it is.
    """
    if isinstance(item.value, Picture):
        return Side(item.value)
    fingerprint = fingerprint or next(spellings(item, hash))
    key = item.value if isinstance(item.value, PublicKey) else None
    return Side(draw_fingerprint(fingerprint, item.title), fingerprint, key)


def agreeing_pictures(pictures: Sequence[Claimed], others: Sequence[Claimed]) -> Comparison | None:
    """Return a "pictures agree" result if one of `others` draws one of `pictures`, or else None.

    Only the squares are compared, and not the frames. This is never a match, since different keys
    can draw the same picture.
    """
    # Reversed, so that the first of two pictures with the same squares is kept.
    by_board = {
        (hash, item.value.board): item.value
        for item in reversed(pictures)
        if isinstance(item.value, Picture)
        for hash in hashes_of(item)
    }
    for hash in dict.fromkeys(hash for hash, _ in by_board):
        for other in others:
            for side in _drawings(other, hash):
                if picture := by_board.get((hash, side.picture.board)):
                    return Comparison(Status.PICTURES_AGREE, Side(picture), side)
    return None


def _drawings(item: Claimed, hash: HashName) -> Iterator[Side]:
    """Yield each picture that the item may have been drawn as, in this hash.

    A picture yields itself. A key or a fingerprint is drawn by OpenSSH's rules and by the CodinGame
    puzzle's, which differ on a few squares, such as those with many visits.
    """
    if isinstance(item.value, Picture) and hash in hashes_of(item):
        yield Side(item.value)
    # `spellings` yields OpenSSH's fingerprint of the item, then those that other tools show.
    for fingerprint in spellings(item, hash):
        side = _side(item, hash, fingerprint)
        yield side
        board = draw_fingerprint(fingerprint, style="codingame").board
        yield side._replace(picture=side.picture._replace(board=board))
