"""ssh's verdict on a host key under StrictHostKeyChecking=yes (check_host_key in sshconnect.c)."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from sshart.keys.key import Certificate, PublicKey, format_time
from sshart.keys.types import BY_NAME, DSA, KEY_TYPES, MIN_RSA_BITS, RSA
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.names import DEFAULT_PORT, lookup_name, matches_pattern

Lookup: TypeAlias = Callable[[str], Sequence[Entry]]

_DEFAULT_TYPES = frozenset(key_type.name for key_type in KEY_TYPES if key_type is not DSA)
_DEFAULT_SIGNATURES = tuple(
    algorithm
    for key_type in KEY_TYPES
    for algorithm in key_type.algorithms
    if algorithm not in ("ssh-rsa", "ssh-dss") and "mldsa" not in algorithm
)


class Trust(StrEnum):
    TRUSTED = "trusted"
    CHANGED = "changed"
    UNKNOWN = "unknown"
    REVOKED = "revoked"
    BAD_CERTIFICATE = "bad-certificate"


class Policy(NamedTuple):
    """What ssh_config and the release of ssh add to the files. The defaults are 10.5's."""

    release: tuple[int, int] = (10, 5)
    key_types: frozenset[str] = _DEFAULT_TYPES
    ca_signatures: tuple[str, ...] = _DEFAULT_SIGNATURES
    min_rsa_bits: int = MIN_RSA_BITS
    # From 9.8, the key inside a refused certificate counts only if HostKeyAlgorithms lists it.
    allows_plain_key: bool = True


class Identity(NamedTuple):
    """Who ssh believes it is talking to."""

    host: str
    port: int = DEFAULT_PORT
    alias: str | None = None
    # The server's address, where CheckHostIP applies.
    address: str | None = None

    @property
    def name(self) -> str:
        return self.alias or lookup_name(self.host, self.port)

    @property
    def names(self) -> list[str]:
        """Every name that ssh may look up: with no entry for the port, it tries the bare name."""
        return list(dict.fromkeys([self.name, self.alias or self.host]))


class Verdict(NamedTuple):
    trust: Trust
    reason: str
    # The line that decided it.
    entry: Entry | None = None


def judge(
    key: PublicKey, identity: Identity, lookup: Lookup, now: float, policy: Policy | None = None
) -> Verdict:
    """Whether ssh accepts a key that the server has proved to hold."""
    policy = policy or Policy()
    if key.type is RSA and key.bits < policy.min_rsa_bits:
        reason = f"the RSA key has {key.bits} bits, and RequiredRSASize is {policy.min_rsa_bits}"
        return Verdict(Trust.UNKNOWN, reason)
    return _Judge(identity, readable_by(policy, lookup), now, policy).judge(key, identity.port)


def readable_by(policy: Policy, lookup: Lookup) -> Lookup:
    """To a release of ssh that lacks a key type, a line of that type is no line at all."""
    return lambda name: [entry for entry in lookup(name) if entry.key.type.name in policy.key_types]


def revocable_blobs(key: PublicKey) -> set[bytes]:
    """Revoking any of these revokes the key: itself and, for a certificate, its CA."""
    return {key.blob, key.certificate.authority.blob} if key.certificate else {key.blob}


def revocation(key: PublicKey, entries: Sequence[Entry]) -> Entry | None:
    """The line that revokes the key or, for a certificate, its CA."""
    blobs = revocable_blobs(key)
    return next((e for e in entries if e.marker == REVOKED and e.key.blob in blobs), None)


def pinned_first(algorithms: Sequence[str], entries: Sequence[Entry]) -> list[str]:
    """The order in which ssh asks for host keys (order_hostkeyalgs in sshconnect2.c)."""
    pinned = set()
    for key_type in {entry.key.type for entry in entries}:
        plain = (e.key for e in entries if not e.marker and not e.key.certificate)
        first = next((key for key in plain if key.type is key_type), None)
        if first and not revocation(first, entries):
            pinned.add(key_type)
    known = [algorithm for algorithm in algorithms if algorithm in BY_NAME]
    if not known or BY_NAME[known[0]][0] in pinned:
        return known
    has_authority = any(entry.marker == AUTHORITY for entry in entries)

    def is_preferred(algorithm: str) -> bool:
        key_type, certified = BY_NAME[algorithm]
        return key_type in pinned or (certified and has_authority)

    return sorted(known, key=lambda algorithm: not is_preferred(algorithm))


