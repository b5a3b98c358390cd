"""A whole new copy of a file, with its owner and permissions, ready to take its place."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_DACL_SECURITY_INFORMATION = 0x4
# An ACL holds 64 KiB at most, and the descriptor adds a short header.
_LARGEST_DESCRIPTOR = 65 * 1024
# What Windows answers on a file system without ACLs, such as FAT.
_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED = 1, 50
_COPYFILE_ACL, _COPYFILE_XATTR = 0x1, 0x4


@contextmanager
def staged(path: str, data: bytes, like: str | None = None) -> Iterator[str]:
    """The copy's path. It has the owner and permissions of `like`, and goes when the block ends.

    Its name is fixed, so the caller must hold the folder's lock.
    """
    folder, name = os.path.split(path)
    copy = os.path.join(folder, f".{name}.sshart-new")
    try:
        with suppress(FileNotFoundError):
            os.unlink(copy)
        with open(copy, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if like:
                _copy_owner(like, copy)
                copy_permissions(like, copy)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield copy
    finally:
        with suppress(FileNotFoundError):
            os.unlink(copy)


def _copy_owner(source: str, target: str) -> None:
    wanted, made = os.stat(source), os.stat(target)
    if (wanted.st_uid, wanted.st_gid) != (made.st_uid, made.st_gid):
        with suppress(PermissionError):
            shutil.chown(target, wanted.st_uid, wanted.st_gid)


def copy_permissions(source: str, target: str, platform: str = sys.platform) -> None:
    """Give `target` the mode, ACL and attributes of `source`. Raises OSError if it cannot.

    `shutil.copystat` copies an ACL on Linux alone, where it is an extended attribute.
    """
    if platform == "linux" and hasattr(os, "removexattr"):
        # The new file may have been given an ACL by its folder, where the old one has none.
        with suppress(OSError):
            os.removexattr(target, "system.posix_acl_access")
    shutil.copystat(source, target)
    if platform == "win32":
        _copy_windows_acl(source, target)
    elif platform == "darwin":
        _copy_macos_acl(source, target)


def _ctypes() -> Any:
    """Imported when needed, and untyped since some of its names exist on Windows alone."""
    import ctypes

    return ctypes


def _copy_windows_acl(source: str, target: str) -> None:
    ctypes = _ctypes()
    security = ctypes.WinDLL("advapi32", use_last_error=True)
    descriptor, size = ctypes.create_string_buffer(_LARGEST_DESCRIPTOR), ctypes.c_ulong()
    is_read = security.GetFileSecurityW(
        source, _DACL_SECURITY_INFORMATION, descriptor, len(descriptor), ctypes.byref(size)
    )
    if is_read and security.SetFileSecurityW(target, _DACL_SECURITY_INFORMATION, descriptor):
        return
    if (code := ctypes.get_last_error()) not in (_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED):
        raise ctypes.WinError(code)


def _copy_macos_acl(source: str, target: str) -> None:
    ctypes = _ctypes()
    libc = ctypes.CDLL(None, use_errno=True)
    wanted = _COPYFILE_ACL | _COPYFILE_XATTR
    if libc.copyfile(os.fsencode(source), os.fsencode(target), None, wanted) == 0:
        return
    if (code := ctypes.get_errno()) != errno.ENOTSUP:
        raise OSError(code, os.strerror(code))
