"""The vectors' keys, certificates and salts, the same in every run. Anyone can derive them."""

import hmac
import re
from base64 import b64decode, b64encode
from functools import cache
from hashlib import shake_256
from itertools import count
from math import factorial, gcd

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sshart.golden.clients.keyring import Keyring, Signer
from sshart.keys.wire import number, string

# A scenario's past days count back from 2026, and its future days on from 2100. So a program that
# cannot be told the time, such as ssh, gives the same verdicts by its own clock.
NOW, FUTURE = 1767225600, 4102444800
DAY = 86400
EXPONENT = 65537
SMALL_FACTORS = factorial(2000)
CURVES = {"p384": ec.SECP384R1(), "p521": ec.SECP521R1()}
ECDSA_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}


def seed(label, size):
    return shake_256(f"sshart vectors: {label}".encode()).digest(size)


def prime(label, bits):
    start = int.from_bytes(seed(label, bits // 8)) | (0b11 << (bits - 2)) | 1
    for n in count(start, 2):
        if gcd(n, SMALL_FACTORS) == 1 and n % EXPONENT != 1 and pow(2, n - 1, n) == 1:
            return n
    return None


def private_key(name):
    """Return the key with this name. Its type is in the name, as in `ca-rsa`, or else is P-256."""
    if "ed25519" in name:
        return ed25519.Ed25519PrivateKey.from_private_bytes(seed(name, 32))
    if "rsa" not in name:
        curve = next((curve for word, curve in CURVES.items() if word in name), ec.SECP256R1())
        return ec.derive_private_key(int.from_bytes(seed(name, 31)), curve)
    bits = {"rsa-768": 768, "rsa-1024": 1024, "rsa-3072": 3072}.get(name, 2048)
    e = {"rsa-wide-exponent": 2**32 + 15, "rsa-exponent-35": 35}.get(name, EXPONENT)
    for attempt in count():
        label = f"{name} {attempt}" if attempt else name
        p, q = prime(f"{label} p", bits // 2), prime(f"{label} q", bits // 2)
        if gcd(e, (p - 1) * (q - 1)) == 1:
            break
    d = pow(e, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(e, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key()


class SeededSigner(Signer):
    """A private key. As text, it is its type and its base64."""

    def __init__(self, name):
        self._key = private_key(name)
        line = self._key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        self.type, self.base64 = line.decode().split()
        self.blob = b64decode(self.base64)

    def __str__(self):
        return f"{self.type} {self.base64}"

    def sign(self, data, algorithm=""):
        if not self.type.startswith("ecdsa"):
            return super().sign(data, algorithm)
        method = ec.ECDSA(ECDSA_HASHES[self._key.key_size], deterministic_signing=True)
        numbers = b"".join(map(number, decode_dss_signature(self._key.sign(data, method))))
        return string(self.type.encode()) + string(numbers)


seeded_signer = cache(SeededSigner)


def hashed_name(name, salt=None):
    salt = seed(f"salt {name}", 20) if salt is None else salt
    digest = hmac.digest(salt, name.encode(), "sha1")
    return f"|1|{b64encode(salt).decode()}|{b64encode(digest).decode()}"


class SeededKeyring(Keyring):
    """The scenarios' keys. `stand_ins` gives other keys for some of their names."""

    def __init__(self, stand_ins=None):
        self._stand_ins = stand_ins or {}

    def __missing__(self, name):
        return seeded_signer(self._stand_ins.get(name, name))

    def known_hosts(self, scenario, host, port):
        def hashed(found):
            return hashed_name(found[1], seed(f"{scenario.name} {found.start()}", 20))

        text = scenario.known_hosts.replace("{host}", host).replace("{port}", str(port))
        text = re.sub(r"\{hash:([^{}]*)\}", hashed, text)
        return super().known_hosts(scenario._replace(known_hosts=text), host, port)

    def served_line(self, scenario, host):
        """The server's key, or its certificate if it has one, as in a .pub file."""
        key, plan = self[scenario.serves[0]], scenario.certified.get(scenario.serves[0])
        if plan is None:
            return f"{key.type} {key.base64}"
        validity = [(FUTURE if day > 0 else NOW) + day * DAY for day in plan.days]
        blob = self.certificate(scenario.serves[0], plan, host, seed("nonce", 32), validity)
        return f"{key.type}-cert-v01@openssh.com {b64encode(blob).decode()}"
