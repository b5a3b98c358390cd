"""Checking hosts against known_hosts or against a claim."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from sshart.audit.commands import PIN_OPTIONS, VERIFY
from sshart.claims.claim import Claim, parse_claim
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.operations.evidence import RevocationLists, Witness
from sshart.operations.files import Shelf
from sshart.operations.scan import in_order, interrupted
from sshart.operations.verdict import (
    HostCheck,
    Status,
    ask_as_ssh,
    ask_by_key,
    check_command,
    failed,
)
from sshart.operations.watch import Watch
from sshart.remote.fleet import DEFAULT_JOBS
from sshart.remote.results import HostKey
from sshart.remote.visit import Scanner, Visit
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.files import Source, several
from sshart.trust.judge import expiry
from sshart.trust.negotiation import host_key_order, likely_order

# Below this, every name is hashed for every line first, and no host ever needs a second connection.
_HASHES_WORTH_A_GUESS = 200_000
# As many as ssh lists.
_MAX_OTHER_NAMES = 8
_MAX_MISREAD = 10


def check(
    targets: Iterable[str | Target],
    *,
    known_hosts: Sequence[Source] = (),
    expect: Claim | str | None = None,
    pin: bool = False,
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch | None = None,
) -> list[HostCheck]:
    """ssh's verdict on each target or, with `expect`, whether it holds that key. Sorted by name."""
    parsed, files = parse_targets(targets), [os.fspath(file) for file in several(known_hosts)]
    claim = parse_claim(expect) if isinstance(expect, str) else expect
    if pin and claim is None:
        raise InputError(
            "--pin needs --expect: a key is pinned only when it matches a claim",
            "get the fingerprint from the server's console or its owner",
        )
    scanner, watch = Scanner(Ssh(config, timeout), timeout), watch or Watch()
    if claim is None:
        done = _Run(parsed, files, scanner, jobs, watch).against_files()
    else:
        from sshart.operations.expect import against_claim

        done = against_claim(parsed, claim, files if pin else None, scanner, jobs, watch)
    unfinished = (interrupted(target) for target in parsed if target not in done)
    done |= {scan.target: failed(scan, scan.failures[0]) for scan in unfinished}
    return [done[target] for target in in_order(parsed)]


class _Host(NamedTuple):
    visit: Visit
    witness: Witness
    files: Sequence[str]
    known: KnownHosts


