"""What `hosts tidy` shows before each of its questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sshart.audit.findings import UNREACHABLE, Audit, Finding
from sshart.audit.rules import RULES
from sshart.edit.plan import Plan
from sshart.keys.key import PublicKey
from sshart.known_hosts.hashed_names import HOW_TO_NAME
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed
from sshart.known_hosts.places import described
from sshart.report.comparison import keys_side_by_side
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.text import plural

# A longer list is cut short. Choosing one by one shows them all.
_MAX_LISTED = 12


def safe_fixes_text(plan: Plan, paint: Paint) -> str:
    """What is mended without a question."""
    rules = Counter(rule for fix in plan.fixes for change in fix.changes for rule in change.rules)
    if not rules:
        return ""
    counts = ", ".join(f"{rule} ({count:,})" for rule, count in rules.items())
    return lay_out([Message(paint(f"Safe fixes, which the preview will show: {counts}"))], paint)


def group_heading(rule: str, count: int) -> str:
    """What some findings under one rule have in common."""
    if rule == UNREACHABLE:
        return plural(count, "host does not answer", "hosts do not answer")
    return f"{RULES[rule].summary} ({count:,})"


def unnamed_heading(count: int) -> str:
    """Why hashed entries are asked about, and what could name them."""
    entries = plural(count, "hashed entry has", "hashed entries have")
    return f"{entries} no known name, so no server can be asked; {HOW_TO_NAME}"


def list_text(heading: str, items: Sequence[str], paint: Paint) -> str:
    """Like cases under one heading."""
    rows: list[Row] = [Message(paint(item)) for item in items[:_MAX_LISTED]]
    if len(items) > _MAX_LISTED:
        rows.append(f"and {len(items) - _MAX_LISTED:,} more")
    return lay_out(["", Message(paint(heading, "strong")), *nested(rows)], paint)


def item_text(item: str, paint: Paint) -> str:
    """One of those cases, for a question of its own."""
    return lay_out(nested([Message(paint(item))]), paint)


def finding_item(finding: Finding, audit: Audit) -> str:
    """A finding's message, led by the names from ssh_config that the message lacks."""
    aliases = [a for name in finding.hosts for a in audit.aliases.get(name, ())]
    lacking = [alias for alias in dict.fromkeys(aliases) if alias not in finding.message.split()]
    return f"{', '.join(lacking)}: {finding.message}" if lacking else finding.message


def unnamed_items(entries: Sequence[Entry], audit: Audit) -> list[str]:
    """Give each entry's line and key, and any named host with that key, which may be its host."""
    named = defaultdict(list)
    for entry in audit.entries:
        if not entry.marker and not is_hashed(audit.hosts_of(entry)):
            named[entry.key].append(audit.hosts_of(entry))
    items = []
    for entry in entries:
        place = f"line {entry.line}" if len(audit.files) == 1 else entry.place
        same_key = f", as {named[entry.key][0]} has" if entry.key in named else ""
        items.append(f"{place}: {_key(entry.key)}{same_key}")
    return items


def conflict_text(
    finding: Finding,
    audit: Audit,
    captions: tuple[str, str],
    paint: Paint,
    others: Sequence[Finding] = (),
) -> str:
    """A finding that needs its own answer, with the pictures of two keys that compete.

    `others` are about the same host, and the same answer settles them.
    """
    title = ", ".join(_known_as(name, audit) for name in finding.hosts)
    rows: list[Row] = [Message(paint(each.message)) for each in (finding, *others)]
    if finding.pair:
        left, right = (
            (caption, each.key) for caption, each in zip(captions, finding.pair, strict=True)
        )
        # The server's own fingerprint is left out, so that it is not pasted back as the answer.
        drawn = keys_side_by_side(left, right, "sha256", paint)
        rows += drawn[2:] if finding.action.route else drawn
        for caption, key in (left, right):
            if key == finding.action.key:
                rows.append(f"The server does not show {caption}.")
    return lay_out(["", Message(paint(title, "strong")), *nested(rows)], paint)


def left_over_text(findings: Sequence[Finding], paint: Paint) -> str:
    """What still needs the user."""
    rows: list[Row] = ["", paint(f"Left for you: {plural(len(findings), 'finding')}", "strong")]
    # Every host that could not be checked is named, since silence would pass for a clean result.
    unchecked = [finding for finding in findings[_MAX_LISTED:] if finding.rule == UNREACHABLE]
    for finding in (*findings[:_MAX_LISTED], *unchecked):
        label = paint(finding.severity, finding.severity)
        rows += nested([Message(f"{label}: {paint(finding.message)}")])
    rows.append(Message.of("Start with the first:", findings[0].next_step, paint))
    return lay_out(rows, paint)


def _known_as(name: str, audit: Audit) -> str:
    aliases = audit.aliases.get(name, ())
    return f"{', '.join(aliases)} ({name})" if aliases else described([name], audit.entries)


def _key(key: PublicKey) -> str:
    return f"{key.label} {key.fingerprint()}"
