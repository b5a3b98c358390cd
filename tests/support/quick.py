"""The pytest plugin behind `scripts/test --quick`.

A test is left out if it listens on a socket, starts any program but ssh and ssh-keygen, or is
marked `slow`. The first two are noticed as they happen, so there is no list of tests to keep up.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

REASON = "not a quick test"
# A test with one of these would only get as far as starting it.
FIXTURES = {"servers", "browser"}
PROGRAMS = {"ssh", "ssh-keygen"}


def _stop_what_is_not_quick(event, arguments):
    if event == "subprocess.Popen":
        # Windows does not name the program here, so there any program leaves the test out.
        if Path(os.fsdecode(arguments[0] or "")).name in PROGRAMS:
            return
    elif event not in ("socket.bind", "os.fork"):
        return
    if "PYTEST_CURRENT_TEST" in os.environ:
        pytest.skip(REASON)


def pytest_configure():
    if not all(map(shutil.which, PROGRAMS)):
        raise pytest.UsageError("the quick tests need OpenSSH's ssh and ssh-keygen on PATH")
    sys.addaudithook(_stop_what_is_not_quick)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("slow") or FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.skip(REASON))


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report):
    """Counts them apart from the tests that are skipped for want of something."""
    if report.skipped and REASON in str(report.longrepr):
        return "deselected", "", "LEFT OUT"
    return None
