"""Keeping an argument that may be a secret, such as "$SSH_KEY", out of all output."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from sshart.errors import InputError
from sshart.system.files import is_secret_argument

_ARGUMENTS = "sshart.arguments"
# These take any text. A claim is never quoted, and a command is the user's own to see.
_FREE_TEXT = ("CLAIM", "COMMAND", "FINGERPRINT|-", "A", "B")
_HINT = "name the file that holds the key, or pipe the key in and give - in its place"


class DiscreetGroup(click.Group):
    """Refuses such an argument where a name belongs, before any command can quote it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the group's own options, and remember the whole command line."""
        ctx.meta[_ARGUMENTS] = list(args)
        with _without_quotations(ctx.meta[_ARGUMENTS]):
            return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """The command to run, which now checks its arguments first."""
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _guard(command)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        """Parse the command's arguments, and run it."""
        with _without_quotations(ctx.meta[_ARGUMENTS]):
            return super().invoke(ctx)


@contextmanager
def _without_quotations(arguments: Sequence[str]) -> Iterator[None]:
    """click's errors quote the argument, and it takes a key that starts with - for an option."""
    try:
        yield
    except click.UsageError as error:
        message = error.format_message()
        for number, argument in enumerate(arguments, 1):
            if is_secret_argument(argument) and _shares_a_part(message, argument):
                raise click.UsageError(
                    f"argument {number} cannot be used there. It may be a secret, so it is not "
                    f"shown.\nTo give a key, {_HINT}.",
                    error.ctx,
                ) from None
        raise


def _shares_a_part(message: str, argument: str) -> bool:
    """click may quote only a part, as it does with what stands before an = sign."""
    parts = (argument[at : at + 6] for at in range(len(argument) - 5))
    return any(part in message for part in parts)


def _guard(command: click.Command) -> None:
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _guard(subcommand)
        return
    run = command.callback
    if run is None or hasattr(run, "is_guarded"):
        return

    @wraps(run)
    def guarded(**values: Any) -> Any:
        for parameter in command.params:
            _refuse_secret(parameter, values.get(parameter.name or ""))
        return run(**values)

    vars(guarded)["is_guarded"] = True
    command.callback = guarded


def _refuse_secret(parameter: click.Parameter, value: object) -> None:
    if (parameter.metavar or parameter.human_readable_name) in _FREE_TEXT:
        return
    values = value if isinstance(value, tuple | list) else [value]
    for each in values:
        if isinstance(each, str) and is_secret_argument(each):
            what = parameter.opts[-1] if isinstance(parameter, click.Option) else "an argument"
            raise InputError(
                f"{what} is no file's or host's name; it may be a secret, so it is not shown", _HINT
            )
