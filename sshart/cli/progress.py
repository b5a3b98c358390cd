"""A progress bar, on a terminal only."""

import sys
from collections.abc import Iterator
from typing import TypeVar

from sshart.cli.console import paint_for

Result = TypeVar("Result")


def with_progress(results: Iterator[Result], total: int, label: str) -> Iterator[Result]:
    if total < 2 or not sys.stderr.isatty():
        yield from results
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, no_color=not paint_for(sys.stderr).colour)
    parts = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*parts, console=console, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(results, total)
