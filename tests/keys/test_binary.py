"""Dropbear's keys, DER, and binary files that are no keys."""

import gzip
import textwrap
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import datetime
from random import Random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from sshart import InputError, KeyEntry, KeyFormatError, parse_keys, read_keys
from sshart.causes import Cause
from sshart.system.files import read_text
from sshart.text import encoding_of
from tests.keys.test_containers import private_key
from tests.support import fresh_key, program, run, sshart, write
from tests.support.openssh import if_dsa, keygen


def read(data, folder):
    (folder / "file").write_bytes(data)
    return list(read_keys(folder / "file"))


def der_of(pem):
    return b64decode("".join(pem.splitlines()[1:-1]))


def dropbear_key(folder, *options):
    made = run(program("dropbearkey"), *options, "-f", folder / "host_key")
    return folder / "host_key", next(line for line in made.out.splitlines() if " AAAA" in line)


@pytest.mark.parametrize("kind", ["ed25519", "rsa -s 1024", "ecdsa -s 256", "ecdsa -s 521"])
def test_a_dropbear_key_shows_as_its_public_line_does(tmp_path, kind):
    path, public = dropbear_key(tmp_path, "-t", *kind.split())
    expected = keygen("-lvf", "-", stdin=" ".join(public.split()[:2])).out
    assert sshart("show", path) == (0, expected, "")
    assert sshart("show", "-", stdin=path.read_bytes()) == (0, expected, "")
    assert sshart("show", "--exact", path)[:2] == keygen("-lvf", path)[:2]


@pytest.mark.parametrize("kind", ["ed25519", "rsa -s 1024"])
def test_no_damage_to_a_dropbear_key_shows_its_secret(tmp_path, kind):
    path, public = dropbear_key(tmp_path, "-t", *kind.split())
    data, size = path.read_bytes(), len(b64decode(public.split()[1]))
    secret = data[19:51] if kind == "ed25519" else data[size + 4 :]
    damaged = [data[:end] for end in range(1, len(data))]
    damaged += [
        data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
        for at in range(24)
        for bit in range(8)
    ]
    for variant in damaged:
        with suppress(InputError):
            for item in read(variant, tmp_path):
                assert not isinstance(item, KeyEntry) or secret[2:10] not in item.key.blob


@pytest.mark.parametrize("kind", ["rsa", "ecdsa", *if_dsa("dsa")])
@pytest.mark.parametrize("form", ["PEM", "PKCS8"])
def test_der_private_and_public(keyring, tmp_path, kind, form):
    path = private_key(keyring, tmp_path, kind, form)
    for pem in (path.read_text(), keygen("-e", "-m", form, "-f", path).out):
        (entry,) = read(der_of(pem), tmp_path)
        assert str(entry.key) == keyring(kind).public


def test_der_keeps_every_byte(tmp_path):
    """Many of these hold a CR, which a text reader would turn into another key."""
    random = Random(1)
    for _ in range(100):
        key = ed25519.Ed25519PrivateKey.from_private_bytes(random.randbytes(32))
        public = key.public_key()
        expected = public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        for der in (
            key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
            public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
        ):
            assert [str(entry.key) for entry in read(der, tmp_path)] == [expected]


def test_der_that_gives_no_key_is_named(tmp_path):
    key, name = ed25519.Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=a")
    times = datetime(2027, 1, 1), datetime(2028, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *times).sign(key, None)
    other = ec.generate_private_key(ec.SECP256K1())
    for data, cause in (
        (certificate.public_bytes(Encoding.DER), Cause.X509),
        (
            key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, BestAvailableEncryption(b"x")),
            Cause.ENCRYPTED,
        ),
        (
            other.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
            Cause.FOREIGN_KIND,
        ),
    ):
        assert [problem.kind for problem in read(data, tmp_path)] == [cause]


def tagged(tag, *parts):
    value = b"".join(parts)
    return bytes([tag, *([0x81] if len(value) > 127 else []), len(value)]) + value


