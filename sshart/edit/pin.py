"""Pinning the proved keys that match a claim, and dropping the stale ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.audit.actions import remove_command
from sshart.edit.aim import Allowance, Goal, Refusal
from sshart.edit.key_changes import (
    add_lines,
    fallback_keys,
    host_field,
    pinned_for,
    retire,
    retire_addresses,
)
from sshart.edit.logins import how_to_keep_pins, updates_pins
from sshart.edit.plan import Edit
from sshart.edit.session import EditRequest, EditSession, HostSetup
from sshart.errors import EditError, SshartError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import lookup_name
from sshart.remedy import Remedy
from sshart.remote.results import HostKey
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import SshView
from sshart.status import Status
from sshart.system.threads import Watch
from sshart.trust.effect import Grant
from sshart.trust.pinning import Node, stale_keys
from sshart.verify.advice import MAX_OTHER_NAMES
from sshart.verify.verdict import ClaimCheck, HostCheck, ask_as_ssh

_RULE = "pin"


class _PinnedHost(NamedTuple):
    held: ClaimCheck
    setup: HostSetup

    @property
    def name(self) -> str:
        """The name under which ssh files it."""
        return self.held.check.scan.name


class PinDraft:
    """One drafting of a run's pins, and what it does for each host."""

    def __init__(
        self, session: EditSession, held: Sequence[ClaimCheck], watch: Watch, jobs: int, keep: bool
    ) -> None:
        """`held` is every server of the run, since one that is down may share another's name."""
        # By host: what is written, as pairs of a file and a note; and other things to say.
        self.written: dict[Target, list[tuple[str, str]]] = defaultdict(list)
        self.notes: dict[Target, list[str]] = defaultdict(list)
        # Why a host's file cannot be edited.
        self.errors: dict[Target, SshartError] = {}
        # For a host whose old key stays trusted under other names: a note, and how to remove it.
        self.other_names: dict[Target, str] = {}
        self.remedies: dict[Target, Remedy] = {}
        self._dropped: dict[Target, set[PublicKey]] = {}
        self._session = session
        self._watch = watch
        self._jobs = jobs
        self._keep = keep
        self._added: set[tuple[str, str, PublicKey]] = set()
        self._retired: set[tuple[str, Entry]] = set()
        self._hosts = {h.check.target: host for h in held if (host := self._take_in(h))}
        if not keep:
            watch.each(self._fetch_pinned_types, list(self._hosts), jobs)
        nodes = defaultdict(list)
        for each in held:
            scan = each.scanner.scan
            nodes[scan.name].append(Node(scan.proved_keys, each.is_claimed, scan.has_dropped))
        for target, host in self._hosts.items():
            self._draft_host(target, host, nodes[host.name])
        if not session.refusals:
            self._judge_the_result()

    def _take_in(self, held: ClaimCheck) -> _PinnedHost | None:
        if not held.keys or held.check.scan.name in self._session.left_out:
            return None
        try:
            setup = self._session.add_host(held.scanner.settings)
            self._session.first_draft(setup.files)
        except SshartError as error:
            self.errors[held.check.target] = error
            return None
        return _PinnedHost(held, setup)

    def _fetch_pinned_types(self, target: Target) -> None:
        """Ask for the server's key of each type whose pins may be stale."""
        host = self._hosts[target]
        scanner = host.held.scanner
        pinned = [entry.key for entry in pinned_for(self._session, host.setup, host.name)]
        for key in pinned:
            scan = scanner.scan
            is_served = any(k.type is key.type and k in pinned for k in scan.proved_keys)
            if is_served or key.certificate or host.held.is_claimed(key) or scan.has_dropped(key):
                continue
            # A certificate may be for a second key of the type, so the plain key comes first.
            algorithms = sorted(scan.algorithms_for(key.name), key=lambda name: "-cert-" in name)
            served = scanner.ask(algorithms)
            if not isinstance(served, HostKey) or not served.proved:
                cause = served.doubt if isinstance(served, HostKey) else served
                reason = f"whether its pinned {key.label} key is stale cannot be told: {cause}"
                hint = "try again, or add --keep to leave the old keys as they are"
                self._session.refusals.append(Refusal(host.name, reason, Remedy(hint)))

    def _draft_host(self, target: Target, host: _PinnedHost, nodes: Sequence[Node]) -> None:
        session, name, setup = self._session, host.name, host.setup
        entries = pinned_for(session, setup, name)
        pinned = {entry.key for entry in entries}
        stale_set = set() if self._keep else stale_keys(pinned, host.held.keys, nodes)
        stale = [entry for entry in entries if entry.key in stale_set]
        new = [key for key in host.held.keys if key not in pinned]
        session.goals += [Goal(name, Grant(key)) for key in host.held.keys]
        for key in fallback_keys(session, setup, name):
            # The port's own line hides the keys of port 22, the next of a rotation too.
            if key in new:
                continue
            if self._keep or host.held.is_claimed(key):
                new.append(key)
                session.goals.append(Goal(name, Grant(key)))
            else:
                session.allowances.append(Allowance(name, gains=False, key=key))
                note = f"ssh no longer falls back on port 22's {key.described}"
                self.notes[target].append(note)
        self._add_keys(target, host, new, stale)
        self._retire_keys(target, host, stale)
        self._dropped[target] = stale_set
        unproved = pinned.difference(host.held.scanner.scan.proved_keys)
        if self._keep and _may_be_unlisted(unproved, host) and updates_pins(session, setup, name):
            session.hosts_that_lose_pins.append(target.host)
            self.remedies[target] = how_to_keep_pins([target.host])
        if not new and not stale:
            self.notes[target].append("already pinned")

    def _add_keys(
        self, target: Target, host: _PinnedHost, keys: Sequence[PublicKey], stale: Sequence[Entry]
    ) -> None:
        session, draft = self._session, self._session.first_draft(host.setup.files)
        file = draft.original.name
        for key in keys:
            if (file, host.name, key) not in self._added:
                self._added.add((file, host.name, key))
                line = f"{host_field(session, host.setup, host.name)} {key}"
                add_lines(draft, [line], stale, _RULE)
            self.written[target].append((file, f"pinned the {key.label} key in {file}"))

    def _retire_keys(self, target: Target, host: _PinnedHost, stale: Sequence[Entry]) -> None:
        session, setup, scan = self._session, host.setup, host.held.scanner.scan
        first_file = session.first_draft(setup.files).original.name
        for entry in stale:
            if (host.name, entry) not in self._retired:
                self._retired.add((host.name, entry))
                note = retire(session, setup, host.name, entry, _RULE)
                is_own = session.own_draft(setup.files, entry.file)
                if note:
                    self.written[target].append((entry.file if is_own else first_file, note))
        if setup.settings.is_on("checkhostip") and scan.address:
            notes = retire_addresses(session, setup, host.name, stale, _RULE, scan.address)
            self.written[target] += [(first_file, note) for note in notes]

    def _judge_the_result(self) -> None:
        """Get ssh's own verdict on each server, with the files as they would be."""
        session = self._session
        after = {
            files: session.effect(files).after
            for files in {host.setup.files.read for host in self._hosts.values()}
        }

        def ask(target: Target) -> HostCheck:
            held, (settings, files) = self._hosts[target]
            return ask_as_ssh(
                held.scanner, session.view.evidence(settings, files, after[files.read])
            )

        for target, verdict in self._watch.each(ask, list(self._hosts), self._jobs).items():
            host = self._hosts[target]
            if not verdict.ok:
                session.refusals.append(_refusal(verdict, host.held))
            self._report_other_names(target, after[host.setup.files.read])

    def _report_other_names(self, target: Target, after: KnownHosts) -> None:
        """Say which other names, such as the host's address, still have a key that it dropped."""
        # A fleet of clones may share one key, and each of them would list all the others.
        holders = [
            (name, entry)
            for key in self._dropped[target]
            for entry in after.holders(key)[:MAX_OTHER_NAMES]
            for name in after.names(entry)[:MAX_OTHER_NAMES]
            if not entry.marker and not after.revoking(name, key)
        ]
        if not holders:
            return
        names = list(dict.fromkeys(name for name, _ in holders))
        files = list(dict.fromkeys(entry.file for _, entry in holders))
        keys = " ".join(sorted({str(entry.key.fingerprint()) for _, entry in holders}))
        self.other_names[target] = f"the old key stays trusted for {self._session.described(names)}"
        self.remedies[target] = Remedy(
            "if those are names of this server, remove the old key there too:",
            remove_command(files, names, keys),
        )


