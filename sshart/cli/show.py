"""sshart show"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from sshart.cli import options
from sshart.cli.console import Exit, encode, warn, worst, write
from sshart.errors import InputError
from sshart.listing import Listing
from sshart.operations.show import Failure, Part, Selection, list_keys, own_files
from sshart.report.show import Report, report_for
from sshart.text import printable, to_bytes


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE|-]...")
@options.hash_choice("The hash. Default: sha256, and md5 in the other styles.")
@click.option("-B", "bubblebabble", is_flag=True, help="Spell the fingerprint in bubblebabble.")
@click.option("-L", "certificates", is_flag=True, help="Print certificates, like ssh-keygen -L.")
@options.style()
@click.option("--host", metavar="NAME", help="Show this host's known_hosts entries.")
@click.option("--find", metavar="CLAIM", help="Say where this fingerprint's or log line's key is.")
@click.option("--no-art", is_flag=True, help="Leave out the pictures, like ssh-keygen -l.")
@click.option("--exact", is_flag=True, help="Omit what ssh-keygen omits, and exit as it does.")
@options.output_format("json", "svg")
@options.color
def show(
    files: Sequence[str],
    hash: str | None,
    bubblebabble: bool,
    certificates: bool,
    style: str,
    host: str | None,
    find: str | None,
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
      sshart show -L ~/.ssh/id_ed25519-cert.pub
      sshart show --find "$(grep Accepted /var/log/auth.log)" /home/*/.ssh/authorized_keys
    """
    if no_art and format == "svg":
        raise click.UsageError("--no-art leaves nothing for --format svg to draw")
    if host is not None and (certificates or find is not None):
        raise click.UsageError("--host goes with neither -L nor --find")
    if certificates and bubblebabble:
        raise click.UsageError("-L has no bubblebabble form")
    if find == "-" and "-" in files:
        raise click.UsageError("stdin can hold the claim or the keys, but not both")
    listing = Listing(hash, style, not no_art, bubblebabble)
    if host is not None:
        return _show_host(host, files, format, listing, exact)
    selection, doubt = Selection(exact, certificates), None
    if find is not None:
        from sshart.operations.compare import read_claim
        from sshart.operations.find import sought_by

        claim = read_claim(find, "--find", users=True)
        selection, doubt = selection._replace(sought=sought_by(claim)), claim.doubt
    # ssh-keygen -L writes a certificate's own bytes in any locale, which only a terminal may mind.
    as_bytes = to_bytes if certificates and not sys.stdout.isatty() else encode
    report = report_for(
        format, listing, as_bytes, certificates=certificates, places=find is not None
    )
    parts = list_keys(files or own_files(selection), selection, report.render, use_workers=True)
    try:
        code = _print(parts, report, selection, doubt)
    except KeyboardInterrupt:
        write(report.finish())
        raise
    write(report.finish())
    return code


def _print(
    parts: Iterator[Part[Any] | Failure],
    report: Report,
    selection: Selection,
    doubt: InputError | None,
) -> Exit:
    codes, listed = {Exit.OK}, 0
    for part in parts:
        if isinstance(part, Failure):
            warn(str(part.error), part.error.hint)
            write(report.add(report.render([]), [part.problem]))
            codes.add(_exit_for(part, selection))
            continue
        write(report.add(part.piece, part.problems))
        write("".join(printable(str(problem)) + "\n" for problem in part.problems), sys.stderr)
        listed += part.listed
        # As with grep, the status of a search says only whether it found anything.
        if not selection.sought and not all(problem.harmless for problem in part.problems):
            codes.add(Exit.FAILED)
    if doubt:
        warn(f"part of the claim was not searched for: {doubt}", doubt.hint)
    if selection.sought and not listed:
        warn("found no key that the claim names")
        codes.add(Exit.UNUSABLE if doubt else Exit.FAILED)
    return worst(codes)


def _exit_for(failure: Failure, selection: Selection) -> Exit:
    if not selection.exact:
        return Exit.UNUSABLE
    return Exit.FAILED if selection.certificates and failure.is_empty else Exit.KEYGEN_FAILED


def _show_host(host: str, files: Sequence[str], format: str, listing: Listing, exact: bool) -> Exit:
    from sshart.operations.lookup import entries_for
    from sshart.report.lookup import format_host_entries

    try:
        found = entries_for(host, files, exact)
    except InputError as error:
        if not exact:
            raise
        warn(str(error), error.hint)
        return Exit.KEYGEN_FAILED
    write(format_host_entries(found, format, listing, exact))
    for message, hint in found.notes:
        warn(message, hint)
    return Exit.OK if found.is_sound else Exit.FAILED
