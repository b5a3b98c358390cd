"""Putting an audit's findings in order for a report: worst first, and grouped by host."""

from collections import defaultdict
from typing import NamedTuple

from sshart.audit.findings import Audit, Finding, Severity
from sshart.audit.rules import RULES


class HostFindings(NamedTuple):
    """The findings about one host, or one finding that is about no host."""

    # Its names in known_hosts, as in `Finding.hosts`.
    hosts: tuple[str, ...]
    # The names on ssh_config's Host lines that lead to this host.
    aliases: tuple[str, ...]
    findings: list[Finding]


def worst_first(audit: Audit) -> list[Finding]:
    """Return the findings sorted by severity, then in the order of RULES, then by file and line.

    Files are in the order of the audit. One that was not audited, such as the inventory, comes
    last.
    """
    severities = {severity: rank for rank, severity in enumerate(Severity)}
    rules = {slug: rank for rank, slug in enumerate(RULES)}
    files = {file: rank for rank, file in enumerate(audit.files)}
    return sorted(
        audit.findings,
        key=lambda finding: (
            severities[finding.severity],
            rules[finding.rule],
            files.get(finding.file, len(files)),
            finding.file,
            finding.line,
        ),
    )


def by_host(audit: Audit) -> list[HostFindings]:
    """Return the findings grouped by host, with the host that has the worst finding first.

    A finding joins the group of the first of its names that has one, so `web,db` and `db` come
    together. A finding that names no host is a group by itself.
    """
    # A group is known by the rank of its first finding.
    groups: dict[int, list[Finding]] = defaultdict(list)
    group_of: dict[str, int] = {}
    for rank, finding in enumerate(worst_first(audit)):
        group = next((group_of[name] for name in finding.hosts if name in group_of), rank)
        groups[group].append(finding)
        for name in finding.hosts:
            group_of.setdefault(name, group)
    return [_host_findings(audit, findings) for findings in groups.values()]


def _host_findings(audit: Audit, findings: list[Finding]) -> HostFindings:
    """Return a group of findings together with all their host names, and those names' aliases."""
    hosts = dict.fromkeys(name for finding in findings for name in finding.hosts)
    aliases = dict.fromkeys(alias for name in hosts for alias in audit.aliases.get(name, ()))
    return HostFindings(tuple(hosts), tuple(aliases), findings)
