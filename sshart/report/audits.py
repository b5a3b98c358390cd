"""The result of `audit` as text and JSON, and the diff of `--fix`."""

from sshart.audit.findings import Audit, Finding, Severity
from sshart.known_hosts.names import is_hashed
from sshart.report.comparison import keys_side_by_side
from sshart.report.keys import Json, document, key_json, keys_json, unicode
from sshart.report.terminal import Paint, as_text, indented
from sshart.text import plural


def audit_text(audit: Audit, paint: Paint, *, art: bool = True) -> str:
    """Without `art`, one line a finding. With it, a pair of keys is drawn only once."""
    lines, drawn = [], set()
    for finding in audit.findings:
        lines.append(
            f"{paint(f'{finding.file}:{finding.line}', 'strong')}: "
            f"{paint(finding.severity, finding.severity)}: "
            f"{paint(finding.message)} [{finding.rule}]"
        )
        if not art:
            lines[-1] += paint(f"; run: {finding.command}")
            continue
        details = [
            paint(f"{related.file}:{related.line}: {related.note}") for related in finding.related
        ]
        if finding.pair and (keys := frozenset(shown.key for shown in finding.pair)) not in drawn:
            drawn.add(keys)
            details += keys_side_by_side(*finding.pair, "sha256", paint)
        lines += indented([*details, paint(f"remedy: {finding.remedy}")])
    is_sound = not audit.counts[Severity.ERROR] and not audit.counts[Severity.WARNING]
    headline, *remarks = summary(audit)
    lines += [""] if audit.findings and art else []
    return as_text(
        [
            *lines,
            paint(headline, "good" if is_sound else "strong"),
            *(paint(remark) for remark in remarks),
        ]
    )


def summary(audit: Audit) -> list[str]:
    """A headline, then remarks."""
    if not audit.files:
        return ["ssh has no known_hosts file yet: nothing to audit"]
    counts = ", ".join(plural(count, severity) for severity, count in audit.counts.items() if count)
    where = audit.files[0] if len(audit.files) == 1 else plural(len(audit.files), "file")
    asked = "" if audit.servers is None else f", {plural(audit.servers, 'server')} asked"
    entries = plural(len(audit.entries), "entry", "entries")
    lines = [f"{entries} in {where}{asked}: {counts or 'no findings'}"]
    lines += ["interrupted: not every server was asked"] * audit.interrupted
    lines += [
        f"took {file} for {kind.value}: only its keys were checked, and it is never edited"
        for file, kind in audit.kinds.items()
        if not kind.is_audited_as_known_hosts
    ]
    if named := sum(entry.hosts in audit.revealed for entry in audit.entries):
        lines.append(f"named {plural(named, 'hashed entry', 'hashed entries')}")
    if audit.unnamed:
        lines.append(
            f"cannot tell the host of {plural(audit.unnamed, 'hashed entry', 'hashed entries')}; "
            "list all your hosts with --names FILE"
        )
    if fixable := sum(finding.is_fixable for finding in audit.findings):
        lines.append(f"--fix can clear {plural(fixable, 'finding')}, and shows its changes first")
    return lines


def audit_json(audit: Audit) -> str:
    keys = keys_json([entry.key for entry in audit.entries])
    return document(
        files=list(map(unicode, audit.files)),
        kinds={
            unicode(file): kind.name.lower().replace("_", "-") for file, kind in audit.kinds.items()
        },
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
                "hosts": unicode(audit.hosts_of(entry)) or None,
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
        "command": unicode(finding.command),
        "related": [
            {"file": unicode(r.file), "line": r.line, "note": r.note} for r in finding.related
        ],
        "keys": [
            {"caption": caption, **(key_json(key) or {})} for caption, key in finding.pair or ()
        ],
    }
