"""Audit rules about hosts for which ssh accepts more than one key, and about patterns like `*`."""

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
# A pattern that has a star and nothing to narrow it but dots and `?`: `*`, `*.*`, `?*` or `[*]:*`.
_MATCHES_ANY_HOST = re.compile(r"[?.]*\*[*?.]*|\[\*+\]:\*+")


class _Conflict(NamedTuple):
    """Two lines with different keys of one type, and the names that both are for."""

    first: Entry
    later: Entry
    names: list[str]


def broad_patterns(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each key or CA that is trusted for every host, as in `* KEY`.

    The message also lists the hosts that have keys of their own, and that get this key as well.
    """
    for entry in filter(_is_broad, audited.known.pins_and_authorities):
        # A marker here can only be @cert-authority.
        holder = "whoever holds this CA's key" if entry.marker else "whoever holds this key"
        hosts = audited.describe(entry.hosts)
        message = f"ssh lets {holder} pose as any host: the pattern is {hosts}"
        if host_lines := _hosts_under_wildcards(audited).get(entry):
            message += f", which covers {_describe_hosts_with_own_keys(audited, host_lines)}"
        yield Finding(
            entry.file, entry.line, message, Remedy("narrow the pattern, as in *.example.org")
        )


def conflicts(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding wherever a host has two keys of one type, since ssh accepts either.

    Two lines for the same name or pattern are reported at the later line. A wildcard line that
    gives a second key to hosts with lines of their own is reported once for all those hosts.
    """
    for conflict in _conflicting_pairs(audited):
        yield _finding_for_pair(audited, conflict)
    for wildcard, host_lines in _hosts_under_wildcards(audited).items():
        # The finding of the rule broad-pattern already lists the hosts that `*` covers.
        if _is_broad(wildcard) and BROAD_PATTERN not in audited.context.ignored:
            continue
        # `key.name` is the key's type. Keys of different types are no conflict.
        if any(entry.key.name == wildcard.key.name for entry in host_lines):
            yield _finding_for_wildcard(audited, wildcard, host_lines)


def _conflicting_pairs(audited: AuditedFiles) -> list[_Conflict]:
    """Return each line that gives a name a second key of one type, and the first key's line.

    Given `web,db ssh-rsa A` and then `web,db ssh-rsa B`, there is one conflict, with both names.
    Two lines with the same wildcard pattern count too, but not a wildcard and a plain name.
    """
    by_later_line: dict[Entry, _Conflict] = {}
    for name, entries in _accepted_keys(audited).items():
        # `name` is a host's name, or the pattern of a wildcard line.
        if is_literal(name):
            entries = [entry for entry in entries if is_literal(entry.hosts)]
        first_of_each_type: list[Entry] = []
        for entry in _one_per_key(entries):
            first = next((e for e in first_of_each_type if _are_rivals(audited, e, entry)), None)
            if first is None:
                first_of_each_type.append(entry)
                continue
            conflict = by_later_line.setdefault(entry, _Conflict(first, entry, []))
            # A line gets one finding, which shows two keys and lists only the names that have both.
            if conflict.first.key == first.key:
                conflict.names.append(name)
    return list(by_later_line.values())


def _finding_for_pair(audited: AuditedFiles, conflict: _Conflict) -> Finding:
    """Return the finding for two lines that give one host different keys of the same type.

    The remedy depends on what is known. If --live found that the server does not show one of the
    keys, it removes that key. If --live was not used and could help, it suggests that. Otherwise it
    is a removal in which the user must fill in the stale key's fingerprint.
    """
    first, later, names = conflict
    not_served = audited.unseen_keys.get(names[0], ())
    stale = next((entry for entry in (first, later) if entry.key in not_served), None)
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


def _finding_for_wildcard(
    audited: AuditedFiles, wildcard: Entry, host_lines: Sequence[Entry]
) -> Finding:
    """Return the finding for a wildcard line that gives a second key to hosts that have their own.

    `host_lines` are those hosts' own lines. The message counts them all, but only the ones with the
    wildcard's type of key are listed as related. The two keys are drawn if there is one such line.
    """
    conflicting = [entry for entry in host_lines if entry.key.name == wildcard.key.name]
    pair = Shown.of(conflicting[0]), Shown.of(wildcard)
    covered = _describe_hosts_with_own_keys(audited, host_lines)
    return Finding(
        wildcard.file,
        wildcard.line,
        f"{audited.describe(wildcard.hosts)} also covers {covered}; ssh accepts either key",
        Remedy("leave those hosts out with !NAME, or remove whichever key is stale"),
        related=tuple(Related.to(entry, "another key") for entry in conflicting[:MAX_RELATED]),
        pair=pair if len(conflicting) == 1 else None,
    )


def _describe_hosts_with_own_keys(audited: AuditedFiles, entries: Sequence[Entry]) -> str:
    """Return these lines' hosts in words, as in "2 hosts with keys of their own (web and db)"."""
    fields = {audited.known.revealed.get(entry.hosts, entry.hosts): None for entry in entries}
    # An unknown hash is passed on as it is, so that `described` can give its file and line.
    names = described([f if is_hashed(f) else audited.describe(f) for f in fields], entries)
    count = plural(len(fields), "host with a key of its own", "hosts with keys of their own")
    return f"{count} ({names})"


def _is_broad(entry: Entry) -> bool:
    """Whether one of the line's patterns is for any host at all, as `*` or `*.*` is."""
    if "*" not in entry.hosts or is_hashed(entry.hosts):
        return False
    patterns = Patterns.parse(entry.hosts).wanted
    return any(_MATCHES_ANY_HOST.fullmatch(pattern) for pattern in patterns)


@once_per_audit
def _hosts_under_wildcards(audited: AuditedFiles) -> dict[Entry, list[Entry]]:
    """Return, for each wildcard line, the lines of the hosts to which it gives an extra key.

    Given `*.org KEY1` and `web.org KEY2`, the first line maps to the second, since ssh accepts KEY1
    for web.org too. The keys may be of different types. Lines in files that ssh never reads
    together are not paired.
    """
    found: dict[Entry, list[Entry]] = defaultdict(list)
    for entries in _accepted_keys(audited).values():
        own = [entry for entry in entries if is_literal(entry.hosts)]
        own_keys = {entry.key.blob for entry in own}
        for entry in _one_per_key(entries):
            # A key that is on none of the lines without wildcards comes from a wildcard line.
            if own and entry.key.blob not in own_keys:
                found[entry] += [line for line in own if audited.may_be_read_together(line, entry)]
    return {wildcard: list(dict.fromkeys(lines)) for wildcard, lines in found.items() if lines}


@once_per_audit
def _accepted_keys(audited: AuditedFiles) -> dict[str, list[Entry]]:
    """Return, by name, the lines whose keys ssh accepts for it, as the candidates for conflicts.

    A name's list includes the wildcard lines that cover it, but no CA, certificate or revoked key.
    A name that only one line matches cannot have a conflict, and is left out. Each wildcard line is
    also listed under its own host field, so that two lines for `*.org` can be compared.
    """
    known = audited.known
    # A plain line has no marker, and its key is no certificate.
    plain = list(filter(_is_plain, audited.entries))
    wildcards = [entry for entry in plain if not is_literal(entry.hosts)]
    names = [name for entry in plain for name in known.names(entry)]
    if not wildcards:
        # This only saves look-ups: without wildcards, a name that is written once has one line.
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
    """Whether the line pins an ordinary key: it has no marker, and its key is no certificate."""
    return not entry.marker and not entry.key.certificate


def _one_per_key(entries: Sequence[Entry]) -> list[Entry]:
    """Return the first entry for each distinct key, in order."""
    firsts: dict[bytes, Entry] = {}
    for entry in entries:
        firsts.setdefault(entry.key.blob, entry)
    return list(firsts.values())


def _are_rivals(audited: AuditedFiles, one: Entry, other: Entry) -> bool:
    """Whether two lines have keys of the same type, and are in files that ssh may read together."""
    return one.key.name == other.key.name and audited.may_be_read_together(one, other)
