"""sshart show --host"""

import os
from collections.abc import Sequence

from sshart.audit.document import Document
from sshart.cli.console import Exit, warn, write
from sshart.cli.show_output import Output, Rendered
from sshart.errors import InputError
from sshart.keys.entries import KeyEntry
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.load import KnownHosts
from sshart.listing import Listing
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import parse_targets
from sshart.text import escape_like_keygen, printable

_MARKER_WORDS = {AUTHORITY: "CA", REVOKED: "REVOKED", "": ""}


def show_host(
    host: str, files: Sequence[str], listing: Listing, exact: bool, output: Output | None
) -> Exit:
    try:
        names, files = _names_and_files(host, files, exact)
        documents = list(map(Document.read, files))
    except InputError as error:
        if not exact:
            raise
        warn(str(error), error.hint)
        return Exit.KEYGEN_FAILED
    known = KnownHosts({d.name: d.raw if exact else "".join(d.lines) for d in documents})
    looked_up = ((name, known.lookup(name)) for name in names)
    name, entries = next((pair for pair in looked_up if pair[1]), (names[0], []))
    if output:
        listed = [
            KeyEntry(e.file, e.line, e.key, e.comment or None, f"{e.marker} {name}".strip())
            for e in entries
        ]
        output.add(Rendered(output.render(listed), len(listed), ()))
    for document in () if output else documents:
        if found := [entry for entry in entries if entry.file == document.name]:
            write(f"# {printable(document.name)}\n" if len(documents) > 1 and not exact else "")
            write(_as_keygen_lists(name, found, listing))
    if exact:
        return Exit.OK if entries else Exit.FAILED
    for document in documents:
        if document.misencoded:
            warn(f"{document.name}: {document.misencoded}", "`sshart audit --fix FILE` mends that")
    misread = known.misread(name)
    for note in misread:
        warn(note)
    if not entries:
        warn(f"no entry for {name} in {', '.join(files) or 'any known_hosts file'}")
    return Exit.OK if entries and not misread else Exit.FAILED


def _names_and_files(
    host: str, files: Sequence[str], exact: bool
) -> tuple[list[str], Sequence[str]]:
    """With files of the user's own choosing, ssh_config has no say in the name."""
    if exact and files:
        return [host], files
    targets = parse_targets([host])
    if len(targets) != 1:
        raise InputError("--host takes one host, not a range")
    settings = Settings(targets[0], {}) if files else Ssh().settings(targets[0])
    if exact:
        return [host], settings.user_files[:1]
    return settings.identity.names, files or list(
        filter(os.path.isfile, settings.known_hosts_files)
    )


def _as_keygen_lists(name: str, entries: Sequence[Entry], listing: Listing) -> str:
    """What `ssh-keygen -lv -F` prints."""
    rendered = zip(entries, *listing.render([entry.key for entry in entries]), strict=True)
    return "".join(
        f"# Host {printable(name)} found: line {entry.line} {_MARKER_WORDS[entry.marker]}\n"
        + escape_like_keygen(f"{name} {entry.key.label} {fingerprint}")
        + escape_like_keygen(f" {entry.comment}" if entry.comment else "")
        + f"\n{picture}"
        for entry, fingerprint, picture in rendered
    )
