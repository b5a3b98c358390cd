"""`audit --live`: asking the servers that known_hosts names whether they have the pinned keys.

sshd penalises connections that do not log in, so as few are made as possible.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from sshart.audit.audited_files import AuditedFiles, LiveResult
from sshart.errors import LimitError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, is_literal, split_name, why_it_never_matches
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
        """Return the keys and CAs for the server's name, except in files that ssh skips for it."""
        return [e for e in known.trusting(self.name) if e.file not in self.unread_files]


class _FirstConnection(NamedTuple):
    """The result of asking a server for the key that ssh would be shown."""

    scanner: HostScanner
    check: HostCheck
    # The time of the verdict, in seconds since 1970.
    now: float


class _KeyOfType(NamedTuple):
    """What a server shows when it is asked for the type of a pinned key."""

    # None if the server was not asked, because some server has already proved the pinned key.
    shown: HostKey | Failure | None
    # The name of the server that was asked. It may be another address of the same machine.
    asked: str


def ask_servers(
    audited: AuditedFiles, view: SshView, timeout: float, jobs: int, watch: Watch
) -> list[LiveResult]:
    """Connect to each server that the audited files name, and return a result for each.

    The first round gets ssh's verdict, and the second looks for the server's other pinned keys.
    After Ctrl-C, the servers that the first round had not finished have no result.
    """
    servers = _servers_to_ask(audited, view)
    if len(servers) > MAX_TARGETS:
        raise LimitError(f"more than the limit of {MAX_TARGETS:,} servers to ask")
    # Targets that are announced together can share runs of `ssh -G`.
    view.ssh.expect([server.target for server in servers])
    audit = _LiveAudit(audited, view, Scanner(view.ssh, timeout))
    first = watch.each(audit.ask_as_ssh, servers, jobs)
    # The other pinned keys are looked for in a second round, which can then skip every key that
    # some server has proved in the first.
    done = watch.each(lambda server: audit.result(server, first[server]), list(first), jobs)
    # After Ctrl-C, a server that answered in the first round still gets a result.
    for server in first.keys() - done.keys():
        done[server] = audit.result(server, first[server], may_connect=False)
    return [done[server] for server in servers if server in done]


def _servers_to_ask(audited: AuditedFiles, view: SshView) -> list[_ServerToAsk]:
    """Return the servers that a live audit connects to.

    First come the hosts of the inventory and of ssh_config to which some line applies. Then come
    the other names in the files, except for patterns, unknown hashes and names that ssh never looks
    up.
    """
    configured = _configured_servers(audited, view)
    covered = {server.name for server in configured}
    others = {}
    for entry in audited.known.pins_and_authorities:
        for name in audited.known.names(entry):
            if name in covered or is_hashed(name):
                continue
            host, port = split_name(name)
            if is_host(host) and not why_it_never_matches(name):
                others[name] = _ServerToAsk(name, Target(host, port), is_configured=False)
    # Targets that are announced together can share runs of `ssh -G`.
    view.ssh.expect([server.target for server in others.values()])
    limited = [_limited_to_its_files(server, audited, view) for server in others.values()]
    return [*configured, *limited]


def _limited_to_its_files(
    server: _ServerToAsk, audited: AuditedFiles, view: SshView
) -> _ServerToAsk:
    """Return the server, set to ignore the audited files that ssh reads only for other hosts.

    `web` may have one key in known_hosts, and another in a file that ssh_config gives only to other
    hosts. Only the first key then counts. But if no line at all would be left for the name, the
    server is returned unchanged, so that its lines are still checked.
    """
    # Ignoring the only file would leave no line, so ssh need not be asked.
    if len(audited.hosts_files) == 1:
        return server
    unread_files = _unread_files(audited, view, view.ssh.settings(server.target))
    narrowed = server._replace(unread_files=unread_files)
    return narrowed if narrowed.entries(audited.known) else server


def _configured_servers(audited: AuditedFiles, view: SshView) -> list[_ServerToAsk]:
    """Return the hosts of the inventory and of ssh_config that have a line in the audited files.

    Each comes with the first name under which ssh finds a line for it: `[web]:2222`, or else `web`.
    """
    known, directory = audited.known, view.directory
    # Asking ssh about a host is slow, so only the hosts that seem to have a line are resolved.
    likely = [t for t, names in directory.configured.items() if any(map(known.trusting, names))]
    servers: dict[Hashable, _ServerToAsk] = {}
    for settings in (*directory.inventory, *directory.resolve(likely)):
        unread_files = _unread_files(audited, view, settings)
        for name in settings.identity.names:
            server = _ServerToAsk(name, settings.target, True, unread_files)
            if server.entries(known):
                # Two hosts count as one only if all their options agree. `Host eu` and `Host us`
                # may both have `HostName db`, and reach two machines through different proxies.
                options = frozenset(item for item in settings.options.items() if item[0] != "host")
                servers.setdefault((settings.identity, options), server)
                break
    return list(servers.values())


