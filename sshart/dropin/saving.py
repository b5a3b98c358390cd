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
        """For the whole line."""
        return cls(entry.marker, entry.hosts, entry.key)


class RefusedSave(OSError):
    """sshart would not make the edit, as for a leaked key. The system has raised no error."""


def save_entries(path: str, entries: list[Entry], last_seen: list[Entry] | None) -> None:
    """`last_seen` is what the file held when it was last loaded or saved, if it ever was."""
    entries = [entry for entry in entries if _fits_on_a_line(entry.hosts)]
    if _is_special_file(path):
        lines = (f"{e.marker} {e.hosts} {e.key} {e.comment}".strip() + "\n" for e in entries)
        Path(path).write_bytes(to_bytes("".join(lines)))
        return
    if not os.path.exists(path):
        last_seen = None
    try:
        save_keys(path, lambda document: _changes(document, entries, last_seen))
    except SshartError as error:
        raise _as_os_error(error, path) from error
    if not os.path.exists(path):
        Path(path).touch(0o600)


def _is_special_file(path: str) -> bool:
    """Whether it is a pipe, a device or a folder. Raises the OSError of an impossible path."""
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return False


def _changes(document: Document, entries: list[Entry], last_seen: list[Entry] | None) -> KeyChanges:
    seen = _by_name(last_seen or ())
    removed: list[tuple[Entry, list[str]]] = []
    if last_seen is None:
        removed = [(entry, [name]) for entry, name in _replaced(document, entries)]
    elif gone := seen - _by_name(entries):
        for entry in document.entries:
            if names := [statement.hosts for statement in _by_name([entry]) & gone]:
                removed.append((entry, names))
    # What was seen and is no longer in the file was removed by someone else, and stays out.
    present = seen | _by_name(document.entries)
    added = []
    for entry in entries:
        statements = _by_name([entry])
        if not statements <= present:
            present |= statements
            added.append(entry)
    return KeyChanges(removed, added)


def _replaced(document: Document, entries: list[Entry]) -> Iterator[tuple[Entry, str]]:
    """The file's pins for a host and type that has another key in memory, each with that name."""
    in_memory = _by_name(entries)
    types = {(pin.hosts, pin.key.type) for pin in in_memory if not pin.marker}
    # Hashed lines that are in memory stay, so no name need be tried on them.
    known = KnownHosts(
        entries=[
            entry
            for entry in document.entries
            if not entry.marker
            and not (is_hashed(entry.hosts) and LineContent.of(entry) in in_memory)
        ]
    )
    for name, key_type in types:
        if not is_host_name(name):
            continue
        for entry in known.trusting(name):
            if entry.key.type is key_type and LineContent("", name, entry.key) not in in_memory:
                yield entry, name


def _by_name(entries: Iterable[Entry]) -> set[LineContent]:
    """One statement for each name of each line."""
    return {
        LineContent(entry.marker, name if is_hashed(name) else ascii_lower(name), entry.key)
        for entry in entries
        for name in entry.hosts.split(",")
    }


def _fits_on_a_line(hosts: str) -> bool:
    """A program may connect under any name, and some would turn into other fields or lines."""
    return hosts[0] not in "@#" and not any(character in hosts for character in " \t\r\n\0")


def _as_os_error(error: SshartError, path: str) -> OSError:
    """paramiko's callers catch OSError, and look at its class and errno."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.errno:
            return OSError(cause.errno, cause.strerror, path)
        cause = cause.__cause__ or cause.__context__
    return RefusedSave(str(error))
