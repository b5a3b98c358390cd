import getpass
from functools import partial

import pytest

import sshart
from tests.dropin.helpers import start_sshd


@pytest.fixture
def server(keyring, servers):
    return start_sshd(servers, keyring, keyring(), keyring("rsa"))


@pytest.fixture
def connect(keyring, server):
    def connect(client, server=server, **options):
        key = str(keyring(name="user").path)
        client.connect("127.0.0.1", server.port, getpass.getuser(), key_filename=key, **options)
        return client

    return connect


@pytest.fixture
def inject():
    """With `use_policy`, so that a test can tell an unknown host from a refused one."""
    yield partial(sshart.inject_into_paramiko, use_policy=True)
    sshart.extract_from_paramiko()


@pytest.fixture
def ssh_folder(tmp_path, monkeypatch):
    """Holds the user's known_hosts, and `global` in place of the machine's."""
    folder = tmp_path / ".ssh"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(
        "sshart.ssh_config.paths.global_known_hosts", lambda: (str(folder / "global"),)
    )
    return folder
