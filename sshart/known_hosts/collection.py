"""The known_hosts files that ssh reads together, with their entries indexed by name and by key.

An entry is a line that ssh can read. It is a pin (a host's key, with no marker), a CA's
`@cert-authority` line, or a `@revoked` line. A wildcard is a pattern with `*` or `?`.
"""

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
    """Anything that has a known_hosts host field, and so can go into a HostIndex."""

    @property
    def hosts(self) -> str:
        """The host field, such as `web,192.0.2.1`, by which a HostIndex finds this item."""


Item = TypeVar("Item", bound=_HasHosts)


class HostIndex(Generic[Item]):
    """Finds the entries whose host fields match a name, without testing every entry."""

    def __init__(self, entries: Iterable[Item], hashed_names: HashedNames | None = None) -> None:
        """Index each entry by its plain names, its wildcards or its hash.

        `hashed_names` is the result of trying names on the hashed fields. It saves `lookup` from
        computing those hashes again.
        """
        self._entries = list(entries)
        hashed_names = hashed_names or HashedNames()
        revealed = hashed_names.names
        self._tried_names = hashed_names.tried
        # These three give positions in `_entries`, by plain name, by wildcard and by hashed name.
        self._literal: dict[str, list[int]] = defaultdict(list)
        self._wildcards: dict[str, list[int]] = defaultdict(list)
        # The key is the name where that is known, and else the field. Hashed names are kept apart
        # from plain ones because they are case-sensitive.
        self._hashed: dict[str, list[int]] = defaultdict(list)
        # By position, the patterns of each entry that has a negation, such as `*,!web`.
        self._negating: dict[int, Patterns] = {}
        for position, entry in enumerate(self._entries):
            if is_hashed(entry.hosts):
                self._hashed[revealed.get(entry.hosts, entry.hosts)].append(position)
            elif is_plain_name(entry.hosts):
                self._literal[entry.hosts].append(position)
            else:
                self._add_patterns(Patterns.parse(entry.hosts), position)
        # The hashed fields whose names are unknown, and those of them on which none was tried.
        self._unnamed_fields = list(filter(is_hashed, self._hashed))
        self._untried_fields = [f for f in self._unnamed_fields if f not in hashed_names.unnamed]
        self._by_substring = _by_rarest_substring(self._wildcards)
        self._substring_lengths = set(map(len, self._by_substring))

    def _add_patterns(self, patterns: Patterns, position: int) -> None:
        """Index the entry at `position` by each of its names and wildcards, and note negations."""
        if patterns.negated_names or patterns.negated_wildcards:
            self._negating[position] = patterns
        # `wanted` has the patterns that are not negated.
        for pattern in patterns.wanted:
            index = self._literal if is_literal(pattern) else self._wildcards
            index[pattern].append(position)

    def lookup(self, name: str) -> list[Item]:
        """Return all the entries that ssh finds for the name, in order, hashed ones included.

        The name is hashed with the salt of each hashed field whose name is unknown, unless it has
        been tried on that field already.
        """
        fields = self._untried_fields if name in self._tried_names else self._unnamed_fields
        if not fields or not is_host_name(name):
            return self.named(name)
        return self._find(name, names_behind(fields, [name]))

    def named(self, name: str) -> list[Item]:
        """Return the entries for the name, in order, without computing any hash.

        Unlike `lookup`, this misses the hashed entries whose names are unknown. `name` may also be
        the field of such an entry. The result is then the entries that are sure to match that
        host: those with the same field, and those for `*` that have no negation.
        """
        if is_hashed(name):
            positions = {*self._hashed.get(name, ()), *self._wildcards.get("*", ())}
            return [self._entries[at] for at in sorted(positions) if at not in self._negating]
        return self._find(name, ())

    def _find(self, name: str, hashes_of_name: Iterable[str]) -> list[Item]:
        """Return the entries that match the name and do not negate it, in order.

        `hashes_of_name` are hashed fields that the caller has just found to stand for the name.
        """
        lower = ascii_lower(name)
        positions = set(self._literal.get(lower, ()))
        for name_or_field in (name, *hashes_of_name):
            positions.update(self._hashed.get(name_or_field, ()))
        # Only a wildcard that is indexed by some substring of the name can match the name.
        substrings = {
            lower[start : start + length]
            for length in self._substring_lengths
            for start in range(len(lower) - length + 1)
        }
        for substring in substrings:
            for pattern in self._by_substring.get(substring, ()):
                if matches_pattern(lower, pattern):
                    positions.update(self._wildcards[pattern])
        return [
            self._entries[at]
            for at in sorted(positions)
            if at not in self._negating or not self._negating[at].excludes(lower)
        ]


