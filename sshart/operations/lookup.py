"""One host's entries in known_hosts files, as `ssh-keygen -F` finds them."""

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
    # Each a message and a hint.
    notes: list[tuple[str, str]]
    # Whether the host has an entry, and no line meant for it that ssh misreads.
    is_sound: bool


def entries_for(host: str, files: Sequence[str], exact: bool) -> HostEntries:
    """With no files, those of ssh_config. With `exact`, just what ssh-keygen would find."""
    names, files = _names_and_files(host, files, exact)
    documents = list(map(read_document, files))
    for document in () if exact else documents:
        if document.is_binary:
            raise InputError(
                f"{document.name}: not a known_hosts file, but {kind_of(document).value}"
            )
    read = [document.name for document in documents]
    known = KnownHosts(document if exact else document.as_meant for document in documents)
    looked_up = ((name, known.lookup(name)) for name in names)
    name, entries = next((pair for pair in looked_up if pair[1]), (names[0], []))
    if exact:
        return HostEntries(name, read, entries, [], bool(entries))
    notes = [
        (f"{document.name}: {document.recoding.cause}", "`sshart audit --fix FILE` mends that")
        for document in documents
        if document.recoding
    ]
    misread = known.misread(name)
    notes += [(note, "") for note in misread]
    if not entries:
        notes.append((f"no entry for {name} in {', '.join(read) or 'any known_hosts file'}", ""))
    return HostEntries(name, read, entries, notes, bool(entries) and not misread)


def _names_and_files(
    host: str, files: Sequence[str], exact: bool
) -> tuple[list[str], Sequence[str]]:
    """With files of the user's own choosing, ssh_config has no say in the name."""
    if exact and files:
        return [host], files
    targets = parse_targets([host])
    if len(targets) != 1:
        raise InputError("--host takes one host, not a range")
    ssh = Ssh()
    settings = Settings(targets[0], {}) if files else ssh.settings(targets[0])
    paths = ssh.paths(settings)
    if exact:
        return [host], paths.user[:1]
    return settings.identity.names, files or list(filter(os.path.isfile, paths.known_hosts))