class _Judge(NamedTuple):
    identity: Identity
    lookup: Lookup
    now: float
    policy: Policy

    def judge(self, key: PublicKey, port: int) -> Verdict:
        name = self.identity._replace(port=port).name
        verdict = self._by_name(key, name)
        revoked_here = verdict.trust is Trust.REVOKED
        if verdict.trust is Trust.UNKNOWN and port != DEFAULT_PORT and not self.identity.alias:
            bare = self.judge(key, DEFAULT_PORT)
            if bare.trust is Trust.CHANGED:
                reason = f"{verdict.reason}; the entry for port 22 has another key"
                verdict = Verdict(Trust.UNKNOWN, reason, bare.entry)
            elif bare.trust is not Trust.UNKNOWN:
                verdict = bare
        if verdict.trust is Trust.TRUSTED:
            return self._by_address(key, port) or verdict
        if key.certificate is None or revoked_here or not self.policy.allows_plain_key:
            return verdict
        plain = self.judge(key.plain(), port)
        return verdict if plain.trust is Trust.UNKNOWN and verdict.entry else plain

    def _by_name(self, key: PublicKey, name: str) -> Verdict:
        entries = self.lookup(name)
        if entry := revocation(key, entries):
            what = "the key" if entry.key.blob == key.blob else "the certificate's CA"
            return Verdict(Trust.REVOKED, f"{what} is revoked for {name}", entry)
        if key.certificate:
            return self._by_authority(key.certificate, name, entries)
        pinned = [entry for entry in entries if not entry.marker]
        for entry in pinned:
            if entry.key == key:
                return Verdict(Trust.TRUSTED, f"the {key.label} key is pinned for {name}", entry)
        if not pinned:
            return Verdict(Trust.UNKNOWN, f"no key is pinned for {name}")
        for entry in reversed(pinned):
            if entry.key.name == key.name:
                reason = f"the {key.label} key is not the one pinned for {name}"
                return Verdict(Trust.CHANGED, reason, entry)
        labels = ", ".join(dict.fromkeys(entry.key.title for entry in pinned))
        reason = f"only another key type is pinned for {name} ({labels}); ssh gets {key.title}"
        return Verdict(Trust.CHANGED, reason, pinned[-1])

    def _by_authority(
        self, certificate: Certificate, name: str, entries: Sequence[Entry]
    ) -> Verdict:
        for entry in entries:
            if entry.marker == AUTHORITY and entry.key.blob == certificate.authority.blob:
                if fault := self._fault_in(certificate):
                    return Verdict(Trust.BAD_CERTIFICATE, f"the certificate {fault}", entry)
                return Verdict(Trust.TRUSTED, f"the certificate's CA is trusted for {name}", entry)
        return Verdict(Trust.UNKNOWN, f"the certificate's CA is not trusted for {name}")

    def _fault_in(self, certificate: Certificate) -> str | None:
        """sshkey_cert_check_host in sshkey.c."""
        host = self.identity.alias or self.identity.host
        if certificate.kind != "host":
            return "is a user's, not a host's"
        if self.now < certificate.valid_after:
            return f"is not valid until {format_time(certificate.valid_after)}"
        if self.now >= certificate.valid_before:
            return f"expired on {format_time(certificate.valid_before)}"
        # From 10.3, principals may hold wildcards, and an empty list no longer means any host.
        if self.policy.release >= (10, 3):
            named = any(matches_pattern(host, principal) for principal in certificate.principals)
        else:
            named = host in certificate.principals or not certificate.principals
        if not named:
            return f"is for {', '.join(certificate.principals) or 'no name'}, not for {host}"
        if certificate.critical_options:
            return "has critical options, which a host's may not"
        if certificate.signature_algorithm not in self.policy.ca_signatures:
            return f"is signed with {certificate.signature_algorithm}, which ssh does not allow"
        return None

    def _by_address(self, key: PublicKey, port: int) -> Verdict | None:
        """CheckHostIP: a different key under the server's address overrules the name's."""
        if self.identity.address is None or key.certificate:
            return None
        verdict = self._by_name(key, lookup_name(self.identity.address, port))
        return verdict if verdict.trust is Trust.CHANGED else None
