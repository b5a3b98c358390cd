"""From the text of any key file to entries: each line or container gives a key or a problem."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.key import PublicKey, from_fields
from sshart.keys.lines import (
    TOO_SHORT_FOR_A_SECRET,
    listed_comment,
    next_field,
    read_key,
    without_private_key,
)
from sshart.keys.types import BY_NAME
from sshart.text import Block

# Options, whose quoted parts may hold blanks. An unclosed quote takes the rest of the line.
_OPTIONS = r'(?:[^ \t"\\]++|\\"?+|"(?:[^"\\]++|\\"?+)*+"?)*+'


class KeyEntry(NamedTuple):
    """A key in a file, with its place and the text around it."""

    file: str
    line: int
    key: PublicKey
    comment: str | None
    # What stands before the key: a marker and host names, or options.
    prefix: str = ""

    @property
    def label(self) -> str:
        """What ssh-keygen lists in place of a comment, with any marker kept in sight."""
        if self.comment is None:
            return self.prefix or "no comment"
        if self.prefix and self.prefix.startswith(("@revoked ", "@cert-authority ")):
            return f"{self.prefix.partition(' ')[0]} {self.comment}"
        return self.comment


class Problem(NamedTuple):
    """A line that gave no key. The line itself is not kept: it may be a secret."""

    file: str
    line: int
    cause: str
    # Worth saying, but nothing was lost: a title above the keys, say.
    harmless: bool = False
    kind: Cause = Cause.DAMAGED

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class Keys(NamedTuple):
    """What a text gave: its keys, and its lines that gave none."""

    entries: list[KeyEntry]
    problems: list[Problem]

    def __repr__(self) -> str:
        return f"<Keys: {len(self.entries)} entries, {len(self.problems)} problems>"

    def in_order(self) -> list[KeyEntry | Problem]:
        """The entries and the problems together, by line number."""
        found: list[KeyEntry | Problem] = [*self.entries, *self.problems]
        return sorted(found, key=lambda item: item.line) if self.problems else found


def parse_keys(text: str, *, exact: bool = False, file: str = "(text)") -> Keys:
    """Every key in the text. With `exact`, only those that `ssh-keygen -l` lists."""
    return parse_block(Block(file, 1, text), exact)


def parse_block(block: Block, exact: bool) -> Keys:
    """The keys and problems of some whole lines of a file."""
    file, first_line, text = block
    keys = Keys([], [])
    lines = text.split("\n")
    next_unread = first_line
    for number, line in enumerate(lines, first_line):
        if number < next_unread:
            continue
        entry = _as_keygen_reads(line, file, number)
        if entry is not None:
            keys.entries.append(entry)
        elif line and not exact and line[0] != "#":
            next_unread = number + _read_passed_over(file, number, lines, number - first_line, keys)
    if first_line == 1 and keys.entries:
        _excuse_title(keys)
    return keys


def _as_keygen_reads(line: str, file: str, number: int) -> KeyEntry | None:
    """A line as `ssh-keygen -l` reads it (do_fingerprint); None if it passes over the line."""
    if "\r" in line or "\0" in line:
        line = line.partition("\r")[0].partition("\0")[0]
    first, rest = next_field(line)
    if not first:  # the line is indented
        line = rest
        first, rest = next_field(line)
    if first in BY_NAME:
        try:
            key, comment = read_key(first, rest)
            return from_fields(KeyEntry, (file, number, key, listed_comment(comment), ""))
        except KeyFormatError:
            pass  # ssh-keygen goes on to take the first field for a host name
    if not first or first[0] == "#":
        return None
    if '"' in first:
        first = next(re.finditer(_OPTIONS, line))[0]
    elif first.lstrip("\v\f+-").isdigit() and _is_ssh1_size(first):
        return None
    # Exactly one blank may follow, so a key in an aligned column is passed over.
    type_name, rest = next_field(line[len(first) + 1 :])
    try:
        key, comment = read_key(type_name, rest)
    except KeyFormatError:
        return None
    if len(first) > TOO_SHORT_FOR_A_SECRET:
        first = without_private_key(first)
    return from_fields(KeyEntry, (file, number, key, listed_comment(comment), first))


def _is_ssh1_size(field: str) -> bool:
    """Whether strtol() makes a non-zero int of the field, which ssh-keygen takes for SSH-1."""
    number = re.fullmatch(r"[\v\f]*+([+-]?)0*+([0-9]*+)", field)
    if number is None:
        return False
    sign, digits = number.groups()
    # strtol() stops at the limits of a 64-bit long, which is then cut to a 32-bit int.
    value = int(f"{sign}0{digits[:20]}")
    as_long = max(-(2**63), min(value, 2**63 - 1))
    return as_long % 2**32 != 0


def _read_passed_over(file: str, number: int, lines: list[str], index: int, keys: Keys) -> int:
    """Add what ssh-keygen would pass over at `lines[index]`; return how many lines it took."""
    # Most files have no such line, and need not pay for this import.
    from sshart.keys import containers

    if not containers.is_flattened(lines[index]):
        return _read_one(file, number, lines, index, keys)
    _read_flattened(file, number, lines[index], keys)
    return 1


def _read_flattened(file: str, number: int, text: str, keys: Keys) -> None:
    """Add the keys of one line that holds whole containers, whose newlines were lost."""
    from sshart.keys import containers, damage

    lines = containers.unflattened(text)
    found = Keys([], [])
    next_unread = 0
    for index, line in enumerate(lines):
        # Whatever else is on the line, such as a variable's name, is passed over.
        starts_key = containers.opens_container(line) or damage.KEY_START.search(line)
        if index >= next_unread and starts_key:
            next_unread = index + _read_one(file, number, lines, index, found)
    keys.entries.extend(found.entries)
    for problem in found.problems:
        if problem.kind is Cause.DAMAGED:
            cause = f"{Cause.FLATTENED.value}, and what is left cannot be read"
            problem = problem._replace(cause=cause, kind=Cause.FLATTENED)
        keys.problems.append(problem)


def _read_one(file: str, number: int, lines: list[str], index: int, keys: Keys) -> int:
    """Add the container or the damaged line at `lines[index]`; return how many lines it took."""
    from sshart.keys import containers, damage

    taken = 1
    try:
        if containers.opens_container(lines[index]):
            end = containers.container_end(lines, index)
            if end is None:
                raise KeyFormatError("the key that starts here has no closing line")
            taken = end - index
            if contained := containers.read_container(lines[index:end]):
                keys.entries.append(KeyEntry(file, number, contained.key, contained.comment))
        elif fields := damage.salvage(lines[index]):
            prefix, key, comment = fields
            keys.entries.append(KeyEntry(file, number, key, comment, prefix))
    except KeyFormatError as error:
        if wrapped := damage.unwrapped(lines[index : index + damage.MAX_ROWS]):
            taken, (prefix, key, comment) = wrapped
            keys.entries.append(KeyEntry(file, number, key, comment, prefix))
        else:
            keys.problems.append(Problem(file, number, str(error), kind=error.cause))
    return taken


def _excuse_title(keys: Keys) -> None:
    """Mark the prose before a file's first key as harmless."""
    for index, problem in enumerate(keys.problems):
        if problem.line > keys.entries[0].line or problem.kind is not Cause.NO_KEY:
            break
        keys.problems[index] = problem._replace(cause="no key; taken as a title", harmless=True)


def only_key(items: Iterable[KeyEntry | Problem]) -> PublicKey:
    """Raises KeyFormatError unless there is one key, and no problem that matters."""
    keys = []
    for item in items:
        if isinstance(item, KeyEntry):
            keys.append(item.key)
        elif not item.harmless:
            raise KeyFormatError(item.kind, item.cause)
    if len(keys) != 1:
        raise KeyFormatError(f"expected one key, and found {len(keys)}")
    return keys[0]
