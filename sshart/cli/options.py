"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

from sshart.art.styles import STYLES
from sshart.cli.console import COLOUR_CHOICE
from sshart.fingerprint import HASHES

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

# For shell completion only: the readers report a bad path, with its cause.
PATH = click.Path(readable=False, allow_dash=True)


def _remember_colour(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        context.meta[COLOUR_CHOICE] = value


color = click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    expose_value=False,
    callback=_remember_colour,
    help="By default, only on a terminal and without NO_COLOR.",
)


def hash_choice(help: str, default: str | None = None) -> Decorator:
    choice = click.Choice(HASHES, case_sensitive=False)
    return click.option("-E", "hash", type=choice, default=default, help=help)


def style(help: str = "The release or variant whose picture to draw.") -> Decorator:
    return click.option("--style", type=click.Choice(list(STYLES)), default="openssh", help=help)


def output_format(*others: str) -> Decorator:
    choice = click.Choice(["text", *others])
    return click.option("--format", "format", type=choice, default="text", help="Default: text.")


def timeout(default: float, help: str) -> Decorator:
    def refuse_nan(_: click.Context, __: click.Parameter, value: float) -> float:
        if value != value:
            raise click.BadParameter("not a number")
        return value

    return click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        default=default,
        metavar="SECONDS",
        show_default=True,
        callback=refuse_nan,
        help=help,
    )
