"""Asking the installed ssh what it would do. Nothing here connects anywhere."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Sequence
from functools import cached_property

from sshart.errors import InputError, os_cause
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target
from sshart.system.files import Source
from sshart.text import from_bytes
from sshart.trust.judge import Policy

_SECONDS = 30


def run_program(command: Sequence[str], given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=_SECONDS)
    except OSError as error:
        raise InputError(f"{command[0]}: {os_cause(error)}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{command[0]} gave no answer in {_SECONDS} s") from None


class Ssh:
    """The user's ssh client with one configuration: a file, `none`, or None for the usual."""

    def __init__(self, config: Source | None = None) -> None:
        self.config = None if config is None else os.fspath(config)
        self.program = shutil.which("ssh")
        # More at once than there are cores only uses up file descriptors.
        self._turn = threading.Semaphore(2 * (os.cpu_count() or 1))
        self._answers: dict[Target, Settings] = {}
        if self.config not in (None, "none"):
            if self.program is None:
                raise InputError("-F needs the ssh client to read the file", "install OpenSSH")
            # ssh reads it anew for each host, so a pipe would serve only the first.
            if not os.path.isfile(self.config) and self.config != os.devnull:
                cause = "not a regular file" if os.path.exists(self.config) else "no such file"
                raise InputError(f"{self.config}: {cause}", "-F takes an ssh_config file, or none")

    @property
    def command(self) -> list[str]:
        return [self.program or "ssh", *(["-F", self.config] if self.config else [])]

    def settings(self, target: Target) -> Settings:
        if target not in self._answers:
            self._answers[target] = self._resolve(target)
        return self._answers[target]

    def default_settings(self) -> Settings:
        """What applies to a host that ssh_config does not single out."""
        return self._resolve(Target("sshart.invalid"), "-o", "CanonicalizeHostname=no")

    def _resolve(self, target: Target, *options: str) -> Settings:
        if self.program is None:
            return Settings(target, {})
        answer = self._ask(target, "-G", *options)
        if not answer.returncode:
            return Settings.parse(target, from_bytes(answer.stdout))
        said = from_bytes(answer.stderr)
        if own_fault := re.search(r"(Could not resolve host|jumphost loop)[^\r\n]*", said):
            return Settings(target, {}, f"ssh says: {own_fault[0]}")
        raise _config_error(said)

    def asks_for_pinned_types_first(self, target: Target) -> bool:
        """False where HostKeyAlgorithms is a plain list, which `ssh -G` does not show.

        So ssh is made to talk to its stdin, and its log tells whether it sorted the list.
        """
        if self.program is None:
            return True
        quiet = ["ProxyCommand=-", "ProxyUseFdpass=no", "ControlPath=none", "BatchMode=yes"]
        options = [word for option in quiet for word in ("-o", option)]
        answer = self._ask(target, "-vvv", *options, given=b"SSH-2.0-sshart\r\n")
        return b"order_hostkeyalgs" in answer.stderr

    def policy(self, settings: Settings) -> Policy:
        return self._own_policy._replace(
            ca_signatures=settings.names("casignaturealgorithms") or Policy().ca_signatures,
            min_rsa_bits=int(settings.options.get("requiredrsasize", Policy().min_rsa_bits)),
        )

    @cached_property
    def _own_policy(self) -> Policy:
        if self.program is None:
            return Policy()
        version = re.search(rb"OpenSSH\D*(\d+)\.(\d+)", run_program([self.program, "-V"]).stderr)
        types = from_bytes(run_program([self.program, "-Q", "key"]).stdout).split()
        release = (int(version[1]), int(version[2])) if version else Policy().release
        return Policy(release, frozenset(types) or Policy().key_types)

    def _ask(
        self, target: Target, *options: str, given: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        command = [*self.command, "-T", *options]
        command += ["-p", str(target.port)] if target.port else []
        command += ["-l", target.user] if target.user else []
        with self._turn:
            return run_program([*command, "--", target.host], given)


def _config_error(stderr: str) -> InputError:
    # ssh quotes the line that it cannot parse, which may be a secret, so only its place is kept.
    if place := re.search(r"^(.*?):? line (\d+): ([A-Za-z ]+?)(?::| [\"']|\.?\r?$)", stderr, re.M):
        return InputError(
            f"{place[1]}:{place[2]}: ssh cannot use this line: {place[3].lower()}",
            "ssh reads only UTF-8 without a byte-order mark; mend the line, or pass -F none",
        )
    return InputError(f"ssh -G failed: {stderr.strip().partition(chr(10))[0].strip()}")


def release_in(said: str) -> tuple[int, int] | None:
    """The release that `ssh -V` or `ssh -v` names."""
    found = re.search(r"OpenSSH\D*(\d+)\.(\d+)", said)
    return (int(found[1]), int(found[2])) if found else None
