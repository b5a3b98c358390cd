"""The host fields of a claim, and which of them stand for a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sshart.known_hosts.names import HashedName, Patterns, is_hashed, is_literal, matches_pattern
from sshart.text import to_bytes


class HostFields:
    def __init__(self, fields: Iterable[str]) -> None:
        self.fields = [field for field in dict.fromkeys(fields) if field]
        self.by_name: dict[str, list[str]] = defaultdict(list)
        # Hashed fields leave this table for the one above once their names are found.
        self.unnamed: dict[str, HashedName] = {}
        self._tried: set[str] = set()
        self._negating: dict[str, Patterns] = {}
        # Wildcards are filed under their longest stretch of plain text, which a name must hold.
        self._wildcards: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for field in self.fields:
            if not is_hashed(field):
                self._add_patterns(field, Patterns.parse(field))
            elif hashed := HashedName.parse(field):
                self.unnamed[field] = hashed
        self._lengths = set(map(len, self._wildcards))

    def _add_patterns(self, field: str, patterns: Patterns) -> None:
        if patterns.negated_names or patterns.negated_wildcards:
            self._negating[field] = patterns
        for pattern in dict.fromkeys(patterns.wanted):
            if is_literal(pattern):
                self.by_name[pattern].append(field)
            else:
                stretch = max(re.split(r"[*?]", pattern), key=len)
                self._wildcards[stretch].append((pattern, field))

    def only_host(self) -> str:
        """A name that every field has, if the claim is for one host."""
        if self._wildcards or self._negating:
            return ""
        if len(self.fields) == 1 and is_hashed(self.fields[0]):
            return "a hashed name"
        count = len(self.fields)
        return next((name for name, fields in self.by_name.items() if len(fields) == count), "")

    def reveal(self, names: Iterable[str], among: Iterable[str] | None = None) -> None:
        """Try the names on the hashed fields that have none yet, or on some of those.

        Many names at once cost a third as much each as one at a time.
        """
        new = {to_bytes(name): name for name in names if name not in self._tried}
        for field in list(self.unnamed if among is None else among) if new else ():
            if (hashed := self.unnamed.get(field)) and (found := hashed.find(new)):
                self.by_name[new[found]].append(field)
                self.unnamed.pop(field, None)
        if among is None:
            self._tried.update(new.values())

    def standing_for(self, names: Sequence[str], also_known_as: Sequence[str] = ()) -> list[str]:
        """Hashed fields count once revealed. One that negates any name of the host does not."""
        found: list[str] = []
        for name in names:
            found += self.by_name.get(name, ())
            stretches = {name[i : i + n] for n in self._lengths for i in range(len(name) - n + 1)}
            for stretch in sorted(stretches & self._wildcards.keys()):
                found += (f for glob, f in self._wildcards[stretch] if matches_pattern(name, glob))
        return [
            field
            for field in dict.fromkeys(found)
            if field not in self._negating
            or not any(map(self._negating[field].excludes, (*names, *also_known_as)))
        ]
