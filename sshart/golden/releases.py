"""sshart's answer beside that of a given release of ssh-keygen, known differences set aside."""

import re
from collections.abc import Sequence

from sshart.keys.entries import KeyEntry
from sshart.keys.types import DSA, MLDSA44_ED25519, KeyType
from sshart.listing import Listing

UNKNOWN_RELEASE = "unknown"


def answer_beside(
    recorded: str, release: str, entries: Sequence[KeyEntry], listing: Listing
) -> str:
    """sshart's listing of the entries; or `recorded` itself, if only its release sets it apart."""
    number = re.match(r"(\d{1,4})\.(\d{1,4})", release)
    versions = [(int(number[1]), int(number[2]))] if number else [(10, 5), (9, 2)]
    answers = []
    for version in versions:
        known = [entry for entry in entries if not _needs(entry, _lacks(version))]
        answers.append(_with_old_bugs(listing.format(known), recorded, version))
    return recorded if recorded in answers else answers[0]


def _lacks(version: tuple[int, int]) -> list[KeyType]:
    return [DSA] * (version >= (10, 0)) + [MLDSA44_ED25519] * (version < (10, 4))


def _needs(entry: KeyEntry, types: list[KeyType]) -> bool:
    key = entry.key
    return key.type in types or bool(key.certificate and key.certificate.authority.type in types)


def _with_old_bugs(ours: str, recorded: str, version: tuple[int, int]) -> str:
    """Before 10.0 a comment keeps its CR; before 9.4 a key without one gets an earlier line's."""
    lines, theirs = ours.split("\n"), recorded.split("\n")
    if ours == recorded or version >= (10, 0) or len(lines) != len(theirs):
        return ours
    for index, (line, their_line) in enumerate(zip(lines, theirs, strict=True)):
        head, uncommented, tail = line.partition(" no comment (")
        inherited = their_line.startswith(head + " ") and their_line.endswith(" (" + tail)
        if their_line.replace("\r (", " (") == line or (
            uncommented and inherited and version < (9, 4)
        ):
            lines[index] = their_line
    return "\n".join(lines)
