"""`show --find`: searching files for the keys that a claim names.

The claim may be a key, a fingerprint, or a text that has some, such as lines of sshd's log.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.claims.claim import Claim, Claimed
from sshart.claims.key_index import KeyIndex, naming
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.keys.entries import KeyEntry, Keys, Problem
from sshart.keys.key import PublicKey
from sshart.keys.sshd_log import Login, logins_and_mentions
from sshart.operations.compare import ClaimLike, as_claim
from sshart.operations.show import FileFailure, Selection, list_keys
from sshart.system.files import Source, several
from sshart.text import Block


class MissingKey(NamedTuple):
    """A key that a claim names, and that is in none of the files."""

    fingerprint: Fingerprint
    # The numbers of the claim's lines that name it.
    lines: list[int]


def sought_by(claim: Claim) -> Callable[[PublicKey | Fingerprint], bool]:
    """Return a function that tells whether the claim names a given key or fingerprint.

    Raise InputError if the claim has only pictures, which cannot identify a key.
    """
    if all(isinstance(item.value, Picture) for item in claim.items):
        raise InputError(
            "a picture does not name a key: different keys can draw the same one",
            "give the fingerprint, or a log line that has it",
        )
    return naming(claim)


def find_keys(
    claim: ClaimLike, files: Source | Iterable[Source]
) -> Iterator[KeyEntry | Problem | Login]:
    """Search files for the keys that a claim names, and yield each place where one is found.

    A key gives a KeyEntry. In sshd's log, a login or an attempt with the key gives a Login. An
    unreadable line gives a Problem, since it might have had the key, and so does a part of a folder
    that was not searched. A file that cannot be read raises InputError.

    - `claim`: a key, a fingerprint, a text that has some, or the Path of such a file.
    - `files`: one path or several, or "-" for stdin. A folder is searched with all that is below
      it.
    """
    claim = as_claim(claim, users=True)
    for part in list_keys(several(files), Selection(sought=sought_by(claim)), list[KeyEntry]):
        if isinstance(part, FileFailure):
            # "Left out" is what sshart skips on purpose in a folder, such as a link or a .xz log.
            if not part.is_left_out:
                raise part.error
            yield part.problem
            continue
        # `piece` is the block's matching entries. They and the problems are merged by line.
        yield from Keys(part.piece, list(part.problems)).in_order()
        yield from part.logins


def missing_keys(claim: ClaimLike, found: Iterable[PublicKey | Fingerprint]) -> list[MissingKey]:
    """Return the keys that the claim names and that a search has not found.

    sshd logs a login by certificate with the user's key and the CA's. That user's key needs no line
    in authorized_keys, so it does not count as missing if the CA was found.

    - `claim`: the claim that was given to `find_keys`.
    - `found`: the keys and fingerprints that the search has found.
    """
    claim = as_claim(claim, users=True)
    keys = set(found)
    # Finding a certificate counts as finding its CA too.
    keys |= {
        key.certificate.authority for key in keys if isinstance(key, PublicKey) and key.certificate
    }
    # `index.naming(x)` gives the found keys that are `x`, whether as a key or as a fingerprint.
    index = KeyIndex(map(Claimed, keys))
    lines: dict[Fingerprint, list[int]] = defaultdict(list)
    logged = set()
    # `claim.items` has each key only once. So the text is read again as a log, to see which key
    # and which CA stand together on each line.
    for login in logins_and_mentions(Block(claim.name, 1, claim.text)):
        if not isinstance(login, Login):
            continue
        logged.update(login.fingerprints)
        # If the login's CA, or else its key, was not found, its fingerprints may be missing.
        if not index.naming(Claimed(login.authority or login.fingerprint)):
            for fingerprint in login.fingerprints:
                lines[fingerprint].append(login.line)
    for item in claim.items:
        value = item.value
        # An unlabelled word that only looks like a digest may be a password, and is never listed.
        if item.is_labelled and not isinstance(value, Picture) and value not in logged:
            lines[value.fingerprint() if isinstance(value, PublicKey) else value].append(item.line)
    return [
        MissingKey(fingerprint, numbers)
        for fingerprint, numbers in lines.items()
        if not index.naming(Claimed(fingerprint))
    ]
