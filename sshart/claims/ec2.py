"""The fingerprints that Amazon EC2 shows for RSA keys, which are not OpenSSH's."""

from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey
from sshart.text import to_bytes


def of_imported_key(key: PublicKey) -> list[Fingerprint]:
    """Return the fingerprint that EC2 shows for an imported RSA key, in a list of one.

    That is the MD5 of the key's DER SubjectPublicKeyInfo. The list is empty if the key's numbers
    are not a valid RSA key.
    """
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    from sshart.keys.signatures import load_rsa

    try:
        der = load_rsa(key).public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    except ValueError:
        return []
    return [Fingerprint.of(der, "md5")]


def of_key_made_by_aws(pem: str) -> Fingerprint | None:
    """Return the fingerprint that EC2 shows for a key pair that AWS made.

    That is the SHA-1 of the private key in PKCS#8. Returns None unless `pem` is an unencrypted
    private key.
    """
    from cryptography.exceptions import InternalError, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as forms

    load = forms.load_ssh_private_key if "OPENSSH" in pem[:40] else forms.load_pem_private_key
    try:
        private = load(to_bytes(pem), None, unsafe_skip_rsa_key_validation=True)
        der = private.private_bytes(
            forms.Encoding.DER, forms.PrivateFormat.PKCS8, forms.NoEncryption()
        )
    except (ValueError, TypeError, InternalError, UnsupportedAlgorithm):
        return None
    return Fingerprint.of(der, "sha1")
