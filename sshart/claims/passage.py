"""The part of a text that a person must read, where sshart cannot tell whose a key is."""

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

_LONGEST_LINE = 200
# A word that is as long as a fingerprint, a key or a password.
_LONG_WORD = re.compile(r"([\w+/:=-]{12})[\w+/:=-]{24,}")


class PassageLine(NamedTuple):
    """A line of the text. It may hold a password, so it is for a terminal alone."""

    number: int
    text: str
    # The server's keys that it gives.
    keys: Sequence[PublicKey] = ()


def passage(claim: Claim, comparison: Comparison) -> list[PassageLine]:
    """The lines with held keys, the headings above them, and any line that warns of a key."""
    lines = plain_text(claim.text).replace("\r", " ").split("\n")
    with_keys = {item.line for item in claim.items} | {doubt.line for doubt in claim.doubts}
    held: dict[int, list[PublicKey]] = defaultdict(list)
    for listed in comparison.keys:
        if listed.key and listed.key not in held[listed.line]:
            held[listed.line].append(listed.key)
    numbers = {*held, *filter(None, [claim.warning_line])}
    for number in held:
        numbers.update(_headings_above(number, lines, with_keys))
    return [
        PassageLine(number, _shortened(lines[number], held.get(number, ())), held.get(number, ()))
        for number in sorted(numbers)
    ]


def count_keys(claim: Claim, held: Sequence[PublicKey]) -> int:
    """How many keys the text has. One that it gives in two hashes counts once."""
    index = KeyIndex(map(Claimed.of, held))
    others = (item.value for item in claim.items if not index.naming(item))
    by_hash = Counter(value.hash if isinstance(value, Fingerprint) else "" for value in others)
    return len(held) + by_hash.pop("", 0) + max(by_hash.values(), default=0)


def _headings_above(number: int, lines: Sequence[str], with_keys: Collection[int]) -> Iterator[int]:
    """The nearest line with words of its own. Above a table's heading, the next one too."""
    for above in range(number - 1, 0, -1):
        line = lines[above].strip()
        if above in with_keys or is_key_field(line) or search("\n" + line):
            continue
        yield above
        if not line.startswith("|"):
            return


def _shortened(line: str, keys: Sequence[PublicKey]) -> str:
    """A long line, such as a whole API answer, is cut down to the words before its first key."""
    if len(line) > _LONGEST_LINE and keys:
        index = KeyIndex(map(Claimed.of, keys))
        for start, _, found in search("\n" + line):
            if isinstance(found, Claimed) and index.naming(found):
                line = line[max(0, start - _LONGEST_LINE // 2) :]
                break
    return " ".join(_LONG_WORD.sub(r"\1...", line).split())[:_LONGEST_LINE]
