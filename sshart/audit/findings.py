"""What an audit returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from sshart.audit.actions import NO_ACTION, Action, ActionKind
from sshart.keys.key import PublicKey
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy

# A finding lists at most this many other lines.
MAX_RELATED = 5
# The one rule whose notes leave an audit without a verdict.
UNREACHABLE = "unreachable"


class Severity(StrEnum):
    """How bad a finding is, from the worst to the mildest."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Related(NamedTuple):
    """Another line that bears on a finding."""

    file: str
    line: int
    note: str

    @classmethod
    def to(cls, entry: Entry, note: str) -> "Related":
        """The line of that entry."""
        return cls(entry.file, entry.line, note)


class Shown(NamedTuple):
    """A key to be drawn: that of a line or, without a file, the one that the server showed."""

    key: PublicKey
    file: str = ""
    line: int = 0

    @classmethod
    def of(cls, entry: Entry) -> "Shown":
        """The key on that line."""
        return cls(entry.key, entry.file, entry.line)

    @property
    def caption(self) -> str:
        """`file:line`, or `served`."""
        return f"{self.file}:{self.line}" if self.file else "served"


class Finding(NamedTuple):
    """One problem: a rule, a place and a remedy.

    A check gives what it knows, and its `Rule` fills in the rest.
    """

    file: str
    line: int
    message: str
    # Unless it has a command, it gets that of the action, or one that opens the line in an editor.
    next_step: Remedy
    # What the command does to known_hosts.
    action: Action = NO_ACTION
    related: tuple[Related, ...] = ()
    # Two keys to be drawn side by side.
    pair: tuple[Shown, Shown] | None = None
    # The names that it is about, by default those on its line. A wildcard pattern is given as it
    # is written, and so is a hashed field whose name is unknown.
    hosts: tuple[str, ...] = ()
    # True if it says nothing of the entry on its line, which is then line 1.
    is_about_file: bool = False
    rule: str = ""
    severity: Severity = Severity.NOTE
    # The host field of its line, where that is safe to show.
    host: str = ""

    def __repr__(self) -> str:
        return f"<Finding {self.rule} at {self.file}:{self.line}>"

    @property
    def remedy(self) -> str:
        """The advice, what the command does, and the command, as one sentence."""
        return str(self.next_step)

    @property
    def advice(self) -> str:
        """The remedy's first part."""
        return self.next_step.text

    @property
    def purpose(self) -> str:
        """What the command does. It completes "To ..., run"."""
        return self.next_step.purpose

    @property
    def command(self) -> str:
        """For a shell. A word in capitals, such as FINGERPRINT, is for the user to fill in."""
        return self.next_step.command_line

    @property
    def is_fixable(self) -> bool:
        """Whether --fix mends it."""
        return self.action.kind is ActionKind.FIX

    def running(self, purpose: str, command: Sequence[str]) -> "Finding":
        """A copy whose remedy ends with this command."""
        return self._replace(next_step=Remedy(self.advice, tuple(command), purpose))


class Repair(NamedTuple):
    """What --fix puts in a line's place, and at the end of its file."""

    lines: tuple[str, ...]
    last: tuple[str, ...] = ()


class Audit(NamedTuple):
    """Everything that any report shows."""

    files: list[str]
    # A key in a file that is not known_hosts has no hosts.
    entries: list[Entry]
    # By file and line.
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
    # For a name in the files, the other names on ssh_config's Host lines that lead to it.
    aliases: Mapping[str, tuple[str, ...]] = {}
    # Going through the findings with `hosts tidy`. It is empty if that would have little to do.
    tidy: Remedy = Remedy()
    # A sentence on each folder that was not entered, such as a home that is a link.
    left_out: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Audit: {len(self.findings)} findings in {len(self.entries)} entries>"

    @property
    def tidy_command(self) -> str:
        """That command, for a shell."""
        return self.tidy.command_line

    def hosts_of(self, entry: Entry) -> str:
        """An entry's host field, with the name in place of a hash where that is known."""
        return self.revealed.get(entry.hosts, entry.hosts)

    @property
    def counts(self) -> dict[Severity, int]:
        """How many findings there are of each severity."""
        counted = Counter(finding.severity for finding in self.findings)
        return {severity: counted[severity] for severity in Severity}

    @property
    def is_incomplete(self) -> bool:
        """Whether a folder was left out, or a live audit found a host silent or without a name."""
        has_unnamed_hosts = self.servers is not None and self.unnamed > 0
        has_silent_hosts = any(finding.rule == UNREACHABLE for finding in self.findings)
        return bool(self.left_out) or has_unnamed_hosts or has_silent_hosts

    @property
    def ok(self) -> bool:
        """Whether `sshart audit` would exit 0: no error, no warning, and nothing unchecked."""
        has_problems = any(finding.severity is not Severity.NOTE for finding in self.findings)
        return not (self.interrupted or has_problems or self.is_incomplete)

    def __bool__(self) -> bool:
        return self.ok
