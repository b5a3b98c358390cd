"""A command under test: splitting it, filling it in, and running it many times side by side."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from sshart.system.programs import Child
from sshart.system.shell import split_command

Item = TypeVar("Item")
Result = TypeVar("Result")
# A function that is given the results and their number, and passes each on, as a progress bar does.
Watch: TypeAlias = Callable[[Iterator[Any], int], Iterator[Any]]

DEFAULT_TIMEOUT = 10.0


def unwatched(results: Iterator[Result], total: int) -> Iterator[Result]:
    """The `Watch` that shows nothing."""
    return results


def split(command: str | Sequence[str]) -> list[str]:
    """The words of a command that is given either as text or as words already."""
    return split_command(command) if isinstance(command, str) else list(command)


def fill(words: Sequence[str], values: Mapping[str, object]) -> list[str]:
    """The words with each `{name}` filled in. Other braces stay, since they may be a script's."""
    return [re.sub(r"\{(\w+)\}", lambda m: str(values.get(m[1], m[0])), word) for word in words]


def run_each(
    work: Callable[[Item, set[Child]], Result], items: Sequence[Item], jobs: int
) -> Generator[Result, None, None]:
    """The result of `work` for each item, in order, with `jobs` of them running at once.

    `work` keeps its programs in the set that it is given, so that closing this can end them.
    """
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    children: set[Child] = set()
    with ThreadPoolExecutor(jobs) as pool:
        futures: list[Future[Result]] = []
        try:
            for item in items:
                futures.append(pool.submit(work, item, children))
            for future in futures:
                yield future.result()
        finally:
            started = [future for future in futures if not future.cancel()]
            while wait(started, 0.05).not_done:
                for child in children.copy():
                    child.end()
