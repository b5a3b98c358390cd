"""Whose a key is, where no host field says so: a host's in a table or a listing, or a user's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sshart.claims.items import ANY_HOST, Claimed, Placed, Role
from sshart.claims.words import AGES, host_form, is_surely_host
from sshart.fingerprint import Fingerprint

_HEADINGS = {
    Role.USER: re.compile(r"(?i)(?:ssh.?)?authorized.?keys?"),
    Role.REVOKED: re.compile(r"(?i)(?:ssh.?)?revoked.?(?:host.?)?keys?"),
}


def with_owners(plain: str, text: str, found: Sequence[Placed]) -> tuple[list[Placed], set[str]]:
    """Also the names that have keys here, though it cannot be told which."""
    items = _ownerless(found)
    if len(items) < 2 and "uthorized" not in plain and "evoked" not in plain:
        return list(found), set()
    from sshart.claims.layout import names_over

    layouts, roles = [], {}
    for over, is_nested in names_over(plain, list(items)):
        layouts.append(layout := dict(zip(items, over, strict=True)))
        for role, heading in _HEADINGS.items() if is_nested else ():
            roles.update({at: role for at in layout if any(map(heading.fullmatch, layout[at]))})
    revoked = {items[at].value for at, role in roles.items() if role is Role.REVOKED}
    roles.update({at: Role.REVOKED for at in items if items[at].value in revoked})
    labels: dict[int, set[str]] = {at: set() for at in items if at not in roles}
    # Two keys of one type are for a rotation, or for two hosts.
    columns = _most_of_a_type(map(items.__getitem__, labels))
    has_rivals = columns > 1
    # A layout counts only if it has a name for every key, and tells some of them apart.
    for layout in layouts if has_rivals else ():
        common = set.intersection(*(layout[at] for at in labels))
        if all(layout[at] - common for at in labels):
            for at, names in labels.items():
                names |= layout[at] - common
    unclear: set[str] = set()
    if len(labels) > 1 and not _are_hosts(labels):
        named = {item.hosts for _, item in found}
        unclear = _label_by_order(plain, text, labels, named, columns)
        if _is_rotation(labels) and not _are_hosts(labels):
            labels = {at: set() for at in labels}
        # Where only some keys have a host, the words beside the others may be no names at all.
        unclear.update(filter(is_surely_host, set().union(*labels.values())))
    are_hosts = has_rivals and _are_hosts(labels)
    owned = {at: items[at]._replace(role=role) for at, role in roles.items()}
    for at, names in labels.items():
        field = ",".join(sorted(names))
        owned[at] = (
            items[at]._replace(hosts=field) if are_hosts else items[at]._replace(label=field)
        )
    kept = [Placed(at, owned[at] if items.get(at) is item else item) for at, item in found]
    return kept, unclear if has_rivals and not are_hosts else set()


def left_behind(plain: str, text: str, found: Sequence[Placed], kept: Sequence[Placed]) -> set[str]:
    """The hosts of logs that were joined into one, and so passed for earlier boots of the last."""
    items = {at: item for at, item in _ownerless(found).items() if item.types}
    if not items:
        return set()
    values = {item.value for _, item in kept if isinstance(item, Claimed)}
    places, latest = list(items), {at for at, item in items.items() if item.value in values}
    if latest.issuperset(places):
        return set()
    from sshart.claims.series import series_in

    names: set[str] = set()
    for series in series_in(plain, text, places):
        current = {name for at, name in zip(places, series.owners, strict=False) if at in latest}
        names |= set(series.owners) - current if series.leads else set()
    return names


def _ownerless(found: Sequence[Placed]) -> dict[int, Claimed]:
    return {
        at: item
        for at, item in found
        if isinstance(item, Claimed) and not item.hosts and item.role is Role.HOST
    }


def _are_hosts(labels: dict[int, set[str]]) -> bool:
    return all(any(map(is_surely_host, names)) for names in labels.values())


def _label_by_order(
    plain: str, text: str, labels: dict[int, set[str]], named: set[str], columns: int
) -> set[str]:
    """Add the names that the layout has not placed. Returns those that are still left over."""
    from sshart.claims.series import series_in

    placed = set().union(*labels.values())
    every = {
        series
        for series in series_in(plain, text, list(labels), columns)
        if not series.names <= placed
    }
    # A name that one series gives to this key, and another to that, is not settled.
    uses = Counter(name for series in every if series.owners for name in series.names)
    for series in every:
        if series.owners and all(uses[n] == 1 and n not in placed for n in series.names):
            for names, owner in zip(labels.values(), series.owners, strict=True):
                names.add(owner)
    placed = placed.union(named, *labels.values())
    unclear = set().union(*(series.names for series in every)) - placed
    # One host may well have several addresses.
    domains = {name for name in unclear if host_form(name) == "domain"}
    if any(len(series.names & domains) > 1 for series in every):
        unclear.add(ANY_HOST)
    return unclear


def _is_rotation(labels: dict[int, set[str]]) -> bool:
    """Whether `old` and `new` tell the keys apart, and no other word has keys of both."""
    ages: dict[str, set[str]] = defaultdict(set)
    for names in labels.values():
        for name in names:
            ages[name] |= names & AGES
    return all(names & AGES for names in labels.values()) and all(
        len(a) == 1 for a in ages.values()
    )


def _most_of_a_type(items: Iterable[Claimed]) -> int:
    values: dict[tuple[str, tuple[str, ...]], set[object]] = defaultdict(set)
    for value, _, types, *_ in items:
        values[value.hash if isinstance(value, Fingerprint) else "", types].add(value)
    # A digest without a type may be of any.
    counts = (len(some | values.get((hash, ()), set())) for (hash, _), some in values.items())
    return max(counts, default=0)
