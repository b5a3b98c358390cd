"""`sshart show`: listing the keys in files, block by block as they are read.

It lists all the keys, only the certificates (`-L`), or only those that are sought (`--find`).
"""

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

# `sshart show syslog` would print a complaint about every line of the log. A file with more
# unreadable lines than this before its first key is taken for no key file, and is given up.
MAX_LEADING_PROBLEMS = 10_000
# Fewer blocks than this, as in a file of a few thousand keys, are listed in less time than it
# takes to load numpy and start worker processes.
_BLOCKS_WORTH_WORKERS = 3
# A block with fewer characters than this is a file's last, or all that a slow pipe has sent so far,
# as from `tail -f`. It is listed at once, without waiting for more.
_FULL_BLOCK = BLOCK_SIZE // 8
_UNREAD_LOGIN = "this line has the key's fingerprint, but is no login in a form that sshart reads"
# A search reads a block's lines as keys only if it has one of these. Most of auth.log has none,
# and trying each of its lines as a key would be slow.
_SIGNS_OF_KEYS = ("AAAA", "BEGIN ", "PuTTY-", "ssh-rsa ", "ssh-ed25519", "ssh-dss", "-nistp", "\0")
# The causes that show a line to have been meant as an SSH key.
_SPOILT_KEY = (Cause.DAMAGED, Cause.JOINED, Cause.SHORT_RSA, Cause.ENCRYPTED, Cause.FLATTENED)


class Selection(NamedTuple):
    """Which keys of a file are listed."""

    # List only the keys that ssh-keygen lists.
    exact: bool = False
    # List only certificates, as for `show -L`.
    certificates: bool = False
    # In a search, the test of whether a key is one that is looked for.
    sought: Callable[[PublicKey | Fingerprint], bool] | None = None
    # The file was found in a folder, so it may well hold other things than keys.
    is_found_file: bool = False

    def read(self, block: Block) -> tuple[Keys, int]:
        """Parse a block of a file, and return the selected keys and the problems worth reporting.

        The second value is how many keys the block has in all, selected or not.
        """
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
        # A file found in a folder may be any text, so only a line that was meant as a key is
        # reported.
        if self.is_found_file:
            problems = [problem for problem in problems if problem.kind in _SPOILT_KEY]
        elif self.sought:
            # A search may be given any text, such as a log. Most of its lines hold no key.
            problems = [p for p in problems if p.kind not in (Cause.NO_KEY, Cause.FINGERPRINT)]
        return Keys(entries, problems), count


class Part(NamedTuple, Generic[Piece]):
    """The result of listing one block of a file."""

    # What `render` made of the listed keys.
    piece: Piece
    # How many keys were listed, and how many were read before the selection was applied.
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
    """A file that could not be listed, or not to its end."""

    file: str
    error: InputError
    # It was read, but had nothing to list.
    is_empty: bool = False
    # It was found in a folder, and sshart does not follow or unpack it.
    is_left_out: bool = False

    @property
    def problem(self) -> Problem:
        """The failure as a Problem of the whole file, with line 0, for a report to list."""
        return Problem(self.file, 0, str(self.error).removeprefix(f"{self.file}:").strip())


