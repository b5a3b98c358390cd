"""sshart's listing beside that of a given release of ssh-keygen, known differences set aside.

What is set aside follows from the release and the file alone. sshart's listing is never touched,
and has no say in what is expected of it.
"""

import re
from pathlib import Path

from sshart.golden.cases import release_order
from sshart.keys.entries import KeyEntry
from sshart.keys.load import read_keys
from sshart.keys.types import DSA, MLDSA44_ED25519, KeyType
from sshart.listing import Listing
from sshart.system.files import read_text

UNKNOWN_RELEASE = "unknown"
_LINES_PER_KEY = 12
_HEADING = re.compile(r"(\S+ \S+ )(.*)( \(\S+\))")
# A type and a key, with no name before them and no comment after.
_BARE = re.compile(r"[ \t]*+[^ \t]++[ \t]++[^ \t]++(?:[ \t]++(?:#.*)?)?")
_FIRST_FIELD = re.compile(r'[ \t]*+((?:\\"|"(?:\\"|[^"])*+"|[^ \t])*+)')


def listings_to_compare(file: Path, recorded: str, release: str, how: Listing) -> tuple[str, str]:
    """The recording without its release's known bugs, and sshart's listing of the same file."""
    entries = [item for item in read_keys(file, exact=True) if isinstance(item, KeyEntry)]
    version = release_order(release)
    pairs = []
    for guess in [version] if version else [(10, 5), (9, 2)]:
        known = [entry for entry in entries if not _needs(entry, _lacks(guess))]
        pairs.append((_without_old_bugs(recorded, guess, file, known), how.format(known)))
    return next((pair for pair in pairs if pair[0] == pair[1]), pairs[0])


def _lacks(version: tuple[int, ...]) -> list[KeyType]:
    return [DSA] * (version >= (10, 0)) + [MLDSA44_ED25519] * (version < (10, 4))


def _needs(entry: KeyEntry, types: list[KeyType]) -> bool:
    key = entry.key
    return key.type in types or bool(key.certificate and key.certificate.authority.type in types)


def _without_old_bugs(
    recorded: str, version: tuple[int, ...], file: Path, entries: list[KeyEntry]
) -> str:
    """Before 10.0 a comment keeps its CR; before 9.4 a key without one gets an earlier line's."""
    lines = recorded.split("\n")
    if version >= (10, 0) or len(lines) != len(entries) * _LINES_PER_KEY + 1:
        return recorded
    given = read_text(file, raw=True).split("\n")
    for index, entry in zip(range(0, len(lines), _LINES_PER_KEY), entries, strict=False):
        if heading := _HEADING.fullmatch(lines[index]):
            may_inherit = version < (9, 4) and entry.line > 1
            comment = _true_comment(heading[2], given[entry.line - 1], may_inherit)
            lines[index] = heading[1] + comment + heading[3]
    return "\n".join(lines)


def _true_comment(printed: str, line: str, may_inherit: bool) -> str:
    line, has_cr, _ = line.partition("\0")[0].partition("\r")
    if _BARE.fullmatch(line):
        return "no comment" if may_inherit or has_cr else printed
    if not has_cr:
        return printed
    # Where the CR was the whole comment, it hid the names before the key.
    names = _FIRST_FIELD.match(line)
    return printed.partition("\r")[0] or (names[1] if names else "")
