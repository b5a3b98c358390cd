"""sshart show"""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from sshart.art.styles import StyleName
from sshart.claims.claim import ClaimKind
from sshart.cli import options
from sshart.cli.console import Exit, encode, warn, worst, write
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint, HashName
from sshart.keys.key import PublicKey
from sshart.listing import Listing
from sshart.operations.show import FileFailure, Part, Selection, list_keys, own_files
from sshart.report.show import Report, report_for
from sshart.text import printable, to_bytes

if TYPE_CHECKING:
    from sshart.claims.claim import Claim


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE|DIR|-]...")
@options.hash_choice("The hash. Default: sha256, and md5 in the other styles.")
@click.option("-B", "bubblebabble", is_flag=True, help="Spell the fingerprint in bubblebabble.")
@click.option("-L", "certificates", is_flag=True, help="Print certificates, like ssh-keygen -L.")
@options.style()
@click.option("--host", metavar="NAME", help="Show this host's known_hosts entries.")
@click.option(
    "--find",
    metavar="CLAIM",
    help="Find the lines and logins that have this key, or this text's keys.",
)
@click.option("--no-art", is_flag=True, help="Leave out the pictures, like ssh-keygen -l.")
@click.option("--exact", is_flag=True, help="Omit what ssh-keygen omits, and exit as it does.")
@options.output_format("json", "svg")
@options.color
def show(
    files: Sequence[str],
    hash: HashName | None,
    bubblebabble: bool,
    certificates: bool,
    style: StyleName,
    host: str | None,
    find: str | None,
    no_art: bool,
    exact: bool,
    format: str,
) -> Exit:
    """Print fingerprints and pictures, byte for byte as ssh-keygen -lv does.

    Reads public and private keys in any common format, authorized_keys and known_hosts. A DIR is
    searched for key files. With no FILE, shows your own public keys.

    \b
    Examples:
      sshart show -E md5 ~/.ssh/id_ed25519.pub
      sshart show --host example.org
      sshart show -L ~/.ssh/id_ed25519-cert.pub
      sshart show --find leaver.pub /var/log/auth.log
      sshart show --find "$(grep Accepted /var/log/auth.log)" /home/*/.ssh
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
    selection, claim = Selection(exact, certificates), None
    if find is not None:
        from sshart.operations.compare import read_claim
        from sshart.operations.find import sought_by

        claim = read_claim(find, "--find", users=True)
        selection = selection._replace(sought=sought_by(claim))
    # ssh-keygen -L writes a certificate's own bytes in any locale, which only a terminal may mind.
    as_bytes = to_bytes if certificates and not sys.stdout.isatty() else encode
    report = report_for(
        format, listing, as_bytes, certificates=certificates, places=find is not None
    )
    parts = list_keys(files or own_files(selection), selection, report.render, use_workers=True)
    matches: set[PublicKey | Fingerprint] = set()
    names_files = format == "text" and not claim
    try:
        codes = _print(parts, report, selection, matches, names_files=names_files)
    except KeyboardInterrupt:
        write(report.finish())
        raise
    if claim:
        return _finish_search(report, claim, matches, format, codes)
    write(report.finish())
    # A listing claims nothing about what it has left out, and has named it.
    return worst(codes - {Exit.NO_VERDICT})


def _print(
    parts: Iterator[Part[Any] | FileFailure],
    report: Report,
    selection: Selection,
    matches: set[PublicKey | Fingerprint],
    *,
    names_files: bool,
) -> set[Exit]:
    """Write each part as it comes, and add the keys that a search finds to `matches`.

    Return the exit status for each kind of thing that was not read. It is empty if all was.
    """
    codes, last_named = set(), ""
    for part in parts:
        if isinstance(part, FileFailure):
            warn(str(part.error), part.error.hint)
            write(report.add(report.render([]), [part.problem]))
            codes.add(_exit_for(part, selection))
            continue
        if names_files and part.listed and part.found_file not in ("", last_named):
            # It goes to stderr, so that stdout stays what ssh-keygen prints.
            last_named = part.found_file
            write(printable(last_named) + ":\n", sys.stderr)
        write(report.add(part.piece, part.problems))
        write("".join(printable(str(problem)) + "\n" for problem in part.problems), sys.stderr)
        write(report.add_logins(part.logins))
        matches.update(part.matches, *(login.fingerprints for login in part.logins))
        if not all(problem.harmless for problem in part.problems):
            codes.add(Exit.FAILED)
    return codes


def _finish_search(
    report: Report,
    claim: "Claim",
    matches: set[PublicKey | Fingerprint],
    format: str,
    unread: set[Exit],
) -> Exit:
    """List the keys that are in no file, and return the exit status of the search.

    Exit 1 says that a key is surely in none of the files, so it needs all of them to be read.
    """
    from sshart.operations.find import missing_keys

    missing = missing_keys(claim, matches)
    # A claim that is one fingerprint or key need not be repeated to the user.
    is_lone_key = len(claim.items) == 1 and claim.kind is ClaimKind.BARE
    is_listed = format == "json" or not (is_lone_key or (claim.doubt and not matches))
    write(report.finish(missing if is_listed else None))
    if claim.doubt:
        warn(f"part of the claim was not searched for: {claim.doubt}", claim.doubt.hint)
    is_lacking = bool(missing) or not matches
    if is_lacking and unread:
        warn("cannot tell: a key was not found, but not everything could be searched")
    elif not matches:
        hashes = {item.value.hash for item in claim.items if isinstance(item.value, Fingerprint)}
        hint = "sshd logs SHA256 fingerprints: to search its log, give that or the key itself"
        warn("found no key that the claim names", hint if hashes - {"sha256"} else "")
    if Exit.UNUSABLE in unread or (claim.doubt and not matches):
        return Exit.UNUSABLE
    if Exit.NO_VERDICT in unread or (is_lacking and unread):
        return Exit.NO_VERDICT
    return Exit.FAILED if is_lacking else Exit.OK


def _exit_for(failure: FileFailure, selection: Selection) -> Exit:
    if failure.is_left_out:
        return Exit.NO_VERDICT
    if not selection.exact:
        return Exit.UNUSABLE
    return Exit.FAILED if selection.certificates and failure.is_empty else Exit.KEYGEN_FAILED


def _show_host(host: str, files: Sequence[str], format: str, listing: Listing, exact: bool) -> Exit:
    from sshart.operations.lookup import entries_for
    from sshart.report.host_entries import format_host_entries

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
