"""Asking the servers that known_hosts names, with as few connections as the question allows."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from sshart.audit.audited_files import AuditedFiles, LiveResult
from sshart.errors import LimitError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, is_literal, split_name, why_never
from sshart.remedy import Remedy
from sshart.remote.results import Failure, HostKey
from sshart.remote.scanner import HostScanner, Scanner
from sshart.ssh_config.directory import as_filed
from sshart.ssh_config.file_cache import file_identity
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import MAX_TARGETS, Target, is_host
from sshart.ssh_config.view import SshView
from sshart.status import Status
from sshart.system.threads import Once, Watch
from sshart.trust.judge import Verdict
from sshart.verify.verdict import HostCheck, ask_as_ssh


class _ServerToAsk(NamedTuple):
    """A server, with the name under which its entries are filed."""

    name: str
    target: Target
    # False where neither the inventory nor ssh_config leads to the name.
    is_configured: bool
    # The audited files that ssh reads for other hosts, but not for this one.
    unread_files: frozenset[str] = frozenset()

    def entries(self, known: KnownHosts) -> list[Entry]:
        return [e for e in known.trusting(self.name) if e.file not in self.unread_files]


class _FirstConnection(NamedTuple):
    """What came of asking a server as ssh would."""

    scanner: HostScanner
    check: HostCheck
    now: float


class _KeyOfType(NamedTuple):
    """What a server shows when it is asked for the type of a pinned key."""

    # None where there was no need to ask.
    shown: HostKey | Failure | None
    # The name of the server that was asked.
    asked: str


def ask_servers(
    audited: AuditedFiles, view: SshView, timeout: float, jobs: int, watch: Watch
) -> list[LiveResult]:
    """A result for each server that the audited files name, unless the run is interrupted."""
    servers = _servers_to_ask(audited, view)
    if len(servers) > MAX_TARGETS:
        raise LimitError(f"more than the limit of {MAX_TARGETS:,} servers to ask")
    view.ssh.expect([server.target for server in servers])
    audit = _LiveAudit(audited, view, Scanner(view.ssh, timeout))
    first = watch.each(audit.ask_as_ssh, servers, jobs)
    # Other pinned keys are looked for only now, when it is known which ones are proved already.
    done = watch.each(lambda server: audit.result(server, first[server]), list(first), jobs)
    for server in first.keys() - done.keys():
        done[server] = audit.result(server, first[server], may_connect=False)
    return [done[server] for server in servers if server in done]


def _servers_to_ask(audited: AuditedFiles, view: SshView) -> list[_ServerToAsk]:
    """Each host of the user's that a line applies to, and each other name in the files."""
    configured = _configured_servers(audited, view)
    covered = {server.name for server in configured}
    others = {}
    for entry in audited.known.pins_and_authorities:
        for name in audited.known.names(entry):
            if name in covered or is_hashed(name):
                continue
            host, port = split_name(name)
            if is_host(host) and not why_never(name):
                others[name] = _ServerToAsk(name, Target(host, port), is_configured=False)
    view.ssh.expect([server.target for server in others.values()])
    return [*configured, *(_in_its_own_files(server, audited, view) for server in others.values())]


def _in_its_own_files(server: _ServerToAsk, audited: AuditedFiles, view: SshView) -> _ServerToAsk:
    """A name in several files is held to those that ssh reads for it, if it is in any of them."""
    if len(audited.hosts_files) == 1:
        return server
    unread_files = _unread_files(audited, view, view.ssh.settings(server.target))
    narrowed = server._replace(unread_files=unread_files)
    return narrowed if narrowed.entries(audited.known) else server


def _configured_servers(audited: AuditedFiles, view: SshView) -> list[_ServerToAsk]:
    known, directory = audited.known, view.directory
    likely = [t for t, names in directory.configured.items() if any(map(known.trusting, names))]
    servers: dict[Hashable, _ServerToAsk] = {}
    for settings in (*directory.inventory, *directory.resolve(likely)):
        unread_files = _unread_files(audited, view, settings)
        for name in settings.identity.names:
            server = _ServerToAsk(name, settings.target, True, unread_files)
            if server.entries(known):
                # Two hosts count as one only if all their options agree: two nodes may share a
                # name, and two names for one server may have different rules.
                options = frozenset(item for item in settings.options.items() if item[0] != "host")
                servers.setdefault((settings.identity, options), server)
                break
    return list(servers.values())


def _unread_files(audited: AuditedFiles, view: SshView, settings: Settings) -> frozenset[str]:
    if settings.failure:
        return frozenset()
    read_for_some_host = set(map(file_identity, view.default_files.read))
    return frozenset(
        document.name
        for document in audited.hosts_files
        if file_identity(document.name) in read_for_some_host
        and not view.files_for(settings, [document.name]).is_read_by_ssh
    )


