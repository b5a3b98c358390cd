"""The result of `audit` as text and JSON, and the diff of `--fix`."""

from collections.abc import Sequence

from sshart.audit.findings import Audit, Finding, Severity
from sshart.known_hosts.lines import Entry, parse_line
from sshart.known_hosts.names import is_hashed
from sshart.operations.fix import Fix
from sshart.report.comparison import keys_side_by_side
from sshart.report.keys import Json, document, key_json, keys_json, unicode
from sshart.report.terminal import Paint, as_text, indented
from sshart.text import plural


def audit_text(audit: Audit, paint: Paint) -> str:
    lines = []
    for finding in audit.findings:
        lines.append(
            f"{paint(f'{finding.file}:{finding.line}', 'strong')}: "
            f"{paint(finding.severity, finding.severity)}: "
            f"{paint(finding.message)} [{finding.rule}]"
        )
        details = [
            paint(f"{related.file}:{related.line}: {related.note}") for related in finding.related
        ]
        details += keys_side_by_side(*finding.pair, "sha256", paint) if finding.pair else []
        lines += indented([*details, paint(f"remedy: {finding.remedy}")])
    is_sound = not audit.counts[Severity.ERROR] and not audit.counts[Severity.WARNING]
    headline, *remarks = summary(audit)
    lines += [""] if audit.findings else []
    return as_text([*lines, paint(headline, "good" if is_sound else "strong"), *remarks])


def summary(audit: Audit) -> list[str]:
    """A headline, then remarks."""
    if not audit.files:
        return ["ssh has no known_hosts file yet: nothing to audit"]
    counts = ", ".join(plural(count, severity) for severity, count in audit.counts.items() if count)
    where = audit.files[0] if len(audit.files) == 1 else plural(len(audit.files), "file")
    asked = "" if audit.servers is None else f", {plural(audit.servers, 'server')} asked"
    entries = plural(len(audit.entries), "entry", "entries")
    lines = [f"{entries} in {where}{asked}: {counts or 'no findings'}"]
    if named := sum(entry.hosts in audit.revealed for entry in audit.entries):
        lines.append(f"named {plural(named, 'hashed entry', 'hashed entries')}")
    if audit.unnamed:
        lines.append(
            f"cannot tell the host of {plural(audit.unnamed, 'hashed entry', 'hashed entries')}; "
            "list your hosts with --names FILE"
        )
    if fixable := sum(f.repair is not None or f.rule == "file-encoding" for f in audit.findings):
        lines.append(f"--fix can clear {plural(fixable, 'finding')}, and shows its changes first")
    return lines


def audit_json(audit: Audit) -> str:
    keys = keys_json([entry.key for entry in audit.entries])
    return document(
        files=list(map(unicode, audit.files)),
        summary={
            "entries": len(audit.entries),
            **{f"{severity}s": count for severity, count in audit.counts.items()},
            "cannot_tell": audit.unnamed,
            "servers": audit.servers,
        },
        findings=list(map(_finding_json, audit.findings)),
        entries=[
            {
                "file": unicode(entry.file),
                "line": entry.line,
                "marker": entry.marker or None,
                "hosts": unicode(audit.hosts_of(entry)),
                "hashed": is_hashed(entry.hosts),
                **key,
            }
            for entry, key in zip(audit.entries, keys, strict=True)
        ],
    )


def _finding_json(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "file": unicode(finding.file),
        "line": finding.line,
        "message": unicode(finding.message),
        "remedy": unicode(finding.remedy),
        "related": [
            {"file": unicode(r.file), "line": r.line, "note": r.note} for r in finding.related
        ],
        "keys": [
            {"caption": caption, **(key_json(key) or {})} for caption, key in finding.pair or ()
        ],
    }


def fixes_text(fixes: Sequence[Fix], paint: Paint) -> str:
    """A diff without context. A line that is not an entry is described: it may be a secret."""
    lines = []
    for fix in fixes:
        lines += [paint(f"--- {fix.file}", "strong"), paint(f"+++ {fix.file} (fixed)", "strong")]
        if fix.recoded:
            lines += [
                paint("@@ whole file: file-encoding @@", "note"),
                "  saved as plain UTF-8: ssh will trust the entries that it misread",
            ]
        for change in fix.changes:
            lines.append(paint(f"@@ line {change.line}: {', '.join(change.rules)} @@", "note"))
            is_kept = change.new[:1] == (change.old,)
            old = _shown(change.old)
            lines.append(paint(" " + old) if is_kept else paint("-" + old, "removed"))
            lines += [paint("+" + _shown(line), "added") for line in change.new[is_kept:]]
    return as_text(lines)


def _shown(line: str) -> str:
    text = line.removeprefix("# ")
    record = parse_line(text, "", 0)
    if isinstance(record, Entry):
        return line
    return f"{line[: len(line) - len(text)]}(not shown: {record.reason if record else 'a comment'})"
