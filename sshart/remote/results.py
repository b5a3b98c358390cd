"""What a scan learns about a host."""

from enum import StrEnum
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.keys.types import certificate_name
from sshart.keys.types import key_name as key_name
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target


class Offer(NamedTuple):
    """What a server says of itself before any key is exchanged."""

    banner: str = ""
    host_keys: tuple[str, ...] = ()
    key_exchanges: tuple[str, ...] = ()
    ciphers: tuple[str, ...] = ()
    macs: tuple[str, ...] = ()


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

    def lacks(self, key: PublicKey) -> bool:
        """Whether the server surely no longer has this key. A failed fetch proves nothing."""
        if not self.offer.host_keys or any(found.key.blob == key.blob for found in self.keys):
            return False
        listed = {key_name(algorithm) for algorithm in self.offer.host_keys}
        of_its_type = listed & {key.type.name, certificate_name(key.type.name)}
        return of_its_type <= {found.key.name for found in self.keys if found.proved}
