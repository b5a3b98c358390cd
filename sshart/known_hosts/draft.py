"""Edits as plans: a file's lines as changed so far, with every other byte kept."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sshart.keys.damage import KEY_START
from sshart.known_hosts.document import Document, entries_in
from sshart.known_hosts.lines import Entry, split_end
from sshart.known_hosts.names import Patterns, is_hashed
from sshart.text import ascii_lower


class Change(NamedTuple):
    # 0 for lines that are added at the end.
    line: int
    old: str
    new: tuple[str, ...]
    # Why: the audit's rules, or the command.
    rules: tuple[str, ...]


class Draft:
    def __init__(self, document: Document, *, recode: bool = False) -> None:
        self.original = document
        self._base = document.as_meant if recode else document
        # By the number of the line that they replace, and under 0 what follows the last.
        self._new: dict[int, list[str]] = {}
        self._rules: dict[int, dict[str, None]] = {}

    def lines_at(self, number: int) -> list[str]:
        """What now stands for a line of the file, without line ends."""
        if number in self._new:
            return list(self._new[number])
        return [self._base.line(number)] if number else []

    def replace(self, number: int, lines: Sequence[str], *rules: str) -> None:
        self._new[number] = list(lines)
        self._rules.setdefault(number, {}).update(dict.fromkeys(rules))

    def append(self, lines: Sequence[str], rule: str) -> None:
        if lines:
            self._new.setdefault(0, []).extend(lines)
            self._rules.setdefault(0, {})[rule] = None

    def take_names_off(self, entry: Entry, names: Collection[str], rule: str) -> None:
        """A line that has no name left goes, unless a lost newline left an entry in its comment."""
        for line in self.lines_at(entry.line)[:1]:
            for current in entries_in([line], entry.file, entry.line):
                rest = without_names(line, current, names)
                kept = [f"# {line}"] if KEY_START.search(current.comment) else []
                self.replace(entry.line, [rest] if rest else kept, rule)

    @property
    def removed(self) -> list[Entry]:
        """The entries that ssh reads today on the lines that change."""
        if self.is_recoded:
            return self.original.entries
        records = (self.original.records[number - 1] for number in self._new if number)
        return [record for record in records if isinstance(record, Entry)]

    @property
    def added(self) -> list[Entry]:
        name = self.original.name
        added = [entry for n, lines in self._new.items() for entry in entries_in(lines, name, n)]
        if self.is_recoded:
            added += [entry for entry in self._base.entries if entry.line not in self._new]
        return added

    @property
    def origins(self) -> list[tuple[int, int]]:
        """For each line of `text`: the line that it stands for, and which of its pieces it is."""
        return [
            (number, piece)
            for number in (*range(1, len(self._base.lines) + 1), 0)
            for piece in range(len(self._new[number]) if number in self._new else min(number, 1))
        ]

    @property
    def text(self) -> str:
        lines = list(self._base.lines)
        for number in self._new.keys() - {0}:
            end, new = split_end(lines[number - 1])[1], self._new[number]
            lines[number - 1] = (end if "\n" in end else "\n").join(new) + end if new else ""
        text, last = "".join(lines), self._new.get(0, [])
        end = "\r\n" if self._base.text.endswith("\r\n") else "\n"
        if last and text and not text.endswith("\n"):
            text += end
        return text + "".join(line + end for line in last)

    @property
    def is_recoded(self) -> bool:
        """Whether the whole file is saved anew. Lines then count as in its mended form."""
        return self._base is not self.original

    @property
    def has_changes(self) -> bool:
        return bool(self._new) or self.is_recoded

    @property
    def changes(self) -> list[Change]:
        return [
            Change(n, self._base.line(n) if n else "", tuple(self._new[n]), tuple(self._rules[n]))
            for n in sorted(self._new, key=lambda number: (not number, number))
            if self._new[n] != ([self._base.line(n)] if n else [])
        ]


def without_names(line: str, entry: Entry, names: Collection[str]) -> str | None:
    """The line with these names taken off it; None if it is then for nobody."""
    others = ",".join(host for host in entry.hosts.split(",") if ascii_lower(host) not in names)
    if is_hashed(entry.hosts) or not Patterns.parse(others).wanted:
        return None
    # A name like `#x` or `@x` would turn into a comment or a marker at the start of the line.
    return with_hosts(line, entry, "," + others if others[0] in "#@|" else others)


def with_hosts(line: str, entry: Entry, hosts: str) -> str:
    start = line.index(entry.hosts, line.index(entry.marker) + len(entry.marker))
    return line[:start] + hosts + line[start + len(entry.hosts) :]
