"""Finding the files that hold SSH keys in a folder and below it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sshart.errors import InputError, os_cause
from sshart.known_hosts.kind import has_ssh_own_name
from sshart.system.files import GZIP_MAGIC, Source, read_blocks
from sshart.text import MEBIBYTE, is_binary, to_bytes

# The base64 of a key's type name, the first line of a key that spans several, or a login by key.
_SIGN_OF_KEY = re.compile(
    rb"AAAA[A-Za-f](?:[HXn3](?:NzaC|NrL[WX])|[GWm2]VjZH)"
    rb"|BEGIN [A-Z0-9 ]{0,40}KEY|PuTTY-User-Key-File-| ssh2: [A-Z]"
)
# Such as `auth.2.bz2`, `logs.tar.gz`, and the journal's own binary files. Other archives are not
# named, since nearly every home has some.
_PACKED_LOG = re.compile(
    r"(?:.*log|auth|secure|messages).*\.(?:xz|zst|bz2|lz4|zip|tar|tar\.gz|tgz)|.*\.journal~?"
)
# A sign may lie across two chunks, and is shorter than this.
_OVERLAP = 64
# dropbear's key files start with a length and the key's type.
_BINARY_KEY = re.compile(rb"\0\0\0.(?:ssh|ecdsa|sk)-", re.DOTALL)


class FolderEntry(NamedTuple):
    """A file with a sign of a key in it, or a file or folder that was not searched."""

    path: str
    # Why it could not be read.
    error: InputError | None = None
    # Why sshart leaves it out, although it may hold keys.
    why_left_out: str = ""


def key_files_in(
    folder: str, named: Iterable[Source] = (), *, with_logs: bool = False
) -> Iterator[FolderEntry]:
    """Yield the files below a folder in order of name. `with_logs` also looks into gzip files.

    Links to files are followed. A link to a folder is not, since it may loop or lead to `/`. It is
    reported instead, unless it leads into this folder or another of the `named` ones.
    """
    searched = [os.path.realpath(each) for each in (folder, *named)]
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        try:
            if path == folder or (os.path.isdir(path) and not os.path.islink(path)):
                names = sorted(os.listdir(path), reverse=True)
                waiting += [os.path.join(path, name) for name in names]
            elif os.path.isdir(path):
                if not any(map(Path(os.path.realpath(path)).is_relative_to, searched)):
                    why = "not entered, since it is a link to a folder; name it too"
                    yield FolderEntry(path, why_left_out=why)
            elif _is_broken_link(path) and os.path.samefile(os.path.dirname(path), folder):
                # It may be a home that is not mounted. Deeper down, such links serve as locks.
                yield FolderEntry(path, why_left_out="not entered, since it is a link to nothing")
            elif not _is_file(path):
                continue
            elif with_logs and _PACKED_LOG.fullmatch(os.path.basename(path)):
                why = "not searched, since only gzip is unpacked; pipe its text in"
                yield FolderEntry(path, why_left_out=why)
            elif _is_named_for_keys(path) or _has_sign_of_key(path, with_logs):
                yield FolderEntry(path)
        except OSError as error:
            yield FolderEntry(path, InputError(f"{path}: {os_cause(error)}"))
        except InputError as error:
            yield FolderEntry(path, error)


def _is_broken_link(path: str) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def _is_file(path: str) -> bool:
    """Whether it is a regular file. Raises OSError if its folder may be listed but not entered."""
    os.lstat(path)
    return os.path.isfile(path)


def _is_named_for_keys(path: str) -> bool:
    """Such a file counts even if its only key is too damaged to be recognised."""
    is_authorized_keys = os.path.basename(path) in ("authorized_keys", "authorized_keys2")
    return (is_authorized_keys or has_ssh_own_name(path)) and os.path.getsize(path) > 0


def _has_sign_of_key(path: str, with_logs: bool) -> bool:
    with open(path, "rb") as file:
        chunk = file.read(MEBIBYTE)
        if with_logs and chunk.startswith(GZIP_MAGIC) and not path.endswith((".tar.gz", ".tgz")):
            return any(_SIGN_OF_KEY.search(to_bytes(block.text)) for block in read_blocks(path))
        if _BINARY_KEY.match(chunk):
            return True
        # logrotate's copytruncate leaves a run of NULs at the start of a log.
        if is_binary(chunk.lstrip(b"\0") if with_logs else chunk):
            return False
        text = b""
        while chunk:
            # Without its NUL bytes, UTF-16 reads as plain text.
            text = text[-_OVERLAP:] + chunk.replace(b"\0", b"")
            if _SIGN_OF_KEY.search(text):
                return True
            chunk = file.read(MEBIBYTE)
    return False
