"""Finding the files that hold SSH keys in a folder and below it."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from sshart.errors import InputError, os_cause
from sshart.text import MEBIBYTE, is_binary

# The base64 of a key's type name, or the first line of a key that spans several.
_SIGN_OF_KEY = re.compile(
    rb"AAAA[A-Za-f](?:[HXn3](?:NzaC|NrL[WX])|[GWm2]VjZH)"
    rb"|BEGIN [A-Z0-9 ]{0,40}KEY|PuTTY-User-Key-File-|Accepted publickey for "
)
_KEY_FILE_NAME = re.compile("((ssh_)?known_hosts|authorized_keys)2?")
# A sign may lie across two chunks, and is shorter than this.
_OVERLAP = 64
# dropbear's key files start with a length and the key's type.
_BINARY_KEY = re.compile(rb"\0\0\0.(?:ssh|ecdsa|sk)-", re.DOTALL)


class FolderEntry(NamedTuple):
    """A file with a sign of a key in it, or a file or folder that could not be searched."""

    path: str
    error: InputError | None = None


def key_files_in(folder: str) -> Iterator[FolderEntry]:
    """In order of name. Links to files are followed; links to folders are not, as they may loop."""
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        try:
            if path == folder or (os.path.isdir(path) and not os.path.islink(path)):
                names = sorted(os.listdir(path), reverse=True)
                waiting += [os.path.join(path, name) for name in names]
            elif os.path.isfile(path) and (_is_named_for_keys(path) or _has_sign_of_key(path)):
                yield FolderEntry(path)
        except OSError as error:
            yield FolderEntry(path, InputError(f"{path}: {os_cause(error)}"))


def _is_named_for_keys(path: str) -> bool:
    """Such a file counts even if its only key is too damaged to be recognised."""
    return bool(_KEY_FILE_NAME.fullmatch(os.path.basename(path))) and os.path.getsize(path) > 0


def _has_sign_of_key(path: str) -> bool:
    with open(path, "rb") as file:
        chunk = file.read(MEBIBYTE)
        if is_binary(chunk):
            return bool(_BINARY_KEY.match(chunk))
        text = b""
        while chunk:
            # Without its NUL bytes, UTF-16 reads as plain text.
            text = text[-_OVERLAP:] + chunk.replace(b"\0", b"")
            if _SIGN_OF_KEY.search(text):
                return True
            chunk = file.read(MEBIBYTE)
    return False
