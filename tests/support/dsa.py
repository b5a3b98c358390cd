"""DSA signatures for the tests, since OpenSSH 10 makes none and old devices still do."""

from base64 import b64decode
from hashlib import sha1
from secrets import randbelow

from sshart.keys.wire import number, string
from tests.support import fixture_key


def _group():
    """p, q and g, from a key that ssh-keygen made."""
    blob, fields = b64decode(fixture_key("keys/dsa.pub").split()[1]), []
    while blob:
        end = 4 + int.from_bytes(blob[:4])
        fields.append(int.from_bytes(blob[4:end]))
        blob = blob[end:]
    return fields[1:4]


class DsaKey:
    """A throwaway key, with the methods that a paramiko server calls on its host key."""

    def __init__(self):
        p, q, g = self._group = _group()
        self._secret = 1 + randbelow(q - 1)
        self._public = pow(g, self._secret, p)

    def asbytes(self):
        return string(b"ssh-dss") + b"".join(map(number, (*self._group, self._public)))

    def sign_ssh_data(self, data, algorithm=None):
        p, q, g = self._group
        nonce = 1 + randbelow(q - 1)
        r = pow(g, nonce, p) % q
        s = pow(nonce, -1, q) * (int.from_bytes(sha1(data).digest()) + self._secret * r) % q
        return string(b"ssh-dss") + string(r.to_bytes(20) + s.to_bytes(20))

    def sign_again(self, pair, authority):
        """The blob of the certificate that `authority` gave the pair, with this key as its CA."""
        blob = b64decode(pair.certificate_path.read_text().split()[1])
        fields = blob[: blob.rindex(string(b64decode(authority.public.split()[1])))]
        signed = fields + string(self.asbytes())
        return signed + string(self.sign_ssh_data(signed))
