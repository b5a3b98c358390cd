"""Keys in DER, which is also what a PEM file holds, as public keys of the cryptography package."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.serialization import load_der_private_key, load_der_public_key

from sshart.causes import Cause
from sshart.errors import KeyFormatError

_SCALAR_SIZES = (32, 48, 66)


@asn1.sequence
class _EcPrivateKey:
    """RFC 5915."""

    version: int
    scalar: bytes
    curve: Annotated[asn1.TLV, asn1.Explicit(0)]
    point: Annotated[asn1.BitString | None, asn1.Explicit(1)]


@asn1.sequence
class _InnerEcPrivateKey:
    """The same inside PKCS #8, which names the curve itself."""

    version: int
    scalar: bytes
    point: Annotated[asn1.BitString | None, asn1.Explicit(1)]


@asn1.sequence
class _PrivateKeyInfo:
    """PKCS #8."""

    version: int
    algorithm: asn1.TLV
    key: bytes


@asn1.sequence
class _Signed:
    """The outside of an X.509 certificate."""

    body: asn1.TLV
    algorithm: asn1.TLV
    signature: asn1.BitString


def load_der(data: bytes) -> Any:
    """The public half of a private or public key; None if the data is neither."""
    try:
        with warnings.catch_warnings(action="ignore"):  # that DSA is deprecated
            with suppress(ValueError, InternalError):
                return load_der_public_key(data)
            for spelling in _spellings(data):
                with suppress(ValueError, InternalError):
                    # The private numbers are never used, and testing primes can take seconds.
                    key = load_der_private_key(spelling, None, unsafe_skip_rsa_key_validation=True)
                    return key.public_key()
    except TypeError:  # it wants a password
        raise KeyFormatError(Cause.ENCRYPTED) from None
    except UnsupportedAlgorithm:
        raise KeyFormatError(Cause.FOREIGN_KIND) from None
    with suppress(ValueError):
        asn1.decode_der(_Signed, data)
        raise KeyFormatError(Cause.X509)
    return None


def _spellings(data: bytes) -> Iterator[bytes]:
    """The private key, and then with its scalar at the full size of each curve.

    Old OpenSSL and LibreSSL drop a scalar's leading zeros, which half of all P-521 keys have, and
    Java may add one. ssh-keygen reads both, and cryptography neither.
    """
    yield data
    yield from _resized(data)
    with suppress(ValueError):
        info = asn1.decode_der(_PrivateKeyInfo, data)
        for key in _resized(info.key):
            info.key = key
            yield asn1.encode_der(info)


def _resized(data: bytes) -> Iterator[bytes]:
    for form in (_EcPrivateKey, _InnerEcPrivateKey):
        with suppress(ValueError):
            key: Any = asn1.decode_der(form, data)
            scalar = key.scalar.lstrip(b"\0")
            for size in _SCALAR_SIZES:
                key.scalar = scalar.rjust(size, b"\0")
                yield asn1.encode_der(key)
