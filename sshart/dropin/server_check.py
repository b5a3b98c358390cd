"""ssh's verdict on one server, given as paramiko's callers expect it."""

import re
import socket
import time
from collections.abc import Sequence
from typing import NamedTuple

import paramiko

from sshart.dropin.known_keys import DamagedPin, KnownKeys
from sshart.dropin.pins import as_paramiko_key, is_pinned_in_code
from sshart.keys.key import PublicKey
from sshart.keys.types import key_name
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import DEFAULT_PORT, as_address, is_hash_of, is_hashed, names_host
from sshart.status import Status
from sshart.text import ascii_lower
from sshart.trust.evidence import Evidence, Identity, Policy
from sshart.trust.judge import Verdict, judge, why_unusable
from sshart.trust.negotiation import host_key_order


class RefusedHostKey(paramiko.BadHostKeyException):
    """paramiko's exception, with ssh's reason and the line that decided."""

    def __init__(
        self, hostname: str, key: paramiko.PKey, expected: paramiko.PKey, reason: str = ""
    ) -> None:
        super().__init__(hostname, key, expected)
        self.reason = reason

    def __str__(self) -> str:
        return f"Host key for server '{self.hostname}' does not match: {self.reason}"


class ServerName(NamedTuple):
    """A server as the program named it, and as ssh would."""

    hostname: str
    # The name that paramiko looks up. It differs from ssh's, as in `[Web]:22` for the port "22".
    paramiko_name: str
    identity: Identity

    @classmethod
    def parse(cls, paramiko_name: str) -> "ServerName":
        """From `host` or `[host]:port`, where the port may be a service's name or `None`."""
        host, port = paramiko_name, DEFAULT_PORT
        if bracketed := re.fullmatch(r"\[(.*)\]:(.*)", paramiko_name):
            host, port = bracketed[1], _port_number(bracketed[2])
        # A socket takes a host as bytes too, and paramiko then writes its name as b'host'.
        if as_bytes := re.fullmatch(r"b'(.*)'", host):
            host = as_bytes[1]
        return cls(host, paramiko_name, Identity(ascii_lower(str(as_address(host) or host)), port))

    @property
    def name_to_save(self) -> str:
        """paramiko's name if ssh would find a key under it, and else ssh's."""
        is_found = ascii_lower(self.paramiko_name) == self.identity.name
        return self.paramiko_name if is_found else self.identity.name

    @property
    def spellings(self) -> set[str]:
        """The names under which ssh or paramiko may have filed the server."""
        return {self.identity.name, self.paramiko_name, ascii_lower(self.paramiko_name)}

    def is_named_by(self, hosts: str) -> bool:
        """Whether a line's host field gives this server outright, rather than by a wildcard."""
        if is_hashed(hosts):
            return any(is_hash_of(hosts, spelling) for spelling in self.spellings)
        return not self.spellings.isdisjoint(ascii_lower(hosts).split(","))


def _port_number(port: str) -> int:
    if port in ("", "None"):
        return DEFAULT_PORT
    return socket.getservbyname(port) if port.isidentifier() else int(port) or DEFAULT_PORT


