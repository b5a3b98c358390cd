"""The parsed, named and indexed lines that every rule works from."""

from collections.abc import Callable, Sequence
from functools import cache

from sshart.audit.document import Document
from sshart.audit.findings import Finding, Related, Shown
from sshart.audit.naming import Namer
from sshart.known_hosts.index import HostIndex
from sshart.known_hosts.lines import Entry, Skipped, parse_line, split_end
from sshart.known_hosts.names import Patterns, is_hashed, is_literal

_MAX_SHOWN_HOSTS = 80


class Survey:
    def __init__(
        self, documents: Sequence[Document], namer: Namer, is_alias: Callable[[str], bool]
    ) -> None:
        self.documents = documents
        # A HostKeyAlias can be any text, so a line that has one as its name is not dead.
        self.is_alias = is_alias
        self._lines = {document.name: document.lines for document in documents}
        records = [
            record
            for document in documents
            for number, line in enumerate(document.lines, 1)
            if (record := parse_line(line, document.name, number))
        ]
        self.entries = [record for record in records if isinstance(record, Entry)]
        self.skipped = [record for record in records if isinstance(record, Skipped)]
        self.revealed = namer.reveal(self.entries)
        self.lookup = cache(HostIndex(self.entries, self.revealed).lookup)
        self.names = cache(self._names)

    def text(self, record: Entry | Skipped) -> str:
        """The line without its end."""
        return split_end(self._lines[record.file][record.line - 1])[0]

    def commented_out(self, record: Entry | Skipped) -> tuple[str]:
        return (f"# {self.text(record)}",)

    def _names(self, hosts: str) -> tuple[str, ...]:
        """The hosts that a field names outright. A hash that cannot be told stands for itself."""
        if is_hashed(hosts):
            return (self.revealed.get(hosts, hosts),)
        patterns = Patterns.parse(hosts)
        return tuple([n for n in patterns.wanted if is_literal(n) and not patterns.excludes(n)])

    def is_unnamed(self, entry: Entry) -> bool:
        return is_hashed(entry.hosts) and entry.hosts not in self.revealed

    def describe(self, hosts: str) -> str:
        """A host field, or one name, as a message shows it."""
        hosts = self.revealed.get(hosts, hosts)
        if is_hashed(hosts):
            return "a hashed name"
        return hosts if len(hosts) <= _MAX_SHOWN_HOSTS else hosts[:_MAX_SHOWN_HOSTS] + "..."


def finding(
    rule: str,
    at: Entry | Skipped,
    message: str,
    remedy: str,
    *related: Related,
    pair: tuple[Shown, Shown] | None = None,
    repair: tuple[str, ...] | None = None,
) -> Finding:
    return Finding(rule, at.file, at.line, message, remedy, related, pair, repair)
