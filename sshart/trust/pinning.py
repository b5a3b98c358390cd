"""Which of a host's pinned keys its servers have given up."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sshart.keys.key import PublicKey


class Node(NamedTuple):
    """What one server has shown. Several servers may share a name, as under one HostKeyAlias."""

    # The plain keys with which the server has signed.
    proved: Sequence[PublicKey]
    # Whether the user gave a key as expected for this server, whether or not it was served.
    is_claimed: Callable[[PublicKey], bool]
    # Whether the server is known to offer no key of a given key's type.
    has_dropped: Callable[[PublicKey], bool]


def stale_keys(
    pinned: Collection[PublicKey], expected: Collection[PublicKey], nodes: Sequence[Node]
) -> set[PublicKey]:
    """Return the `pinned` keys of one name that its servers, the `nodes`, no longer use.

    A key is stale if the user does not expect it, and every server either shows another key of its
    type or lacks the type. `expected` has the keys that are now being pinned.

    There is one exception. If two RSA keys are pinned, the server shows one of them, and only an
    Ed25519 key is expected, both RSA keys stay. The second may be the next key of a rotation, which
    sshd does not show, and the user has said nothing about RSA.
    """
    proved = {key for node in nodes for key in node.proved}
    working_types = {key.type for key in proved if key in pinned}
    untouched_types = working_types - {key.type for key in expected}

    def has_given_up(node: Node, key: PublicKey) -> bool:
        """Whether the server lacks the type of this unproved key, or has another key of it."""
        return node.has_dropped(key) or any(shown.type is key.type for shown in node.proved)

    return {
        key
        for key in pinned
        if key not in proved and key.type not in untouched_types and not key.certificate
        if all(has_given_up(node, key) and not node.is_claimed(key) for node in nodes)
    }
