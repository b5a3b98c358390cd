import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from sshart import Fingerprint, InputError, compare, parse_claim
from tests.support import fresh_key, sshart, write

STRANGER = fresh_key(1)


@pytest.mark.parametrize("format", ["TraditionalOpenSSL", "PKCS8", "OpenSSH"])
def test_a_key_that_aws_made_matches_its_ec2_fingerprint(format):
    private = rsa.generate_private_key(65537, 1024)
    der = private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    pem = private.private_bytes(Encoding.PEM, getattr(PrivateFormat, format), NoEncryption())
    shown = hashlib.sha1(der).digest().hex(":")
    result = compare(pem.decode(), shown)
    assert (result.verdict, "AWS made" in result.note) == ("match", True)
    answer = json.dumps({"KeyFingerprint": shown, "KeyMaterial": pem.decode()})
    assert compare(answer, shown).verdict == "match"
    assert compare(pem.decode(), ":".join(["ab"] * 20)).verdict == "mismatch"


@pytest.mark.parametrize("format", [PrivateFormat.PKCS8, PrivateFormat.OpenSSH])
@pytest.mark.parametrize(
    "private",
    [
        ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32))),
        *(ec.derive_private_key(7**90, curve()) for curve in (ec.SECP256R1, ec.SECP521R1)),
    ],
    ids=["ed25519", "p256", "p521"],
)
def test_no_part_of_a_private_key_becomes_a_fingerprint(private, format):
    rows = private.private_bytes(Encoding.PEM, format, NoEncryption()).decode().splitlines()
    for joint in ("\n", " ", "\\n", "\nrsa: ", "\n\n", ""):
        for kept in (rows, rows[1:], rows[:-1], rows[1:-1]):
            claim = parse_claim(f"{STRANGER}\ned25519 key fingerprint: {joint.join(kept)}\n")
            assert not [item for item in claim.items if isinstance(item.value, Fingerprint)]


def test_a_secret_as_long_as_a_digest_is_not_one():
    seed = base64.b64encode(hashlib.sha256(b"seed").digest()).decode()
    with pytest.raises(InputError):
        parse_claim(f"name: web\ned25519_private_key: {seed}\n")


@pytest.mark.parametrize("size", [20, 32])
def test_a_last_row_as_long_as_a_digest_is_not_one(size):
    body = base64.b64encode(hashlib.shake_128(b"secret").digest(96 + size)).decode()
    claim = parse_claim(f"{STRANGER}\n{body[:64]}\n{body[64:128]}\n{body[128:]}\n")
    assert len(claim.items) == 1


SECRET = hashlib.sha256(b"secret").digest()


@pytest.mark.parametrize("word", [base64.b64encode(SECRET).decode()[:43], SECRET.hex()])
@pytest.mark.parametrize("form", ["text", "json"])
def test_an_unlabelled_word_is_never_shown(keyring, servers, tmp_path, word, form):
    server, pair = servers.sshd(keyring()), keyring()
    rest = f"Log in to the panel, which you will find at the usual address, as root.\n\n{'-' * 40}"
    spellings = [word, base64.b64encode(SECRET).decode()[:20], SECRET.hex()[:20]]
    for first in ("Hi,", f"Ours is {pair.fingerprint()}", f"Ours is {STRANGER}"):
        mail = write(tmp_path / "mail", first, rest, f"Then type {word}", "Bye")
        for command in (
            ["check", "-F", "none", server, "--expect", mail],
            ["compare", mail, f"web {pair.public}"],
            ["compare", STRANGER, mail],
        ):
            result = sshart(*command, "--format", form)
            assert not any(each in result.out + result.err for each in spellings), result
