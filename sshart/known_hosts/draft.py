"""Drafts: a file's lines as changed so far, with every other byte kept."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sshart.keys.damage import KEY_START
from sshart.known_hosts.document import Document, entries_in
from sshart.known_hosts.lines import Entry, parse_line, split_end
from sshart.known_hosts.names import Patterns, is_hashed
from sshart.text import ascii_lower


class Change(NamedTuple):
    """One line of a file, and the lines that take its place."""

    # 0 for lines that are added at the end.
    line: int
    old: str
    new: tuple[str, ...]
    # Why: the audit's rules, or the command.
    rules: tuple[str, ...]


class _LineOrigin(NamedTuple):
    """The line of the file that a line of a draft stands for, and which of its pieces it is."""

    line: int
    piece: int


class Draft:
    """Changes to one file, in memory."""

    def __init__(self, document: Document, *, recode: bool = False) -> None:
        self.original = document
        self._base = document.as_meant if recode else document
        # By the number of the line that they replace, and under 0 what follows the last.
        self._new: dict[int, list[str]] = {}
        self._rules: dict[int, tuple[str, ...]] = {}
        # Names that are still to come off a line. It is then rewritten once, not once for each.
        self._leaving: dict[int, dict[Entry, set[str]]] = {}

    def lines_at(self, number: int) -> list[str]:
        """What now stands for a line of the file, without line ends."""
        self._finish_line(number)
        if number in self._new:
            return list(self._new[number])
        return [self._base.line(number)] if number else []

    def replace(self, number: int, lines: Sequence[str], *rules: str) -> None:
        """Put lines in the place of one. `rules` say why."""
        self._new[number] = list(lines)
        self._leaving.pop(number, None)
        self._note_rules(number, rules)

    def append(self, lines: Sequence[str], rule: str) -> None:
        """Add lines at the end."""
        if lines:
            self._new.setdefault(0, []).extend(lines)
            self._note_rules(0, (rule,))

    def change_again(self, changes: Sequence[Change]) -> None:
        """Take in changes whose line numbers count in the draft's text, and not in the file's."""
        origins = self._origins
        # From the end, so that no change moves the line of one that is still to come.
        for change in sorted(changes, key=lambda change: -change.line):
            if change.line:
                origin = origins[change.line - 1]
                lines = self.lines_at(origin.line)
                lines[origin.piece : origin.piece + 1] = change.new
                self.replace(origin.line, lines, *change.rules)
            else:
                self.replace(0, [*self.lines_at(0), *change.new], *change.rules)

    def _note_rules(self, number: int, rules: tuple[str, ...]) -> None:
        earlier = self._rules.get(number)
        self._rules[number] = tuple(dict.fromkeys(earlier + rules)) if earlier else rules

    def remove_names(self, entry: Entry, names: Collection[str], rule: str) -> None:
        """A line that has no name left goes, unless a lost newline left an entry in its comment."""
        if entry.line not in self._leaving:
            self.replace(entry.line, self.lines_at(entry.line))
            self._leaving[entry.line] = defaultdict(set)
        self._leaving[entry.line][entry].update(names)
        self._note_rules(entry.line, (rule,))

    def _finish_line(self, number: int) -> None:
        for entry, names in self._leaving.pop(number, {}).items():
            self._new[number] = _lines_without(self._new[number], entry, names)

    def _finish_lines(self) -> None:
        for number in list(self._leaving):
            self._finish_line(number)

    @property
    def entries(self) -> list[Entry]:
        """What ssh would read. A new line has the number of the one that it replaces, or 0."""
        self._finish_lines()
        name, entries = self.original.name, []
        for number, record in enumerate(self._base.records, 1):
            if number in self._new:
                entries += entries_in(self._new[number], name, number)
            elif isinstance(record, Entry):
                entries.append(record)
        return entries + entries_in(self._new.get(0, []), name, 0)

    @property
    def _origins(self) -> list[_LineOrigin]:
        """For each line of `text`, where it came from."""
        self._finish_lines()
        origins = []
        for number in range(1, len(self._base.lines) + 1):
            pieces = len(self._new[number]) if number in self._new else 1
            origins += [_LineOrigin(number, piece) for piece in range(pieces)]
        return origins + [_LineOrigin(0, piece) for piece in range(len(self._new.get(0, ())))]

    @property
    def text(self) -> str:
        """The whole file as it would be. New lines end as their neighbours do."""
        self._finish_lines()
        lines = list(self._base.lines)
        for number in self._new.keys() - {0}:
            end, new = split_end(lines[number - 1])[1], self._new[number]
            separator = end if "\n" in end else "\n"
            lines[number - 1] = separator.join(new) + end if new else ""
        text, appended = "".join(lines), self._new.get(0, [])
        end = "\r\n" if self._base.text.endswith("\r\n") else "\n"
        if appended and text and not text.endswith("\n"):
            text += end
        return text + "".join(line + end for line in appended)

    @property
    def is_recoded(self) -> bool:
        """Whether the whole file is saved anew. Lines then count as in its mended form."""
        return self._base is not self.original

    @property
    def has_changes(self) -> bool:
        """Whether anything was drafted."""
        return bool(self._new) or self.is_recoded

    @property
    def changes(self) -> list[Change]:
        """In the file's order, with what is appended last."""
        self._finish_lines()
        changes = []
        for number in sorted(self._new.keys() - {0}):
            old, new = self._base.line(number), self._new[number]
            if new != [old]:
                changes.append(Change(number, old, tuple(new), self._rules[number]))
        if appended := self._new.get(0):
            changes.append(Change(0, "", tuple(appended), self._rules[0]))
        return changes


