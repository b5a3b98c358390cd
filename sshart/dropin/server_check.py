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
    """paramiko's exception for a bad host key, with ssh's reason and the line that decided."""

    def __init__(
        self, hostname: str, key: paramiko.PKey, expected: paramiko.PKey, reason: str = ""
    ) -> None:
        """Make the exception for the server's `key`, with `reason` as the end of its message.

        `expected` is the key that paramiko's callers find in `expected_key`.
        """
        super().__init__(hostname, key, expected)
        self.reason = reason

    def __str__(self) -> str:
        return f"Host key for server '{self.hostname}' does not match: {self.reason}"


class ServerName(NamedTuple):
    """A server as the program named it, and as ssh would."""

    # The host as the program gave it, without the port.
    hostname: str
    # The name that paramiko looks up. It may differ from ssh's: connect("Web", "22"), with the port
    # as text, makes paramiko look up `[Web]:22` where ssh looks up `web`.
    paramiko_name: str
    # The host and port as ssh would look them up.
    identity: Identity

    @classmethod
    def parse(cls, paramiko_name: str) -> "ServerName":
        """Return the server for the name that paramiko looks up, which is `host` or `[host]:port`.

        paramiko formats whatever the program passed, so the port may be `None` or a service's name.
        """
        host, port = paramiko_name, DEFAULT_PORT
        if bracketed := re.fullmatch(r"\[(.*)\]:(.*)", paramiko_name):
            host, port = bracketed[1], _port_number(bracketed[2])
        # A socket takes a host as bytes too, and paramiko then writes its name as b'host'.
        if as_bytes := re.fullmatch(r"b'(.*)'", host):
            host = as_bytes[1]
        as_ssh_spells_it = ascii_lower(str(as_address(host) or host))
        return cls(host, paramiko_name, Identity(as_ssh_spells_it, port))

    @property
    def name_to_save(self) -> str:
        """The name under which a new key for the server is saved.

        That is paramiko's name if it differs from ssh's only in case. Otherwise it is ssh's name,
        since ssh would never find a key under a name such as `[web]:22`.
        """
        is_found = ascii_lower(self.paramiko_name) == self.identity.name
        return self.paramiko_name if is_found else self.identity.name

    @property
    def spellings(self) -> set[str]:
        """The server's possible names in known_hosts: ssh's, and paramiko's, also in lower case."""
        return {self.identity.name, self.paramiko_name, ascii_lower(self.paramiko_name)}

    def is_named_by(self, hosts: str) -> bool:
        """Whether a line's host field has this server's own name, plain or hashed.

        A wildcard that matches the server does not count.
        """
        if is_hashed(hosts):
            return any(is_hash_of(hosts, spelling) for spelling in self.spellings)
        return not self.spellings.isdisjoint(ascii_lower(hosts).split(","))


def _port_number(port: str) -> int:
    """Return the number for the port in paramiko's `[host]:port`, whatever the program passed.

    A service's name, such as `ssh`, is looked up. An empty port, `None` and 0 all mean 22.
    """
    if port in ("", "None"):
        return DEFAULT_PORT
    if port.isidentifier():
        return socket.getservbyname(port)
    return int(port) or DEFAULT_PORT