def _may_be_unlisted(keys: Iterable[PublicKey], host: _PinnedHost) -> bool:
    """Whether the server shows another key in the place of one of these, or lacks its type."""
    scan = host.held.scanner.scan
    shown_types = {key.type for key in scan.proved_keys}
    return any(key.type in shown_types or scan.has_dropped(key) for key in keys)


def _refusal(verdict: HostCheck, held: ClaimCheck) -> Refusal:
    place = f" ({verdict.entry.place})" if verdict.entry and verdict.entry.line else ""
    verb = "might" if verdict.is_undecided else "would"
    remedy = verdict.remedy
    if verdict.key in held.keys and not verdict.is_undecided:
        remedy = Remedy("ssh is shown the expected key, so mend the line that stands against it")
    elif verdict.key and not verdict.is_undecided:
        label = verdict.key.type.label
        remedy = Remedy(f"ssh is shown the {label} key: give its fingerprint with another --expect")
    reason = f"ssh {verb} still refuse this host: {verdict.reason}{place}"
    return Refusal(verdict.scan.name, reason, remedy)


def pin_request(held: Sequence[ClaimCheck], files: Sequence[str], command: str) -> EditRequest:
    """The edit is about each host's name, and about the address that answered for it."""
    identities = [each.scanner.scan.identity for each in held]
    names = [identity.name for identity in identities]
    names += [lookup_name(each.address, each.port) for each in identities if each.address]
    return EditRequest(files, command, names)


