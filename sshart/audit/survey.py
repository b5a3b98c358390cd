"""The parsed, named and indexed lines that every rule works from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

from sshart.audit.document import Document
from sshart.audit.findings import Finding, Related, Shown
from sshart.audit.naming import Namer
from sshart.keys.key import PublicKey
from sshart.known_hosts.index import HostIndex
from sshart.known_hosts.lines import REVOKED, Entry, Skipped, parse_line, split_end
from sshart.known_hosts.names import Patterns, is_hashed, is_literal
from sshart.text import tidy
from sshart.trust.judge import Lookup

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
        # Apart from the rest, since a list of revocations for `*` would come up in every lookup.
        # By key, then by host field.
        self.revocations: dict[bytes, dict[str, Entry]] = defaultdict(dict)
        for entry in self.entries:
            if entry.marker == REVOKED:
                self.revocations[entry.key.blob].setdefault(entry.hosts, entry)
        self._revoking = {
            blob: self.index(lines.values()) for blob, lines in self.revocations.items()
        }
        self.names = cache(self._names)

    def index(self, entries: Iterable[Entry]) -> Lookup:
        return cache(HostIndex(entries, self.revealed).lookup)

    def revocation(self, name: str, key: PublicKey) -> Entry | None:
        """The first line that revokes the key for the name."""
        lookup = self._revoking.get(key.blob)
        return next(iter(lookup(name)), None) if lookup else None

    @cached_property
    def trusting(self) -> Lookup:
        """The lines for a name, without its revocations."""
        return self.index(entry for entry in self.entries if entry.marker != REVOKED)

    @cached_property
    def lookup(self) -> Lookup:
        """Every line for a name, as ssh loads them."""
        return self.index(self.entries)

    def text(self, record: Entry | Skipped) -> str:
        """The line without its end."""
        return split_end(self._lines[record.file][record.line - 1])[0]

    def commented_out(self, record: Entry | Skipped) -> tuple[str]:
        return (f"# {self.text(record)}",)

    def is_meant_to_revoke(self, record: Entry | Skipped) -> bool:
        """Such a line is for a person to mend: commenting it out would hide a key still trusted."""
        return "@rev" in tidy(self.text(record))[:20].lower()

    def _names(self, hosts: str) -> tuple[str, ...]:
        """The hosts that a field names outright. A hash that cannot be told stands for itself."""
        if is_hashed(hosts):
            return (self.revealed.get(hosts, hosts),)
        patterns = Patterns.parse(hosts)
        names = dict.fromkeys(patterns.wanted)
        return tuple([name for name in names if is_literal(name) and not patterns.excludes(name)])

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
