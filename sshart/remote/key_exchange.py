"""The key exchanges that sshart offers: paramiko's, and those that it lacks or has dropped.

Weak ones are safe here because nothing is ever sent under the key that they agree on.
"""

import hashlib
import os
import secrets
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec, mlkem
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from paramiko import Message, Transport
from paramiko.kex_gex import KexGexSHA256
from paramiko.kex_group14 import KexGroup14SHA256
from paramiko.kex_group16 import KexGroup16SHA512

from sshart.keys.wire import string
from sshart.remote.groups import GROUP_1, GROUP_18
from sshart.text import to_bytes
from sshart.trust.negotiation import is_group_exchange

_STOCK: dict[str, Any] = Transport._kex_info  # type: ignore[attr-defined]
_ECDH_INIT, _ECDH_REPLY = 30, 31


class _ShortExponent:
    """512 bits are ample for any group here; paramiko's take up to a second of CPU."""

    x: Any

    def _generate_x(self) -> None:
        self.x = secrets.randbits(512) | 1 << 511


class _Group14(_ShortExponent, KexGroup14SHA256):
    pass


class _Group16(_ShortExponent, KexGroup16SHA512):
    pass


class _Group18(_Group16):
    P = GROUP_18


class _Group14Sha1(_Group14):
    hash_algo = staticmethod(hashlib.sha1)


class _Group1Sha1(_Group14Sha1):
    P = GROUP_1


class _GroupExchange(_ShortExponent, KexGexSHA256):
    def __init__(self, transport: Any) -> None:
        super().__init__(transport)
        self.min_bits = transport.least_group_bits  # type: ignore[misc]


class _GroupExchangeSha1(_GroupExchange):
    hash_algo = staticmethod(hashlib.sha1)


def _send_public_value(transport: Any, value: bytes) -> None:
    transport._send_message(Message(bytes([_ECDH_INIT]) + string(value)))
    transport._expect_packet(_ECDH_REPLY)


class _MlKemNistp256:
    """The client's side of kexmlkem768ecdh.c."""

    _CIPHERTEXT_SIZE = 1088

    def __init__(self, transport: Any) -> None:
        self.transport = transport
        self._kem = mlkem.MLKEM768PrivateKey.generate()
        self._ecdh = ec.generate_private_key(ec.SECP256R1())
        point = self._ecdh.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self._ours = self._kem.public_key().public_bytes_raw() + point

    def start_kex(self) -> None:
        _send_public_value(self.transport, self._ours)

    def parse_next(self, _: int, message: Message) -> None:
        transport, size = self.transport, self._CIPHERTEXT_SIZE
        host_key, theirs, signature = (message.get_binary() for _ in range(3))
        point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), theirs[size:])
        halves = self._kem.decapsulate(theirs[:size]) + self._ecdh.exchange(ec.ECDH(), point)
        secret = hashlib.sha256(halves).digest()
        said = [to_bytes(transport.local_version), transport.remote_version]
        said += [transport.local_kex_init, transport.remote_kex_init]
        signed = b"".join(map(string, (*said, host_key, self._ours, theirs, secret)))
        transport._set_K_H(secret, hashlib.sha256(signed).digest())
        transport._verify_key(host_key, signature)
        transport._activate_outbound()


class _UnprovableSntrup761:
    """No library has sntrup761. Random bytes pass for its public key, and draw the host key."""

    _PUBLIC_SIZE = 1158 + 32

    def __init__(self, transport: Any) -> None:
        self.transport = transport

    def start_kex(self) -> None:
        _send_public_value(self.transport, os.urandom(self._PUBLIC_SIZE))

    def parse_next(self, _: int, message: Message) -> None:
        self.transport._verify_key(message.get_binary(), None)
        self.transport._activate_outbound()


# Cheapest first, for the server too: sshd has only portable code for curve25519.
# What cannot prove a key comes last.
KEY_EXCHANGES: dict[str, Any] = {
    name: engine
    for name, engine in {
        "ecdh-sha2-nistp256": _STOCK["ecdh-sha2-nistp256"],
        "curve25519-sha256": _STOCK.get("curve25519-sha256@libssh.org"),
        "curve25519-sha256@libssh.org": _STOCK.get("curve25519-sha256@libssh.org"),
        "mlkem768x25519-sha256": _STOCK.get("mlkem768x25519-sha256"),
        "mlkem768nistp256-sha256": _STOCK.get("mlkem768x25519-sha256") and _MlKemNistp256,
        "ecdh-sha2-nistp384": _STOCK["ecdh-sha2-nistp384"],
        "ecdh-sha2-nistp521": _STOCK["ecdh-sha2-nistp521"],
        "diffie-hellman-group14-sha256": _Group14,
        "diffie-hellman-group-exchange-sha256": _GroupExchange,
        "diffie-hellman-group16-sha512": _Group16,
        "diffie-hellman-group18-sha512": _Group18,
        "diffie-hellman-group14-sha1": _Group14Sha1,
        "diffie-hellman-group-exchange-sha1": _GroupExchangeSha1,
        "diffie-hellman-group1-sha1": _Group1Sha1,
        "sntrup761x25519-sha512": _UnprovableSntrup761,
        "sntrup761x25519-sha512@openssh.com": _UnprovableSntrup761,
    }.items()
    if engine
}


def exchanges_like(theirs: Sequence[str]) -> tuple[str, ...]:
    """Ours, cheapest first, but with group exchanges where ssh's list has them."""
    provable = [
        name for name, engine in KEY_EXCHANGES.items() if engine is not _UnprovableSntrup761
    ]
    ordered: list[str] = []
    for is_by_group, run in groupby(filter(provable.__contains__, theirs), is_group_exchange):
        ordered += sorted(run, key=theirs.index if is_by_group else provable.index)
    return tuple(dict.fromkeys([*ordered, *KEY_EXCHANGES]))
