"""The results of `hosts list` and `hosts diff`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice

from sshart.fingerprint import digest_all, spell_all
from sshart.known_hosts.hashed_names import HOW_TO_NAME
from sshart.known_hosts.lines import Entry, Skipped
from sshart.known_hosts.names import is_hashed
from sshart.operations.hosts_view import HostChange, HostDiff, HostTable
from sshart.report.comparison import keys_side_by_side
from sshart.report.json_output import Json, document, keys_json, unicode
from sshart.report.terminal import Message, Paint, Row, as_text, lay_out, nested
from sshart.text import plural

# A longer name pushes its own row out, and not every row.
_WIDEST_NAME = 60
_WIDEST_KEYS = 80
_UNNAMED = "(hashed name)"


def table_text(table: HostTable, paint: Paint) -> str:
    """One row a host for a pipe. A terminal gets each key on a row of its own, under its host."""
    keys = _describe([entry for host in table.hosts for entry in host.entries])
    rows = _stacked(table, keys, paint) if paint.is_terminal else _columns(table, keys, paint)
    unnamed = sum(is_hashed(host.name) for host in table.hosts)
    total = plural(len(table.hosts) - unnamed, "host")
    if unnamed:
        total += f", and {plural(unnamed, 'hashed name')}; {HOW_TO_NAME}"
    return (as_text(rows) if table.hosts else "") + lay_out([Message(total)], paint)


def _columns(table: HostTable, keys: Iterator[str], paint: Paint) -> list[str]:
    rows = [("HOST", "KEYS", "PLACES")]
    for host in table.hosts:
        described = dict.fromkeys(islice(keys, len(host.entries)))
        rows.append((_name(host.name), ", ".join(described), _places(host.entries)))
    first = max(len(name) for name, _, _ in rows if len(name) <= _WIDEST_NAME)
    second = max(len(text) for _, text, _ in rows if len(text) <= _WIDEST_KEYS)
    lines = [paint(f"{name:{first}}  {text:{second}}  {places}") for name, text, places in rows]
    return [paint(lines[0], "strong"), *lines[1:]]


def _stacked(table: HostTable, keys: Iterator[str], paint: Paint) -> list[str]:
    files = {entry.file for host in table.hosts for entry in host.entries}
    rows = [paint(f"in {file}:") for file in files] if len(files) == 1 else []
    for host in table.hosts:
        rows.append(paint(_name(host.name), "strong"))
        for entry in host.entries:
            place = f"line {entry.line}" if len(files) == 1 else entry.place
            rows += lay_out(nested([Message(paint(f"{next(keys)} ({place})"))]), paint).splitlines()
    return rows


def table_json(table: HostTable) -> str:
    """The JSON of `hosts list`."""
    keys = _entries_json([entry for host in table.hosts for entry in host.entries])
    hosts = [
        {**_name_json(host.name), "keys": [next(keys) for _ in host.entries]}
        for host in table.hosts
    ]
    return document(hosts=hosts, problems=_problems_json(table.skipped))


def diff_text(diff: HostDiff, paint: Paint, *, art: bool) -> str:
    """Each host that differs, with pictures of a key and the one that replaced it."""
    lines: list[Row] = []
    last_heading = ""
    for change in sorted(diff.changes, key=_kind_if_unnamed):
        role = {"added": "added", "removed": "removed"}.get(change.change, "warning")
        heading = f"{paint(_name(change.name), 'strong')}: {paint(change.change, role)}"
        # On a terminal, hashes without a name share a heading, since nothing tells them apart.
        if heading != last_heading or not paint.is_terminal:
            lines.append(heading)
        last_heading = heading
        for sign, role, entries in (("-", "removed", change.removed), ("+", "added", change.added)):
            described = zip(_describe(entries), entries, strict=True)
            lines += nested(
                Message(paint(f"{sign} {text} ({e.place})", role)) for text, e in described
            )
        if not art:
            continue
        for old, new in _replacements(change):
            lines += nested(
                keys_side_by_side(("old", old.key), ("new", new.key), "sha256", paint)[2:]
            )
    counts = Counter(change.change for change in diff.changes)
    total = ", ".join(
        f"{counts[kind]:,} {kind}" for kind in ("changed", "added", "removed") if counts[kind]
    )
    lines.append(
        f"{plural(len(diff.changes), 'host')}: {total}" if total else paint("no difference", "good")
    )
    if any(is_hashed(change.name) for change in diff.changes):
        lines.append(Message(f"two hashes of one name differ; {HOW_TO_NAME}"))
    return lay_out(lines, paint)


def diff_json(diff: HostDiff) -> str:
    """The JSON of `hosts diff`."""
    keys = _entries_json(
        [e for change in diff.changes for e in chain(change.removed, change.added)]
    )
    hosts = [
        {
            **_name_json(change.name),
            "change": change.change,
            "removed": [next(keys) for _ in change.removed],
            "added": [next(keys) for _ in change.added],
        }
        for change in diff.changes
    ]
    return document(hosts=hosts, problems=_problems_json(diff.skipped))


def _kind_if_unnamed(change: HostChange) -> str:
    return change.change if is_hashed(change.name) else ""


def _replacements(change: HostChange) -> list[tuple[Entry, Entry]]:
    """Each key with the one of its type that took its place; failing that, any two."""
    added = {(entry.marker, entry.key.type): entry for entry in change.added}
    pairs = [
        (old, added[kind])
        for old in change.removed
        if (kind := (old.marker, old.key.type)) in added
    ]
    return pairs or list(zip(change.removed, change.added[:1], strict=False))


def _name(name: str) -> str:
    return _UNNAMED if is_hashed(name) else name


def _name_json(name: str) -> Json:
    return {"name": unicode(name), "named": not is_hashed(name)}


def _describe(entries: Sequence[Entry]) -> Iterator[str]:
    spelt = spell_all(digest_all([entry.key.blob for entry in entries], "sha256"), "sha256")
    for entry, fingerprint in zip(entries, spelt, strict=True):
        yield f"{entry.marker} {entry.key.label} {fingerprint}".lstrip()


def _places(entries: Sequence[Entry]) -> str:
    if len(entries) == 1:
        return entries[0].place
    files = groupby(entries, lambda entry: entry.file)
    return " ".join(f"{file}:{','.join(str(entry.line) for entry in some)}" for file, some in files)


def _entries_json(entries: Sequence[Entry]) -> Iterator[Json]:
    for entry, key in zip(entries, keys_json([entry.key for entry in entries]), strict=True):
        place = {"file": unicode(entry.file), "line": entry.line}
        yield {**place, "marker": entry.marker or None, "hashed": is_hashed(entry.hosts), **key}


def _problems_json(skipped: Sequence[Skipped]) -> list[Json]:
    return [{"file": unicode(s.file), "line": s.line, "cause": unicode(s.reason)} for s in skipped]
