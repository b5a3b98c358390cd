"""A scenario's throwaway keys, and what is made of them. None is ever written to disk."""

import os
import re
import secrets
import time
from functools import cache

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sshart.errors import InputError, LimitError
from sshart.fast_base64 import b64decode, b64encode_as_string
from sshart.golden.clients.fields import KEY_NAMES
from sshart.golden.clients.scenarios import CertificatePlan, Scenario
from sshart.keys.types import certificate_name, curve_of
from sshart.keys.wire import number, string
from sshart.known_hosts.names import HashedName
from sshart.text import MEBIBYTE

_RSA_HASHES = {
    "rsa-sha2-512": hashes.SHA512(),
    "rsa-sha2-256": hashes.SHA256(),
    "ssh-rsa": hashes.SHA1(),
}
_PLACEHOLDER = re.compile(r"\{([\w-]+)(?::([^{}]*))?\}")
_DAY = 86400
_RSA_EXPONENT = 65537


@cache
def _rsa_key(name: str) -> rsa.RSAPrivateKey:
    """The key is kept for later scenarios, since it takes longer to make than ten handshakes."""
    if name == "rsa-768":
        return _small_rsa_key(768)
    return rsa.generate_private_key(_RSA_EXPONENT, 1024 if name == "rsa-1024" else 2048)


def _small_rsa_key(bits: int) -> rsa.RSAPrivateKey:
    """cryptography signs with a key under 1,024 bits, but refuses to generate one."""
    p, q = _prime(bits // 2), _prime(bits // 2)
    d = pow(_RSA_EXPONENT, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(_RSA_EXPONENT, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key()


def _prime(bits: int) -> int:
    """Fermat's test is enough for a key that is meant to be weak."""
    while True:
        # With the top two bits set, the product of two such numbers has twice as many bits.
        candidate = secrets.randbits(bits) | (0b11 << (bits - 2)) | 1
        if candidate % _RSA_EXPONENT != 1 and pow(2, candidate - 1, candidate) == 1:
            return candidate


class Signer:
    """A private key of the type that its name in a scenario stands for."""

    def __init__(self, name: str) -> None:
        self.type = KEY_NAMES[name]
        self._key: rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey
        if self.type == "ssh-rsa":
            self._key = _rsa_key(name)
        elif self.type == "ssh-ed25519":
            self._key = ed25519.Ed25519PrivateKey.generate()
        else:
            self._key = ec.generate_private_key(curve_of(int(self.type[-3:])))
        line = self._key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        self.base64 = line.split()[1].decode()
        self.blob = b64decode(self.base64)

    def sign(self, data: bytes, algorithm: str = "") -> bytes:
        """An SSH signature of the data. Only an RSA key has a choice of algorithm."""
        key, name = self._key, self.type
        if isinstance(key, rsa.RSAPrivateKey):
            name = algorithm or "rsa-sha2-512"
            signature = key.sign(data, padding.PKCS1v15(), _RSA_HASHES[name])
        elif isinstance(key, ec.EllipticCurvePrivateKey):
            hash = hashes.SHA256() if key.key_size == 256 else hashes.SHA384()
            signature = b"".join(map(number, decode_dss_signature(key.sign(data, ec.ECDSA(hash)))))
        else:
            signature = key.sign(data)
        return string(name.encode()) + string(signature)


class Keyring(dict[str, Signer]):
    """Keys by name, each made when it is first asked for."""

    def __missing__(self, name: str) -> Signer:
        self[name] = Signer(name)
        return self[name]

    def impostor_for(self, name: str) -> Signer:
        """Another key of the same type."""
        return self[next(n for n in KEY_NAMES if n != name and KEY_NAMES[n] == KEY_NAMES[name])]

    def certify(self, name: str, plan: CertificatePlan, host: str) -> bytes:
        """A certificate for the key. It is built here, since a library would refuse most plans."""
        now = int(time.time())
        validity = [now + day * _DAY for day in plan.days]
        return self.certificate(name, plan, host, os.urandom(32), validity)

    def certificate(
        self, name: str, plan: CertificatePlan, host: str, nonce: bytes, validity: list[int]
    ) -> bytes:
        """The same, with a given nonce, and its start and end in seconds since 1970."""
        key = self[name]
        principals = [principal.replace("{host}", host) for principal in plan.principals]
        body = b"".join(
            [
                string(certificate_name(key.type).encode()),
                string(nonce),
                key.blob.removeprefix(string(key.type.encode())),
                bytes(8),  # the serial
                (2 if plan.type == "host" else 1).to_bytes(4),
                string(b"sshart"),
                string(b"".join(string(principal.encode()) for principal in principals)),
                *(moment.to_bytes(8) for moment in validity),
                string(b"".join(string(option.encode()) + string(b"") for option in plan.options)),
                string(b"") * 2,  # extensions, reserved
                string(self[plan.authority].blob),
            ]
        )
        return body + string(self[plan.signer or plan.authority].sign(body, plan.algorithm))

    def known_hosts(self, scenario: Scenario, host: str, port: int) -> str:
        """The scenario's file, with its placeholders filled in."""
        room = MEBIBYTE

        def value(found: re.Match[str]) -> str:
            nonlocal room
            match found[1], found[2]:
                case name, None if name in KEY_NAMES:
                    return f"{self[name].type} {self[name].base64}"
                case "base64", name if name in KEY_NAMES:
                    return self[name].base64
                case "cut", name if name in KEY_NAMES:
                    return self[name].base64[:-8]
                case "extended", name if name in KEY_NAMES:
                    return b64encode_as_string(self[name].blob + bytes(4))
                case "hash", str(name):
                    return str(HashedName.of(name))
                case "times", str(rest) if times := re.fullmatch(r"([0-9]{1,7}):(.*)", rest):
                    room -= int(times[1]) * len(times[2])
                    if room < 0:
                        raise LimitError(f"{scenario}: its file is larger than 1 MiB")
                    return times[2] * int(times[1])
            raise InputError(f"{scenario}: {{{found[1]}}} is unknown, or has a wrong argument")

        # These two come first, since they may stand inside another placeholder.
        text = scenario.known_hosts.replace("{host}", host).replace("{port}", str(port))
        return _PLACEHOLDER.sub(value, text)

    def named(self, text: str) -> str:
        """The text with each key's name in place of its base64, for people to read."""
        for name, key in self.items():
            text = text.replace(key.base64, f"<{name}>")
        return text