class Pinner:
    """Plans all the hosts first, and writes each file once. A host that fails stops no other."""

    def __init__(self, ssh: Ssh, files: Sequence[str], watch: Watch, *, keep: bool) -> None:
        """Raises an error if the named file is unfit, so that nothing connects in vain."""
        self._view = SshView(ssh, workers=watch.workers)
        self._files = files
        self._watch = watch
        self._keep = keep
        # The hosts for which a file could not be written.
        self._errors: dict[Target, SshartError] = {}
        # What was written for each host.
        self._notes: dict[Target, list[str]] = defaultdict(list)
        for file in files[:1]:
            EditSession(self._view, EditRequest(files)).draft(file)

    def pin(
        self, held: Sequence[ClaimCheck], jobs: int, *, is_alone: bool
    ) -> dict[Target, HostCheck]:
        """Pin those that matched. For a lone target, a file that cannot be edited is an error."""

        def draft_pins(session: EditSession) -> None:
            hosts = [h._replace(keys=()) if h.check.target in self._errors else h for h in held]
            self._draft = PinDraft(session, hosts, self._watch, jobs, self._keep)

        watch, edit = self._watch, None
        if not watch.interrupted:
            with watch.catching():
                request = pin_request(held, self._files, "check --pin")
                edit = Edit(self._view, request, draft_pins, is_previewed=False, is_per_host=True)
        if edit is None or watch.interrupted:
            return {each.check.target: _interrupted(each) for each in held}
        with watch.shielding():
            self._write(edit)
        self._errors |= self._draft.errors
        if is_alone and self._errors and not self._notes:
            raise next(iter(self._errors.values()))
        return {each.check.target: self._result(each, edit) for each in held}

    def _write(self, edit: Edit) -> None:
        tried: set[str] = set()
        while fix := next((fix for fix in edit.plan.fixes if fix.file not in tried), None):
            tried.add(fix.file)
            try:
                backup = fix.apply()
            except EditError as error:
                # A host whose new key cannot be added must lose no key in another file.
                self._errors |= dict.fromkeys(self._notes_for(fix.file), error)
                edit.plan_again()
                continue
            for target, notes in self._notes_for(fix.file).items():
                self._notes[target] += notes
                if backup:
                    self._notes[target].append(f"the file as it was is in {backup}")

    def _notes_for(self, file: str) -> dict[Target, list[str]]:
        notes = defaultdict(list)
        for target, written in self._draft.written.items():
            for each, note in written:
                if each == file:
                    notes[target].append(note)
        return notes

    def _result(self, held: ClaimCheck, edit: Edit) -> HostCheck:
        target = held.check.target
        result = held.check._replace(scan=held.scanner.scan).noting(*self._notes.get(target, ()))
        if not held.keys:
            return result
        if error := self._errors.get(target):
            return _not_pinned(result, str(error), error.remedy)
        if refusal := edit.session.left_out.get(result.scan.name):
            result = _not_pinned(result, refusal.reason, refusal.remedy)
            if refusal.revoked_key:
                key, entry = refusal.revoked_key, refusal.entry
                return result._replace(status=Status.REVOKED, key=key, entry=entry)
            return result
        if edit.plan.refusals:
            return _not_pinned(result, edit.plan.refusals[0], edit.plan.remedy)
        result = result.noting(*self._draft.notes.get(target, ()))
        if other_names := self._draft.other_names.get(target):
            result = result.noting(other_names)
        return result._replace(remedy=self._draft.remedies.get(target, result.remedy))


def _not_pinned(result: HostCheck, cause: str, remedy: Remedy) -> HostCheck:
    return result._replace(
        status=Status.NOT_PINNED, reason=f"{result.reason}, but {cause}", remedy=remedy
    )


def _interrupted(held: ClaimCheck) -> HostCheck:
    return _not_pinned(held.check, "the run was interrupted", Remedy()) if held.keys else held.check
