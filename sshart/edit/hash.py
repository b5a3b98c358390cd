"""`hosts hash`: giving each plain name a hashed line of its own, as `ssh-keygen -H` does."""

import os
from collections.abc import Callable
from functools import cache

from sshart.edit.session import EditSession
from sshart.keys.damage import KEY_START
from sshart.known_hosts.document import Document, plain_line
from sshart.known_hosts.draft import with_hosts
from sshart.known_hosts.lines import Entry, parse_line, split_end, split_lines
from sshart.known_hosts.names import (
    HashedName,
    Patterns,
    is_hashed,
    is_literal,
    why_it_never_matches,
)
from sshart.system.files import read_blocks
from sshart.text import plural

_RULE = "hash"


def draft_hash(session: EditSession) -> None:
    """Draft a hashed line for each plain name in the user's files, and note what stays readable.

    No aim is stated, so the edit's check refuses it if any host would gain or lose trust.
    """
    session.refuse_unfit_named_files()
    for draft in dict.fromkeys(map(session.draft, session.inputs.all_files.own)):
        document = draft.original
        # The count starts with the lines that ssh cannot read.
        not_hashed = len(document.skipped)
        for entry in document.entries:
            if names := _names_to_hash(entry):
                line = document.line(entry.line)
                lines = [with_hosts(line, entry, session.hash(name)) for name in names]
                draft.replace(entry.line, lines, _RULE)
            elif not is_hashed(entry.hosts):
                not_hashed += 1
        if not_hashed:
            lines_left = f"{plural(not_hashed, 'line')} with a pattern, a marker or a fault"
            session.report.notes.append(f"{document.name}: not hashed: {lines_left}")
        # ssh and ssh-keygen leave this copy whenever they rewrite the file.
        ssh_copy = f"{document.name}.old"
        if os.path.isfile(ssh_copy) and shows_names(ssh_copy):
            session.report.notes.append(
                f"ssh's own backup, {ssh_copy}, still shows names; delete it"
            )


def _names_to_hash(entry: Entry) -> list[str]:
    """Return the names on the entry's line, or none if hashing would change or hide something.

    A hash stands for exactly one name, so it cannot replace a wildcard or a negation. A line with
    a fault stays readable, so that its owner can mend it.
    """
    if entry.marker or is_hashed(entry.hosts) or not is_literal(entry.hosts) or "!" in entry.hosts:
        return []
    names = list(dict.fromkeys(Patterns.parse(entry.hosts).wanted))
    # After a lost newline, the next host's name and key are in this line's comment.
    has_joined_entry = entry.comment and KEY_START.search(entry.comment)
    return [] if has_joined_entry or any(map(why_it_never_matches, names)) else names


def shows_names(copy: str) -> bool:
    """Whether the backup file at the path `copy` has a host name that hashing would hide.

    A backup may be large or badly encoded, so it is read in blocks, with its encoding mended, and
    only as far as the first such name.
    """
    texts = (block.text.replace("\r", "\n") for block in read_blocks(copy, raw=True))
    lines = (plain_line(line) for text in texts for line in split_lines(text))
    entries = (parse_line(line, copy, 0) for line in lines if not is_hashed(line))
    return any(isinstance(entry, Entry) and _names_to_hash(entry) for entry in entries)


def backup_hasher() -> Callable[[str], str]:
    """Return a function that hashes the names in a backup's text.

    A file's backups share most of their lines, so the function hashes each line only once.
    `hash_backups` applies it to each backup, which would otherwise still show the names.
    """
    hashed_line = cache(_hashed_line)

    def hashed_text(text: str) -> str:
        # The backup from before `audit --fix` may be in UTF-16.
        return "".join(map(hashed_line, Document("", text).as_meant.lines))

    return hashed_text


def _hashed_line(line: str) -> str:
    """Return a backup's line as one hashed line for each name, or unchanged if it cannot be hashed.

    The line's own ending is kept.
    """
    entry = parse_line(line, "", 0)
    if not isinstance(entry, Entry) or not (names := _names_to_hash(entry)):
        return line
    text, end = split_end(line)
    lines = [with_hosts(text, entry, str(HashedName.of(name))) for name in names]
    return (end or "\n").join(lines) + end
