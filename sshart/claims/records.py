"""The grammar of named claims: known_hosts, rows, tables, and JSON or YAML.

A reader returns None if the text is not in its form at all. If the text starts in that form and
then leaves it, as a table with a footer does, the reader raises ProseFound.
"""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, TypeAlias

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.finding import search
from sshart.claims.plain import plain_text
from sshart.claims.vocabulary import (
    TYPE,
    WRAPPING,
    host_name,
    is_host_field,
    is_key_field,
    is_label,
    is_port_field,
    is_sentence,
    only_describes,
)
from sshart.keys.key import PublicKey
from sshart.keys.key_options import starts_with_option
from sshart.known_hosts.lines import REVOKED, Entry, parse_line
from sshart.known_hosts.names import (
    DEFAULT_PORT,
    as_address,
    is_host_name,
    is_literal,
    is_usual_field,
    lookup_name,
    split_name,
)
from sshart.text import with_plain_spaces

# Stands for a key in a line. Plain text has no NUL of its own.
KEY = "\0"
_NAME = r"!?(?:\[[\w*?.:%-]++\]:[0-9*?]++|[\w*?:][\w*?.:%-]*+)"
_HOSTS = re.compile(rf"\|1\|[\w+/=]++\|[\w+/=]++|{_NAME}(?:,{_NAME})*+")
# A row may be an item of a list, or stand in quotes.
_ROW = re.compile(rf"\s*+(?:[-*\u2022]\s++|[0-9]{{1,5}}[.)]\s++)?[\"'`*]*?({_HOSTS.pattern})(.*)")
# What ssh-keyscan and `ssh-keygen -F` print above their lines.
_BANNER = re.compile(r"# (?:\S+ SSH-[12]\.|Host \S+ found: line)")
_COMMENT = re.compile(r"\s*+(?:#|;|\$(?:ORIGIN|TTL)\b)")
_DELIMITERS = "|\t,;"
_MAX_DEPTH = 40
# As many as in "SSH host keys of the production fleet, 2027".
_MAX_TITLE_WORDS = 8
# An MD5 in base64. Searching each of a large document's short values would take most of the time.
_SHORTEST_FINGERPRINT = 22
_YAML_FIELD = re.compile(r"""^[ \t-]*+[\w"'\[][^\s]*:(?:\s|$)""", re.MULTILINE)


class Line(NamedTuple):
    """A line of the text, with KEY in the place of each key."""

    number: int
    text: str
    found: Sequence[Claimed | UnreadablePart]


class Records(NamedTuple):
    """The keys of a text in which each has a host."""

    found: list[Claimed | UnreadablePart]
    # Whether the text has anything else: a title, a comment, another column or field.
    has_extras: bool
    is_host_file: bool = False


class ProseFound(Exception):
    """A line does not fit the form in which its text began, so the text is prose."""

    def __init__(self, line: int) -> None:
        self.line = line


def _refuse_more_than_a_title(lines: Sequence[Line]) -> None:
    """Raise ProseFound unless these lines, which stand above the records, are at most a title.

    A title is one short line with no punctuation at its end, so `Our servers` is one, and `Please
    delete this line:` is not. Comments, labels and single words such as `hosts:` may come with it.
    """
    worded = [
        line
        for line in lines
        if re.search(r"\w\S*\s+\W*\w", line.text)
        and not (_COMMENT.match(line.text) or is_label(line.text))
    ]
    for position, line in enumerate(worded):
        is_long = len(line.text.split()) > _MAX_TITLE_WORDS
        if position > 0 or is_long or line.text.rstrip(WRAPPING).endswith(tuple(".,:;!?")):
            raise ProseFound(line.number)


