"""The host fields of a claim, and which of them stand for a name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.known_hosts.hashes import Hashes
from sshart.known_hosts.index import HostIndex
from sshart.known_hosts.names import Patterns, is_hashed, is_literal


class _Field(NamedTuple):
    hosts: str


class HostFields:
    def __init__(self, fields: Iterable[str], hashes: Hashes | None = None) -> None:
        self.fields = [field for field in dict.fromkeys(fields) if field]
        self.hashes = hashes or Hashes()
        self.hashes.add(filter(is_hashed, self.fields))
        self._index = HostIndex(map(_Field, self.fields), self.hashes)

    def by_name(self) -> dict[str, list[str]]:
        """Under each plain name, and each hashed one that has been found."""
        named = defaultdict(list)
        for field in self.fields:
            if not is_hashed(field):
                for name in dict.fromkeys(filter(is_literal, Patterns.parse(field).wanted)):
                    named[name].append(field)
            elif field in self.hashes.names:
                named[self.hashes.names[field]].append(field)
        return named

    def only_host(self) -> str:
        """A name that every field has, if the claim is for one host."""
        if any("!" in field or not is_literal(field) for field in self.fields):
            return ""
        if len(self.fields) == 1 and is_hashed(self.fields[0]):
            return "a hashed name"
        count = len(self.fields)
        return next((name for name, fields in self.by_name().items() if len(fields) == count), "")

    def standing_for(self, names: Sequence[str], also_known_as: Sequence[str] = ()) -> list[str]:
        """Hashed fields count once revealed. One that negates any name of the host does not."""
        found = (field.hosts for name in names for field in self._index.lookup(name))
        return [
            field
            for field in dict.fromkeys(found)
            if "!" not in field
            or not any(map(Patterns.parse(field).excludes, (*names, *also_known_as)))
        ]