class _Run:
    def __init__(
        self,
        targets: list[Target],
        files: list[str],
        scanner: Scanner,
        jobs: int,
        watch: Watch,
    ) -> None:
        self._targets = targets
        self._files = files
        self._ssh = scanner.ssh
        self._jobs = jobs
        self._watch = watch
        self._scanner = scanner
        self._shelf = Shelf(watch.workers)
        self._lists = RevocationLists(scanner.ssh)

    def against_files(self) -> dict[Target, HostCheck]:
        self._shelf.documents(self._files, strict=True)  # a mistyped name is refused at once
        self._ssh.expect(self._targets)
        looks = self._watch.each(self._first_look, self._targets, self._jobs)
        done = {target: look for target, look in looks.items() if isinstance(look, HostCheck)}
        waiting = {target: look for target, look in looks.items() if isinstance(look, _Host)}
        if waiting and not self._watch.interrupted:
            with self._watch.catching():
                self._hash_names(list(waiting.values()))
            done |= self._watch.each(lambda t: self._verdict(waiting[t]), list(waiting), self._jobs)
        return done

    def _first_look(self, target: Target) -> HostCheck | _Host:
        settings = self._ssh.settings(target)
        visit = Visit(self._scanner, settings, as_ssh=True)
        if settings.failure:
            return failed(visit.scan, visit.scan.failures[0])
        load = cache(partial(self._host, visit))
        if settings.option("knownhostscommand"):
            self._first_order(load())  # it may be slow, and others may wait for this address
        visit.ask_once_connected(lambda: self._first_order(load()))
        host = load()
        if not self._is_worth_a_guess(host):
            return self._verdict(host)
        result = ask_by_key(visit, host.witness, host.known)
        return self._explained(result, host) if result else host

    def _host(self, visit: Visit) -> _Host:
        files = self._files or self._ssh.paths(visit.settings).known_hosts
        known = self._shelf.known(files)
        witness = Witness(
            self._ssh, self._lists, visit.settings, known, has_command=not self._files
        )
        return _Host(visit, witness, files, known)

    def _is_worth_a_guess(self, host: _Host) -> bool:
        return len(host.known.hashes.unnamed) * len(self._targets) >= _HASHES_WORTH_A_GUESS

    def _first_order(self, host: _Host) -> list[str]:
        name, evidence = host.visit.settings.identity.name, host.witness.for_order
        if self._is_worth_a_guess(host):
            return likely_order(name, host.known, evidence)
        return host_key_order(name, evidence)

    def _hash_names(self, hosts: Sequence[_Host]) -> None:
        """All at once, on every core. The bare name matters only where the port has no entry."""
        identities = [(host.known, host.visit.settings.identity) for host in hosts]
        self._shelf.hashes.try_names(identity.name for _, identity in identities)
        self._shelf.hashes.try_names(
            [
                identity.names[-1]
                for known, identity in identities
                if not known.trusting(identity.name)
            ]
        )

    def _verdict(self, host: _Host) -> HostCheck:
        return self._explained(ask_as_ssh(host.visit, host.witness), host)

    def _explained(self, result: HostCheck, host: _Host) -> HostCheck:
        if result.key is None:
            return result
        ending = expiry(result.key, host.witness.for_order.now)
        if ending and result.status is not Status.BAD_CERTIFICATE:
            result = result.noting(f"its certificate {ending}")
        if result.ok:
            return result
        result = _with_pinned_type(result, host.visit)
        if result.status in (Status.UNKNOWN, Status.CHANGED, Status.CANNOT_TELL) and result.key:
            result = result.noting(*_other_names(result.key.plain(), result.scan.name, host.known))
        notes = [self._shelf.faults[file] for file in host.files if file in self._shelf.faults]
        for name in result.scan.identity.names:
            notes += self._shelf.misread(host.known, name)
        return result.noting(*notes[:_MAX_MISREAD])._replace(advice=self._advice(result))

    def _advice(self, result: HostCheck) -> str:
        command = check_command(self._ssh, result.scan.settings, self._files)
        verify = f"{VERIFY}, then run: {command} {PIN_OPTIONS}"
        return {
            Status.UNKNOWN: verify,
            Status.CHANGED: f"do not connect until you know why. If it was planned, {verify}",
            Status.REVOKED: "do not connect; the server needs a new host key or certificate",
            Status.BAD_CERTIFICATE: "have the CA issue a new host certificate for this name",
            Status.CANNOT_TELL: "ssh -o StrictHostKeyChecking=yes gives its own verdict",
            Status.UNPROVED: "ssh itself can still check the proof, when it connects",
        }.get(result.status, result.advice)


def _with_pinned_type(result: HostCheck, visit: Visit) -> HostCheck:
    """Where ssh compares keys of two types, find out what became of the pinned one."""
    if result.status is not Status.CHANGED or not result.entry or not result.key:
        return result
    pinned = result.entry.key
    algorithms = result.scan.algorithms_for(pinned.name)
    if pinned.type is result.key.type or not algorithms:
        return result
    shown = visit.ask(algorithms)
    if not isinstance(shown, HostKey) or not shown.proved:
        return result
    result = result._replace(scan=visit.scan)
    if shown.key.plain() == pinned:
        assert result.key is not None
        reason = f"the server still has the pinned key, but ssh asks first for {result.key.label}"
        return result._replace(reason=reason)
    reason = f"the {pinned.label} key is not the one pinned for {result.scan.name}"
    return result._replace(reason=reason, key=shown.key.plain())


def _other_names(key: PublicKey, name: str, known: KnownHosts) -> list[str]:
    """As other_hostkeys_message in sshconnect.c."""
    others = [entry for entry in known.holders(key) if not entry.marker]
    own = set(known.named(name))
    others = [entry for entry in others if entry not in own]
    notes = [
        f"this key is already pinned for {hosts} at {entry.place}"
        for entry in others[:_MAX_OTHER_NAMES]
        for hosts in [
            "a hashed name" if known.is_unnamed(entry) else ",".join(known.patterns(entry))[:200]
        ]
    ]
    more = len(others) - _MAX_OTHER_NAMES
    return notes + [f"and on {more:,} more lines"] * (more > 0)
