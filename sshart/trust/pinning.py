"""Which lines pinning a host adds, and which it takes the host off."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import Sources
from sshart.known_hosts.lines import Entry


class Node(NamedTuple):
    """One server of the run. Several may be filed under one name."""

    # The plain keys that it proved, and those of them that the claim names.
    proved: Sequence[PublicKey]
    matching: Sequence[PublicKey]
    is_claimed: Callable[[PublicKey], bool]
    # Whether it surely lists that key's type no more.
    has_dropped: Callable[[PublicKey], bool]


class Pins(NamedTuple):
    new: list[PublicKey]
    # The name's lines whose key the servers have given up.
    stale: list[Entry]


def pins_for(name: str, nodes: Sequence[Node], known: Sources) -> Pins:
    """A key that a scan does not see may be the next of a rotation, or another node's."""
    entries = [entry for entry in known.trusting(name) if not entry.marker]
    pinned = {entry.key for entry in entries}
    proved = {key for node in nodes for key in node.proved}
    new = [
        key
        for key in dict.fromkeys(k for node in nodes for k in node.matching)
        if key not in pinned
    ]

    def is_stale(key: PublicKey) -> bool:
        if key.certificate or key in proved or any(node.is_claimed(key) for node in nodes):
            return False
        shown = [other for other in proved if other.type is key.type]
        return set(shown) <= set(new) and all(
            node.has_dropped(key) or not set(node.proved).isdisjoint(shown) for node in nodes
        )

    return Pins(new, [entry for entry in entries if is_stale(entry.key)])
