"""The preview of an edit: its diff, and who gains or loses trust."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sshart.edit.plan import Fix, Plan
from sshart.keys.lines import without_private_key
from sshart.known_hosts.draft import Change
from sshart.known_hosts.lines import REVOKED, Entry, parse_line
from sshart.known_hosts.names import is_hashed, is_literal, matches_pattern, split_name
from sshart.report.terminal import Message, Paint, Row, lay_out
from sshart.text import plural
from sshart.trust.effect import Shift

# Hashing changes every line alike and moves no trust, so a few lines show what it does.
_HASHED_LINES_SHOWN = 5
_LOSSES_IN_FULL = 3


def edits_text(
    fixes: Sequence[Fix],
    shifts: Sequence[Shift],
    notes: Sequence[str],
    shortfalls: Sequence[str],
    paint: Paint,
) -> str:
    """What is shown before the user is asked."""
    rows = [row for fix in fixes for row in _diff(fix, paint)]
    rows += _shift_rows(shifts, paint) or [Message(_without_shifts(fixes, shortfalls))]
    rows += [Message(paint(f"note: {note}")) for note in notes]
    return lay_out([*rows, *_labelled("not done", shortfalls, paint)], paint)


def outcome_text(plan: Plan, paint: Paint) -> str:
    """What is shown of a plan that writes nothing."""
    if plan.refusals:
        notes = [Message(paint(f"note: {note}")) for note in plan.notes]
        return lay_out([*_labelled("refused", plan.refusals, paint), *notes], paint)
    notes = [Message(paint(note)) for note in plan.notes]
    ending = _labelled("not done", plan.shortfalls, paint) or ["nothing to change"]
    return lay_out([*notes, *ending], paint)


def _without_shifts(fixes: Sequence[Fix], shortfalls: Sequence[str]) -> str:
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
    """Without context. A line that is not an entry is described: it may be a secret."""
    yield paint(f"--- {fix.file}", "strong")
    yield paint(f"+++ {fix.file}", "strong")
    if fix.recoded:
        yield paint("@@ whole file: file-encoding @@", "note")
        yield "  saved as plain UTF-8"
    is_hashing = all(change.rules == ("hash",) for change in fix.changes)
    changes = fix.changes[:_HASHED_LINES_SHOWN] if is_hashing else fix.changes
    heading = ""
    for change in changes:
        place = f"line {change.line}" if change.line else "at the end"
        rules = ", ".join(change.rules)
        # A terminal is short of rows, so there each line has its number beside it.
        if not paint.is_terminal or rules != heading:
            yield paint(
                f"@@ {rules} @@" if paint.is_terminal else f"@@ {place}: {rules} @@", "note"
            )
        heading = rules
        yield from _changed_lines(change, fix.revealed, paint)
    if more := len(fix.changes) - len(changes):
        yield f"and likewise {plural(more, 'more line')}"


def _changed_lines(change: Change, revealed: Mapping[str, str], paint: Paint) -> Iterator[Row]:
    if paint.is_terminal and change.new == (f"# {change.old}",):
        record = parse_line(change.old, "", 0)
        if record and not isinstance(record, Entry):
            yield Message(paint(f"-{change.line}: commented out ({record.reason})", "removed"))
            return
    is_kept = bool(change.line) and change.new[:1] == (change.old,)
    lines = [(" " if is_kept else "-", change.old)] if change.line else []
    lines += [("+", line) for line in (change.new[1:] if is_kept else change.new)]
    for sign, line in lines:
        role = {"-": "removed", "+": "added"}.get(sign, "")
        if paint.is_terminal:
            number = "" if sign == "+" else f"{change.line}: "
            yield Message(paint(f"{sign}{number}{_in_short(line, revealed)}", role))
        else:
            yield paint(sign + _in_full(line), role)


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
    hosts = entry.hosts
    if is_hashed(hosts):
        hosts = f"{revealed[hosts]} (hashed)" if hosts in revealed else "(hashed name)"
    words = [entry.marker, hosts, entry.key.label, str(entry.key.fingerprint())]
    return line.removesuffix(text) + " ".join(filter(None, words))


def _shift_rows(shifts: Sequence[Shift], paint: Paint) -> list[Row]:
    """A row for each key that moves, with all the names for which it does."""
    names_by_move = defaultdict(list)
    for shift in shifts:
        names_by_move[shift._replace(name="")].append(shift.name)
    rows: list[Row] = []
    losses = [move for move in names_by_move if not move.gains]
    # The diff shows these keys already, so a terminal gets one sentence for them all.
    if paint.is_terminal and len(losses) > _LOSSES_IN_FULL:
        losers = list(dict.fromkeys(n for move in losses for n in names_by_move.pop(move)))
        verb = paint("loses" if len(losers) == 1 else "lose", "removed")
        heading = f"{plural(len(losers), 'host')} {verb} trust in {plural(len(losses), 'key')}"
        rows.append(Message(f"{heading}: {paint(', '.join(_subjects(losers)))}"))
    for move, names in names_by_move.items():
        what = f"{move.key.label} {'CA' if move.is_authority else 'key'} {move.key.fingerprint()}"
        verb, role = ("gain", "added") if move.gains else ("lose", "removed")
        subjects = _subjects(names)
        # A script may look for one host's sentence, so a pipe gets a row for each.
        for group in [subjects] if paint.is_terminal else [[each] for each in subjects]:
            is_one = len(group) == 1 and not group[0].endswith("hashed names")
            text = f"{paint(', '.join(group))} {paint(verb + 's' if is_one else verb, role)}"
            rows.append(Message(f"{text} trust in the {what}"))
    return rows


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
