"""Which of a host's pinned keys its servers have given up."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sshart.keys.key import PublicKey


class Node(NamedTuple):
    """One server of the run. Several may be filed under one name."""

    # The plain keys that it proved.
    proved: Sequence[PublicKey]
    # Whether the claim gives the key for this server, served or not.
    is_claimed: Callable[[PublicKey], bool]
    # Whether the server surely lists that key's type no more.
    has_dropped: Callable[[PublicKey], bool]


def stale_keys(
    pinned: Collection[PublicKey], pinning: Collection[PublicKey], nodes: Sequence[Node]
) -> set[PublicKey]:
    """The pins that no claim names, and for whose type every node shows another key, or none.

    Where one pin is served of a type that is not among the keys in `pinning`, the others stay:
    sshd does not show the next key of a rotation, and the claim says nothing of that type.
    """
    proved = {key for node in nodes for key in node.proved}
    untouched_types = {key.type for key in proved if key in pinned} - {key.type for key in pinning}

    def has_given_up(node: Node, key: PublicKey) -> bool:
        return node.has_dropped(key) or any(shown.type is key.type for shown in node.proved)

    return {
        key
        for key in pinned
        if key not in proved and key.type not in untouched_types and not key.certificate
        if all(has_given_up(node, key) and not node.is_claimed(key) for node in nodes)
    }
