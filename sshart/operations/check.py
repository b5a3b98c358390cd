"""Checking hosts against known_hosts or against a claim."""

import os
import threading
from collections.abc import Iterable, Sequence
from functools import cache

from sshart.claims.claim import Claim, parse_claim
from sshart.errors import InputError
from sshart.known_hosts.load import KnownHosts
from sshart.operations import pin as pinning
from sshart.operations.expect import hold_claim
from sshart.operations.verdict import HostCheck, Referee, Status, how_to_pin
from sshart.remote.fleet import DEFAULT_JOBS, DEFAULT_TIMEOUT, Scanner, concurrently
from sshart.remote.results import HostScan
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.files import Source, several


def check(
    targets: Iterable[str | Target],
    *,
    known_hosts: Sequence[Source] = (),
    expect: Claim | str | None = None,
    pin: bool = False,
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
) -> list[HostCheck]:
    """ssh's verdict on each target or, with `expect`, whether it holds that key. Sorted by name."""
    claim = parse_claim(expect) if isinstance(expect, str) else expect
    checker = Checker(Scanner(Ssh(config), timeout), known_hosts, claim, pin)
    found = concurrently(checker.check, parse_targets(targets), jobs)
    return sorted(found, key=lambda result: result.target.sort_key)


class Checker:
    def __init__(
        self, scanner: Scanner, known_hosts: Sequence[Source], claim: Claim | None, pin: bool
    ) -> None:
        if pin and claim is None:
            raise InputError(
                "--pin needs --expect: a key is pinned only when it matches a claim",
                "get the fingerprint from the server's console or its owner",
            )
        self._scanner = scanner
        self._files = tuple(os.fspath(file) for file in several(known_hosts))
        self._claim = claim
        self._pin = pin
        self._backed_up: set[str] = set()
        self._lock = threading.Lock()
        self._load = cache(lambda files: KnownHosts.read(files, strict=bool(self._files)))
        if pin and "-" in self._files:
            raise InputError("--pin cannot write to stdin", "give --known-hosts a file")
        if self._files and claim is None:
            self._load(self._files)  # a mistyped name is refused before anything connects

    def check(self, target: Target) -> HostCheck:
        settings = self._scanner.ssh.settings(target)
        if self._claim is None:
            return self._against_files(settings)
        result, keys = hold_claim(self._scanner.scan(settings), self._claim)
        if not (self._pin and keys):
            return result
        files = self._files or settings.known_hosts_files
        with self._lock:
            result = pinning.pin(
                result, keys, self._files or settings.user_files, files, self._backed_up
            )
            known = KnownHosts.read(files, strict=False)
        if result.ok and not (after := self._decide(settings, known, result.scan)).ok:
            place = f" ({after.entry.place})" if after.entry else ""
            advice = f"ssh will still refuse this host: {after.reason}{place}"
            return result._replace(advice=advice)
        return result

    def _against_files(self, settings: Settings) -> HostCheck:
        with self._lock:
            known = self._load(self._files or settings.known_hosts_files)
        result = self._decide(settings, known)
        if result.ok or result.key is None:
            return result
        notes = [note for name in settings.identity.names for note in known.misread(name)]
        return result._replace(notes=tuple(dict.fromkeys(notes))[:10], advice=self._advice(result))

    def _decide(
        self, settings: Settings, known: KnownHosts, scan: HostScan | None = None
    ) -> HostCheck:
        referee = Referee(self._scanner.ssh, settings, cache(known.lookup), not self._files)
        try:
            algorithms = referee.algorithms()
        except InputError as error:
            return HostCheck(scan or HostScan(settings), Status.UNKNOWN, f"ssh gives up: {error}")
        # One connection, like ssh's own: servers penalise each one that does not log in.
        result = referee.decide(scan or self._scanner.scan(settings, algorithms), algorithms)
        if scan is None and result.pinned_type_unseen:
            fuller = referee.decide(self._scanner.scan(settings), algorithms)
            return fuller if fuller.status is result.status else result
        return result

    def _advice(self, result: HostCheck) -> str:
        verify = how_to_pin(self._scanner.ssh, result.target, self._files)
        return {
            Status.UNKNOWN: verify,
            Status.CHANGED: f"do not connect until you know why. If it was planned, {verify}",
            Status.REVOKED: "do not connect; the server needs a new host key or certificate",
            Status.BAD_CERTIFICATE: "have the CA issue a new host certificate for this name",
            Status.UNPROVED: "ssh itself can still check the proof, when it connects",
        }.get(result.status, result.advice)
