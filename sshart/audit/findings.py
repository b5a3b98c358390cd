"""The results of an audit: its findings, their parts, and the repairs that --fix can make."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from sshart.audit.actions import NO_ACTION, Action, ActionKind
from sshart.keys.key import PublicKey
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy

# A finding lists at most this many other lines, since a thousand clones may share one key.
MAX_RELATED = 5
# The slug of the rule for a host that could not be checked. Such a note makes an audit incomplete.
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
        """Return a reference to the entry's line, with a note such as "first given here"."""
        return cls(entry.file, entry.line, note)


class Shown(NamedTuple):
    """A key whose randomart a report draws: a line's key or, without a file, the server's."""

    key: PublicKey
    file: str = ""
    line: int = 0

    @classmethod
    def of(cls, entry: Entry) -> "Shown":
        """Return the entry's key, with its file and line for the caption."""
        return cls(entry.key, entry.file, entry.line)

    @property
    def caption(self) -> str:
        """The label of the key's picture: `file:line`, or `served` for a key from the server."""
        return f"{self.file}:{self.line}" if self.file else "served"


class Finding(NamedTuple):
    """One problem that an audit found: a rule, a place and a remedy.

    A rule's check gives the place, the message and the advice. `Rule.findings` fills in the rest.
    """

    file: str
    line: int
    message: str
    # The advice and a command. `Rule` supplies the command of the action, if there is an action.
    # Failing that and the check's own command, it supplies one that opens the line in an editor.
    next_step: Remedy
    # What the command does to known_hosts.
    action: Action = NO_ACTION
    related: tuple[Related, ...] = ()
    # Two keys to be drawn side by side.
    pair: tuple[Shown, Shown] | None = None
    # The names that it is about, by default those on its line. A wildcard pattern is given as it
    # is written, and so is a hashed field whose name is unknown.
    hosts: tuple[str, ...] = ()
    # True for a problem of the whole file, such as its permissions. `line` is then 1.
    is_about_file: bool = False
    # The rule's slug, such as `weak-key`.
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
        """What to do about the problem, in words: the remedy without its command."""
        return self.next_step.text

    @property
    def purpose(self) -> str:
        """What the suggested command does, such as "revoke it". It completes "To ..., run"."""
        return self.next_step.purpose

    @property
    def command(self) -> str:
        """The suggested command, quoted for a shell.

        A word in capitals, such as FINGERPRINT, is for the user to fill in.
        """
        return self.next_step.command_line

    @property
    def is_fixable(self) -> bool:
        """Whether `audit --fix` repairs this problem."""
        return self.action.kind is ActionKind.FIX

    def running(self, purpose: str, command: Sequence[str]) -> "Finding":
        """Return a copy of the finding that keeps its advice, and suggests this command.

        `purpose` says what the command does, and completes "To ..., run".
        """
        return self._replace(next_step=Remedy(self.advice, tuple(command), purpose))


class Repair(NamedTuple):
    """What --fix puts in a line's place, and at the end of its file."""

    # The lines that replace it. With none, the line is deleted.
    lines: tuple[str, ...]
    # The lines to append to the file.
    last: tuple[str, ...] = ()


class Audit(NamedTuple):
    """The result of an audit, with everything that any of its reports shows."""

    files: list[str]
    # Every key that was found. One from a file that is not known_hosts has an empty host field.
    entries: list[Entry]
    # In the order of their files and lines.
    findings: list[Finding]
    # The name behind each hashed host field, where sshart found it.
    revealed: Mapping[str, str]
    # How many hashed entries have a name that sshart did not find. Their servers cannot be asked.
    unnamed: int
    # How many servers were asked; None without `live`.
    servers: int | None = None
    # The slugs of the rules that were turned off.
    ignored: tuple[str, ...] = ()
    # When the audit was made, in seconds since 1970.
    made: float = 0
    # What each file was taken for.
    kinds: Mapping[str, Kind] = {}
    # Ctrl-C came before every server had been asked.
    interrupted: bool = False
    # For a name in the files, the other names on ssh_config's Host lines that lead to it.
    aliases: Mapping[str, tuple[str, ...]] = {}
    # The suggestion to go through the findings with `hosts tidy`. It is empty unless their edits
    # would take more than one command.
    tidy: Remedy = Remedy()
    # A sentence on each folder that was not entered, such as a home that is a link.
    left_out: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Audit: {len(self.findings)} findings in {len(self.entries)} entries>"

    @property
    def tidy_command(self) -> str:
        """The suggested `sshart hosts tidy` command, quoted for a shell. Empty if there is none."""
        return self.tidy.command_line

    def hosts_of(self, entry: Entry) -> str:
        """Return the entry's host field, with the name in place of a hash where that is known."""
        return self.revealed.get(entry.hosts, entry.hosts)

    @property
    def counts(self) -> dict[Severity, int]:
        """How many findings there are of each severity."""
        counted = Counter(finding.severity for finding in self.findings)
        return {severity: counted[severity] for severity in Severity}

    @property
    def is_incomplete(self) -> bool:
        """Whether something went unchecked, so that having no findings would prove nothing.

        That is so if a folder was left out or, in a live audit, if a host could not be checked or a
        hashed entry's name is unknown.
        """
        # `servers` is None unless the audit was live.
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
