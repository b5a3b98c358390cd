import copy
import pickle
from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from sshart import KeyFormatError, decode_key, parse_key
from sshart.keys.containers import from_cryptography
from sshart.keys.wire import number, string
from tests.support import GOLDEN, write
from tests.support.openssh import if_dsa, keygen

SOUND = sorted([*GOLDEN.glob("keys/*.pub"), *GOLDEN.glob("certificates/*.pub")])


def blob_of(path):
    return b64decode(path.read_text().split()[1])


@pytest.mark.parametrize("path", SOUND, ids=lambda path: path.name)
def test_every_truncation_is_a_clean_error(path):
    blob, line = blob_of(path), " ".join(path.read_text().split()[:2])
    assert decode_key(blob) == parse_key(line)
    for length in range(len(blob)):
        with pytest.raises(KeyFormatError):
            decode_key(blob[:length])
    for length in range(len(line)):
        with pytest.raises(KeyFormatError):
            parse_key(line[:length])


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("certificates/*.pub")), ids=lambda p: p.name)
def test_any_change_to_a_certificate_is_caught(path):
    blob = blob_of(path)
    for at in range(0, len(blob), 41):
        with pytest.raises(KeyFormatError):
            decode_key(blob[:at] + bytes([blob[at] ^ 1]) + blob[at + 1 :])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("base64-junk", "not base64"),
        ("base64-unpadded", "incomplete"),
        ("certificate-bad-signature", "signature is false"),
        ("ecdsa-compressed-point", "uncompressed"),
        ("ecdsa-off-curve", "not on the curve"),
        ("ecdsa-wrong-curve-name", "the key is ecdsa-sha2-nistp256"),
        ("ed25519-short", "needs 32"),
        ("rsa-16392", "16,384 bits"),
        ("rsa-768", "768 bits"),
        ("rsa-negative-modulus", "negative"),
        ("trailing-bytes", "extra bytes"),
        ("truncated", "truncated"),
        ("type-mismatch", "the line says"),
        ("unknown-type", "type is not one"),
    ],
)
def test_each_defect_is_named(name, cause):
    with pytest.raises(KeyFormatError, match=cause):
        parse_key((GOLDEN / f"invalid/{name}.pub").read_text())


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa", *if_dsa("dsa")])
def test_certificate_fields(keyring, kind):
    options = ["-n", "ann,bob", "-z", "7", "-V", "20200101Z:20300101Z", "-O", "force-command=ls"]
    pair = keyring.certified(keyring(), keyring(kind, "ca"), *options)
    certificate = parse_key(pair.certificate_path.read_text()).certificate
    assert certificate[:6] == ("user", 7, "test", ("ann", "bob"), 1577836800, 1893456000)
    assert certificate.critical_options == (("force-command", "ls"),)
    assert ("permit-pty", "") in certificate.extensions
    assert str(certificate.authority) == keyring(kind, "ca").public
    with pytest.raises(KeyFormatError, match="signature is false"):
        decode_key(certificate.blob.replace(b"ann", b"eve"))


@pytest.mark.parametrize("counter", [5, 6], ids=["true", "false"])
@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "webauthn"])
def test_a_security_key_as_the_authority(tmp_path, kind, counter):
    is_ed = kind == "ed25519"
    private = (
        ed25519.Ed25519PrivateKey.generate() if is_ed else ec.generate_private_key(ec.SECP256R1())
    )
    plain = from_cryptography(private.public_key())
    algorithm = f"sk-{plain.name}@openssh.com".encode()
    authority = string(algorithm) + plain.blob[4 + len(plain.name) :] + string(b"ssh:")
    name = b"ssh-ed25519-cert-v01@openssh.com"
    body = string(name) + string(bytes(32)) * 2 + bytes(8) + (2).to_bytes(4) + string(b"id")
    body += string(b"") + bytes(16) + string(b"") * 3 + string(authority)
    message, tail = body, b""
    if kind == "webauthn":
        challenge = b64encode(body, b"-_").rstrip(b"=")
        message = b'{"type":"webauthn.get","challenge":"%s","origin":"o"}' % challenge
        algorithm, tail = b"webauthn-" + algorithm, string(b"o") + string(message) + string(b"")
    signed = sha256(b"ssh:").digest() + b"\1" + (5).to_bytes(4) + sha256(message).digest()
    if is_ed:
        value = private.sign(signed)
    else:
        pair = decode_dss_signature(private.sign(signed, ec.ECDSA(hashes.SHA256())))
        value = b"".join(map(number, pair))
    blob = body + string(string(algorithm) + string(value) + b"\1" + counter.to_bytes(4) + tail)
    listed = keygen("-lf", write(tmp_path / "cert", f"{name.decode()} {b64encode(blob).decode()}"))
    assert (listed.code == 0) == (counter == 5)
    if listed.code:
        with pytest.raises(KeyFormatError, match="signature is false"):
            decode_key(blob)
    else:
        assert str(decode_key(blob).fingerprint()) == listed.out.split()[1]


@pytest.mark.parametrize(
    "path",
    [*sorted(GOLDEN.glob("keys/*.pub")), *sorted(GOLDEN.glob("certificates/*.pub"))],
    ids=lambda path: path.name,
)
def test_a_key_equals_its_copy_and_its_pickle(path):
    key = parse_key(path.read_text())
    for twin in (copy.copy(key), copy.deepcopy(key), pickle.loads(pickle.dumps(key))):
        assert (twin, hash(twin)) == (key, hash(key))
        assert twin.type is key.type
