"""Planning how `audit --fix` repairs known_hosts lines that are joined or wrongly encoded.

Such a repair restores entries that ssh does not read today, and an old entry may have a stale key.
So an entry is restored for a host that ssh does not know yet, and is commented out for one that ssh
knows by another line. If it may affect a known host in any other way, as through a hash or a
wildcard, the repair is withheld and the line stays as it is.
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

# The slugs of the two rules whose repairs are planned here.
ENCODING, JOINED = "file-encoding", "joined-lines"


class MendedLine(NamedTuple):
    """The repair of one line that is joined to another, or is in the wrong encoding."""

    # The lines that take its place.
    lines: Sequence[str]
    # The slugs of the rules that ask for the repair: ENCODING, JOINED or both.
    rules: Sequence[str]


class Restoration(NamedTuple):
    """What --fix will do about one file's joined lines and its encoding."""

    # The safe repairs, by line number.
    lines: Mapping[int, MendedLine]
    # Whether the whole file is converted, as one in UTF-16 must be.
    recodes: bool
    # The numbers of the lines that --fix leaves broken, because repairing them might change what
    # ssh accepts from a host that it already knows.
    withheld: frozenset[int]


class _Risk(Enum):
    """What restoring an entry for one name or pattern would do to the hosts that ssh knows."""

    # The entry can be restored.
    HARMLESS = auto()
    # Another line already gives this host a key or a CA, so the entry is commented out.
    KNOWN_HOST = auto()
    # The entry may affect some known host, so the broken line is left as it is.
    UNCERTAIN = auto()


@once_per_audit
def restorations(audited: AuditedFiles) -> dict[str, Restoration]:
    """Return the planned repairs of joined and misencoded lines, by the name of each file."""
    planner = _RestorationPlanner(audited)
    return {document.name: planner.restoration(document) for document in audited.hosts_files}


