"""Finding the keys that a claim names, such as the one in a line of sshd's log."""

from collections.abc import Callable, Iterable, Iterator

from sshart.art.picture import Picture
from sshart.claims.claim import Claim, parse_claim
from sshart.claims.index import naming
from sshart.errors import InputError
from sshart.keys.entries import KeyEntry, Keys, Problem
from sshart.keys.key import PublicKey
from sshart.operations.show import Failure, Selection, list_keys
from sshart.system.files import Source, several


def sought_by(claim: Claim) -> Callable[[PublicKey], bool]:
    if all(isinstance(item.value, Picture) for item in claim.items):
        raise InputError(
            "a picture does not name a key: different keys can draw the same one",
            "give the fingerprint, or a log line that has it",
        )
    return naming(claim)


def find_keys(claim: Claim | str, files: Source | Iterable[Source]) -> Iterator[KeyEntry | Problem]:
    """Each key that the claim names, and each unreadable line, which might have held one."""
    if isinstance(claim, str):
        claim = parse_claim(claim, users=True)
    for part in list_keys(several(files), Selection(sought=sought_by(claim)), list[KeyEntry]):
        if isinstance(part, Failure):
            raise part.error
        yield from Keys(part.piece, list(part.problems)).in_order()
