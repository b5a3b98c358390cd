"""Listing the keys of files as they are read: all of them, the certificates, or those sought."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from sshart.art.picture import load_numpy
from sshart.causes import Cause
from sshart.errors import InputError, LimitError
from sshart.fingerprint import Fingerprint
from sshart.keys.entries import KeyEntry, Keys, Problem
from sshart.keys.key import PublicKey
from sshart.keys.load import key_blocks, read_block
from sshart.system.files import BLOCK_SIZE, Source, name_of
from sshart.text import Block

if TYPE_CHECKING:
    from sshart.keys.sshd_log import Login

Piece = TypeVar("Piece")

# A file with this many unreadable lines before any key is not a key file.
MAX_LEADING_PROBLEMS = 10_000
# Fewer blocks than this are done before numpy and a second process could start.
_BLOCKS_WORTH_WORKERS = 3
# A shorter block is a file's last, or all that a slow pipe has sent.
_FULL_BLOCK = BLOCK_SIZE // 8
_UNREAD_LOGIN = "this line has the key's fingerprint, but is no login in a form that sshart reads"
# A block of a log has none of these, and reading each of its lines as a key would be slow.
_SIGNS_OF_KEYS = ("AAAA", "BEGIN ", "PuTTY-", "ssh-rsa ", "ssh-ed25519", "ssh-dss", "-nistp", "\0")
# The causes that show a line to have been meant as an SSH key.
_SPOILT_KEY = (Cause.DAMAGED, Cause.JOINED, Cause.SHORT_RSA, Cause.ENCRYPTED, Cause.FLATTENED)


class Selection(NamedTuple):
    """Which keys of a file are listed."""

    # Only those that ssh-keygen lists.
    exact: bool = False
    certificates: bool = False
    sought: Callable[[PublicKey | Fingerprint], bool] | None = None
    # The file was found in a folder, so it may well hold other things than keys.
    is_found_file: bool = False

    def read(self, block: Block) -> tuple[Keys, int]:
        """The chosen keys, and how many keys there were to choose from."""
        entries, problems = read_block(block, self.exact)
        count = len(entries)
        if self.sought:
            entries = [entry for entry in entries if self.sought(entry.key)]
        if self.certificates:
            kind = Cause.NOT_CERTIFICATE
            plain = [entry for entry in entries if not entry.key.certificate]
            problems += [Problem(e.file, e.line, kind.value, True, kind) for e in plain]
            problems.sort(key=lambda problem: problem.line)
            # ssh-keygen -L takes no host names or options before a certificate.
            entries = [e for e in entries if e.key.certificate and not (self.exact and e.prefix)]
        if self.is_found_file:
            problems = [problem for problem in problems if problem.kind in _SPOILT_KEY]
        elif self.sought:
            # A search may be given any text, such as a log. Most of its lines hold no key.
            problems = [p for p in problems if p.kind not in (Cause.NO_KEY, Cause.FINGERPRINT)]
        return Keys(entries, problems), count


class Part(NamedTuple, Generic[Piece]):
    """A stretch of a file."""

    # What `render` made of the listed keys.
    piece: Piece
    listed: int
    read: int
    problems: Sequence[Problem]
    # The listed keys themselves, in a search.
    matches: Sequence[PublicKey] = ()
    # The file, if it was found in a folder.
    found_file: str = ""
    # In a search, sshd's messages about logins and attempts with a sought key.
    logins: Sequence["Login"] = ()


class FileFailure(NamedTuple):
    """A file that could not be used, or not to its end."""

    file: str
    error: InputError
    # It was read, but held nothing to list.
    is_empty: bool = False
    # It was found in a folder, and sshart does not follow or unpack it.
    is_left_out: bool = False

    @property
    def problem(self) -> Problem:
        """The failure as a problem with no line."""
        return Problem(self.file, 0, str(self.error).removeprefix(f"{self.file}:").strip())


def list_keys(
    files: Iterable[Source],
    selection: Selection,
    render: Callable[[list[KeyEntry]], Piece],
    *,
    use_workers: bool = False,
) -> Iterator[Part[Piece] | FileFailure]:
    """Each file part by part. A folder stands for the key files in it and below it.

    `render` is called here, so that worker processes can share that work too.
    """
    files = list(files)
    for file in files:
        is_folder = file != "-" and os.path.isdir(file) and not selection.exact
        list_one = partial(_list_folder, files) if is_folder else _list_file
        listed, is_empty, has_failed = 0, not is_folder, False
        for part in list_one(file, selection, render, use_workers):
            yield part
            if isinstance(part, FileFailure):
                has_failed |= not part.is_left_out
            else:
                listed, is_empty = listed + part.listed, False
        if not (listed or has_failed or selection.sought):
            name = name_of(file)
            cause = InputError(f"{name}: it is empty") if is_empty else _nothing_in(name, selection)
            yield FileFailure(name, cause, is_empty=True)


def _list_folder(
    named: Sequence[Source],
    folder: Source,
    selection: Selection,
    render: Callable[[list[KeyEntry]], Piece],
    use_workers: bool,
) -> Iterator[Part[Piece] | FileFailure]:
    from sshart.operations.folders import key_files_in

    selection = selection._replace(is_found_file=True)
    is_search = selection.sought is not None
    for path, error, why_left_out in key_files_in(os.fspath(folder), named, with_logs=is_search):
        if error:
            yield FileFailure(path, error)
        elif why_left_out:
            yield FileFailure(path, InputError(f"{path}: {why_left_out}"), is_left_out=True)
        else:
            yield from _list_file(path, selection, render, use_workers)


def _list_file(
    file: Source,
    selection: Selection,
    render: Callable[[list[KeyEntry]], Piece],
    use_workers: bool,
) -> Iterator[Part[Piece] | FileFailure]:
    work = partial(_read_part, selection, render)
    name, read, unreadable = name_of(file), 0, 0
    try:
        for part in _each_part(work, key_blocks(file, selection.exact), use_workers):
            yield part
            read += part.read
            unreadable += sum(not problem.harmless for problem in part.problems)
            if not (read or selection.sought) and unreadable > MAX_LEADING_PROBLEMS:
                raise LimitError(f"{name}: no key in its first {unreadable:,} lines; stopping")
    except InputError as error:
        yield FileFailure(name, error)


def _read_part(
    selection: Selection, render: Callable[[list[KeyEntry]], Piece], block: Block
) -> Part[Piece]:
    found_file = block.file if selection.is_found_file else ""
    if selection.sought is None:
        (entries, problems), read = selection.read(block)
        return Part(render(entries), len(entries), read, problems, found_file=found_file)
    from sshart.keys.sshd_log import Login, logins_and_mentions

    entries, problems, read = [], [], 0
    if any(sign in block.text for sign in _SIGNS_OF_KEYS):
        (entries, problems), read = selection.read(block)
    logins, listed_lines = [], {entry.line for entry in entries}
    for found in logins_and_mentions(block):
        if isinstance(found, Login):
            if any(map(selection.sought, found.fingerprints)):
                logins.append(found)
        elif found.line not in listed_lines and selection.sought(found.fingerprint):
            listed_lines.add(found.line)
            problems.append(Problem(block.file, found.line, _UNREAD_LOGIN))
    matches = [entry.key for entry in entries]
    return Part(render(entries), len(entries), read, problems, matches, found_file, logins)


def _each_part(
    work: Callable[[Block], Part[Piece]], blocks: Iterator[Block], use_workers: bool
) -> Iterator[Part[Piece]]:
    """Only runs of full blocks go to workers, so that no key waits while a pipe is silent."""
    for is_full, run in groupby(blocks, lambda block: len(block.text) >= _FULL_BLOCK):
        if is_full:
            yield from _in_bulk(work, run, use_workers)
        else:
            yield from (work(block) for block in run if block.text)


def _in_bulk(
    work: Callable[[Block], Part[Piece]], blocks: Iterator[Block], use_workers: bool
) -> Iterator[Part[Piece]]:
    first: list[Block] = []
    try:
        first.extend(islice(blocks, _BLOCKS_WORTH_WORKERS))
    except InputError:
        yield from map(work, first)
        raise
    if len(first) < _BLOCKS_WORTH_WORKERS:
        yield from map(work, first)
        return
    from sshart.system.workers import ordered_map, usable_cores

    # It is loaded once, before the workers fork.
    load_numpy()
    # glibc returns freed memory to the system after each block, unless it has seen a larger one.
    bytes(16 << 20)
    yield from ordered_map(work, chain(first, blocks), usable_cores() if use_workers else 1)


def _nothing_in(name: str, selection: Selection) -> InputError:
    hint = "without --exact, sshart reads more formats and names each cause"
    sought = "certificate" if selection.certificates else "key"
    return InputError(f"{name}: no {sought} could be read", hint if selection.exact else "")


def own_files(selection: Selection) -> list[str]:
    """The files in ~/.ssh that suit the selection, for a user who names none."""
    from glob import escape, glob

    what, patterns = "public keys", ["*.pub"]
    if selection.certificates:
        what, patterns = "certificates", ["*-cert.pub"]
    elif selection.sought:
        patterns += ["authorized_keys", "authorized_keys2"]
    folder = os.path.expanduser("~/.ssh")
    if found := sorted(f for name in patterns for f in glob(os.path.join(escape(folder), name))):
        return found
    piped = sys.stdin is not None and not sys.stdin.isatty()
    other_way = "- to read stdin" if piped else "make one with ssh-keygen"
    raise InputError(f"no {what} in {folder}", f"name a file, or {other_way}")
