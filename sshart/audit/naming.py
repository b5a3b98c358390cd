"""Putting names to hashed entries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import HashedName, Patterns, is_hashed, is_literal
from sshart.system.workers import ordered_map
from sshart.text import from_bytes, to_bytes

# A file's own plain names are tried on all its hashed ones only up to this many hashes, and
# past that only on entries with the same key, so that the cost stays linear in its size.
_OWN_NAMES_BUDGET = 100_000
_NAMES_PER_KEY = 16
_HASHES_WORTH_WORKERS = 200_000
_FIELDS_PER_JOB = 200


class Namer:
    """Remembers what it has tried, since --fix audits a file several times over."""

    def __init__(self, names: Callable[[], Iterable[str]], workers: int = 1) -> None:
        self._names = names
        self._workers = workers
        self._tried: set[str] = set()
        self._revealed: dict[str, str] = {}

    def reveal(self, entries: Sequence[Entry]) -> dict[str, str]:
        """The name behind each hashed host field, where one can be found."""
        hashed = [entry for entry in entries if is_hashed(entry.hosts)]
        if not hashed:
            return {}
        fields = list({entry.hosts for entry in hashed} - self._tried)
        self._tried.update(fields)
        self._try(fields, [to_bytes(name) for name in dict.fromkeys(self._names())])
        self._try_own_names([e for e in hashed if e.hosts not in self._revealed], entries)
        return dict(self._revealed)

    def _try(self, fields: list[str], names: list[bytes]) -> None:
        jobs = (fields[at : at + _FIELDS_PER_JOB] for at in range(0, len(fields), _FIELDS_PER_JOB))
        workers = self._workers if len(fields) * len(names) > _HASHES_WORTH_WORKERS else 1
        for found in ordered_map(partial(_find_all, names), jobs if names else (), workers):
            self._revealed.update(found)

    def _try_own_names(self, unnamed: list[Entry], entries: Sequence[Entry]) -> None:
        by_key: dict[bytes, list[bytes]] = defaultdict(list)
        for entry in entries if unnamed else ():
            if not is_hashed(entry.hosts):
                plain = filter(is_literal, Patterns.parse(entry.hosts).wanted)
                by_key[entry.key.blob] += map(to_bytes, plain)
        names = list({name for names in by_key.values() for name in names})
        if len(names) * len(unnamed) <= _OWN_NAMES_BUDGET:
            self._try([entry.hosts for entry in unnamed], names)
            return
        for entry in unnamed:
            if same_key := by_key.get(entry.key.blob):
                self._revealed.update(_find_all(same_key[:_NAMES_PER_KEY], [entry.hosts]))


def _find_all(names: list[bytes], fields: list[str]) -> dict[str, str]:
    return {
        field: from_bytes(name)
        for field in fields
        if (hashed := HashedName.parse(field)) and (name := hashed.find(names))
    }
