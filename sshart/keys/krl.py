"""OpenSSH's binary key revocation lists (PROTOCOL.krl; ssh_krl_from_blob in krl.c)."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

from sshart.errors import KeyFormatError
from sshart.fingerprint import HashName
from sshart.keys.decode import decode_key
from sshart.keys.key import Certificate, PublicKey
from sshart.keys.wire import Reader
from sshart.text import from_bytes

MAGIC = b"SSHKRL\n\0"
_FORMAT_VERSION = 1
# In place of a CA's key, this stands for every CA.
_ANY_AUTHORITY = b""


class _SectionType(IntEnum):
    CERTIFICATES = 1
    KEYS = 2
    SHA1_FINGERPRINTS = 3
    SIGNATURE = 4
    SHA256_FINGERPRINTS = 5
    EXTENSION = 255


class _SubsectionType(IntEnum):
    SERIAL_LIST = 0x20
    SERIAL_RANGE = 0x21
    SERIAL_BITMAP = 0x22
    KEY_IDS = 0x23
    EXTENSION = 0x39


class _RevokedCertificates:
    """The certificates of one CA that a list revokes."""

    def __init__(self) -> None:
        self._key_ids: set[str] = set()
        self._serials: set[int] = set()
        self._ranges: list[range] = []
        # By the serial number that the lowest bit stands for.
        self._bitmaps: dict[int, int] = defaultdict(int)

    def read(self, kind: int, body: Reader) -> None:
        """Take in one subsection."""
        match kind:
            case _SubsectionType.SERIAL_LIST:
                while not body.at_end:
                    self._serials.add(body.unsigned(8))
            case _SubsectionType.SERIAL_RANGE:
                self._ranges.append(range(body.unsigned(8), body.unsigned(8) + 1))
            case _SubsectionType.SERIAL_BITMAP:
                first = body.unsigned(8)
                self._bitmaps[first] |= body.number()
            case _SubsectionType.KEY_IDS:
                self._key_ids.update(map(from_bytes, _strings(body)))
            case _SubsectionType.EXTENSION:
                _skip_extension(body)
            case _:
                raise KeyFormatError("unknown subsection")
        body.finish()

    def __contains__(self, certificate: Certificate) -> bool:
        serial = certificate.serial
        return (
            certificate.key_id in self._key_ids
            or serial in self._serials
            or any(serial in serials for serials in self._ranges)
            or any(
                serial >= first and (bitmap >> (serial - first)) & 1
                for first, bitmap in self._bitmaps.items()
            )
        )


class KeyRevocationList:
    """What a KRL revokes. As in ssh, a signature on the list is not checked."""

    def __init__(self, data: bytes) -> None:
        """Raises KeyFormatError if ssh could not read the list."""
        self._blobs: set[bytes] = set()
        self._digests: dict[HashName, set[bytes]] = defaultdict(set)
        self._certificates: dict[bytes, _RevokedCertificates] = defaultdict(_RevokedCertificates)
        reader = Reader(data)
        if reader.take(len(MAGIC)) != MAGIC or reader.unsigned(4) != _FORMAT_VERSION:
            raise KeyFormatError("unknown format")
        _version_date_and_flags = reader.take(3 * 8)
        _reserved, _comment = reader.string(), reader.cstring()
        while not reader.at_end:
            kind, body = reader.unsigned(1), Reader(reader.string())
            if kind == _SectionType.SIGNATURE:
                # The body was the signer's key, and the signature follows it.
                reader.string()
            else:
                self._read_section(kind, body)

    def _read_section(self, kind: int, body: Reader) -> None:
        match kind:
            case _SectionType.KEYS:
                self._blobs.update(_strings(body))
            case _SectionType.SHA1_FINGERPRINTS:
                self._digests["sha1"].update(_strings(body))
            case _SectionType.SHA256_FINGERPRINTS:
                self._digests["sha256"].update(_strings(body))
            case _SectionType.CERTIFICATES:
                authority, _reserved = body.string(), body.string()
                revoked = self._certificates[authority and decode_key(authority).blob]
                while not body.at_end:
                    revoked.read(body.unsigned(1), Reader(body.string()))
            case _SectionType.EXTENSION:
                _skip_extension(body)
            case _:
                raise KeyFormatError("unknown section")
        body.finish()

    def revokes(self, key: PublicKey) -> bool:
        """Whether it revokes the key, its certificate, or that certificate's CA."""
        if key.blob in self._blobs:
            return True
        if any(key.fingerprint(hash).digest in listed for hash, listed in self._digests.items()):
            return True
        certificate = key.certificate
        if certificate is None:
            return False
        return self.revokes(certificate.authority) or any(
            certificate in self._certificates[authority]
            for authority in (certificate.authority.blob, _ANY_AUTHORITY)
        )


def _strings(body: Reader) -> Iterator[bytes]:
    while not body.at_end:
        yield body.string()


def _skip_extension(body: Reader) -> None:
    _name, is_critical, _value = body.cstring(), body.unsigned(1), body.string()
    if is_critical:
        raise KeyFormatError("unknown critical extension")
