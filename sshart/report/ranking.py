"""An audit's findings, worst first."""

from sshart.audit.findings import Audit, Finding, Severity
from sshart.audit.rules import RULES


def worst_first(audit: Audit) -> list[Finding]:
    """By severity, then by rule, then by file and line. Files that were not audited come last."""
    severities, rules, files = (
        {str(name): rank for rank, name in enumerate(names)}
        for names in (Severity, RULES, audit.files)
    )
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
