"""The known_hosts files that ssh would read for a host, loaded once."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property

from sshart.causes import Cause
from sshart.errors import InputError, LimitError
from sshart.known_hosts.index import HostIndex
from sshart.known_hosts.lines import Entry, Skipped, as_meant, parse_lines
from sshart.known_hosts.names import (
    Patterns,
    is_hash_of,
    is_hashed,
    is_literal,
    matches_pattern,
    split_name,
)
from sshart.system.files import Source, name_of, read_text, several
from sshart.text import tidy

DEFAULT_USER_FILES = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
DEFAULT_GLOBAL_FILES = ("/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")


class KnownHosts:
    """Files as ssh reads them, byte for byte: what ssh cannot read gives no trust here either."""

    def __init__(self, texts: Mapping[str, str], notes: Iterable[str] = ()) -> None:
        self._texts = texts
        self._notes = list(notes)
        self._records = [
            record for file, text in texts.items() for record in parse_lines(text, file)
        ]
        self.lookup = HostIndex(r for r in self._records if isinstance(r, Entry)).lookup

    @classmethod
    def read(cls, files: Iterable[Source], *, strict: bool = True) -> "KnownHosts":
        """Unless `strict`, pass over files that are missing or unreadable, as ssh does."""
        texts, notes = {}, []
        for file in several(files):
            try:
                texts[name_of(file)] = read_text(file, raw=True)
            except InputError as error:
                if strict or isinstance(error, LimitError):
                    raise
                if os.path.exists(file):
                    notes.append(f"ssh cannot read {error}")
        return cls(texts, notes)

    def misread(self, name: str) -> list[str]:
        """Why lines that seem to be for this name do nothing for it."""
        notes = [
            f"{record.place} names this host, but ssh cannot use it: {record.reason}"
            for record, hosts in self._suspects
            if _seems_to_name(hosts, name)
        ]
        host, port = split_name(name)
        for misspelt in {f"{host}:{port}", f"[{host}]:{port}"} - {name}:
            notes += [
                f"{entry.place} names this host as {misspelt}, but ssh looks up {name}"
                for entry in self.lookup(misspelt)
                if is_literal(entry.hosts)
            ]
        return self._notes + notes

    @cached_property
    def _suspects(self) -> list[tuple[Skipped, str]]:
        """Lines that ssh skips or misreads, each with the host field that a person would see."""
        texts = {file: text.split("\n") for file, text in self._texts.items()}
        suspects = []
        for record in self._records:
            text = texts[record.file][record.line - 1]
            if isinstance(record, Skipped):
                fields = [field for field in tidy(text).split()[:2] if field[0] != "@"]
                suspects.append((record, fields[0] if fields else ""))
            elif (meant := as_meant(text)) and meant.hosts != record.hosts:
                cause = Cause.BYTE_ORDER_MARK if text.startswith("\ufeff") else Cause.PASTED
                suspects.append(
                    (Skipped(record.file, record.line, cause, cause.value), meant.hosts)
                )
        return suspects


def _seems_to_name(hosts: str, name: str) -> bool:
    if is_hashed(hosts):
        return is_hash_of(hosts, name)
    return any(matches_pattern(name, pattern) for pattern in Patterns.parse(hosts).wanted)