def _by_rarest_substring(wildcards: Iterable[str]) -> dict[str, list[str]]:
    """Return the wildcards, each listed under a piece of text that a matching name must contain.

    The piece is the one that the fewest other wildcards have, so that a name is tested against few
    of them. Given `web1-*.example.org` and `web2-*.example.org`, the first goes under `web1-`.
    A wildcard without plain text, such as `*`, goes under the empty string.
    """
    pieces_of = {pattern: set(re.split(r"[*?]", pattern)) for pattern in wildcards}
    uses = Counter(piece for pieces in pieces_of.values() for piece in pieces)
    by_substring: dict[str, list[str]] = defaultdict(list)
    for pattern, pieces in pieces_of.items():
        rarest = min(pieces, key=lambda piece: (piece == "", uses[piece], -len(piece)))
        by_substring[rarest].append(pattern)
    return by_substring


class Statement(NamedTuple):
    """What a known_hosts line says about one of its names or wildcards."""

    marker: str
    key: PublicKey
    pattern: str
    # For a wildcard, the line's negations without their `!`: `db`, given `*.example.org,!db`.
    negated: frozenset[str] = frozenset()


class KnownHosts:
    """The entries of the known_hosts files that ssh reads together. The object never changes.

    The files are read exactly as ssh reads them, so a line that ssh skips gives no trust here
    either.
    """

    def __init__(
        self,
        files: Mapping[str, str] | Iterable[Document] = (),
        names: Iterable[str] | HashedNames = (),
        *,
        entries: Iterable[Entry] = (),
    ) -> None:
        """Collect the entries of the files, and try `names` on the hashed ones.

        `files` gives each file's text by its name, or is a list of documents. `entries` are further
        entries, which come after those of the files.

        `names` are host names to try, or the result of having tried some. They only decide which
        hashed entries have a name to show: `lookup` finds a host's hashed entries in any case.
        """
        if isinstance(files, Mapping):
            files = [Document(name, text) for name, text in files.items()]
        self.documents = {document.name: document for document in files}
        # All the lines that ssh reads, in order.
        self.entries = [*entries_of(self.documents.values()), *entries]
        if not isinstance(names, HashedNames):
            names = resolve_hashes(self.entries, names)
        self.hashed_names = names
        # By hashed host field, the name that it stands for, where that is known.
        self.revealed = names.names
        # Caches for the methods of the same names. Callers ask many times about one name, or about
        # one line that lists thousands of hosts.
        self._trusting: dict[str, list[Entry]] = {}
        self._revoking: dict[bytes, HostIndex[Entry]] = {}
        self._pin_runs: dict[tuple[KeyType, str | None], dict[str, list[list[Entry]]]] = {}
        self._patterns: dict[str, Collection[str]] = {}
        self._wildcards: dict[str, list[str]] = {}

    def lookup(self, name: str) -> list[Entry]:
        """Return, in order, the entries that ssh loads for a name like `host` or `[host]:2222`."""
        return self._index_of_all.lookup(name)

    def trusting(self, name: str) -> Sequence[Entry]:
        """Return the pins and CA lines that match the name, in order, and no `@revoked` line."""
        if name not in self._trusting:
            self._trusting[name] = self._index_of_trusted.lookup(name)
        return self._trusting[name]

    def named(self, name: str) -> list[Entry]:
        """Return the pins and CA lines that match the name, without computing any hash.

        Unlike `trusting`, this misses the hashed lines whose names are unknown. In return it is
        quick enough to call for every name in a large file.
        """
        return self._index_of_trusted.named(name)

    def revoking(self, name: str, key: PublicKey) -> list[Entry]:
        """Return the `@revoked` lines for this key that match the name.

        A line that repeats an earlier one in the same file is left out.
        """
        # Each key has an index of its own. With one index for all, a long list of `@revoked *`
        # lines would be gone through for every name.
        if key.blob not in self._revocations:
            return []
        if key.blob not in self._revoking:
            firsts: dict[object, Entry] = {}
            for entry in self._revocations[key.blob]:
                firsts.setdefault((entry.file, entry.hosts, entry.key), entry)
            self._revoking[key.blob] = HostIndex(firsts.values(), self.hashed_names)
        return self._revoking[key.blob].lookup(name)

    def rival_pins(self, key: PublicKey, name: str | None) -> Mapping[str, Iterable[Entry]]:
        """Return, by file, the pins of other keys that have the same type as `key`.

        Only the pins for `name` are taken, or all pins if it is None. Each file's last pin comes
        first, and a line that repeats a later one is left out.

        These are the pins that revoking `key` may hide: ssh stops asking a host for a key type if
        the host's first key of that type is revoked.
        """
        return {
            file: (pin for run in runs if run[0].key != key for pin in run)
            for file, runs in self._runs_of_pins(key.type, name).items()
        }

    def _runs_of_pins(self, key_type: KeyType, name: str | None) -> dict[str, list[list[Entry]]]:
        """Return each file's pins of one key type, last first, grouped into runs of the same key.

        Only the pins for `name` are taken, or all pins if it is None. Repeats are left out.

        The runs are for speed. A thousand cloned hosts with one key make a single run, which
        `rival_pins` skips in one step. The result is cached.
        """
        if (key_type, name) not in self._pin_runs:
            entries = self.pins_and_authorities if name is None else self.trusting(name)
            by_file: dict[str, dict[object, Entry]] = defaultdict(dict)
            for entry in reversed(entries):
                if not entry.marker and entry.key.type is key_type:
                    # For one name, two pins of a key are repeats even if their host fields differ.
                    hosts = entry.hosts if name is None else name
                    by_file[entry.file].setdefault((hosts, entry.key), entry)
            self._pin_runs[key_type, name] = {
                file: [list(run) for _, run in groupby(pins.values(), lambda pin: pin.key)]
                for file, pins in by_file.items()
            }
        return self._pin_runs[key_type, name]

    def for_ports_of(self, host: str) -> list[Entry]:
        """Return the pins and CA lines that are for `[host]:port`, whatever the port.

        Each is a copy with only the matching pattern as its host field. For `web`, the line
        `db,[web]:2222 KEY` gives an entry for `[web]:2222`.
        """
        # The index has each `[host]:port` pattern under its host alone.
        return [line.entry for line in self._index_of_ports.named(host)]

    def statements(self, entry: Entry) -> Iterator[Statement]:
        """Yield one Statement for each name and wildcard on the entry's line.

        `web,*.lab,!db.lab KEY` gives one for `web`, and one for `*.lab` except `db.lab`. Lines can
        then be compared by what they say, however their hosts are grouped.
        """
        for pattern in self.patterns(entry):
            if "!" in entry.hosts and not is_literal(pattern):
                parsed = Patterns.parse(entry.hosts)
                negated = parsed.negated_names | parsed.negated_wildcards
                yield Statement(entry.marker, entry.key, pattern, negated)
            else:
                yield Statement(entry.marker, entry.key, pattern)

    def misread(self, name: str) -> list[str]:
        """Return a message for each line that was meant for this name, and that ssh does not use.

        The line may be damaged, or spell the port wrongly: `web:2222` for `[web]:2222`. The
        messages tell a user why a host that is plainly in the file is unknown to ssh.
        """
        notes = [
            f"{line.place} names this host, but ssh cannot use it: {line.reason}"
            for document in self.documents.values()
            for line, hosts in document.misread
            if names_host(hosts, name)
        ]
        host, port = split_name(name)
        # ssh looks up `web` or `[web]:2222`, and never `web:2222` or `[web]:22`.
        for misspelt in sorted({f"{host}:{port}", f"[{host}]:{port}"} - {name}):
            notes += [
                f"{entry.place} names this host as {misspelt}, but ssh looks up {name}"
                for entry in self.named(misspelt)
                # A wildcard such as `*` matches the misspelt name too, and is no mistake.
                if is_literal(entry.hosts)
            ]
        return notes

    def holders(self, key: PublicKey) -> Sequence[Entry]:
        """Return the entries that pin this key for any host, or trust it as a CA."""
        return self.by_key.get(key.blob, ())

    def names(self, entry: Entry) -> list[str]:
        """Return the host names on the entry's line, without its wildcards.

        A hashed line gives its name if that is known, and else the hashed field itself.
        """
        return [name for name in self.patterns(entry) if is_literal(name)]

    def wildcards(self, entry: Entry) -> Sequence[str]:
        """Return the patterns with `*` or `?` on the entry's line, apart from negated ones."""
        if entry.hosts not in self._wildcards:
            self._wildcards[entry.hosts] = [p for p in self.patterns(entry) if not is_literal(p)]
        return self._wildcards[entry.hosts]

    def patterns(self, entry: Entry) -> Collection[str]:
        """Return the names and wildcards that the entry is for, in order, each once.

        Negations are left out, and so is a name that one cancels: `web,db,*.lab,!db` gives `web`
        and `*.lab`. A hashed line gives its name if that is known, and else the hashed field.
        """
        hosts = entry.hosts
        if is_hashed(hosts):
            return [self.revealed.get(hosts, hosts)]
        if is_plain_name(hosts):
            return [hosts]
        if hosts not in self._patterns:
            parsed = Patterns.parse(hosts)
            in_force = (p for p in parsed.wanted if not (is_literal(p) and parsed.excludes(p)))
            # A dict's keys keep their order, and `in` is quick even for thousands of names.
            self._patterns[hosts] = dict.fromkeys(in_force).keys()
        return self._patterns[hosts]

    def is_unnamed(self, entry: Entry) -> bool:
        """Whether the entry's host field is a hash whose name is not known."""
        return is_hashed(entry.hosts) and entry.hosts not in self.revealed

    @cached_property
    def by_key(self) -> Mapping[bytes, Sequence[Entry]]:
        """The pins and CA lines, grouped by the blob of their key."""
        return _by_key(self.pins_and_authorities)

    @cached_property
    def pins_and_authorities(self) -> list[Entry]:
        """The pins and the CA lines, in order: every entry that is not marked `@revoked`."""
        return [entry for entry in self.entries if entry.marker != REVOKED]

    @cached_property
    def negated_names(self) -> Sequence[str]:
        """The host names that some line negates, as `*,!web` does `web`. They are sorted.

        The check of an edit's effect tries these names too, since a line treats them differently
        from the other hosts of its wildcard.
        """
        fields = dict.fromkeys(entry.hosts for entry in self.entries if "!" in entry.hosts)
        return sorted({name for field in fields for name in Patterns.parse(field).negated_names})

    @cached_property
    def revoked_keys(self) -> Sequence[PublicKey]:
        """The keys that have a `@revoked` line and also a pin or a CA line, for whatever hosts.

        The audit looks among these for keys that are both trusted and revoked.
        """
        return [lines[0].key for blob, lines in self._revocations.items() if blob in self.by_key]

    @cached_property
    def _revocations(self) -> Mapping[bytes, Sequence[Entry]]:
        """The `@revoked` lines, grouped by the blob of their key."""
        return _by_key(entry for entry in self.entries if entry.marker == REVOKED)

    @cached_property
    def _index_of_ports(self) -> "HostIndex[_PortLine]":
        """An index of the `[host]:port` patterns of pins and CA lines, by the host alone.

        It lets `for_ports_of` find `[web]:2222` from `web`, without knowing the port.
        """
        return HostIndex(
            _PortLine(in_brackets(pattern), entry._replace(hosts=pattern))
            for entry in self.pins_and_authorities
            for pattern in self.patterns(entry)
            if pattern.startswith("[")
        )

    @cached_property
    def _index_of_trusted(self) -> HostIndex[Entry]:
        """An index by host name of the pins and CA lines, without the `@revoked` lines."""
        return HostIndex(self.pins_and_authorities, self.hashed_names)

    @cached_property
    def _index_of_all(self) -> HostIndex[Entry]:
        """An index by host name of every entry, the `@revoked` lines included."""
        return HostIndex(self.entries, self.hashed_names)


class _PortLine(NamedTuple):
    """One `[host]:port` pattern of an entry, in a form that is indexed by its host alone."""

    # The part in brackets, by which HostIndex finds this item.
    hosts: str
    # A copy of the entry, with the one `[host]:port` pattern as its host field.
    entry: Entry


def _by_key(entries: Iterable[Entry]) -> Mapping[bytes, Sequence[Entry]]:
    """Return the entries grouped by the blob of their key, each group in its original order."""
    found: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in entries:
        found[entry.key.blob].append(entry)
    return dict(found)
