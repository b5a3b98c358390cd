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
@click.option("--find", metavar="CLAIM", help="Say where a fingerprint's or a log's keys are.")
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
    try:
        code = _print(parts, report, selection, matches, names_files=format == "text" and not claim)
    except KeyboardInterrupt:
        write(report.finish())
        raise
    if claim:
        return worst([code, _finish_search(report, claim, matches, format)])
    write(report.finish())
    return code


def _print(
    parts: Iterator[Part[Any] | FileFailure],
    report: Report,
    selection: Selection,
    matches: set[PublicKey | Fingerprint],
    *,
    names_files: bool,
) -> Exit:
    """Write each part as it comes, and add the keys that a search finds to `matches`."""
    codes, last_named = {Exit.OK}, ""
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
        # As with grep, the status of a search says only what it found.
        if not selection.sought and not all(problem.harmless for problem in part.problems):
            codes.add(Exit.FAILED)
    return worst(codes)


def _finish_search(
    report: Report, claim: "Claim", matches: set[PublicKey | Fingerprint], format: str
) -> Exit:
    """List the keys that are in no file. Any such key gives exit 1."""
    from sshart.operations.find import missing_keys

    missing = missing_keys(claim, matches)
    # A claim that is one fingerprint or key need not be repeated to the user.
    is_lone_key = len(claim.items) == 1 and claim.kind is ClaimKind.BARE
    is_listed = format == "json" or not (is_lone_key or (claim.doubt and not matches))
    write(report.finish(missing if is_listed else None))
    if claim.doubt:
        warn(f"part of the claim was not searched for: {claim.doubt}", claim.doubt.hint)
    if not matches:
        hashes = {item.value.hash for item in claim.items if isinstance(item.value, Fingerprint)}
        hint = "sshd logs SHA256 fingerprints: to search its log, give that or the key itself"
        warn("found no key that the claim names", hint if hashes - {"sha256"} else "")
        return Exit.UNUSABLE if claim.doubt else Exit.FAILED
    return Exit.FAILED if missing else Exit.OK


def _exit_for(failure: FileFailure, selection: Selection) -> Exit:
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
