"""The text of a known_hosts file after pinning a host's keys."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sshart.keys.damage import KEY_START
from sshart.keys.key import PublicKey
from sshart.known_hosts.index import HostIndex
from sshart.known_hosts.lines import Entry, parse_lines, split_lines
from sshart.known_hosts.names import HashedName, Patterns, is_hashed, is_literal
from sshart.text import ascii_lower


class Pinned(NamedTuple):
    text: str
    added: list[PublicKey]
    # The entries, as they were, that lost the host's name.
    removed: list[Entry]
    # Wildcard lines that still give the host a key which is gone.
    lingering: list[Entry]


def pin_keys(
    text: str,
    file: str,
    name: str,
    keys: Sequence[PublicKey],
    is_gone: Callable[[PublicKey], bool],
    hash_name: bool,
) -> Pinned:
    """Add the keys under `name`, and take `name` off the keys that are gone from the server."""
    lines = split_lines(text)
    index = HostIndex(record for record in parse_lines(text, file) if isinstance(record, Entry))
    current = [entry for entry in index.lookup(name) if not entry.marker]
    gone = [entry for entry in current if is_gone(entry.key)]
    removed = [entry for entry in gone if is_literal(entry.hosts)]
    for entry in removed:
        lines[entry.line - 1] = _without_name(lines[entry.line - 1], entry, name)
    added = [key for key in keys if all(entry.key != key for entry in current)]
    hash_name = hash_name or any(is_hashed(entry.hosts) for entry in index.entries)
    new_lines = [f"{HashedName.of(name) if hash_name else name} {key}" for key in added]
    lingering = [entry for entry in gone if not is_literal(entry.hosts)]
    return Pinned(_append_lines("".join(lines), new_lines), added, removed, lingering)


def _without_name(line: str, entry: Entry, name: str) -> str:
    others = ",".join(
        host for host in entry.hosts.split(",") if ascii_lower(host) != ascii_lower(name)
    )
    if is_hashed(entry.hosts) or not Patterns.parse(others).wanted:
        # A lost newline may have left another host's entry in the comment.
        return f"# {line}" if KEY_START.search(entry.comment) else ""
    # A name like `#x` or `@x` would turn into a comment or a marker at the start of the line.
    return line.replace(entry.hosts, "," + others if others[0] in "#@|" else others, 1)


def _append_lines(text: str, lines: Sequence[str]) -> str:
    """The text with more lines, which end as the file's own do."""
    ending = "\r\n" if text.endswith("\r\n") else "\n"
    if lines and text and not text.endswith("\n"):
        text += ending
    return text + "".join(line + ending for line in lines)
