"""A client's saves go through the one check and writer, and fail only where paramiko's would."""

import errno
import getpass
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random

import paramiko
import pytest

import sshart
from sshart.keys import types
from tests.dropin.helpers import as_paramiko, client_with, pin
from tests.support import LEAKED, fresh_key, write
from tests.support.openssh import keygen


@pytest.fixture
def open_folder():
    """Unlike tmp_path, other users can reach it."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    folder.chmod(0o755)
    shutil.rmtree(folder)


@contextmanager
def without_privileges(*own_files):
    """Permissions do not bind root."""
    if os.geteuid() != 0:
        yield
        return
    for file in own_files:
        os.chown(file, 65534, 65534)
    os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


def rehearsed(client, path):
    """After one save, no more modules need importing from where an ordinary user cannot read."""
    pin(client, "first", fresh_key(9)).save_host_keys(path)
    return client


@pytest.mark.parametrize("kind", [paramiko.SSHClient, sshart.SSHClient])
def test_a_writable_file_in_an_unwritable_folder(keyring, server, open_folder, kind):
    client = kind()
    client.load_host_keys(path := write(open_folder / "known"))
    rehearsed(client, path)
    user, key = getpass.getuser(), paramiko.Ed25519Key(filename=str(keyring(name="user").path))

    class Unprivileged(paramiko.AutoAddPolicy):
        def missing_host_key(self, *arguments):
            with without_privileges(path):
                super().missing_host_key(*arguments)

    client.set_missing_host_key_policy(Unprivileged)
    open_folder.chmod(0o555)
    with client:
        client.connect("127.0.0.1", server.port, user, pkey=key)
    assert path.read_text() == f"first {fresh_key(9)}\n{server.name} {keyring().public}\n"


@pytest.mark.parametrize("kind", [paramiko.SSHClient, sshart.SSHClient])
def test_a_read_only_file_is_a_permission_error(open_folder, kind):
    client = pin(rehearsed(kind(), path := write(open_folder / "known")), "web", fresh_key(1))
    path.chmod(0o444)
    with without_privileges(path, open_folder), pytest.raises(PermissionError) as error:
        client.save_host_keys(path)
    assert (error.value.errno, path.read_text()) == (errno.EACCES, f"first {fresh_key(9)}\n")


@pytest.mark.parametrize(("key", "said"), [(LEAKED, "leaked"), (fresh_key(1), "revoked")])
def test_a_bad_key_is_not_saved(tmp_path, key, said):
    path = write(tmp_path / "known", f"@revoked * {fresh_key(1)}")
    with pytest.raises(OSError, match=said):
        pin(client_with(path), "web", key).save_host_keys(path)
    assert path.read_text() == f"@revoked * {fresh_key(1)}\n"


def test_a_key_whose_save_is_refused_is_not_trusted_next_time(connect, tmp_path):
    client = client_with(path := write(tmp_path / "known"), paramiko.AutoAddPolicy())
    write(path, fresh_key(1))
    for _ in range(2):
        with pytest.raises(OSError, match="not a known_hosts file"):
            connect(client)
    assert list(client.get_host_keys()) == []
    client.close()


def test_a_save_leaves_a_backup(tmp_path):
    path = write(tmp_path / "known", f"web {fresh_key(1)}")
    pin(client_with(path), "web", fresh_key(2)).save_host_keys(path)
    assert Path(f"{path}.sshart-old").read_text() == f"web {fresh_key(1)}\n"


def test_a_file_that_has_gone_is_written_whole(tmp_path):
    client = client_with(path := write(tmp_path / "known", f"web {fresh_key(1)}"))
    path.unlink()
    client.save_host_keys(path)
    assert path.read_text() == f"web {fresh_key(1)}\n"


@pytest.mark.parametrize("shared", [False, True], ids=["a client each", "one client"])
def test_threads_that_save_at_once_lose_no_key(tmp_path, shared):
    one = client_with(path := write(tmp_path / "known"))

    def add(number):
        client = one if shared else client_with(path)
        pin(client, f"web{number}", fresh_key(number)).save_host_keys(path)

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(add, range(32)))
    assert sorted(path.read_text().splitlines()) == sorted(
        f"web{number} {fresh_key(number)}" for number in range(32)
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_after_any_changes_ssh_keygen_finds_what_is_in_memory(tmp_path, seed):
    random, hosts = Random(seed), ["web", "db", "[web]:2222"]
    keys = [*map(fresh_key, (1, 2, 3)), fresh_key(4, types.ECDSA[256])]
    fields = [*hosts, "WEB", "web,db", *map(paramiko.HostKeys.hash_host, hosts)]
    kept = ["# note", f"*.x,!a.x {keys[0]}", f"@cert-authority * {fresh_key(7)}"]
    kept += [f"@revoked * {fresh_key(8)}"]
    for number in range(25):
        lines = [f"{random.choice(fields)} {random.choice(keys)}" for _ in range(4)]
        lines += random.sample(kept, 2)
        client = client_with(path := write(tmp_path / f"known{number}", *lines))
        memory = client.get_host_keys()
        for host in random.choices(hosts, k=3):
            if random.random() < 0.3:
                memory.pop(host, None)
            else:
                pin(client, host, random.choice(keys))
        expected = {
            host: {key for key in keys if memory.check(host, as_paramiko(key))} for host in hosts
        }
        client.save_host_keys(path)
        found = {host: keygen("-F", host, "-f", path).out for host in hosts}
        assert {host: {key for key in keys if key in found[host]} for host in hosts} == expected
        assert set(lines[4:]) <= set(path.read_text().splitlines())
