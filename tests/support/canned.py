"""Real ssh, asked about any public key at the cost of no server.

ssh judges a host key before it checks the signature. So it is given a server's side of the
handshake on its stdin, and a complaint about the signature means that it accepted the key.
"""

import re
from base64 import b64decode

from tests.support import program, run

_OPTIONS = ["ProxyCommand=-", "StrictHostKeyChecking=yes", "BatchMode=yes", "UpdateHostKeys=no"]


def _string(data):
    return len(data).to_bytes(4) + data


def _packet(payload):
    padding = 4 + -(len(payload) + 9) % 8
    return _string(bytes([padding]) + payload + bytes(padding))


def _opening(keys):
    algorithms = ",".join(key.split()[0].replace("ssh-rsa", "rsa-sha2-512") for key in keys)
    lists = ["curve25519-sha256", algorithms, *["aes128-ctr"] * 2, *["hmac-sha2-256"] * 2]
    lists += ["none", "none", "", ""]
    kexinit = b"\x14" + bytes(16) + b"".join(_string(each.encode()) for each in lists) + bytes(5)
    return b"SSH-2.0-canned\r\n" + _packet(kexinit)


def _ssh(files, name, said, *more):
    host, port = re.fullmatch(r"\[?([^\]]*)(?:\]:(\d+))?", name).groups()
    paths = " ".join(f'"{file}"' for file in files)
    options = [*_OPTIONS, f"UserKnownHostsFile={paths}", "GlobalKnownHostsFile=/dev/null"]
    words = [word for option in options for word in ("-o", option)]
    command = [program("ssh"), "-F", "none", "-T", *words, *more, "-p", port or 22, host]
    return run(*command, stdin=said).err


def verdict_on(key, name, *files):
    """`trusted`, `changed`, `revoked` or `unknown`, for a server that has only this key."""
    reply = b"\x1f" + _string(b64decode(key.split()[1])) + _string(b"\x09" + bytes(31))
    said = _ssh(files, name, _opening([key]) + _packet(reply + _string(_string(b"none"))))
    if "Host key verification failed" not in said:
        assert "ssh_dispatch_run_fatal" in said, said
        return "trusted"
    return "revoked" if "REVOKED" in said else "changed" if "CHANGED" in said else "unknown"


def asked_for(keys, name, *files):
    """Which of a server's keys ssh asks for."""
    chosen = re.search(r"kex: host key algorithm: (\S+)", _ssh(files, name, _opening(keys), "-v"))[
        1
    ]
    return next(key for key in keys if key.startswith(chosen.replace("rsa-sha2-512", "ssh-rsa")))
