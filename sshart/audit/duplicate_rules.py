"""Audit rules about one key on several known_hosts lines: duplicates, and keys that hosts share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache

from sshart.audit.audited_files import AuditedFiles, once_per_audit
from sshart.audit.findings import MAX_RELATED, Finding, Related, Repair
from sshart.audit.joined import is_joined
from sshart.known_hosts.collection import HostIndex
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import Patterns, as_address, is_hashed, is_literal, split_name
from sshart.known_hosts.published import forge_for
from sshart.remedy import Remedy, as_argument
from sshart.text import some_of


def duplicates(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each line that adds nothing to the earlier lines of its file."""
    for entry, earlier in _duplicate_lines(audited).items():
        yield Finding(
            entry.file,
            entry.line,
            f"this line adds nothing: ssh already has this key for {audited.describe(entry.hosts)}",
            Remedy("delete the line"),
            related=tuple(Related.to(other, "first given here") for other in earlier[:MAX_RELATED]),
        )


def drop_duplicate(audited: AuditedFiles, entry: Entry) -> Repair | None:
    """Return the repair that deletes a duplicate line.

    If it has a comment that the earlier lines lack, it is commented out instead. Return None if
    another entry is joined to the line, since that entry would be lost.
    """
    text, earlier = audited.text(entry), _duplicate_lines(audited)[entry]
    if is_joined(text, entry):
        return None
    has_own_comment = entry.comment and all(entry.comment != other.comment for other in earlier)
    return Repair((f"# {text}",) if has_own_comment else ())


@once_per_audit
def _duplicate_lines(audited: AuditedFiles) -> dict[Entry, list[Entry]]:
    """Return each line that adds nothing, with the earlier lines that already give its key.

    Only lines of one file are compared, since another file may be read by other users, or not at
    all.
    """
    alike: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in audited.entries:
        alike[entry.file, entry.marker, entry.key.blob, entry.key.name].append(entry)
    found: dict[Entry, list[Entry]] = {}
    for entries in alike.values():
        if len(entries) > 1:
            found |= _duplicates_among(audited, entries)
    # A @revoked line that seems needless is kept if a later audit may depend on its host field.
    return {
        entry: earlier
        for entry, earlier in found.items()
        if not _is_needed_revocation(audited, entry, earlier)
    }


def _is_needed_revocation(audited: AuditedFiles, entry: Entry, earlier: Sequence[Entry]) -> bool:
    """Whether a @revoked line must be kept, although the `earlier` lines seem to make it needless.

    Take `@revoked HASH1 KEY`, `HASH2 KEY` and `@revoked HASH2 KEY`, where both hashes stand for
    web. The last line repeats the first. But an audit that cannot name the hashes needs it, to see
    from the identical host field that the second line is revoked.
    """
    if entry.marker != REVOKED or any(other.hosts == entry.hosts for other in earlier):
        return False
    return (entry.hosts, entry.key.blob) in _trusting_fields(audited)


@once_per_audit
def _trusting_fields(audited: AuditedFiles) -> set[tuple[str, bytes]]:
    """Return the host field and the key's blob of every line that pins a key or trusts a CA.

    A @revoked line with the same field and key as such a line may be needed to cancel it.
    """
    return {(entry.hosts, entry.key.blob) for entry in audited.known.pins_and_authorities}


def _duplicates_among(audited: AuditedFiles, entries: Sequence[Entry]) -> dict[Entry, list[Entry]]:
    """Return those of the entries that add nothing, each with the earlier ones that cover it.

    All the `entries` have the same file, marker and key. A line of plain names is a duplicate if an
    earlier line matches each name, as `*.org KEY` does for `web.org KEY`. A line with a wildcard is
    a duplicate only of an earlier line with the same set of patterns.
    """
    index = HostIndex(entries, audited.context.hashed_names)
    first_line_for = cache(lambda name: index.named(name)[0])
    first_with_patterns: dict[Hashable, Entry] = {}
    found = {}
    for entry in entries:
        # `firsts` has the first line that covers each name. That may be this line itself.
        if is_hashed(entry.hosts) or is_literal(entry.hosts):
            names = audited.known.names(entry)
            # In `web,|1|... KEY` the hash matches nothing, which the rule never-matches reports.
            has_stray_hash = not is_hashed(entry.hosts) and any(map(is_hashed, names))
            firsts = [] if has_stray_hash else list(map(first_line_for, names))
        else:
            patterns = tuple(map(frozenset, Patterns.parse(entry.hosts)))
            firsts = [first_with_patterns.setdefault(patterns, entry)]
        if firsts and all(first.line < entry.line for first in firsts):
            found[entry] = list({first.line: first for first in firsts}.values())
    return found


def shared_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each group of unrelated hosts that have the same key, as clones do.

    A group gets one finding, however many keys it shares. A forge's published keys are left out.
    """
    by_hosts: dict[frozenset[str], list[list[Entry]]] = defaultdict(list)
    for entries in audited.known.by_key.values():
        if len(entries) == 1:
            continue
        # A CA, which has a marker, is meant to be shared. `sharing` has one line for each machine.
        pins = [e for e in entries if not e.marker and not _is_published(audited, e)]
        sharing = _unrelated(audited, pins)
        if len(sharing) > 1:
            names = frozenset(name for entry in sharing for name in audited.known.names(entry))
            by_hosts[names].append(sharing)
    for lines_by_key in by_hosts.values():
        # The finding is reported at the second machine's line, where the key first repeats.
        first, second, *others = lines_by_key[0]
        hosts = some_of([audited.describe(entry.hosts) for entry in (second, first, *others)])
        keys = "one key" if len(lines_by_key) == 1 else f"{len(lines_by_key)} keys"
        # A value inside another file has no name that `show` could be given.
        files = (entry.file for entry in lines_by_key[0])
        real_files = dict.fromkeys(f for f in files if f not in audited.contents.origins)
        find = ["sshart", "show", "--find", str(second.key.fingerprint())]
        find += map(as_argument, real_files)
        advice = "if they are clones and not one machine, give each its own host keys"
        yield Finding(
            second.file,
            second.line,
            f"{hosts} share {keys}, so ssh cannot tell them apart",
            Remedy(advice, tuple(find), "list the lines"),
            related=tuple(
                Related.to(other, "the same key") for other in [first, *others][:MAX_RELATED]
            ),
        )


def _is_published(audited: AuditedFiles, entry: Entry) -> bool:
    """Whether the line gives a forge, such as GitHub, one of the keys that the forge publishes.

    A forge uses one key under several names on purpose, so that is not reported as a shared key.
    """
    forges = filter(None, map(forge_for, audited.known.names(entry)))
    return any(entry.key in forge.keys for forge in forges)


def _unrelated(audited: AuditedFiles, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that seem to be for other machines than all the entries before them.

    Two lines are taken for one machine if they share a host, on any port, or if one has the short
    form of the other's name: `web` and `web.example.org`. A line with only wildcards or an unknown
    hash names no machine, and is left out. The entries all have one key, so several results mean
    that unrelated machines share it.
    """
    hosts_seen: set[str] = set()
    short_names: set[str] = set()
    unrelated = []
    for entry in entries:
        hosts = {split_name(name)[0] for name in audited.known.names(entry) if not is_hashed(name)}
        shortened = {host.partition(".")[0] for host in hosts if not as_address(host)}
        is_related = not (
            hosts_seen.isdisjoint(hosts | shortened) and short_names.isdisjoint(hosts)
        )
        if hosts and not is_related:
            unrelated.append(entry)
        hosts_seen |= hosts
        short_names |= shortened
    return unrelated
