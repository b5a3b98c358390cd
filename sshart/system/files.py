"""Reading files and stdin as text, within limits."""

import codecs
import io
import os
import select
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from sshart.errors import InputError, LimitError, os_cause
from sshart.sensitive import NOT_SHOWN, may_be_secret
from sshart.text import MEBIBYTE, STDIN, Block, encoding_of, is_binary

Source: TypeAlias = str | os.PathLike[str]

MAX_LINE = MEBIBYTE
MAX_FILE = 128 * MEBIBYTE
MAX_LINES = 1_000_000
# Even as UTF-8 made from UTF-16, a block is shorter than the longest line.
BLOCK_SIZE = 384 * 1024
# How long, in seconds, what a pipe has sent may wait for more to fill its block.
_PATIENCE = 0.02
_LONGEST_WAIT = 0.5
GZIP_MAGIC = b"\x1f\x8b\x08"
# zlib's code for the largest window, with gzip's header.
_GZIP_WINDOW = 31


def name_of(source: Source) -> str:
    """What messages call a source. A key that was given in a file's place is not repeated."""
    if source == "-":
        return STDIN
    path = os.fspath(source)
    return NOT_SHOWN if is_secret_argument(path) else path


def several(sources: Source | Iterable[Source]) -> list[Source]:
    """A lone path is one source, not a sequence of letters."""
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)


def read_blocks(source: Source, *, raw: bool = False, longest: int = MAX_LINE) -> Iterator[Block]:
    """Stream a file, or stdin for `-`. An empty block says that the next may be long in coming.

    `raw` reads it as OpenSSH does: only LF ends a line, and no byte is lost or interpreted.
    A binary file is always read so. Without `raw`, a gzip file is unpacked.
    """
    name = name_of(source)
    line, unfinished = 1, ""
    try:
        with _open(source) as stream:
            chunks = _chunks(stream) if raw else _unpacked(_chunks(stream), name)
            for chunk, is_last in _decoded(chunks, raw):
                text = unfinished + chunk
                # Only the first line can be too long: any other lies within one chunk.
                if _size(text[: text.find("\n")] if "\n" in text else text) > longest:
                    limit = f"{longest // MEBIBYTE} MiB"
                    raise LimitError(f"{name}:{line}: the line is longer than the limit of {limit}")
                end = len(text) if is_last else text.rfind("\n") + 1
                unfinished = text[end:]
                if end or not (chunk or is_last):
                    yield Block(name, line, text[:end])
                    line += chunk.count("\n")
    except OSError as error:
        raise InputError(f"{name}: {os_cause(error)}") from None
    except UnicodeError:
        raise InputError(
            f"{name}:{line}: the file starts as UTF-16 or UTF-32 and goes on as something else",
            "save it as UTF-8; for a known_hosts file, `sshart audit --fix` does that",
        ) from None


def _size(text: str) -> int:
    """In bytes of UTF-8."""
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


def _open(source: Source) -> io.FileIO:
    if source != "-":
        return io.FileIO(source)
    if sys.stdin is None:
        raise InputError(f"{STDIN}: it is closed")
    return io.FileIO(sys.stdin.fileno(), closefd=False)


def _chunks(stream: io.FileIO) -> Iterator[tuple[bytes, bool]]:
    """Up to a block's worth at a time, and whether it is the last. Empty before a long wait."""
    data, deadline = b"", time.monotonic() + _PATIENCE
    while True:
        if len(data) == BLOCK_SIZE or not _is_ready(stream, deadline - time.monotonic()):
            yield data, False
            # Python notices Ctrl-C only between system calls. If it comes just before an endless
            # wait begins, it is not noticed at all, so the wait is made of short ones.
            while not data and not _is_ready(stream, _LONGEST_WAIT):
                pass
            data, deadline = b"", time.monotonic() + _PATIENCE
        elif more := stream.read(BLOCK_SIZE - len(data)):
            data += more
        else:
            yield data, True
            return


def _unpacked(chunks: Iterator[tuple[bytes, bool]], name: str) -> Iterator[tuple[bytes, bool]]:
    """Pass the chunks on, unpacked if they are gzip. `cat *.gz` gives several members in a row."""
    head, is_last = _head(chunks)
    chunks = chain([(head, is_last)], chunks)
    if not head.startswith(GZIP_MAGIC):
        yield from chunks
        return
    import zlib

    damaged = InputError(f"{name}: the gzip file is damaged or cut short")
    unpacker = zlib.decompressobj(_GZIP_WINDOW)
    try:
        for data, _ in chunks:
            while data:
                if unpacker.eof:
                    unpacker = zlib.decompressobj(_GZIP_WINDOW)
                if text := unpacker.decompress(data, BLOCK_SIZE):
                    yield text, False
                data = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
        rest = unpacker.flush()
    except zlib.error:
        raise damaged from None
    if not unpacker.eof:
        raise damaged
    yield rest, True


def _head(chunks: Iterator[tuple[bytes, bool]]) -> tuple[bytes, bool]:
    """Join the first chunks until they tell the file's format, and say whether that is all."""
    head, is_last = b"", False
    while len(head) < 4 and not is_last:
        data, is_last = next(chunks)
        head += data
    return head, is_last


def _is_ready(stream: io.FileIO, seconds: float) -> bool:
    """Wait that long for data or the end."""
    try:
        return bool(select.select([stream], [], [], max(seconds, 0))[0])
    except (OSError, ValueError):  # Windows, or a descriptor past select's range
        return True


def _decoded(chunks: Iterator[tuple[bytes, bool]], raw: bool) -> Iterator[tuple[str, bool]]:
    head, is_last = _head(chunks)
    decoder: codecs.IncrementalDecoder | io.IncrementalNewlineDecoder
    decoder = codecs.getincrementaldecoder("utf-8" if raw else encoding_of(head))("surrogateescape")
    if not raw and not is_binary(head):
        decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
    for data, final in chain([(head, is_last)], chunks):
        yield decoder.decode(data, final), final


def read_text(
    source: Source, *, raw: bool = False, limit: int = MAX_FILE, longest: int = MAX_LINE
) -> str:
    """A whole file, for jobs that cannot stream."""
    texts, size, lines = [], 0, 0
    for block in read_blocks(source, raw=raw, longest=longest):
        texts.append(block.text)
        size += _size(block.text)
        lines += block.text.count("\n")
        if size > limit:
            raise LimitError(f"{block.file}: larger than the limit of {limit // MEBIBYTE} MiB")
        if lines > MAX_LINES:
            raise LimitError(f"{block.file}: longer than the limit of {MAX_LINES:,} lines")
    return "".join(texts)


def is_secret_argument(argument: str) -> bool:
    """Whether it may be a secret, and is no path of a file that exists or could be made."""
    if not may_be_secret(argument):
        return False
    folder = os.path.dirname(argument)
    is_path = os.path.lexists(argument) or (bool(folder.strip("/")) and os.path.isdir(folder))
    return not is_path
