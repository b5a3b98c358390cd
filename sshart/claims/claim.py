"""A claim: the keys that someone expects, each with its line and any host."""

from enum import Enum, StrEnum
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint, MistypedFingerprint
from sshart.keys.dns_record import SshfpRecord
from sshart.keys.key import PublicKey
from sshart.text import plural


class ClaimKind(StrEnum):
    """The kind decides which of a claim's keys count for a host. See docs/claims.md."""

    # Nothing but keys, or a log whose cloud-init blocks agree.
    BARE = "bare"
    # Records that each name a host.
    NAMED = "named"
    # JSON or YAML that names no host, and in which each key is a whole value.
    API_ANSWER = "api-answer"
    # Prose. Only its wording says whose its keys are, so it never matches until a person says so.
    OTHER = "other"


class Origin(Enum):
    """Where a text came from, as far as its own words show."""

    # Nothing in the text speaks against it.
    HANDED_OVER = "handed over"
    # A client printed it about the very connection that is in doubt.
    CONNECTION = "connection"


class Claimed(NamedTuple):
    """One key, as fully as the claim tells it."""

    value: PublicKey | Fingerprint | Picture
    title: str = ""
    # The plain types that it may have: three for a mere "ECDSA", none if the text does not say.
    types: tuple[str, ...] = ()
    # As the host field of a known_hosts line. Only the keys of a named claim have one.
    hosts: str = ""
    # Counted from 1. It is 0 for a key that was not read from a text.
    line: int = 0
    # What EC2 shows for a key that it made. Only the private half gives it.
    ec2_fingerprint: Fingerprint | None = None
    # The number that an SSHFP record gives for the key's type.
    sshfp_type: int | None = None
    # Whether a fingerprint was written in hex rather than base64.
    is_hex: bool = False
    # False for a word that only looks like a digest. It may be a password, and is never shown.
    is_labelled: bool = True

    @classmethod
    def of(
        cls, value: PublicKey | Fingerprint | Picture, hosts: str = "", line: int = 0
    ) -> "Claimed":
        """The item for a value. A key brings its own title and type."""
        if isinstance(value, PublicKey):
            return cls(value, value.title, (value.type.name,), hosts, line)
        return cls(value, hosts=hosts, line=line)

    @classmethod
    def of_record(cls, record: SshfpRecord, hosts: str = "") -> "Claimed":
        """The item for an SSHFP record, which must have a whole fingerprint."""
        assert record.fingerprint is not None
        types = tuple(kind.name for kind in record.key_types)
        return cls(
            record.fingerprint, types=types, hosts=hosts, sshfp_type=record.algorithm, is_hex=True
        )

    @property
    def identity(self) -> bytes | Fingerprint | Picture:
        """What two items share if they spell one key in one way. A certificate is its key."""
        return self.value.blob if isinstance(self.value, PublicKey) else self.value


class UnreadablePart(NamedTuple):
    """A part that could not be read, and so might have named any key of its hosts."""

    error: InputError
    hosts: str = ""
    line: int = 0
    # It is a sound key of a type that OpenSSH lacks, so it is none of the keys that matter.
    is_harmless: bool = False


class Placed(NamedTuple):
    """A key or a doubt, and the span of the plain text that it was read from."""

    start: int
    end: int
    found: Claimed | UnreadablePart


class Claim(NamedTuple):
    """The keys, fingerprints or pictures of a text, and what the text's form says about them."""

    items: tuple[Claimed, ...]
    kind: ClaimKind = ClaimKind.BARE
    # What messages call the text.
    name: str = "the claim"
    # For each host, the first shortened fingerprint or damaged key.
    doubts: tuple[UnreadablePart, ...] = ()
    source: Origin = Origin.HANDED_OVER
    # Whether it has anything beside its keys or records: a title, a comment, another field.
    has_extras: bool = False
    # Whether it is known_hosts, SSHFP or PuTTY's cache, in which a name can only be a host's.
    is_host_file: bool = False
    # In prose, the first line that fits none of the other kinds.
    prose_line: int = 0
    # Why it can give no match, and on which line: a struck-out key, or a word such as "revoked".
    warning: str = ""
    warning_line: int = 0
    # The text itself. It may hold a password, so only a terminal is shown any of it.
    text: str = ""

    def __repr__(self) -> str:
        return f"<Claim {self.name!r}: {self.kind}, {plural(len(self.items), 'item')}>"

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture) -> "Claim":
        """The bare claim of one value."""
        return cls((Claimed.of(value),))

    @property
    def doubt(self) -> InputError | None:
        """The first part that could not be read, which might have been the key that was meant."""
        return next((doubt.error for doubt in self.doubts if not doubt.is_harmless), None)

    @property
    def why_withheld(self) -> str:
        """Why the claim can give no match, whatever a server holds. Empty if it can give one."""
        if self.warning:
            return f"line {self.warning_line} of {self.name} {self.warning}"
        if self.kind is ClaimKind.OTHER:
            return (
                f"line {self.prose_line} of {self.name} is prose, so only a person can tell whose "
                "its keys are"
            )
        return ""

    @property
    def is_mistyped(self) -> bool:
        """Whether it has a fingerprint that no key can have."""
        return any(isinstance(item.value, MistypedFingerprint) for item in self.items)


# The library also exports it under this name.
Doubt = UnreadablePart
