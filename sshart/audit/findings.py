"""The table of rules, and what an audit returns."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import Entry


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Rule(NamedTuple):
    severity: Severity
    summary: str


# Worst first.
RULES = {
    "leaked-key": Rule(Severity.ERROR, "A key whose private half is public"),
    "key-changed": Rule(Severity.ERROR, "The server has another key than the pinned one"),
    "file-permissions": Rule(Severity.ERROR, "A file that others can write"),
    "file-encoding": Rule(Severity.ERROR, "An encoding that ssh misreads"),
    "joined-lines": Rule(Severity.ERROR, "Two entries on one line"),
    "unreadable-line": Rule(Severity.ERROR, "A line that ssh skips"),
    "missing-host": Rule(Severity.ERROR, "A key without a host name"),
    "retired-key": Rule(Severity.WARNING, "A key that its owner has withdrawn"),
    "weak-key": Rule(Severity.WARNING, "DSA, short RSA, or a bad RSA exponent"),
    "revoked-key": Rule(Severity.WARNING, "An entry whose key is revoked for that host"),
    "conflicting-keys": Rule(Severity.WARNING, "Two keys of one type for one host"),
    "broad-pattern": Rule(Severity.WARNING, "A key or CA trusted for every host"),
    "certificate-expiring": Rule(Severity.WARNING, "A host certificate that is or will be refused"),
    "key-not-served": Rule(Severity.WARNING, "A pinned key that the server no longer has"),
    "never-matches": Rule(Severity.WARNING, "A name that ssh never looks up"),
    "ssh1-key": Rule(Severity.WARNING, "An SSH-1 entry"),
    "duplicate": Rule(Severity.WARNING, "A line that adds nothing"),
    "unreachable": Rule(Severity.NOTE, "A host that could not be checked"),
    "shared-key": Rule(Severity.NOTE, "One key under unrelated names"),
    "key-not-pinned": Rule(Severity.NOTE, "A key of the server that is not pinned"),
}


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
    remedy: str
    related: tuple[Related, ...] = ()
    # Two keys to be drawn side by side.
    pair: tuple[Shown, Shown] | None = None
    # The lines that --fix puts in this line's place; None if it leaves the line alone.
    repair: tuple[str, ...] | None = None
    # The line's host field as it is safe to show, even if ssh cannot read the line; or empty.
    host: str = ""
    # If so, its line says nothing of the entry there.
    is_about_file: bool = False
    # The shell command that the remedy ends with, if it has one.
    command: str = ""

    @property
    def severity(self) -> Severity:
        return RULES[self.rule].severity


class Audit(NamedTuple):
    """Everything that any report shows."""

    files: list[str]
    entries: list[Entry]
    findings: list[Finding]
    # The name behind each hashed host field that could be told.
    revealed: Mapping[str, str]
    # Hashed entries without a name: nothing can be told of their hosts.
    unnamed: int
    # How many servers were asked; None without `live`.
    servers: int | None = None
    # The rules whose findings were left out.
    ignored: tuple[str, ...] = ()
    # When, in seconds since 1970.
    made: float = 0

    def hosts_of(self, entry: Entry) -> str:
        return self.revealed.get(entry.hosts, entry.hosts)

    @property
    def counts(self) -> dict[Severity, int]:
        counted = Counter(finding.severity for finding in self.findings)
        return {severity: counted[severity] for severity in Severity}
