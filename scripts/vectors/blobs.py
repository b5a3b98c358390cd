"""Building keys, certificates and signatures byte by byte, since a library would refuse most."""

from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from itertools import count

from vectors.seeded import seed, seeded_signer

CERTIFICATE = "-cert-v01@openssh.com"
FOREVER = 2**64 - 1
HOST = "git.example.org"
USER_KIND, HOST_KIND = 1, 2
WEBAUTHN = "webauthn-sk-ecdsa-sha2-nistp256@openssh.com"


def strings(*values):
    """Return each text or bytes after its length."""
    encoded = (value.encode() if isinstance(value, str) else value for value in values)
    return b"".join(len(value).to_bytes(4) + value for value in encoded)


def mpint(value):
    """Return the bytes of a number that is not negative, without their length."""
    return value.to_bytes(value.bit_length() // 8 + 1) if value else b""


def split(blob):
    """Return the values that `strings` has joined."""
    values = []
    while blob:
        end = 4 + int.from_bytes(blob[:4])
        values.append(blob[4:end])
        blob = blob[end:]
    return values


def line(blob, type_name=None):
    """Return a .pub line. By default, its type is the one in the blob."""
    return f"{type_name or split(blob)[0].decode()} {b64encode(blob).decode()}"


def flipped(data, position=-1):
    """Return the bytes with one bit changed."""
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)


def first_key(name, is_wanted):
    """Return the first seeded key of a type whose last field passes the test."""
    keys = (seeded_signer(f"{name} {number}") for number in count())
    return next(key for key in keys if is_wanted(split(key.blob)[-1]))


class SecurityKey:
    """A FIDO key, made of a seeded one. See PROTOCOL.u2f in OpenSSH."""

    def __init__(self, name, application="ssh:"):
        self._inner, self._application = seeded_signer(name), application
        self.type = f"sk-{self._inner.type}@openssh.com"
        self.blob = strings(self.type, *split(self._inner.blob)[1:], application)

    def __str__(self):
        return line(self.blob)

    def sign(self, data, algorithm="", flags=1, origin="https://example.org", extensions=b""):
        flags_and_counter, tail = bytes([flags, 0, 0, 0, 7]), b""
        if algorithm.startswith("webauthn"):
            challenge = urlsafe_b64encode(data).decode().rstrip("=")
            text = f'{{"type":"webauthn.get","challenge":"{challenge}","origin":"{origin}"}}'
            data, tail = text.encode(), strings(origin, text, extensions)
        application = sha256(self._application.encode()).digest()
        signed = application + flags_and_counter + extensions + sha256(data).digest()
        _, value = split(self._inner.sign(signed))
        return strings(algorithm or self.type, value) + flags_and_counter + tail


def signed_part(key, authority, **changes):
    """Return a host certificate without its signature. It is valid forever, for HOST."""
    fields = {
        "name": key.type.removesuffix("@openssh.com") + CERTIFICATE,
        "nonce": seed("nonce", 32),
        "key_fields": strings(*split(key.blob)[1:]),
        "serial": 0,
        "kind": HOST_KIND,
        "key_id": "vectors",
        "principals": strings(HOST),
        "after": 0,
        "before": FOREVER,
        "options": b"",
        "extensions": b"",
        "reserved": b"",
        "authority_blob": authority.blob,
    }
    assert changes.keys() <= fields.keys(), changes
    fields |= changes

    def joined(*names):
        return strings(*(fields[name] for name in names))

    return b"".join(
        [
            joined("name", "nonce") + fields["key_fields"],
            fields["serial"].to_bytes(8) + fields["kind"].to_bytes(4),
            joined("key_id", "principals"),
            fields["after"].to_bytes(8) + fields["before"].to_bytes(8),
            joined("options", "extensions", "reserved", "authority_blob"),
        ]
    )


def certificate(key, authority, sign=None, **changes):
    """Return a certificate's blob. `sign` may replace the authority's own way of signing."""
    body = signed_part(key, authority, **changes)
    return body + strings((sign or authority.sign)(body))


def serial_for(key, authority, is_wanted):
    """Return the first serial with which the value of the certificate's signature passes a test."""
    for serial in count():
        _, value = split(authority.sign(signed_part(key, authority, serial=serial)))
        if is_wanted(value):
            return serial
    return None
