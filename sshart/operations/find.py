"""Finding the keys that a claim names, such as the one in a line of sshd's log."""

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
    # The lines of the claim that name it.
    lines: list[int]


def sought_by(claim: Claim) -> Callable[[PublicKey | Fingerprint], bool]:
    """The test of whether the claim names a key."""
    if all(isinstance(item.value, Picture) for item in claim.items):
        raise InputError(
            "a picture does not name a key: different keys can draw the same one",
            "give the fingerprint, or a log line that has it",
        )
    return naming(claim)


def find_keys(
    claim: ClaimLike, files: Source | Iterable[Source]
) -> Iterator[KeyEntry | Problem | Login]:
    """Each key that the claim names, and each unreadable line, which might have held one.

    A folder is searched with all that is below it, and whatever is left out of that is a Problem
    too. In sshd's log, each login and each attempt with a key is found.
    """
    claim = as_claim(claim, users=True)
    for part in list_keys(several(files), Selection(sought=sought_by(claim)), list[KeyEntry]):
        if isinstance(part, FileFailure):
            if not part.is_left_out:
                raise part.error
            yield part.problem
            continue
        yield from Keys(part.piece, list(part.problems)).in_order()
        yield from part.logins


def missing_keys(claim: ClaimLike, found: Iterable[PublicKey | Fingerprint]) -> list[MissingKey]:
    """The keys that the claim names, less those that were found.

    sshd logs a login by certificate with two keys. The user's needs no line of its own, so it is
    not missing if its CA, on the same line of the log, was found. A certificate has both keys.
    """
    claim = as_claim(claim, users=True)
    keys = set(found)
    keys |= {
        key.certificate.authority for key in keys if isinstance(key, PublicKey) and key.certificate
    }
    index = KeyIndex(map(Claimed, keys))
    lines: dict[Fingerprint, list[int]] = defaultdict(list)
    logged = set()
    # `items` has each key only once, so the log itself is needed to see what stands on each line.
    for login in logins_and_mentions(Block(claim.name, 1, claim.text)):
        if not isinstance(login, Login):
            continue
        both = login.fingerprints
        logged.update(both)
        if not index.naming(Claimed(both[-1])):
            for fingerprint in both:
                lines[fingerprint].append(login.line)
    for item in claim.items:
        value = item.value
        if item.is_labelled and not isinstance(value, Picture) and value not in logged:
            lines[value.fingerprint() if isinstance(value, PublicKey) else value].append(item.line)
    return [
        MissingKey(fingerprint, numbers)
        for fingerprint, numbers in lines.items()
        if not index.naming(Claimed(fingerprint))
    ]
