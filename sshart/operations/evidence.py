"""Where ssh_config sends ssh besides known_hosts: RevokedHostKeys and KnownHostsCommand."""

import getpass
import os
import shlex
import socket
import tempfile

from sshart.causes import Cause
from sshart.errors import InputError, KeyFormatError
from sshart.keys.key import PublicKey
from sshart.keys.lines import next_field, read_key
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.load import KnownHosts
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import run_program
from sshart.system.files import read_text
from sshart.text import from_bytes
from sshart.trust.judge import revocable_blobs


def revoked_by_config(key: PublicKey, settings: Settings) -> str | None:
    """Why RevokedHostKeys makes ssh refuse the key (sshkey_check_revoked in authfile.c)."""
    for path in settings.paths("revokedhostkeys"):
        try:
            text = read_text(path, raw=True)
            revoked = (
                _in_krl(key, path) if text.startswith("SSHKRL\n") else _in_list(key, text, path)
            )
        except InputError as error:
            return f"ssh refuses every key while it cannot read RevokedHostKeys: {error}"
        if revoked:
            return f"the key is revoked in {path} (RevokedHostKeys)"
    return None


def _in_list(key: PublicKey, text: str, path: str) -> bool:
    blobs = revocable_blobs(key)
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip(" \t")
        if not line or line.startswith("#"):
            continue
        try:
            if read_key(*next_field(line))[0].blob in blobs:
                return True
        except KeyFormatError as error:
            if error.cause is Cause.SHORT_RSA:
                continue  # the one kind of bad line that ssh passes over
            raise InputError(f"{path}:{number}: {error}") from None
    return False


def _in_krl(key: PublicKey, path: str) -> bool:
    """A binary revocation list is left to ssh-keygen, which comes with the ssh that uses it."""
    with tempfile.TemporaryDirectory() as folder:
        key_file = os.path.join(folder, "key.pub")
        with open(key_file, "w") as file:
            file.write(f"{key}\n")
        answer = run_program(["ssh-keygen", "-Q", "-f", path, key_file])
    if answer.returncode not in (0, 1):
        raise InputError(f"{path}: ssh-keygen cannot read this revocation list")
    return answer.returncode == 1


def from_command(settings: Settings, name: str, key: PublicKey | None) -> list[Entry]:
    """KnownHostsCommand's entries (load_hostkeys_command in sshconnect.c). Raises InputError."""
    template = settings.option("knownhostscommand")
    if template is None:
        return []
    tokens = {
        "H": name,
        "I": "HOSTNAME" if key else "ORDER",
        "t": key.name if key else "NONE",
        "f": str(key.fingerprint(settings.options["fingerprinthash"].lower())) if key else "NONE",
        "K": str(key).split()[1] if key else "NONE",
        "d": os.path.expanduser("~"),
        "u": getpass.getuser(),
        "l": socket.gethostname(),
        "L": socket.gethostname().partition(".")[0],
    }
    try:
        program, *words = shlex.split(template)
    except ValueError:
        raise InputError("KnownHostsCommand has unbalanced quotes") from None
    answer = run_program(
        [program, *(settings.expand(os.path.expandvars(w), **tokens) for w in words)]
    )
    if answer.returncode:
        raise InputError(f"KnownHostsCommand failed with status {answer.returncode}")
    return KnownHosts({"KnownHostsCommand": from_bytes(answer.stdout)}).lookup(name)