@pytest.mark.parametrize("has_point", [True, False])
@pytest.mark.parametrize("form", ["EC PRIVATE KEY", "PRIVATE KEY"])
@pytest.mark.parametrize(
    ("curve", "oid", "size"),
    [
        (ec.SECP521R1(), "2b81040023", 65),
        (ec.SECP521R1(), "2b81040023", 64),
        (ec.SECP384R1(), "2b81040022", 47),
        (ec.SECP256R1(), "2a8648ce3d030107", 31),
        (ec.SECP256R1(), "2a8648ce3d030107", 33),
    ],
)
def test_a_scalar_of_another_size_reads_as_in_ssh_keygen(
    tmp_path, has_point, form, curve, oid, size
):
    scalar = int.from_bytes(Random(size).randbytes(min(size, curve.key_size // 8)))
    public = ec.derive_private_key(scalar, curve).public_key()
    point = public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    head = tagged(2, b"\1") + tagged(4, scalar.to_bytes(size))
    named, tail = tagged(6, bytes.fromhex(oid)), tagged(0xA1, tagged(3, b"\0", point)) * has_point
    der = tagged(0x30, head, tagged(0xA0, named), tail)
    if form == "PRIVATE KEY":
        algorithm = tagged(0x30, tagged(6, bytes.fromhex("2a8648ce3d0201")), named)
        der = tagged(0x30, tagged(2, b"\0"), algorithm, tagged(4, tagged(0x30, head, tail)))
    rows = textwrap.wrap(b64encode(der).decode(), 64)
    path = write(tmp_path / "id", f"-----BEGIN {form}-----", *rows, f"-----END {form}-----")
    path.chmod(0o600)
    expected = keygen("-lf", path).out.split()[1]
    for found in (read_keys(path), read_keys(path, exact=True), read(der, tmp_path)):
        assert [str(entry.key.fingerprint()) for entry in found] == [expected]


def test_a_revocation_list_is_named(tmp_path):
    path = tmp_path / "revoked"
    assert keygen("-k", "-f", path, write(tmp_path / "key.pub", fresh_key(1))).code == 0
    for options, code in (([], 2), (["-L"], 2), (["--exact"], 255)):
        result = sshart("show", *options, path)
        assert result[:2] == (code, "")
        assert result.err.startswith(f"sshart: {path}: this is a key revocation list (KRL)")
    assert parse_keys(read_text(path)).problems[0].kind is Cause.REVOCATION_LIST


@pytest.mark.parametrize(
    "start",
    [
        b"\0\0\0\x18ftyp",
        b"\0\1\0\0",
        b"\0\0\1\0",
        b"M\0\x90\0",
        b"\xff\xfe",
        b"\xfe\xff",
        b"\x30\x82",
    ],
)
@pytest.mark.parametrize("size", [301, 2_000_001])
def test_no_binary_file_is_taken_for_utf_16(tmp_path, start, size):
    data = start + Random(size).randbytes(size)
    assert encoding_of(data) == "utf-8"
    with pytest.raises(KeyFormatError, match="this is a binary file"):
        read(data, tmp_path)
    assert read_text(tmp_path / "file") == read_text(tmp_path / "file", raw=True)


def test_a_large_binary_file_is_one_error(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(Random(1).randbytes(3_000_000), 1))
    result = sshart("show", tmp_path / "a.gz")
    assert (result.code, result.err.count("\n")) == (2, 2)
    assert "a.gz: this is a binary file" in result.err


def test_keys_are_still_found_after_a_serial_consoles_noise(tmp_path):
    found = read(b"\1\2\3\4\5\6\7\x10" * 9 + f"\r\n{fresh_key(1)}\r\n".encode(), tmp_path)
    assert str(found[-1].key) == fresh_key(1)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_still_text(tmp_path, encoding):
    text = f"# \u6771\u4eac \u041a\u043b\u044e\u0447\u0438 \x1b[0m\r\n{fresh_key(1)}\r\n"
    assert [str(entry.key) for entry in read(text.encode(encoding), tmp_path)] == [fresh_key(1)]
