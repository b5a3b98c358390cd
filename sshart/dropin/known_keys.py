"""Reading known_hosts files for paramiko's callers, who expect paramiko's errors."""

import errno
import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import paramiko

from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document
from sshart.known_hosts.lines import AUTHORITY, REVOKED
from sshart.ssh_config.host_evidence import RevocationLists
from sshart.ssh_config.paths import default_paths
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, is_host
from sshart.system.files import MAX_FILE, Source, several
from sshart.text import MEBIBYTE, from_bytes
from sshart.trust.evidence import Identity, Policy, RevocationList


class DamagedPin(NamedTuple):
    """A line that is meant to pin a key or a CA, and that ssh cannot read."""

    # The line's host field, its `file:line`, and why ssh cannot read it.
    hosts: str
    place: str
    reason: str


class KnownKeys(NamedTuple):
    """One set of keys to judge a server by: those of some files, or those of one client."""

    known_hosts: KnownHosts
    damaged: Sequence[DamagedPin]
    # Given a key, this returns what the host's RevokedHostKeys files say about it. It is set only
    # where ssh's default files are in use.
    revocation_lists: Callable[[PublicKey], Sequence[RevocationList]] | None = None


def read_file(filename: Any) -> Document:
    """Read a known_hosts file, given as a path or a descriptor, and return it as a Document.

    Errors are open()'s own OSError, as paramiko's callers expect, and so is that for a file over
    the size limit. The file is opened only once, so it may be a pipe.
    """
    name = str(filename) if isinstance(filename, int) else os.fsdecode(filename)
    with open(filename, "rb") as file:
        data = file.read(MAX_FILE + 1)
    if len(data) > MAX_FILE:
        raise OSError(errno.EFBIG, f"Larger than the limit of {MAX_FILE // MEBIBYTE} MiB", name)
    return Document(name, from_bytes(data))


def damaged_pins(document: Document) -> list[DamagedPin]:
    """Return the file's lines that are meant to pin a key or a CA, and that ssh cannot read.

    An example is `web ssh-ed25519 AAAA` with its key cut short. ssh skips the line, so web would
    count as unknown, and AutoAddPolicy would accept any key for it. paramiko takes such a line for
    a pin or fails on it, so sshart refuses the host too.
    """
    damaged = []
    for skipped in document.skipped:
        fields = document.line(skipped.line).split()
        if fields[:1] == [AUTHORITY]:
            del fields[0]
        # `HOSTS TYPE KEY` with a known type was meant as a pin, unlike a stray line of text.
        if len(fields) >= 3 and fields[1] in BY_NAME:
            damaged.append(DamagedPin(fields[0], skipped.place, skipped.reason))
    # In a file with the wrong encoding or line ends, such as UTF-16, ssh misses whole entries.
    if document.recoding:
        readable = {entry.hosts for entry in document.entries}
        damaged += [
            DamagedPin(entry.hosts, entry.place, document.recoding.cause)
            for entry in document.as_meant.entries
            if entry.marker != REVOKED and entry.hosts not in readable
        ]
    return damaged


class KnownHostsFiles:
    """The files that a program has named, or ssh's defaults. Each connection reads them anew."""

    def __init__(self, files: Source | Iterable[Source] | None) -> None:
        """Note the files, or ssh's defaults for None, and read them once so that errors come early.

        Raises InputError for an empty list, and for a pipe or the like, which could not be read
        again for each connection. Raises OSError for a file that cannot be read.
        """
        self._named: list[str] = []
        if files is not None:
            self._named = [os.path.abspath(os.path.expanduser(file)) for file in several(files)]
            if not self._named:
                raise InputError("known_hosts names no file", "pass None for ssh's own files")
        for path in self._named:
            if os.path.exists(path) and not os.path.isfile(path):
                raise InputError(f"{path}: not a regular file, so it cannot be read again")
        self.read()

    def read(self) -> KnownKeys:
        """Read the files as they are now, and return their keys.

        Raises OSError if a file cannot be read. Only one of ssh's default files may be missing.
        """
        paths = self._named or filter(os.path.exists, default_paths().known_hosts)
        return _parse(tuple((path, read_file(path).text) for path in paths))

    def for_host(self, identity: Identity) -> KnownKeys:
        """Read the files as they are now, and return the keys to judge this host by.

        If the program named no files, the host's RevokedHostKeys from ssh_config count too, which
        takes a run of `ssh -G`. Raises SSHException if that fails, since a revocation could be
        missed.
        """
        keys = self.read()
        if self._named:
            return keys
        ssh, target = Ssh(), Target(identity.host, identity.port)
        try:
            # A name that cannot be given to ssh gets the settings that apply to any host.
            settings = ssh.settings(target) if is_host(target.host) else ssh.default_settings
        except InputError as error:
            settings = Settings(target, {}, str(error))
        if settings.failure:
            raise paramiko.SSHException(f"RevokedHostKeys cannot be checked: {settings.failure}")
        lists, paths = RevocationLists(ssh), ssh.paths(settings).revoked
        return keys._replace(
            revocation_lists=lambda key: [lists.about(key, path, Policy()) for path in paths]
        )


@lru_cache(maxsize=1)
def _parse(files: tuple[tuple[str, str], ...]) -> KnownKeys:
    """Return the keys and the damaged pins of the files, each of which is given as (path, text).

    The text is part of the cache's key, so the files are parsed again only if one has changed.
    """
    documents = [Document(path, text) for path, text in files]
    damaged = [pin for document in documents for pin in damaged_pins(document)]
    return KnownKeys(KnownHosts(documents), damaged)
