"""The key blob decoder (sshkey_from_blob and cert_parse in sshkey.c)."""

from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys import wire
from sshart.keys.key import Certificate, PublicKey
from sshart.keys.types import BY_NAME, ED25519, ED25519_SIZE, KEY_TYPES
from sshart.keys.wire import Reader
from sshart.text import from_bytes

MAX_PRINCIPALS = 256

_BY_WIRE_NAME = {name.encode(): found for name, found in BY_NAME.items()}
_WIRE_NAMES = {key_type.name: wire.string(key_type.name.encode()) for key_type in KEY_TYPES}
_CERTIFICATE_KINDS = {1: "user", 2: "host"}
_ALL_BUT_THE_POINT = slice(-ED25519_SIZE)
_ED25519_HEAD = _WIRE_NAMES[ED25519.name] + ED25519_SIZE.to_bytes(4)


class _EncodedOption(NamedTuple):
    """A certificate's critical option or extension."""

    name: bytes
    data: bytes

    @property
    def value(self) -> bytes:
        """OpenSSH's own options wrap their value in a second string; others may hold anything."""
        inner = self.data[4:]
        return inner if self.data == wire.string(inner) else self.data


def decode_key(blob: bytes, allow_certificate: bool = True) -> PublicKey:
    """A key or certificate from its wire form. Raises KeyFormatError where OpenSSH rejects it."""
    # Any 32 bytes are an Ed25519 key, so the commonest blob needs no reader.
    if blob[_ALL_BUT_THE_POINT] == _ED25519_HEAD:
        return PublicKey(ED25519, 256, blob)
    reader = Reader(blob)
    found = _BY_WIRE_NAME.get(reader.cstring())
    if found is None:
        raise KeyFormatError(Cause.UNKNOWN_TYPE)
    key_type, certified = found
    if certified:
        if not allow_certificate:
            raise KeyFormatError("it is itself a certificate")
        reader.string()  # the nonce
    bits, fields = key_type.read_fields(reader)
    certificate = _read_certificate(reader) if certified else None
    reader.finish()
    return PublicKey(key_type, bits, _WIRE_NAMES[key_type.name] + fields, certificate)


def _read_certificate(reader: Reader) -> Certificate:
    from sshart.keys.signatures import verify

    serial = reader.unsigned(8)
    kind = _CERTIFICATE_KINDS.get(reader.unsigned(4))
    key_id = from_bytes(reader.cstring())
    principals = _read_principals(Reader(reader.string()))
    valid_after, valid_before = reader.unsigned(8), reader.unsigned(8)
    critical_options = _read_options(Reader(reader.string()))
    extensions = _read_options(Reader(reader.string()))
    reader.string()  # reserved
    authority_blob = reader.string()
    signed = reader.data[: reader.offset]
    signature = reader.string()
    if kind is None:
        raise KeyFormatError("the certificate is for neither a user nor a host")
    try:
        authority = decode_key(authority_blob, allow_certificate=False)
    except KeyFormatError as error:
        raise KeyFormatError(f"the certificate's CA key is invalid: {error}") from None
    algorithm = verify(authority, signature, signed)
    if algorithm is None:
        raise KeyFormatError("the certificate's signature is false")
    return Certificate(
        kind=kind,
        serial=serial,
        key_id=key_id,
        principals=principals,
        valid_after=valid_after,
        valid_before=valid_before,
        critical_options=_as_text(critical_options),
        extensions=_as_text(extensions),
        authority=authority,
        signature_algorithm=algorithm,
        blob=reader.data,
        option_data=tuple(option.data for option in critical_options + extensions),
    )


def _read_principals(reader: Reader) -> tuple[str, ...]:
    principals: list[str] = []
    while not reader.at_end:
        if len(principals) == MAX_PRINCIPALS:
            raise KeyFormatError(f"the certificate has more than {MAX_PRINCIPALS} principals")
        principals.append(from_bytes(reader.cstring()))
    return tuple(principals)


def _read_options(reader: Reader) -> list[_EncodedOption]:
    options = []
    while not reader.at_end:
        options.append(_EncodedOption(name=reader.string(), data=reader.string()))
    return options


def _as_text(options: list[_EncodedOption]) -> tuple[tuple[str, str], ...]:
    return tuple((from_bytes(option.name), from_bytes(option.value)) for option in options)
