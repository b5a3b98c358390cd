"""ssh's verdict on a host key under StrictHostKeyChecking=yes (verify_host_key in sshconnect.c)."""

from typing import NamedTuple

from sshart.keys.key import Certificate, PublicKey, format_time
from sshart.keys.types import RSA, key_name
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import AUTHORITY, Entry
from sshart.known_hosts.names import DEFAULT_PORT, as_address, lookup_name, matches_pattern
from sshart.status import Status
from sshart.trust.evidence import OLDEST_RELEASE, Evidence, Identity, Policy

# A certificate that ends within this many seconds is pointed out, unless the user sets a time.
DEFAULT_EXPIRES_WITHIN = 30 * 86400


class Verdict(NamedTuple):
    """What ssh makes of a host key, and why."""

    trust: Status
    reason: str
    # The line that decided it.
    entry: Entry | None = None

    def __repr__(self) -> str:
        return f"<Verdict {self.trust}: {self.reason}>"

    @property
    def ok(self) -> bool:
        """Whether ssh accepts the key."""
        return self.trust is Status.TRUSTED

    def __bool__(self) -> bool:
        return self.ok


def judge(key: PublicKey, identity: Identity, evidence: Evidence) -> Verdict:
    """Whether ssh accepts a key that the server has proved to hold."""
    policy = evidence.policy
    if reason := why_unusable(key, policy):
        return Verdict(Status.UNKNOWN, reason)
    if (revoked := _by_revocation_lists(key, evidence)) is not None:
        return revoked
    if evidence.gap:
        return Verdict(Status.CANNOT_TELL, evidence.gap)
    if evidence.obstacle:
        verdict = Verdict(Status.UNKNOWN, f"ssh gives up: {evidence.obstacle}")
    elif skips_the_files(identity, policy):
        reason = "NoHostAuthenticationForLocalhost makes ssh accept any key here"
        return Verdict(Status.TRUSTED, reason)
    else:
        checks_address = address_name(key, identity, policy) is not None
        verdict = _by_known_hosts(key, identity, evidence, checks_address)
    if verdict.trust is Status.REVOKED:
        return verdict
    if key.certificate and policy.release < OLDEST_RELEASE:
        reason = f"the server shows a certificate, and {too_old(policy)}"
        return Verdict(Status.CANNOT_TELL, reason, verdict.entry)
    if policy.other_way and not verdict.ok:
        reason = f"{verdict.reason}; but {policy.other_way} may make ssh accept it"
        return Verdict(Status.CANNOT_TELL, reason, verdict.entry)
    return verdict


def revocation(key: PublicKey, identity: Identity, evidence: Evidence) -> Verdict | None:
    """What revokes the key under any name of the host, whether or not ssh would get that far."""
    for name in identity.names:
        if (verdict := _by_revoked_lines(key, name, evidence)) is not None:
            return verdict
    return _by_revocation_lists(key, evidence)


def vouches(authority: PublicKey, identity: Identity, evidence: Evidence) -> bool:
    """Whether ssh accepts a sound certificate from this CA."""
    for name in identity.names:
        if _by_revoked_lines(authority, name, evidence) is not None:
            return False
        if _authority_line(authority, name, evidence) and evidence.policy.reads(authority):
            return True
    return False


def why_unusable(key: PublicKey, policy: Policy) -> str:
    """Why ssh refuses the key whatever known_hosts says. Empty for a key that it can use."""
    if key.type is RSA and key.bits < policy.min_rsa_bits:
        return f"the RSA key has {key.bits} bits, and RequiredRSASize is {policy.min_rsa_bits}"
    if not policy.reads(key):
        return f"this ssh cannot read the server's {key.label} key"
    return ""


def too_old(policy: Policy) -> str:
    """The words for a release of ssh that is older than any that sshart follows."""
    installed, oldest = (f"{major}.{minor}" for major, minor in (policy.release, OLDEST_RELEASE))
    return f"this ssh is {installed}, while sshart follows {oldest} and later"


