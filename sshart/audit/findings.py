"""What an audit returns."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import Entry, Skipped


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Related(NamedTuple):
    file: str
    line: int
    note: str

    @classmethod
    def to(cls, entry: Entry, note: str) -> "Related":
        return cls(entry.file, entry.line, note)


class Shown(NamedTuple):
    """A key to be drawn, with a caption."""

    caption: str
    key: PublicKey


class Finding(NamedTuple):
    rule: str
    file: str
    line: int
    message: str
    # It ends with the command.
    remedy: str
    related: tuple[Related, ...] = ()
    # Two keys to be drawn side by side.
    pair: tuple[Shown, Shown] | None = None
    severity: Severity = Severity.NOTE
    # For a shell. A word in capitals, such as FINGERPRINT, is for the user to fill in.
    command: str = ""
    # Whether --fix mends it.
    is_fixable: bool = False
    # The host field of its line, where that is safe to show.
    host: str = ""
    # Its line is 1, and it says nothing of the entry there.
    is_about_file: bool = False


def found(
    at: Entry | Skipped,
    message: str,
    advice: str,
    command: str = "",
    *related: Related,
    pair: tuple[Shown, Shown] | None = None,
) -> Finding:
    """As a rule's check gives it; the rule adds the rest."""
    return Finding("", at.file, at.line, message, advice, related, pair, command=command)


class Repair(NamedTuple):
    """What --fix puts in a line's place, and at the end of its file."""

    lines: tuple[str, ...]
    last: tuple[str, ...] = ()


class Audit(NamedTuple):
    """Everything that any report shows."""

    files: list[str]
    # A key in a file that is not known_hosts has no hosts.
    entries: list[Entry]
    findings: list[Finding]
    # The name behind each hashed host field that could be told.
    revealed: Mapping[str, str]
    # Hashed entries without a name: nothing can be told of their hosts.
    unnamed: int
    # How many servers were asked; None without `live`.
    servers: int | None = None
    ignored: tuple[str, ...] = ()
    # Seconds since 1970.
    made: float = 0
    # What each file was taken for.
    kinds: Mapping[str, Kind] = {}
    # Ctrl-C came before every server had been asked.
    interrupted: bool = False

    def hosts_of(self, entry: Entry) -> str:
        return self.revealed.get(entry.hosts, entry.hosts)

    @property
    def counts(self) -> dict[Severity, int]:
        counted = Counter(finding.severity for finding in self.findings)
        return {severity: counted[severity] for severity in Severity}
