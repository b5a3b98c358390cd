"""`hosts add`: merging incoming known_hosts lines into the files of their hosts.

A line that is there already is skipped. A host that ssh knows gains a key only if the user has
said, with --replace or --keep, what becomes of its old keys. The same goes for a wildcard that may
cover such a host. A hash whose name is unknown may be for any host, so it needs --keep.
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

# The labels that say why a line of a draft has changed.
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

    # The default: the edit is refused if such a host would gain a key.
    REFUSE = auto()
    # --replace: the host loses each key that the incoming lines do not give it.
    REPLACE = auto()
    # --keep: the old keys stay trusted beside the new ones.
    KEEP = auto()


class Addition(NamedTuple):
    """The known_hosts lines to add, and where they came from."""

    document: Document
    # The hosts that the user named with --host, if any.
    hosts: Sequence[Settings] = ()
    # What to tell the user about the source of the keys.
    notes: Sequence[str] = ()
    # Whether a message may cite a line as FILE:LINE. False if sshart composed the lines itself.
    has_places: bool = True

    def request(self, files: Sequence[str], command: str) -> EditRequest:
        """Return the request for an edit that adds these lines.

        `files` are the known_hosts files that the user named, and `command` is the name under which
        the edit is recorded for `hosts undo`.
        """
        entries = self.document.entries
        return EditRequest(files, command, plain_names(entries), entries)


def draft_add(session: EditSession, addition: Addition, old_keys: OldKeys) -> None:
    """Draft the incoming lines that known_hosts lacks.

    `old_keys` says what happens if ssh already knows one of their hosts by other keys: the edit is
    refused, the old keys are removed, or they stay beside the new ones.
    """
    session.report.source_notes = addition.notes
    # This raises an error at once for a named file that may not be edited.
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
    """The steps that merge the incoming lines into the drafts of their hosts' files."""

    def __init__(self, session: EditSession, addition: Addition, old_keys: OldKeys) -> None:
        """Index the incoming lines by name, and look up each name's hosts in ssh_config."""
        self._session = session
        self._addition = addition
        self._old_keys = old_keys
        self._new = new = KnownHosts([addition.document], session.inputs.hashed_names)
        # For each incoming name or pattern, the hosts that ssh files under it.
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
        # Each statement that has been drafted, with its file, so that no file gets one twice.
        self._drafted: set[tuple[str, Statement]] = set()

    def remove_old_keys(self) -> None:
        """For --replace, remove each host's pinned keys that are not among its incoming ones.

        An incoming `*.lab KEY` also replaces the keys of `db.lab`, if that host has its own line.
        Where a wildcard's old key may have to stay, the user is told.
        """
        session = self._session
        names = [*self._offered, *self._under_new_wildcards()]
        for name, hosts in session.inputs.hosts(names).items():
            keys = {entry.key for entry in self._new.trusting(name) if not entry.marker}
            for host in hosts:
                self._remove_other_keys(host, name, keys)
        for name, keys in self._offered.items():
            if not is_literal(name):
                self._report_old_keys_that_may_stay(name, keys)

    def add_lines(self) -> None:
        """Draft each incoming line for the names that lack it, and count the lines not needed.

        If a line revokes a key, that key's pins are moved where they hide no good key from ssh.
        """
        session, already_there = self._session, 0
        # Each key that is newly revoked, once for each set of files, with a host that reads them.
        revoked: dict[tuple[HostFiles, PublicKey], HostSetup] = {}
        for entry in self._new.entries:
            lacking = self._names_that_lack(entry)
            for host, names in lacking:
                self._add_line(entry, host, names)
                if entry.marker == REVOKED:
                    revoked[host.files, entry.key] = host
            if not lacking:
                already_there += 1
        for (_, key), host in revoked.items():
            keep_from_hiding(session, host, key, _RULE)
        if already_there:
            session.report.notes.append(f"{plural(already_there, 'line')} already there")

    def keep_fallback_keys(self) -> None:
        """For --keep, copy the keys of port 22 to a host on another port that gets its first line.

        ssh accepts the keys of `web` for `[web]:2222` only while that name has no line of its own.
        So without the copies, adding `[web]:2222 NEW` would end its trust in the old keys.
        """
        session = self._session
        for name in filter(is_host_name, self._offered):
            for host in self._hosts[name]:
                for key in fallback_keys(session.inputs, host, name):
                    if self._new.revoking(name, key):
                        continue
                    session.require(Goal(name, TrustedKey(key)))
                    # A key that is among the incoming ones gets its line from `add_lines`.
                    if key not in self._offered[name]:
                        line = f"{host_field(session, host, name)} {key}"
                        session.first_draft(host.files).append([line], _RULE)

    def note_pins_that_a_login_deletes(self) -> None:
        """For --keep, record the hosts that may lose their old or their new key at the next login.

        Under UpdateHostKeys, ssh deletes each pin that the server does not list, such as a next key
        that is not installed yet. The plan then advises `UpdateHostKeys no` for these hosts.
        """
        session = self._session
        for name in filter(is_host_name, self._offered):
            for host in self._hosts[name]:
                old_keys = {entry.key for entry in pinned_for(session.inputs, host, name)}
                incoming_keys = self._offered[name]
                has_old_and_new = old_keys - incoming_keys and incoming_keys - old_keys
                if has_old_and_new and updates_pins(session.inputs, host, name):
                    # With `Host shop` and `HostName web`, a `Host web` block does not apply to
                    # `ssh shop`. So the advice must name such aliases too.
                    for _, alias in session.inputs.view.directory.pairs_filed_as([name]):
                        session.report.hosts_that_lose_pins.append(alias.target.host)
                    session.report.hosts_that_lose_pins.append(split_name(name)[0])

    def _under_new_wildcards(self) -> list[str]:
        """Return the names in the existing files to which the incoming lines give a key.

        With `db.lab OLD` in the file and `*.lab NEW` coming in, `db.lab` is returned, so that
        --replace removes OLD too. If no wildcard comes in, there is nothing to find.
        """
        # `_offered` is keyed by the names and wildcards of the incoming pins.
        if all(map(is_literal, self._offered)):
            return []
        known = self._session.inputs.known(self._session.inputs.default_host.files.read)
        names = (name for entry in known.pins_and_authorities for name in known.names(entry))
        return [name for name in names if any(not entry.marker for entry in self._new.named(name))]

    def _remove_other_keys(self, host: HostSetup, name: str, keys: set[PublicKey]) -> None:
        """Make ssh stop accepting, for this name, each pinned key that is not one of `keys`.

        Under CheckHostIP, the host's addresses lose those keys too.
        """
        session, known = self._session, self._session.inputs.known(host.files.read)
        stale = [
            entry
            for entry in pinned_for(session.inputs, host, name)
            # A line that pins a certificate gives no trust, since ssh never matches one.
            if entry.key not in keys and not entry.key.certificate
            # For `web*.lab`, a line for `*.lab` is left alone. Its key could be revoked for a
            # single host, but sshart does not revoke a key for a part of a pattern.
            if is_host_name(name) or name in known.patterns(entry)
        ]
        self._stale[name] += stale
        for entry in stale:
            note = retire(session, host, name, entry, _REPLACING)
            # No note is needed where the diff shows the name leaving a line of the user's file.
            if note and not (is_literal(entry.hosts) and session.own_draft(host.files, entry.file)):
                session.report.notes.append(note)
        session.report.notes += retire_addresses(session, host, name, stale, _REPLACING)

    def _report_old_keys_that_may_stay(self, wildcard: str, keys: set[PublicKey]) -> None:
        """Record a shortfall if --replace may leave an old key trusted for a host under `wildcard`.

        If `*.lab NEW` comes in, an existing `web* OLD`, or a hashed line whose name is unknown, may
        be for web.lab. Such a line cannot be removed, since it may be for other hosts. `keys` are
        the wildcard's new keys. Only the first such line is reported.
        """
        known = self._session.inputs.known(self._session.inputs.default_host.files.read)
        for entry in known.pins_and_authorities:
            # A CA is never replaced, and the lines in `_stale` have been dealt with already.
            if entry.marker or entry.key in keys or entry in self._stale[wildcard]:
                continue
            if any(not is_host_name(p) and may_overlap(wildcard, p) for p in known.patterns(entry)):
                self._session.report.shortfalls.append(
                    f"{entry.place} may be for a host under {wildcard}, so an old key may stay "
                    "trusted; to replace it, give the host's plain name"
                )
                return

    def _names_that_lack(self, entry: Entry) -> list[tuple[HostSetup, list[str]]]:
        """Work out which files need this incoming line, and for which of its names.

        Return one pair for each such file: a host that writes to the file, and the names to write.
        On the way, this states the line's aim, and records a refusal for each name that may not
        gain the key without --replace or --keep.
        """
        session = self._session
        place = entry.place if self._addition.has_places else ""
        by_file: dict[str, tuple[HostSetup, list[str]]] = {}
        for statement in self._new.statements(entry):
            name = statement.pattern
            self._state_aim(entry, name, place)
            for host in self._hosts[name]:
                file = session.first_draft(host.files).original.name
                # Skip a name that an earlier incoming line gave this key, or that has it already.
                if (file, statement) in self._drafted or self._is_there(statement, host):
                    continue
                self._drafted.add((file, statement))
                by_file.setdefault(file, (host, []))[1].append(name)
                if refusal := self._refusal(statement, host):
                    reason = f"{place}: {refusal.reason}" if place else refusal.reason
                    session.report.refusals.append(refusal._replace(reason=reason))
        return list(by_file.values())

    def _state_aim(self, entry: Entry, name: str, place: str) -> None:
        """Tell the edit's check what an incoming line is meant to do for one of its names.

        ssh must accept a new key or CA afterwards, and a revocation may take its key from anyone.
        `place` is the line's FILE:LINE, for messages.
        """
        session = self._session
        if entry.marker == REVOKED:
            # Revoking a key for `web*` also affects a line for `*.lab`, so any name may lose it.
            session.allow(AllowedChange("*", gains=False, key=entry.key.plain()))
            return
        session.require(Goal(name, TrustedKey.of(entry), place=place))
        if may_have_a_port(name):
            # Once `[web]:2222` has a line of its own, ssh stops accepting the keys of `web` for it.
            session.allow(AllowedChange(name, gains=False))

    def _is_there(self, statement: Statement, host: HostSetup) -> bool:
        """Whether the host's files already say what an incoming line says of one name.

        For a plain name, any line that covers the name with the same key and marker will do. A
        wildcard needs a line with that very pattern, and the same negations.
        """
        known, (marker, key, name, _) = self._session.inputs.known(host.files.read), statement
        lines = known.revoking(name, key) if marker == REVOKED else known.trusting(name)
        same = (line for line in lines if line.marker == marker and line.key == key)
        return any(is_literal(name) or statement in known.statements(line) for line in same)

    def _refusal(self, statement: Statement, host: HostSetup) -> Refusal | None:
        """Return a refusal if a new line may give another key to a host that ssh knows, else None.

        --keep allows any line. Without it, a hashed name that is unknown is refused unless the
        files have no entries, since even --replace could not find that host's old keys. Any other
        line is allowed under --replace, or if it is a CA or a revocation.
        """
        known, (marker, key, name, _) = self._session.inputs.known(host.files.read), statement
        if self._old_keys is OldKeys.KEEP:
            return None
        if is_hashed(name) and known.entries:
            reason = "the name is hashed, so it may be that of a host which ssh knows"
            return Refusal(name, reason, _NAME_OR_KEEP)
        if self._old_keys is OldKeys.REPLACE or marker:
            return None
        # `is_accepted` cannot judge a wildcard. If `*,!web` has this key already, the text `w*`
        # matches that line, and yet a new line for `w*` would give web the key.
        if not is_literal(name):
            reason = _known_under_wildcard(statement, known)
        elif is_accepted(TrustedKey(key), name, known):
            return None
        else:
            reason = _how_known(name, key, self._lines_of_host(host, name, key))
        return Refusal(name, reason, _REPLACE_OR_KEEP) if reason else None

    def _lines_of_host(self, host: HostSetup, name: str, key: PublicKey) -> list[Entry]:
        """Return the keys and CAs by which ssh knows the host before the edit.

        They include the lines of port 22 that ssh falls back on, and what KnownHostsCommand prints
        when it is asked about `key`. If there is none, the host is new.
        """
        known = self._session.inputs.known(host.files.read)
        evidence = self._session.inputs.evidence(host, name, key, known)
        lines = [line for each in Identity.named(name).names for line in lines_for(each, evidence)]
        # `[web]:2222` with only a CA's line falls back on the plain keys of `web`, so a new key
        # for `web` reaches that known host too.
        return lines + [line for line in known.for_ports_of(name) if line.marker == AUTHORITY]

    def _add_line(self, entry: Entry, host: HostSetup, names: list[str]) -> None:
        """Draft an incoming line in the host's first file, with only these of its names.

        Where names are to be hashed, each name gets a hashed line of its own.
        """
        session, line = self._session, self._addition.document.line(entry.line)
        can_be_hashed = is_host_name(entry.hosts) and "!" not in entry.hosts and not entry.marker
        # One host that wants hashed names is enough to have all the line's names hashed.
        setups = [host, *(self._hosts[name][0] for name in names)]
        if can_be_hashed and any(hashes_names(session, setup) for setup in setups):
            lines = [with_hosts(line, entry, session.hash(name)) for name in names]
        elif others := set(self._new.patterns(entry)).difference(names):
            lines = [without_names(line, entry, others) or line]
        else:
            lines = [line]
        # The lines of the keys that --replace takes away. They decide where the new lines go.
        stale = [old for name in names for old in self._stale[name]]
        add_lines(session.first_draft(host.files), lines, stale, _RULE)


def _how_known(name: str, key: PublicKey, lines: Sequence[Entry]) -> str:
    """Return, for a refusal, how a new key differs from the `lines` that ssh has for the host.

    The key may have changed, be of another type, or be the first for a host that has only a CA. If
    there are no lines, the host is new, and the result is empty.
    """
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
    """Return a message that names a known host which may gain a key by this new wildcard line.

    With `db.lab OLD` in the file, adding `*.lab NEW` would make ssh accept NEW for db.lab too. The
    result is empty if there is no such host.
    """
    _, key, pattern, negated = wildcard
    for entry in known.pins_and_authorities:
        for other in known.patterns(entry):
            # `*.lab,!db.lab` leaves db.lab out. But `*,!web` still covers `[web]:2222`.
            is_left_out = other in negated and not may_have_a_port(pattern)
            if is_left_out or not may_overlap(pattern, other):
                continue
            if not is_accepted(TrustedKey(key), other, known):
                return (
                    f"the {key.described} for {pattern} may be for a host that ssh knows: "
                    f"{shown(other)} ({entry.place})"
                )
    return ""
