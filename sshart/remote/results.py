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
    key: PublicKey
    # Why the server's proof that it holds the key could not be checked; empty once it has been.
    doubt: str = ""

    @property
    def proved(self) -> bool:
        return not self.doubt


class Failure(NamedTuple):
    cause: str
    hint: str = ""
    # The key that could not be had, by its type's name; None if it is all that were left.
    key_name: str | None = None
    # The server showed a key with a false signature.
    forged: bool = False
    # It showed one that OpenSSH cannot read, or a certificate that its CA did not sign.
    is_invalid: bool = False

    def __str__(self) -> str:
        return f"{self.key_name}: {self.cause}" if self.key_name else self.cause


class ScanStatus(StrEnum):
    OK = "ok"
    FORGED = "forged"
    UNPROVED = "unproved"
    INCOMPLETE = "incomplete"
    UNREACHABLE = "unreachable"


class HostScan(NamedTuple):
    settings: Settings
    keys: tuple[HostKey, ...] = ()
    failures: tuple[Failure, ...] = ()
    offer: Offer = Offer()
    # The IP address that answered; None through a proxy.
    address: str | None = None

    @property
    def target(self) -> Target:
        return self.settings.target

    @property
    def identity(self) -> Identity:
        return self.settings.identity._replace(address=self.address)

    @property
    def name(self) -> str:
        """The name under which ssh files this host in known_hosts."""
        return self.settings.identity.name

    @property
    def status(self) -> ScanStatus:
        if any(failure.forged for failure in self.failures):
            return ScanStatus.FORGED
        if self.failures:
            return ScanStatus.INCOMPLETE if self.keys else ScanStatus.UNREACHABLE
        return ScanStatus.OK if all(key.proved for key in self.keys) else ScanStatus.UNPROVED

    @property
    def proved_keys(self) -> list[PublicKey]:
        """The plain keys that the server has proved to hold, those inside certificates too."""
        return list(dict.fromkeys(found.key.plain() for found in self.keys if found.proved))

    def algorithms_for(self, type_name: str) -> list[str]:
        """Those of the server's by which it shows a key of this type, plain or certified."""
        names = (type_name, certificate_name(type_name))
        return [algorithm for algorithm in self.offer.host_keys if key_name(algorithm) in names]

    def has_dropped(self, key: PublicKey) -> bool:
        """Whether the server no longer lists the key's type. A failed visit proves nothing."""
        return bool(self.offer.host_keys) and not self.algorithms_for(key.type.name)
