"""The installed OpenSSH, as the oracle and as a maker of throwaway keys."""

import re
import shutil
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.support import program, run


@cache
def release():
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", run(program("ssh"), "-V").err).groups()))


@cache
def key_types():
    """Those that ssh has, plain and certified."""
    return run(program("ssh"), "-Q", "key").out.split()


def if_dsa(*cases):
    """Parameters that need DSA from OpenSSH: 10.0 has none, and 9.8 may be built without."""
    # With no ssh at all the cases stay, and are skipped by name like any other that needs it.
    return cases if not shutil.which("ssh") or "ssh-dss" in key_types() else ()


def skip_newer_keys():
    """Options for regress: 10.0 to 10.3 match the recordings of 10.5, but for ML-DSA."""
    return ["--skip", "*mldsa44*"] if (10, 0) <= release() < (10, 4) else []


def keygen(*arguments, **options):
    return run(program("ssh-keygen"), *arguments, **options)


def hashed(name, key, folder):
    """A known_hosts line whose name ssh-keygen has hashed."""
    file = folder / "to-hash"
    file.write_text(f"{name} {key}\n")
    assert keygen("-H", "-f", file).code == 0
    return file.read_text().strip()


class Pair(NamedTuple):
    path: Path

    @property
    def public(self):
        return " ".join(Path(f"{self.path}.pub").read_text().split()[:2])

    @property
    def certificate_path(self):
        return Path(f"{self.path}-cert.pub")

    def fingerprint(self, hash="sha256"):
        return keygen("-l", "-E", hash, "-f", f"{self.path}.pub").out.split()[1]


class Keyring:
    def __init__(self, folder):
        self._folder = folder
        self._serial = count()

    def __call__(self, kind="ed25519", name="host", bits=None):
        """The same key for the same arguments."""
        path = self._folder / f"{name}-{kind}-{bits}"
        if not path.exists():
            size = ["-b", bits or 2048] if bits or kind == "rsa" else []
            assert keygen("-q", "-t", kind, *size, "-N", "", "-C", name, "-f", path).code == 0
        return Pair(path)

    def certified(self, pair, authority, *options):
        """A copy of the pair with a certificate beside it."""
        path = self._folder / f"certified-{next(self._serial)}"
        for suffix in ("", ".pub"):
            shutil.copy(f"{pair.path}{suffix}", f"{path}{suffix}")
        assert keygen("-q", "-s", authority.path, "-I", "test", *options, f"{path}.pub").code == 0
        return Pair(path)


def ssh_verdict(config, target, *options):
    """What ssh makes of a host's key, from its own messages. It never logs in."""
    strict = ["StrictHostKeyChecking=yes", "BatchMode=yes", "PreferredAuthentications=none"]
    words = [word for option in (*strict, "UpdateHostKeys=no", *options) for word in ("-o", option)]
    said = run(program("ssh"), "-F", config, *words, target, "true").err
    for verdict, sign in (
        ("trusted", "Permission denied"),
        ("revoked", "revoked by file"),
        ("revoked", "revoked keys file"),
        ("revoked", "was revoked"),
        ("changed", "IDENTIFICATION HAS CHANGED"),
        ("refused", "Host key verification failed"),
        ("refused", "not permitted by HostkeyAlgorithms"),
        ("refused", "Bad server host key"),
        ("refused", "KnownHostsCommand failed"),
        ("refused", "percent_expand failed"),
        ("cannot connect", "Unable to negotiate"),
        ("cannot connect", "DH GEX group out of range"),
        ("cannot connect", "banner exchange"),
        ("cannot connect", "incorrect signature"),
    ):
        if sign in said:
            return verdict
    raise AssertionError(f"ssh did not get as far as the host key: {said}")
