"""Bringing back entries that ssh does not read today, where that can do no harm.

An entry comes back for a host that ssh does not know. For one that it knows, the entry is
commented out. If a hash or a wildcard hides which it is, the line stays as it is.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sshart.audit.audited_files import AuditedFiles, once_per_audit
from sshart.audit.bad_keys import is_leaked
from sshart.audit.joined import is_joined, split_joined
from sshart.known_hosts.collection import Statement
from sshart.known_hosts.document import Document, entries_in
from sshart.known_hosts.draft import with_hosts, without_names
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry, parse_line, split_end
from sshart.known_hosts.names import is_host_name
from sshart.trust.effect import may_have_a_port, may_share_a_host
from sshart.trust.evidence import Identity

ENCODING, JOINED = "file-encoding", "joined-lines"


class MendedLine(NamedTuple):
    """What takes a line's place, and under which rules."""

    lines: Sequence[str]
    rules: Sequence[str]


class Restoration(NamedTuple):
    """What can be brought back in one file."""

    # By line number.
    lines: Mapping[int, MendedLine]
    # Whether the whole file is saved anew.
    recodes: bool
    # The lines that could be mended, but for what that might do to trust.
    withheld: frozenset[int]


class _Risk(Enum):
    HARMLESS = auto()
    # ssh knows the host by another line.
    KNOWN_HOST = auto()
    # A hash, a wildcard or a command hides whether it does.
    DOUBTFUL = auto()


@once_per_audit
def restorations(audited: AuditedFiles) -> dict[str, Restoration]:
    """For each known_hosts file, by its name."""
    planner = _RestorationPlanner(audited)
    return {document.name: planner.restoration(document) for document in audited.hosts_files}


class _RestorationPlanner:
    def __init__(self, audited: AuditedFiles) -> None:
        self._audited = audited

    def restoration(self, document: Document) -> Restoration:
        """What can be brought back in this file."""
        recoding = document.recoding
        if recoding and ENCODING in self._audited.context.ignored:
            return Restoration({}, False, frozenset())
        mendable = dict(self._mendable(document))
        if recoding and recoding.is_whole:
            lines = self._made_safe(mendable, document.entries)
            return Restoration(
                lines or {}, lines is not None, frozenset(mendable if lines is None else ())
            )
        mended: dict[int, MendedLine] = {}
        for number, offer in mendable.items():
            read = entries_in([document.lines[number - 1]], document.name, number)
            mended |= self._made_safe({number: offer}, read) or {}
        return Restoration(mended, False, frozenset(mendable.keys() - mended.keys()))

    def _mendable(self, document: Document) -> Iterator[tuple[int, MendedLine]]:
        """Each line that a repair of the encoding or a split would change."""
        recoding, splits = document.recoding, JOINED not in self._audited.context.ignored
        for number, line in enumerate(recoding.lines if recoding else document.lines, 1):
            is_recoded = recoding and (recoding.is_whole or line != document.lines[number - 1])
            record = parse_line(line, "", 0) if is_recoded else document.records[number - 1]
            text = split_end(line)[0]
            pieces = splits and is_joined(text, record) and split_joined(text)
            if is_recoded or pieces:
                rules = [ENCODING] if is_recoded else []
                if pieces:
                    yield number, MendedLine(pieces, [*rules, JOINED])
                else:
                    yield number, MendedLine([text] if line else [], rules)

    def _made_safe(
        self, mendable: Mapping[int, MendedLine], read: Sequence[Entry]
    ) -> dict[int, MendedLine] | None:
        """The lines, commented out for the hosts that ssh knows. None on any doubt, or any loss."""
        had = {statement for entry in read for statement in self._statements(entry)}
        kept: set[Statement] = set()
        safe_lines: dict[int, MendedLine] = {}
        for number, (lines, rules) in mendable.items():
            safe = []
            for line in lines:
                if not isinstance(entry := parse_line(line, "", 0), Entry):
                    safe.append(line)
                    continue
                kept.update(own := self._statements(entry))
                risks = {
                    statement.pattern: self._risk(entry, statement.pattern)
                    for statement in own
                    if statement not in had
                }
                if _Risk.DOUBTFUL in risks.values():
                    return None
                known_hosts = [name for name in risks if risks[name] is _Risk.KNOWN_HOST]
                safe += _commented_out_for(line, entry, known_hosts) if known_hosts else [line]
            safe_lines[number] = MendedLine(safe, rules)
        return safe_lines if had <= kept else None

    def _statements(self, entry: Entry) -> list[Statement]:
        audited = self._audited
        return [each for each in audited.known.statements(entry) if audited.is_live(each.pattern)]

    def _risk(self, entry: Entry, pattern: str) -> _Risk:
        known = self._audited.as_read
        if entry.marker == REVOKED:
            if is_leaked(entry.key) or (
                is_host_name(pattern) and known.revoking(pattern, entry.key)
            ):
                return _Risk.HARMLESS
            # Any key may be inside a certificate.
            others: Iterable[Entry] = [*known.holders(entry.key), *self._authorities]
        elif is_host_name(pattern):
            same = (
                e.marker == entry.marker and e.key == entry.key for e in known.trusting(pattern)
            )
            if any(same):
                return _Risk.HARMLESS
            if any(map(known.trusting, Identity.named(pattern).names)):
                return _Risk.KNOWN_HOST
            # A bare name counts on other ports too: its CA always, its key where none is pinned.
            others = known.pins_and_authorities if entry.marker else self._authorities
            if pattern.startswith("["):
                others = ()
            others = (e for e in others if any(map(may_have_a_port, known.patterns(e))))
        else:
            others = (
                e
                for e in known.pins_and_authorities
                if (e.marker, e.key) != (entry.marker, entry.key)
            )
        is_doubtful = self._audited.context.neighbours().has_command or any(
            map(self._statements, may_share_a_host(pattern, known, others))
        )
        return _Risk.DOUBTFUL if is_doubtful else _Risk.HARMLESS

    @cached_property
    def _authorities(self) -> list[Entry]:
        return [entry for entry in self._audited.as_read.entries if entry.marker == AUTHORITY]


def _commented_out_for(line: str, entry: Entry, names: Sequence[str]) -> list[str]:
    """The line for its other names, and a comment for these."""
    rest = without_names(line, entry, names)
    return [rest, f"# {with_hosts(line, entry, ','.join(names))}"] if rest else [f"# {line}"]
