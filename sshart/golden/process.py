"""Running someone else's program: no shell, no input, bounded in time and in output."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sshart.errors import InputError, os_cause
from sshart.files import MEBIBYTE
from sshart.text import from_bytes


class Run(NamedTuple):
    stdout: str
    status: int
    # Why it was stopped, if it was.
    stopped: str
    last_error_line: str


def run_bounded(command: Sequence[str], seconds: float, limit: int = 16 * MEBIBYTE) -> Run:
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Recordings are made in UTF-8; in the C locale ssh-keygen escapes more.
                env={**os.environ, "LC_ALL": "C.UTF-8"},
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {os_cause(error)}") from None
        late = threading.Event()

        def stop() -> None:
            late.set()
            _kill(process)

        timer = threading.Timer(seconds, stop)
        timer.daemon = True
        timer.start()
        with process:
            assert process.stdout is not None
            try:
                output = process.stdout.read(limit + 1)
                if len(output) <= limit:
                    process.wait()
            finally:
                timer.cancel()
                if process.poll() is None:
                    _kill(process)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 1024))
        said = from_bytes(errors.read()).strip().rpartition("\n")[2]
    if len(output) > limit:
        return Run("", process.returncode, f"printed more than {limit // MEBIBYTE} MiB", said)
    stopped = f"timed out after {seconds:g} s" if late.is_set() else ""
    return Run(from_bytes(output), process.returncode, stopped, said)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With its children, which would otherwise keep the pipe open."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
