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

from sshart.cli import options
from sshart.cli.console import Exit, warn
from sshart.errors import SshartError, os_cause

# Kept here so that --help imports no command, and each command only itself.
_COMMANDS = {
    "show": "Fingerprints and pictures of keys, as ssh-keygen -lv prints them.",
    "draw": "The picture of a fingerprint.",
    "compare": "Whether two fingerprints, keys or pictures are the same key.",
    "scan": "Fetch the host keys of servers, and have them proved.",
    "check": "Whether ssh would trust a server, or it has the expected key.",
    "audit": "Find and fix problems in known_hosts.",
    "hosts": "List, compare and edit known_hosts, host by host.",
    "regress": "Test sshart, an SSH client or another program against OpenSSH.",
    "record": "Record a golden set from a real ssh-keygen.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"sshart.cli.{cmd_name}"), cmd_name)
        command.short_help = _COMMANDS[cmd_name]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for close in get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
        except BrokenPipeError:
            code = Exit.CLOSED_PIPE
        except (KeyboardInterrupt, click.Abort):
            code = Exit.INTERRUPTED
        except SshartError as error:
            code = _fail(str(error), error.hint)
        except MemoryError:
            code = _fail("out of memory")
        except OSError as error:
            code = _fail(f"{error.filename or 'cannot write the output'}: {os_cause(error)}")
        if code in (Exit.CLOSED_PIPE, Exit.UNUSABLE):
            # Python would try what could not be written again at exit, and complain.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        ctx.exit(code)


def _fail(message: str, hint: str = "") -> Exit:
    with suppress(OSError):
        warn(message, hint)
    return Exit.UNUSABLE


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sshart", message="sshart %(version)s")
@options.color
def sshart() -> None:
    """Is this the key I think it is? OpenSSH's answer, with a picture.

    \b
    Examples:
      sshart show ~/.ssh/id_ed25519.pub
      sshart check git@example.org
      sshart audit

    Exit status: 0 all is well; 1 a mismatch or a finding; 2 unusable input; 3 no verdict.
    """


def run() -> None:
    # numpy's linear algebra is never used, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # paramiko would import this, for a quarter of its own time, to run `Match exec`; ssh does that.
    sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]
    # Nearly everything made here is a tuple without cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    # As an exit, so that no proxy is left running.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    sshart(prog_name="sshart")