class _LiveAudit:
    """The connections of one audit. Threads share it."""

    def __init__(self, audited: AuditedFiles, view: SshView, scanner: Scanner) -> None:
        self._audited = audited
        self._view = view
        self._scanner = scanner
        self._audited_entries = KnownHosts(audited.hosts_files, audited.context.hashed_names)
        self._known: Once[tuple[str, ...], KnownHosts] = Once()
        self._locks: dict[PublicKey, threading.Lock] = defaultdict(threading.Lock)
        self._locks_lock = threading.Lock()
        # The keys that any server has proved so far.
        self._proved: set[PublicKey] = set()
        # By the pinned key that was looked for, and the first key that its server showed.
        self._answers: dict[tuple[PublicKey, PublicKey | None], _KeyOfType] = {}

    def ask_as_ssh(self, server: _ServerToAsk) -> _FirstConnection:
        """Get ssh's verdict on a server."""
        ssh = self._view.ssh
        if server.is_configured:
            settings = ssh.settings(server.target)
        else:
            settings = as_filed(ssh, server.target)
        named = [
            file for file in self._audited_entries.documents if file not in server.unread_files
        ]
        files = self._view.files_for(settings, named)
        # Where ssh reads the audited files, its verdict rests on whatever else it reads too.
        names = self._audited_entries.hashed_names
        known = self._known.get(files.read, lambda: self._view.known(files.read, names))
        if not files.is_read_by_ssh and not server.unread_files:
            known = self._audited_entries
        evidence = self._view.evidence(settings, files, known)
        scanner = HostScanner(self._scanner, settings, as_ssh=True)
        check = ask_as_ssh(scanner, evidence)
        self._proved.update(scanner.scan.proved_keys)
        return _FirstConnection(scanner, check, evidence.for_order.now)

    def result(
        self, server: _ServerToAsk, first: _FirstConnection, *, may_connect: bool = True
    ) -> LiveResult:
        """Find out which of the server's pinned keys it no longer shows."""
        entries, check = server.entries(self._audited.known), first.check
        unseen: dict[PublicKey, PublicKey | None] = {}
        asked_instead: dict[PublicKey, str] = {}
        trouble = Failure(check.reason, _in_one_line(check.remedy)) if check.is_undecided else None
        for key in _keys_to_look_for(entries, check):
            if check.scan.has_dropped(key):
                unseen[key] = None
            elif check.scan.proved_keys and may_connect:
                shown, asked = self._key_of_type(key, first)
                if isinstance(shown, Failure) and not shown.forged:
                    trouble = trouble or shown
                elif isinstance(shown, HostKey) and shown.proved and shown.key.plain() != key:
                    unseen[key] = shown.key.plain()
                    if asked != check.scan.name:
                        asked_instead[key] = asked
        verdict = None
        if check.status not in (Status.FORGED, Status.UNPROVED, Status.UNREACHABLE):
            verdict = Verdict(check.status, check.reason, check.entry)
        return LiveResult(
            name=server.name,
            entries=entries,
            scan=first.scanner.scan,
            key=check.key,
            verdict=verdict,
            trouble=trouble,
            unseen=unseen,
            asked_instead=asked_instead,
            now=first.now,
        )

    def _key_of_type(self, pinned: PublicKey, first: _FirstConnection) -> _KeyOfType:
        """Of several addresses that seem to be one server, only one is asked.

        sshd penalises connections that do not log in, and would soon shut the user out.
        """
        scan = first.scanner.scan
        for found in scan.keys:
            if found.key.type is pinned.type:
                return _KeyOfType(found, scan.name)
        with self._locks_lock:
            lock = self._locks[pinned]
        with lock:
            if pinned in self._proved:
                return _KeyOfType(None, scan.name)
            if earlier := self._answers.get((pinned, first.check.key)):
                return earlier
            plain_first = sorted(scan.algorithms_for(pinned.name), key=lambda a: "-cert-" in a)
            answer = _KeyOfType(first.scanner.ask(plain_first), scan.name)
            if isinstance(answer.shown, HostKey):
                self._answers[pinned, first.check.key] = answer
            self._proved.update(first.scanner.scan.proved_keys)
            return answer


def _keys_to_look_for(entries: Sequence[Entry], check: HostCheck) -> list[PublicKey]:
    """A wildcard's key may be for its other hosts, so it is looked for only where it decides."""
    own = (e for e in entries if not e.marker and (is_literal(e.hosts) or e == check.entry))
    return list(dict.fromkeys(entry.key for entry in own if not entry.key.certificate))


def _in_one_line(remedy: Remedy) -> str:
    """A finding ends with the `check` that prints any lines for ssh_config."""
    return (
        "update the server, or change ssh_config as `check` says" if remedy.lines else str(remedy)
    )
