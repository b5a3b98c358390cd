"""A real ssh-keygen, as the oracle."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from sshart.errors import InputError
from sshart.golden.releases import UNKNOWN_RELEASE
from sshart.ssh_config.ssh import release_in
from sshart.system.files import Source
from sshart.system.programs import run_program
from sshart.text import MEBIBYTE

_SECONDS = 600


def in_utf_8() -> dict[str, str]:
    """Recordings are made in UTF-8; in the C locale ssh-keygen escapes more."""
    return {**os.environ, "LC_ALL": "C.UTF-8"}


class Keygen:
    def __init__(self, path: Source | None = None) -> None:
        found = shutil.which(path or "ssh-keygen")
        if found is None:
            raise InputError(
                f"{path or 'ssh-keygen'}: no such program",
                "install OpenSSH's client, or give --keygen the path of its ssh-keygen",
            )
        self.path = Path(found).absolute()

    @cached_property
    def release(self) -> str:
        """ssh-keygen cannot tell its release, so the ssh that was installed with it is asked."""
        ssh = shutil.which("ssh", path=self.path.resolve().parent)
        said = run_program([ssh, "-V"], _SECONDS).stderr if ssh else ""
        found = release_in(said)
        return "{}.{}".format(*found) if found else UNKNOWN_RELEASE

    def list(self, file: Path, hash: str) -> tuple[str, int]:
        """The output and exit status of `ssh-keygen -lv`."""
        command = [str(self.path), "-lv", "-E", hash, "-f", str(file.absolute())]
        run = run_program(command, _SECONDS, environment=in_utf_8(), limit=512 * MEBIBYTE)
        if run.stopped or run.status not in (0, 255):
            raise InputError(
                f"{self.path} {run.stopped or f'ended with status {run.status}'}",
                "it must be the ssh-keygen of OpenSSH 6.8 or later",
            )
        return run.stdout.replace("\r\n", "\n"), run.status
