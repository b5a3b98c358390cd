"""The parsed, named and indexed lines that every rule works from, and what the servers said."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

from sshart.audit.actions import NO_ACTION, Action, Route
from sshart.audit.contents import Contents
from sshart.audit.findings import Finding, Related, Shown
from sshart.keys.damage import TYPE_FIELD
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document
from sshart.known_hosts.hashed_names import HashedNames
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import Entry, Skipped, seeming_hosts
from sshart.known_hosts.names import HashedName, Patterns, can_match, is_hashed
from sshart.remedy import Remedy, as_argument
from sshart.remote.results import Failure, HostScan, Outage
from sshart.ssh_config.targets import Target
from sshart.trust.judge import Verdict

Result = TypeVar("Result")
AtLine = TypeVar("AtLine", Entry, Related, Shown, Finding)

_MAX_SHOWN_HOSTS = 80


class LiveResult(NamedTuple):
    """One server, held against the entries that apply to it."""

    # The name under which its entries are filed, and those entries.
    name: str
    entries: Sequence[Entry]
    scan: HostScan
    # The key that ssh is shown, and its verdict; None if it does not get that far.
    key: PublicKey | None
    verdict: Verdict | None
    # What kept the host, or one of its pinned keys, from being checked.
    trouble: Failure | None
    # Each pinned key that the server surely does not show, with what it shows of that type instead.
    unseen: Mapping[PublicKey, PublicKey | None]
    # For some of those keys, the name of another address that was asked in this one's place,
    # because both show the same first key.
    asked_instead: Mapping[PublicKey, str]
    # Seconds since 1970.
    now: float

    @property
    def does_not_answer(self) -> bool:
        """Whether the host itself was asked and is silent. No other may be offered for removal."""
        return self.scan.outage is Outage.HOST

    @property
    def failed_gateway(self) -> str:
        """The jump host or proxy that did not lead to the host, in words. Empty if none failed."""
        return self.scan.settings.gateway if self.scan.outage is Outage.PROXY else ""


class Neighbours(NamedTuple):
    """What else ssh reads along with the files under audit."""

    documents: Sequence[Document] = ()
    # Whether ssh has a source that cannot be read here, such as KnownHostsCommand.
    has_command: bool = False


class Wanted(NamedTuple):
    """A host of the inventory."""

    file: str
    line: int
    names: Sequence[str]
    pin: Action


class Context(NamedTuple):
    """What an audit knows besides the files. Whatever costs a run of ssh is a function."""

    hashed_names: HashedNames
    ignored: Collection[str] = ()
    # The words of this run's -F and --names.
    options: Sequence[str] = ()
    # A HostKeyAlias can be any text, so a line that has one as its name is not dead.
    is_alias: Callable[[str], bool] = lambda _: False
    neighbours: Callable[[], Neighbours] = Neighbours
    inventory: Callable[[], Sequence[Wanted]] = tuple
    # The way to the server that is filed under a name: by that target, if one is given.
    route_to: Callable[[str, Target | None], Route] = lambda name, _: Route((name,))
    # The files and folders as the user gave them. Empty for ssh's own.
    named_files: Sequence[str] = ()
    # For ssh's own files, the sets that are read together. Any others count as one set.
    file_sets: Sequence[Collection[str]] = ()
    # Seconds since 1970.
    now: float = 0
    # A certificate that ends within this many seconds is reported. None is the usual notice.
    expires_within: float | None = None
    # Whether this system has a TCP service of that name, which sshd takes in place of a port.
    is_service: Callable[[str], bool] = lambda _: False
    # A sentence on each folder that was not entered.
    left_out: Sequence[str] = ()


class AuditedFiles:
    """The files of one audit."""

    def __init__(
        self,
        contents: Contents,
        context: Context,
        *,
        as_meant: bool = True,
    ) -> None:
        """With `as_meant`, entries that only their encoding hides from ssh count too."""
        self.documents = contents.files
        self.context = context
        self.contents = contents
        self.kinds = self.contents.kinds
        self.hosts_files = self.contents.hosts_files
        self.known = KnownHosts(
            [d.as_meant if as_meant else d for d in self.hosts_files], context.hashed_names
        )
        self.entries = self.known.entries
        self.skipped = [line for d in self.known.documents.values() for line in d.skipped]
        # None unless the servers were asked.
        self.live_results: Sequence[LiveResult] | None = None
        # Whether --fix is leaving a line of the files that these were made from.
        self.has_withheld = False
        # The results of the functions that are marked with `per_survey`.
        self.worked_out: dict[object, Any] = {}

    @cached_property
    def as_read(self) -> KnownHosts:
        """What ssh has today: these files as they are, and their neighbours."""
        documents = [*self.hosts_files, *self.context.neighbours().documents]
        return KnownHosts(documents, self.context.hashed_names)

    def record(self, file: str, line: int) -> Entry | Skipped | None:
        """What ssh makes of a line of known_hosts. None for a comment, or another kind of file."""
        document = self.known.documents.get(file)
        return document.records[line - 1] if document and document.records else None

    def text(self, record: Entry | Skipped) -> str:
        """The line itself, without its end."""
        return self.known.documents[record.file].line(record.line)

    def is_editable(self, file: str) -> bool:
        """Whether --fix and `hosts` would edit the file."""
        is_known_hosts = self.kinds[file] is Kind.KNOWN_HOSTS
        return is_known_hosts and not self.known.documents[file].private_key_line

    def may_be_read_together(self, one: Entry, other: Entry) -> bool:
        """Whether ssh reads both lines' files for some host."""
        sets = self.context.file_sets
        return not sets or any(one.file in files and other.file in files for files in sets)

    def revoking(self, name: str, entry: Entry) -> list[Entry]:
        """The lines that revoke the entry's key for the name, wherever ssh reads the entry."""
        return [
            line
            for line in self.known.revoking(name, entry.key)
            if all(line.file in files for files in self.context.file_sets if entry.file in files)
        ]

    def is_live(self, pattern: str) -> bool:
        """Whether ssh may ever look up a name that it stands for."""
        return can_match(pattern) or self.context.is_alias(pattern)

    def describe(self, hosts: str) -> str:
        """A host field, or one name, as a message shows it."""
        hosts = self.known.revealed.get(hosts, hosts)
        if is_hashed(hosts):
            return "a hashed name"
        return hosts if len(hosts) <= _MAX_SHOWN_HOSTS else hosts[:_MAX_SHOWN_HOSTS] + "..."

    @cached_property
    def unseen_keys(self) -> Mapping[str, Collection[PublicKey]]:
        """By name, the pinned keys that its server surely does not show."""
        return {result.name: result.unseen for result in self.live_results or ()}

    def names_on(self, record: Entry | Skipped | None) -> list[str]:
        """The names and patterns on a line, as far as they are safe to show."""
        if isinstance(record, Entry):
            return list(self.known.patterns(record))
        hosts = self._seeming_hosts(record) if record else ""
        if is_hashed(hosts):
            return [self.known.revealed.get(hosts, hosts)]
        return list(Patterns.parse(hosts).wanted)

    def safe_host(self, record: Entry | Skipped) -> str:
        """A line's host field as a message shows it, or nothing if it may be a secret."""
        hosts = record.hosts if isinstance(record, Entry) else self._seeming_hosts(record)
        return self.describe(hosts)

    def _seeming_hosts(self, record: Skipped) -> str:
        """Of a line that ssh skips, only a name that stands right before a key's type."""
        text = self.text(record)
        hosts = seeming_hosts(text)
        is_name = re.fullmatch(r"[\w.:*?!,\[\]-]{1,255}", hosts) or HashedName.parse(hosts)
        is_placed = hosts and TYPE_FIELD.match(text.partition(hosts)[2].lstrip())
        return hosts if is_name and is_placed else ""

    @cached_property
    def fix_command(self) -> tuple[str, ...]:
        """The command that fixes these files."""
        return self.audit_command("--fix")

    def audit_command(self, option: str) -> tuple[str, ...]:
        """This audit's command, with one more option."""
        files = map(as_argument, self.context.named_files)
        ignoring = [word for slug in self.context.ignored for word in ("--ignore", slug)]
        return ("sshart", "audit", *self.context.options, *ignoring, option, *files)


