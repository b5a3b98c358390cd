"""Drafting the pins of the proved keys that match a claim, and the removal of the stale ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sshart.audit.actions import remove_command
from sshart.edit.aim import AllowedChange, Goal, Refusal
from sshart.edit.inputs import EditInputs, EditRequest, HostSetup
from sshart.edit.key_changes import (
    add_lines,
    fallback_keys,
    host_field,
    pinned_for,
    retire,
    retire_addresses,
)
from sshart.edit.logins import how_to_keep_pins, updates_pins
from sshart.edit.session import EditSession
from sshart.errors import SshartError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import lookup_name
from sshart.remedy import Remedy
from sshart.remote.results import HostKey
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import SshView
from sshart.system.threads import Watch
from sshart.trust.effect import TrustedKey
from sshart.trust.pinning import Node, stale_keys
from sshart.verify.advice import MAX_OTHER_NAMES
from sshart.verify.verdict import ClaimCheck, HostCheck, ask_as_ssh

_RULE = "pin"


@dataclass
class HostPins:
    """What the drafted pins do for one host, in words for its report."""

    # For each change, the file and a note. The note is shown only once that file is written.
    written: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why the host's file cannot be edited.
    error: SshartError | None = None
    # A note, if a key that the host loses stays trusted under other names.
    other_names: str = ""
    remedy: Remedy | None = None


@dataclass
class _PinnedHost:
    """A host whose server has proved an expected key, and whose file may be edited."""

    claim_check: ClaimCheck
    setup: HostSetup
    pins: HostPins
    # The keys that it had, and that the edit takes away.
    stale_keys: set[PublicKey] = field(default_factory=set)

    @property
    def name(self) -> str:
        """The name under which known_hosts has the host, such as `web` or `[web]:2222`."""
        return self.claim_check.check.scan.name


def draft_pins(
    session: EditSession, checks: Sequence[ClaimCheck], watch: Watch, jobs: int, *, keep: bool
) -> dict[Target, HostPins]:
    """Draft the pins of each host that matched, and return what that does for each.

    `checks` has every server of the run, since one that is down may share a name with one that
    matched. With `keep`, no old key is removed. Up to `jobs` servers are contacted at once, first
    to learn which old pins are stale, and last to confirm that ssh would accept each host. `watch`
    shows the progress and handles Ctrl-C.
    """
    results = {each.check.target: HostPins() for each in checks}
    hosts = _hosts_to_pin(session, checks, results)
    if not keep:
        watch.each(lambda target: _fetch_pinned_types(session, hosts[target]), list(hosts), jobs)
    servers = _servers_by_name(checks)
    draft = PinDraft(session, keep=keep)
    for host in hosts.values():
        draft.add_host(host, servers[host.name])
    if not session.report.refusals:
        _confirm_as_ssh(session, hosts, watch, jobs)
    return results


def _hosts_to_pin(
    session: EditSession, checks: Sequence[ClaimCheck], results: Mapping[Target, HostPins]
) -> dict[Target, _PinnedHost]:
    """Return the hosts that matched. One whose file cannot be edited gets an error instead."""
    hosts = {}
    for each in checks:
        # Skip a host that proved no expected key, or that an earlier drafting refused.
        if not each.keys or each.check.scan.name in session.left_out:
            continue
        target = each.check.target
        try:
            setup = session.inputs.add_host(each.scanner.settings)
            # This raises an error if the file that would get the pins may not be edited.
            session.first_draft(setup.files)
        except SshartError as error:
            results[target].error = error
        else:
            hosts[target] = _PinnedHost(each, setup, results[target])
    return hosts


def _fetch_pinned_types(session: EditSession, host: _PinnedHost) -> None:
    """Ask the server for its key of each pinned type, to learn whether those pins are stale.

    A claim often gives only the Ed25519 key, while known_hosts has an old RSA key too. The host's
    scanner keeps the answers for the drafting. The host is refused if a key cannot be proved.
    """
    scanner = host.claim_check.scanner
    pinned = [entry.key for entry in pinned_for(session.inputs, host.setup, host.name)]
    for key in pinned:
        scan = scanner.scan
        # There is no need to ask if the server has proved a pinned key of this type or lacks the
        # type, or if the pin is a certificate or is one of the expected keys.
        is_served = any(k.type is key.type and k in pinned for k in scan.proved_keys)
        if (
            is_served
            or key.certificate
            or host.claim_check.is_claimed(key)
            or scan.has_dropped(key)
        ):
            continue
        # A certificate may be for a second key of the type, so the plain key comes first.
        algorithms = sorted(scan.algorithms_for(key.name), key=lambda name: "-cert-" in name)
        served = scanner.ask(algorithms)
        if not isinstance(served, HostKey) or not served.proved:
            # Either why the key's proof could not be checked, or why no key came.
            cause = served.doubt if isinstance(served, HostKey) else served
            reason = f"whether its pinned {key.label} key is stale cannot be told: {cause}"
            hint = "try again, or add --keep to leave the old keys as they are"
            session.report.refusals.append(Refusal(host.name, reason, Remedy(hint)))


def _servers_by_name(checks: Sequence[ClaimCheck]) -> dict[str, list[Node]]:
    """Return what each server has shown, by its name. Several servers may have one HostKeyAlias.

    An old pin of such a name is stale only if all its servers have given the key up.
    """
    servers = defaultdict(list)
    for each in checks:
        scan = each.scanner.scan
        servers[scan.name].append(Node(scan.proved_keys, each.is_claimed, scan.has_dropped))
    return servers


class PinDraft:
    """Changes the drafts for one host after another. Hosts that share a name share its lines."""

    def __init__(self, session: EditSession, *, keep: bool) -> None:
        """Start with no host drafted. With `keep`, no old key will be removed."""
        self._session = session
        self._keep = keep
        # What has been drafted so far, so that hosts with one name do not repeat it: each new pin
        # as (file, name, key), and each old line with the name that has lost it.
        self._added: set[tuple[str, str, PublicKey]] = set()
        self._retired: set[tuple[str, Entry]] = set()

    def add_host(self, host: _PinnedHost, servers: Sequence[Node]) -> None:
        """Draft the pins of the host's expected keys, and the removal of its stale ones.

        `servers` has every server of the run with this host's name. A key is stale only if all of
        them have given it up.
        """
        session, expected = self._session, host.claim_check.keys
        entries = pinned_for(session.inputs, host.setup, host.name)
        pinned = {entry.key for entry in entries}
        if not self._keep:
            host.stale_keys = stale_keys(pinned, expected, servers)
        stale = [entry for entry in entries if entry.key in host.stale_keys]
        session.require(*(Goal(host.name, TrustedKey(key)) for key in expected))
        new = [key for key in expected if key not in pinned]
        new += self._keys_to_copy_from_port_22(host, new)
        self._add_keys(host, new, stale)
        self._retire_keys(host, stale)
        if self._keep:
            self._warn_if_a_login_deletes(host, pinned)
        if not new and not stale:
            host.pins.notes.append("already pinned")

    def _keys_to_copy_from_port_22(
        self, host: _PinnedHost, new: Sequence[PublicKey]
    ) -> list[PublicKey]:
        """Return the keys of port 22 that the host is to go on trusting, and note the others.

        ssh uses the lines of `web` for `[web]:2222` only until that has a line of its own. So its
        first pin would hide the next key of a rotation, unless that key is copied.
        """
        session, copied = self._session, []
        for key in fallback_keys(session.inputs, host.setup, host.name):
            if key in new:
                continue
            # The host keeps the key under --keep, or if the user gave it as an expected one.
            if self._keep or host.claim_check.is_claimed(key):
                copied.append(key)
                session.require(Goal(host.name, TrustedKey(key)))
            else:
                session.allow(AllowedChange(host.name, gains=False, key=key))
                host.pins.notes.append(f"ssh no longer falls back on port 22's {key.described}")
        return copied

    def _add_keys(
        self, host: _PinnedHost, keys: Sequence[PublicKey], stale: Sequence[Entry]
    ) -> None:
        """Draft a line for each key in the host's first file.

        A line that was already drafted for another host of the same name is not repeated.
        `stale` has the lines of the host's old keys, which decide where the new lines go.
        """
        session, draft = self._session, self._session.first_draft(host.setup.files)
        file = draft.original.name
        for key in keys:
            if (file, host.name, key) not in self._added:
                self._added.add((file, host.name, key))
                line = f"{host_field(session, host.setup, host.name)} {key}"
                add_lines(draft, [line], stale, _RULE)
            host.pins.written.append((file, f"pinned the {key.label} key in {file}"))

    def _retire_keys(self, host: _PinnedHost, stale: Sequence[Entry]) -> None:
        """Take the stale keys from the host's name and, under CheckHostIP, from its address.

        Each change is noted with its file, so that it is reported only if that file is written.
        """
        session, setup, scan = self._session, host.setup, host.claim_check.scanner.scan
        first_file = session.first_draft(setup.files).original.name
        for entry in stale:
            # Another host with the same name may have retired this line already.
            if (host.name, entry) not in self._retired:
                self._retired.add((host.name, entry))
                note = retire(session, setup, host.name, entry, _RULE)
                # A line that may not be edited stays, and its key is revoked in the first file.
                is_own = session.own_draft(setup.files, entry.file)
                if note:
                    host.pins.written.append((entry.file if is_own else first_file, note))
        if setup.settings.is_on("checkhostip") and scan.address:
            notes = retire_addresses(session, setup, host.name, stale, _RULE, scan.address)
            host.pins.written += [(first_file, note) for note in notes]

    def _warn_if_a_login_deletes(self, host: _PinnedHost, kept: set[PublicKey]) -> None:
        """Advise `UpdateHostKeys no` if ssh would delete a kept pin that the server does not list.

        A pin may be unlisted if the server shows another key of its type, or lacks the type.
        """
        scan, target = host.claim_check.scanner.scan, host.claim_check.check.target
        shown_types = {key.type for key in scan.proved_keys}
        unproved = kept.difference(scan.proved_keys)
        may_be_unlisted = any(key.type in shown_types or scan.has_dropped(key) for key in unproved)
        if may_be_unlisted and updates_pins(self._session.inputs, host.setup, host.name):
            self._session.report.hosts_that_lose_pins.append(target.host)
            host.pins.remedy = how_to_keep_pins([target.host])


def _confirm_as_ssh(
    session: EditSession, hosts: Mapping[Target, _PinnedHost], watch: Watch, jobs: int
) -> None:
    """Refuse each host that ssh would still not accept, with the files as the drafts have them.

    ssh may ask for another type of key than the one that was pinned, so the server is asked as ssh
    would ask it.
    """
    file_sets = {host.setup.files.read for host in hosts.values()}
    after = {files: session.effect(files).after for files in file_sets}

    def ask(target: Target) -> HostCheck:
        """Return ssh's verdict on the host's server, going by the drafted files."""
        settings, files = hosts[target].setup
        evidence = session.inputs.view.evidence(settings, files, after[files.read])
        return ask_as_ssh(hosts[target].claim_check.scanner, evidence)

    for target, verdict in watch.each(ask, list(hosts), jobs).items():
        host = hosts[target]
        if not verdict.ok:
            session.report.refusals.append(_refusal(verdict, host.claim_check))
        _note_other_names(session, host, after[host.setup.files.read])


def _note_other_names(session: EditSession, host: _PinnedHost, after: KnownHosts) -> None:
    """Say which other names, such as the host's address, still have a key that it has lost.

    `after` has the entries as drafted. The note goes in the host's report, with a command that
    removes the key from those names too.
    """
    # A fleet of clones may share one key, and each of them would list all the others.
    holders = [
        (name, entry)
        for key in host.stale_keys
        for entry in after.holders(key)[:MAX_OTHER_NAMES]
        for name in after.names(entry)[:MAX_OTHER_NAMES]
        if not entry.marker and not after.revoking(name, key)
    ]
    if not holders:
        return
    names = list(dict.fromkeys(name for name, _ in holders))
    files = list(dict.fromkeys(entry.file for _, entry in holders))
    keys = " ".join(sorted({str(entry.key.fingerprint()) for _, entry in holders}))
    host.pins.other_names = f"the old key stays trusted for {session.described(names)}"
    host.pins.remedy = Remedy(
        "if those are names of this server, remove the old key there too:",
        remove_command(files, names, keys),
    )


def _refusal(verdict: HostCheck, claim_check: ClaimCheck) -> Refusal:
    """Return why a host is not pinned, given ssh's verdict on it with the new pins."""
    place = f" ({verdict.entry.place})" if verdict.entry and verdict.entry.line else ""
    verb = "might" if verdict.is_undecided else "would"
    remedy = verdict.remedy
    # `verdict.key` is the key that ssh is shown. The advice depends on whether it is an expected
    # one.
    if verdict.key in claim_check.keys and not verdict.is_undecided:
        remedy = Remedy("ssh is shown the expected key, so mend the line that stands against it")
    elif verdict.key and not verdict.is_undecided:
        label = verdict.key.type.label
        remedy = Remedy(f"ssh is shown the {label} key: give its fingerprint with another --expect")
    reason = f"ssh {verb} still refuse this host: {verdict.reason}{place}"
    return Refusal(verdict.scan.name, reason, remedy)


def pin_request(checks: Sequence[ClaimCheck], files: Sequence[str], command: str) -> EditRequest:
    """Return the request for an edit that pins these hosts.

    It lists each host's name and the address that answered, so that their hashed lines are found.
    """
    identities = [each.scanner.scan.identity for each in checks]
    names = [identity.name for identity in identities]
    names += [lookup_name(each.address, each.port) for each in identities if each.address]
    return EditRequest(files, command, names)


def refuse_unfit_file(view: SshView, files: Sequence[str]) -> None:
    """Raise an error if the first of the files that the user named cannot take a pin.

    It is called before any server is contacted, so that none is contacted in vain.
    """
    if files:
        # The draft is thrown away. It is made only for the error that it may raise.
        EditSession(EditInputs(view, EditRequest(files))).draft(files[0])
