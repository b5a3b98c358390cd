"""Reading files and stdin as text, within limits."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from sshart.errors import InputError, LimitError, os_cause
from sshart.text import MEBIBYTE, Block, encoding_of

Source: TypeAlias = str | os.PathLike[str]

STDIN = "(stdin)"
MAX_LINE = MEBIBYTE
MAX_FILE = 128 * MEBIBYTE
MAX_LINES = 1_000_000
_BLOCK_SIZE = 384 * 1024


def name_of(source: Source) -> str:
    return STDIN if source == "-" else os.fspath(source)


def several(sources: Source | Iterable[Source]) -> list[Source]:
    """A lone path is one source, not a sequence of letters."""
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)


def read_blocks(source: Source, *, raw: bool = False) -> Iterator[Block]:
    """Stream a file, or stdin for `-`.

    `raw` reads it as OpenSSH does: only LF ends a line, and no byte is lost or interpreted.
    """
    name = name_of(source)
    line, unfinished = 1, ""
    try:
        with _open(source, raw) as stream:
            while chunk := stream.read(_BLOCK_SIZE):
                text = unfinished + chunk
                if len(text) > MAX_LINE and text.find("\n", 0, MAX_LINE + 1) < 0:
                    raise LimitError(f"{name}:{line}: the line is longer than the limit of 1 MiB")
                end = text.rfind("\n") + 1 if len(chunk) == _BLOCK_SIZE else len(text)
                unfinished = text[end:]
                if end:
                    yield Block(name, line, text[:end])
                    line += chunk.count("\n")
    except OSError as error:
        raise InputError(f"{name}: {os_cause(error)}") from None
    except UnicodeError:
        raise InputError(
            f"{name}:{line}: the file starts as UTF-16 or UTF-32 and goes on as something else",
            "save it as UTF-8; for a known_hosts file, `sshart audit --fix` does that",
        ) from None
    if unfinished:
        yield Block(name, line, unfinished)


def _open(source: Source, raw: bool) -> io.TextIOWrapper:
    if source == "-" and sys.stdin is None:
        raise InputError(f"{STDIN}: it is closed")
    where = sys.stdin.fileno() if source == "-" else source
    stream = open(where, "rb", closefd=source != "-")  # noqa: SIM115
    encoding = "utf-8" if raw else encoding_of(stream.peek(4))
    return io.TextIOWrapper(stream, encoding, "surrogateescape", "\n" if raw else None)


def read_text(source: Source, *, raw: bool = False, limit: int = MAX_FILE) -> str:
    """A whole file, for jobs that cannot stream."""
    texts, size, lines = [], 0, 0
    for block in read_blocks(source, raw=raw):
        texts.append(block.text)
        size += len(block.text)
        lines += block.text.count("\n")
        if size > limit:
            raise LimitError(f"{block.file}: larger than the limit of {limit // MEBIBYTE} MiB")
        if lines > MAX_LINES:
            raise LimitError(f"{block.file}: longer than the limit of {MAX_LINES:,} lines")
    return "".join(texts)
