"""The SSHFP record: a host key's fingerprint in DNS (RFC 4255)."""

from typing import NamedTuple

from sshart.fingerprint import DIGEST_SIZES, Fingerprint, HashName
from sshart.keys.key import PublicKey
from sshart.keys.types import KEY_TYPES, KeyType

# The hashes that OpenSSH knows, by their number in a record.
SSHFP_HASHES: dict[int, HashName] = {1: "sha1", 2: "sha256"}


class SshfpRecord(NamedTuple):
    """One record's data. str() gives it as in a zone file."""

    algorithm: int
    hash_number: int
    digest: bytes

    @classmethod
    def all_for(cls, key: PublicKey) -> list["SshfpRecord"]:
        """Those that `ssh-keygen -r` makes: none for a type that has no number."""
        return [
            cls(key.type.sshfp, number, key.fingerprint(hash).digest)
            for number, hash in SSHFP_HASHES.items()
            if key.type.sshfp
        ]

    @property
    def key_types(self) -> list[KeyType]:
        """The types that its algorithm number stands for. All ECDSA curves share one."""
        return [kind for kind in KEY_TYPES if self.algorithm and kind.sshfp == self.algorithm]

    @property
    def fingerprint(self) -> Fingerprint | None:
        """None if OpenSSH does not know the hash, or the digest has the wrong length for it."""
        hash = SSHFP_HASHES.get(self.hash_number)
        if hash is None or len(self.digest) != DIGEST_SIZES[hash]:
            return None
        return Fingerprint(hash, self.digest)

    def __str__(self) -> str:
        return f"{self.algorithm} {self.hash_number} {self.digest.hex()}"
