"""The known_hosts files that ssh reads together, by name and by key."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Generic, NamedTuple, Protocol, TypeVar

from sshart.keys.key import PublicKey
from sshart.keys.types import KeyType
from sshart.known_hosts.document import Document, entries_of
from sshart.known_hosts.hashed_names import HashedNames, names_behind, resolve_hashes
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import (
    Patterns,
    in_brackets,
    is_hashed,
    is_host_name,
    is_literal,
    is_plain_name,
    matches_pattern,
    names_host,
    split_name,
)
from sshart.text import ascii_lower


class _HasHosts(Protocol):
    @property
    def hosts(self) -> str:
        """The host field."""


Item = TypeVar("Item", bound=_HasHosts)


class HostIndex(Generic[Item]):
    """Entries by name."""

    def __init__(self, entries: Iterable[Item], hashed_names: HashedNames | None = None) -> None:
        self._entries = list(entries)
        names, self._tried, unnamed = hashed_names or HashedNames()
        self._literal: dict[str, list[int]] = defaultdict(list)
        # By name where that is known, and else by field. Unlike a plain name, it has one spelling.
        self._hashed: dict[str, list[int]] = defaultdict(list)
        self._negating: dict[int, Patterns] = {}
        self._wildcards: dict[str, list[int]] = defaultdict(list)
        for position, entry in enumerate(self._entries):
            if is_hashed(entry.hosts):
                self._hashed[names.get(entry.hosts, entry.hosts)].append(position)
            elif is_plain_name(entry.hosts):
                self._literal[entry.hosts].append(position)
            else:
                self._add_patterns(Patterns.parse(entry.hosts), position)
        self._unnamed = list(filter(is_hashed, self._hashed))
        self._unsearched = [field for field in self._unnamed if field not in unnamed]
        # Each wildcard is filed under its rarest stretch of plain text, which a name must hold.
        stretches = {pattern: set(re.split(r"[*?]", pattern)) for pattern in self._wildcards}
        uses = Counter(stretch for found in stretches.values() for stretch in found)
        self._by_stretch: dict[str, list[str]] = defaultdict(list)
        for pattern, found in stretches.items():
            rarest = min(found, key=lambda stretch: (not stretch, uses[stretch], -len(stretch)))
            self._by_stretch[rarest].append(pattern)
        self._lengths = set(map(len, self._by_stretch))

    def _add_patterns(self, patterns: Patterns, position: int) -> None:
        if patterns.negated_names or patterns.negated_wildcards:
            self._negating[position] = patterns
        for pattern in patterns.wanted:
            (self._literal if is_literal(pattern) else self._wildcards)[pattern].append(position)

    def lookup(self, name: str) -> list[Item]:
        """All that ssh finds for the name, in order. A name that was never tried is hashed now."""
        fields = self._unsearched if name in self._tried else self._unnamed
        if not fields or not is_host_name(name):
            return self.named(name)
        return self._find(name, names_behind(fields, [name]))

    def named(self, name: str) -> list[Item]:
        """The same, less the hashed entries whose names are not known. It hashes nothing.

        A hashed field may stand in for its unknown name: it finds itself, and `*`.
        """
        if is_hashed(name):
            found = {*self._hashed.get(name, ()), *self._wildcards.get("*", ())}
            return [self._entries[at] for at in sorted(found) if at not in self._negating]
        return self._find(name, ())

    def _find(self, name: str, fields: Iterable[str]) -> list[Item]:
        lower = ascii_lower(name)
        found = set(self._literal.get(lower, ()))
        for each in (name, *fields):
            found.update(self._hashed.get(each, ()))
        for stretch in {lower[i : i + n] for n in self._lengths for i in range(len(lower) - n + 1)}:
            for pattern in self._by_stretch.get(stretch, ()):
                if matches_pattern(lower, pattern):
                    found.update(self._wildcards[pattern])
        return [
            self._entries[at]
            for at in sorted(found)
            if at not in self._negating or not self._negating[at].excludes(lower)
        ]


class Statement(NamedTuple):
    """What a line says of one of its names or patterns."""

    marker: str
    key: PublicKey
    pattern: str
    # The names and patterns that the line leaves out of a wildcard.
    negated: frozenset[str] = frozenset()


class KnownHosts:
    """Files as ssh reads them, byte for byte: what ssh cannot read gives no trust here either.

    It never changes. The names given to it say which hashed lines have a name to show.
    A look-up is exact for any name, given or not.
    """

    def __init__(
        self,
        files: Mapping[str, str] | Iterable[Document] = (),
        names: Iterable[str] | HashedNames = (),
        *,
        entries: Iterable[Entry] = (),
    ) -> None:
        """`files` gives each file's text by its name. `entries` are lines that are in no file."""
        if isinstance(files, Mapping):
            files = [Document(name, text) for name, text in files.items()]
        self.documents = {document.name: document for document in files}
        # All the lines that ssh reads, in order.
        self.entries = [*entries_of(self.documents.values()), *entries]
        if not isinstance(names, HashedNames):
            names = resolve_hashes(self.entries, names)
        self.hashed_names = names
        # The name behind each hashed host field that could be told.
        self.revealed = names.names
        # These only save work: one name, or a line with thousands, is asked about many times.
        self._trusting: dict[str, list[Entry]] = {}
        self._revoking: dict[bytes, HostIndex[Entry]] = {}
        self._runs: dict[tuple[KeyType, str | None], dict[str, list[list[Entry]]]] = {}
        self._patterns: dict[str, Collection[str]] = {}
        self._wildcards: dict[str, list[str]] = {}

    def lookup(self, name: str) -> list[Entry]:
        """The entries that ssh loads for a name such as `host` or `[host]:2222`, in order."""
        return self._all.lookup(name)

    def trusting(self, name: str) -> Sequence[Entry]:
        """The keys and CAs for the name, in order."""
        if name not in self._trusting:
            self._trusting[name] = self._pins_and_authorities.lookup(name)
        return self._trusting[name]

    def named(self, name: str) -> list[Entry]:
        """The same, less the hashed lines without a name. It is quick enough for every name."""
        return self._pins_and_authorities.named(name)

    def revoking(self, name: str, key: PublicKey) -> list[Entry]:
        """The lines that revoke this key for the name, without a file's repeats."""
        # By key, since a list of revocations for `*` would come up for every name.
        if key.blob not in self._revoked:
            return []
        if key.blob not in self._revoking:
            firsts: dict[object, Entry] = {}
            for entry in self._revoked[key.blob]:
                firsts.setdefault((entry.file, entry.hosts, entry.key), entry)
            self._revoking[key.blob] = HostIndex(firsts.values(), self.hashed_names)
        return self._revoking[key.blob].lookup(name)

    def rival_pins(self, key: PublicKey, name: str | None) -> Mapping[str, Iterable[Entry]]:
        """Return, by file, the pins of other keys of this key's type: for one name, or for all.

        Each file's last pin comes first, and a line that repeats a later one is left out.
        """
        return {
            file: (pin for run in runs if run[0].key != key for pin in run)
            for file, runs in self._runs_of_pins(key.type, name).items()
        }

    def _runs_of_pins(self, key_type: KeyType, name: str | None) -> dict[str, list[list[Entry]]]:
        """Return each file's pins of one type, last first, with neighbours of one key in one run.

        A thousand clones with one key then make one run, which is passed over in one step.
        """
        if (key_type, name) not in self._runs:
            by_file: dict[str, dict[object, Entry]] = defaultdict(dict)
            for entry in reversed(
                self.pins_and_authorities if name is None else self.trusting(name)
            ):
                if not entry.marker and entry.key.type is key_type:
                    hosts = entry.hosts if name is None else name
                    by_file[entry.file].setdefault((hosts, entry.key), entry)
            self._runs[key_type, name] = {
                file: [list(run) for _, run in groupby(pins.values(), lambda pin: pin.key)]
                for file, pins in by_file.items()
            }
        return self._runs[key_type, name]

    def for_ports_of(self, host: str) -> list[Entry]:
        """The keys and CAs for some `[host]:port`. Each has that pattern as its host field."""
        return [line.entry for line in self._ports.named(host)]

    def statements(self, entry: Entry) -> Iterator[Statement]:
        """The line, split into one statement for each of its names and patterns."""
        for pattern in self.patterns(entry):
            if "!" in entry.hosts and not is_literal(pattern):
                parsed = Patterns.parse(entry.hosts)
                negated = parsed.negated_names | parsed.negated_wildcards
                yield Statement(entry.marker, entry.key, pattern, negated)
            else:
                yield Statement(entry.marker, entry.key, pattern)

    def misread(self, name: str) -> list[str]:
        """A sentence for each line that was meant for this name, and that ssh does not use."""
        notes = [
            f"{line.place} names this host, but ssh cannot use it: {line.reason}"
            for document in self.documents.values()
            for line, hosts in document.misread
            if names_host(hosts, name)
        ]
        host, port = split_name(name)
        for misspelt in sorted({f"{host}:{port}", f"[{host}]:{port}"} - {name}):
            notes += [
                f"{entry.place} names this host as {misspelt}, but ssh looks up {name}"
                for entry in self.named(misspelt)
                if is_literal(entry.hosts)
            ]
        return notes

    def holders(self, key: PublicKey) -> Sequence[Entry]:
        """The lines that give this key to any host, or make it a CA."""
        return self.by_key.get(key.blob, ())

    def names(self, entry: Entry) -> list[str]:
        """The hosts that a line names outright. A hash that cannot be told stands for itself."""
        return [name for name in self.patterns(entry) if is_literal(name)]

    def wildcards(self, entry: Entry) -> Sequence[str]:
        """Its patterns with `*` or `?`, as they are written."""
        if entry.hosts not in self._wildcards:
            self._wildcards[entry.hosts] = [p for p in self.patterns(entry) if not is_literal(p)]
        return self._wildcards[entry.hosts]

    def patterns(self, entry: Entry) -> Collection[str]:
        """Its names and its wildcards, in order. Testing for one of them is quick."""
        hosts = entry.hosts
        if is_hashed(hosts):
            return [self.revealed.get(hosts, hosts)]
        if is_plain_name(hosts):
            return [hosts]
        if hosts not in self._patterns:
            parsed = Patterns.parse(hosts)
            in_force = (p for p in parsed.wanted if not (is_literal(p) and parsed.excludes(p)))
            self._patterns[hosts] = dict.fromkeys(in_force).keys()
        return self._patterns[hosts]

    def is_unnamed(self, entry: Entry) -> bool:
        """Whether its host field is a hash whose name is not known."""
        return is_hashed(entry.hosts) and entry.hosts not in self.revealed

    @cached_property
    def by_key(self) -> Mapping[bytes, Sequence[Entry]]:
        """The keys and CAs, by the key's blob."""
        return _by_key(self.pins_and_authorities)

    @cached_property
    def pins_and_authorities(self) -> list[Entry]:
        """All but the revocations."""
        return [entry for entry in self.entries if entry.marker != REVOKED]

    @cached_property
    def negated_names(self) -> Sequence[str]:
        """The hosts that some line leaves out by name, as `!host` does."""
        fields = dict.fromkeys(entry.hosts for entry in self.entries if "!" in entry.hosts)
        return sorted({name for field in fields for name in Patterns.parse(field).negated_names})

    @cached_property
    def revoked_keys(self) -> Sequence[PublicKey]:
        """Those that are revoked for some host, and pinned for some."""
        return [lines[0].key for blob, lines in self._revoked.items() if blob in self.by_key]

    @cached_property
    def _revoked(self) -> Mapping[bytes, Sequence[Entry]]:
        return _by_key(entry for entry in self.entries if entry.marker == REVOKED)

    @cached_property
    def _ports(self) -> "HostIndex[_PortLine]":
        return HostIndex(
            _PortLine(in_brackets(pattern), entry._replace(hosts=pattern))
            for entry in self.pins_and_authorities
            for pattern in self.patterns(entry)
            if pattern.startswith("[")
        )

    @cached_property
    def _pins_and_authorities(self) -> HostIndex[Entry]:
        return HostIndex(self.pins_and_authorities, self.hashed_names)

    @cached_property
    def _all(self) -> HostIndex[Entry]:
        return HostIndex(self.entries, self.hashed_names)


class _PortLine(NamedTuple):
    # The part of `[host]:port` that is in brackets.
    hosts: str
    entry: Entry


def _by_key(entries: Iterable[Entry]) -> Mapping[bytes, Sequence[Entry]]:
    found: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in entries:
        found[entry.key.blob].append(entry)
    return dict(found)
