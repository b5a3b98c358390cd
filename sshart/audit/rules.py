"""The table of audit rules, each with its check and its repair.

The order matters: within a severity, reports list findings in the order of this table.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from sshart.audit import (
    conflict_rules,
    duplicate_rules,
    file_rules,
    key_file_rules,
    key_rules,
    line_rules,
    live_rules,
)
from sshart.audit.actions import Action, ActionKind, remedy_for
from sshart.audit.audited_files import AuditedFiles, in_real_file
from sshart.audit.findings import UNREACHABLE, Finding, Repair, Severity
from sshart.audit.key_rules import NOT_PUBLISHED, unpublished_keys
from sshart.audit.line_rules import comment_out
from sshart.audit.restoring import ENCODING, JOINED
from sshart.remedy import Remedy, editor_command

EXPIRING = "certificate-expiring"

Check: TypeAlias = Callable[[AuditedFiles], Iterable[Finding]]


class Rule(NamedTuple):
    """One kind of problem: how to find it, and how --fix mends it."""

    slug: str
    severity: Severity
    summary: str
    check: Check
    # Given the Entry or Skipped on a finding's line, it returns what --fix writes there, or None to
    # leave the line. Joined and misencoded lines have their repairs in restoring.py instead.
    repair: Callable[[AuditedFiles, Any], Repair | None] | None = None
    # --fix makes the repairs of the lowest stage first, and then audits again. So a line is not
    # deleted as the duplicate of one that is itself about to be commented out.
    stage: int = 0
    # What --fix does about it. It completes the sentence "To ..., run".
    fix_purpose: str = "comment the line out"

    def findings(self, audited: AuditedFiles) -> Iterator[Finding]:
        """Run the check, and yield each finding with its rule, severity, hosts and command."""
        for finding in self.check(audited):
            yield self._completed(audited, finding)

    def _completed(self, audited: AuditedFiles, finding: Finding) -> Finding:
        """Return a finding from this rule's check, with all that the check leaves out filled in.

        It gets the action FIX if the rule can repair its line. If it lies in a value embedded in
        another file, it is moved to that file. It then gets the rule's slug and severity, a
        command, and the hosts on its line.
        """
        # `record` is the parsed known_hosts line. A comment, or another kind of file, gives None.
        record = None if finding.is_about_file else audited.record(finding.file, finding.line)
        # `repair` only returns what it would write, so calling it changes nothing.
        if (
            record
            and self.repair
            and audited.is_editable(record.file)
            and self.repair(audited, record)
        ):
            finding = finding._replace(action=Action(ActionKind.FIX, record.file))
        finding = in_real_file(audited, finding)
        hosts = finding.hosts or tuple(audited.names_on(record))
        return finding._replace(
            rule=self.slug,
            # A check may make a case an error, as with a certificate that has already expired.
            severity=Severity.ERROR if finding.severity is Severity.ERROR else self.severity,
            next_step=self._remedy(audited, finding),
            hosts=hosts,
            # `hosts` has the names that ssh reads there, and `host` is the report's heading. That
            # may come from an unreadable line, so it is empty if the line may be a secret.
            host=audited.safe_host(record) if record else ",".join(hosts),
        )

    def _remedy(self, audited: AuditedFiles, finding: Finding) -> Remedy:
        """Return the finding's advice with the best command for it.

        That is the first of these that exists: `audit --fix`, the command of the finding's action,
        the check's own command, and one that opens the line in an editor.
        """
        if finding.is_fixable:
            return Remedy(finding.advice, audited.fix_command, self.fix_purpose)
        if remedy := remedy_for(finding.advice, finding.action):
            return remedy
        if finding.next_step.command:
            return finding.next_step
        purpose = "edit the file" if finding.is_about_file else "edit the line"
        return Remedy(finding.advice, editor_command(finding.file, finding.line), purpose)


def _revoked(audited: AuditedFiles) -> list[Finding]:
    """Return the findings of the rule revoked-key: from the files, and then from the servers.

    The live check is given the earlier findings, so that it does not report the same line again.
    """
    from_files = list(key_rules.revoked_keys(audited))
    from_files += key_rules.listed_as_revoked(audited)
    return [*from_files, *live_rules.revoked_when_served(audited, from_files)]


def _combined(*checks: Check) -> Check:
    """Return one check that runs all of these, for a rule that covers several kinds of input."""
    return lambda audited: chain.from_iterable(check(audited) for check in checks)


_ERROR, _WARNING, _NOTE = Severity
# fmt: off
RULES = {rule.slug: rule for rule in (
    Rule("leaked-key", _ERROR, "A key whose private half is public",
         key_rules.leaked_keys, key_rules.revoke, stage=1, fix_purpose="revoke it"),
    Rule("key-changed", _ERROR, "The server has another key than the pinned one",
         live_rules.changed_keys),
    Rule("host-refused", _ERROR, "A host that ssh refuses", live_rules.refused_hosts),
    Rule("file-permissions", _ERROR, "A file that others can write", file_rules.file_permissions),
    Rule(ENCODING, _ERROR, "An encoding that ssh misreads",
         _combined(file_rules.file_encoding, key_file_rules.misencoded_keys),
         fix_purpose="convert it"),
    Rule(JOINED, _ERROR, "Two entries on one line",
         _combined(line_rules.joined_lines, key_file_rules.joined_keys),
         fix_purpose="split the line"),
    Rule("unreadable-line", _ERROR, "A line that ssh or sshd skips",
         _combined(line_rules.unreadable_lines, key_file_rules.damaged_keys), comment_out),
    Rule("missing-host", _ERROR, "A key without a host name",
         line_rules.missing_hosts, comment_out),
    Rule("bad-option", _ERROR, "Options that make sshd skip a key", key_file_rules.bad_options),
    Rule(NOT_PUBLISHED, _WARNING, "A forge's name with a key that it does not publish",
         unpublished_keys),
    Rule(conflict_rules.BROAD_PATTERN, _WARNING, "A key or CA trusted for every host",
         conflict_rules.broad_patterns),
    Rule("retired-key", _WARNING, "A key that its owner has withdrawn", key_rules.retired_keys),
    Rule("weak-key", _WARNING, "DSA, short RSA, or a bad RSA exponent", key_rules.weak_keys),
    Rule("conflicting-keys", _WARNING, "Two keys of one type for one host",
         conflict_rules.conflicts),
    Rule("revoked-key", _WARNING, "An entry whose key is revoked for that host", _revoked),
    Rule(EXPIRING, _WARNING, "A certificate that has ended or soon will",
         _combined(live_rules.expiring_certificates, key_file_rules.certificates_out_of_date)),
    Rule("key-not-served", _WARNING, "A pinned key that the server does not show",
         live_rules.keys_not_served),
    Rule("no-entries", _WARNING, "A named file that holds no key",
         file_rules.files_without_entries),
    Rule("entry-expired", _WARNING, "An authorized key whose expiry-time has passed",
         key_file_rules.expired_entries),
    Rule("never-matches", _WARNING, "A name that ssh never looks up",
         _combined(line_rules.never_matches, key_file_rules.dead_client_patterns),
         line_rules.drop_if_dead),
    Rule("ssh1-key", _WARNING, "An SSH-1 entry", line_rules.ssh1_keys, comment_out),
    Rule("duplicate", _WARNING, "A line that adds nothing",
         _combined(duplicate_rules.duplicates, key_file_rules.authorized_twice),
         duplicate_rules.drop_duplicate, stage=2, fix_purpose="delete it"),
    Rule(UNREACHABLE, _NOTE, "A host that could not be checked", live_rules.unreachable_hosts),
    Rule("key-not-pinned", _NOTE, "A key that ssh needs, and that is not pinned",
         live_rules.keys_not_pinned),
    Rule("missing-entry", _NOTE, "A host of the inventory that has no entry",
         line_rules.missing_entries),
    Rule("shared-key", _NOTE, "One key under unrelated names", duplicate_rules.shared_keys),
)}
# fmt: on
