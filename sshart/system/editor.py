"""Changing a file so that a crash, a full disk or another writer loses nothing."""

import errno
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum, auto
from typing import BinaryIO

from sshart.errors import EditError, LimitError, os_cause
from sshart.system.files import MAX_FILE
from sshart.system.history import BACKUP_SUFFIX, EditRecord, History, file_of_copy
from sshart.system.staging import staged
from sshart.text import MEBIBYTE, from_bytes, to_bytes

_ATTEMPTS = 20
# ssh appends without a lock. This covers one that had looked up the name just before the swap.
_GRACE_SECONDS = 0.03
_WRITER_SECONDS = 2
_LOCK_SECONDS = 60


class Backup(Enum):
    """What becomes of the text that an edit replaces."""

    # It becomes the latest backup.
    KEEP = auto()
    # The same, but a file in a folder that cannot be written is edited in place without one.
    IF_POSSIBLE = auto()
    # The edit takes back the latest one, whose backup goes. The text is kept apart.
    UNDO = auto()


def edit_file(
    path: str,
    change: Callable[[str], str],
    *,
    backup: Backup = Backup.KEEP,
    record: EditRecord | None = None,
) -> str | None:
    """Replace a file's text with `change(text)`, creating the file if need be.

    Returns the path of the copy that was kept, if there is one. `change` is called again if
    another program rewrites the file meanwhile. The files of one edit share its `record`.
    """
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    editor = _FileEditor(real, change, backup, record or EditRecord(time.time_ns()))
    try:
        if os.path.exists(real) and not os.path.isfile(real):
            raise EditError(f"{path}: not a regular file, so it cannot be edited")
        os.makedirs(folder, mode=0o755 if _is_for_all_users(real) else 0o700, exist_ok=True)
        with locked(folder):
            for _ in range(_ATTEMPTS):
                with suppress(_Overtaken):
                    return editor.edit()
    except TimeoutError:
        raise EditError(f"{path}: another sshart has been editing it for a minute") from None
    except OSError as error:
        raise EditError(f"{path}: {os_cause(error)}; nothing was changed") from None
    raise EditError(f"{path}: another program keeps rewriting it; nothing was changed")


def refuse_if_unwritable(path: str) -> None:
    """Raise EditError for what would plainly stop `edit_file`, before any file is written."""
    real = os.path.realpath(path)
    for needed in filter(os.path.exists, (real, os.path.dirname(real))):
        if not _can_write(needed):
            raise EditError(f"{needed}: no permission to write to it; nothing was changed")
    if os.path.exists(real):
        History(real).refuse_if_blocked()


def rewrite_copies(copies: Sequence[str], change: Callable[[str], str] | None) -> None:
    """Change the text of backups, or delete them if `change` is None. Undo then stops there."""
    for path in dict.fromkeys(map(file_of_copy, copies)):
        try:
            with locked(os.path.dirname(path)):
                History(path).rewrite([c for c in copies if file_of_copy(c) == path], change)
        except OSError as error:
            raise EditError(f"{path}: cannot change its backups: {os_cause(error)}") from None


def _is_for_all_users(path: str) -> bool:
    """A new file is private. But ssh would silently pass over a global file that it cannot read."""
    return os.path.basename(path).startswith("ssh_known_hosts")


class _Overtaken(Exception):
    """Another program wrote the file between our reading and our writing."""