def _unread_files(audited: AuditedFiles, view: SshView, settings: Settings) -> frozenset[str]:
    """Return the names of the audited files that ssh reads for some hosts, but not for this one.

    A file that ssh reads for no host is not among them, since it is audited against every server.
    """
    # ssh gives up on this host before it connects, so its files are unknown.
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
    """The connections of one audit, and what they have shown so far. Threads share it."""

    def __init__(self, audited: AuditedFiles, view: SshView, scanner: Scanner) -> None:
        """Start with no server asked, and no key proved."""
        self._audited = audited
        self._view = view
        self._scanner = scanner
        self._audited_entries = KnownHosts(audited.hosts_files, audited.context.hashed_names)
        # The entries of each set of files that some server is judged by.
        self._known: Once[tuple[str, ...], KnownHosts] = Once()
        # One lock for each pinned key, so that only one server at a time is asked about that key.
        self._locks: dict[PublicKey, threading.Lock] = defaultdict(threading.Lock)
        self._locks_lock = threading.Lock()
        # The keys that any server has proved so far.
        self._proved: set[PublicKey] = set()
        # Earlier answers, by the pinned key that was looked for and the server's first key.
        self._answers: dict[tuple[PublicKey, PublicKey | None], _KeyOfType] = {}

    def ask_as_ssh(self, server: _ServerToAsk) -> _FirstConnection:
        """Connect to the server as ssh would, and return ssh's verdict given the audited files.

        The key that the server proves is remembered, so that the second round need not ask for it.
        """
        ssh = self._view.ssh
        if server.is_configured:
            settings = ssh.settings(server.target)
        else:
            # The name comes from known_hosts, so HostName and HostKeyAlias must not change it.
            settings = as_filed(ssh, server.target)
        # `unread_files` are audited files that ssh reads only for other hosts.
        named = [
            file for file in self._audited_entries.documents if file not in server.unread_files
        ]
        files = self._view.files_for(settings, named)
        # If ssh reads the audited files, its other files count too, such as the global one.
        hashed_names = self._audited_entries.hashed_names
        known = self._known.get(files.read, lambda: self._view.known(files.read, hashed_names))
        if not files.is_read_by_ssh and not server.unread_files:
            # Just the audited files count, so they are used as decoded, such as from base64.
            known = self._audited_entries
        evidence = self._view.evidence(settings, files, known)
        scanner = HostScanner(self._scanner, settings, as_ssh=True)
        check = ask_as_ssh(scanner, evidence)
        self._proved.update(scanner.scan.proved_keys)
        return _FirstConnection(scanner, check, evidence.for_order.now)

    def result(
        self, server: _ServerToAsk, first: _FirstConnection, *, may_connect: bool = True
    ) -> LiveResult:
        """Return the server's result: ssh's verdict, and the pinned keys that it no longer shows.

        A pinned key of another type than the first connection brought may take another connection.
        Without `may_connect`, as after Ctrl-C, a key is reported only if the server does not list
        its type.
        """
        entries, check = server.entries(self._audited.known), first.check
        # Each pinned key that the server does not show, with the key of that type that it shows.
        unseen: dict[PublicKey, PublicKey | None] = {}
        # For some of those keys, the other address of the machine that gave the answer.
        asked_instead: dict[PublicKey, str] = {}
        # `trouble` is the first thing that kept the host, or one of its keys, from being checked.
        trouble = Failure(check.reason, _in_one_line(check.remedy)) if check.is_undecided else None
        for key in _keys_to_look_for(entries, check):
            if check.scan.has_dropped(key):
                unseen[key] = None
            elif check.scan.proved_keys and may_connect:
                shown, asked = self._key_of_type(key, first)
                # A false signature stays in the scan's failures, and is reported from there.
                if isinstance(shown, Failure) and not shown.forged:
                    trouble = trouble or shown
                elif isinstance(shown, HostKey) and shown.proved and shown.key.plain() != key:
                    unseen[key] = shown.key.plain()
                    if asked != check.scan.name:
                        asked_instead[key] = asked
        # These statuses are failures of the connection or the proof, and no verdict on the key.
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
        """Return the server's key of the same type as `pinned`, and connect only if that is needed.

        A machine with six addresses and three keys would take 18 connections, and from 9.8 sshd
        shuts a client out after about 15 that do not log in. So a pinned key that any server has
        proved is not asked for again. And addresses that showed the same first key are taken for
        one machine, so they share one answer.
        """
        scan = first.scanner.scan
        for found in scan.keys:
            if found.key.type is pinned.type:
                return _KeyOfType(found, scan.name)
        with self._locks_lock:
            lock = self._locks[pinned]
        with lock:
            if pinned in self._proved:
                # None means that the key was not asked for, and is not to be reported.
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
    """Return the pinned keys among `entries` that this server ought to have.

    The key on a line such as `*.lan KEY` may be that of another host. So it is included only if
    that line decided ssh's verdict in `check`.
    """
    # A CA's key is not the server's, and ssh never matches a pinned certificate.
    pins = (entry for entry in entries if not entry.marker and not entry.key.certificate)
    keys = (pin.key for pin in pins if is_literal(pin.hosts) or pin == check.entry)
    return list(dict.fromkeys(keys))


def _in_one_line(remedy: Remedy) -> str:
    """Return the remedy as one line of text, for an audit's finding.

    The remedy for an old server has lines to paste into ssh_config, which do not fit. The text then
    refers to `sshart check`, which prints them, and which the finding suggests anyway.
    """
    if remedy.lines:
        return "update the server, or change ssh_config as `check` says"
    return str(remedy)
