"""The `sshart` command, and the one place where errors become messages."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from sshart import __version__
from sshart.cli import options
from sshart.cli.console import Exit, paint_for, warn
from sshart.cli.secret_arguments import DiscreetGroup
from sshart.errors import SshartError, os_cause
from sshart.remedy import Remedy
from sshart.system.shell import expand_home, expand_wildcards
from sshart.system.tty import use_utf_8

# Kept here so that --help imports no command, and each command only itself.
_COMMANDS = {
    "show": "Fingerprints and pictures of keys, as ssh-keygen -lv prints them.",
    "draw": "The picture of a fingerprint.",
    "compare": "Whether two fingerprints, keys or pictures are the same key.",
    "scan": "Fetch the host keys of servers, and have them proved.",
    "check": "Whether ssh would trust a server, or it has the expected key.",
    "trust": "Decide about a host at which ssh has stopped, and pin its key.",
    "audit": "Find and fix problems in known_hosts.",
    "hosts": "List, compare and edit known_hosts, host by host.",
    "regress": "Test sshart, an SSH client or another program against OpenSSH.",
    "record": "Record a golden set from a real ssh-keygen.",
}


class _CommandGroup(DiscreetGroup):
    """Imports a command only when it is run, and turns its errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The names of the commands, in the order of the help."""
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """The command of that name, from the module of that name."""
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"sshart.cli.{cmd_name}"), cmd_name)
        command.short_help = _COMMANDS[cmd_name]
        if isinstance(command, click.Group):
            # click would cut each summary short at the end of its row.
            for subcommand in command.commands.values():
                subcommand.short_help = subcommand.get_short_help_str(limit=sys.maxsize)
        for parameter in command.params:
            if parameter.nargs == -1 and isinstance(parameter.type, click.Path):
                parameter.callback = parameter.callback or _expand_files
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """The command to run. A mistyped name gets a suggestion."""
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for close in get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in the help, without importing them."""
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and exit with its status."""
        try:
            code = super().invoke(ctx)
        except BrokenPipeError:
            code = Exit.CLOSED_PIPE
        except (KeyboardInterrupt, click.Abort):
            code = Exit.INTERRUPTED
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _wrapped(error) from None
        except SshartError as error:
            code = _fail(str(error), error.remedy)
        except MemoryError:
            code = _fail("out of memory")
        except OSError as error:
            code = _fail(f"{error.filename or 'cannot write the output'}: {os_cause(error)}")
        if code in (Exit.CLOSED_PIPE, Exit.UNUSABLE):
            # Python would try what could not be written again at exit, and complain.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        ctx.exit(code)


def _expand_files(_: click.Context, __: click.Parameter, files: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(expand_wildcards(files))


def _wrapped(error: click.UsageError) -> click.UsageError:
    """click prints its message as one line, which a terminal would break inside a word."""
    from sshart.report.terminal import Message, lay_out

    paint, prefix = paint_for(sys.stderr), "Error: "
    rows = [Message(paint(line)) for line in (prefix + error.format_message()).splitlines()]
    return click.UsageError(lay_out(rows, paint).removeprefix(prefix).rstrip(), error.ctx)


def _fail(message: str, hint: str | Remedy = "") -> Exit:
    with suppress(OSError):
        warn(message, hint)
    return Exit.UNUSABLE


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="sshart %(version)s")
@options.color
def sshart() -> None:
    """Is this the key I think it is? OpenSSH's answer, with a picture.

    \b
    Examples:
      sshart show ~/.ssh/id_ed25519.pub
      sshart trust web.example.org
      sshart audit

    Exit status: 0 all is well; 1 a mismatch or a finding; 2 unusable input; 3 no verdict.
    """


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Send Ctrl-C again if Python has had to ignore it.

    Python ignores any exception inside a finalizer, such as that of a worker's pipe. A `show` that
    reads a silent pipe would then wait for ever. The repeat comes a moment later, since this hook
    is such a place too.
    """
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
        return
    import threading

    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    timer.daemon = True
    timer.start()


def run() -> None:
    """Prepare the process, and run the command that `sys.argv` names."""
    # numpy's linear algebra is never used, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # paramiko spends a quarter of its import time on this package, which only its own reader of
    # ssh_config needs. sshart asks ssh instead.
    sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]
    # Nearly all objects here are tuples without cycles, so frequent collections would find nothing,
    # and neither would the one at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        use_utf_8(getattr(sys, name))
    sys.unraisablehook = _repeat_lost_interrupt
    # These signals become an ordinary exit, which ends any proxy that is still running.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # On Windows click would expand every argument against file names, even a pattern of hosts.
    arguments = [expand_home(argument) for argument in sys.argv[1:]]
    sshart(arguments, prog_name="sshart", windows_expand_args=False)
