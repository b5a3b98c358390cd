import os
import signal

import pytest
from hypothesis import settings

from tests.support.openssh import Keyring
from tests.support.reader import Reader
from tests.support.servers import Servers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would each command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("SSHART_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skips are not allowed here: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _predictable_environment(tmp_path_factory):
    """No test reads the real home folder, or depends on the umask or the locale."""
    umask = os.umask(0o022)
    with pytest.MonkeyPatch.context() as patch:
        home = str(tmp_path_factory.mktemp("home"))
        patch.setenv("HOME", home)
        patch.setenv("USERPROFILE", home)
        patch.setenv("LC_ALL", "C.UTF-8")
        for name in ("NO_COLOR", "SSH_AUTH_SOCK"):
            patch.delenv(name, raising=False)
        yield
    os.umask(umask)


@pytest.fixture(scope="session")
def keyring(tmp_path_factory):
    return Keyring(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("servers")) as started:
        yield started


@pytest.fixture
def reader(servers, tmp_path, keyring):
    return Reader(servers, tmp_path, keyring)
