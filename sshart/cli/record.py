"""sshart record"""

from collections.abc import Sequence

import click

from sshart.cli import options
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.golden.record import record as record_files


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@click.option("--into", required=True, type=options.PATH, metavar="DIR", help="Store the set here.")
@click.option(
    "--keygen",
    type=options.PATH,
    metavar="PATH",
    help="Use this ssh-keygen, and not the one on PATH.",
)
@options.color
def record(files: Sequence[str], into: str, keygen: str | None) -> Exit:
    """Record what a real ssh-keygen prints for each FILE, for `sshart regress DIR`.

    Of a private key, only the public half is stored.

    \b
    Example:
      sshart record keys/*.pub --into golden
    """
    paint = paint_for()
    # A file that is named twice is reported once.
    by_golden_file = {recorded.scenario: recorded for recorded in record_files(files, into, keygen)}
    for recorded in by_golden_file.values():
        write(paint(f"recorded {recorded.scenario} (OpenSSH {recorded.release})") + "\n")
        if not recorded.verbatim:
            warn(f"{recorded.source}: only its public keys were stored, as .pub lines")
    return Exit.OK
