"""What the commands that connect share: options, targets, progress and Ctrl-C."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import click

from sshart.cli import options
from sshart.cli.console import paint_for, warn
from sshart.errors import InputError
from sshart.remote.fleet import DEFAULT_JOBS, DEFAULT_TIMEOUT
from sshart.ssh_config.targets import Target, limited, parse_targets, read_targets

Result = TypeVar("Result")

_CONNECTING = (
    click.option(
        "-F", "config", type=options.PATH, metavar="FILE|none", help="The ssh_config to apply."
    ),
    options.timeout(DEFAULT_TIMEOUT, "The deadline for each host."),
    click.option(
        "--jobs",
        type=click.IntRange(1, 1024),
        default=DEFAULT_JOBS,
        metavar="N",
        show_default=True,
        help="How many hosts at once.",
    ),
)
hosts = click.option(
    "--hosts", type=options.PATH, metavar="FILE", help="One target a line; - for stdin."
)


def connecting(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_CONNECTING):
        command = option(command)
    return command


def listed_targets(file: str) -> list[Target]:
    found = read_targets(file)
    for place in found.titles:
        warn(f"{place}: not a target; taken as a title")
    return found.targets


def gather_targets(arguments: Sequence[str], hosts_file: str | None) -> list[Target]:
    files = [hosts_file] if hosts_file else []
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    if "-" in arguments or (not arguments and not files and is_piped):
        files.append("-")
    typed = parse_targets(argument for argument in arguments if argument != "-")
    targets = limited(chain(typed, *map(listed_targets, dict.fromkeys(files))))
    if not targets:
        raise InputError("no targets", "name a host, or give a list with --hosts FILE")
    return targets


class Collector:
    """Gathers results under a progress bar. After Ctrl-C it keeps what it has."""

    interrupted = False

    def __call__(self, results: Iterator[Result], total: int) -> list[Result]:
        done: list[Result] = []
        try:
            for result in _with_progress(results, total):
                done.append(result)
        except KeyboardInterrupt:
            self.interrupted = True
            warn(f"interrupted after {len(done):,} of {total:,} hosts")
        return done


def _with_progress(results: Iterator[Result], total: int) -> Iterator[Result]:
    if total < 2 or not sys.stderr.isatty():
        yield from results
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, no_color=not paint_for(sys.stderr).colour)
    parts = ("asking hosts", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*parts, console=console, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(results, total)