class ServerCheck:
    """Judges one server by each of several sets of keys. A refusal by any of them stands."""

    def __init__(self, server: ServerName, key_sets: Sequence[KnownKeys]) -> None:
        """Pick from each set of keys the entries that count for the server, and note damaged pins.

        A damaged pin is a line that ssh cannot read or would never find. A host that has only such
        a line is refused, rather than taken for unknown.
        """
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
        """Return the host key algorithms in ssh's order, with the types of the known keys first.

        Each set of keys sorts the list in turn, so a type that all of them know comes first.
        """
        ordered = list(algorithms)
        for known in self._known:
            policy = _policy(algorithms)._replace(host_key_algorithms=tuple(ordered))
            evidence = Evidence(known, time.time(), policy)
            ordered = host_key_order(self.server.identity.name, evidence)
        return ordered

    def is_trusted(self, key: PublicKey, algorithms: Sequence[str]) -> bool:
        """Return True if some set of keys trusts the server's key, or False for an unknown host.

        Raises SSHException where no missing-key policy may accept the key: if any set finds it
        changed or revoked, if it is unusable or a bad certificate, or if the host is unknown only
        because its pin is damaged. `algorithms` are the host key algorithms that were offered.
        """
        policy = _policy(algorithms)
        # For a key that ssh cannot use, such as a short RSA key, judge() says "unknown" before it
        # looks at any line. The host may well be known, so no policy may be asked to accept it.
        if reason := why_unusable(key, policy):
            raise self._refusal(key, Verdict(Status.UNKNOWN, reason))
        # What the host's RevokedHostKeys files say about the key. It counts for every set of keys.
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

    def is_trusted_by_own_keys(self, key: PublicKey, algorithms: Sequence[str]) -> bool:
        """Whether the last set of keys, taken alone, trusts the server's key.

        For an SSHClient, the last set is the client's own keys, as opposed to the injected files.
        """
        evidence = Evidence(self._known[-1], time.time(), _policy(algorithms))
        return judge(key, self.server.identity, evidence).ok

    def _refusal(self, key: PublicKey, verdict: Verdict) -> RefusedHostKey:
        """Return the BadHostKeyException for a refused key, with the reason and the deciding line.

        paramiko's exception needs an expected key. That is the line's, or else the server's own.
        """
        reason, expected = verdict.reason, key
        if entry := verdict.entry:
            place = "a key added in memory" if is_pinned_in_code(entry) else entry.place
            reason += f" ({place})"
            expected = entry.key
        return RefusedHostKey(
            self.server.hostname, as_paramiko_key(key), as_paramiko_key(expected), reason
        )


def _policy(algorithms: Sequence[str]) -> Policy:
    """Return ssh's default Policy, extended to read the key types of the offered `algorithms`.

    If a transport offers a type that ssh has dropped, such as DSA, pins of that type must count.
    """
    default = Policy()
    return default._replace(key_types=default.key_types.union(map(key_name, algorithms)))


def _keys_that_count(server: ServerName, known: KnownHosts) -> KnownHosts:
    """Return the entries to judge the server by: those of `known`, with two rules from paramiko.

    First, a key that the program pinned in code outranks the files. Wildcards, CAs and the files'
    other keys of its type are then left out, so `* KEY` cannot let another key in. Revocations
    stay.

    Second, a pin under paramiko's name for the server, such as `[web]:22`, counts as one under
    ssh's name, `web`. It does so only if it is in code, or if ssh's name has no key.
    """
    name = server.identity.name
    matching = [entry for spelling in server.spellings for entry in known.lookup(spelling)]
    usable = set(matching).difference(_hashed_with_capitals(server, known))
    # The entries that name the server without a wildcard, each rewritten to have ssh's name.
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
    # If ssh's name has keys, the lines under paramiko's name can only revoke.
    added = _revocations(outright) if known.trusting(name) else outright
    return KnownHosts(entries=[*known.entries, *added]) if added else known


def _hashed_with_capitals(server: ServerName, known: KnownHosts) -> list[Entry]:
    """Return the files' pins for the server whose name was hashed with capital letters in it.

    paramiko hashes `Web` as it is given, and so finds such a line. ssh hashes `web`, and never
    does.
    """
    name = server.paramiko_name
    if name == ascii_lower(name):
        return []
    return [
        entry
        for entry in known.lookup(name)
        if is_hashed(entry.hosts) and not entry.marker and not is_pinned_in_code(entry)
    ]


def _revocations(entries: list[Entry]) -> list[Entry]:
    """Return the `@revoked` lines among the entries."""
    return [entry for entry in entries if entry.marker == REVOKED]