def skips_the_files(identity: Identity, policy: Policy) -> bool:
    """Whether NoHostAuthenticationForLocalhost applies to the host."""
    return policy.trusts_localhost and not identity.alias and _is_local(identity)


def address_name(key: PublicKey, identity: Identity, policy: Policy) -> str | None:
    """The name under which CheckHostIP looks the server's address up, if it does."""
    if not policy.checks_address or not identity.address or _is_local(identity) or key.certificate:
        return None
    name = lookup_name(identity.address, identity.port)
    return None if name == identity.host else name


def lines_for(name: str, evidence: Evidence) -> list[Entry]:
    """The name's keys and CAs: those in the files, and then what KnownHostsCommand printed."""
    return [entry for known in _sources(name, evidence) for entry in known.trusting(name)]


def revocations_for(name: str, key: PublicKey, evidence: Evidence) -> list[Entry]:
    """The lines that revoke this very key for the name, in the same order."""
    return [entry for known in _sources(name, evidence) for entry in known.revoking(name, key)]


def _sources(name: str, evidence: Evidence) -> list[KnownHosts]:
    commanded = evidence.commanded.get(name)
    return [evidence.known_hosts, commanded] if commanded else [evidence.known_hosts]


def is_for(certificate: Certificate, host: str, policy: Policy) -> bool:
    """Whether a certificate's principals cover the host."""
    # From 10.3, principals may hold wildcards, and an empty list no longer means any host.
    if policy.release >= (10, 3):
        return any(matches_pattern(host, principal) for principal in certificate.principals)
    return host in certificate.principals or not certificate.principals


def certificate_fault(certificate: Certificate, identity: Identity, evidence: Evidence) -> str:
    """Why ssh refuses a certificate from a trusted CA, or empty (sshkey_cert_check_host)."""
    if certificate.kind != "host":
        return "is a user's, not a host's"
    if evidence.now < certificate.valid_after:
        return f"is not valid until {format_time(certificate.valid_after)}"
    if evidence.now >= certificate.valid_before:
        return f"expired on {format_time(certificate.valid_before)}"
    if not is_for(certificate, identity.principal, evidence.policy):
        principals = ", ".join(certificate.principals) or "no name"
        return f"is for {principals}, not for {identity.principal}"
    if certificate.critical_options:
        return "has critical options, which a host's may not"
    if certificate.signature_algorithm not in evidence.policy.ca_signatures:
        return f"is signed with {certificate.signature_algorithm}, which ssh does not allow"
    return ""


def expiry(key: PublicKey, now: float, within: float | None = None) -> str | None:
    """Such as "expires on DATE", if the key's certificate has ended or ends `within` seconds."""
    horizon = now + (DEFAULT_EXPIRES_WITHIN if within is None else within)
    if key.certificate is None or key.certificate.valid_before > horizon:
        return None
    end = key.certificate.valid_before
    return f"{'expires' if end > now else 'expired'} on {format_time(end)}"


def _is_local(identity: Identity) -> bool:
    """As sockaddr_is_local, to which ::ffff:127.0.0.1 is not local."""
    address = as_address(identity.address or "")
    if address is None:
        return False
    return address.is_loopback if address.version == 4 else int(address) == 1


def _revocable(key: PublicKey) -> dict[str, PublicKey]:
    """The keys whose revocation makes ssh refuse this one, by the words for each."""
    if key.certificate:
        return {"the key": key, "the certificate's CA": key.certificate.authority}
    return {"the key": key}


def _by_revocation_lists(key: PublicKey, evidence: Evidence) -> Verdict | None:
    for listed in evidence.revoked:
        for what, revocable in _revocable(key).items():
            if revocable.blob in listed.keys:
                reason = f"{what} is revoked in {listed.file} (RevokedHostKeys)"
                return Verdict(Status.REVOKED, reason)
        if listed.fault:
            reason = f"ssh refuses every key while it cannot read RevokedHostKeys: {listed.fault}"
            return Verdict(Status.REVOKED, reason)
    return None


