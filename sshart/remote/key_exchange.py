"""The key exchanges that sshart offers: paramiko's, and those that it lacks or has dropped.

Weak ones are safe here because nothing is ever sent under the key that they agree on.
"""

import hashlib
import os
import secrets
from functools import cache
from typing import Any

from paramiko import Message, Transport
from paramiko.kex_gex import KexGexSHA256
from paramiko.kex_group14 import KexGroup14SHA256
from paramiko.kex_group16 import KexGroup16SHA512

_STOCK: dict[str, Any] = Transport._kex_info  # type: ignore[attr-defined]
_ECDH_INIT, _ECDH_REPLY = 30, 31


class _ShortExponent:
    """512 bits are ample for any group here; paramiko's take up to a second of CPU."""

    x: Any

    def _generate_x(self) -> None:
        self.x = secrets.randbits(512) | 1 << 511


@cache
def _oakley_prime(bits: int, offset: int) -> int:
    """The primes of RFC 2409 and RFC 3526 are defined by the digits of pi."""

    def arctan_of_inverse(number: int) -> int:
        total, power, term = 0, (1 << bits) // number, 1
        while power:
            total += power // term * (1 if term % 4 == 1 else -1)
            power, term = power // number**2, term + 2
        return total

    pi = (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)) >> 130
    return (1 << bits) - (1 << bits - 64) - 1 + (pi + offset << 64)


class _Group14(_ShortExponent, KexGroup14SHA256):
    pass


class _Group16(_ShortExponent, KexGroup16SHA512):
    pass


class _Group18(_Group16):
    def start_kex(self) -> None:
        self.P = _oakley_prime(8192, 4743158)  # type: ignore[misc]
        super().start_kex()


class _Group14Sha1(_Group14):
    hash_algo = staticmethod(hashlib.sha1)


class _Group1Sha1(_Group14Sha1):
    def start_kex(self) -> None:
        self.P = _oakley_prime(1024, 129093)  # type: ignore[misc]
        super().start_kex()


class _GroupExchange(_ShortExponent, KexGexSHA256):
    min_bits = 1024


class _GroupExchangeSha1(_GroupExchange):
    hash_algo = staticmethod(hashlib.sha1)


class _UnprovableSntrup761:
    """No library has sntrup761. Random bytes pass for its public key, and draw the host key."""

    _PUBLIC_SIZE = 1158 + 32

    def __init__(self, transport: Any) -> None:
        self.transport = transport

    def start_kex(self) -> None:
        message = Message()
        message.add_byte(bytes([_ECDH_INIT]))
        message.add_string(os.urandom(self._PUBLIC_SIZE))
        self.transport._send_message(message)
        self.transport._expect_packet(_ECDH_REPLY)

    def parse_next(self, _: int, message: Message) -> None:
        self.transport._verify_key(message.get_binary(), None)
        self.transport._activate_outbound()


# Cheapest first; what cannot prove a key comes last.
KEY_EXCHANGES: dict[str, Any] = {
    name: engine
    for name, engine in {
        "curve25519-sha256": _STOCK.get("curve25519-sha256@libssh.org"),
        "curve25519-sha256@libssh.org": _STOCK.get("curve25519-sha256@libssh.org"),
        "ecdh-sha2-nistp256": _STOCK["ecdh-sha2-nistp256"],
        "mlkem768x25519-sha256": _STOCK.get("mlkem768x25519-sha256"),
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
