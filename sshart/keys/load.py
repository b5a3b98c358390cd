"""Key files on disk, streamed block by block."""

import os
import re
from collections.abc import Iterator

from sshart.causes import Cause
from sshart.errors import InputError, KeyFormatError
from sshart.keys.entries import KeyEntry, Keys, Problem, parse_block
from sshart.keys.lines import REVOCATION_LIST_MAGIC, next_field, read_key, without_private_key
from sshart.system.files import MAX_LINE, Source, read_blocks, read_text
from sshart.text import STDIN, Block, is_binary, to_bytes

# No container or binary key is longer than this, and searching all of a large file takes time.
_LONGEST_KEY = 32 * 1024


def read_keys(source: Source, *, exact: bool = False) -> Iterator[KeyEntry | Problem]:
    """Every key and unreadable line of a file, or of stdin for `-`, in order."""
    for block in key_blocks(source, exact):
        yield from read_block(block, exact).in_order()


def key_blocks(source: Source, exact: bool) -> Iterator[Block]:
    """Blocks that can be read apart from each other, however a pipe has cut the file up."""
    # Text that must be read together with the next block.
    held: Block | None = None
    for block in read_blocks(source, raw=exact):
        if held:
            block = held._replace(text=held.text + block.text)
        cut = len(block.text) if exact else _before_open_container(block.text)
        whole = block._replace(text=block.text[:cut])
        if block.first_line == 1 and _needs_more(whole, exact):
            held = block
            continue
        rest = block.text[cut:]
        held = Block(block.file, block.first_line + whole.text.count("\n"), rest) if rest else None
        yield whole
        if exact and _is_private_key_file(whole):
            return
    if held:
        yield held


def _before_open_container(text: str) -> int:
    """The offset of a container that the text leaves unclosed, or else the text's length."""
    earliest = max(0, len(text) - _LONGEST_KEY)
    opening = max(text.rfind("BEGIN ", earliest), text.rfind("PuTTY-User-Key-File-", earliest))
    if opening < 0:
        return len(text)
    from sshart.keys.containers import container_end, is_flattened, opens_container

    start = text.rfind("\n", 0, opening) + 1
    lines = text[start:].split("\n")
    is_open = opens_container(lines[0]) and not is_flattened(lines[0])
    return start if is_open and container_end(lines, 0) is None else len(text)


def _needs_more(first: Block, exact: bool) -> bool:
    """Whether the start of a file is only a title so far, or part of a file that is read whole."""
    return len(first.text) < _LONGEST_KEY and (
        not _has_sign_of_key(first.text)
        or _is_binary(first)
        or (exact and _is_private_key_file(first))
    )


def _has_sign_of_key(text: str) -> bool:
    return "AAAA" in text or "-END " in text


def _is_binary(block: Block) -> bool:
    return block.first_line == 1 and is_binary(to_bytes(block.text[:1024]))


def read_block(block: Block, exact: bool) -> Keys:
    """A block's keys. Raises KeyFormatError at the start of a file that is no key file at all."""
    if block.first_line == 1 and block.text.startswith(REVOCATION_LIST_MAGIC + "\n\0"):
        raise _refusal(block, Cause.REVOCATION_LIST, "`ssh-keygen -Q -l -f FILE` lists it")
    if not exact and _is_binary(block):
        return _read_binary(block)
    if not _is_private_key_file(block):
        return parse_block(block, exact)
    return _as_keygen_reads_private(block) if exact else _read_private(block)


def _read_binary(block: Block) -> Keys:
    from sshart.keys.binary import read_binary

    try:
        key = read_binary(to_bytes(block.text))
    except KeyFormatError as error:
        return Keys([], [Problem(block.file, 1, str(error), kind=error.cause)])
    if key:
        return Keys([KeyEntry(block.file, 1, key, None)], [])
    keys = parse_block(block, exact=False)  # a serial console's log may start with noise
    if not keys.entries and not _has_sign_of_key(block.text):
        raise _refusal(
            block,
            Cause.BINARY,
            "of binary files, it reads dropbear's keys and DER; unpack a compressed one first",
        )
    return keys


def _refusal(block: Block, cause: Cause, hint: str) -> KeyFormatError:
    error = KeyFormatError(cause, f"{block.file}: {cause.value}")
    error.hint = hint
    return error


def _is_private_key_file(block: Block) -> bool:
    """ssh-keygen's test: a file whose first line has the words PRIVATE KEY, and is no comment."""
    if block.first_line != 1 or block.file == STDIN:
        return False
    first = block.text[: block.text.find("\n") + 1 or None].lstrip(" \t")
    return "PRIVATE KEY" in first.partition("\r")[0].partition("\0")[0] and first[0] != "#"


def _read_private(block: Block) -> Keys:
    """The key in the file itself; only the comment comes from the .pub beside it."""
    keys = parse_block(block, exact=False)
    beside = _first_public_key(block.file + ".pub")
    if beside is None:
        return keys
    if not keys.entries and [problem.kind for problem in keys.problems] == [Cause.ENCRYPTED]:
        note = f"the key is encrypted, so this shows {beside.file}, unchecked"
        return Keys([beside], [Problem(block.file, 1, note, harmless=True)])
    if len(keys.entries) == 1 and keys.entries[0].key.blob == beside.key.blob:
        keys.entries[0] = keys.entries[0]._replace(comment=beside.comment)
    elif len(keys.entries) == 1:
        keys.problems.append(Problem(beside.file, beside.line, f"not the key in {block.file}"))
    return keys


def _as_keygen_reads_private(block: Block) -> Keys:
    """fingerprint_private in ssh-keygen.c, which believes the .pub file over the key itself."""
    from sshart.keys.containers import OPENSSH_BEGIN, OPENSSH_END

    if public := _first_public_key(block.file) or _first_public_key(block.file + ".pub"):
        return Keys([public], [])
    entries = parse_block(block, exact=False).entries[:1]
    is_armoured = re.match(r"-----BEGIN [A-Z0-9 ]+-----\s*\n", block.text)
    if not entries or entries[0].line != 1 or not is_armoured:
        return Keys([], [])
    status = os.stat(block.file)
    # ssh-keygen does not load a private key of the user's that others can read.
    too_open = hasattr(os, "getuid") and status.st_uid == os.getuid() and status.st_mode & 0o077
    if not block.text.startswith(OPENSSH_BEGIN):
        return Keys([] if too_open else entries, [])
    if not block.text.startswith(OPENSSH_BEGIN + "\n") or f"\n{OPENSSH_END}\n" not in block.text:
        return Keys([], [])
    return Keys([entries[0]._replace(comment=None)] if too_open else entries, [])


def _first_public_key(path: str) -> KeyEntry | None:
    """sshkey_try_load_public in authfile.c: a key without a comment is named for its file."""
    try:
        text = read_text(path, raw=True, limit=MAX_LINE) if os.path.isfile(path) else ""
    except InputError:
        return None
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("-----BEGIN"):
            break
        try:
            key, comment = read_key(*next_field(line.lstrip(" \t")))
        except KeyFormatError:
            continue
        return KeyEntry(path, number, key, without_private_key(comment.partition("\r")[0]) or path)
    return None
