"""Public keys and certificates as values."""

from typing import NamedTuple

from sshart.art.picture import Picture, draw_fingerprint
from sshart.art.styles import StyleName, style_named
from sshart.fast_base64 import b64encode_as_string
from sshart.fingerprint import AnyHashName, Fingerprint
from sshart.keys.types import KeyType, certificate_name
from sshart.keys.wire import Reader
from sshart.value import Value

FOREVER = 2**64 - 1

# `from_fields(Record, values)` makes a named tuple in half its constructor's time. It is used
# for the records that each line of a large file needs.
from_fields = tuple.__new__


class Certificate(NamedTuple):
    """The fields of a certificate whose signature has been checked."""

    kind: str  # "user" or "host"
    serial: int
    key_id: str
    principals: tuple[str, ...]
    valid_after: int
    valid_before: int
    critical_options: tuple[tuple[str, str], ...]
    extensions: tuple[tuple[str, str], ...]
    authority: "PublicKey"
    signature_algorithm: str
    blob: bytes
    # The data of each critical option and then of each extension, as it is encoded.
    option_data: tuple[bytes, ...] = ()


class PublicKey(Value):
    """A key that OpenSSH would accept, perhaps with a certificate."""

    __slots__ = _fields = ("type", "bits", "blob", "certificate")
    type: KeyType
    bits: int
    # The plain key, encoded afresh, even for a certificate: equal keys have equal blobs.
    blob: bytes
    certificate: Certificate | None

    def __init__(
        self, type: KeyType, bits: int, blob: bytes, certificate: Certificate | None = None
    ) -> None:
        _set_type(self, type)
        _set_bits(self, bits)
        _set_blob(self, blob)
        _set_certificate(self, certificate)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PublicKey):
            return self.blob == other.blob and self.certificate == other.certificate
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self.blob)

    @property
    def name(self) -> str:
        """As in a .pub file: `ssh-ed25519`."""
        return certificate_name(self.type.name) if self.certificate else self.type.name

    @property
    def label(self) -> str:
        """As ssh-keygen lists it: `ED25519`, `RSA-CERT`."""
        return self.type.label + "-CERT" if self.certificate else self.type.label

    @property
    def title(self) -> str:
        """As above its picture: `ED25519 256`."""
        return f"{self.label} {self.bits}"

    @property
    def described(self) -> str:
        """As a message names it: `ED25519 key SHA256:...`."""
        return f"{self.label} key {self.fingerprint()}"

    def fingerprint(self, hash: AnyHashName = "sha256") -> Fingerprint:
        """The fingerprint of the plain key, as ssh-keygen gives it for a certificate too."""
        return Fingerprint.of(self.blob, hash)

    def randomart(self, hash: AnyHashName | None = None, style: StyleName = "openssh") -> Picture:
        """The picture of `ssh-keygen -lv`. The hash is by default the style's own."""
        fingerprint = self.fingerprint(hash or style_named(style).default_hash)
        return draw_fingerprint(fingerprint, self.title, style)

    def plain(self) -> "PublicKey":
        """The key without its certificate."""
        return PublicKey(self.type, self.bits, self.blob) if self.certificate else self

    def fields(self) -> Reader:
        """A reader at the key's first field."""
        reader = Reader(self.blob)
        reader.string()
        return reader

    def __str__(self) -> str:
        """As in a .pub file, without a comment."""
        blob = self.certificate.blob if self.certificate else self.blob
        return f"{self.name} {b64encode_as_string(blob)}"

    def __repr__(self) -> str:
        return f"<PublicKey {self.title} {self.fingerprint()}>"


# Each line of a large file makes a key, and a slot's own setter is the quickest way to fill it.
_set_type, _set_bits, _set_blob, _set_certificate = (
    vars(PublicKey)[name].__set__ for name in PublicKey._fields
)


def format_time(seconds: int) -> str:
    """A certificate's time in ISO 8601, or `forever` past the year 9999."""
    from datetime import UTC, datetime, timedelta

    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return "forever"
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
