"""Which name each hashed host field stands for, found by trying names."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, KeysView, Sequence
from functools import partial
from typing import TypeAlias

from sshart.known_hosts.names import HashedName, is_hash_of, is_host_name
from sshart.text import from_bytes, to_bytes

_Job: TypeAlias = list[tuple[str, HashedName]]
_Found: TypeAlias = dict[str, str]
# Like map(), and perhaps over several cores.
Spread: TypeAlias = Callable[[Callable[[_Job], _Found], Iterable[_Job]], Iterable[_Found]]

# The most hashes for trying a file's own plain names on all its hashed ones: the cost stays linear.
OWN_NAMES_BUDGET = 100_000
_HASHES_WORTH_SPREADING = 100_000
_HASHES_PER_JOB = 50_000


class Hashes:
    """A name is tried on all the fields only once, and a field that has its name never again."""

    def __init__(self, spread: Spread = map) -> None:
        self.names: dict[str, str] = {}
        self._fields: dict[str, list[str]] = defaultdict(list)
        self._unnamed: dict[str, None] = {}
        self._tried: set[str] = set()
        self._tried_alone: set[tuple[str, str]] = set()
        self._parsed: dict[str, HashedName | None] = {}
        self._spread = spread
        self._lock = threading.RLock()

    @property
    def unnamed(self) -> KeysView[str]:
        return self._unnamed.keys()

    def fields_of(self, name: str) -> Sequence[str]:
        """Those that are known so far."""
        return self._fields.get(name, ())

    def add(self, fields: Iterable[str]) -> None:
        with self._lock:
            new = [
                f for f in dict.fromkeys(fields) if f not in self.names and f not in self._unnamed
            ]
            self._unnamed.update(dict.fromkeys(new))
            self._search(new, list(self._tried), map)

    def make(self, name: str) -> str:
        """A fresh hashed field for the name."""
        field = str(HashedName.of(name))
        self._learn({field: name})
        return field

    def try_names(self, names: Iterable[str]) -> None:
        with self._lock:
            new = [n for n in dict.fromkeys(names) if n not in self._tried and is_host_name(n)]
            if new:
                is_large = len(new) > 2 and len(new) * len(self._unnamed) > _HASHES_WORTH_SPREADING
                self._search(list(self._unnamed), new, self._spread if is_large else map)
                self._tried.update(new)

    def try_on(self, fields: Iterable[str], name: str) -> None:
        """One name on a few fields."""
        if name in self._tried or not is_host_name(name):
            return
        with self._lock:
            for field in fields:
                if field in self._unnamed and (field, name) not in self._tried_alone:
                    self._tried_alone.add((field, name))
                    self._learn({field: name} if is_hash_of(field, name) else {})

    def _search(self, fields: list[str], names: list[str], spread: Spread) -> None:
        if not names:
            return
        parsed = self._parsed
        parsed.update({field: HashedName.parse(field) for field in fields if field not in parsed})
        sound = [(field, hashed) for field in fields if (hashed := parsed[field])]
        size = max(1, _HASHES_PER_JOB // len(names))
        jobs = (sound[at : at + size] for at in range(0, len(sound), size))
        for found in spread(partial(_find, list(map(to_bytes, names))), jobs):
            self._learn(found)

    def _learn(self, found: _Found) -> None:
        for field, name in found.items():
            self.names[field] = name
            self._fields[name].append(field)
            self._unnamed.pop(field, None)


def _find(names: list[bytes], job: _Job) -> _Found:
    return {field: from_bytes(name) for field, hashed in job if (name := hashed.find(names))}