def read_known_hosts(text: str) -> Records | None:
    """A sound known_hosts file, read as ssh reads it. CAs and revoked keys are not claimed."""
    entries, comments = [], set()
    for number, line in enumerate(with_plain_spaces(text).split("\n"), 1):
        entry = parse_line(line, "", number)
        if isinstance(entry, Entry) and _is_host_field(entry.hosts):
            entries.append(entry)
            comments.add(entry.comment)
        elif entry:
            return None
        elif isinstance(commented_out := parse_line(line.lstrip("# \t"), "", 0), Entry):
            comments.add(commented_out.comment)
        elif line.strip() and not (_BANNER.match(line) and " AAAA" not in line):
            comments.add(line)
    # A key in a comment has no host, and so may be any host's.
    if not entries or search(plain_text("\n".join(comments))):
        return None
    revoked = {entry.key.blob for entry in entries if entry.marker == REVOKED}
    pins = (entry for entry in entries if not entry.marker and entry.key.blob not in revoked)
    found: list[Claimed | UnreadablePart] = [
        Claimed.of(pin.key, _without_port_22(pin.hosts), pin.line) for pin in pins
    ]
    return Records(found, any(comments), True)


def _without_port_22(hosts: str) -> str:
    """Templates write `[web]:22`. ssh would not match that, but it plainly names web."""
    return re.sub(r"\[([^]*?]+)\]:22\b", r"\1", hosts) if "]:22" in hosts else hosts


def _is_host_field(hosts: str) -> bool:
    """ssh takes any first word for a host, also `Fingerprint:` or an option of authorized_keys."""
    if is_usual_field(hosts):
        return True
    if not _HOSTS.fullmatch(hosts) or (hosts.endswith(":") and not as_address(hosts)):
        return False
    return not starts_with_option(hosts) and not (is_literal(hosts) and is_key_field(hosts))


def read_rows(lines: Sequence[Line]) -> Records | None:
    """Read SSHFP records, PuTTY's entries, and lines of a host followed by its keys."""
    found: list[Claimed | UnreadablePart] = []
    has_extras = False
    for line in lines:
        if not line.found:
            if found and not _COMMENT.match(line.text) and not only_describes(line.text):
                raise ProseFound(line.number)
            has_extras |= not _BANNER.match(line.text) and bool(re.search(r"[\w#;]", line.text))
        elif row := _record_with_own_host(line) or _row(line):
            found += row.found
            has_extras |= row.has_extras
        elif found:
            raise ProseFound(line.number)
        else:
            return None
    _refuse_more_than_a_title(list(takewhile(lambda line: not line.found, lines)))
    is_host_file = all("." in each.hosts for line in lines for each in line.found)
    return Records(found, has_extras, is_host_file)


def _record_with_own_host(line: Line) -> Records | None:
    """Read an SSHFP record or an entry of PuTTY's, whose host the search has already found."""
    record, semicolon, _ = line.text.partition(";")
    if all(each.hosts for each in line.found) and only_describes(record):
        return Records(list(line.found), has_extras=bool(semicolon))
    return None


def _row(line: Line) -> Records | None:
    row = _ROW.fullmatch(line.text)
    if row is None or any(each.hosts for each in line.found):
        return None
    # In a row of CSV without a heading, the key's type may follow the host after a comma.
    names = [name for name in row[1].rstrip(":").split(",") if not re.fullmatch(TYPE, name, re.I)]
    names = [host_name(name) if is_host_name(name) and name[:1] != "!" else name for name in names]
    before, _, comment = row[2].rpartition(KEY)

    has_comment = not only_describes(comment)
    if not (names and all(names) and only_describes(before)) or starts_with_option(row[1]):
        return None
    if has_comment and not may_be_comment(comment, line.found[-1]):
        return None
    # `web,db KEY,KEY` and `web,db,KEY` do not give two names of one host.
    if len(names) > 1 and (len(line.found) > 1 or row[2][0] == ","):
        return None
    return Records([each._replace(hosts=",".join(names)) for each in line.found], has_comment)


def may_be_comment(text: str, after: Claimed | UnreadablePart) -> bool:
    """Whether these words may be the comment of a whole key, or of a line of `ssh-keygen -l`.

    Words after any other fingerprint make the line a sentence: `SHA256:... is the key of web2`.
    So do words that end with a full stop.
    """
    has_comments = (
        isinstance(after, UnreadablePart) or isinstance(after.value, PublicKey) or after.title
    )
    return bool(has_comments) and not is_sentence(f" {text}")


