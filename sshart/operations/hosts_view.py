"""`hosts list` and `hosts diff`: showing known_hosts host by host, and not line by line."""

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

    # The name that ssh looks up, such as `[web]:2222`. It may also be a pattern such as `*.lan`,
    # or a hashed field whose name is not known.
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
    # The host's entries that are only in the old file, only in the new one, and in both.
    removed: Sequence[Entry]
    added: Sequence[Entry]
    kept: Sequence[Entry]

    @property
    def change(self) -> str:
        """What happened to the host as a whole: "added", "removed" or "changed"."""
        if self.kept or (self.added and self.removed):
            return "changed"
        return "added" if self.added else "removed"


class HostDiff(NamedTuple):
    """The result of `diff_hosts`."""

    changes: list[HostChange]
    # The lines of either file that ssh skips.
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
    """Return the hosts of known_hosts in order of name, each with its keys, CAs and revocations.

    - `patterns`: list only the hosts that match one of these, which may have `*` and `?`. An
      ssh_config alias will do too. The default is every host.
    - `known_hosts`: the files to read. The default is those that ssh reads.
    - `names`: your hosts, as names, Targets or the result of `read_targets`. They are tried on the
      hashed lines.
    - `guess`: text files such as ~/.bash_history, or address ranges, with more names to try on the
      hashed lines.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    view = _view(as_host_list(names, guess), config, watch)
    files = view.files_or_default(several(known_hosts))
    documents = list(map(_as_known_hosts, view.file_cache.documents(files, strict=True)))
    wanted = [patterns] if isinstance(patterns, str) else list(patterns)
    wanted = [name for pattern in wanted for name in _spellings(pattern, view.ssh)]
    entries = entries_of(documents)
    if wanted and all(map(is_literal, wanted)):
        # No other host is listed, so no other name is worth trying on the hashed lines.
        # Asking for `web` also lists `[web]:2222`, so the wanted hosts' ports are tried too.
        same_hosts = [name for name in plain_names(entries) if _is_wanted(name, wanted)]
        candidates = view.directory.with_other_ports([*wanted, *same_hosts])
        known = KnownHosts(documents, resolve_hashes(entries, candidates, spread=view.spread))
    else:
        known = KnownHosts(documents, view.resolve(entries, wanted))
    hosts = [
        Host(name, its_entries)
        for name, its_entries in _by_name(known).items()
        if not wanted or _is_wanted(name, wanted)
    ]
    return HostTable(sorted(hosts, key=lambda host: _sort_key(host.name)), _skipped(known))


def diff_hosts(
    old: Source,
    new: Source,
    *,
    names: Iterable[str | Target] | HostList = (),
    guess: Source | Iterable[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> HostDiff:
    """Return the hosts whose keys, CAs or revocations differ between two known_hosts files.

    The order of lines and the case of names make no difference. Nor does hashing, provided that the
    name behind the hash can be found.

    - `old`, `new`: the paths of the two files. One of them may be "-" for stdin.
    - `names`: your hosts, as names, Targets or the result of `read_targets`. They are tried on the
      hashed lines.
    - `guess`: text files such as ~/.bash_history, or address ranges, with more names to try on the
      hashed lines.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    view = _view(as_host_list(names, guess), config, watch)
    documents = [_as_known_hosts(read_document(file)) for file in (old, new)]
    # Each file's plain names are tried on the hashed lines of both. The answer rests on those
    # names, so more hashing than usual is allowed.
    hashed_names = view.resolve(entries_of(documents), budget=LARGE_BUDGET)
    sides = [KnownHosts([document], hashed_names) for document in documents]
    return HostDiff(_changes(*sides), [line for side in sides for line in _skipped(side)])


def _view(inventory: HostList, config: Source | None, watch: Watch | None) -> SshView:
    """Return a new view of ssh's settings and files, which tries `inventory` on hashed lines."""
    return SshView(Ssh(config), inventory=inventory, workers=(watch or Watch()).workers)


def _changes(old: KnownHosts, new: KnownHosts) -> list[HostChange]:
    """Return a HostChange for each host whose entries differ, in order of name.

    Two entries of a host count as the same if they have the same key and the same marker.
    """
    old_hosts, new_hosts = _by_name(old), _by_name(new)
    changes = []
    for name in old_hosts.keys() | new_hosts.keys():
        before = {(entry.marker, entry.key): entry for entry in old_hosts.get(name, ())}
        after = {(entry.marker, entry.key): entry for entry in new_hosts.get(name, ())}
        if before.keys() != after.keys():
            removed = [entry for marked_key, entry in before.items() if marked_key not in after]
            added = [entry for marked_key, entry in after.items() if marked_key not in before]
            kept = [entry for marked_key, entry in after.items() if marked_key in before]
            changes.append(HostChange(name, removed, added, kept))
    return sorted(changes, key=lambda change: _sort_key(change.name))


def _as_known_hosts(document: Document) -> Document:
    """Return the file as its author meant it, even in UTF-16, say, which ssh cannot read.

    Raise InputError if it is another kind of file than known_hosts, such as authorized_keys.
    """
    if not (kind := kind_of(document)).is_audited_as_known_hosts:
        raise InputError(f"{document.name}: not a known_hosts file, but {kind.value}")
    return document.as_meant


def _by_name(known: KnownHosts) -> dict[str, list[Entry]]:
    """Return the entries grouped by each name or pattern on their lines.

    `web,db KEY` is listed under both `web` and `db`. A wildcard keeps its exceptions, so
    `*.lan,!db.lan KEY` is listed under `*.lan,!db.lan`.
    """
    hosts = defaultdict(list)
    for entry in known.entries:
        for _, _, pattern, negated in known.statements(entry):
            hosts[",!".join([pattern, *sorted(negated)])].append(entry)
    return hosts


def _skipped(known: KnownHosts) -> list[Skipped]:
    """Return the lines of all the files that ssh cannot read, and so skips."""
    return [line for document in known.documents.values() for line in document.skipped]


def _spellings(pattern: str, ssh: Ssh) -> list[str]:
    """Return the forms in which known_hosts may have a pattern that the user gave `hosts list`.

    One is the pattern in lower case. If it is a valid target, the other is the name that ssh looks
    up for it: `[web]:2222` for `web:2222`, or the HostName for an alias.
    """
    try:
        return [ascii_lower(pattern), ssh.settings(parse_target(pattern)).identity.name]
    except InputError:
        return [ascii_lower(pattern)]


def _is_wanted(name: str, wanted: Sequence[str]) -> bool:
    """Whether `hosts list` shows this name of known_hosts, given the patterns that the user wants.

    Asking for `web.lan` shows `web.lan`, `[web.lan]:2222` on any port, and `*.lan`, which covers
    it. A hash whose name is unknown is shown only for `*`.
    """
    if is_hashed(name):
        return "*" in wanted
    return any(
        matches_pattern(name, pattern)
        or matches_pattern(split_name(name)[0], pattern)
        or (is_literal(pattern) and names_host(name, pattern))
        for pattern in wanted
    )


def _sort_key(name: str) -> tuple[bool, tuple[int, int, str, int, str, str]]:
    """Return a key that sorts addresses first, then names, and hashes with unknown names last."""
    return is_hashed(name), Target(*split_name(name)).sort_key
