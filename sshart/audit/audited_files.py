"""What every audit rule is given: the files' parsed lines and, under --live, the servers' answers.

A "value" is a key file embedded in another file, such as known_hosts in a Kubernetes Secret. The
rules see each value as a file of its own, with a made-up name.
"""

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

# One line may list thousands of names. A message shows only this many characters of a host field.
_MAX_SHOWN_HOSTS = 80


class LiveResult(NamedTuple):
    """What one server showed under `audit --live`, compared with the entries that apply to it."""

    # The server's name in known_hosts, and the keys and CAs that apply to that name.
    name: str
    entries: Sequence[Entry]
    scan: HostScan
    # The key that ssh is shown, and ssh's verdict. Each is None if ssh does not get that far.
    key: PublicKey | None
    verdict: Verdict | None
    # What kept the host, or one of its pinned keys, from being checked.
    trouble: Failure | None
    # Each pinned key that the server surely does not show. The value is the key of that type which
    # it shows instead, or None if it no longer has the type.
    unseen: Mapping[PublicKey, PublicKey | None]
    # For some of those keys, the name of another address that was asked in this one's place,
    # because both show the same first key.
    asked_instead: Mapping[PublicKey, str]
    # When the server was asked, in seconds since 1970.
    now: float

    @property
    def does_not_answer(self) -> bool:
        """Whether the host itself is down, rather than a jump host or the network on the way.

        Only such a host is offered for removal from known_hosts, since any other may be alive.
        """
        return self.scan.outage is Outage.HOST

    @property
    def failed_gateway(self) -> str:
        """The jump host or proxy that failed to reach the host, in words. Empty if none failed."""
        return self.scan.settings.gateway if self.scan.outage is Outage.PROXY else ""


class Neighbours(NamedTuple):
    """The other sources of host keys that ssh reads along with the files under audit."""

    documents: Sequence[Document] = ()
    # Whether ssh has a source that cannot be read here: KnownHostsCommand, or a file whose name
    # depends on the host.
    has_unreadable_source: bool = False


class Wanted(NamedTuple):
    """A host in the user's inventory (--names), which therefore ought to have an entry."""

    # Where the inventory lists it.
    file: str
    line: int
    # The names that ssh looks up for it, such as `[web]:2222` and then `web`.
    names: Sequence[str]
    # The edit that would give it an entry.
    pin: Action


class Context(NamedTuple):
    """What an audit knows besides the files.

    A fact that may cost a run of ssh is given as a function, and is fetched only if a rule asks.
    """

    hashed_names: HashedNames
    # The slugs of the rules that --ignore turns off.
    ignored: Collection[str] = ()
    # This run's -F, --names and --guess, as words to repeat in a suggested command.
    options: Sequence[str] = ()
    # Whether ssh_config has this HostKeyAlias. An alias can be any text, so ssh may look up even
    # a name such as `web:2222`.
    is_alias: Callable[[str], bool] = lambda _: False
    neighbours: Callable[[], Neighbours] = Neighbours
    inventory: Callable[[], Sequence[Wanted]] = tuple
    # Given a name in known_hosts, and perhaps a target that led to it, how `check` reaches it.
    route_to: Callable[[str, Target | None], Route] = lambda name, _: Route((name,))
    # The files and folders as the user gave them. Empty when auditing the files that ssh reads.
    named_files: Sequence[str] = ()
    # The sets of files that ssh reads together for some host. Empty if all count as one set.
    file_sets: Sequence[Collection[str]] = ()
    # The time of the audit, in seconds since 1970.
    now: float = 0
    # A certificate that ends within this many seconds is reported. None means the default.
    expires_within: float | None = None
    # Whether this system has a TCP service of that name, which sshd takes in place of a port.
    is_service: Callable[[str], bool] = lambda _: False
    # A sentence on each folder that was not entered.
    left_out: Sequence[str] = ()


