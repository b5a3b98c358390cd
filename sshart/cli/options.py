"""Options that several commands share."""

import math
import re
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
    help="By default, use colour only on a terminal and without NO_COLOR.",
)


def hash_choice(help: str, default: str | None = None) -> Decorator:
    """`-E`, the hash for fingerprints and pictures."""
    choice = click.Choice(HASHES, case_sensitive=False)
    return click.option("-E", "hash", type=choice, default=default, help=help)


def style(help: str = "The release or variant whose picture to draw.") -> Decorator:
    """`--style`, the style of the pictures."""
    return click.option("--style", type=click.Choice(list(STYLES)), default="openssh", help=help)


def output_format(*others: str) -> Decorator:
    """`--format`, which is `text` or one of `others`."""
    choice = click.Choice(["text", *others])
    return click.option("--format", "format", type=choice, default="text", help="Default: text.")


def timeout(default: float, help: str) -> Decorator:
    """`--timeout`, in seconds."""

    def refuse_nan(_: click.Context, __: click.Parameter, value: float) -> float:
        if math.isnan(value):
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


_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DURATION_PART = re.compile(r"([0-9]{1,9})([smhdw])")


def _duration_in_seconds(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    """As in sshd_config's time formats. A unit is needed, since a bare 30 could be days too."""
    if text is None:
        return None
    if not text or _DURATION_PART.sub("", text):
        raise click.BadParameter("give a number with s, m, h, d or w, such as 5m, 36h or 30d")
    parts = _DURATION_PART.findall(text)
    return sum(int(number) * _SECONDS_PER_UNIT[unit] for number, unit in parts)


expires_within = click.option(
    "--expires-within",
    metavar="TIME",
    callback=_duration_in_seconds,
    help="Exit 1 if a certificate ends within TIME, such as 36h or 30d.",
)


wait = click.option(
    "--wait",
    metavar="TIME",
    callback=_duration_in_seconds,
    help="Keep trying a host that does not answer yet, for up to TIME, such as 5m.",
)


yes = click.option("--yes", is_flag=True, help="Make the changes without asking.")
