"""Commands that take ssh's arguments beside their own: `scan`, `check` and `trust`."""

from collections.abc import Sequence

import click

from sshart.errors import InputError
from sshart.sensitive import may_be_secret
from sshart.ssh_config.arguments import (
    SshArguments,
    SshOption,
    bearing_on_the_key,
    read_options,
    values_of,
)
from sshart.ssh_config.ssh import typed_port
from sshart.ssh_config.targets import Target, parse_target, refuse_unsafe_user

HELP = (
    "ssh's own options, such as -p, -l, -J and -o, mean what they do to ssh. Those for the "
    "session, such as -A, -D, -i and -v, are accepted and have no effect."
)


class SshCommand(click.Command):
    """A command whose function gets ssh's options, in their order, as the argument `ssh`.

    click would group the options by name, but ssh keeps the first port and the first user that it
    is given, whether by `-p`, `-l`, `-o` or the destination.
    """

    # Whether the words after the first target are a remote command, rather than more targets.
    takes_remote_command = False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take ssh's arguments out, and let click parse the rest."""
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        own, targets, ssh = self._sorted_out(ctx, args)
        for name in (*values_of("l", ssh.options), *_jump_hosts(ssh)):
            if may_be_secret(name):
                raise InputError(
                    "the value of -l or -J may be a secret, so it is not shown or used"
                )
        for user in values_of("l", ssh.options):
            refuse_unsafe_user(user)
        rest = super().parse_args(ctx, [*own, "--", *targets])
        ctx.params["ssh"] = ssh
        return rest

    def _sorted_out(
        self, ctx: click.Context, args: Sequence[str]
    ) -> tuple[list[str], list[str], SshArguments]:
        """Return sshart's own options, the targets, and ssh's arguments."""
        takes_value = {
            name: not parameter.is_flag
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option)
            for name in parameter.opts
        }
        own: list[str] = []
        targets: list[str] = []
        options: list[SshOption] = []
        # How many of the options stand before the last target.
        before_target = 0
        words = iter(args)
        for word in words:
            if word == "--":
                targets += words
            elif word == "-" or not word.startswith("-"):
                # `sshart trust !!` repeats the word ssh too.
                if self.takes_remote_command and targets == ["ssh"]:
                    targets.clear()
                targets.append(word)
                if self.takes_remote_command and len(targets) > 1:
                    targets += words
                else:
                    before_target = len(options)
            elif word.startswith("--") or (
                word[:2] in takes_value and _is_whole(word, takes_value)
            ):
                own.append(word)
                if takes_value.get(word) and (value := next(words, None)) is not None:
                    own.append(value)
            else:
                options += read_options(word, words)
        command: list[str] = []
        if self.takes_remote_command:
            targets, command = targets[:1], targets[1:]
        if len(targets) == 1 and before_target:
            targets[0], in_the_target = _without_user_and_port(targets[0])
            options[before_target:before_target] = in_the_target
        # These two may be among ssh's letters, as in `-qp 2222` and `-vF config`.
        own += [word for each in options if each.letter == "F" for word in each.words]
        if "-q" in takes_value and SshOption("q") in options:
            own.append("-q")
        handed_on = bearing_on_the_key(each for each in options if each.letter != "F")
        return own, targets, SshArguments(handed_on, tuple(command))


class SshLineCommand(SshCommand):
    """A command that takes a whole ssh command line, with its remote command."""

    takes_remote_command = True


def _is_whole(word: str, takes_value: dict[str, bool]) -> bool:
    """Whether the word is one short option of sshart's, such as `-q` or `-Emd5`."""
    return len(word) == 2 or takes_value[word[:2]]


def _jump_hosts(ssh: SshArguments) -> list[str]:
    return [hop for hops in values_of("J", ssh.options) for hop in hops.split(",")]


def _without_user_and_port(word: str) -> tuple[str, list[SshOption]]:
    """Turn the user and port of ssh's own forms into options, which keep their place in the order.

    In `-l you me@web` the user is `you`. sshart's own `web:2222` always keeps its port.
    """
    try:
        target = parse_target(word)
    except InputError:
        return word, []  # It is a range, or is refused later with its cause.
    options = [SshOption("l", target.user)] if target.user else []
    if "://" in word and target.port:
        return target.host, [*options, SshOption("p", str(target.port))]
    return (f"[{target.host}]:{target.port}" if target.port else target.host), options


def with_typed_port(targets: Sequence[Target], ssh: SshArguments) -> list[Target]:
    """Give the port that the arguments set to each target without its own, so reports show it."""
    port = typed_port(ssh)
    return [each if each.port or each.options else each._replace(port=port) for each in targets]