class AuditedFiles:
    """The files of one audit, parsed and indexed for the rules."""

    def __init__(
        self,
        contents: Contents,
        context: Context,
        *,
        as_meant: bool = True,
    ) -> None:
        """Index the entries of all the known_hosts files in `contents` as one collection.

        With `as_meant`, a misencoded file, such as one in UTF-16, is read as its author meant it,
        so that its entries are audited although ssh cannot read them.
        """
        # The real files. `contents.documents` also has the key files that are embedded in them.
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
        # --fix audits its own drafts between repairs, and sets this there if it has left a joined
        # or misencoded line of the original files unrepaired.
        self.has_withheld = False
        # The results of the functions that are marked with `once_per_audit`.
        self.worked_out: dict[object, Any] = {}

    @cached_property
    def as_read(self) -> KnownHosts:
        """The entries that ssh really reads today, which --fix compares its repairs with.

        Unlike `known`, this leaves out entries that a wrong encoding hides, and includes the files
        that ssh reads along with the audited ones.
        """
        documents = [*self.hosts_files, *self.context.neighbours().documents]
        return KnownHosts(documents, self.context.hashed_names)

    def record(self, file: str, line: int) -> Entry | Skipped | None:
        """Return the parsed form of a known_hosts line: an Entry, or Skipped if ssh cannot read it.

        Return None for a comment or a blank line, and for a file that is not known_hosts.
        """
        document = self.known.documents.get(file)
        return document.records[line - 1] if document and document.records else None

    def text(self, record: Entry | Skipped) -> str:
        """Return the text of the record's line, without the line end."""
        return self.known.documents[record.file].line(record.line)

    def is_editable(self, file: str) -> bool:
        """Whether sshart may edit the file: it is known_hosts, with no pasted private key."""
        is_known_hosts = self.kinds[file] is Kind.KNOWN_HOSTS
        return is_known_hosts and not self.known.documents[file].private_key_line

    def may_be_read_together(self, one: Entry, other: Entry) -> bool:
        """Whether there is some host for which ssh reads the files of both entries.

        ssh_config may give each host its own UserKnownHostsFile, and lines in files that are never
        read together cannot conflict. If no sets of files are known, the answer is yes.
        """
        sets = self.context.file_sets
        return not sets or any(one.file in files and other.file in files for files in sets)

    def revoking(self, name: str, entry: Entry) -> list[Entry]:
        """Return the @revoked lines that revoke the entry's key for this name.

        A revocation counts only if ssh reads its file whenever it reads the entry's file. Otherwise
        the key would still be trusted for some host with another UserKnownHostsFile.
        """
        return [
            line
            for line in self.known.revoking(name, entry.key)
            if all(line.file in files for files in self.context.file_sets if entry.file in files)
        ]

    def may_be_looked_up(self, pattern: str) -> bool:
        """Whether ssh may ever look up a name that this name, pattern or hash matches.

        ssh never looks up `web:2222`, for example, unless that is some host's HostKeyAlias.
        """
        return can_match(pattern) or self.context.is_alias(pattern)

    def describe(self, hosts: str) -> str:
        """Return a host field, or one name, in the form for a message.

        A hash becomes its name if that is known, and else "a hashed name". A long field is cut.
        """
        hosts = self.known.revealed.get(hosts, hosts)
        if is_hashed(hosts):
            return "a hashed name"
        return hosts if len(hosts) <= _MAX_SHOWN_HOSTS else hosts[:_MAX_SHOWN_HOSTS] + "..."

    @cached_property
    def unseen_keys(self) -> Mapping[str, Collection[PublicKey]]:
        """For each name, the pinned keys that its server does not show. Empty without --live."""
        if self.live_results is None:
            return {}
        return {result.name: result.unseen for result in self.live_results}

    def names_on(self, record: Entry | Skipped | None) -> list[str]:
        """Return the names and patterns on a line, with a hash replaced by its name where known.

        A line that ssh skips may be a pasted secret, so it gives names only if it clearly has a
        host field. A comment, for which `record` is None, gives none.
        """
        if isinstance(record, Entry):
            return list(self.known.patterns(record))
        hosts = self._seeming_hosts(record) if record else ""
        if is_hashed(hosts):
            return [self.known.revealed.get(hosts, hosts)]
        # `wanted` leaves out negations such as `!db`.
        return list(Patterns.parse(hosts).wanted)

    def safe_host(self, record: Entry | Skipped) -> str:
        """Return a line's host field for a message, or "" if the line may be a pasted secret."""
        hosts = record.hosts if isinstance(record, Entry) else self._seeming_hosts(record)
        return self.describe(hosts)

    def _seeming_hosts(self, record: Skipped) -> str:
        """Return the host field of a line that ssh skips, or "" if it is not clearly a host field.

        Such a line may be a pasted password, which no report may show. So the field must look like
        names, and stand right before a key type: `web ssh-ed25519 CUT-SHORT` gives `web`, while
        `hunter2` gives "".
        """
        text = self.text(record)
        hosts = seeming_hosts(text)
        is_name = re.fullmatch(r"[\w.:*?!,\[\]-]{1,255}", hosts) or HashedName.parse(hosts)
        is_before_key_type = hosts and TYPE_FIELD.match(text.partition(hosts)[2].lstrip())
        return hosts if is_name and is_before_key_type else ""

    @cached_property
    def fix_command(self) -> tuple[str, ...]:
        """The command that repeats this audit with --fix."""
        return self.audit_command("--fix")

    def audit_command(self, option: str) -> tuple[str, ...]:
        """Return the command that repeats this audit with one more option, such as --live."""
        files = map(as_argument, self.context.named_files)
        ignoring = [word for slug in self.context.ignored for word in ("--ignore", slug)]
        return ("sshart", "audit", *self.context.options, *ignoring, option, *files)


