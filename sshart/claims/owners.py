"""Whose a key is, where no host field says so: a host's in a table or a listing, or a user's."""

import re
from collections.abc import Collection, Iterable, Sequence

from sshart.claims.items import Claimed, Placed, Role
from sshart.claims.words import is_surely_host
from sshart.fingerprint import Fingerprint

_USERS_KEYS = re.compile(r"(?i)(?:ssh.?)?authorized.?keys?")


def with_owners(plain: str, found: Sequence[Placed]) -> Sequence[Placed]:
    """A layout counts only if it has a name for every key, and tells some of them apart."""
    items = {
        at: item
        for at, item in found
        if isinstance(item, Claimed) and not item.hosts and item.role is Role.HOST
    }
    if not _has_rivals(items.values()) and "uthorized" not in plain:
        return found
    from sshart.claims.layout import names_over

    layouts, users = [], set()
    for over, is_nested in names_over(plain, list(items)):
        layouts.append(layout := dict(zip(items, over, strict=True)))
        users |= {at for at in layout if is_nested and any(map(_USERS_KEYS.fullmatch, layout[at]))}
    labels: dict[int, set[str]] = {at: set() for at in items if at not in users}
    for layout in layouts if _has_rivals(map(items.__getitem__, labels)) else ():
        common = set.intersection(*(layout[at] for at in labels))
        if all(layout[at] - common for at in labels):
            for at, names in labels.items():
                names |= layout[at] - common
    are_hosts = all(any(map(is_surely_host, names)) for names in labels.values())
    owned = {at: items[at]._replace(role=Role.USER) for at in users}
    for at, names in labels.items():
        field = ",".join(sorted(names))
        owned[at] = (
            items[at]._replace(hosts=field) if are_hosts else items[at]._replace(label=field)
        )
    return [
        Placed(at, owned[at]) if items.get(at) is item else Placed(at, item) for at, item in found
    ]


def named_among(items: Sequence[Claimed], names: Collection[str]) -> tuple[Claimed, ...]:
    """Labels become hosts as soon as one of them is known to be a host's name."""
    if not any(name in names for item in items if item.label for name in item.label.split(",")):
        return tuple(items)
    return tuple(item._replace(hosts=item.label) if item.label else item for item in items)


def _has_rivals(items: Iterable[Claimed]) -> bool:
    """Two keys of one type are for a rotation, or for two hosts."""
    firsts: dict[object, object] = {}
    for value, _, types, *_ in items:
        kind = types, value.hash if isinstance(value, Fingerprint) else ""
        if firsts.setdefault(kind, value) != value:
            return True
    return False