class ServerCheck:
    """Judges one server by each of several sets of keys. A refusal by any of them stands."""

    def __init__(self, server: ServerName, key_sets: Sequence[KnownKeys]) -> None:
        self.server = server
        self._revocation_lists = [
            keys.revocation_lists for keys in key_sets if keys.revocation_lists
        ]
        self._known = [_keys_that_count(server, keys.known_hosts) for keys in key_sets]
        self._damaged = [pin for keys in key_sets for pin in keys.damaged]
        self._damaged += [
            DamagedPin(entry.hosts, entry.place, "the name was hashed with capital letters")
            for keys in key_sets
            for entry in _hashed_with_capitals(server, keys.known_hosts)
        ]

    def order(self, algorithms: Sequence[str]) -> list[str]:
        """The host key algorithms as ssh would ask for them: those of known keys first."""
        ordered = list(algorithms)
        for known in self._known:
            policy = _policy(algorithms)._replace(host_key_algorithms=tuple(ordered))
            evidence = Evidence(known, time.time(), policy)
            ordered = host_key_order(self.server.identity.name, evidence)
        return ordered

    def is_trusted(self, key: PublicKey, algorithms: Sequence[str]) -> bool:
        """False for an unknown host. Raises SSHException where no policy may accept the key."""
        policy = _policy(algorithms)
        # The judge stops at such a key before it looks at any pin, so the host may well be known.
        if reason := why_unusable(key, policy):
            raise self._refusal(key, Verdict(Status.UNKNOWN, reason))
        revoked = tuple(each for lists in self._revocation_lists for each in lists(key))
        verdicts = [
            judge(key, self.server.identity, Evidence(known, time.time(), policy, revoked))
            for known in self._known
        ]
        for verdict in verdicts:
            if verdict.trust not in (Status.TRUSTED, Status.UNKNOWN):
                raise self._refusal(key, verdict)
        if any(verdict.ok for verdict in verdicts):
            return True
        for pin in self._damaged:
            if any(names_host(pin.hosts, name) for name in self.server.spellings):
                raise paramiko.SSHException(
                    f"The key pinned for server '{self.server.hostname}' cannot be read: "
                    f"{pin.reason} ({pin.place})"
                )
        return False

    def is_trusted_by_last(self, key: PublicKey, algorithms: Sequence[str]) -> bool:
        """Whether the last set of keys alone has the key. For a client, those are its own."""
        evidence = Evidence(self._known[-1], time.time(), _policy(algorithms))
        return judge(key, self.server.identity, evidence).ok

    def _refusal(self, key: PublicKey, verdict: Verdict) -> RefusedHostKey:
        reason, expected = verdict.reason, key
        if entry := verdict.entry:
            reason += (
                " (a key added in memory)" if is_pinned_in_code(entry) else f" ({entry.place})"
            )
            expected = entry.key
        return RefusedHostKey(
            self.server.hostname, as_paramiko_key(key), as_paramiko_key(expected), reason
        )


def _policy(algorithms: Sequence[str]) -> Policy:
    """ssh's defaults. Pins also count for a type that ssh has dropped and the transport offers."""
    default = Policy()
    return default._replace(key_types=default.key_types.union(map(key_name, algorithms)))


def _keys_that_count(server: ServerName, known: KnownHosts) -> KnownHosts:
    """ssh's reading of the lines, made stricter wherever paramiko's reading is the stricter.

    A key pinned in code shuts out wildcards, CAs, and the files' other keys of its type.
    Pins under paramiko's name for the server count if they are in code, or ssh's name has none.
    """
    name = server.identity.name
    matching = [entry for spelling in server.spellings for entry in known.lookup(spelling)]
    usable = set(matching).difference(_hashed_with_capitals(server, known))
    outright = [
        entry._replace(hosts=name)
        for entry in sorted(usable, key=lambda entry: (entry.file, entry.line))
        if server.is_named_by(entry.hosts)
    ]
    if in_code := list(filter(is_pinned_in_code, outright)):
        types = {entry.key.type for entry in in_code}
        other_types = [e for e in outright if not e.marker and e.key.type not in types]
        revocations = _revocations([*known.entries, *outright])
        return KnownHosts(entries=[*in_code, *other_types, *revocations])
    if server.paramiko_name == name:
        return known
    added = _revocations(outright) if known.trusting(name) else outright
    return KnownHosts(entries=[*known.entries, *added]) if added else known


def _hashed_with_capitals(server: ServerName, known: KnownHosts) -> list[Entry]:
    """The files' pins that paramiko finds and ssh never does, as it hashes names in lower case."""
    name = server.paramiko_name
    if name == ascii_lower(name):
        return []
    return [
        entry
        for entry in known.lookup(name)
        if is_hashed(entry.hosts) and not entry.marker and not is_pinned_in_code(entry)
    ]


def _revocations(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.marker == REVOKED]
