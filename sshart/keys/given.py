"""A key in whatever form a program has it: text, bytes, a file, or another library's object."""

import os
import re
from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

from sshart.errors import KeyFormatError
from sshart.fast_base64 import b64decode
from sshart.keys.decode import decode_key
from sshart.keys.entries import only_key, parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.load import read_block, read_keys
from sshart.text import Block, from_bytes


@runtime_checkable
class ParamikoKey(Protocol):
    """A paramiko.PKey, recognised without importing paramiko."""

    def asbytes(self) -> bytes:
        """The plain key's blob."""


@runtime_checkable
class CryptographyKey(Protocol):
    """A public key or an SSH certificate of cryptography's."""

    @property
    def public_bytes(self) -> Callable[..., bytes]:
        """The method that encodes it. A certificate's takes no arguments."""


@runtime_checkable
class CryptographyPrivateKey(Protocol):
    """A private key of cryptography's."""

    def public_key(self) -> CryptographyKey:
        """Its public half."""


KeyLike: TypeAlias = (
    PublicKey
    | str
    | bytes
    | os.PathLike[str]
    | ParamikoKey
    | CryptographyKey
    | CryptographyPrivateKey
)


def parse_key(key: KeyLike) -> PublicKey:
    """The one key in a text, in bytes, in the file at a Path, or in another library's object."""
    if isinstance(key, PublicKey):
        return key
    if isinstance(key, str):
        return _from_text(key)
    if isinstance(key, os.PathLike):
        return only_key(read_keys(key))
    if isinstance(key, bytes):
        return _from_bytes(key)
    if isinstance(key, ParamikoKey):
        certificate = getattr(key, "public_blob", None)
        return decode_key(certificate.key_blob if certificate else key.asbytes())
    if isinstance(key, CryptographyKey):
        return _from_cryptography(key)
    if isinstance(key, CryptographyPrivateKey):
        return _from_cryptography(key.public_key())
    raise TypeError(
        "a key is a PublicKey, text, bytes, a Path, or a key of paramiko's or cryptography's; "
        f"not {type(key).__name__}"
    )


def _from_text(text: str) -> PublicKey:
    # paramiko's get_base64() gives a key without its type's name.
    if re.fullmatch(r"AAAA(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", text):
        return decode_key(b64decode(text))
    try:
        return only_key(parse_keys(text).in_order())
    except KeyFormatError as error:
        if os.path.isfile(text):
            raise KeyFormatError("a string is a key's text; give a file as a Path") from error
        raise


def _from_bytes(data: bytes) -> PublicKey:
    # A blob starts with the length of its type's name. Anything else is a file's content.
    if data.startswith(b"\0\0\0"):
        return decode_key(data)
    return only_key(read_block(Block("(bytes)", 1, from_bytes(data)), exact=False).in_order())


def _from_cryptography(key: CryptographyKey) -> PublicKey:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, SSHCertificate

    if isinstance(key, SSHCertificate):
        return _from_bytes(key.public_bytes())
    try:
        line = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    except (ValueError, TypeError):
        raise KeyFormatError(f"OpenSSH has no form for a {type(key).__name__}") from None
    return _from_bytes(line)
