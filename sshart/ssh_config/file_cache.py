"""Reading known_hosts files, each once in a run."""

import os
import stat
import threading
from collections.abc import Hashable, Iterable
from typing import TypeVar

from sshart.errors import InputError, LimitError
from sshart.known_hosts.document import Document
from sshart.system.files import Source, name_of, read_text

File = TypeVar("File", str, Source)


def read_document(source: Source) -> Document:
    """Read a known_hosts file byte for byte, or stdin for `-`, and return it as a Document.

    The Document has the file's permission bits if it is a regular file on a POSIX system.
    """
    text, mode = read_text(source, raw=True), None
    if source != "-" and os.name == "posix" and os.path.isfile(source):
        mode = stat.S_IMODE(os.stat(source).st_mode)
    return Document(name_of(source), text, mode)


def file_identity(file: Source) -> Hashable:
    """Return a value that is equal for all paths to one file, also through links.

    That is the device and the inode or, for a file that does not exist, the real path.
    """
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return os.path.realpath(file)
    # A file system without inode numbers gives 0 for every file.
    return status.st_dev, status.st_ino or os.path.realpath(file)


def may_be_a_file(path: Source) -> bool:
    """Whether the path is a regular file, or lies in a folder that the user may not look into.

    Such a path must not pass for a missing file: after `chmod 600 ~/.ssh`, an audit would say that
    there is nothing to audit.
    """
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)


def each_once(files: Iterable[File]) -> list[File]:
    """Return the paths in order, without any that leads to the same file as an earlier one."""
    once: dict[Hashable, File] = {}
    for file in files:
        once.setdefault(file_identity(file), file)
    return list(once.values())


class FileCache:
    """The known_hosts files that one run of sshart has read. Threads may share it."""

    def __init__(self) -> None:
        # For each file that exists and could not be read, the reason.
        self.faults: dict[str, str] = {}
        # None stands for a file that is missing or unreadable.
        self._documents: dict[Source, Document | None] = {}
        self._lock = threading.RLock()

    def documents(self, files: Iterable[Source], *, strict: bool) -> list[Document]:
        """Return the Document of each distinct file. Only a file that is new to the cache is read.

        With `strict`, a failure to read a file raises InputError. Without it, a missing or
        unreadable file is left out, as ssh leaves it out.
        """
        with self._lock:
            found = (self._document(file, strict) for file in each_once(files))
            return [document for document in found if document]

    def stand_in(self, document: Document) -> None:
        """Use the document in place of the file of its name. Call this before any file is read.

        That lets `hosts tidy` audit the files as an edit would leave them, without writing them.
        """
        self._documents[document.name] = document

    def _document(self, file: Source, strict: bool) -> Document | None:
        """Return one file's Document, reading it the first time, or None if it cannot be read.

        A failed read raises InputError under `strict`, and always for a file that is too large.
        Otherwise the reason goes into `faults`, unless the file is simply missing.
        """
        # A file that failed before is read again under `strict`, to raise its error.
        if file not in self._documents or (strict and self._documents[file] is None):
            try:
                self._documents[file] = read_document(file)
            except InputError as error:
                if strict or isinstance(error, LimitError):
                    raise
                if os.path.exists(file) or may_be_a_file(file):
                    self.faults[name_of(file)] = f"ssh cannot read {error}"
                self._documents[file] = None
        return self._documents[file]


def is_backup(path: str) -> bool:
    """Whether the file is named like a backup: sshart's `*.sshart-*`, or ssh-keygen's `*.old`."""
    return ".sshart-" in os.path.basename(path) or path.endswith(".old")
