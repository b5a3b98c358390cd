"""A command under test: splitting it, filling it in, and running it many times side by side."""

import os
import re
import shlex
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from sshart.errors import InputError
from sshart.system.programs import Child

Item = TypeVar("Item")
Result = TypeVar("Result")
# Is given the results as they come, and their number, and passes them on: a progress bar.
Watch: TypeAlias = Callable[[Iterator[Any], int], Iterator[Any]]

DEFAULT_TIMEOUT = 10.0


def unwatched(results: Iterator[Result], total: int) -> Iterator[Result]:
    return results


def split(command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return list(command)
    try:
        # On Windows a backslash is part of a path, not an escape.
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError:
        raise InputError("the command has unbalanced quotes") from None


def fill(words: Sequence[str], values: Mapping[str, object]) -> list[str]:
    """Other braces stay, since the command may hold a script."""
    return [re.sub(r"\{(\w+)\}", lambda m: str(values.get(m[1], m[0])), word) for word in words]


def run_each(
    work: Callable[[Item, set[Child]], Result], items: Sequence[Item], jobs: int
) -> Generator[Result, None, None]:
    """In order. `work` keeps its programs in the set, so that closing this can end them."""
    from concurrent.futures import ThreadPoolExecutor, wait

    children: set[Child] = set()
    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(work, item, children) for item in items]
        try:
            for future in futures:
                yield future.result()
        finally:
            started = [future for future in futures if not future.cancel()]
            while wait(started, 0.05).not_done:
                for child in children.copy():
                    child.end()
