"""Changing a file so that a crash, a full disk or another writer loses nothing."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from sshart.errors import EditError, os_cause
from sshart.system.files import read_text
from sshart.text import to_bytes

BACKUP_SUFFIX = ".sshart-old"
_LOCK_SECONDS = 60
_ATTEMPTS = 20
# ssh appends without a lock. This covers one that had looked up the name just before the swap.
_GRACE_SECONDS = 0.03
_WRITER_SECONDS = 2


def edit_file(path: str, change: Callable[[str], str], *, keep_backup: bool = False) -> str | None:
    """Replace a file's text with `change(text)`, creating the file if need be.

    Returns the backup's path, if there is one. `change` is called again if another program
    rewrites the file meanwhile. `keep_backup` is for a run's later edits of the same file.
    """
    from filelock import FileLock, Timeout

    real = os.path.realpath(path)
    folder, name = os.path.split(real)
    try:
        if os.path.exists(real) and not os.path.isfile(real):
            raise EditError(f"{path}: not a regular file, so it cannot be edited")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with FileLock(os.path.join(folder, f".{name}.sshart-lock"), timeout=_LOCK_SECONDS):
            for _ in range(_ATTEMPTS):
                with suppress(_Overtaken):
                    if os.path.exists(real):
                        return _replace(real, change, keep_backup)
                    _create(real, change)
                    return None
    except Timeout:
        raise EditError(f"{path}: another sshart has been editing it for a minute") from None
    except OSError as error:
        raise EditError(f"{path}: {os_cause(error)}; nothing was changed") from None
    raise EditError(f"{path}: another program keeps rewriting it; nothing was changed")


class _Overtaken(Exception):
    """Another program wrote the file between our reading and our writing."""


def _create(path: str, change: Callable[[str], str]) -> None:
    if data := to_bytes(change("")):
        with _draft(path, data) as draft:
            try:
                os.link(draft, path)  # unlike a rename, it cannot replace what ssh just made
            except FileExistsError:
                raise _Overtaken from None
            except OSError:
                os.rename(draft, path)  # a file system without links


def _replace(path: str, change: Callable[[str], str], keep_backup: bool) -> str | None:
    with open(path, "rb") as old, ExitStack() as drafts:
        text = read_text(path, raw=True)
        before, after = to_bytes(text), to_bytes(change(text))
        if after == before:
            return None
        os.close(os.open(path, os.O_WRONLY))  # a rename would override a read-only mode
        draft = drafts.enter_context(_draft(path, after, like=path))
        backup = path + BACKUP_SUFFIX
        if not (keep_backup and os.path.exists(backup)):
            os.replace(drafts.enter_context(_draft(backup, before, like=path)), backup)
        if old.read(len(before)) != before or not os.path.samestat(
            os.fstat(old.fileno()), os.stat(path)
        ):
            raise _Overtaken
        _carry_over(old, draft)
        if sys.platform == "win32":
            old.close()  # Windows cannot replace a file that is open
        os.replace(draft, path)
        if not old.closed:
            _settle(old, path, backup)
    return backup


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
        shutil.chown(target, wanted.st_uid, wanted.st_gid)
    shutil.copystat(source, target)  # the mode, ACLs and other extended attributes


def _carry_over(old: BinaryIO, path: str) -> None:
    """Append whatever was added to the old file since it was last read."""
    if added := old.read():
        with open(path, "ab", buffering=0) as file:
            if file.write(added) != len(added):
                raise OSError("the disk is full")
            os.fsync(file.fileno())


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
