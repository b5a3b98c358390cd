"""Rules that hold each entry against its server, through the same verdict as `check`."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sshart.audit.findings import Finding, Related, Shown
from sshart.audit.name_rules import why_never
from sshart.audit.survey import Survey, finding
from sshart.keys.key import format_time
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_literal, split_name
from sshart.operations.verdict import HostCheck, Referee, Status, how_to_pin
from sshart.remote.fleet import Scanner
from sshart.remote.results import HostScan
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target, is_host

EXPIRY_WARNING_DAYS = 30


class Visit(NamedTuple):
    """A server to ask, under the name by which its entries are filed."""

    name: str
    # None where neither --names nor ssh_config leads to the name.
    settings: Settings | None


def plan_visits(survey: Survey, known: Sequence[Settings]) -> list[Visit]:
    """One for each name in the files, and for each known host that a line applies to."""
    visits: dict[str, Visit] = {}
    reached = set()
    for settings in known:
        name = next((name for name in settings.identity.names if survey.trusting(name)), None)
        if name:
            visits.setdefault(settings.identity.name, Visit(name, settings))
            reached.add(name)
    for entry in survey.entries:
        for name in survey.names(entry.hosts) if entry.marker != REVOKED else ():
            reachable = not is_hashed(name) and is_host(split_name(name)[0]) and not why_never(name)
            if reachable and name not in reached:
                visits.setdefault(name, Visit(name, None))
    return list(visits.values())


def visit_server(survey: Survey, scanner: Scanner, visit: Visit) -> list[Finding]:
    settings = visit.settings or _as_filed(scanner, visit.name)
    referee = Referee(scanner.ssh, settings, survey.lookup, runs_command=False)
    check = referee.decide(scanner.scan(settings), referee.algorithms())
    entries = survey.trusting(visit.name)
    repin = how_to_pin(scanner.ssh, settings.target, [entries[0].file])
    return list(_Server(check, entries, repin).findings())


def _as_filed(scanner: Scanner, name: str) -> Settings:
    """A name in known_hosts is already resolved, so ssh_config adds only the way there."""
    host, port = split_name(name)
    settings = scanner.ssh.settings(Target(host, port))
    options = {key: value for key, value in settings.options.items() if key != "hostkeyalias"}
    return settings._replace(options={**options, "hostname": host} if options else {})


class _Server(NamedTuple):
    check: HostCheck
    entries: Sequence[Entry]
    repin: str

    @property
    def scan(self) -> HostScan:
        return self.check.scan

    def findings(self) -> Iterator[Finding]:
        yield from self._failures()
        if self.scan.keys:
            yield from self._lost_keys()
            yield from self._unpinned_keys()
            yield from self._certificates()

    def _failures(self) -> Iterator[Finding]:
        name, first = self.scan.name, self.entries[0]
        doubts = [
            f"its {found.key.label} key is unproved: {found.doubt}"
            for found in self.scan.keys
            if found.doubt
        ]
        for failure in self.scan.failures:
            if failure.forged:
                yield finding("key-changed", first, f"{name}: {failure}", failure.hint)
        causes = [str(failure) for failure in self.scan.failures if not failure.forged] + doubts
        if self.check.status is Status.UNREACHABLE:
            causes.append(self.check.reason)
        if causes:
            remedy = self.check.advice or "if the host is gone for good, delete its lines"
            yield finding("unreachable", first, f"{name} could not be checked: {causes[0]}", remedy)

    def _lost_keys(self) -> Iterator[Finding]:
        name, served = self.scan.name, {key.name: key for key in self.scan.proved_keys}
        pinned = {entry.key.blob for entry in self.entries if not entry.marker}
        effect = "ssh still connects" if self.check.ok else "ssh refuses to connect"
        for entry in self.entries:
            is_decisive = self.check.entry == entry and self.check.status is Status.CHANGED
            # A wildcard line may well be right for its other hosts.
            if (
                entry.marker
                or not self.scan.lacks(entry.key)
                or not (is_decisive or is_literal(entry.hosts))
            ):
                continue
            now = served.get(entry.key.name)
            if now and now.blob not in pinned:
                message = f"{name} now has another {now.label} key; {effect}"
                pair = Shown("pinned", entry.key), Shown("served", now)
                remedy = f"find out why; if the change was planned, {self.repin}"
                yield finding("key-changed", entry, message, remedy, pair=pair)
            else:
                message = f"{name} no longer has this {entry.key.label} key; {effect}"
                remedy = "take this host off the line" if self.check.ok else self.repin
                yield finding("key-not-served", entry, message, remedy)

    def _unpinned_keys(self) -> Iterator[Finding]:
        types = {entry.key.name for entry in self.entries if not entry.marker}
        unpinned = [key.label for key in self.scan.proved_keys if key.name not in types]
        by_authority = self.check.entry and self.check.entry.marker == AUTHORITY
        if unpinned and not by_authority:
            effect = "ssh does not need them" if self.check.ok else "ssh refuses to connect"
            message = (
                f"{self.scan.name} has keys that are not pinned ({', '.join(unpinned)}); {effect}"
            )
            yield finding("key-not-pinned", self.entries[0], message, f"to pin them, {self.repin}")

    def _certificates(self) -> Iterator[Finding]:
        authorities = {e.key.blob: e for e in reversed(self.entries) if e.marker == AUTHORITY}
        remedy = "have the CA issue a new host certificate"
        check, soon = self.check, time.time() + EXPIRY_WARNING_DAYS * 86400
        if check.status is Status.REVOKED and check.entry and self.entries[0].marker:
            message = f"ssh refuses {self.scan.name}: {check.reason}"
            yield finding(
                "revoked-key",
                self.entries[0],
                message,
                remedy,
                Related.to(check.entry, "revoked here"),
            )
        if check.status is Status.BAD_CERTIFICATE and check.entry:
            message = f"ssh refuses {self.scan.name}: {check.reason}"
            yield finding("certificate-expiring", check.entry, message, remedy)
            return
        for found in self.scan.keys:
            certificate = found.key.certificate
            entry = certificate and authorities.get(certificate.authority.blob)
            if certificate and entry and certificate.valid_before < soon:
                verb = "expires" if certificate.valid_before > time.time() else "expired"
                message = (
                    f"the {found.key.label} certificate of {self.scan.name} {verb} on "
                    f"{format_time(certificate.valid_before)}; from then on ssh refuses it"
                )
                yield finding("certificate-expiring", entry, message, remedy)
