"""What a claim is made of: keys, each with its host, its type and its role."""

from enum import Enum
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey

ANY_HOST = "*"


class Role(Enum):
    """Whose key the text says it is. A key of which it says nothing may be a host's."""

    HOST = "host"
    AUTHORITY = "authority"
    USER = "user"
    REVOKED = "revoked"


class Origin(Enum):
    # Nothing in the text speaks against it.
    HANDED_OVER = "handed over"
    CONNECTION = "connection"


class Claimed(NamedTuple):
    """One key, as fully as the claim tells it."""

    value: PublicKey | Fingerprint | Picture
    title: str = ""
    # The plain types that it may have: three for a mere "ECDSA", none if the text does not say.
    types: tuple[str, ...] = ()
    # As the host field of a known_hosts line; empty if it names no host.
    hosts: str = ""
    role: Role = Role.HOST
    # What EC2 shows for a key that it made. Only the private half gives it.
    ec2_fingerprint: Fingerprint | None = None
    # The words that set it apart in a table or list, with commas. They may be hosts or not.
    label: str = ""

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture, hosts: str = "") -> "Claimed":
        if not isinstance(value, PublicKey):
            return cls(value, hosts=hosts)
        is_users = value.certificate and value.certificate.kind == "user"
        role = Role.USER if is_users else Role.HOST
        return cls(value, value.title, (value.type.name,), hosts, role)


class Doubt(NamedTuple):
    """A part that could not be read, and so might have named any key of its hosts."""

    error: InputError
    hosts: str = ""


class Placed(NamedTuple):
    """What was read at an offset of the plain text."""

    at: int
    found: Claimed | Doubt
