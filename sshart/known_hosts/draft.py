"""Drafts: changes to a known_hosts file, kept in memory. Every other byte stays as it is.

Lines go by their numbers in the original file. The number 0 stands for the lines added at the end.
"""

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

    # The line's number, or 0 for lines that are added at the end.
    line: int
    old: str
    new: tuple[str, ...]
    # What asked for the change: the names of audit rules, or a command such as `pin`.
    rules: tuple[str, ...]


class _LineOrigin(NamedTuple):
    """Which line of the original file a line of the draft's text comes from."""

    # The number of the original line, or 0 for a line that was added at the end.
    line: int
    # The index among the lines that replace the original one.
    piece: int


class Draft:
    """Changes to one file, in memory."""

    def __init__(self, document: Document, *, recode: bool = False) -> None:
        """Start a draft of the document, with no line changed.

        With `recode`, the changes apply to the file as converted to plain UTF-8, such as from
        UTF-16, and that conversion is part of the draft.
        """
        self.original = document
        self._base = document.as_meant if recode else document
        # The new lines, by the number of the line that they replace. Appended lines are under 0.
        self._new: dict[int, list[str]] = {}
        self._rules: dict[int, tuple[str, ...]] = {}
        # By line number, the names that `remove_names` has queued and that are still on the line.
        self._queued_removals: dict[int, dict[Entry, set[str]]] = {}

    def lines_at(self, number: int) -> list[str]:
        """Return the lines that the draft now has in the place of line `number`, without ends.

        That is the original line if it is unchanged, and no line if it was deleted. For 0, it is
        the lines that were appended.
        """
        self._apply_removals(number)
        if number in self._new:
            return list(self._new[number])
        return [self._base.line(number)] if number else []

    def replace(self, number: int, lines: Sequence[str], *rules: str) -> None:
        """Put `lines` in the place of line `number`, overriding any earlier change to that line.

        An empty list deletes the line. `rules` name the audit rules or the command that asked.
        """
        self._new[number] = list(lines)
        # Names that `remove_names` has yet to take off this line are an earlier change too.
        self._queued_removals.pop(number, None)
        self._note_rules(number, rules)

    def append(self, lines: Sequence[str], rule: str) -> None:
        """Add lines at the end of the file. `rule` names the audit rule or command that asked."""
        if lines:
            self._new.setdefault(0, []).extend(lines)
            self._note_rules(0, (rule,))

    def change_again(self, changes: Sequence[Change]) -> None:
        """Apply a further round of changes, which were worked out from the draft's current text.

        Their line numbers count in that text, and are translated to those of the original file. If
        the draft has deleted line 1, a change to line 1 is a change to the original line 2.
        """
        origins = self._origins
        # Work from the last line up, so that no change moves a line that is still to be changed.
        for change in sorted(changes, key=lambda change: -change.line):
            if change.line:
                origin = origins[change.line - 1]
                lines = self.lines_at(origin.line)
                # An original line may have become several. `piece` says which of them is meant.
                lines[origin.piece : origin.piece + 1] = change.new
                self.replace(origin.line, lines, *change.rules)
            else:
                # Line 0 stands for the lines that are added at the end.
                self.replace(0, [*self.lines_at(0), *change.new], *change.rules)

    def _note_rules(self, number: int, rules: tuple[str, ...]) -> None:
        """Add `rules` to the recorded reasons for changing line `number`, without repeats."""
        earlier = self._rules.get(number)
        self._rules[number] = tuple(dict.fromkeys(earlier + rules)) if earlier else rules

    def remove_names(self, entry: Entry, names: Collection[str], rule: str) -> None:
        """Take host names off the entry's line. A line that has no name left is deleted.

        If a lost newline left a second entry in that line's comment, the line is commented out
        instead. The removal is only queued, and is made when the draft is next read. A line that
        lists thousands of hosts is then rewritten once, and not once for each name.
        """
        if entry.line not in self._queued_removals:
            # Mark the line as changed, so that the queued removal has a copy to work on.
            self.replace(entry.line, self.lines_at(entry.line))
            self._queued_removals[entry.line] = defaultdict(set)
        self._queued_removals[entry.line][entry].update(names)
        self._note_rules(entry.line, (rule,))

    def _apply_removals(self, number: int) -> None:
        """Take off line `number` the host names that `remove_names` has queued for it."""
        for entry, names in self._queued_removals.pop(number, {}).items():
            self._new[number] = _lines_without(self._new[number], entry, names)

    def _apply_all_removals(self) -> None:
        """Carry out every removal that `remove_names` has queued, before the draft is read."""
        for number in list(self._queued_removals):
            self._apply_removals(number)

    @property
    def entries(self) -> list[Entry]:
        """The entries that ssh would read in the changed file, in order.

        They keep the original file's line numbers. A new entry has the number of the line that it
        replaces, or 0 if it was appended.
        """
        self._apply_all_removals()
        name, entries = self.original.name, []
        for number, record in enumerate(self._base.records, 1):
            if number in self._new:
                entries += entries_in(self._new[number], name, number)
            elif isinstance(record, Entry):
                entries.append(record)
        return entries + entries_in(self._new.get(0, []), name, 0)

    @property
    def _origins(self) -> list[_LineOrigin]:
        """For each line of the draft's text, in order, the original line that it comes from.

        `change_again` uses this to translate line numbers back to those of the original file.
        """
        self._apply_all_removals()
        origins = []
        for number in range(1, len(self._base.lines) + 1):
            pieces = len(self._new[number]) if number in self._new else 1
            origins += [_LineOrigin(number, piece) for piece in range(pieces)]
        # Appended lines have no original line, and go under the number 0.
        return origins + [_LineOrigin(0, piece) for piece in range(len(self._new.get(0, ())))]

    @property
    def text(self) -> str:
        """The whole text of the changed file.

        A replacement ends in LF or CRLF as the replaced line did. Appended lines end as the file's
        last line does, and a missing newline is put in before them.
        """
        self._apply_all_removals()
        lines = list(self._base.lines)
        # `_new` has the replacements by line number, and the appended lines under 0.
        for number in self._new.keys() - {0}:
            new = self._new[number]
            _, end = split_end(lines[number - 1])
            # The file's last line may have no end, and its replacements still need separating.
            separator = end if "\n" in end else "\n"
            lines[number - 1] = separator.join(new) + end if new else ""
        text = "".join(lines)
        appended = self._new.get(0, [])
        end = "\r\n" if self._base.text.endswith("\r\n") else "\n"
        if appended and text and not text.endswith("\n"):
            text += end
        return text + "".join(line + end for line in appended)

    @property
    def is_recoded(self) -> bool:
        """Whether the draft converts the file's encoding, as from UTF-16 to UTF-8.

        Its line numbers then count in the converted text.
        """
        # `_base` is the document that the changes apply to: the original, or its converted copy.
        return self._base is not self.original

    @property
    def has_changes(self) -> bool:
        """Whether any line has been replaced, deleted or appended, or the encoding is converted."""
        return bool(self._new) or self.is_recoded

    @property
    def changes(self) -> list[Change]:
        """A Change for each line that differs, in the file's order, then one for appended lines."""
        self._apply_all_removals()
        changes = []
        # `_new` has the replacements by line number, and the appended lines under 0.
        for number in sorted(self._new.keys() - {0}):
            old, new = self._base.line(number), self._new[number]
            if new != [old]:
                changes.append(Change(number, old, tuple(new), self._rules[number]))
        if appended := self._new.get(0):
            changes.append(Change(0, "", tuple(appended), self._rules[0]))
        return changes