def once_per_audit(work: Callable[[AuditedFiles], Result]) -> Callable[[AuditedFiles], Result]:
    """Decorate a function of the audited files so that it runs only once for each audit.

    Several rules, or several findings of one rule, often need the same costly result. It is stored
    on the AuditedFiles object, so it is freed along with that object.
    """

    @wraps(work)
    def once(audited: AuditedFiles) -> Result:
        """Return the result that is stored for this audit, and compute it on the first call."""
        if work not in audited.worked_out:
            audited.worked_out[work] = work(audited)
        result: Result = audited.worked_out[work]
        return result

    return once


def at_real_line(audited: AuditedFiles, placed: AtLine) -> AtLine:
    """Return the item with a file and line that the user can open.

    An item inside an embedded value has a made-up file name, such as `secret.yaml (value 1)`. It is
    moved to the value's place in `secret.yaml`. Any other item is returned as it is.
    """
    origin = audited.contents.origins.get(placed.file)
    if origin is None:
        return placed
    return placed._replace(file=origin.file, line=origin.real_line(placed.line))


def in_real_file(audited: AuditedFiles, finding: Finding) -> Finding:
    """Return the finding as the user should see it: in a real file, and with no impossible edit.

    Its action is dropped if sshart does not edit that file. If it lies in an embedded value, it
    moves to the file that holds the value, and its message gains words such as "on line 2 of the
    base64 value". Its related lines and its pair of keys move in the same way.
    """
    if finding.action.file in audited.kinds and not audited.is_editable(finding.action.file):
        finding = finding._replace(action=NO_ACTION)
    # `origins` has the place of each embedded value, by the value's made-up file name.
    if not audited.contents.origins:
        return finding
    finding = finding._replace(related=tuple(at_real_line(audited, r) for r in finding.related))
    if finding.pair:
        left, right = (at_real_line(audited, shown) for shown in finding.pair)
        finding = finding._replace(pair=(left, right))
    origin = audited.contents.origins.get(finding.file)
    if origin is None:
        return finding
    if finding.is_about_file:
        where = f"in the {origin.noun}, "
    elif origin.is_block:
        # The lines of a YAML block are lines of the real file, so the line number says it all.
        where = ""
    else:
        where = f"on line {finding.line} of the {origin.noun}, "
    # The remedy loses its command, which would have the value's made-up file name in it.
    finding = finding._replace(message=where + finding.message, next_step=Remedy(finding.advice))
    return at_real_line(audited, finding)._replace(is_about_file=False)
