"""Saving a client's keys: only what changed in memory changes in the file."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sshart.edit.save import KeyChanges, save_keys
from sshart.errors import SshartError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, is_host_name
from sshart.text import ascii_lower, to_bytes


class LineContent(NamedTuple):
    """What a line says, apart from where it stands and from its comment."""

    marker: str
    hosts: str
    key: PublicKey

    @classmethod
    def of(cls, entry: Entry) -> "LineContent":
        """Return the entry's marker, whole host field and key, by which lines are compared."""
        return cls(entry.marker, entry.hosts, entry.key)


class RefusedSave(OSError):
    """Raised when sshart itself refuses a save, as for a leaked key. It has no errno."""


def save_entries(path: str, entries: list[Entry], last_seen: list[Entry] | None) -> None:
    """Bring the known_hosts file at `path` up to date with `entries`, a client's lines in memory.

    `last_seen` has the file's entries as last loaded or saved, or is None if it never was. Only
    what has changed in memory is changed in the file. A pipe or a device cannot be edited, so it is
    given all the entries. Every failure raises OSError, as paramiko's callers expect.
    """
    # A name with a space or a newline, say, would corrupt the file, and so is not saved.
    entries = [entry for entry in entries if _fits_on_a_line(entry.hosts)]
    if _is_special_file(path):
        lines = (f"{e.marker} {e.hosts} {e.key} {e.comment}".strip() + "\n" for e in entries)
        Path(path).write_bytes(to_bytes("".join(lines)))
        return
    if not os.path.exists(path):
        # A file that has been deleted since it was loaded is written whole again.
        last_seen = None
    try:
        save_keys(path, lambda document: _changes(document, entries, last_seen))
    except SshartError as error:
        raise _as_os_error(error, path) from error
    if not os.path.exists(path):
        # There was nothing to write, but paramiko would have created the file.
        Path(path).touch(0o600)


def _is_special_file(path: str) -> bool:
    """Whether the path exists and is not a regular file, but a pipe, a device or a folder.

    Any error but "no such file" is raised, as for a path that leads through a regular file.
    """
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return False


def _changes(document: Document, entries: list[Entry], last_seen: list[Entry] | None) -> KeyChanges:
    """Return what to remove from the file and add to it, so that it follows `entries` in memory.

    `last_seen` has the file's entries as last loaded or saved. What has left memory since is
    removed, and what is new in memory is added, so other programs' changes to the file stay. If the
    file was never seen, only its keys that memory has replaced are removed.
    """
    # Lines are compared name by name, so `web,db KEY` counts as `web KEY` and `db KEY`.
    seen = _split_by_name(last_seen or ())
    removed: list[tuple[Entry, list[str]]] = []
    if last_seen is None:
        removed = [(entry, [name]) for entry, name in _replaced(document, entries)]
    elif gone := seen - _split_by_name(entries):
        for entry in document.entries:
            if names := [part.hosts for part in _split_by_name([entry]) & gone]:
                removed.append((entry, names))
    # What was seen and is no longer in the file was removed by someone else, and stays out.
    present = seen | _split_by_name(document.entries)
    added = []
    for entry in entries:
        parts = _split_by_name([entry])
        if not parts <= present:
            present |= parts
            added.append(entry)
    return KeyChanges(removed, added)


def _replaced(document: Document, entries: list[Entry]) -> Iterator[tuple[Entry, str]]:
    """Yield each of the file's pins that a key in memory replaces, with the name that it is for.

    With `web ssh-rsa NEW` in `entries`, the file's `web ssh-rsa OLD` is replaced. Its
    `web ssh-ed25519 KEY` is not, since that key has another type.
    """
    in_memory = _split_by_name(entries)
    names_and_types = {(pin.hosts, pin.key.type) for pin in in_memory if not pin.marker}
    # Hashed lines that are in memory stay, so no name need be tried on them.
    known = KnownHosts(
        entries=[
            entry
            for entry in document.entries
            if not entry.marker
            and not (is_hashed(entry.hosts) and LineContent.of(entry) in in_memory)
        ]
    )
    for name, key_type in names_and_types:
        if not is_host_name(name):
            continue
        for entry in known.trusting(name):
            if entry.key.type is key_type and LineContent("", name, entry.key) not in in_memory:
                yield entry, name


def _split_by_name(entries: Iterable[Entry]) -> set[LineContent]:
    """Return one LineContent for each name of each entry, with plain names in lower case.

    `Web,db KEY` gives `web KEY` and `db KEY`, so that lines can be compared name by name.
    """
    return {
        LineContent(entry.marker, name if is_hashed(name) else ascii_lower(name), entry.key)
        for entry in entries
        for name in entry.hosts.split(",")
    }


def _fits_on_a_line(hosts: str) -> bool:
    """Whether a host field can be written to known_hosts without changing the line's meaning.

    A program may connect under any name. A space or a newline in it would start another field or
    line, and a leading `@` or `#` would make a marker or a comment.
    """
    return hosts[0] not in "@#" and not any(character in hosts for character in " \t\r\n\0")


def _as_os_error(error: SshartError, path: str) -> OSError:
    """Return the OSError to raise for a failed save, since that is what paramiko's callers catch.

    If a system error caused the failure, the result has its errno, and so its class, such as
    PermissionError. Otherwise sshart itself refused, and the result is a RefusedSave.
    """
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.errno:
            return OSError(cause.errno, cause.strerror, path)
        cause = cause.__cause__ or cause.__context__
    return RefusedSave(str(error))
