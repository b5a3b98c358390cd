"""What ssh asks a server for, and whether the two get as far as a host key."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME, ECDSA, RSA
from sshart.known_hosts.lines import AUTHORITY, Entry
from sshart.remedy import Remedy
from sshart.text import ascii_lower
from sshart.trust.evidence import Evidence, Policy
from sshart.trust.judge import lines_for, revocations_for

MIN_GROUP_BITS = 2048
_MAX_NAMES_SHOWN = 6
# Signs of a weak algorithm, from the least bad to the worst.
_WEAKNESSES = ("cbc", "ssh-rsa", "sha1", "exchange-sha1", "-96", "md5", "3des", "dss", "group1-")
_ECDSA_TYPES = frozenset(key_type.name for key_type in ECDSA.values())


class Offer(NamedTuple):
    """What a server says of itself before any key is exchanged."""

    banner: str = ""
    host_keys: tuple[str, ...] = ()
    key_exchanges: tuple[str, ...] = ()
    ciphers: tuple[str, ...] = ()
    macs: tuple[str, ...] = ()
    # Why ssh rejects the banner, or a line before it.
    banner_fault: str = ""
    # The size of the group that the server chose, where there was a group exchange.
    group_bits: int | None = None

    def first_of(self, algorithms: Iterable[str]) -> str | None:
        """The first of these host key algorithms that the server lists: the one that is used."""
        return next((name for name in algorithms if name in self.host_keys), None)


class Obstacle(NamedTuple):
    """Why ssh would give up on a server before it sees a host key, and what to do about it."""

    cause: str
    remedy: Remedy


def usable_exchanges(exchanges: Iterable[str], banner: str) -> list[str]:
    """6.5 and 6.6 get one curve25519 exchange in 256 wrong, so ssh avoids it there (compat.c)."""
    is_buggy = re.match(r"SSH-[^-]*-OpenSSH_6\.(?:5|6(?!\.1))", banner)
    return [name for name in exchanges if not (is_buggy and name == "curve25519-sha256@libssh.org")]


def is_group_exchange(name: str) -> bool:
    """Whether the server chooses the Diffie-Hellman group in this key exchange."""
    return name.startswith("diffie-hellman-group-exchange-")


def obstacle(
    offer: Offer, policy: Policy, host: str, supported: Callable[[str], Collection[str]]
) -> Obstacle | None:
    """What stops the user's ssh, if anything. sshart itself can talk to more servers than ssh.

    `supported` gives what `ssh -Q` lists for a kind of algorithm.
    """
    if offer.banner_fault:
        cause = f"ssh would not connect: {offer.banner_fault}"
        return Obstacle(cause, Remedy("mend the server's banner"))
    exchanges = usable_exchanges(policy.key_exchanges, offer.banner)
    lists = {
        "HostKeyAlgorithms": (policy.host_key_algorithms, offer.host_keys, "HostKeyAlgorithms"),
        "KexAlgorithms": (exchanges, offer.key_exchanges, "kex"),
        "Ciphers": (policy.ciphers, offer.ciphers, "cipher"),
        "MACs": (policy.macs, offer.macs, "mac"),
    }
    agreed: dict[str, str] = {}
    # For each option without an algorithm in common, what the server offers.
    lacking: dict[str, Sequence[str]] = {}
    for option, (ours, theirs, kind) in lists.items():
        # These ciphers need no MAC.
        if option == "MACs" and re.search("gcm|poly1305", agreed["Ciphers"]):
            continue
        agreed[option] = next((name for name in ours if name in theirs), "")
        # An empty list is one that is not known, and then any algorithm will do.
        if not agreed[option] and (ours or (kind == "kex" and policy.key_exchanges)):
            lacking[option] = theirs
            usable = (name for name in theirs if name in supported(kind))
            agreed[option] = min(usable, key=_weakness, default="")
    if lacking:
        return _nothing_in_common(lacking, agreed, host)
    exchange = agreed["KexAlgorithms"]
    if is_group_exchange(exchange) and offer.group_bits and offer.group_bits < MIN_GROUP_BITS:
        return Obstacle(
            f"ssh would not connect: the server's exchange group has {offer.group_bits:,} bits, "
            f"and ssh needs {MIN_GROUP_BITS:,}",
            Remedy(f"update the server, or take {exchange} out of KexAlgorithms for this host"),
        )
    return None


def _weakness(algorithm: str) -> int:
    return max((rank for rank, sign in enumerate(_WEAKNESSES) if sign in algorithm), default=-1)


def _nothing_in_common(
    lacking: Mapping[str, Sequence[str]], best: Mapping[str, str], host: str
) -> Obstacle:
    causes = []
    for option, offered in lacking.items():
        # These two names announce features of the protocol, and are not algorithms.
        names = [name for name in offered if not name.startswith(("kex-strict", "ext-info"))]
        causes.append(f"its {option} has none of {', '.join(names[:_MAX_NAMES_SHOWN])}")
    cause = f"ssh would not connect: {'; '.join(causes)}"
    if missing := [option for option in lacking if not best[option]]:
        advice = f"update the server: this ssh has none of its {' or '.join(missing)} at all"
        return Obstacle(cause, Remedy(advice))
    block = [f"Host {host}", *(f"    {option} +{best[option]}" for option in lacking)]
    if "HostKeyAlgorithms" in lacking and best["HostKeyAlgorithms"] == RSA.name:
        # Such a server also takes a user's RSA key only with the old signature.
        block.append(f"    PubkeyAcceptedKeyTypes +{RSA.name}")
    advice = "update the server, or put this in ssh_config, above the other Host lines:"
    return Obstacle(cause, Remedy(advice, lines=tuple(block)))


def host_key_order(name: str, evidence: Evidence) -> list[str]:
    """The host key algorithms that ssh asks for, in its order (order_hostkeyalgs)."""
    name = ascii_lower(name)
    entries = lines_for(name, evidence)
    return _ordered(_pinned_types(name, entries, evidence), entries, evidence.policy)


def _as_ssh_groups(type_name: str, policy: Policy) -> str:
    """Before 8.5, a pinned key on one ECDSA curve makes ssh prefer all three curves."""
    return "ecdsa" if type_name in _ECDSA_TYPES and policy.release < (8, 5) else type_name


def _pinned_types(name: str, entries: Sequence[Entry], evidence: Evidence) -> set[str]:
    """ssh looks only at the first key of each type, and passes the type over if that is revoked."""
    first_keys: dict[str, PublicKey] = {}
    for entry in entries:
        if not entry.marker and not entry.key.certificate and evidence.policy.reads(entry.key):
            first_keys.setdefault(_as_ssh_groups(entry.key.name, evidence.policy), entry.key)
    return {key.name for key in first_keys.values() if not revocations_for(name, key, evidence)}


def _ordered(pinned_types: Collection[str], entries: Sequence[Entry], policy: Policy) -> list[str]:
    algorithms = [algorithm for algorithm in policy.host_key_algorithms if algorithm in BY_NAME]
    if not policy.asks_for_pinned_first or not algorithms:
        return algorithms
    pinned = {_as_ssh_groups(type_name, policy) for type_name in pinned_types}

    def is_pinned(algorithm: str) -> bool:
        key_type, _ = BY_NAME[algorithm]
        return _as_ssh_groups(key_type.name, policy) in pinned

    # From 8.4, the list stays as it is if its first type is pinned, and a CA's line counts too.
    prefers_certificates = False
    if policy.release >= (8, 4):
        if is_pinned(algorithms[0]):
            return algorithms
        prefers_certificates = any(e.marker == AUTHORITY and policy.reads(e.key) for e in entries)

    def is_preferred(algorithm: str) -> bool:
        _, is_certificate = BY_NAME[algorithm]
        return is_pinned(algorithm) or (is_certificate and prefers_certificates)

    return sorted(algorithms, key=lambda algorithm: not is_preferred(algorithm))
