"""sshart show"""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

import click

from sshart.cli import options
from sshart.cli.console import Exit, warn, worst
from sshart.cli.show_output import Output, Rendered, output_for
from sshart.errors import InputError, LimitError, SshartError
from sshart.keys.entries import Problem
from sshart.keys.load import key_blocks, read_block
from sshart.listing import Listing
from sshart.system.files import name_of
from sshart.text import Block

# A file with this many unreadable lines before any key is not a key file.
MAX_LEADING_PROBLEMS = 10_000
# Fewer blocks than this are done before numpy and a second process could start.
_BLOCKS_WORTH_WORKERS = 3


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE|-]...")
@options.hash_choice("The hash. Default: sha256, and md5 in the other styles.")
@click.option("-B", "bubblebabble", is_flag=True, help="Spell the fingerprint in bubblebabble.")
@options.style()
@click.option("--host", metavar="NAME", help="Show this host's known_hosts entries.")
@click.option("--no-art", is_flag=True, help="Leave out the pictures, like ssh-keygen -l.")
@click.option("--exact", is_flag=True, help="Omit what ssh-keygen omits, and exit as it does.")
@options.output_format("json", "svg")
@options.color
def show(
    files: Sequence[str],
    hash: str | None,
    bubblebabble: bool,
    style: str,
    host: str | None,
    no_art: bool,
    exact: bool,
    format: str,
) -> Exit:
    """Print fingerprints and pictures, byte for byte as ssh-keygen -lv does.

    Reads public and private keys in any common format, authorized_keys and known_hosts. With no
    FILE, shows your own public keys.

    \b
    Examples:
      sshart show -E md5 ~/.ssh/id_ed25519.pub
      sshart show --host example.org
    """
    if no_art and format == "svg":
        raise click.UsageError("--no-art leaves nothing for --format svg to draw")
    listing = Listing(hash, style, not no_art, bubblebabble)
    output = output_for(format, listing)
    if host is not None:
        from sshart.cli.show_host import show_host

        code = show_host(host, files, listing, exact, output if format != "text" else None)
    else:
        code = worst([_show_file(file, exact, output) for file in files or _own_keys()])
    output.finish()
    return code


def _own_keys() -> list[str]:
    from glob import escape, glob

    folder = os.path.expanduser("~/.ssh")
    if keys := sorted(glob(os.path.join(escape(folder), "*.pub"))):
        return keys
    piped = sys.stdin is not None and not sys.stdin.isatty()
    hint = (
        "name a file, or - to read stdin" if piped else "name a file, or make a key with ssh-keygen"
    )
    raise InputError(f"no public keys in {folder}", hint)


def _show_file(file: str, exact: bool, output: Output) -> Exit:
    keys = problems = 0
    try:
        for rendered in _render_file(file, exact, output):
            output.add(rendered)
            keys += rendered.keys
            problems += sum(not problem.harmless for problem in rendered.problems)
            if not keys and problems > MAX_LEADING_PROBLEMS:
                raise LimitError(
                    f"{name_of(file)}: no key in its first {problems:,} lines; stopping"
                )
        if not keys:
            hint = (
                "without --exact, sshart reads more formats and names each cause" if exact else ""
            )
            raise InputError(f"{name_of(file)}: no key could be read", hint)
    except InputError as error:
        _report(file, error, output)
        return Exit.KEYGEN_FAILED if exact else Exit.UNUSABLE
    return Exit.FAILED if problems else Exit.OK


def _report(file: str, error: SshartError, output: Output) -> None:
    warn(str(error), error.hint)
    output.note(Problem(name_of(file), 0, str(error).removeprefix(f"{name_of(file)}:").strip()))


def _render_file(file: str, exact: bool, output: Output) -> Iterator[Rendered]:
    render = partial(_render_block, exact, output)
    blocks = key_blocks(file, exact)
    first: list[Block] = []
    try:
        first.extend(islice(blocks, _BLOCKS_WORTH_WORKERS))
    except InputError:
        yield from map(render, first)
        raise
    if len(first) < _BLOCKS_WORTH_WORKERS:
        yield from map(render, first)
        return
    import sshart.art.bulk  # noqa: F401 (once, before the workers fork)
    from sshart.system.workers import ordered_map, usable_cores

    yield from ordered_map(render, chain(first, blocks), usable_cores())


def _render_block(exact: bool, output: Output, block: Block) -> Rendered:
    entries, problems = read_block(block, exact)
    return Rendered(output.render(entries), len(entries), problems)
