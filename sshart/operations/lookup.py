"""One host's entries in known_hosts files, as `ssh-keygen -F` finds them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from sshart.audit.document import Document
from sshart.errors import InputError
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.load import KnownHosts
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import parse_targets


class HostEntries(NamedTuple):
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
    documents = list(map(Document.read, files))
    read = [document.name for document in documents]
    known = KnownHosts({d.name: d.raw if exact else "".join(d.lines) for d in documents})
    looked_up = ((name, known.lookup(name)) for name in names)
    name, entries = next((pair for pair in looked_up if pair[1]), (names[0], []))
    if exact:
        return HostEntries(name, read, entries, [], bool(entries))
    notes = [
        (f"{document.name}: {document.misencoded}", "`sshart audit --fix FILE` mends that")
        for document in documents
        if document.misencoded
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
    settings = Settings(targets[0], {}) if files else Ssh().settings(targets[0])
    if exact:
        return [host], settings.user_files[:1]
    return settings.identity.names, files or list(
        filter(os.path.isfile, settings.known_hosts_files)
    )