class Rewrite(Draft):
    """A draft that replaces a file's whole text, as an undo does with the text of a backup."""

    def __init__(self, document: Document, text: str, rule: str) -> None:
        """Draft `text` as the document's new content, and work out which lines go and come.

        Those changes serve only to describe the edit, since `text` is written exactly as given.
        Every new line is listed as appended, and a line that only moves is not listed.
        """
        super().__init__(document)
        self._after = Document(document.name, text)
        old = [split_end(line)[0] for line in document.lines]
        new = [split_end(line)[0] for line in self._after.lines]
        removed = Counter(old) - Counter(new)
        added = Counter(new) - Counter(old)
        # Of several equal lines, the last ones count as removed.
        for number, line in reversed(list(enumerate(old, 1))):
            if removed[line] > 0:
                removed[line] -= 1
                self.replace(number, [], rule)
        self.append(list(added.elements()), rule)

    @property
    def text(self) -> str:
        """The file's new text, exactly as it was given."""
        return self._after.text

    @property
    def entries(self) -> list[Entry]:
        """The entries that ssh would read in the new text, with their line numbers there."""
        return self._after.entries

    @property
    def has_changes(self) -> bool:
        """Whether the new text differs from the file's, if only in the order of its lines."""
        return self.text != self.original.text


def _lines_without(lines: Sequence[str], entry: Entry, names: Collection[str]) -> list[str]:
    """Return the lines, with `names` taken off each line that has the entry's key.

    A line that has no name left is dropped. But if a lost newline left another entry in its
    comment, as in `web KEY1 db KEY2`, it is commented out so that the second key is not lost.
    """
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
    """Return the entry's line with `names` taken off its host field, or None if no host is left.

    `names` are in lower case. Taking `web` off `web,db KEY` gives `db KEY`. A hashed line is for
    one host only, so it always gives None.
    """
    others = ",".join(host for host in entry.hosts.split(",") if ascii_lower(host) not in names)
    if is_hashed(entry.hosts) or not Patterns.parse(others).wanted:
        return None
    # At the start of the field, `#x`, `@x` or `|x` would turn into a comment, a marker or a hash.
    # A comma before such a name prevents that.
    return with_hosts(line, entry, "," + others if others[0] in "#@|" else others)


def with_hosts(line: str, entry: Entry, hosts: str) -> str:
    """Return the entry's line with `hosts` as its host field. All else stays, spacing included."""
    start = line.index(entry.hosts, line.index(entry.marker) + len(entry.marker))
    return line[:start] + hosts + line[start + len(entry.hosts) :]
