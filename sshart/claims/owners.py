"""Whose a key is, where no host field says so: a host's in a table or a listing, or a user's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sshart.claims.items import ANY_HOST, Claimed, Placed, Role
from sshart.claims.words import is_surely_host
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
    has_rivals = _has_rivals(map(items.__getitem__, labels))
    # A layout counts only if it has a name for every key, and tells some of them apart.
    for layout in layouts if has_rivals else ():
        common = set.intersection(*(layout[at] for at in labels))
        if all(layout[at] - common for at in labels):
            for at, names in labels.items():
                names |= layout[at] - common
    unclear: set[str] = set()
    if len(labels) > 1 and not _are_hosts(labels):
        named = {item.hosts for _, item in found}
        unclear = _label_by_order(plain, text, labels, named)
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
    places = [at for at, item in _ownerless(found).items() if item.types]
    latest = {placed.at for placed in kept}
    if latest.issuperset(places):
        return set()
    from sshart.claims.series import series_in

    names: set[str] = set()
    for series in series_in(plain, text, places):
        current = {name for at, name in zip(places, series.owners, strict=False) if at in latest}
        names |= set(series.owners) - current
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
    plain: str, text: str, labels: dict[int, set[str]], named: set[str]
) -> set[str]:
    """Add the names that the layout has not placed. Returns those that are still left over."""
    from sshart.claims.series import series_in

    placed = set().union(*labels.values())
    every = {
        series for series in series_in(plain, text, list(labels)) if not series.names <= placed
    }
    # A name that one series gives to this key, and another to that, is not settled.
    uses = Counter(name for series in every if series.owners for name in series.names)
    for series in every:
        if series.owners and all(uses[n] == 1 and n not in placed for n in series.names):
            for names, owner in zip(labels.values(), series.owners, strict=True):
                names.add(owner)
    placed = placed.union(named, *labels.values())
    unclear = set().union(*(series.names for series in every)) - placed
    if any(sum(map(is_surely_host, series.names - placed)) > 1 for series in every):
        unclear.add(ANY_HOST)
    return unclear


def _has_rivals(items: Iterable[Claimed]) -> bool:
    """Two keys of one type are for a rotation, or for two hosts."""
    by_hash: dict[str, dict[tuple[str, ...], object]] = defaultdict(dict)
    for value, _, types, *_ in items:
        firsts = by_hash[value.hash if isinstance(value, Fingerprint) else ""]
        # A digest without a type may be of any.
        if firsts.setdefault(types, value) != value or (
            () in firsts and len({*firsts.values()}) > 1
        ):
            return True
    return False
