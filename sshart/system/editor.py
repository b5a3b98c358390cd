"""Changing a file so that a crash, a full disk or another writer loses nothing."""

import errno
import os
import shutil
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from sshart.errors import EditError, os_cause
from sshart.system.files import read_text
from sshart.system.lock import locked
from sshart.text import to_bytes

BACKUP_SUFFIX = ".sshart-old"
_ATTEMPTS = 20
# ssh appends without a lock. This covers one that had looked up the name just before the swap.
_GRACE_SECONDS = 0.03
_WRITER_SECONDS = 2


def edit_file(path: str, change: Callable[[str], str]) -> str | None:
    """Replace a file's text with `change(text)`, creating the file if need be.

    Returns the backup's path, if there is one. `change` is called again if another program
    rewrites the file meanwhile.
    """
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    try:
        if os.path.exists(real) and not os.path.isfile(real):
            raise EditError(f"{path}: not a regular file, so it cannot be edited")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with locked(folder):
            for _ in range(_ATTEMPTS):
                with suppress(_Overtaken):
                    if os.path.exists(real):
                        return _replace(real, change)
                    _create(real, change)
                    return None
    except TimeoutError:
        raise EditError(f"{path}: another sshart has been editing it for a minute") from None
    except OSError as error:
        raise EditError(f"{path}: {os_cause(error)}; nothing was changed") from None
    raise EditError(f"{path}: another program keeps rewriting it; nothing was changed")


class _Overtaken(Exception):
    """Another program wrote the file between our reading and our writing."""


def _create(path: str, change: Callable[[str], str]) -> None:
    if data := to_bytes(change("")):
        with _draft(path, data) as draft:
            if (
                hasattr(os, "geteuid") and os.geteuid() == 0
            ):  # or the folder's owner could not read it
                with suppress(OSError):
                    owner = os.stat(os.path.dirname(path))
                    shutil.chown(draft, owner.st_uid, owner.st_gid)
            try:
                os.link(draft, path)  # unlike a rename, it cannot replace what ssh just made
            except FileExistsError:
                raise _Overtaken from None
            except OSError:
                os.rename(draft, path)  # a file system without links


def _replace(path: str, change: Callable[[str], str]) -> str | None:
    with open(path, "rb") as old, ExitStack() as drafts:
        text = read_text(path, raw=True)
        before, after = to_bytes(text), to_bytes(change(text))
        if after == before:
            return None
        os.close(os.open(path, os.O_WRONLY))  # a rename would override a read-only mode
        backup = path + BACKUP_SUFFIX
        _refuse_blocked(backup)
        # The last backup stays until this edit is sure to go through.
        saved = drafts.enter_context(_draft(backup, before, like=path))
        draft = drafts.enter_context(_draft(path, after, like=path))
        status = os.fstat(old.fileno())
        if old.read(len(before)) != before or not os.path.samestat(status, os.stat(path)):
            raise _Overtaken
        is_alike = os.stat(draft)[4:6] == status[4:6]  # the owner and the group
        if status.st_nlink == 1 and is_alike and _swap(old, draft, path):
            try:
                _keep(saved, backup)
            finally:
                if not old.closed:
                    _settle(old, path, backup)
        else:
            os.unlink(draft)  # which leaves room for the file to grow
            _rewrite(path, before, after, lambda: _keep(saved, backup))
    return backup


def _refuse_blocked(backup: str) -> None:
    """In a folder like /tmp, only a file's owner, the folder's or root can replace it."""
    if os.path.lexists(backup):
        own, folder = os.lstat(backup), os.stat(os.path.dirname(backup))
        is_sticky = folder.st_mode & stat.S_ISVTX
        is_foreign = is_sticky and os.geteuid() not in (0, own.st_uid, folder.st_uid)
        if stat.S_ISDIR(own.st_mode) or is_foreign:
            raise EditError(f"{backup} is in the way of the backup; nothing was changed", "move it")


def _keep(saved: str, backup: str) -> None:
    try:
        os.replace(saved, backup)
    except OSError as error:
        path = backup.removesuffix(BACKUP_SUFFIX)
        raise EditError(f"{path} may have changed, without a backup: {os_cause(error)}") from None


def _swap(old: BinaryIO, draft: str, path: str) -> bool:
    """False for a file that is mounted by itself, as in a container."""
    _carry_over(old, draft)
    if sys.platform == "win32":
        old.close()  # Windows cannot replace a file that is open
    try:
        os.replace(draft, path)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV):
            raise
        return False
    return True


def _rewrite(path: str, before: bytes, after: bytes, keep_backup: Callable[[], None]) -> None:
    """In place, where a new file would not be the same: a hard link, a mount, another's file."""
    with open(path, "r+b", buffering=0) as file:
        if after.startswith(before):
            _append(path, after[len(before) :])
            return keep_backup()
        # Blank lines claim the room first, so that a full disk changes nothing.
        padding = b"\n" * (len(after) - len(before))
        start = _append(path, padding) - len(before)
        keep_backup()
        try:
            file.seek(len(before))
            tail = file.readall()
            file.seek(0)
            file.write(after + tail[:start] + tail[start + len(padding) :])
            end = file.tell()
            file.seek(len(before) + len(tail))
            late = file.readall()
            file.truncate(end)
            _append(path, late)
        except OSError as error:
            hint = f"the file as it was is in {path}{BACKUP_SUFFIX}"
            raise EditError(f"{path} may be half written: {os_cause(error)}", hint) from None


def _append(path: str, data: bytes) -> int:
    """All of it or none. Returns where it starts."""
    with open(path, "ab", buffering=0) as file:
        written = file.write(data)
        start = file.tell() - written
        if written != len(data):
            file.truncate(start)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.fsync(file.fileno())
    return start


@contextmanager
def _draft(path: str, data: bytes, like: str | None = None) -> Iterator[str]:
    """A whole copy beside `path`, safely on disk. The lock makes its fixed name safe."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.sshart-new")
    try:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if like:
                _copy_metadata(like, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _copy_metadata(source: str, target: str) -> None:
    wanted, made = os.stat(source), os.stat(target)
    if (wanted.st_uid, wanted.st_gid) != (made.st_uid, made.st_gid):
        with suppress(PermissionError):
            shutil.chown(target, wanted.st_uid, wanted.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):  # what it got from its folder's default ACL, if anything
            os.removexattr(target, "system.posix_acl_access")
    shutil.copystat(source, target)  # the mode, ACLs and other extended attributes


def _carry_over(old: BinaryIO, path: str) -> None:
    """Append whatever was added to the old file since it was last read."""
    if added := old.read():
        _append(path, added)


def _settle(old: BinaryIO, path: str, backup: str) -> None:
    """Wait for any ssh that still has the old file open, and keep what it writes there."""
    deadline = time.monotonic() + _WRITER_SECONDS
    time.sleep(_GRACE_SECONDS)
    while _has_writer(old) and time.monotonic() < deadline:
        time.sleep(0.01)
    try:
        _carry_over(old, path)
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        with suppress(OSError):  # some file systems cannot sync a folder
            os.fsync(folder)
        os.close(folder)
    except OSError as error:
        raise EditError(
            f"{path} was changed, but a line that ssh added meanwhile may be missing: "
            f"{os_cause(error)}",
            f"the file as it was is in {backup}",
        ) from None


def _has_writer(file: BinaryIO) -> bool:
    """Linux refuses a read lease on a file that anyone has open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        # Whoever opens the file during the lease sends us a signal, by default a fatal one.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
