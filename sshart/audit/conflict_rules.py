"""Rules about hosts for which ssh accepts more than one key."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sshart.audit.actions import NO_ACTION, Action, ActionKind
from sshart.audit.audited_files import AuditedFiles, once_per_audit
from sshart.audit.findings import MAX_RELATED, Finding, Related, Shown
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import Patterns, is_hashed, is_host_name, is_literal
from sshart.known_hosts.places import described
from sshart.remedy import Remedy
from sshart.text import plural

BROAD_PATTERN = "broad-pattern"
_MATCHES_ANY_HOST = re.compile(r"[*?.]*\*[*?.]*|\[\*+\]:\*+")


class _Conflict(NamedTuple):
    """Two lines with different keys of one type, and the names that both are for."""

    first: Entry
    later: Entry
    names: list[str]


def broad_patterns(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys and CAs that are trusted for every host."""
    for entry in filter(_is_broad, audited.known.pins_and_authorities):
        holder = "whoever holds this CA's key" if entry.marker else "whoever holds this key"
        hosts = audited.describe(entry.hosts)
        message = f"ssh lets {holder} pose as any host: the pattern is {hosts}"
        if overridden := _overridden(audited).get(entry):
            message += f", which covers {_with_own_keys(audited, overridden)}"
        yield Finding(
            entry.file, entry.line, message, Remedy("narrow the pattern, as in *.example.org")
        )


def conflicts(audited: AuditedFiles) -> Iterator[Finding]:
    """Two keys of one type for one host. A wildcard line is reported once for all its hosts."""
    by_later_line: dict[Entry, _Conflict] = {}
    for name, entries in _accepted_keys(audited).items():
        own = entries if not is_literal(name) else [e for e in entries if is_literal(e.hosts)]
        firsts: list[Entry] = []
        for entry in _one_per_key(own):
            first = next((other for other in firsts if _compete(audited, other, entry)), None)
            if first is None:
                firsts.append(entry)
            else:
                conflict = by_later_line.setdefault(entry, _Conflict(first, entry, []))
                if conflict.first.key == first.key:
                    conflict.names.append(name)
    for conflict in by_later_line.values():
        yield _between_lines(audited, conflict)
    for wildcard, overridden in _overridden(audited).items():
        if _is_broad(wildcard) and BROAD_PATTERN not in audited.context.ignored:
            continue
        if any(entry.key.name == wildcard.key.name for entry in overridden):
            yield _under_wildcard(audited, wildcard, overridden)


def _between_lines(audited: AuditedFiles, conflict: _Conflict) -> Finding:
    first, later, names = conflict
    unseen = audited.unseen_keys.get(names[0], ())
    stale = next((entry for entry in (first, later) if entry.key in unseen), None)
    action, command, purpose = NO_ACTION, tuple[str, ...](), ""
    if stale:
        advice = f"the one on line {stale.line} is stale, unless it is the next of a rotation"
        action = Action(ActionKind.REMOVE_KEY, stale.file, tuple(names), stale.key)
    elif audited.live_results is None and is_host_name(names[0]):
        advice = "find out which is current, and remove the other"
        command, purpose = audited.audit_command("--live"), "ask the servers"
    else:
        advice = "find out which is current"
        action = Action(ActionKind.REMOVE_KEY, later.file, tuple(names))
    return Finding(
        later.file,
        later.line,
        f"{audited.describe(names[0])} has two {later.key.label} keys; ssh accepts either",
        Remedy(advice, command, purpose),
        action,
        related=(Related.to(first, "the other key"),),
        pair=(Shown.of(first), Shown.of(later)),
        hosts=tuple(names),
    )


def _under_wildcard(audited: AuditedFiles, wildcard: Entry, overridden: Sequence[Entry]) -> Finding:
    conflicting = [entry for entry in overridden if entry.key.name == wildcard.key.name]
    pair = Shown.of(conflicting[0]), Shown.of(wildcard)
    return Finding(
        wildcard.file,
        wildcard.line,
        f"{audited.describe(wildcard.hosts)} also covers {_with_own_keys(audited, overridden)}; "
        "ssh accepts either key",
        Remedy("leave those hosts out with !NAME, or remove whichever key is stale"),
        related=tuple(Related.to(entry, "another key") for entry in conflicting[:MAX_RELATED]),
        pair=pair if len(conflicting) == 1 else None,
    )


def _with_own_keys(audited: AuditedFiles, entries: Sequence[Entry]) -> str:
    fields = {audited.known.revealed.get(entry.hosts, entry.hosts): None for entry in entries}
    names = described([f if is_hashed(f) else audited.describe(f) for f in fields], entries)
    count = plural(len(fields), "host with a key of its own", "hosts with keys of their own")
    return f"{count} ({names})"


def _is_broad(entry: Entry) -> bool:
    if "*" not in entry.hosts or is_hashed(entry.hosts):
        return False
    patterns = Patterns.parse(entry.hosts).wanted
    return any(_MATCHES_ANY_HOST.fullmatch(pattern[:64]) for pattern in patterns)


@once_per_audit
def _overridden(audited: AuditedFiles) -> dict[Entry, list[Entry]]:
    """For each wildcard line, the lines of the hosts that it gives a key which is not theirs."""
    found: dict[Entry, list[Entry]] = defaultdict(list)
    for entries in _accepted_keys(audited).values():
        own = [entry for entry in entries if is_literal(entry.hosts)]
        own_keys = {entry.key.blob for entry in own}
        for entry in _one_per_key(entries):
            if own and entry.key.blob not in own_keys:
                found[entry] += [line for line in own if audited.may_be_read_together(line, entry)]
    return {wildcard: list(dict.fromkeys(lines)) for wildcard, lines in found.items() if lines}


@once_per_audit
def _accepted_keys(audited: AuditedFiles) -> dict[str, list[Entry]]:
    """The lines whose plain keys ssh accepts, by name and by each pattern as it is written.

    Names that have only one line are left out.
    """
    known = audited.known
    plain = list(filter(_is_plain, audited.entries))
    wildcards = [entry for entry in plain if not is_literal(entry.hosts)]
    names = [name for entry in plain for name in known.names(entry)]
    if not wildcards:
        # Only a name that is given twice can then have two lines, and few are.
        uses = Counter(map(str.lower, names))
        names = [name for name in names if uses[name.lower()] > 1]
    lines = {name: found for name in dict.fromkeys(names) if len(found := known.named(name)) > 1}
    for entry in wildcards:
        lines.setdefault(entry.hosts.lower(), []).append(entry)
    return {
        name: [e for e in entries if _is_plain(e) and not audited.revoking(name, e)]
        for name, entries in lines.items()
    }


def _is_plain(entry: Entry) -> bool:
    return not entry.marker and not entry.key.certificate


def _one_per_key(entries: Sequence[Entry]) -> list[Entry]:
    firsts: dict[bytes, Entry] = {}
    for entry in entries:
        firsts.setdefault(entry.key.blob, entry)
    return list(firsts.values())


def _compete(audited: AuditedFiles, one: Entry, other: Entry) -> bool:
    return one.key.name == other.key.name and audited.may_be_read_together(one, other)
