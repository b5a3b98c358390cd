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

# What shows that a file is worth reading. It matches any of:
# - the start of a key's base64, which spells `ssh-`, `sk-` or `ecd`, as in `AAAAC3NzaC`;
# - the first line of a key that spans several, such as `-----BEGIN OPENSSH PRIVATE KEY-----`;
# - sshd's message about a login by key, which has `ssh2: ED25519 SHA256:...`.
_SIGN_OF_KEY = re.compile(
    rb"AAAA[A-Za-f](?:[HXn3](?:NzaC|NrL[WX])|[GWm2]VjZH)"
    rb"|BEGIN [A-Z0-9 ]{0,40}KEY|PuTTY-User-Key-File-| ssh2: [A-Z]"
)
# The names of logs that sshart cannot unpack, such as `auth.2.bz2`, `logs.tar.gz` and
# `system.journal`. A search reports them as left out. It does not report other archives, since
# nearly every home has some.
_PACKED_LOG = re.compile(
    r"(?:.*log|auth|secure|messages).*\.(?:xz|zst|bz2|lz4|zip|tar|tar\.gz|tgz)|.*\.journal~?"
)
# A match of `_SIGN_OF_KEY` may lie across two chunks of a file. It is shorter than this, so this
# many bytes of one chunk are searched again with the next.
_CARRIED_BYTES = 64
# dropbear's key files start with a length and the key's type.
_BINARY_KEY = re.compile(rb"\0\0\0.(?:ssh|ecdsa|sk)-", re.DOTALL)


class FolderEntry(NamedTuple):
    """A file that seems to have a key, or else a file or folder that was not searched, and why."""

    path: str
    # Why it could not be read.
    error: InputError | None = None
    # Why sshart leaves it out, although it may hold keys.
    why_left_out: str = ""


def key_files_in(
    folder: str, named: Iterable[Source] = (), *, with_logs: bool = False
) -> Iterator[FolderEntry]:
    """Yield each file in or below a folder that seems to have SSH keys, in order of name.

    What cannot be read or is left out is yielded too, with the reason. With `with_logs`, gzip files
    are searched as well, and logs that are packed in any other way are reported.

    Links to files are followed. A link to a folder is not, since it may loop or lead to `/`. It is
    reported instead, unless it leads into this folder or into one of `named`, which are all the
    paths that the user gave.
    """
    searched = [os.path.realpath(each) for each in (folder, *named)]
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        try:
            if path == folder or (os.path.isdir(path) and not os.path.islink(path)):
                names = sorted(os.listdir(path), reverse=True)
                # `waiting` is a stack, so the reversed names come off it in order.
                waiting += [os.path.join(path, name) for name in names]
            elif os.path.isdir(path):
                destination = Path(os.path.realpath(path))
                if not any(destination.is_relative_to(each) for each in searched):
                    why = "not entered, since it is a link to a folder; name it too"
                    yield FolderEntry(path, why_left_out=why)
            elif _is_broken_link(path) and os.path.samefile(os.path.dirname(path), folder):
                # A broken link right in the folder, such as /home/bob, may be a home that is not
                # mounted. Deeper down it is passed over, since programs use such links as locks.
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
    """Whether the path leads to a regular file. Raise OSError if that cannot be found out.

    In a folder that may be listed but not entered, `os.path.isfile` alone would just say no, and
    the folder's keys would be skipped without a word.
    """
    os.lstat(path)
    return os.path.isfile(path)


def _is_named_for_keys(path: str) -> bool:
    """Whether the file is not empty, and has a name such as authorized_keys or known_hosts.

    Such a file is read even if its only key is too damaged to be recognised, so that this is
    reported.
    """
    is_authorized_keys = os.path.basename(path) in ("authorized_keys", "authorized_keys2")
    return (is_authorized_keys or has_ssh_own_name(path)) and os.path.getsize(path) > 0


def _has_sign_of_key(path: str, with_logs: bool) -> bool:
    """Whether a quick search of the file finds something like a key, or a login by key.

    A binary file counts only if it starts like a dropbear key. With `with_logs`, a gzip file such
    as auth.log.2.gz is unpacked and searched.
    """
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
            text = text[-_CARRIED_BYTES:] + chunk.replace(b"\0", b"")
            if _SIGN_OF_KEY.search(text):
                return True
            chunk = file.read(MEBIBYTE)
    return False