class Rewrite(Draft):
    """A draft whose whole text is given, such as a backup's. Its changes are worked out."""

    def __init__(self, document: Document, text: str, rule: str) -> None:
        super().__init__(document)
        self._after = Document(document.name, text)
        old, new = ([split_end(line)[0] for line in d.lines] for d in (document, self._after))
        leaving = Counter(old) - Counter(new)
        for number, line in reversed(list(enumerate(old, 1))):
            if leaving[line] > 0:
                leaving[line] -= 1
                self.replace(number, [], rule)
        self.append(list((Counter(new) - Counter(old)).elements()), rule)

    @property
    def text(self) -> str:
        """The text that was given."""
        return self._after.text

    @property
    def entries(self) -> list[Entry]:
        """What ssh would read in that text."""
        return self._after.entries

    @property
    def has_changes(self) -> bool:
        """Whether the text differs, if only in the order of its lines."""
        return self.text != self.original.text


def _lines_without(lines: Sequence[str], entry: Entry, names: Collection[str]) -> list[str]:
    """The lines with the names taken off those that have the entry's key."""
    kept = []
    for line in lines:
        current = parse_line(line, entry.file, entry.line)
        if not isinstance(current, Entry) or current.key != entry.key:
            kept.append(line)
        elif rest := without_names(line, current, names):
            kept.append(rest)
        elif KEY_START.search(current.comment):
            kept.append(f"# {line}")
    return kept


def without_names(line: str, entry: Entry, names: Collection[str]) -> str | None:
    """The line with these names taken off it; None if it is then for nobody."""
    others = ",".join(host for host in entry.hosts.split(",") if ascii_lower(host) not in names)
    if is_hashed(entry.hosts) or not Patterns.parse(others).wanted:
        return None
    # A name like `#x` or `@x` would turn into a comment or a marker at the start of the line.
    return with_hosts(line, entry, "," + others if others[0] in "#@|" else others)


def with_hosts(line: str, entry: Entry, hosts: str) -> str:
    """The entry's line with another host field."""
    start = line.index(entry.hosts, line.index(entry.marker) + len(entry.marker))
    return line[:start] + hosts + line[start + len(entry.hosts) :]