def once_per_audit(work: Callable[[AuditedFiles], Result]) -> Callable[[AuditedFiles], Result]:
    """Work that several rules share is done once."""

    @wraps(work)
    def once(audited: AuditedFiles) -> Result:
        if work not in audited.worked_out:
            audited.worked_out[work] = work(audited)
        result: Result = audited.worked_out[work]
        return result

    return once


def at_real_line(audited: AuditedFiles, placed: AtLine) -> AtLine:
    """Whatever lies inside a value is placed in the file that holds the value."""
    origin = audited.contents.origins.get(placed.file)
    if origin is None:
        return placed
    return placed._replace(file=origin.file, line=origin.real_line(placed.line))


def in_real_file(audited: AuditedFiles, finding: Finding) -> Finding:
    """The finding at its real line, without an action on a file that sshart does not edit."""
    if finding.action.file in audited.kinds and not audited.is_editable(finding.action.file):
        finding = finding._replace(action=NO_ACTION)
    if not audited.contents.origins:
        return finding
    finding = finding._replace(related=tuple(at_real_line(audited, r) for r in finding.related))
    if finding.pair:
        left, right = (at_real_line(audited, shown) for shown in finding.pair)
        finding = finding._replace(pair=(left, right))
    origin = audited.contents.origins.get(finding.file)
    if origin is None:
        return finding
    where = f"on line {finding.line} of the {origin.noun}, "
    if finding.is_about_file:
        where = f"in the {origin.noun}, "
    elif origin.is_block:
        where = ""
    # A command of its own would name the value, which is no file.
    finding = finding._replace(message=where + finding.message, next_step=Remedy(finding.advice))
    return at_real_line(audited, finding)._replace(is_about_file=False)
