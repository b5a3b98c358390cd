"""Wording for messages that point to lines of known_hosts, or list hosts.

A hashed name that is unknown can only be given by its file and line.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed
from sshart.text import some_of

_MAX_LINES_LISTED = 9


def places(entries: Iterable[Entry]) -> str:
    """Return the entries' places, such as `known_hosts:3, 4 and 9`. A long list is cut short."""
    lines_by_file = defaultdict(list)
    for entry in entries:
        lines_by_file[entry.file].append(entry.line)
    return "; ".join(
        f"{file}:{some_of(list(map(str, sorted(lines))), _MAX_LINES_LISTED)}"
        for file, lines in lines_by_file.items()
    )


def described(names: Sequence[str], entries: Iterable[Entry]) -> str:
    """Return names for a message, such as `web, and the hashed names at known_hosts:3 and 4`.

    A hashed field would tell the reader nothing, so the place of its line in `entries` is given.
    """
    words = [name for name in names if not is_hashed(name)]
    if not (hashes := set(filter(is_hashed, names))):
        return some_of(words)
    noun = "name" if len(hashes) == 1 else "names"
    hashed = f"the hashed {noun} at {places(e for e in entries if e.hosts in hashes)}"
    return f"{some_of(words)}, and {hashed}" if words else hashed
