"""`hosts add`: merging known_hosts lines into the files of their hosts.

A line that is there already is passed over. A host that ssh knows gains a key only if the user
has said what becomes of its old ones. So does a wildcard that may cover such a host, and a hash
whose name is unknown, since that may be any host's.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from sshart.edit.aim import AllowedChange, Goal, Refusal
from sshart.edit.inputs import EditRequest, HostSetup
from sshart.edit.key_changes import (
    add_lines,
    fallback_keys,
    hashes_names,
    host_field,
    keep_from_hiding,
    pinned_for,
    retire,
    retire_addresses,
)
from sshart.edit.logins import updates_pins
from sshart.edit.session import EditSession
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts, Statement
from sshart.known_hosts.document import Document
from sshart.known_hosts.draft import with_hosts, without_names
from sshart.known_hosts.hashed_names import plain_names
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, shown, split_name
from sshart.remedy import Remedy
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.view import HostFiles
from sshart.text import plural
from sshart.trust.effect import TrustedKey, is_accepted, may_have_a_port, may_overlap
from sshart.trust.evidence import Identity
from sshart.trust.judge import lines_for

_RULE = "add"
_REPLACING = "replace"
_REPLACE_OR_KEEP = Remedy(
    "find out why. If it was planned and you have checked the keys, add --replace to drop the old "
    "keys, or --keep to keep them beside the new"
)
_NAME_OR_KEEP = Remedy(
    "give the line with its plain name. Or, if you have checked the key, add --keep: any old key "
    "of that host then stays trusted too"
)


class OldKeys(Enum):
    """What becomes of the keys of a host that ssh already knows."""

    # Such a host may gain no key.
    REFUSE = auto()
    REPLACE = auto()
    KEEP = auto()


class Addition(NamedTuple):
    """The lines to add."""

    document: Document
    # The hosts that the user named for them, if any.
    hosts: Sequence[Settings] = ()
    notes: Sequence[str] = ()
    # Whether the lines have their own numbers in the file that the document is named after.
    has_places: bool = True

    def request(self, files: Sequence[str], command: str) -> EditRequest:
        """The request to add these lines to those files."""
        entries = self.document.entries
        return EditRequest(files, command, plain_names(entries), entries)


def draft_add(session: EditSession, addition: Addition, old_keys: OldKeys) -> None:
    """Add the lines that known_hosts lacks. Other hosts stay as they are."""
    session.report.source_notes = addition.notes
    for path in session.inputs.named_files:
        session.draft(path)
    for settings in addition.hosts:
        session.inputs.add_host(settings)
    merge = _Merge(session, addition, old_keys)
    if old_keys is OldKeys.REPLACE:
        merge.remove_old_keys()
    merge.add_lines()
    if old_keys is OldKeys.KEEP:
        merge.keep_fallback_keys()
        merge.note_pins_that_a_login_deletes()


class _Merge:
    """The incoming lines, beside the files of their hosts."""

    def __init__(self, session: EditSession, addition: Addition, old_keys: OldKeys) -> None:
        self._session = session
        self._addition = addition
        self._old_keys = old_keys
        self._new = new = KnownHosts([addition.document], session.inputs.hashed_names)
        self._hosts = session.inputs.hosts(
            name for entry in new.entries for name in new.patterns(entry)
        )
        # The plain keys that the incoming lines give to each name or pattern.
        self._offered: dict[str, set[PublicKey]] = defaultdict(set)
        for entry in new.entries:
            if not entry.marker:
                for name in new.patterns(entry):
                    self._offered[name].add(entry.key)
        # Under --replace, the lines of each name's old keys.
        self._stale: dict[str, list[Entry]] = defaultdict(list)
        # What has been drafted, by file.
        self._drafted: set[tuple[str, Statement]] = set()

    def remove_old_keys(self) -> None:
        """Leave each host that is given plain keys with those and no others."""
        session = self._session
        for name, hosts in session.inputs.hosts(
            [*self._offered, *self._under_new_wildcards()]
        ).items():
            keys = {entry.key for entry in self._new.trusting(name) if not entry.marker}
            for host in hosts:
                self._remove_other_keys(host, name, keys)
        for name, keys in self._offered.items():
            if not is_literal(name):
                self._report_old_keys_that_may_stay(name, keys)

    def add_lines(self) -> None:
        """Draft each incoming line for those of its names that lack it."""
        session, present = self._session, 0
        revoked: dict[tuple[HostFiles, PublicKey], HostSetup] = {}
        for entry in self._new.entries:
            lacking = self._names_that_lack(entry)
            for host, names in lacking:
                self._add_line(entry, host, names)
                if entry.marker == REVOKED:
                    revoked[host.files, entry.key] = host
            if not lacking:
                present += 1
        for (_, key), host in revoked.items():
            keep_from_hiding(session, host, key, _RULE)
        if present:
            session.report.notes.append(f"{plural(present, 'line')} already there")

    def keep_fallback_keys(self) -> None:
        """A port's first line would end its trust in the keys of port 22, so they get lines too."""
        session = self._session
        for name in filter(is_host_name, self._offered):
            for host in self._hosts[name]:
                for key in fallback_keys(session.inputs, host, name):
                    if self._new.revoking(name, key):
                        continue
                    session.require(Goal(name, TrustedKey(key)))
                    if key not in self._offered[name]:
                        line = f"{host_field(session, host, name)} {key}"
                        session.first_draft(host.files).append([line], _RULE)

    def note_pins_that_a_login_deletes(self) -> None:
        """Record each host that gains a key beside others, since its server may list only some."""
        session = self._session
        for name in filter(is_host_name, self._offered):
            for host in self._hosts[name]:
                old_keys = {entry.key for entry in pinned_for(session.inputs, host, name)}
                has_both = old_keys - self._offered[name] and self._offered[name] - old_keys
                if has_both and updates_pins(session.inputs, host, name):
                    # A block for the name does nothing for an alias whose HostName that is.
                    aliases = [
                        each for _, each in session.inputs.view.directory.pairs_filed_as([name])
                    ]
                    session.report.hosts_that_lose_pins += (each.target.host for each in aliases)
                    session.report.hosts_that_lose_pins.append(split_name(name)[0])

    def _under_new_wildcards(self) -> list[str]:
        """The hosts with lines of their own, to which an incoming wildcard gives a key."""
        if all(map(is_literal, self._offered)):
            return []
        known = self._session.inputs.known(self._session.inputs.default_host.files.read)
        names = (name for entry in known.pins_and_authorities for name in known.names(entry))
        return [name for name in names if any(not entry.marker for entry in self._new.named(name))]

    def _remove_other_keys(self, host: HostSetup, name: str, keys: set[PublicKey]) -> None:
        session, known = self._session, self._session.inputs.known(host.files.read)
        stale = [
            entry
            for entry in pinned_for(session.inputs, host, name)
            if entry.key not in keys and not entry.key.certificate
            # A key can be revoked for one host, but not for just a part of a pattern.
            if is_host_name(name) or name in known.patterns(entry)
        ]
        self._stale[name] += stale
        for entry in stale:
            note = retire(session, host, name, entry, _REPLACING)
            # The diff shows well enough that a name has left a line of the user's own.
            if note and not (is_literal(entry.hosts) and session.own_draft(host.files, entry.file)):
                session.report.notes.append(note)
        session.report.notes += retire_addresses(session, host, name, stale, _REPLACING)

    def _report_old_keys_that_may_stay(self, wildcard: str, keys: set[PublicKey]) -> None:
        """Another wildcard, or a hash, may give one of the wildcard's hosts an old key."""
        known = self._session.inputs.known(self._session.inputs.default_host.files.read)
        for entry in known.pins_and_authorities:
            if entry.marker or entry.key in keys or entry in self._stale[wildcard]:
                continue
            if any(not is_host_name(p) and may_overlap(wildcard, p) for p in known.patterns(entry)):
                self._session.report.shortfalls.append(
                    f"{entry.place} may be for a host under {wildcard}, so an old key may stay "
                    "trusted; to replace it, give the host's plain name"
                )
                return

    def _names_that_lack(self, entry: Entry) -> list[tuple[HostSetup, list[str]]]:
        """For each file that must get the line: one host of that file, and the names to write."""
        session = self._session
        place = entry.place if self._addition.has_places else ""
        by_file: dict[str, tuple[HostSetup, list[str]]] = {}
        for statement in self._new.statements(entry):
            name = statement.pattern
            self._state_aim(entry, name, place)
            for host in self._hosts[name]:
                file = session.first_draft(host.files).original.name
                if (file, statement) in self._drafted or self._is_there(statement, host):
                    continue
                self._drafted.add((file, statement))
                by_file.setdefault(file, (host, []))[1].append(name)
                if refusal := self._refusal(statement, host):
                    reason = f"{place}: {refusal.reason}" if place else refusal.reason
                    session.report.refusals.append(refusal._replace(reason=reason))
        return list(by_file.values())

    def _state_aim(self, entry: Entry, name: str, place: str) -> None:
        session = self._session
        if entry.marker == REVOKED:
            # Any host under a pattern that overlaps this one may lose the key.
            session.allow(AllowedChange("*", gains=False, key=entry.key.plain()))
            return
        session.require(Goal(name, TrustedKey.of(entry), place=place))
        if may_have_a_port(name):
            # A port's first line ends its trust in the keys of port 22.
            session.allow(AllowedChange(name, gains=False))

    def _is_there(self, statement: Statement, host: HostSetup) -> bool:
        known, (marker, key, name, _) = self._session.inputs.known(host.files.read), statement
        lines = known.revoking(name, key) if marker == REVOKED else known.trusting(name)
        same = (line for line in lines if line.marker == marker and line.key == key)
        return any(is_literal(name) or statement in known.statements(line) for line in same)

    def _refusal(self, statement: Statement, host: HostSetup) -> Refusal | None:
        """Why this new statement needs --replace or --keep, which the user has not given."""
        known, (marker, key, name, _) = self._session.inputs.known(host.files.read), statement
        if self._old_keys is OldKeys.KEEP:
            return None
        if is_hashed(name) and known.entries:
            reason = "the name is hashed, so it may be that of a host which ssh knows"
            return Refusal(name, reason, _NAME_OR_KEEP)
        if self._old_keys is OldKeys.REPLACE or marker:
            return None
        # `*,!web` with this key seems to cover the wildcard `w*`, and yet web would gain the key.
        if not is_literal(name):
            reason = _known_under_wildcard(statement, known)
        elif is_accepted(TrustedKey(key), name, known):
            return None
        else:
            reason = _how_known(name, key, self._lines_of_host(host, name, key))
        return Refusal(name, reason, _REPLACE_OR_KEEP) if reason else None

    def _lines_of_host(self, host: HostSetup, name: str, key: PublicKey) -> list[Entry]:
        """The lines by which ssh knows the host today, port 22's and KnownHostsCommand's too."""
        known = self._session.inputs.known(host.files.read)
        evidence = self._session.inputs.evidence(host, name, key, known)
        lines = [line for each in Identity.named(name).names for line in lines_for(each, evidence)]
        # `[web]:2222` with only a CA's line falls back on the plain keys of `web`, so a new key
        # for `web` reaches that known host too.
        return lines + [line for line in known.for_ports_of(name) if line.marker == AUTHORITY]

    def _add_line(self, entry: Entry, host: HostSetup, names: list[str]) -> None:
        """The incoming line, for these of its names alone."""
        session, line = self._session, self._addition.document.line(entry.line)
        can_be_hashed = is_host_name(entry.hosts) and "!" not in entry.hosts and not entry.marker
        setups = [host, *(self._hosts[name][0] for name in names)]
        if can_be_hashed and any(hashes_names(session, setup) for setup in setups):
            lines = [with_hosts(line, entry, session.hash(name)) for name in names]
        elif others := set(self._new.patterns(entry)).difference(names):
            lines = [without_names(line, entry, others) or line]
        else:
            lines = [line]
        stale = [old for name in names for old in self._stale[name]]
        add_lines(session.first_draft(host.files), lines, stale, _RULE)


