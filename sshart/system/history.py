"""A file's backups, and the record by which an edit is told from what others wrote after it.

Backups are plain copies: FILE.sshart-old is the latest, then FILE.sshart-old.1 and so on. The
record, .FILE.sshart-history, holds a digest of each line that each edit added or removed. With
the backup, that tells which lines the edit left.
"""

import glob
import io
import json
import os
import re
import stat
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from sshart.errors import EditError
from sshart.system.files import read_text
from sshart.system.staging import staged
from sshart.text import to_bytes

BACKUP_SUFFIX = ".sshart-old"
UNDONE_SUFFIX = ".sshart-undone"
MAX_BACKUPS = 12
_FORMAT_VERSION = 1


class EditRecord(NamedTuple):
    """What one edit did to one file."""

    # When it was planned, in nanoseconds since 1970. All the files of one edit share it.
    time: int
    # The digest of the file before it, or empty if the edit made the file.
    before: str = ""
    # The lines' digests, joined by spaces.
    added: str = ""
    removed: str = ""
    # Such as `hosts remove`. It names no host, since the record outlives `hosts hash`.
    command: str = ""
    # Undo goes back no further than this record, since the older backups were rewritten or deleted.
    is_final: bool = False

    def of_change(self, before: str | None, after: str) -> "EditRecord":
        """The record with what the edit did. `before` is None where there was no file."""
        old, new = (Counter(map(_bare, _with_ends(text))) for text in (before or "", after))
        return self._replace(
            before="" if before is None else _digest(before),
            added=" ".join(map(_digest, (new - old).elements())),
            removed=" ".join(map(_digest, (old - new).elements())),
        )


class PastEdit(NamedTuple):
    """The latest edit of a file."""

    time: int
    # The file before the edit, and where that is kept. Both are empty if the edit made the file.
    before: str
    backup: str
    # None for a backup that release 0.2.0 made, or whose record was lost.
    record: EditRecord | None

    def taken_back(self, text: str) -> str | None:
        """The backup, then the lines appended since. None if the file has changed otherwise."""
        if text == self.before:
            return text
        if self.record is None:
            # Nothing tells the edit's own lines from appended ones, so there must be neither.
            has_new_lines = not set(_with_ends(text)) <= set(_with_ends(self.before))
            return None if has_new_lines else self.before
        left = Counter(_digest(_bare(line)) for line in _with_ends(self.before))
        left.subtract(self.record.removed.split())
        left.update(self.record.added.split())
        lines = _with_ends(text)
        old, appended = lines[: left.total()], "".join(lines[left.total() :])
        if Counter(_digest(_bare(line)) for line in old) != left:
            return None
        needs_newline = bool(self.before and appended) and not self.before.endswith("\n")
        return self.before + ("\n" if needs_newline else "") + appended


