"""The rules, each one value. Within a severity, the worst comes first."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from sshart.audit import key_rules, line_rules, live_rules, name_rules, relation_rules
from sshart.audit.commands import edit_command
from sshart.audit.findings import Finding, Repair, Severity
from sshart.audit.line_rules import comment_out
from sshart.audit.revival import ENCODING, JOINED
from sshart.audit.survey import Survey
from sshart.known_hosts.kind import Kind

UNREACHABLE = "unreachable"


class Rule(NamedTuple):
    slug: str
    severity: Severity
    summary: str
    check: Callable[[Survey], Iterable[Finding]]
    # Given the line of a finding. What brings entries back is planned apart, in revival.py.
    repair: Callable[[Survey, Any], Repair | None] | None = None
    # --fix takes one stage at a time, so that no line goes for another that is itself about to.
    stage: int = 0

    def findings(self, survey: Survey) -> Iterator[Finding]:
        for finding in self.check(survey):
            record = None if finding.is_about_file else survey.record(finding.file, finding.line)
            is_fixable = survey.kinds.get(finding.file) is Kind.KNOWN_HOSTS and bool(
                finding.is_fixable or (record and self.repair and self.repair(survey, record))
            )
            command = survey.fix_command if is_fixable else finding.command
            command = command or edit_command(finding.file, finding.line)
            yield finding._replace(
                rule=self.slug,
                severity=self.severity,
                remedy=f"{finding.remedy}; run: {command}",
                command=command,
                is_fixable=is_fixable,
                host=survey.safe_host(record) if record else finding.host,
            )


def _revoked(survey: Survey) -> list[Finding]:
    from_files = list(key_rules.revoked_keys(survey))
    return [*from_files, *live_rules.revoked_when_served(survey, from_files)]


_ERROR, _WARNING, _NOTE = Severity
# fmt: off
RULES = {rule.slug: rule for rule in (
    Rule("leaked-key", _ERROR, "A key whose private half is public",
         key_rules.leaked_keys, key_rules.revoke, stage=1),
    Rule("key-changed", _ERROR, "The server has another key than the pinned one",
         live_rules.changed_keys),
    Rule("host-refused", _ERROR, "A host that ssh refuses", live_rules.refused_hosts),
    Rule("file-permissions", _ERROR, "A file that others can write", line_rules.file_permissions),
    Rule(ENCODING, _ERROR, "An encoding that ssh misreads", line_rules.file_encoding),
    Rule(JOINED, _ERROR, "Two entries on one line", line_rules.joined_lines),
    Rule("unreadable-line", _ERROR, "A line that ssh skips",
         line_rules.unreadable_lines, comment_out),
    Rule("missing-host", _ERROR, "A key without a host name",
         line_rules.missing_hosts, comment_out),
    Rule("broad-pattern", _WARNING, "A key or CA trusted for every host",
         name_rules.broad_patterns),
    Rule("retired-key", _WARNING, "A key that its owner has withdrawn", key_rules.retired_keys),
    Rule("weak-key", _WARNING, "DSA, short RSA, or a bad RSA exponent", key_rules.weak_keys),
    Rule("conflicting-keys", _WARNING, "Two keys of one type for one host",
         relation_rules.conflicts),
    Rule("revoked-key", _WARNING, "An entry whose key is revoked for that host", _revoked),
    Rule("certificate-expiring", _WARNING, "A host certificate that has ended or soon will",
         live_rules.expiring_certificates),
    Rule("key-not-served", _WARNING, "A pinned key that the server does not show",
         live_rules.keys_not_served),
    Rule("never-matches", _WARNING, "A name that ssh never looks up",
         name_rules.never_matches, name_rules.drop_if_dead),
    Rule("ssh1-key", _WARNING, "An SSH-1 entry", line_rules.ssh1_keys, comment_out),
    Rule("duplicate", _WARNING, "A line that adds nothing",
         relation_rules.duplicates, relation_rules.drop_duplicate, stage=2),
    Rule(UNREACHABLE, _NOTE, "A host that could not be checked", live_rules.unreachable_hosts),
    Rule("key-not-pinned", _NOTE, "A key that ssh needs, and that is not pinned",
         live_rules.keys_not_pinned),
    Rule("missing-entry", _NOTE, "A host of the inventory that has no entry",
         name_rules.missing_entries),
    Rule("shared-key", _NOTE, "One key under unrelated names", relation_rules.shared_keys),
)}
# fmt: on
