"""Checking SSH signatures, for certificates and for a server's proof that it holds its key."""

from base64 import urlsafe_b64encode
from collections.abc import Callable

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from sshart.errors import KeyFormatError
from sshart.fingerprint import Fingerprint
from sshart.keys import types
from sshart.keys.key import PublicKey
from sshart.keys.wire import Reader
from sshart.text import from_bytes

_RSA_HASHES = {
    "ssh-rsa": hashes.SHA1(),
    "rsa-sha2-256": hashes.SHA256(),
    "rsa-sha2-512": hashes.SHA512(),
}
_ECDSA_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}
_COMPOSITE_PREFIX = b"CompositeAlgorithmSignatures2025"
_COMPOSITE_LABEL = b"COMPSIG-MLDSA44-Ed25519-SHA512"
_MLDSA44_SIGNATURE_SIZE = 2420
# ssh_ecdsa_sk_verify takes this name for a signature too. No CA may sign a host's key with it.
_WEBAUTHN_CERTIFICATE = "webauthn-sk-ecdsa-sha2-nistp256-cert-v01@openssh.com"
# Flags in a WebAuthn signature.
_HAS_ATTESTED_DATA = 0x40
_HAS_EXTENSIONS = 0x80


def verify(key: PublicKey, signature: bytes, message: bytes) -> str | None:
    """The signature's algorithm if `key` signed `message`, or None."""
    reader = Reader(signature)
    try:
        algorithm = from_bytes(reader.cstring())
        is_alias = key.type is types.ECDSA_SK and algorithm == _WEBAUTHN_CERTIFICATE
        if algorithm not in key.type.algorithms and not is_alias:
            return None
        value = reader.string()
        if key.type in (types.ECDSA_SK, types.ED25519_SK):
            message = _as_security_key_signs(key, algorithm, reader, message)
        reader.finish()
        _VERIFIERS[key.type.label.removesuffix("-SK")](key, algorithm, value, message)
    except (InvalidSignature, KeyFormatError, ValueError):
        return None
    except UnsupportedAlgorithm:
        raise KeyFormatError(f"this build of cryptography cannot check {key.type.name}") from None
    return algorithm


def load_rsa(key: PublicKey) -> rsa.RSAPublicKey:
    """An RSA key as a key of the cryptography package."""
    fields = key.fields()
    return rsa.RSAPublicNumbers(fields.number(), fields.number()).public_key()


def _verify_rsa(key: PublicKey, algorithm: str, value: bytes, message: bytes) -> None:
    # Some signers drop leading zeros, and ssh_rsa_verify puts them back.
    value = value.rjust((key.bits + 7) // 8, b"\0")
    load_rsa(key).verify(value, message, padding.PKCS1v15(), _RSA_HASHES[algorithm])


def _verify_dsa(key: PublicKey, _: str, value: bytes, message: bytes) -> None:
    """FIPS 186-4, 4.7. Written out because cryptography is dropping DSA; old devices keep it."""
    fields = key.fields()
    p, q, g, y = (fields.number() for _ in range(4))
    r, s = int.from_bytes(value[:20]), int.from_bytes(value[20:])
    if len(value) != 40 or q.bit_length() != 160 or not (0 < r < q and 0 < s < q):
        raise InvalidSignature
    digest = int.from_bytes(Fingerprint.of(message, "sha1").digest)
    inverse = pow(s, -1, q)
    if pow(g, digest * inverse % q, p) * pow(y, r * inverse % q, p) % p % q != r:
        raise InvalidSignature


def _verify_ecdsa(key: PublicKey, _: str, value: bytes, message: bytes) -> None:
    fields, numbers = key.fields(), Reader(value)
    fields.string()  # the curve's name
    encoded = encode_dss_signature(numbers.number(), numbers.number())
    numbers.finish()
    point = types.point_loader(key.bits)(fields.string())
    point.verify(encoded, message, ec.ECDSA(_ECDSA_HASHES[key.bits]))


def _verify_ed25519(key: PublicKey, _: str, value: bytes, message: bytes) -> None:
    point = key.fields().string()[-types.ED25519_SIZE :]
    ed25519.Ed25519PublicKey.from_public_bytes(point).verify(value, message)


def _verify_composite(key: PublicKey, algorithm: str, value: bytes, message: bytes) -> None:
    digest = Fingerprint.of(message, "sha512").digest
    signed = _COMPOSITE_PREFIX + _COMPOSITE_LABEL + b"\0" + digest
    half = mldsa.MLDSA44PublicKey.from_public_bytes(key.fields().string()[: types.MLDSA44_SIZE])
    half.verify(value[:_MLDSA44_SIGNATURE_SIZE], signed, _COMPOSITE_LABEL)
    _verify_ed25519(key, algorithm, value[_MLDSA44_SIGNATURE_SIZE:], signed)


def _as_security_key_signs(key: PublicKey, algorithm: str, rest: Reader, message: bytes) -> bytes:
    """What a FIDO token signs in place of the message (PROTOCOL.u2f)."""
    # The application is the key's last field.
    fields, application = key.fields(), b""
    while not fields.at_end:
        application = fields.string()
    flags_and_counter, extensions = rest.take(5), b""
    if algorithm.startswith("webauthn-"):
        origin, client_data, extensions = rest.cstring(), rest.string(), rest.string()
        challenge = urlsafe_b64encode(message).rstrip(b"=")
        opening = b'{"type":"webauthn.get","challenge":"%s","origin":"%s"' % (challenge, origin)
        flags = flags_and_counter[0] & (_HAS_ATTESTED_DATA | _HAS_EXTENSIONS)
        flags_fit = flags == (_HAS_EXTENSIONS if extensions else 0)
        if b'"' in origin or not flags_fit or not client_data.startswith(opening):
            raise InvalidSignature
        message = client_data
    application_hash, message_hash = Fingerprint.of(application), Fingerprint.of(message)
    return application_hash.digest + flags_and_counter + extensions + message_hash.digest


_VERIFIERS: dict[str, Callable[[PublicKey, str, bytes, bytes], None]] = {
    "RSA": _verify_rsa,
    "DSA": _verify_dsa,
    "ECDSA": _verify_ecdsa,
    "ED25519": _verify_ed25519,
    "MLDSA44-ED25519": _verify_composite,
}