def read_table(lines: Sequence[Line]) -> Records | None:
    """CSV, TSV or Markdown, with a column for the host and one or more for keys."""
    first = next(index for index, line in enumerate(lines) if line.found)
    for delimiter in _DELIMITERS:
        for start in reversed(range(first) if delimiter in lines[first].text else ()):
            headings = _cells(lines[start].text.lstrip("# "), delimiter)
            if len(headings) > 1 and any(map(is_host_field, headings)):
                rows = [line for line in lines[start + 1 :] if re.search(rf"[\w{KEY}]", line.text)]
                _refuse_more_than_a_title(lines[:start])
                table = _table(headings, rows, delimiter)
                has_title = any(re.search(r"\w", line.text) for line in lines[:start])
                return table._replace(has_extras=table.has_extras or has_title)
    return None


def _table(headings: Sequence[str], rows: Sequence[Line], delimiter: str) -> Records:
    found: list[Claimed | UnreadablePart] = []
    has_extras = False
    for row in rows:
        cells = _cells(row.text, delimiter)
        if _COMMENT.match(row.text) and not row.found:
            has_extras = True
            continue
        if len(cells) != len(headings):
            raise ProseFound(row.number)
        fields = list(zip(headings, cells, strict=True))
        for heading, cell in fields:
            if KEY in cell and not (is_key_field(heading) and _is_only_keys(cell)):
                raise ProseFound(row.number)
            has_extras |= _is_extra(heading, cell)
        hosts = _hosts_of_record(fields)
        if row.found and not hosts:
            raise ProseFound(row.number)
        found += (each._replace(hosts=hosts or "") for each in row.found)
    return Records(found, has_extras)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip(WRAPPING) for cell in cells]


def _is_only_keys(value: str) -> bool:
    """Keys with their types, and perhaps the one-word comment of a .pub file."""
    before, _, comment = value.rpartition(KEY)
    return only_describes(before) and only_describes(re.sub(r"(?<!\S)[^\s@]++@\S+", "", comment))


def _is_extra(name: str, value: str) -> bool:
    is_known = KEY in value or is_host_field(name) or is_port_field(name)
    return not is_known and not only_describes(value)


def _hosts_of_record(fields: Iterable[tuple[str, str]], inherited: str = "") -> str | None:
    """The host field for a record's keys. None if the record names several hosts or ports.

    `inherited` is the name under which the record stands. It counts unless the record has its own.
    """
    names: list[str] = []
    ports: set[int] = set()
    for field, value in fields:
        if is_host_field(field):
            names += filter(None, map(host_name, value.split(",")))
        elif is_port_field(field) and re.fullmatch("[0-9]{1,5}", value):
            ports.add(int(value))
    addresses = {split_name(name)[0] for name in names if as_address(split_name(name)[0])}
    hosts = {split_name(name)[0] for name in names} - addresses
    if inherited and not hosts:
        names = [*inherited.split(","), *names]
    # A second name or address could be that of a jump host or a hypervisor. A host may have its
    # name with and without the domain, and one address of each family.
    longest, families = max(hosts, key=len, default=""), {":" in each for each in addresses}
    if hosts - {longest, longest.partition(".")[0]} or len(addresses) > len(families):
        return None
    if len(ports) > 1:
        return None
    port = min(ports, default=DEFAULT_PORT)
    with_port = (name if name.startswith("[") else lookup_name(name, port) for name in names)
    return ",".join(dict.fromkeys(with_port))


class _Fields(NamedTuple):
    """A mapping. Unlike a dict, it keeps a name that is given twice."""

    pairs: list[tuple[Any, Any]]


_Node: TypeAlias = _Fields | list[Any] | str | None


