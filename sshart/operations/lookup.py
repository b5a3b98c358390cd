"""`show --host`: finding one host's entries in known_hosts files, as `ssh-keygen -F` does."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from sshart.errors import InputError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.kind import kind_of
from sshart.known_hosts.lines import Entry
from sshart.ssh_config.file_cache import read_document
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import parse_targets


class HostEntries(NamedTuple):
    """What `show --host` found."""

    # The name that was looked up: `host`, `[host]:port` or an alias.
    name: str
    # Each file that was read, named as in the entries.
    files: list[str]
    entries: list[Entry]
    # Warnings for the user. Each is a message and a hint, and the hint may be empty.
    notes: list[tuple[str, str]]
    # Whether the host has an entry, and ssh can use every line that was meant for the host.
    is_sound: bool


def entries_for(host: str, files: Sequence[str], exact: bool) -> HostEntries:
    """Return the host's known_hosts entries, with notes on lines for it that ssh cannot use.

    With no `files`, ssh_config gives the files and the name to look up. With `exact`, the result is
    just what `ssh-keygen -F` would find, and has no notes.
    """
    names, files = _names_and_files(host, files, exact)
    documents = list(map(read_document, files))
    for document in documents:
        if not exact and document.is_binary:
            raise InputError(
                f"{document.name}: not a known_hosts file, but {kind_of(document).value}"
            )
    read = [document.name for document in documents]
    # `as_meant` also reads what ssh cannot, such as UTF-16. `recoding` marks such a file below.
    known = KnownHosts(document if exact else document.as_meant for document in documents)
    # As in ssh, the lines of `web` count for `[web]:2222` only if that has none of its own.
    for name in names:
        if entries := known.lookup(name):
            break
    else:
        name, entries = names[0], []
    if exact:
        return HostEntries(name, read, entries, [], bool(entries))
    notes = [
        (f"{document.name}: {document.recoding.cause}", "`sshart audit --fix FILE` mends that")
        for document in documents
        if document.recoding
    ]
    # A message for each line that is meant for the host but is damaged, or spells the port wrongly.
    misread = known.misread(name)
    notes += [(note, "") for note in misread]
    if not entries:
        notes.append((f"no entry for {name} in {', '.join(read) or 'any known_hosts file'}", ""))
    return HostEntries(name, read, entries, notes, bool(entries) and not misread)


def _names_and_files(
    host: str, files: Sequence[str], exact: bool
) -> tuple[list[str], Sequence[str]]:
    """Return the names to look up for `show --host`, in order, and the files to look in.

    If the user named `files`, ssh_config is not applied, so an alias is not resolved. With `exact`,
    as in `ssh-keygen -F`, the name is taken as typed and the default is the user's first file
    alone.
    """
    if exact and files:
        return [host], files
    targets = parse_targets([host])
    if len(targets) != 1:
        raise InputError("--host takes one host, not a range")
    ssh = Ssh()
    # Empty settings stand for no ssh_config.
    settings = Settings(targets[0], {}) if files else ssh.settings(targets[0])
    paths = ssh.paths(settings)
    if exact:
        return [host], paths.user[:1]
    return settings.identity.names, files or list(filter(os.path.isfile, paths.known_hosts))
