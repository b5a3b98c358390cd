import base64
import hashlib
import json
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from sshart import Fingerprint, InputError, compare, draw, parse_claim, read_claim
from tests.support import GOLDEN, fixture_key, fresh_key, recorded, write
from tests.support.openssh import keygen

KEY = fixture_key("keys/ed25519.pub")
LISTED = recorded("keys/ed25519.pub")
SHA256, MD5 = LISTED.split()[1], recorded("keys/ed25519.pub", "md5").split()[1]
PICTURE = LISTED.partition("\n")[2]
OTHER = recorded("keys/rsa-2048.pub")
LOG = f"""\
[    9.1] cloud-init[812]: ci-info: | eth0 | 0a:1b:2c:3d:4e:5f |
machine-id 0123456789abcdef0123456789abcdef
<14>Jan  1 ec2: -----BEGIN SSH HOST KEY FINGERPRINTS-----
<14>Jan  1 ec2: {OTHER.splitlines()[0]}
<14>Jan  1 ec2: {LISTED.splitlines()[0]}
<14>Jan  1 ec2: -----END SSH HOST KEY FINGERPRINTS-----
"""
TWINS = (
    "fc:94:b0:c1:e5:b0:98:7c:58:43:99:76:97:ee:9f:b7",
    "f1:e9:c0:c1:e5:b0:98:7c:58:43:99:76:97:ee:9f:b7",
)


@pytest.mark.parametrize(
    "claim",
    [
        KEY,
        KEY.split()[1],
        SHA256,
        SHA256[7:] + "=",
        MD5,
        MD5[4:].upper(),
        MD5[4:].replace(":", ""),
        MD5[4:].replace(":", " "),
        LISTED,
        LOG,
        json.dumps({"InstanceId": "i-1", "Output": LOG.replace("\n", "\r\n")}),
        f"ED25519 key fingerprint is {SHA256}.",
        f"ED25519 key fingerprint is: {SHA256}",
        f"host IN SSHFP 4 2 {Fingerprint.parse(SHA256).digest.hex()}",
        f"Hello,\n\n>\xa0\u201c{SHA256}\u201d\n\nAnn",
    ],
)
def test_every_kind_of_claim(claim):
    assert compare(claim, KEY).verdict == compare(KEY, claim).verdict == "match"
    assert compare(claim, fresh_key(1)).verdict == "mismatch"


@pytest.mark.parametrize("other", [KEY, SHA256, PICTURE])
def test_a_picture_never_proves_a_key(other):
    assert compare(PICTURE, other).verdict == "pictures-agree"
    assert compare(OTHER.partition("\n")[2], other).verdict == "mismatch"


@pytest.mark.parametrize("style", ["openssh-6.6", "openssh-6.7", "codingame"])
def test_a_picture_that_names_no_hash(style):
    picture = draw(Fingerprint.parse(MD5), "ED25519 256", style)
    assert compare(picture, KEY).verdict == "pictures-agree"
    assert compare(picture, fresh_key(1)).right.fingerprint.hash == "md5"
    assert compare(fresh_key(1), picture).left.fingerprint.hash == "md5"


def test_equal_pictures_of_different_digests_are_a_mismatch():
    result = compare(*TWINS)
    assert (result.verdict, result.differences) == ("mismatch", [])


@pytest.mark.parametrize(
    "short",
    [
        SHA256[:-1],
        SHA256[:20] + "...",
        SHA256[7:27],
        MD5[:-3],
        MD5[4:-3],
        Fingerprint.parse(SHA256).digest.hex()[:32],
        Fingerprint.parse(SHA256).digest.hex()[:40],
        LOG.replace(SHA256, SHA256[:30]),
    ],
)
def test_a_shortened_fingerprint_is_refused(short):
    with pytest.raises(InputError, match="shortened"):
        compare(short, KEY)


def test_fingerprints_in_different_hashes_are_refused():
    with pytest.raises(InputError, match="different hashes"):
        compare(MD5, SHA256)


def test_lists_that_only_overlap_do_not_match():
    assert compare(f"{KEY}\n{fresh_key(1)}", f"{KEY}\n{fresh_key(2)}").verdict == "mismatch"
    assert compare(f"{KEY}\n{fresh_key(1)}", f"{fresh_key(1)}\n{KEY}").verdict == "match"


def test_a_damaged_key_does_not_make_a_list_match():
    with pytest.raises(InputError, match="truncated"):
        compare(f"{KEY}\n{fresh_key(1)[:-5]}", f"{KEY}\n{fresh_key(2)}")


def test_a_key_and_its_fingerprint_count_once():
    assert compare(f"{LOG}{KEY}", SHA256).note == "the first also names 1 other key"


def test_a_log_from_before_the_host_keys_claims_nothing():
    log = f"Loaded X.509 cert 'kernel key: {'3a' * 20}'\nci-info: | ssh-rsa | {MD5[4:]} |\nlogin:"
    with pytest.raises(InputError, match=r"found no host key|is called a fingerprint"):
        compare(log, KEY)


@pytest.mark.parametrize(
    "private", [ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP256R1())]
)
def test_no_row_of_a_mangled_private_key_is_taken_for_a_fingerprint(private):
    rows = (
        private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        .decode()
        .splitlines()
    )
    for mangled in (
        "\n".join(rows[:-1]),
        "\n".join(rows[1:-1]),
        "\nlog: ".join(rows),
    ):
        with pytest.raises(InputError):
            compare(mangled, KEY)


@pytest.mark.parametrize("filler", ["-", "1", "a:", "aa:", "\\", " 256 ", "x", "md5:", "(A"])
def test_a_line_at_the_limit_is_got_through(filler):
    with pytest.raises(InputError):
        compare("256 " + filler * (1_000_000 // len(filler)), KEY)


def test_a_certificate_is_its_key():
    certificate = (GOLDEN / "certificates/ed25519-host.pub").read_text()
    assert compare(certificate, recorded("certificates/ed25519-host.pub")).verdict == "match"


def test_ec2_spelling_of_an_imported_rsa_key():
    pem = keygen("-e", "-m", "PKCS8", "-f", GOLDEN / "keys/rsa-2048.pub").out
    der = base64.b64decode("".join(pem.splitlines()[1:-1]))
    result = compare(hashlib.md5(der).digest().hex(":"), fixture_key("keys/rsa-2048.pub"))
    assert result.verdict == "match"
    assert "EC2" in result.note


def test_a_sha1_from_aws_is_explained():
    assert "private key" in compare(":".join(["ab"] * 20), fixture_key("keys/rsa-2048.pub")).note


def test_a_picture_that_lost_its_spaces_is_named():
    with pytest.raises(InputError, match="picture is damaged"):
        compare("\n".join(" ".join(line.split()) for line in PICTURE.splitlines()), KEY)


@pytest.mark.parametrize("filler", [" ", "a", ":RSA", "(1) ", "<a "])
@pytest.mark.parametrize("start", ["{} ", "host,key\nweb,{} ", "<p>{}</p>"])
def test_a_long_run_beside_a_key_is_got_through(start, filler):
    # In quadratic time, each of these would take many minutes.
    with suppress(InputError):
        parse_claim(start.format(SHA256) + filler * (200_000 // len(filler)) + "x\n")


def test_a_saved_claim_may_be_one_long_line(tmp_path):
    answer = json.dumps({"Output": "[    1.0] booting\n" * 70_000 + LOG})
    assert len(answer) > 2**20
    assert compare(read_claim(write(tmp_path / "answer", answer)), KEY).verdict == "match"