def read_document(text: str, lines: Sequence[Line]) -> Records | None:
    """Read JSON or YAML in which each key is a whole value.

    Either each key has a host, from a map of hosts or from its record's host field; or the text
    names no host at all, and is an API's answer. Then no key in the result has a host.
    """
    found = [each for line in lines for each in line.found]
    reader = _DocumentReader()
    try:
        owners = reader.owners(_parsed(text), "", depth=0)
    except (ValueError, RecursionError):
        return None
    # The values come in the order of the text. A key anywhere else, as in a comment, is left over.
    if len(owners) != len(found):
        return None
    needs_hosts = reader.has_host_field or any(owners)
    if None in owners or (needs_hosts and "" in owners):
        return None
    has_comments = any(re.search(r"(?:^|\s)#", line.text) for line in lines)
    owned = [each._replace(hosts=hosts or "") for each, hosts in zip(found, owners, strict=True)]
    return Records(owned, reader.has_extras or has_comments)


class _DocumentReader:
    """Walks the tree of a JSON or YAML text, and finds whose each key is."""

    def __init__(self) -> None:
        self.has_extras = False
        self.has_host_field = False

    def owners(
        self, node: _Node, hosts: str | None, depth: int, name: str = ""
    ) -> list[str | None]:
        """Return the host field of each key under the node, which itself is for `hosts`.

        It is empty for a key under no host, and None for a key that may be for anything.
        """
        if depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if isinstance(node, list):
            return [each for value in node for each in self.owners(value, hosts, depth + 1, name)]
        if isinstance(node, _Fields):
            return self._in_mapping(node, hosts, depth)
        value = node if isinstance(node, str) else str(node)
        if len(value) >= _SHORTEST_FINGERPRINT:
            plain = plain_text(f"{name} {value}" if is_key_field(name) else f"{name}: {value}")
            keys = [each for each in search(plain) if each.start > len(name)]
            value = marked(plain, keys)[len(name) + 2 :] if keys else value
        self.has_extras |= _is_extra(name, value)
        return [hosts if _is_only_keys(value) else None] * value.count(KEY)

    def _in_mapping(self, node: _Fields, inherited: str | None, depth: int) -> list[str | None]:
        strings = [(str(name), value) for name, value in node.pairs if isinstance(value, str)]
        is_record = any(is_host_field(name) and host_name(value) for name, value in strings)
        self.has_host_field |= is_record
        hosts = _hosts_of_record(strings, inherited or "") if is_record or inherited else inherited
        owners: list[str | None] = []
        for name, value in node.pairs:
            name = str(name)
            if is_key_field(name):
                owner = hosts
            elif is_record or (inherited and "." not in name):
                # Under a host, another word may mean anything: `{"web": {"old": KEY}}`.
                owner = None
            else:
                # A full name is a host's even under a group: `{"prod": {"web.example.org": KEY}}`.
                owner = host_name(name) or None
            owners += self.owners(value, owner, depth + 1, name)
        return owners


def marked(plain: str, found: Iterable[Placed]) -> str:
    """The text with KEY in the place of each of these, which are in order."""
    parts, done = [], 0
    for start, end, _ in found:
        parts += [plain[done:start], KEY]
        done = max(done, end)
    return "".join([*parts, plain[done:]])


def _parsed(text: str) -> _Node:
    """Raises ValueError unless the text is JSON or YAML. Every scalar stays a string."""
    text = text.removeprefix("\ufeff")
    try:
        node: _Node = json.loads(text, object_pairs_hook=_Fields, parse_int=str)
    except ValueError:
        if not _YAML_FIELD.search(text):
            raise
        import yaml

        try:
            return _tree(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        except yaml.YAMLError:
            raise ValueError("not YAML") from None
    return node


def _tree(events: Iterable[Any]) -> _Node:
    """Built from the parser's events, so that no alias is expanded and no tag is run."""
    import yaml

    open_nodes: list[list[Any]] = [[]]
    for event in events:
        if isinstance(event, yaml.AliasEvent) or len(open_nodes) > _MAX_DEPTH:
            raise ValueError("it has an alias, or is nested too deeply")
        if isinstance(event, yaml.ScalarEvent):
            open_nodes[-1].append(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([])
        elif isinstance(event, yaml.SequenceEndEvent):
            values = open_nodes.pop()
            open_nodes[-1].append(values)
        elif isinstance(event, yaml.MappingEndEvent):
            values = open_nodes.pop()
            open_nodes[-1].append(_Fields(list(zip(values[::2], values[1::2], strict=True))))
    return open_nodes[0]
