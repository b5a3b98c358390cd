"""`hosts list` and `hosts diff`: known_hosts by host rather than by line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.errors import InputError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document, entries_of
from sshart.known_hosts.hashed_names import LARGE_BUDGET, plain_names, resolve_hashes
from sshart.known_hosts.kind import kind_of
from sshart.known_hosts.lines import Entry, Skipped
from sshart.known_hosts.names import (
    is_hashed,
    is_literal,
    matches_pattern,
    names_host,
    split_name,
)
from sshart.ssh_config.file_cache import read_document
from sshart.ssh_config.host_list import HostList, as_host_list
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, parse_target
from sshart.ssh_config.view import SshView
from sshart.system.files import Source, several
from sshart.system.threads import Watch
from sshart.text import ascii_lower


class Host(NamedTuple):
    """One host, and its lines."""

    # As ssh looks it up; or a pattern; or a hashed field whose name is not known.
    name: str
    # Its keys, CAs and revocations.
    entries: Sequence[Entry]


class HostTable(NamedTuple):
    """The result of `list_hosts`."""

    hosts: list[Host]
    # The lines that ssh skips.
    skipped: list[Skipped]

    def __repr__(self) -> str:
        return f"<HostTable: {len(self.hosts)} hosts, {len(self.skipped)} lines skipped>"


class HostChange(NamedTuple):
    """How one host's lines differ between two files."""

    name: str
    removed: Sequence[Entry]
    added: Sequence[Entry]
    kept: Sequence[Entry]

    @property
    def change(self) -> str:
        """`added`, `removed` or `changed`, of the host."""
        if self.kept or (self.added and self.removed):
            return "changed"
        return "added" if self.added else "removed"


class HostDiff(NamedTuple):
    """The result of `diff_hosts`."""

    changes: list[HostChange]
    skipped: list[Skipped]

    def __repr__(self) -> str:
        return f"<HostDiff: {len(self.changes)} changes, {len(self.skipped)} lines skipped>"


def list_hosts(
    patterns: Iterable[str] = (),
    *,
    known_hosts: Sequence[Source] = (),
    names: Iterable[str | Target] | HostList = (),
    guess: Source | Iterable[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> HostTable:
    """The hosts of the files that ssh reads, in order of name. A pattern may hold * and ?."""
    view = _view(as_host_list(names, guess), config, watch)
    files = view.files_or_default(several(known_hosts))
    documents = list(map(_as_known_hosts, view.file_cache.documents(files, strict=True)))
    wanted = [patterns] if isinstance(patterns, str) else list(patterns)
    wanted = [name for pattern in wanted for name in _spellings(pattern, view.ssh)]
    entries = entries_of(documents)
    if wanted and all(map(is_literal, wanted)):
        # No other host is listed, so no other name is worth trying on the hashed lines.
        same_hosts = [name for name in plain_names(entries) if _fits(name, wanted)]
        candidates = view.directory.with_other_ports([*wanted, *same_hosts])
        known = KnownHosts(documents, resolve_hashes(entries, candidates, spread=view.spread))
    else:
        known = KnownHosts(documents, view.resolve(entries, wanted))
    hosts = [
        Host(*item) for item in _by_name(known).items() if not wanted or _fits(item[0], wanted)
    ]
    return HostTable(sorted(hosts, key=lambda host: _rank(host.name)), _skipped(known))


def diff_hosts(
    old: Source,
    new: Source,
    *,
    names: Iterable[str | Target] | HostList = (),
    guess: Source | Iterable[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> HostDiff:
    """What differs, host by host. Order, case and, as far as names are known, hashing do not."""
    view = _view(as_host_list(names, guess), config, watch)
    documents = [_as_known_hosts(read_document(file)) for file in (old, new)]
    hashed_names = view.resolve(entries_of(documents), budget=LARGE_BUDGET)
    sides = [KnownHosts([document], hashed_names) for document in documents]
    return HostDiff(_changes(*sides), [line for side in sides for line in _skipped(side)])


def _view(inventory: HostList, config: Source | None, watch: Watch | None) -> SshView:
    return SshView(Ssh(config), inventory=inventory, workers=(watch or Watch()).workers)


def _changes(old: KnownHosts, new: KnownHosts) -> list[HostChange]:
    sides, changes = (_by_name(old), _by_name(new)), []
    for name in sides[0].keys() | sides[1].keys():
        before, after = ({(e.marker, e.key): e for e in side.get(name, ())} for side in sides)
        if before.keys() != after.keys():
            removed = [entry for line, entry in before.items() if line not in after]
            added = [entry for line, entry in after.items() if line not in before]
            kept = [entry for line, entry in after.items() if line in before]
            changes.append(HostChange(name, removed, added, kept))
    return sorted(changes, key=lambda change: _rank(change.name))


def _as_known_hosts(document: Document) -> Document:
    if not (kind := kind_of(document)).is_audited_as_known_hosts:
        raise InputError(f"{document.name}: not a known_hosts file, but {kind.value}")
    return document.as_meant


def _by_name(known: KnownHosts) -> dict[str, list[Entry]]:
    hosts = defaultdict(list)
    for entry in known.entries:
        for _, _, pattern, negated in known.statements(entry):
            hosts[",!".join([pattern, *sorted(negated)])].append(entry)
    return hosts


def _skipped(known: KnownHosts) -> list[Skipped]:
    return [line for document in known.documents.values() for line in document.skipped]


def _spellings(pattern: str, ssh: Ssh) -> list[str]:
    try:
        return [ascii_lower(pattern), ssh.settings(parse_target(pattern)).identity.name]
    except InputError:
        return [ascii_lower(pattern)]


def _fits(name: str, wanted: Sequence[str]) -> bool:
    """By itself or on any port; or it is a pattern that covers a wanted name."""
    if is_hashed(name):
        return "*" in wanted
    return any(
        matches_pattern(name, pattern)
        or matches_pattern(split_name(name)[0], pattern)
        or (is_literal(pattern) and names_host(name, pattern))
        for pattern in wanted
    )


def _rank(name: str) -> tuple[bool, tuple[int, int, str, int, str, str]]:
    return is_hashed(name), Target(*split_name(name)).sort_key
