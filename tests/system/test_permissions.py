"""The calls of Windows and macOS are made on stand-ins, and the last test makes the real ones."""

import ctypes
import errno
import os
import struct
import sys
from types import SimpleNamespace

import pytest

from sshart.system.staging import copy_permissions
from tests.support import run


@pytest.fixture
def files(tmp_path):
    (tmp_path / "old").touch(0o640)
    (tmp_path / "new").touch(0o600)
    return str(tmp_path / "old"), str(tmp_path / "new")


def stand_in_for_windows(monkeypatch, acls, error=0):
    def get(path, wanted, descriptor, room, needed):
        descriptor.value = acls[path]
        return wanted == 4 and room == len(descriptor)

    def put(path, wanted, descriptor):
        acls[path] = descriptor.value
        return wanted == 4 and not error

    library = SimpleNamespace(GetFileSecurityW=get, SetFileSecurityW=put)
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: library, raising=False)
    monkeypatch.setattr(ctypes, "get_last_error", lambda: error, raising=False)
    monkeypatch.setattr(ctypes, "WinError", OSError, raising=False)


def test_windows_copies_the_acl(files, monkeypatch):
    old, new = files
    acls = {old: b"only me", new: b"everyone"}
    stand_in_for_windows(monkeypatch, acls)
    copy_permissions(old, new, "win32")
    assert acls == {old: b"only me", new: b"only me"}


def test_windows_fails_unless_the_file_system_has_no_acls(files, monkeypatch):
    stand_in_for_windows(monkeypatch, {files[0]: b"only me"}, error=50)
    copy_permissions(*files, "win32")
    stand_in_for_windows(monkeypatch, {files[0]: b"only me"}, error=5)
    with pytest.raises(OSError, match="5"):
        copy_permissions(*files, "win32")


def test_macos_copies_the_acl_or_fails(files, monkeypatch):
    calls, results = [], [0, -1]

    def copyfile(*arguments):
        calls.append(arguments)
        return results.pop(0)

    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: SimpleNamespace(copyfile=copyfile))
    monkeypatch.setattr(ctypes, "get_errno", lambda: errno.EACCES)
    copy_permissions(*files, "darwin")
    assert calls == [(*map(os.fsencode, files), None, 5)]
    with pytest.raises(PermissionError):
        copy_permissions(*files, "darwin")


def let_a_guest_read(path):
    if sys.platform == "win32":
        run("icacls", path, "/inheritance:r", "/grant", "*S-1-5-11:F", "*S-1-5-32-546:R")
    elif sys.platform == "darwin":
        run("chmod", "+a", "nobody allow read", path)
    else:
        # Each is a tag, permissions and an id: the owner, a guest, the group, the mask, others.
        entries = [(1, 6, -1), (2, 4, 65534), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        os.setxattr(path, "system.posix_acl_access", acl)


def acl_of(path):
    if sys.platform == "win32":
        return run("icacls", path).out.replace(path, "").split()
    if sys.platform == "darwin":
        return run("ls", "-le", path).out.splitlines()[1:]
    return [os.getxattr(path, name) for name in os.listxattr(path) if "acl" in name]


def test_this_platform_keeps_a_real_acl(files):
    old, new = files
    let_a_guest_read(old)
    assert acl_of(new) != acl_of(old)
    copy_permissions(old, new)
    assert acl_of(new) == acl_of(old)