class History:
    """The backups of one file. Only a caller that holds the folder's lock may change them."""

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        folder, name = os.path.split(self._path)
        self._record_file = os.path.join(folder, f".{name}.sshart-history")
        self.latest_backup = self._path + BACKUP_SUFFIX
        # The file as it was before the latest undo.
        self.undone = self._path + UNDONE_SUFFIX
        self._slots = [self.latest_backup]
        self._slots += [f"{self.latest_backup}.{number}" for number in range(1, MAX_BACKUPS)]

    @property
    def copies(self) -> list[str]:
        """Every copy of the file that is there."""
        earlier = sorted(glob.glob(glob.escape(self.undone) + ".[0-9]*"))
        return list(filter(os.path.isfile, [*self._slots, self.undone, *earlier]))

    def latest_edit(self) -> PastEdit | None:
        """None if there is nothing to undo."""
        newest = self._newest_backup()
        backup = self._read(newest)
        records = self._records_from(backup)
        if records and not records[0].before:
            # The edit made the file, or is final. Either way, there is no backup to restore.
            return PastEdit(records[0].time, "", "", records[0])
        if backup is None:
            return None
        if records:
            return PastEdit(records[0].time, backup, newest, records[0])
        return PastEdit(os.stat(newest).st_ctime_ns, backup, newest, None)

    def refuse_if_blocked(self) -> None:
        """Raise EditError if something that cannot be replaced has a backup's name."""
        for path in filter(os.path.lexists, [*self._slots, self.undone]):
            if not _may_replace(path):
                message = f"{path} is in the way of the backup; nothing was changed"
                raise EditError(message, "move it")

    def record(self, edit: EditRecord) -> None:
        """Record an edit ahead of its backup. If that never follows, the record is passed over."""
        earlier = self._records_from(self._read(self._newest_backup()))
        self._save([edit, *earlier][: MAX_BACKUPS + 1])

    def push(self, copy: str) -> None:
        """Make a staged copy the latest backup."""
        self._rename(self._slots[:-1], self._slots[1:], newest_first=False)
        os.replace(copy, self.latest_backup)

    def keep_undone(self, copy: str, surviving: str) -> None:
        """Make a staged copy the one from before the latest undo.

        The copy from the undo before gets a number, if it has a line that `surviving` lacks.
        """
        earlier = _with_ends(self._read(self.undone) or "")
        if set(map(_bare, earlier)) - set(map(_bare, _with_ends(surviving))):
            names = (f"{self.undone}.{number}" for number in count(1))
            os.replace(self.undone, next(name for name in names if not os.path.lexists(name)))
        os.replace(copy, self.undone)

    def pop(self) -> None:
        """Forget the latest edit."""
        newest = self._newest_backup()
        records = self._records_from(self._read(newest))
        if not records or records[0].before:
            self._remove_backups([newest])
        if records:
            self._save(records[1:])

    def rewrite(self, copies: Iterable[str], change: Callable[[str], str] | None) -> None:
        """Replace the text of these copies with `change(text)`, or delete them if that is None.

        The copies then no longer fit the records, so all records give way to a final one. It is
        written first: without it, undo would restore some older copy, and lose the edits since.
        """
        self._write_records([EditRecord(time.time_ns(), command="hosts hash", is_final=True)])
        if change is None:
            self._remove_backups(copies)
            return
        for copy in copies:
            with staged(copy, to_bytes(change(self._read(copy) or "")), like=copy) as draft:
                os.replace(draft, copy)

    def _newest_backup(self) -> str:
        """It has a number if a run was killed while it moved the backups along."""
        return next(filter(os.path.isfile, self._slots), self.latest_backup)

    def _remove_backups(self, copies: Iterable[str]) -> None:
        for copy in copies:
            with suppress(FileNotFoundError):
                os.unlink(copy)
        self._rename(list(filter(os.path.isfile, self._slots)), self._slots, newest_first=True)

    def _rename(self, sources: list[str], targets: list[str], *, newest_first: bool) -> None:
        moves = list(zip(sources, targets, strict=False))
        if not newest_first:
            moves.reverse()
        for source, target in moves:
            if source != target and os.path.isfile(source):
                os.replace(source, target)

    def _read(self, copy: str) -> str | None:
        return read_text(copy, raw=True) if os.path.isfile(copy) else None

    def _records_from(self, backup: str | None) -> list[EditRecord]:
        """The records from the latest edit's on. Newer ones have lost their backups."""
        records, digest = self._records(), "" if backup is None else _digest(backup)
        for position, record in enumerate(records):
            made_the_file_last = position == 0 and not record.before
            if record.before == digest or made_the_file_last or record.is_final:
                return records[position:]
        return []

    def _records(self) -> list[EditRecord]:
        try:
            with open(self._record_file, "rb") as file:
                stored = json.load(file)
            return [
                EditRecord(
                    int(r["time"]),
                    str(r["before"]),
                    str(r["added"]),
                    str(r["removed"]),
                    str(r.get("command", "")),
                    bool(r.get("is_final")),
                )
                for r in stored["edits"]
            ]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def _save(self, records: list[EditRecord]) -> None:
        # Without its record a backup is still whole, and `undo` names it.
        with suppress(OSError):
            self._write_records(records)

    def _write_records(self, records: list[EditRecord]) -> None:
        if not records:
            os.unlink(self._record_file)
            return
        stored = {"version": _FORMAT_VERSION, "edits": [r._asdict() for r in records]}
        with staged(self._record_file, json.dumps(stored).encode(), like=self._path) as copy:
            os.replace(copy, self._record_file)


def file_of_copy(copy: str) -> str:
    """The file of which this is a backup. Raises EditError for any other path."""
    found = re.fullmatch(r"(?s)(.+)\.sshart-(?:old|undone)(?:\.[0-9]+)?", os.path.abspath(copy))
    if found is None:
        raise EditError(f"{copy} is not a backup of sshart's")
    return found[1]


def _with_ends(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _bare(line: str) -> str:
    """Without its end, which the last line gains when something is appended."""
    return line.rstrip("\r\n")


def _digest(text: str) -> str:
    return sha256(to_bytes(text)).hexdigest()[:20]


def _may_replace(path: str) -> bool:
    """In a folder like /tmp, only a file's owner, the folder's or root can replace it."""
    own, folder = os.lstat(path), os.stat(os.path.dirname(path))
    if sys.platform != "win32" and folder.st_mode & stat.S_ISVTX:
        return not stat.S_ISDIR(own.st_mode) and os.geteuid() in (0, own.st_uid, folder.st_uid)
    return not stat.S_ISDIR(own.st_mode)
