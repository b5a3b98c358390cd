"""Fetching a host's SSHFP records, from a resolver whose word on DNSSEC can be believed."""

import ipaddress
import re
from pathlib import Path
from typing import NamedTuple, cast

import dns.exception
import dns.flags
import dns.name
import dns.query
import dns.rcode
import dns.resolver
from dns.message import QueryMessage, make_query

from sshart.errors import InputError
from sshart.keys.dns_record import SshfpRecord
from sshart.known_hosts.names import as_address
from sshart.remote.results import Failure
from sshart.text import from_bytes, printable

RESOLV_CONF = Path("/etc/resolv.conf")
DNS_PORT = 53
MAKE_RECORDS = "the host's owner makes the records with `ssh-keygen -r NAME`"

_ANSWERED = (dns.rcode.NOERROR, dns.rcode.NXDOMAIN)
# Replies of this size pass every network without fragments. Larger ones come over TCP.
_UDP_SIZE = 1232
_USE_A_LOCAL_RESOLVER = (
    "run a validating resolver such as unbound on this machine, and pass --resolver 127.0.0.1"
)


class NameServer(NamedTuple):
    """A resolver's IP address and port."""

    address: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "NameServer":
        """Read `ADDRESS`, `ADDRESS:PORT` or `[ADDRESS]:PORT`."""
        with_port = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", text)
        host, port = (with_port[1], int(with_port[2])) if with_port else (text, DNS_PORT)
        address = as_address(host.removeprefix("[").removesuffix("]"))
        if address is None or not 0 < port < 65536:
            raise InputError(
                "--resolver takes an IP address, and perhaps a port",
                "for example 127.0.0.1, 127.0.0.1:5353 or [::1]:5353",
            )
        return cls(str(address), port)

    @property
    def is_loopback(self) -> bool:
        """Whether it is on this machine, so that nobody on a network can forge its answers."""
        return ipaddress.ip_address(self.address).is_loopback

    def __str__(self) -> str:
        if self.port == DNS_PORT:
            return self.address
        host = f"[{self.address}]" if ":" in self.address else self.address
        return f"{host}:{self.port}"


def believable_servers(named: str | None) -> list[NameServer] | Failure:
    """The named resolver or else the system's, as far as their AD bit counts. None is contacted.

    The AD bit is not signed, and a forwarder on loopback may only pass it on. So it counts from a
    resolver on loopback that the user names, and from those of a resolv.conf with `trust-ad`.
    """
    chosen = None if named is None else NameServer.parse(named)
    if chosen and chosen.is_loopback:
        return [chosen]
    system = _system_servers()
    candidates = [chosen] if chosen else system
    if not candidates:
        return Failure("the system names no resolver", _USE_A_LOCAL_RESOLVER)
    believable = [server for server in candidates if server in system and _has_trust_ad()]
    return believable or Failure(
        f"resolv.conf does not mark the resolver {candidates[0]} trust-ad, so its word that DNSSEC "
        "validated an answer could be forged",
        _USE_A_LOCAL_RESOLVER,
    )


def _system_servers() -> list[NameServer]:
    try:
        addresses = dns.resolver.Resolver(str(RESOLV_CONF)).nameservers
    except (dns.exception.DNSException, ValueError):
        return []
    parsed = (as_address(str(address)) for address in addresses)
    return [NameServer(str(address), DNS_PORT) for address in parsed if address]


def _has_trust_ad() -> bool:
    """Whether resolv.conf has the option, which dnspython does not read."""
    try:
        lines = from_bytes(RESOLV_CONF.read_bytes()).splitlines()
    except OSError:
        return False
    options = (re.split("[#;]", line)[0] for line in lines if re.match(r"options[ \t]", line))
    return any("trust-ad" in line.split() for line in options)


def validated_records(
    host: str, servers: list[NameServer], timeout: float
) -> list[SshfpRecord] | Failure:
    """The host's records, if it has some and DNSSEC validated them; otherwise the cause.

    As in ssh (verify_host_key_dns in dns.c), no search domain is added to the name.
    """
    shown = printable(host)
    if as_address(host):
        return Failure(
            f"ssh connects to the address {shown}, and only a name has SSHFP records",
            "give the host's name, as the target or as its HostName in ssh_config",
        )
    try:
        name = dns.name.from_text(host)
    except (dns.exception.DNSException, UnicodeError):
        return Failure(f"{shown} is not a name that DNS can look up")
    try:
        reply = _first_answer(name, shown, servers, timeout)
        if isinstance(reply, Failure):
            return reply
        records = reply.resolve_chaining().answer
    except dns.exception.DNSException:
        return Failure(
            f"the answer for {shown} is malformed, as when a record's digest has the wrong length",
            MAKE_RECORDS,
        )
    if not records:
        return Failure(f"{shown} has no SSHFP record", f"give its full name; {MAKE_RECORDS}")
    if not reply.flags & dns.flags.AD:
        return Failure(
            f"the SSHFP records of {shown} are not validated: the answer has no AD bit",
            f"sign the zone with DNSSEC; if it is signed, {_USE_A_LOCAL_RESOLVER}",
        )
    return sorted(SshfpRecord(r.algorithm, r.fp_type, r.fingerprint) for r in records)


def _first_answer(
    name: dns.name.Name, shown: str, servers: list[NameServer], timeout: float
) -> QueryMessage | Failure:
    """The next resolver is asked only when one is silent or out of order.

    A failed validation is final, or whoever can deceive the last resolver could overrule the first.
    """
    failure = Failure(
        f"the resolver {servers[0]} did not answer within {timeout:g} s",
        "make sure that it is running, or raise --timeout",
    )
    # A datagram may be lost, so each server is tried twice.
    attempts = servers * 2
    share = timeout / len(attempts)
    for server in attempts:
        reply = _ask(name, server, share, dns.flags.AD)
        if reply is None:
            continue
        if reply.rcode() in _ANSWERED:
            return reply
        # If the same query succeeds with validation off, it was validation that failed.
        unchecked = _ask(name, server, share, dns.flags.CD)
        if unchecked and unchecked.rcode() in _ANSWERED:
            return Failure(
                f"DNSSEC validation failed for {shown}: a signature is false, expired or missing",
                "tell the zone's owner: it is signed wrongly, or someone is forging its records",
            )
        failure = Failure(
            f"the resolver failed or refused to look up {shown}",
            "see the resolver's log: the zone may be out of reach, or lack its signatures",
        )
    return failure


def _ask(name: dns.name.Name, server: NameServer, timeout: float, flag: int) -> QueryMessage | None:
    """One resolver's reply, or None if there is none.

    dnspython's Resolver is not used, because it reports a malformed record as a timeout.
    """
    query = make_query(name, "SSHFP", use_edns=True, payload=_UDP_SIZE, flags=dns.flags.RD | flag)
    try:
        message, _ = dns.query.udp_with_fallback(
            query, server.address, timeout, server.port, ignore_unexpected=True
        )
    except (dns.exception.Timeout, OSError, EOFError):
        return None
    # dnspython has made sure that the message is the reply to this query.
    return cast(QueryMessage, message)