class _FileEditor:
    def __init__(
        self, path: str, change: Callable[[str], str], backup: Backup, record: EditRecord
    ) -> None:
        self._path = path
        self._change = change
        self._backup = backup
        self._record = record
        self._history = History(path)

    def edit(self) -> str | None:
        """One attempt, under the lock."""
        kept = self._replace() if os.path.exists(self._path) else self._create()
        if self._backup is Backup.UNDO:
            self._history.pop()
        return kept

    def _create(self) -> str | None:
        path, text = self._path, self._change("")
        if not text:
            return None
        with staged(path, to_bytes(text)) as copy:
            if _is_for_all_users(path):
                os.chmod(copy, 0o644)
            if sys.platform != "win32" and os.geteuid() == 0:
                # The folder's owner could not read a file of root's.
                with suppress(OSError):
                    owner = os.stat(os.path.dirname(path))
                    shutil.chown(copy, owner.st_uid, owner.st_gid)
            try:
                os.link(copy, path)  # Unlike a rename, it cannot replace what ssh just made.
            except FileExistsError:
                raise _Overtaken from None
            except OSError:
                os.rename(copy, path)  # This file system has no links.
        if self._backup is not Backup.UNDO:
            self._history.record(self._record.of_change(None, text))
        return None

    def _replace(self) -> str | None:
        path, history = self._path, self._history
        with open(path, "rb") as old, ExitStack() as copies:
            before = old.read(MAX_FILE + 1)
            if len(before) > MAX_FILE:
                raise LimitError(f"{path}: larger than the limit of {MAX_FILE // MEBIBYTE} MiB")
            old_text = from_bytes(before)
            new_text = self._change(old_text)
            after = to_bytes(new_text)
            if after == before:
                return None
            os.close(os.open(path, os.O_WRONLY))  # A rename would override a read-only mode.
            if self._backup is Backup.IF_POSSIBLE and not _can_write(os.path.dirname(path)):
                _rewrite(path, before, after)
                return None
            history.refuse_if_blocked()
            is_undo = self._backup is Backup.UNDO
            kept = history.undone if is_undo else history.latest_backup
            # The backups stay as they are until this edit is sure to go through.
            saved = copies.enter_context(staged(kept, before, like=path))
            draft = copies.enter_context(staged(path, after, like=path))
            if not is_undo:
                history.record(self._record.of_change(old_text, new_text))
            status = os.fstat(old.fileno())
            old.seek(0)
            if old.read(len(before)) != before or not os.path.samestat(status, os.stat(path)):
                raise _Overtaken
            # The backup comes first, so that no crash leaves a changed file without one.
            if is_undo:
                history.keep_undone(saved, old_text + "\n" + new_text)
            else:
                history.push(saved)
            try:
                if not (_is_replaceable(status, os.stat(draft)) and _swap(old, draft, path)):
                    os.unlink(draft)  # That leaves room for the file to grow.
                    _rewrite(path, before, after)
                elif not old.closed:
                    _carry_over_late_lines(old, path, kept)
            except OSError:
                if not is_undo:
                    history.pop()
                raise
        return kept


def _is_replaceable(old: os.stat_result, new: os.stat_result) -> bool:
    """Whether the new file can stand for the old, which has no other link and the same owner."""
    return old.st_nlink == 1 and (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)


def _can_write(path: str) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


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


def _rewrite(path: str, before: bytes, after: bytes) -> None:
    """In place, where a new file would not be the same: a hard link, a mount, another's file."""
    with open(path, "r+b", buffering=0) as file:
        if after.startswith(before):
            _append(path, after[len(before) :])
            return
        # Blank lines claim the room first, so that a full disk changes nothing.
        padding = b"\n" * (len(after) - len(before))
        start = _append(path, padding) - len(before)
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


def _carry_over(old: BinaryIO, path: str) -> None:
    """Append whatever was added to the old file since it was last read."""
    if added := old.read():
        _append(path, added)


def _carry_over_late_lines(old: BinaryIO, path: str, backup: str) -> None:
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


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Raises TimeoutError after a minute.

    The folder itself is locked: a lock file of root's would shut the folder's owner out.
    """
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(os.path.join(folder, ".sshart-lock"), timeout=_LOCK_SECONDS):
            yield
    else:
        import fcntl

        descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + _LOCK_SECONDS
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise TimeoutError from None
                    time.sleep(0.02)
            yield
        finally:
            # Closing would not be enough: a child that was forked meanwhile shares the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)