def _how_known(name: str, key: PublicKey, lines: Sequence[Entry]) -> str:
    """How the new key differs from what ssh has for the host. Empty for a host that is new."""
    offered = f"{key.label} {key.fingerprint()}"
    pins = [entry for entry in lines if not entry.marker]
    if old := next((entry for entry in pins if entry.key.type is key.type), None):
        was = f"{old.key.label} {old.key.fingerprint()} ({old.place})"
        return f"the key of {name} has changed, from {was} to {offered}"
    if pins:
        place = pins[0].place
        return f"{name} is pinned with another type of key ({place}), and not with {offered}"
    if lines:
        return (
            f"{name} is trusted through a CA ({lines[0].place}), and would gain the key {offered}"
        )
    return ""


def _known_under_wildcard(wildcard: Statement, known: KnownHosts) -> str:
    """The first line whose host may gain the wildcard's key. Empty if there is none."""
    _, key, pattern, negated = wildcard
    for entry in known.pins_and_authorities:
        for other in known.patterns(entry):
            # `*,!web` still covers `[web]:2222`.
            is_left_out = other in negated and not may_have_a_port(pattern)
            if is_left_out or not may_overlap(pattern, other):
                continue
            if not is_accepted(TrustedKey(key), other, known):
                return (
                    f"the {key.described} for {pattern} may be for a host that ssh knows: "
                    f"{shown(other)} ({entry.place})"
                )
    return ""
