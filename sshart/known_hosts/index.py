"""Finding the entries for a name without reading every line again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import HashedName, Patterns, is_hashed, is_literal, matches_pattern
from sshart.text import ascii_lower, to_bytes


class _Wildcard(NamedTuple):
    pattern: str
    position: int


class HostIndex:
    """Entries by name.

    `revealed` maps hashed host fields to their names. With it, no hash is computed here, and
    hashed entries that it leaves out match nothing but their own text.
    """

    def __init__(self, entries: Iterable[Entry], revealed: Mapping[str, str] | None = None) -> None:
        self.entries = list(entries)
        self._literal: dict[str, list[int]] = defaultdict(list)
        self._hashed: list[tuple[HashedName, int]] = []
        self._negating: dict[int, Patterns] = {}
        # Wildcards are filed under their longest stretch of plain text, which a name must hold.
        self._wildcards: dict[str, list[_Wildcard]] = defaultdict(list)
        for position, entry in enumerate(self.entries):
            if not is_hashed(entry.hosts):
                self._add_patterns(Patterns.parse(entry.hosts), position)
            elif revealed is not None:
                self._literal[revealed.get(entry.hosts, entry.hosts)].append(position)
            elif hashed := HashedName.parse(entry.hosts):
                self._hashed.append((hashed, position))
        self._lengths = set(map(len, self._wildcards))

    def _add_patterns(self, patterns: Patterns, position: int) -> None:
        if patterns.negated_names or patterns.negated_wildcards:
            self._negating[position] = patterns
        for pattern in set(patterns.wanted):
            if is_literal(pattern):
                self._literal[pattern].append(position)
            else:
                self._wildcards[max(re.split(r"[*?]", pattern), key=len)].append(
                    _Wildcard(pattern, position)
                )

    def lookup(self, name: str) -> list[Entry]:
        """The entries that ssh loads for a name such as `host` or `[host]:2222`, in order."""
        lower = name if is_hashed(name) else ascii_lower(name)
        found = set(self._literal.get(lower, ()))
        lengths = () if is_hashed(name) else self._lengths
        for stretch in {lower[at : at + n] for n in lengths for at in range(len(lower) - n + 1)}:
            for wildcard in self._wildcards.get(stretch, ()):
                if matches_pattern(lower, wildcard.pattern):
                    found.add(wildcard.position)
        if self._hashed:
            names = [to_bytes(name)]
            found.update(position for hashed, position in self._hashed if hashed.find(names))
        return [
            self.entries[position]
            for position in sorted(found)
            if position not in self._negating or not self._negating[position].excludes(lower)
        ]
