"""Write docs/sshart.1 from the commands' help. With `-`, print it instead."""

import inspect
import sys
from pathlib import Path

import click

from sshart import __version__
from sshart.cli.main import sshart


def escaped(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("~", r"\(ti")
    return "\n".join(rf"\&{line}" if line.startswith(".") else line for line in text.splitlines())


def paragraphs(help):
    for paragraph in inspect.cleandoc(help).split("\n\n"):
        # click keeps the lines of a paragraph that starts with a backspace.
        if paragraph.startswith("\b\n"):
            yield from (".PP", ".nf", escaped(paragraph[2:]), ".fi")
        else:
            yield from (".PP", escaped(paragraph))


def section(command, context):
    usage = " ".join(command.collect_usage_pieces(context))
    yield f".B {escaped(context.command_path)}"
    yield escaped(usage)
    yield from paragraphs(command.help)
    for parameter in command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            yield from (".TP", rf"\fB{escaped(record[0])}\fR", escaped(record[1]))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            subcommand = command.get_command(context, name)
            inner = click.Context(subcommand, context, info_name=name)
            yield f".SH {inner.command_path.upper()}"
            yield from section(subcommand, inner)


def man_page():
    lines = [
        f'.TH SSHART 1 "" "sshart {__version__}"',
        ".SH NAME",
        r"sshart \- SSH key fingerprints, pictures and known_hosts verdicts, as OpenSSH gives them",
        ".SH DESCRIPTION",
        *section(sshart, click.Context(sshart, info_name="sshart")),
        ".SH SEE ALSO",
        "ssh(1), ssh\\-keygen(1), ssh\\-keyscan(1), ssh_config(5)",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:
        print(man_page(), end="")
    else:
        (Path(__file__).parents[1] / "docs/sshart.1").write_text(man_page(), newline="\n")
