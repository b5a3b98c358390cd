"""The preview of an edit: its diff, and who gains or loses trust."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sshart.edit.plan import Fix, Plan
from sshart.keys.lines import without_private_key
from sshart.known_hosts.draft import Change
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry, Skipped, parse_line
from sshart.known_hosts.names import Patterns, is_hashed, is_literal, matches_pattern, split_name
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.text import plural
from sshart.trust.effect import TrustChange

# Hashing changes every line alike and moves no trust, so a few lines show what it does.
_HASHED_LINES_SHOWN = 5
# On a terminal, more removals than these under one rule are listed by name, without their keys.
_REMOVALS_IN_FULL = 3
_ROLES = {"-": "removed", "+": "added"}


def edits_text(plan: Plan, paint: Paint) -> str:
    """Return what is shown before the user is asked."""
    rows = [row for fix in plan.fixes for row in _diff(fix, paint)]
    if plan.shifts:
        rows += _trust_change_rows(plan, paint)
    else:
        rows.append(Message(_without_trust_changes(plan.fixes, plan.shortfalls)))
    rows += [Message(paint(f"note: {note}")) for note in plan.notes]
    if plan.remedy:
        rows.append(Message.of("note:", plan.remedy, paint))
    return lay_out([*rows, *_labelled("not done", plan.shortfalls, paint)], paint)


def later_lines_text(entries: Sequence[Entry], paint: Paint) -> str:
    """Return what `hosts undo` shows before it offers to drop lines that may be the host's."""
    heading = (
        "After a login, ssh adds the server's other keys. These lines came after the edit, and "
        "may be for its host or for another:"
    )
    lines = (f"{entry.place}: {entry.key.label} {entry.key.fingerprint()}" for entry in entries)
    return lay_out([Message(heading), *nested(Message(paint(line)) for line in lines)], paint)


def outcome_text(plan: Plan, paint: Paint) -> str:
    """What is shown of a plan that writes nothing."""
    if plan.refusals:
        notes = [Message(paint(f"note: {note}")) for note in plan.notes]
        return lay_out([*_labelled("refused", plan.refusals, paint), *notes], paint)
    notes = [Message(paint(note)) for note in plan.notes]
    if plan.remedy:
        notes.append(Message.of("note:", plan.remedy, paint))
    ending = _labelled("not done", plan.shortfalls, paint) or ["nothing to change"]
    return lay_out([*notes, *ending], paint)


def _without_trust_changes(fixes: Sequence[Fix], shortfalls: Sequence[str]) -> str:
    """A new revocation may hit hosts that no line names, such as those under a CA."""
    added = (line for fix in fixes for change in fix.changes for line in change.new)
    if not shortfalls and any(line.startswith(REVOKED) for line in added):
        return "ssh will refuse the revoked key, and any certificate for it; no other trust moves"
    changed = (
        line for fix in fixes for change in fix.changes for line in (change.old, *change.new)
    )
    if any(line.startswith(REVOKED) for line in changed):
        return "no host that a line names gains or loses trust"
    return "no host gains or loses trust"


def _labelled(label: str, messages: Sequence[str], paint: Paint) -> list[Row]:
    return [Message(f"{paint(label, 'error')}: {paint(message)}") for message in messages]


def _diff(fix: Fix, paint: Paint) -> Iterator[Row]:
    """Yield a diff without context. A line that is no entry is described: it may be a secret."""
    yield paint(f"--- {fix.file}", "strong")
    if not paint.is_terminal:
        yield paint(f"+++ {fix.file}", "strong")
    if fix.recoded:
        yield paint("@@ whole file: file-encoding @@", "note")
        yield "  saved as plain UTF-8"
    is_hashing = all(change.rules == ("hash",) for change in fix.changes)
    changes = fix.changes[:_HASHED_LINES_SHOWN] if is_hashing else fix.changes
    if paint.is_terminal:
        yield from _by_rule(changes, {} if is_hashing else fix.revealed, paint)
    else:
        for change in changes:
            place = f"line {change.line}" if change.line else "at the end"
            yield paint(f"@@ {place}: {', '.join(change.rules)} @@", "note")
            for sign, line in _signed_lines(change):
                yield paint(sign + _in_full(line), _ROLES.get(sign, ""))
    if more := len(fix.changes) - len(changes):
        yield f"and likewise {plural(more, 'more line')}"


def _by_rule(changes: Sequence[Change], revealed: Mapping[str, str], paint: Paint) -> Iterator[Row]:
    """Yield the diff for a terminal, which is short of rows: one heading for each rule."""
    by_rule = defaultdict(list)
    for change in changes:
        by_rule[", ".join(change.rules)].append(change)
    for rules, group in by_rule.items():
        yield paint(f"@@ {rules} @@", "note")
        removals = list(filter(_only_removes, group))
        if len(removals) > _REMOVALS_IN_FULL:
            yield Message(paint(_removals_in_brief(removals, revealed), "removed"))
            group = [change for change in group if not _only_removes(change)]
        for change in group:
            yield from _change_in_short(change, revealed, paint)


def _only_removes(change: Change) -> bool:
    """Whether a line is deleted or commented out, and is no revocation, which is always shown."""
    return change.new in ((), (f"# {change.old}",)) and REVOKED not in change.old


