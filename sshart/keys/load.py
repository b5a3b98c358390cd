"""Key files on disk, streamed block by block."""

import os
from collections.abc import Iterator

from sshart.causes import Cause
from sshart.errors import InputError, KeyFormatError
from sshart.keys.entries import KeyEntry, Keys, Problem, parse_block
from sshart.keys.lines import next_field, read_key
from sshart.system.files import MAX_LINE, STDIN, Source, read_blocks, read_text
from sshart.text import Block


def read_keys(source: Source, *, exact: bool = False) -> Iterator[KeyEntry | Problem]:
    """Every key and unreadable line of a file, or of stdin for `-`, in order."""
    for block in key_blocks(source, exact):
        entries, problems = read_block(block, exact)
        found: list[KeyEntry | Problem] = [*entries, *problems]
        yield from sorted(found, key=lambda item: item.line)


def key_blocks(source: Source, exact: bool) -> Iterator[Block]:
    """Blocks that can be read apart from each other: none ends inside a container."""
    held: Block | None = None
    for block in read_blocks(source, raw=exact):
        if exact and _is_private_key_file(block):
            yield block
            return
        if held:
            block = held._replace(text=held.text + block.text)
        cut = len(block.text) if exact else _before_open_container(block.text)
        whole, rest = block.text[:cut], block.text[cut:]
        held = Block(block.file, block.first_line + whole.count("\n"), rest) if rest else None
        if whole:
            yield block._replace(text=whole)
    if held:
        yield held


def _before_open_container(text: str) -> int:
    # No container is longer than this, and searching all of a large file takes time.
    horizon = max(0, len(text) - 32 * 1024)
    opening = max(text.rfind("BEGIN ", horizon), text.rfind("PuTTY-User-Key-File-", horizon))
    if opening < 0 or "END " in text[opening:] or "Private-MAC" in text[opening:]:
        return len(text)
    return text.rfind("\n", 0, opening) + 1


def read_block(block: Block, exact: bool) -> Keys:
    if not _is_private_key_file(block):
        return parse_block(block, exact)
    return _as_keygen_reads_private(block) if exact else _read_private(block)


def _is_private_key_file(block: Block) -> bool:
    if block.first_line != 1 or block.file == STDIN:
        return False
    first = block.text[: block.text.find("\n") + 1 or None].lstrip(" \t")
    return "PRIVATE KEY" in first.partition("\r")[0].partition("\0")[0] and first[0] != "#"


def _read_private(block: Block) -> Keys:
    """The key in the file itself; the .pub beside it lends only its comment."""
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
    if not entries or entries[0].line != 1 or not block.text.startswith("-----BEGIN"):
        return Keys([], [])
    status = os.stat(block.file)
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
        return KeyEntry(path, number, key, comment.partition("\r")[0] or path)
    return None
