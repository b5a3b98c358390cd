"""The result of `check`."""

from collections import defaultdict
from collections.abc import Sequence

from sshart.art.picture import draw_fingerprint
from sshart.fingerprint import HashName
from sshart.report.comparison import comparison_fields, comparison_lines, keys_side_by_side
from sshart.report.json_output import Json, document, key_json, unicode
from sshart.report.scans import heading, host_fields, tally
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.status import Status
from sshart.verify.verdict import HostCheck

# Signs of an attack come first, and hosts without a verdict last.
_WORST_FIRST = (
    Status.FORGED,
    Status.REVOKED,
    Status.MISMATCH,
    Status.CHANGED,
    Status.BAD_CERTIFICATE,
    Status.NOT_PINNED,
    Status.UNKNOWN,
    Status.CANNOT_TELL,
    Status.PICTURES_AGREE,
    Status.UNPROVED,
    Status.UNREACHABLE,
    Status.TRUSTED,
    Status.MATCH,
)
_HOSTS_NAMED_PER_NOTE = 5


def checks_text(
    checks: Sequence[HostCheck],
    hash: HashName,
    paint: Paint,
    *,
    art: bool = True,
    quiet: bool = False,
) -> str:
    """The text report. With `quiet`, it draws nothing, and is empty if no host needs attention."""
    shown = _shown(checks, quiet)
    if not shown:
        return ""
    # A quiet report goes to mail, where a picture loses its shape.
    paint = paint._replace(draws=not quiet)
    if not art:
        rows = [row for check in shown for row in _in_brief(check, hash, paint)]
        if len(checks) > 1:
            rows.append(Message(tally([check.status for check in checks])))
    elif len(checks) > 1:
        rows = _fleet(checks, sorted(shown, key=_urgency), hash, paint)
    else:
        rows = _in_full(shown[0], hash, paint, is_fleet=False)
    return lay_out(rows, paint)


def _fleet(
    checks: Sequence[HostCheck], shown: Sequence[HostCheck], hash: HashName, paint: Paint
) -> list[Row]:
    """A note or a piece of advice that several hosts have is spelt out once."""
    shared_notes = _shared_notes(shown)
    first_with_advice: dict[str, HostCheck] = {}
    rows: list[Row] = []
    for check in shown:
        check = check._replace(notes=tuple(n for n in check.notes if n not in shared_notes))
        if not check.needs_attention:
            rows.append(Message(headline_of(check, paint) + _place(check, paint)))
            rows += nested(_notes(check, paint))
            continue
        first = first_with_advice.setdefault(check.remedy.sentence, check)
        if check.advice and first is not check:
            colon = ":" if check.remedy.command or check.remedy.lines else ""
            check = check._replace(
                remedy=check.remedy._replace(text=f"as for {first.target}{colon}")
            )
        rows += [*_in_full(check, hash, paint, is_fleet=True), ""]
    if rows[-1] != "":
        rows.append("")
    for note, hosts in shared_notes.items():
        rows.append(Message(paint(f"note: for {_some_of(hosts)}: {note}")))
    rows.append(Message(tally([check.status for check in checks])))
    return rows + _summary(shown, paint)


def _shown(checks: Sequence[HostCheck], quiet: bool) -> list[HostCheck]:
    return [check for check in checks if check.needs_attention or not quiet]


def _urgency(check: HostCheck) -> tuple[int, bool]:
    return _WORST_FIRST.index(check.status), not check.needs_attention


def headline_of(check: HostCheck, paint: Paint) -> str:
    """The host, its status and the reason."""
    role = "error"
    if check.ok:
        role = "good"
    elif check.is_undecided:
        role = "warning"
    status = paint(check.status.replace("-", " "), role)
    return f"{heading(check.scan, paint)}: {status}: {paint(check.reason)}"


def _place(check: HostCheck, paint: Paint) -> str:
    return paint(f" ({check.entry.place})") if check.entry else ""


def _notes(check: HostCheck, paint: Paint) -> list[Message]:
    return [Message(paint(f"note: {note}")) for note in check.notes]


def _next_step(check: HostCheck, paint: Paint) -> Message:
    return Message.of(paint("next", "strong") + ":", check.remedy, paint)


