"""The types for a claim: the keys that someone expects, read from whatever they were handed.

A claim may be one fingerprint, a console log, a mail or a known_hosts file. Each key, fingerprint
or randomart picture in it is an item, of the class Claimed.
"""

from enum import Enum, StrEnum
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint, MistypedFingerprint
from sshart.keys.dns_record import SshfpRecord
from sshart.keys.key import PublicKey
from sshart.text import plural


class ClaimKind(StrEnum):
    """The form of a claim's text, which decides the keys that count for a host (docs/claims.md)."""

    # Nothing but keys, or a log whose cloud-init blocks agree.
    BARE = "bare"
    # Records that each name a host.
    NAMED = "named"
    # JSON or YAML that names no host, and in which each key is a whole value.
    API_ANSWER = "api-answer"
    # Prose. Only the wording says whose keys it gives, so a person must read it before they count.
    OTHER = "other"


class Origin(Enum):
    """Where a text came from, as far as its own words show."""

    # Nothing shows that the text came from the server, so it can serve as evidence.
    HANDED_OVER = "handed over"
    # The text only repeats what a server said, as ssh's prompt does, so it proves nothing.
    CONNECTION = "connection"


class Claimed(NamedTuple):
    """One item of a claim: a key, a fingerprint or a picture, with what the text says about it."""

    value: PublicKey | Fingerprint | Picture
    # The key's type and size for the top of its picture, such as `ED25519 256`, if they are known.
    title: str = ""
    # The types that the key may have: three for a mere "ECDSA", none if the text does not say.
    types: tuple[str, ...] = ()
    # Whose key it is, spelt as the host field of a known_hosts line. Only a named claim says so.
    hosts: str = ""
    # Counted from 1. It is 0 for a key that was not read from a text.
    line: int = 0
    # The SHA-1 that EC2 shows for an RSA key that AWS made. It is known only from a private key.
    ec2_fingerprint: Fingerprint | None = None
    # The number that an SSHFP record gives for the key's type.
    sshfp_type: int | None = None
    # Whether a fingerprint was written in hex rather than base64.
    is_hex: bool = False
    # False for a word that looks like a digest, though nothing calls it a fingerprint. Such a word
    # may be a password, so it is shown only if it turns out to match a key.
    is_labelled: bool = True

    @classmethod
    def of(
        cls, value: PublicKey | Fingerprint | Picture, hosts: str = "", line: int = 0
    ) -> "Claimed":
        """Return an item for a key, a fingerprint or a picture. A key gives its title and type."""
        if isinstance(value, PublicKey):
            return cls(value, value.title, (value.type.name,), hosts, line)
        return cls(value, hosts=hosts, line=line)

    @classmethod
    def of_record(cls, record: SshfpRecord, hosts: str = "") -> "Claimed":
        """Return an item for an SSHFP record, with the key types that its number stands for.

        The record must have a whole fingerprint.
        """
        assert record.fingerprint is not None
        types = tuple(kind.name for kind in record.key_types)
        return cls(
            record.fingerprint, types=types, hosts=hosts, sshfp_type=record.algorithm, is_hex=True
        )

    @property
    def identity(self) -> bytes | Fingerprint | Picture:
        """A value for finding repeated items: a key's blob, or the fingerprint or picture itself.

        A certificate has the identity of the key inside it. A key and its own fingerprint have
        different identities; KeyIndex is what connects them.
        """
        return self.value.blob if isinstance(self.value, PublicKey) else self.value


class UnreadablePart(NamedTuple):
    """A part of a text that could not be read, such as a truncated key or a shortened fingerprint.

    It might have been the very key that a server has. So its host gets "cannot tell" where it would
    otherwise get a mismatch.
    """

    error: InputError
    hosts: str = ""
    line: int = 0
    # True for an entry that ssh could not use anyway, such as an Ed448 key in PuTTY's cache.
    is_harmless: bool = False


class Placed(NamedTuple):
    """A key or an unreadable part, with the offsets in the plain text at which it was found."""

    start: int
    end: int
    found: Claimed | UnreadablePart


class Claim(NamedTuple):
    """The keys, fingerprints or pictures of a text, and what the text's form says about them."""

    items: tuple[Claimed, ...]
    kind: ClaimKind = ClaimKind.BARE
    # What messages call the text.
    name: str = "the claim"
    # The parts that could not be read, such as a shortened fingerprint. Each host has at most one.
    doubts: tuple[UnreadablePart, ...] = ()
    source: Origin = Origin.HANDED_OVER
    # Whether the text has anything beside its keys or records: a title, a comment, another field.
    # Those words might mark a key as old, so a host must then have all of its keys to match.
    has_extras: bool = False
    # Whether it is known_hosts, SSHFP or PuTTY's cache, in which a name can only be a host's.
    is_host_file: bool = False
    # In prose, the first line that fits none of the other kinds.
    prose_line: int = 0
    # What warns against the text's keys, such as `says "revoked"`, and on which line. A claim with
    # a warning gives no match.
    warning: str = ""
    warning_line: int = 0
    # The text itself. It may hold a password, so only a terminal is shown any of it.
    text: str = ""

    def __repr__(self) -> str:
        return f"<Claim {self.name!r}: {self.kind}, {plural(len(self.items), 'item')}>"

    @classmethod
    def of(cls, value: PublicKey | Fingerprint | Picture) -> "Claim":
        """Return a claim that consists of one key, fingerprint or picture, and names no host."""
        return cls((Claimed.of(value),))

    @property
    def doubt(self) -> InputError | None:
        """The error for the first unreadable part that might have been the expected key, if any."""
        # A harmless part is one that ssh could not use anyway, such as an Ed448 key.
        return next((part.error for part in self.doubts if not part.is_harmless), None)

    @property
    def why_withheld(self) -> str:
        """Why the claim can give no match, whatever keys a server has. Empty if it can give one.

        Either the text warns against a key, with a word such as "revoked", or it is prose, in which
        only the wording says whose keys they are.
        """
        if self.warning:
            return f"line {self.warning_line} of {self.name} {self.warning}"
        # OTHER is the kind for prose.
        if self.kind is ClaimKind.OTHER:
            return (
                f"line {self.prose_line} of {self.name} is prose, so only a person can tell whose "
                "its keys are"
            )
        return ""

    @property
    def is_mistyped(self) -> bool:
        """Whether a SHA-256 fingerprint in the claim ends in a character that no digest ends in."""
        return any(isinstance(item.value, MistypedFingerprint) for item in self.items)


# The library also exports UnreadablePart under this name.
Doubt = UnreadablePart
