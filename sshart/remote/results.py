"""What a scan learns about a host."""

from enum import StrEnum
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.keys.types import certificate_name, key_name
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target
from sshart.trust.evidence import Identity
from sshart.trust.negotiation import Offer


class HostKey(NamedTuple):
    """A key that a server showed."""

    key: PublicKey
    # Why the server's proof that it holds the key could not be checked; empty once it has been.
    doubt: str = ""
    # What to do about the doubt, where ssh will not accept the proof either.
    hint: str = ""

    @property
    def proved(self) -> bool:
        """Whether the server has proved that it holds the private key."""
        return not self.doubt


class Outage(StrEnum):
    """Where the fault lies when nothing at all comes from a server."""

    # The host was asked: it refuses or ignores the connection, or its name does not exist.
    HOST = "host"
    # Its jump host or proxy failed, or did not say that the fault is the host's.
    PROXY = "proxy"
    # This machine has no way to the host's network, or its resolver does not answer.
    NETWORK = "network"


class Failure(NamedTuple):
    """Why one key, or all the keys that were left, could not be had from a server."""

    cause: str
    # What to do about it.
    hint: str = ""
    # The name of the key's type; None if the failure is for all the keys that were left.
    key_name: str | None = None
    # The server showed a key with a false signature.
    forged: bool = False
    # It showed one that OpenSSH cannot read, or a certificate that its CA did not sign.
    is_invalid: bool = False
    # None if something answered, or if no connection was tried.
    outage: Outage | None = None
    # Waiting would not help, as when a jump host's key is refused.
    is_final: bool = False

    def __str__(self) -> str:
        return f"{self.key_name}: {self.cause}" if self.key_name else self.cause


class ScanStatus(StrEnum):
    """How the scan of one host ended."""

    OK = "ok"
    FORGED = "forged"
    UNPROVED = "unproved"
    INCOMPLETE = "incomplete"
    UNREACHABLE = "unreachable"


class HostScan(NamedTuple):
    """The keys that one host showed, and the failures to get others."""

    settings: Settings
    keys: tuple[HostKey, ...] = ()
    failures: tuple[Failure, ...] = ()
    offer: Offer = Offer()
    # The IP address that answered; None through a proxy.
    address: str | None = None

    def __repr__(self) -> str:
        return f"<HostScan {self.target} {self.status}: {len(self.keys)} keys>"

    @property
    def target(self) -> Target:
        """The host as the user named it."""
        return self.settings.target

    @property
    def identity(self) -> Identity:
        """Who ssh would take the host to be, with the address that answered."""
        return self.settings.identity._replace(address=self.address)

    @property
    def name(self) -> str:
        """The name under which ssh files this host in known_hosts."""
        return self.settings.identity.name

    @property
    def status(self) -> ScanStatus:
        """The worst that happened."""
        if any(failure.forged for failure in self.failures):
            return ScanStatus.FORGED
        if self.failures:
            return ScanStatus.INCOMPLETE if self.keys else ScanStatus.UNREACHABLE
        return ScanStatus.OK if all(key.proved for key in self.keys) else ScanStatus.UNPROVED

    @property
    def ok(self) -> bool:
        """Whether the server has shown and proved every key that it lists."""
        return self.status is ScanStatus.OK

    def __bool__(self) -> bool:
        return self.ok

    @property
    def outage(self) -> Outage | None:
        """Where the fault lies, if nothing at all came from the host."""
        if self.offer.host_keys:
            return None
        return next((failure.outage for failure in self.failures), None)

    @property
    def proved_keys(self) -> list[PublicKey]:
        """The plain keys that the server has proved to hold, those inside certificates too."""
        return list(dict.fromkeys(found.key.plain() for found in self.keys if found.proved))

    def algorithms_for(self, type_name: str) -> list[str]:
        """The server's algorithms by which it shows a key of this type, plain or certified."""
        names = (type_name, certificate_name(type_name))
        return [algorithm for algorithm in self.offer.host_keys if key_name(algorithm) in names]

    def has_dropped(self, key: PublicKey) -> bool:
        """Whether the server no longer lists the key's type. A failed scan proves nothing."""
        return bool(self.offer.host_keys) and not self.algorithms_for(key.type.name)
