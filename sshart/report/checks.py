"""The result of `check`."""

from collections.abc import Sequence

from sshart.art.picture import draw
from sshart.operations.verdict import HostCheck, Status
from sshart.report.comparison import comparison_fields, comparison_lines, keys_side_by_side
from sshart.report.keys import Json, document, key_json, unicode
from sshart.report.scans import heading, host_fields, tally
from sshart.report.terminal import Paint, as_text, indented


def checks_text(checks: Sequence[HostCheck], hash: str, paint: Paint) -> str:
    lines = []
    for check in checks:
        role = "good" if check.ok else "warning" if check.is_undecided else "error"
        status = paint(check.status.replace("-", " "), role)
        lines.append(f"{heading(check.scan, paint)}: {status}: {paint(check.reason)}")
        details = [paint(f"decided by {check.entry.place}")] if check.entry else []
        # In a fleet, the pictures of hosts that are in order would bury the others.
        details += _pictures(check, hash, paint) if len(checks) == 1 or not check.ok else []
        details += [paint(f"note: {note}") for note in check.notes]
        details += [f"{paint('next', 'strong')}: {paint(check.advice)}"] if check.advice else []
        lines += indented(details)
    if len(checks) > 1:
        lines.append(tally([check.status for check in checks]))
    return as_text(lines)


def _pictures(check: HostCheck, hash: str, paint: Paint) -> list[str]:
    if check.comparison:
        return comparison_lines(check.comparison, ("expected", "served"), paint)
    if check.key is None:
        return []
    if check.status is Status.CHANGED and check.entry:
        return keys_side_by_side(
            ("pinned", check.entry.key), ("served", check.key.plain()), hash, paint
        )
    fingerprint = check.key.fingerprint(hash)
    picture = str(draw(fingerprint, check.key.title)).split("\n")
    return [paint(f"served: {fingerprint} ({check.key.title})"), *picture]


def checks_json(checks: Sequence[HostCheck]) -> str:
    return document(hosts=[_check_json(check) for check in checks])


def _check_json(check: HostCheck) -> Json:
    entry = check.entry
    return {
        **host_fields(check.scan),
        "status": check.status,
        "reason": unicode(check.reason),
        "file": entry and unicode(entry.file),
        "line": entry and entry.line,
        "advice": unicode(check.advice) or None,
        "notes": list(map(unicode, check.notes)),
        "served_key": key_json(check.key),
        "known_key": key_json(entry and entry.key),
        "comparison": check.comparison and comparison_fields(check.comparison),
    }