def _removals_in_brief(changes: Sequence[Change], revealed: Mapping[str, str]) -> str:
    """Return, for example, `-5 lines: web (3, 4, 5); db (9); no known name (12)`."""
    lines_by_host = defaultdict(list)
    for change in changes:
        entry = parse_line(change.old, "", 0)
        hosts = revealed.get(entry.hosts, entry.hosts) if isinstance(entry, Entry) else "unreadable"
        lines_by_host["no known name" if is_hashed(hosts) else hosts].append(str(change.line))
    listed = (f"{hosts} ({', '.join(lines)})" for hosts, lines in lines_by_host.items())
    return f"-{plural(len(changes), 'line')}: {'; '.join(listed)}"


def _change_in_short(change: Change, revealed: Mapping[str, str], paint: Paint) -> Iterator[Row]:
    if change.new == (f"# {change.old}",):
        record = parse_line(change.old, "", 0)
        what = record.reason if isinstance(record, Skipped) else _in_short(change.old, revealed)
        yield Message(paint(f"-{change.line}: commented out ({what})", "removed"))
        return
    for sign, line in _signed_lines(change):
        number = "" if sign == "+" else f"{change.line}: "
        yield Message(paint(f"{sign}{number}{_in_short(line, revealed)}", _ROLES.get(sign, "")))


def _signed_lines(change: Change) -> list[tuple[str, str]]:
    """Return the change's lines, each after `-`, `+`, or a space if it stays."""
    if not change.line:
        return [("+", line) for line in change.new]
    if change.new[:1] == (change.old,):
        return [(" ", change.old), *(("+", line) for line in change.new[1:])]
    return [("-", change.old), *(("+", line) for line in change.new)]


def _in_full(line: str) -> str:
    text = line.removeprefix("# ")
    record = parse_line(text, "", 0)
    if isinstance(record, Entry):
        return without_private_key(line)
    return f"{line.removesuffix(text)}(not shown: {record.reason if record else 'a comment'})"


def _in_short(line: str, revealed: Mapping[str, str]) -> str:
    """With the key's fingerprint for the key, and a hash's name for the hash."""
    text = line.removeprefix("# ")
    entry = parse_line(text, "", 0)
    if not isinstance(entry, Entry):
        return _in_full(line)
    hosts = revealed.get(entry.hosts, "(hashed name)") if is_hashed(entry.hosts) else entry.hosts
    words = [entry.marker, hosts, entry.key.label, str(entry.key.fingerprint())]
    return line.removesuffix(text) + " ".join(filter(None, words))


def _trust_change_rows(plan: Plan, paint: Paint) -> list[Row]:
    """Return a row for each key that moves, with all the names for which it does.

    A terminal is told only what the diff does not show, such as whom a revocation affects.
    A script may look for one host's sentence, so a pipe gets a row for each host and key.
    """
    in_the_diff = _shown_by_the_diff(plan.fixes) if paint.is_terminal else set()
    keys_in_the_diff = {trust_change.key for trust_change in in_the_diff}
    names_by_move = defaultdict(list)
    for trust_change in plan.shifts:
        if trust_change not in in_the_diff:
            names_by_move[trust_change._replace(name="")].append(trust_change.name)
    rows: list[Row] = []
    for move, names in names_by_move.items():
        noun = "CA" if move.is_authority else "key"
        what = f"the {move.key.label} {noun} {move.key.fingerprint()}"
        if keys_in_the_diff == {move.key}:
            what = f"that {noun}"
        verb, role = ("gain", "added") if move.gains else ("lose", "removed")
        subjects = _subjects(names)
        groups = [subjects] if paint.is_terminal else [[each] for each in subjects]
        for group in groups:
            is_one = len(group) == 1 and not group[0].endswith("hashed names")
            text = f"{paint(', '.join(group))} {paint(verb + 's' if is_one else verb, role)}"
            rows.append(Message(f"{text} trust in {what}"))
    return rows


def _shown_by_the_diff(fixes: Sequence[Fix]) -> set[TrustChange]:
    """Return the changes of trust that a reader sees in the added and removed lines themselves.

    A revocation's line shows the key, but not the hosts that had it, so its change has no name.
    """
    trust_changes = set()
    for fix in fixes:
        for sign, line in (pair for change in fix.changes for pair in _signed_lines(change)):
            entry = parse_line(line, "", 0)
            if sign == " " or not isinstance(entry, Entry):
                continue
            hosts = fix.revealed.get(entry.hosts, entry.hosts)
            names = [hosts] if is_hashed(hosts) else Patterns.parse(hosts).wanted
            if entry.marker == REVOKED:
                names = [""]
            is_authority = entry.marker == AUTHORITY
            trust_changes |= {
                TrustChange(name, entry.key, is_authority, gains=sign == "+") for name in names
            }
    return trust_changes


def _subjects(names: Sequence[str]) -> list[str]:
    """The names, with those that a pattern among them covers only counted, and hashes too."""
    covered = dict.fromkeys((name for name in names if not is_literal(name)), 0)
    subjects, unnamed = [], 0
    for name in filter(is_literal, names):
        pattern = next((pattern for pattern in covered if _covers(pattern, name)), None)
        if pattern:
            covered[pattern] += 1
        elif is_hashed(name):
            unnamed += 1
        else:
            subjects.append(name)
    for pattern, count in covered.items():
        subjects.append(f"{pattern} (with {plural(count, 'known host')})" if count else pattern)
    if unnamed:
        subjects.append("a hashed name" if unnamed == 1 else f"{unnamed:,} hashed names")
    return subjects


def _covers(pattern: str, name: str) -> bool:
    if is_hashed(name):
        return pattern == "*"
    return matches_pattern(name, pattern) or matches_pattern(split_name(name)[0], pattern)
