"""What the commands for many hosts share: options, targets, progress and Ctrl-C."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import click

from sshart.cli import options
from sshart.cli.console import warn, with_progress
from sshart.errors import InputError
from sshart.ssh_config.host_list import HostList, as_host_list, read_targets
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT
from sshart.ssh_config.targets import Target, limited, parse_targets
from sshart.system.threads import DEFAULT_JOBS, Watch
from sshart.system.workers import usable_cores
from sshart.text import some_of

Result = TypeVar("Result")

config = click.option(
    "-F", "config", type=options.PATH, metavar="FILE|none", help="The ssh_config to apply."
)
_CONNECTING = (
    config,
    options.timeout(DEFAULT_TIMEOUT, "The deadline for each host."),
    click.option(
        "--jobs",
        type=click.IntRange(1, 1024),
        default=DEFAULT_JOBS,
        metavar="N",
        show_default=True,
        help="How many hosts to ask at once.",
    ),
)
hosts = click.option(
    "--hosts",
    type=options.PATH,
    metavar="FILE",
    help="Read targets from a list, or from the JSON of ansible-inventory --list.",
)
names = click.option(
    "--names",
    type=options.PATH,
    metavar="FILE",
    help="Name hashed lines from this list of your hosts.",
)
guess = click.option(
    "--guess",
    multiple=True,
    type=options.PATH,
    metavar="SOURCE",
    help="Name hashed lines from any text file, such as ~/.bash_history, or from an address "
    "range. Repeatable.",
)
known_hosts = click.option(
    "--known-hosts",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Use this instead of all the default files. Repeatable.",
)
no_art = click.option(
    "--no-art", is_flag=True, help="Print one line for each result, and no pictures."
)


def connecting(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of every command that connects: `-F`, `--timeout` and `--jobs`."""
    for option in reversed(_CONNECTING):
        command = option(command)
    return command


def host_list(file: str | None, guess: Sequence[str] = ()) -> HostList:
    """Read a file of hosts and any guesses, and warn of each line that was taken for a title."""
    found = as_host_list(read_targets(file) if file else (), guess)
    for place in found.titles:
        warn(f"{place}: not a target; taken as a title")
    if found.without_ssh:
        names = some_of(found.without_ssh)
        warn(f"{found.file}: left out, since Ansible does not reach them by SSH: {names}")
    return found


def gather_targets(arguments: Sequence[str], hosts_file: str | None) -> list[Target]:
    """The targets from the arguments, from `--hosts`, and from stdin if there are no others."""
    files = [hosts_file] if hosts_file else []
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    if "-" in arguments or (not arguments and not files and is_piped):
        files.append("-")
    typed = parse_targets(argument for argument in arguments if argument != "-")
    targets = limited(chain(typed, *(host_list(file).targets for file in dict.fromkeys(files))))
    if not targets:
        raise InputError("no targets", "name a host, or give a list with --hosts FILE")
    return targets


class Terminal(Watch):
    """Shows progress, uses every core, and after Ctrl-C keeps what was found."""

    def __init__(self) -> None:
        self.workers = usable_cores()

    def progress(self, results: Iterator[Result], total: int) -> Iterator[Result]:
        """Show a progress bar on a terminal."""
        return with_progress(results, total, "asking hosts")

    def interrupt(self) -> None:
        """Stop, and let the command report what is done."""
        self.interrupted = True
        warn("interrupted; this is what was done so far")
