"""What the command writes to a real terminal."""

import os
import struct
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import SSHART, sshart
from tests.support.platforms import posix_only

pytestmark = posix_only
PART = "SHA256:+DiY3wvvV6TuJJhbpZisF"


def stderr_on_a_terminal(*command, columns=80, **environment):
    import fcntl
    import termios

    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "", **environment}
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=environment), open(ours, "rb", 0) as terminal:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("columns", "chosen", "width"), [(50, "", 50), (200, "", 80), (0, "", 80), (200, "95", 95)]
)
def test_errors_and_hints_wrap_on_a_terminal_and_not_in_a_pipe(columns, chosen, width):
    piped = sshart("draw", PART).err
    assert [line.split()[0] for line in piped.splitlines()] == ["sshart:", "hint:"]
    shown = stderr_on_a_terminal(*SSHART, "draw", PART, columns=columns, COLUMNS=chosen)
    assert shown.split() == piped.split()
    assert width - 12 < max(map(len, shown.splitlines())) <= width


def test_the_progress_bar_counts_and_then_goes():
    script = """
from sshart.cli.console import with_progress
assert list(with_progress(iter("abc"), 3, "asking hosts")) == ["a", "b", "c"]
"""
    shown = stderr_on_a_terminal(sys.executable, "-c", script)
    assert "asking hosts" in shown and "3/3" in shown
    assert shown.count("\n") == 1 and shown.endswith("\n\x1b[A\x1b[2K")
    assert stderr_on_a_terminal(sys.executable, "-c", script, TERM="dumb") == ""
