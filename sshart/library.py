"""What the library adds to the pure code: reading files, and keys in any form."""

import os
from collections.abc import Iterable, Mapping
from typing import cast

from sshart.keys.given import KeyLike, parse_key
from sshart.known_hosts import collection
from sshart.known_hosts.document import Document
from sshart.known_hosts.hashed_names import HashedNames
from sshart.known_hosts.lines import Entry
from sshart.ssh_config.file_cache import FileCache, read_document
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import parse_target
from sshart.system.files import Source, several
from sshart.trust.evidence import Evidence, Identity
from sshart.trust.judge import Verdict
from sshart.trust.judge import judge as pure_judge


class ReadableKnownHosts(collection.KnownHosts):
    """Files as ssh reads them. It never changes, and a look-up is exact for any name."""

    def __init__(
        self,
        files: Source | Iterable[Source | Document] | Mapping[str, str] = (),
        names: Iterable[str] | HashedNames = (),
        *,
        entries: Iterable[Entry] = (),
    ) -> None:
        """`files` is a path or a list of paths, or else maps each file's name to its text."""
        if not isinstance(files, Mapping):
            given = [files] if isinstance(files, str | os.PathLike) else files
            files = [each if isinstance(each, Document) else _read(each) for each in given]
        super().__init__(cast(Mapping[str, str] | list[Document], files), names, entries=entries)

    @classmethod
    def read(
        cls, files: Source | Iterable[Source], names: Iterable[str] = (), *, strict: bool = True
    ) -> "ReadableKnownHosts":
        """Unless `strict`, pass over files that are missing or unreadable, as ssh does."""
        return cls(FileCache().documents(several(files), strict=strict), names)


KnownHosts = ReadableKnownHosts


def _read(path: Source) -> Document:
    if not isinstance(path, str | os.PathLike) or " AAAA" in os.fspath(path):
        raise TypeError('KnownHosts takes paths, or texts by name: KnownHosts({"name": text})')
    return read_document(path)


def judge(key: KeyLike, identity: Identity | str, evidence: Evidence) -> Verdict:
    """Return whether ssh accepts a key that the server has proved to hold, and why.

    `identity` may be a host as it is typed, such as `web` or `web:2222`.
    """
    has_files = isinstance(evidence, Evidence) and isinstance(
        evidence.known_hosts, collection.KnownHosts
    )
    if not isinstance(identity, Identity | str) or not has_files:
        raise TypeError(
            "judge takes a key, a host's name or an Identity, and Evidence(KnownHosts(...), now)"
        )
    if isinstance(identity, str):
        identity = Settings(parse_target(identity), {}).identity
    return pure_judge(parse_key(key), identity, evidence)
