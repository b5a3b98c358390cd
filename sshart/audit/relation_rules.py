"""Rules about how lines bear on each other: duplicates, conflicts and shared keys."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from sshart.audit.findings import Finding, Related, Shown
from sshart.audit.survey import Survey, finding
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import Patterns, is_hashed, is_literal, split_name
from sshart.ssh_config.targets import as_address

_MAX_RELATED = 5


def duplicates(survey: Survey) -> Iterator[Finding]:
    """Within one file only: another file may be read by other users, or not at all."""

    alike: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in survey.entries:
        alike[entry.file, entry.marker, entry.key.blob, entry.key.name].append(entry)
    for entries in alike.values():
        if len(entries) > 1:
            yield from _duplicates_among(survey, entries)


def _duplicates_among(survey: Survey, entries: Sequence[Entry]) -> Iterator[Finding]:
    lookup = survey.index(entries)
    by_patterns: dict[Hashable, Entry] = {}
    for entry in entries:
        if is_literal(entry.hosts):
            earlier = [lookup(name)[0] for name in survey.names(entry.hosts)]
        else:
            patterns = tuple(map(frozenset, Patterns.parse(entry.hosts)))
            earlier = [by_patterns.setdefault(patterns, entry)]
        if earlier and all(other.line < entry.line for other in earlier):
            yield _duplicate(survey, entry, list({other.line: other for other in earlier}.values()))


def _duplicate(survey: Survey, entry: Entry, earlier: Sequence[Entry]) -> Finding:
    has_own_comment = entry.comment and all(entry.comment != other.comment for other in earlier)
    return finding(
        "duplicate",
        entry,
        f"this line adds nothing: ssh already has this key for {survey.describe(entry.hosts)}",
        "delete the line; --fix does that",
        *(Related.to(other, "first given here") for other in earlier[:_MAX_RELATED]),
        repair=survey.commented_out(entry) if has_own_comment else (),
    )


def pinned_by_name(survey: Survey) -> dict[str, list[Entry]]:
    """The plain keys that ssh would accept for each name, and for each pattern as it is written."""
    plain = [entry for entry in survey.entries if not entry.marker and not entry.key.certificate]
    lookup = survey.index(plain)
    names = dict.fromkeys(name for entry in plain for name in survey.names(entry.hosts))
    pinned = {
        name: [entry for entry in lookup(name) if not survey.revocation(name, entry.key)]
        for name in names
    }
    for entry in plain:
        if not is_literal(entry.hosts) and entry.key.blob not in survey.revocations:
            pinned.setdefault(entry.hosts.lower(), []).append(entry)
    return pinned


def conflicts(survey: Survey) -> Iterator[Finding]:
    reported = set()
    for name, entries in pinned_by_name(survey).items():
        for first, later in _conflicts_among(entries) if len(entries) > 1 else ():
            if later.place not in reported:
                reported.add(later.place)
                yield finding(
                    "conflicting-keys",
                    later,
                    f"{survey.describe(name)} has two {later.key.label} keys; ssh accepts either",
                    "find out which is current (--live asks the server), and delete the other",
                    Related.to(first, "the other key"),
                    pair=(
                        Shown(first.place, first.key),
                        Shown(later.place, later.key),
                    ),
                )


def _conflicts_among(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    first_of_type: dict[str, Entry] = {}
    seen = set()
    for entry in entries:
        if entry.key.blob not in seen:
            seen.add(entry.key.blob)
            first = first_of_type.setdefault(entry.key.name, entry)
            if first is not entry:
                yield first, entry


def shared_keys(survey: Survey) -> Iterator[Finding]:
    by_key: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in survey.entries:
        if not entry.marker:
            by_key[entry.key.blob].append(entry)
    for entries in by_key.values():
        strangers = _unrelated(survey, entries) if len(entries) > 1 else []
        if len(strangers) > 1:
            first, second, *others = strangers
            more = f" and {len(others):,} more" if others else ""
            names = f"{survey.describe(second.hosts)}, {survey.describe(first.hosts)}{more}"
            yield finding(
                "shared-key",
                second,
                f"{names} share one key, so ssh cannot tell them apart",
                "nothing, if they are one machine; if they are clones, give each its own host keys",
                *(Related.to(other, "the same key") for other in [first, *others][:_MAX_RELATED]),
            )


def _unrelated(survey: Survey, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that share no host with an earlier one. `web` is related to `web.example.org`."""
    hosts_seen: set[str] = set()
    short_names: set[str] = set()
    strangers = []
    for entry in entries:
        hosts = {split_name(name)[0] for name in survey.names(entry.hosts) if not is_hashed(name)}
        shortened = {host.partition(".")[0] for host in hosts if not as_address(host)}
        if hosts and hosts_seen.isdisjoint(hosts | shortened) and short_names.isdisjoint(hosts):
            strangers.append(entry)
        hosts_seen |= hosts
        short_names |= shortened
    return strangers