def _by_revoked_lines(key: PublicKey, name: str, evidence: Evidence) -> Verdict | None:
    for what, revocable in _revocable(key).items():
        for entry in revocations_for(name, revocable, evidence):
            if evidence.policy.reads(entry.key):
                return Verdict(Status.REVOKED, f"{what} is revoked for {name}", entry)
    return None


def _authority_line(authority: PublicKey, name: str, evidence: Evidence) -> Entry | None:
    for entry in lines_for(name, evidence):
        if entry.marker == AUTHORITY and entry.key.blob == authority.blob:
            return entry
    return None


def _by_known_hosts(
    key: PublicKey, identity: Identity, evidence: Evidence, checks_address: bool
) -> Verdict:
    """As check_host_key: by the name, then by the bare name, then by a certificate's plain key."""
    policy = evidence.policy
    verdict = _by_name(key, identity.name, identity, evidence)
    if verdict.trust is Status.REVOKED:
        return verdict
    if verdict.trust is Status.UNKNOWN and identity.port != DEFAULT_PORT and not identity.alias:
        # KnownHostsCommand is not asked about the bare name.
        without_command = evidence._replace(commanded={}, commanded_for_address={})
        without_port = identity._replace(port=DEFAULT_PORT)
        bare = _by_known_hosts(key, without_port, without_command, checks_address)
        if bare.trust is Status.CHANGED:
            reason = f"{verdict.reason}; the entry for port 22 has another key"
            verdict = Verdict(Status.UNKNOWN, reason, bare.entry)
        elif bare.trust is not Status.UNKNOWN:
            verdict = bare
    if verdict.ok:
        # Under CheckHostIP, another key for the server's address overrules the name's.
        if checks_address and (address := address_name(key, identity, policy)):
            for_address = evidence._replace(commanded=evidence.commanded_for_address)
            by_address = _by_name(key, address, identity, for_address)
            if by_address.trust is Status.CHANGED:
                return by_address
        return verdict
    if key.certificate is None or not _tries_the_plain_key(key, policy):
        return verdict
    plain = _by_known_hosts(key.plain(), identity, evidence, checks_address)
    # What is wrong with the certificate says more than that its key is not pinned.
    return verdict if plain.trust is Status.UNKNOWN and verdict.entry else plain


def _tries_the_plain_key(key: PublicKey, policy: Policy) -> bool:
    """From 9.8, the key inside a refused certificate counts only if HostKeyAlgorithms lists it."""
    return policy.release < (9, 8) or key.type.name in map(key_name, policy.host_key_algorithms)


def _by_name(key: PublicKey, name: str, identity: Identity, evidence: Evidence) -> Verdict:
    """The verdict from the lines that match one name."""
    if (revoked := _by_revoked_lines(key, name, evidence)) is not None:
        return revoked
    if key.certificate is None:
        return _by_pins(key, name, evidence)
    entry = _authority_line(key.certificate.authority, name, evidence)
    if entry is None:
        return Verdict(Status.UNKNOWN, f"the certificate's CA is not trusted for {name}")
    if fault := certificate_fault(key.certificate, identity, evidence):
        return Verdict(Status.BAD_CERTIFICATE, f"the certificate {fault}", entry)
    return Verdict(Status.TRUSTED, f"the certificate's CA is trusted for {name}", entry)


def _by_pins(key: PublicKey, name: str, evidence: Evidence) -> Verdict:
    lines = lines_for(name, evidence)
    for entry in lines:
        if entry.key == key and not entry.marker:
            return Verdict(Status.TRUSTED, f"the {key.label} key is pinned for {name}", entry)
    pinned = [e for e in lines if not e.marker and evidence.policy.reads(e.key)]
    if not pinned:
        return Verdict(Status.UNKNOWN, f"no key is pinned for {name}")
    for entry in reversed(pinned):
        if entry.key.name == key.name:
            reason = f"the {key.label} key is not the one pinned for {name}"
            return Verdict(Status.CHANGED, reason, entry)
    titles = ", ".join(dict.fromkeys(entry.key.title for entry in pinned))
    reason = f"only another key type is pinned for {name} ({titles}); ssh gets {key.title}"
    return Verdict(Status.CHANGED, reason, pinned[-1])