class _RestorationPlanner:
    """Decides which broken lines are safe to repair, given all that ssh reads today."""

    def __init__(self, audited: AuditedFiles) -> None:
        self._audited = audited

    def restoration(self, document: Document) -> Restoration:
        """Return the safe repairs of a file's joined or misencoded lines, and the lines left out.

        Each line is decided alone, except in a file that must be converted as a whole, as from
        UTF-16: there, one unsafe line stops all the repairs. If the user ignores the rule about
        encodings, a misencoded file gets no repair at all.
        """
        recoding = document.recoding
        if recoding and ENCODING in self._audited.context.ignored:
            return Restoration({}, recodes=False, withheld=frozenset())
        repairs = dict(self._possible_repairs(document))
        if recoding and recoding.is_whole:
            all_repaired = self._made_safe(repairs, document.entries)
            if all_repaired is None:
                return Restoration({}, recodes=False, withheld=frozenset(repairs))
            return Restoration(all_repaired, recodes=True, withheld=frozenset())
        safe: dict[int, MendedLine] = {}
        for number, repair in repairs.items():
            # ssh may already read an entry on the broken line, which the repair must not lose.
            read_today = entries_in([document.lines[number - 1]], document.name, number)
            safe |= self._made_safe({number: repair}, read_today) or {}
        return Restoration(safe, recodes=False, withheld=frozenset(repairs.keys() - safe.keys()))

    def _possible_repairs(self, document: Document) -> Iterator[tuple[int, MendedLine]]:
        """Yield the number and the repair of each line that is misencoded or can be split.

        One line may need both repairs. Whether a repair is safe is not considered here.
        """
        recoding = document.recoding
        may_split = JOINED not in self._audited.context.ignored
        decoded_lines = recoding.lines if recoding else document.lines
        for number, line in enumerate(decoded_lines, 1):
            # `is_whole` means that the file must be converted as a whole, as from UTF-16.
            is_recoded = recoding and (recoding.is_whole or line != document.lines[number - 1])
            record = parse_line(line, "", 0) if is_recoded else document.records[number - 1]
            text = split_end(line)[0]
            pieces = split_joined(text) if may_split and is_joined(text, record) else None
            if pieces:
                yield number, MendedLine(pieces, [ENCODING, JOINED] if is_recoded else [JOINED])
            elif is_recoded:
                # Nothing is left of a last line that was only the NUL of a UTF-16 line end.
                yield number, MendedLine([text] if line else [], [ENCODING])

    def _made_safe(
        self, repairs: Mapping[int, MendedLine], read_today: Sequence[Entry]
    ) -> dict[int, MendedLine] | None:
        """Return the repairs, with their entries commented out for hosts that ssh already knows.

        Return None if that is not enough to make them safe: if an entry's effect is uncertain, or
        if something in `read_today`, which is what ssh reads on the unrepaired lines, would be
        lost. For example, a byte-order mark before `!web,* KEY` hides the `!`. So ssh trusts KEY
        for web today, and would stop once the mark is removed.
        """
        # A statement is what a line says about one of its names: a marker, a key and that name.
        before = {statement for entry in read_today for statement in self._statements(entry)}
        after: set[Statement] = set()
        safe_repairs: dict[int, MendedLine] = {}
        for number, (lines, rules) in repairs.items():
            safe_lines = []
            for line in lines:
                entry = parse_line(line, "", 0)
                if not isinstance(entry, Entry):
                    safe_lines.append(line)
                    continue
                statements = self._statements(entry)
                after.update(statements)
                new_patterns = [each.pattern for each in statements if each not in before]
                risks = {pattern: self._risk(entry, pattern) for pattern in new_patterns}
                if _Risk.UNCERTAIN in risks.values():
                    return None
                known_names = [name for name, risk in risks.items() if risk is _Risk.KNOWN_HOST]
                if known_names:
                    safe_lines += _commented_out_for(line, entry, known_names)
                else:
                    safe_lines.append(line)
            safe_repairs[number] = MendedLine(safe_lines, rules)
        return safe_repairs if before <= after else None

    def _statements(self, entry: Entry) -> list[Statement]:
        """Split an entry into one statement (marker, key, name) for each of its names and patterns.

        A name that ssh never looks up, such as `web:2222`, is left out, since it affects no host.
        """
        audited = self._audited
        return [
            each
            for each in audited.known.statements(entry)
            if audited.may_be_looked_up(each.pattern)
        ]

    def _risk(self, entry: Entry, pattern: str) -> _Risk:
        """Return whether restoring the entry for one of its names would affect a known host.

        Restoring `web OLD` beside a working `web NEW` gives KNOWN_HOST, since ssh would accept both
        keys. Restoring `*.org OLD` beside `web.org NEW` gives UNCERTAIN, since sshart can tell only
        that the two lines may be for one host.
        """
        known = self._audited.as_read
        if self._is_always_harmless(entry, pattern):
            return _Risk.HARMLESS
        trusts_one_host = entry.marker != REVOKED and is_host_name(pattern)
        # For `[web]:2222` ssh falls back on the lines of `web`, so either name makes it known.
        if trusts_one_host and any(map(known.trusting, Identity.named(pattern).names)):
            return _Risk.KNOWN_HOST
        # A source that cannot be read here, such as KnownHostsCommand, may know any host.
        if self._audited.context.neighbours().has_unreadable_source:
            return _Risk.UNCERTAIN
        for other in may_share_a_host(pattern, known, self._lines_at_risk(entry, pattern)):
            # A line has no statements if ssh never looks up any of its names.
            if self._statements(other):
                return _Risk.UNCERTAIN
        return _Risk.HARMLESS

    def _is_always_harmless(self, entry: Entry, pattern: str) -> bool:
        """Whether the entry can be restored for this name, whatever the other lines are.

        It can if it revokes a leaked key, or if a working line already gives this very host the
        same key with the same marker.
        """
        known = self._audited.as_read
        if entry.marker == REVOKED and is_leaked(entry.key):
            return True
        if not is_host_name(pattern):
            return False
        if entry.marker == REVOKED:
            return bool(known.revoking(pattern, entry.key))
        return any(e.marker == entry.marker and e.key == entry.key for e in known.trusting(pattern))

    def _lines_at_risk(self, entry: Entry, pattern: str) -> Iterable[Entry]:
        """Return the working lines whose hosts might gain or lose a key if the entry is restored.

        They are chosen by marker, key and port; the caller then compares their hosts with
        `pattern`. If `pattern` is one host's name, and the entry is no revocation, the caller has
        already found that no line applies to that name.
        """
        known = self._audited.as_read
        if entry.marker == REVOKED:
            # `@revoked * KEY` takes KEY from `web KEY`. It also refuses a host under
            # `@cert-authority *.org CA` whose certificate is for KEY, and any host's may be.
            return [*known.holders(entry.key), *self._authorities]
        if not is_host_name(pattern):
            # `*.org KEY`, or a hash whose name is unknown, may add a second key to `web.org OTHER`.
            restored = entry.marker, entry.key
            return (e for e in known.pins_and_authorities if (e.marker, e.key) != restored)
        if pattern.startswith("["):
            # ssh uses `[web]:2222 KEY` for no other name.
            return ()
        # ssh falls back on the lines of `web` for `[web]:2222`, which may be a known host. A CA of
        # `web` counts there even beside `[web]:2222 OTHER`. A key of `web` counts only if no key
        # is pinned for the port, so it affects only a host like `@cert-authority [web]:2222 CA`.
        candidates = known.pins_and_authorities if entry.marker == AUTHORITY else self._authorities
        return (e for e in candidates if any(map(may_have_a_port, known.patterns(e))))

    @cached_property
    def _authorities(self) -> list[Entry]:
        """The @cert-authority lines that ssh reads today."""
        return [entry for entry in self._audited.as_read.entries if entry.marker == AUTHORITY]


def _commented_out_for(line: str, entry: Entry, names: Sequence[str]) -> list[str]:
    """Return the line with `names` moved into a comment, so that ssh does not use it for them.

    For the name `web`, the line `web,db KEY` becomes `db KEY` and `# web KEY`.
    The line `web KEY` becomes only `# web KEY`.
    """
    for_other_names = without_names(line, entry, names)
    if not for_other_names:
        return [f"# {line}"]
    return [for_other_names, f"# {with_hosts(line, entry, ','.join(names))}"]
