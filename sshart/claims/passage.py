"""The lines of a text that `sshart trust` shows, when only a person can tell whose a key is."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim, Claimed
from sshart.claims.comparison import Comparison
from sshart.claims.finding import search
from sshart.claims.key_index import KeyIndex
from sshart.claims.plain import plain_text
from sshart.claims.vocabulary import is_key_field
from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey

# The most that is shown of one line, since an API's whole answer may be a single line.
_LONGEST_LINE = 200
# A word of 36 characters or more, such as a fingerprint, a key or a token. Only 12 are shown.
_LONG_WORD = re.compile(r"([\w+/:=-]{12})[\w+/:=-]{24,}")


class PassageLine(NamedTuple):
    """A line of the text. It may hold a password, so it is for a terminal alone."""

    number: int
    text: str
    # The server's keys that the line gives. A heading has none.
    keys: Sequence[PublicKey] = ()


def passage(claim: Claim, comparison: Comparison) -> list[PassageLine]:
    """Return the lines of the text that a person needs, to decide whether its keys are the host's.

    These are the lines that give a key of the server, the heading above each, and the line that
    warns against a key, if there is one. `comparison` is the "cannot tell" for this claim.
    """
    # Plain text starts with LF, so `lines[n]` is line n. CR is a break within one line.
    lines = plain_text(claim.text).replace("\r", " ").split("\n")
    with_keys = {item.line for item in claim.items} | {part.line for part in claim.doubts}
    served_by_line: dict[int, list[PublicKey]] = defaultdict(list)
    for listed in comparison.keys:
        # `key` is set only where the text's key matched one of the server's.
        if listed.key and listed.key not in served_by_line[listed.line]:
            served_by_line[listed.line].append(listed.key)
    numbers = set(served_by_line)
    if claim.warning_line:
        numbers.add(claim.warning_line)
    for number in served_by_line:
        numbers.update(_headings_above(number, lines, with_keys))
    shown = []
    for number in sorted(numbers):
        keys = served_by_line.get(number, ())
        shown.append(PassageLine(number, _shortened(lines[number], keys), keys))
    return shown


def count_keys(claim: Claim, served: Sequence[PublicKey]) -> int:
    """Return how many different keys the text has, for "the server holds 1 of the 4 keys".

    `served` are the server's keys that the text gives. A page may give each of its other keys as
    both MD5 and SHA-256, and those cannot be paired up. So only the commonest hash is counted.
    """
    index = KeyIndex(map(Claimed.of, served))
    # The items that are neither a served key nor a fingerprint of one.
    others = [item.value for item in claim.items if not index.naming(item)]
    by_hash = Counter(value.hash for value in others if isinstance(value, Fingerprint))
    whole_keys = len(others) - by_hash.total()
    return len(served) + whole_keys + max(by_hash.values(), default=0)


def _headings_above(number: int, lines: Sequence[str], with_keys: Collection[int]) -> Iterator[int]:
    """Yield the number of the nearest line above line `number` that may say whose key it gives.

    Lines with keys, blank lines and mere labels such as `ED25519` are passed over, to reach a
    heading such as `From 1 February:`. If that line is a table's row, the search goes on to the
    text above the table. `with_keys` has the numbers of the lines that are known to have keys.
    """
    for above in range(number - 1, 0, -1):
        line = lines[above].strip()
        # `with_keys` lacks the lines of repeated keys, so the line itself is searched as well.
        if above in with_keys or is_key_field(line) or search("\n" + line):
            continue
        yield above
        if not line.startswith("|"):
            return


def _shortened(line: str, keys: Sequence[PublicKey]) -> str:
    """Return the line as it is shown: with its long words abbreviated, and cut to a fixed length.

    A long line, such as an API's whole answer, starts shortly before the first of `keys` on it, so
    that the key and the words before it stay in view.
    """
    if len(line) > _LONGEST_LINE and keys:
        index = KeyIndex(map(Claimed.of, keys))
        for start, _, found in search("\n" + line):
            if isinstance(found, Claimed) and index.naming(found):
                line = line[max(0, start - _LONGEST_LINE // 2) :]
                break
    return " ".join(_LONG_WORD.sub(r"\1...", line).split())[:_LONGEST_LINE]