def _in_brief(check: HostCheck, hash: HashName, paint: Paint) -> list[Row]:
    """No pictures. A pipe gets the host on one line."""
    headline, details = Message(headline_of(check, paint) + _place(check, paint)), []
    if check.key and not check.ok:
        details.append(Message(f"served {check.key.fingerprint(hash)}"))
    if check.comparison is not None and not check.comparison.keys:
        check = check.noting(check.comparison.note)
    details += _notes(check, paint)
    if check.advice and (check.ok or paint.is_terminal):
        details.append(_next_step(check, paint))
    if paint.is_terminal:
        return [headline, *nested(details)]
    text = "; ".join(message.text for message in (headline, *details))
    return [Message(text, check.remedy.command if check.ok else ())]


def _in_full(check: HostCheck, hash: HashName, paint: Paint, *, is_fleet: bool) -> list[Row]:
    details: list[Row] = []
    if check.entry:
        details.append(paint(f"decided by {check.entry.place}"))
    details += _pictures(check, hash, paint, is_fleet)
    details += _notes(check, paint)
    if check.advice:
        details.append(_next_step(check, paint))
    return [Message(headline_of(check, paint)), *nested(details)]


def _pictures(check: HostCheck, hash: HashName, paint: Paint, is_fleet: bool) -> Sequence[Row]:
    """In a fleet, only two keys that differ are worth drawing."""
    comparison = check.comparison
    is_drawn = not is_fleet or check.status is Status.MISMATCH
    if comparison is not None and not comparison.keys and is_drawn:
        return comparison_lines(comparison, ("expected", "served"), paint)
    if check.key is None:
        return []
    if check.status is Status.CHANGED and check.entry:
        pinned, served = ("pinned", check.entry.key), ("served", check.key.plain())
        return keys_side_by_side(pinned, served, hash, paint)
    fingerprint = check.key.fingerprint(hash)
    picture = (
        []
        if is_fleet or not paint.draws
        else str(draw_fingerprint(fingerprint, check.key.title)).split("\n")
    )
    return [Message(paint(f"served: {fingerprint} ({check.key.title})")), *picture]


def _shared_notes(checks: Sequence[HostCheck]) -> dict[str, list[str]]:
    """Each note that several hosts have, with those hosts."""
    hosts_by_note = defaultdict(list)
    for check in checks:
        for note in check.notes:
            hosts_by_note[note].append(str(check.target))
    return {note: hosts for note, hosts in hosts_by_note.items() if len(hosts) > 1}


def _some_of(hosts: Sequence[str]) -> str:
    named = ", ".join(hosts[:_HOSTS_NAMED_PER_NOTE])
    more = len(hosts) - _HOSTS_NAMED_PER_NOTE
    return f"{named} and {more:,} more" if more > 0 else named


def _summary(checks: Sequence[HostCheck], paint: Paint) -> list[Row]:
    """The hosts that need attention, by what is wrong, and then the first thing to do."""
    urgent = [check for check in checks if check.needs_attention]
    if not urgent:
        return []
    hosts_by_trouble = defaultdict(list)
    for check in urgent:
        hosts_by_trouble[_trouble(check)].append(str(check.target))
    troubles = [
        Message(paint(f"{trouble}: {', '.join(hosts)}"))
        for trouble, hosts in hosts_by_trouble.items()
    ]
    rows: list[Row] = [paint("need attention:", "strong"), *nested(troubles)]
    # On a terminal, the worst host has scrolled out of sight by now.
    first = urgent[0]
    if paint.is_terminal and first.advice:
        label = paint(f"first, for {first.target}:", "strong")
        rows.append(Message.of(label, first.remedy, paint))
    return rows


def _trouble(check: HostCheck) -> str:
    return "certificate expiring" if check.ok and check.is_expiring else check.status


def checks_json(
    checks: Sequence[HostCheck], *, quiet: bool = False, unnamed: int | None = None
) -> str:
    """The JSON report. With `quiet`, it lists only the hosts that need attention."""
    hosts = [_check_json(check) for check in _shown(checks, quiet)]
    return document(hosts=hosts) if unnamed is None else document(hosts=hosts, unnamed=unnamed)


def _check_json(check: HostCheck) -> Json:
    entry = check.entry
    return {
        **host_fields(check.scan),
        "status": check.status,
        "reason": unicode(check.reason),
        "file": unicode(entry.file) if entry else None,
        "line": entry.line if entry else None,
        "advice": unicode(check.advice) or None,
        "command": unicode(check.command) or None,
        "expiring": check.is_expiring,
        "notes": list(map(unicode, check.notes)),
        "served_key": key_json(check.key),
        "known_key": key_json(entry.key if entry else None),
        "comparison": comparison_fields(check.comparison) if check.comparison is not None else None,
    }
