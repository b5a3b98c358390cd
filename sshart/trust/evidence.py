"""Everything that a verdict rests on. `ssh_config/host_evidence.py` gathers it."""

from collections.abc import Mapping
from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.key import PublicKey
from sshart.keys.lines import next_field, read_key
from sshart.keys.types import (
    DSA,
    ECDSA,
    ECDSA_SK,
    ED25519,
    ED25519_SK,
    KEY_TYPES,
    MIN_RSA_BITS,
    certificate_name,
)
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.names import DEFAULT_PORT, is_hashed, lookup_name, split_name
from sshart.text import ascii_lower

# The oldest release of ssh whose rules are followed. With an older one, a verdict is given only
# where neither a certificate nor the order of key types can decide it.
OLDEST_RELEASE = (8, 0)

_KEY_TYPES = frozenset(key_type.name for key_type in KEY_TYPES if key_type is not DSA)
_PLAIN_ALGORITHMS = (
    *(key_type.name for key_type in (ED25519, *ECDSA.values(), ED25519_SK, ECDSA_SK)),
    "rsa-sha2-512",
    "rsa-sha2-256",
)


class Policy(NamedTuple):
    """What ssh_config and the release of ssh add to the files. The defaults are 10.5's."""

    release: tuple[int, int] = (10, 5)
    key_types: frozenset[str] = _KEY_TYPES
    host_key_algorithms: tuple[str, ...] = (
        *map(certificate_name, _PLAIN_ALGORITHMS),
        *_PLAIN_ALGORITHMS,
    )
    # False where HostKeyAlgorithms is a plain list or, before 8.2, is set at all.
    asks_for_pinned_first: bool = True
    ca_signatures: tuple[str, ...] = (*_PLAIN_ALGORITHMS, ECDSA_SK.algorithms[1])
    min_rsa_bits: int = MIN_RSA_BITS
    # Empty where they are not known, and then any will do.
    key_exchanges: tuple[str, ...] = ()
    ciphers: tuple[str, ...] = ()
    macs: tuple[str, ...] = ()
    # CheckHostIP, and NoHostAuthenticationForLocalhost.
    checks_address: bool = False
    trusts_localhost: bool = False
    # An option by which ssh may accept a key that the files do not, such as VerifyHostKeyDNS.
    other_way: str = ""

    def reads(self, key: PublicKey) -> bool:
        """Whether this ssh has the key's type. It skips known_hosts lines of any other type."""
        signer = key.certificate.authority if key.certificate else key
        return key.type.name in self.key_types and signer.type.name in self.key_types


class Identity(NamedTuple):
    """Who ssh believes it is talking to. Like ssh, it looks its names up in lower case."""

    host: str
    port: int = DEFAULT_PORT
    alias: str | None = None
    # The IP address that answered; None through a proxy.
    address: str | None = None

    @classmethod
    def named(cls, name: str) -> "Identity":
        """From `host` or `[host]:port`."""
        return cls(*split_name(name))

    @property
    def name(self) -> str:
        """The name that ssh looks up in known_hosts first."""
        return self.principal if self.alias else lookup_name(self.principal, self.port)

    @property
    def names(self) -> list[str]:
        """Every name that ssh may look up: with no entry for the port, it tries the bare name."""
        return list(dict.fromkeys([self.name, self.principal]))

    @property
    def principal(self) -> str:
        """The name that the host's certificate must have."""
        name = self.alias or self.host
        # An edit lets a hashed host field stand in for its unknown name, and base64 has a case.
        return name if is_hashed(name) else ascii_lower(name)


class RevocationList(NamedTuple):
    """A file of RevokedHostKeys."""

    file: str
    # The plain keys' blobs.
    keys: frozenset[bytes] = frozenset()
    # Why ssh cannot read it, and so refuses every key.
    fault: str = ""

    @classmethod
    def parse(cls, file: str, text: str, policy: Policy) -> "RevocationList":
        """A list of keys, one a line (sshkey_in_file in authfile.c)."""
        keys = set()
        for number, line in enumerate(text.split("\n"), 1):
            line = line.partition("\0")[0].lstrip(" \t")
            if not line or line.startswith("#"):
                continue
            try:
                key = read_key(*next_field(line))[0]
                if not policy.reads(key):
                    raise KeyFormatError(Cause.UNKNOWN_TYPE, "this ssh lacks the key's type")
                keys.add(key.blob)
            except KeyFormatError as error:
                if error.cause is not Cause.SHORT_RSA:  # the one bad line that ssh passes over
                    return cls(file, frozenset(keys), f"{file}:{number}: {error}")
        return cls(file, frozenset(keys))


class Evidence(NamedTuple):
    """All that ssh goes by when it judges a host key."""

    known_hosts: KnownHosts
    # Seconds since 1970.
    now: float
    policy: Policy = Policy()
    revoked: tuple[RevocationList, ...] = ()
    # What KnownHostsCommand printed, by the name that it was asked about.
    commanded: Mapping[str, KnownHosts] = {}
    # Why ssh gives up before it has judged the key, as when that command fails.
    obstacle: str = ""
    # What ssh would know but sshart could not find out. It makes the verdict "cannot tell".
    gap: str = ""
    # What KnownHostsCommand printed for CheckHostIP. The address may be spelt just like the name.
    commanded_for_address: Mapping[str, KnownHosts] = {}
