"""From the text of any key file to entries: each line or container gives a key or a problem."""

from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.key import PublicKey, from_fields
from sshart.keys.lines import parse_line
from sshart.text import Block


class KeyEntry(NamedTuple):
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
    entries: list[KeyEntry]
    problems: list[Problem]

    def in_order(self) -> list[KeyEntry | Problem]:
        found: list[KeyEntry | Problem] = [*self.entries, *self.problems]
        return sorted(found, key=lambda item: item.line) if self.problems else found


def parse_keys(text: str, *, exact: bool = False, file: str = "(text)") -> Keys:
    """Every key in the text. With `exact`, only those that `ssh-keygen -l` lists."""
    return parse_block(Block(file, 1, text), exact)


def parse_block(block: Block, exact: bool) -> Keys:
    file, first_line, text = block
    keys = Keys([], [])
    add = keys.entries.append
    lines = text.split("\n")
    resume = 0
    for number, line in enumerate(lines, first_line):
        if number < resume:
            continue
        try:
            fields = parse_line(line)
        except KeyFormatError:
            fields = None
        if fields is not None:
            prefix, key, comment = fields
            add(from_fields(KeyEntry, (file, number, key, comment, prefix)))
        elif line and not exact and line[0] != "#":
            resume = number + _read_passed_over(file, number, lines, number - first_line, keys)
    if first_line == 1 and keys.entries:
        _excuse_title(keys)
    return keys


def _read_passed_over(file: str, number: int, lines: list[str], index: int, keys: Keys) -> int:
    """Add what ssh-keygen would pass over at `lines[index]`; return how many lines it took."""
    # Most files have no such line, and need not pay for these imports.
    from sshart.keys import containers, damage

    if not containers.is_flattened(lines[index]):
        return _read_one(file, number, lines, index, keys)
    lines, resume, found = containers.unflattened(lines[index]), 0, Keys(keys.entries, [])
    for index, line in enumerate(lines):
        # Whatever else is on the line, such as a variable's name, is no concern of ours.
        if index >= resume and (containers.opens_container(line) or damage.KEY_START.search(line)):
            resume = index + _read_one(file, number, lines, index, found)
    for problem in found.problems:
        if problem.kind is Cause.DAMAGED:
            cause = f"{Cause.FLATTENED.value}, and what is left cannot be read"
            problem = problem._replace(cause=cause, kind=Cause.FLATTENED)
        keys.problems.append(problem)
    return 1


def _read_one(file: str, number: int, lines: list[str], index: int, keys: Keys) -> int:
    from sshart.keys import containers, damage

    taken = 1
    try:
        if containers.opens_container(lines[index]):
            end = containers.container_end(lines, index)
            if end is None:
                raise KeyFormatError("the key that starts here has no closing line")
            taken = end - index
            if contained := containers.read_container(lines[index:end]):
                keys.entries.append(KeyEntry(file, number, *contained))
        elif fields := damage.salvage(lines[index]):
            prefix, key, comment = fields
            keys.entries.append(KeyEntry(file, number, key, comment, prefix))
    except KeyFormatError as error:
        keys.problems.append(Problem(file, number, str(error), kind=error.cause))
    return taken


def _excuse_title(keys: Keys) -> None:
    for index, problem in enumerate(keys.problems):
        if problem.line > keys.entries[0].line or problem.kind is not Cause.NO_KEY:
            break
        keys.problems[index] = problem._replace(cause="no key; taken as a title", harmless=True)


def parse_key(text: str) -> PublicKey:
    """The one key in the text, in any format."""
    entries, problems = parse_keys(text)
    for problem in problems:
        if not problem.harmless:
            raise KeyFormatError(problem.kind, problem.cause)
    if len(entries) != 1:
        raise KeyFormatError(f"expected one key, and found {len(entries)}")
    return entries[0].key
