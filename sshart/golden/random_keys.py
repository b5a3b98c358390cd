"""Public keys of every type from a seed. Nobody holds their private halves."""

from random import Random

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sshart.fast_base64 import b64encode_as_string
from sshart.keys import types
from sshart.keys.key import FOREVER
from sshart.keys.types import KeyType, certificate_name
from sshart.keys.wire import number, string

_RSA_SIZES = (1024, 2047, 2048, 3072, 3072, 4096, 8192, 16384)


def random_line(key_type: KeyType, random: Random, *, certified: bool = False) -> str:
    """`TYPE BASE64`, put together without the decoder that it is meant to test."""
    name = certificate_name(key_type.name) if certified else key_type.name
    fields = random_fields(key_type, random)
    blob = string(name.encode()) + (_certify(name, fields, random) if certified else fields)
    return f"{name} {b64encode_as_string(blob)}"


def random_fields(key_type: KeyType, random: Random, rsa_bits: int | None = None) -> bytes:
    """The part of a key's blob that follows the name of its type."""

    def odd(bits: int) -> bytes:
        """An odd number of exactly that many bits."""
        return number(random.getrandbits(bits) | (1 << (bits - 1)) | 1)

    match key_type.label:
        case "RSA":
            exponent = random.choice((65537, 65537, 35, 3))
            return number(exponent) + odd(rsa_bits or random.choice(_RSA_SIZES))
        case "DSA":
            return odd(1024) + odd(160) + odd(1023) + odd(1020)
        case "ECDSA":
            return _point(int(key_type.name[-3:]), random)
        case "ECDSA-SK":
            return _point(256, random) + string(b"ssh:")
        case "ED25519":
            return string(random.randbytes(types.ED25519_SIZE))
        case "ED25519-SK":
            return string(random.randbytes(types.ED25519_SIZE)) + string(b"ssh:")
        case _:
            return string(random.randbytes(types.MLDSA44_SIZE + types.ED25519_SIZE))


def _point(bits: int, random: Random) -> bytes:
    key = ec.derive_private_key(random.getrandbits(bits - 2) + 1, types.curve_of(bits))
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return string(b"nistp%d" % bits) + string(point)


def _certify(name: str, fields: bytes, random: Random) -> bytes:
    authority = Ed25519PrivateKey.from_private_bytes(random.randbytes(32))
    algorithm = string(types.ED25519.name.encode())
    body = b"".join(
        [
            string(random.randbytes(32)),
            fields,
            random.randbytes(8),  # the serial
            random.choice((1, 2)).to_bytes(4),
            string(b"random"),
            string(string(b"host.example.org")),
            bytes(8) + FOREVER.to_bytes(8),
            string(b"") * 3,  # options, extensions, reserved
            string(algorithm + string(authority.public_key().public_bytes_raw())),
        ]
    )
    return body + string(algorithm + string(authority.sign(string(name.encode()) + body)))
