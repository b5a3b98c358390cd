"""`hosts hash`: giving each plain name a hashed line of its own, as `ssh-keygen -H` does."""

from sshart.edit.session import EditSession
from sshart.keys.damage import KEY_START
from sshart.known_hosts.document import plain_line
from sshart.known_hosts.draft import with_hosts
from sshart.known_hosts.lines import Entry, parse_line, split_lines
from sshart.known_hosts.names import is_hashed, is_literal, why_never
from sshart.system.files import read_blocks
from sshart.text import plural

_RULE = "hash"


def draft_hash(session: EditSession) -> None:
    """Hash the plain names in the user's files. The aim is empty: no trust may move."""
    session.require_named_files()
    for draft in dict.fromkeys(map(session.draft, session.all_files.own)):
        document, left = draft.original, len(draft.original.skipped)
        known = session.known([document.name])
        for entry in document.entries:
            if is_hashed(entry.hosts):
                continue
            names = known.names(entry)
            if names and _can_be_hashed(entry) and not any(map(why_never, names)):
                line = document.line(entry.line)
                lines = [with_hosts(line, entry, session.hash(name)) for name in names]
                draft.replace(entry.line, lines, _RULE)
            else:
                left += 1
        if left:
            lines_left = f"{plural(left, 'line')} with a pattern, a marker or a fault"
            session.notes.append(f"{document.name}: not hashed: {lines_left}")


def _can_be_hashed(entry: Entry) -> bool:
    has_joined_entry = entry.comment and KEY_START.search(entry.comment)
    is_plain = is_literal(entry.hosts) and "!" not in entry.hosts and not entry.marker
    return is_plain and not has_joined_entry


def shows_names(copy: str) -> bool:
    """Whether a backup has a name that hashing would hide. The first such line settles it."""
    texts = (block.text.replace("\r", "\n") for block in read_blocks(copy, raw=True))
    lines = (plain_line(line) for text in texts for line in split_lines(text))
    entries = (parse_line(line, copy, 0) for line in lines if not is_hashed(line))
    return any(
        isinstance(entry, Entry) and not is_hashed(entry.hosts) and _can_be_hashed(entry)
        for entry in entries
    )
