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
    """A file byte for byte, or stdin for `-`."""
    text, mode = read_text(source, raw=True), None
    if source != "-" and os.name == "posix" and os.path.isfile(source):
        mode = stat.S_IMODE(os.stat(source).st_mode)
    return Document(name_of(source), text, mode)


def file_identity(file: Source) -> Hashable:
    """The same for all paths that lead to one file, by links too."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return os.path.realpath(file)
    return status.st_dev, status.st_ino or os.path.realpath(file)


def may_be_a_file(path: Source) -> bool:
    """Whether it is a regular file, or lies in a folder that the user may not look into.

    Such a path must not pass for a missing file: after `chmod 600 ~/.ssh`, an audit would say
    that there is nothing to audit.
    """
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)


def each_once(files: Iterable[File]) -> list[File]:
    """Each file by the first of the paths that lead to it."""
    once: dict[Hashable, File] = {}
    for file in files:
        once.setdefault(file_identity(file), file)
    return list(once.values())


class FileCache:
    """A run's files. Threads may share it."""

    def __init__(self) -> None:
        # Why a file that is there could not be read.
        self.faults: dict[str, str] = {}
        self._documents: dict[Source, Document | None] = {}
        self._lock = threading.RLock()

    def documents(self, files: Iterable[Source], *, strict: bool) -> list[Document]:
        """Unless `strict`, files that are missing or unreadable are passed over, as ssh does."""
        with self._lock:
            found = (self._document(file, strict) for file in each_once(files))
            return [document for document in found if document]

    def stand_in(self, document: Document) -> None:
        """Have this text count in the place of its file. Call it before anything is read."""
        self._documents[document.name] = document

    def _document(self, file: Source, strict: bool) -> Document | None:
        if file not in self._documents:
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
    """Whether it is named as the copies are that sshart and ssh-keygen keep beside a file."""
    return ".sshart-" in os.path.basename(path) or path.endswith(".old")