def list_keys(
    files: Iterable[Source],
    selection: Selection,
    render: Callable[[list[KeyEntry]], Piece],
    *,
    use_workers: bool = False,
) -> Iterator[Part[Piece] | FileFailure]:
    """Yield a Part for each block of each file, and a FileFailure for a file that cannot be listed.

    A folder stands for the key files in it and below it. A file with nothing to list is a failure
    too, except in a search.

    `render` turns a block's selected keys into its Part's `piece`, such as the text to print. It is
    called here so that, with `use_workers`, worker processes can share that work too.
    """
    files = list(files)
    for file in files:
        # With `exact`, sshart does as ssh-keygen does, which takes no folder.
        is_folder = file != "-" and os.path.isdir(file) and not selection.exact
        list_one = partial(_list_folder, files) if is_folder else _list_file
        listed, is_empty, has_failed = 0, not is_folder, False
        for part in list_one(file, selection, render, use_workers):
            yield part
            if isinstance(part, FileFailure):
                has_failed |= not part.is_left_out
            else:
                listed, is_empty = listed + part.listed, False
        # A search, which has `sought`, may well find nothing.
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
    """Yield the Parts of each key file below a folder, and a FileFailure for what is skipped.

    `named` has all the paths that the user gave. A link into one of those is not reported as
    skipped.
    """
    from sshart.operations.folders import key_files_in

    # Such a file may be any text, so its lines that are not meant as keys are not reported.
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
    """Yield a Part for each block of one file, and end with a FileFailure if reading it fails.

    Except in a search, a file is given up if it starts with thousands of lines that are no keys.
    """
    work = partial(_read_part, selection, render)
    name, read, unreadable = name_of(file), 0, 0
    try:
        for part in _each_part(work, key_blocks(file, selection.exact), use_workers):
            yield part
            read += part.read
            # A harmless problem, such as a title above the keys, does not count.
            unreadable += sum(not problem.harmless for problem in part.problems)
            if not (read or selection.sought) and unreadable > MAX_LEADING_PROBLEMS:
                raise LimitError(f"{name}: no key in its first {unreadable:,} lines; stopping")
    except InputError as error:
        yield FileFailure(name, error)


def _read_part(
    selection: Selection, render: Callable[[list[KeyEntry]], Piece], block: Block
) -> Part[Piece]:
    """Parse one block of a file, and return its selected keys, rendered, with its problems.

    A search also reads the block as sshd's log, for logins with a sought key. If a sought
    fingerprint is on a line that is neither a key nor a login, that is reported as a problem and
    not passed over.
    """
    found_file = block.file if selection.is_found_file else ""
    if selection.sought is None:
        (entries, problems), read = selection.read(block)
        return Part(render(entries), len(entries), read, problems, found_file=found_file)
    from sshart.keys.sshd_log import Login, logins_and_mentions

    entries, problems, read = [], [], 0
    # Most blocks of a log have nothing like a key, and parsing each line as one would be slow.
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
    """Yield `work(block)` for each block that has any text, in order.

    Runs of full blocks are handled in bulk, which reads ahead. A short block is handled at once, so
    that a key from a slow pipe is printed without waiting for more input.
    """
    for is_full, run in groupby(blocks, lambda block: len(block.text) >= _FULL_BLOCK):
        if is_full:
            yield from _in_bulk(work, run, use_workers)
        else:
            yield from (work(block) for block in run if block.text)


def _in_bulk(
    work: Callable[[Block], Part[Piece]], blocks: Iterator[Block], use_workers: bool
) -> Iterator[Part[Piece]]:
    """Yield `work(block)` for each block in order, using numpy and worker processes if that pays.

    The first few blocks are read ahead to see whether there are enough. Workers need `use_workers`.
    """
    first: list[Block] = []
    try:
        first.extend(islice(blocks, _BLOCKS_WORTH_WORKERS))
    except InputError:
        # The blocks that were read before the error are still listed.
        yield from map(work, first)
        raise
    if len(first) < _BLOCKS_WORTH_WORKERS:
        yield from map(work, first)
        return
    from sshart.system.workers import ordered_map, usable_cores

    # numpy draws pictures in bulk. It is loaded once, before the workers fork.
    load_numpy()
    # glibc's malloc gives each block's memory back to the system and then asks for it again, unless
    # it has once freed a larger piece. Allocating and freeing 16 MiB here halves the page faults
    # for a file of 60,000 keys.
    bytes(16 << 20)
    yield from ordered_map(work, chain(first, blocks), usable_cores() if use_workers else 1)


def _nothing_in(name: str, selection: Selection) -> InputError:
    """Return the error for a file or folder in which no key, or no certificate, could be read."""
    hint = "without --exact, sshart reads more formats and names each cause"
    sought = "certificate" if selection.certificates else "key"
    return InputError(f"{name}: no {sought} could be read", hint if selection.exact else "")


def own_files(selection: Selection) -> list[str]:
    """Return the files in ~/.ssh that `show` reads by default. Raise InputError if there are none.

    These are the public keys, or only the certificates for `-L`. A search also takes
    authorized_keys.
    """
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
