"""Reading the forms in which a text gives each key a host: known_hosts, rows, tables, JSON, YAML.

The keys have been found already, and the placeholder KEY stands for each in a Line. A key's host is
returned as a host field of known_hosts, such as `web,192.0.2.1`. "Extras" are any other words, such
as a title or a further column. They might mark a key as old, so a host must then have all of its
keys to match.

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
# One name or pattern of a host field, and then a whole field: a hashed name, or a list of names.
_NAME = r"!?(?:\[[\w*?.:%-]++\]:[0-9*?]++|[\w*?:][\w*?.:%-]*+)"
_HOSTS = re.compile(rf"\|1\|[\w+/=]++\|[\w+/=]++|{_NAME}(?:,{_NAME})*+")
# A host field and the rest of its line. A bullet, a number or quotes may stand before the field.
_ROW = re.compile(rf"\s*+(?:[-*\u2022]\s++|[0-9]{{1,5}}[.)]\s++)?[\"'`*]*?({_HOSTS.pattern})(.*)")
# What ssh-keyscan and `ssh-keygen -F` print above their lines.
_BANNER = re.compile(r"# (?:\S+ SSH-[12]\.|Host \S+ found: line)")
# A comment line, or a directive of a zone file.
_COMMENT = re.compile(r"\s*+(?:#|;|\$(?:ORIGIN|TTL)\b)")
_DELIMITERS = "|\t,;"
# JSON or YAML that is nested deeper counts as prose, so that `[[[[...` cannot exhaust the stack.
_MAX_DEPTH = 40
# As many as in "SSH host keys of the production fleet, 2027".
_MAX_TITLE_WORDS = 8
# The length of an MD5 in base64. Shorter values are not searched for keys, since in a large
# document that would take most of the time.
_SHORTEST_FINGERPRINT = 22
# A line such as `name: value`. A text without one is not handed to the YAML parser.
_YAML_FIELD = re.compile(r"""^[ \t-]*+[\w"'\[][^\s]*:(?:\s|$)""", re.MULTILINE)


class Line(NamedTuple):
    """A line of the text, with KEY in the place of each key, and what was `found` at each KEY."""

    number: int
    text: str
    found: Sequence[Claimed | UnreadablePart]


class Records(NamedTuple):
    """What a reader returns: a text's keys, each with its host if the text names hosts."""

    found: list[Claimed | UnreadablePart]
    # Whether the text has anything else: a title, a comment, another column or field.
    has_extras: bool
    # Whether it is known_hosts, SSHFP or PuTTY's cache, in which a name can only be a host's.
    is_host_file: bool = False


class ProseFound(Exception):
    """A line does not fit the form in which its text began, so the text is prose."""

    def __init__(self, line: int) -> None:
        """`line` is the number of the line that does not fit, which the user is told."""
        self.line = line


def _refuse_more_than_a_title(lines: Sequence[Line]) -> None:
    """Raise ProseFound unless these lines, which stand above the records, are at most a title.

    A title is one short line with no punctuation at its end, so `Our servers` is one, and `Please
    delete this line:` is not. Comments, labels and single words such as `hosts:` may come with it.
    """
    with_several_words = [
        line
        for line in lines
        if re.search(r"\w\S*\s+\W*\w", line.text)
        and not (_COMMENT.match(line.text) or is_label(line.text))
    ]
    for position, line in enumerate(with_several_words):
        is_long = len(line.text.split()) > _MAX_TITLE_WORDS
        # WRAPPING is the spaces, quotes and Markdown emphasis that may follow the punctuation.
        if position > 0 or is_long or line.text.rstrip(WRAPPING).endswith(tuple(".,:;!?")):
            raise ProseFound(line.number)


def read_known_hosts(text: str) -> Records | None:
    """Return the pinned keys of a known_hosts file, or None if the text is not a sound one.

    The lines are parsed as ssh parses them. CAs and revoked keys are left out, since they are not
    keys that a host is expected to have. Comments count as extras, except for ssh-keyscan's own.
    """
    entries, comments = [], set()
    for number, line in enumerate(with_plain_spaces(text).split("\n"), 1):
        entry = parse_line(line, "", number)
        if isinstance(entry, Entry) and _is_host_field(entry.hosts):
            entries.append(entry)
            comments.add(entry.comment)
        elif entry:
            # The line is damaged, or its first word is no host.
            return None
        elif isinstance(commented_out := parse_line(line.lstrip("# \t"), "", 0), Entry):
            comments.add(commented_out.comment)
        # A banner such as `# web:22 SSH-2.0-...` is ignored, unless a key is joined to it.
        elif line.strip() and not (_BANNER.match(line) and " AAAA" not in line):
            comments.add(line)
    # A key in a comment, as in `# web now has SHA256:...`, may be any host's. A whole line that is
    # commented out does not count as one: only its own comment was collected.
    if not entries or search(plain_text("\n".join(comments))):
        return None
    revoked = {entry.key.blob for entry in entries if entry.marker == REVOKED}
    pins = (entry for entry in entries if not entry.marker and entry.key.blob not in revoked)
    found: list[Claimed | UnreadablePart] = [
        Claimed.of(pin.key, _without_port_22(pin.hosts), pin.line) for pin in pins
    ]
    # Extras are words that might mark a key as old, so a host must then have all of its keys.
    return Records(found, has_extras=any(comments), is_host_file=True)


def _without_port_22(hosts: str) -> str:
    """Return the host field with each `[web]:22` changed to `web`.

    Templates write the port even if it is 22. ssh would not match that, but it plainly means web.
    """
    return re.sub(r"\[([^]*?]+)\]:22\b", r"\1", hosts) if "]:22" in hosts else hosts


def _is_host_field(hosts: str) -> bool:
    """Whether the first word of a line is plausible as the host field of a known_hosts line.

    ssh takes any first word for a host. But `Fingerprint: KEY`, `hostkey KEY` and authorized_keys'
    `cert-authority KEY` name none, and must not be read as known_hosts.
    """
    # One name with dots, or a hash, needs no further test.
    if is_usual_field(hosts):
        return True
    if not _HOSTS.fullmatch(hosts) or (hosts.endswith(":") and not as_address(hosts)):
        return False
    return not starts_with_option(hosts) and not (is_literal(hosts) and is_key_field(hosts))


def read_rows(lines: Sequence[Line]) -> Records | None:
    """Return the keys of a text made of `HOST KEY` rows, SSHFP records or PuTTY's entries.

    Returns None if the first line with a key is none of these. A title may stand above the rows,
    and comments among them. Any other line raises ProseFound, such as `Regards` after the last row.
    """
    found: list[Claimed | UnreadablePart] = []
    # Whether there are other words, such as a title or a comment, that might mark a key as old.
    has_extras = False
    for line in lines:
        if not line.found:
            # A line with only key types, sizes or punctuation, such as `---`, is allowed too.
            if found and not _COMMENT.match(line.text) and not only_describes(line.text):
                raise ProseFound(line.number)
            # The comments that ssh-keyscan and `ssh-keygen -F` print do not count.
            has_extras |= not _BANNER.match(line.text) and bool(re.search(r"[\w#;]", line.text))
        elif row := _record_with_own_host(line) or _row(line):
            found += row.found
            has_extras |= row.has_extras
        elif found:
            raise ProseFound(line.number)
        else:
            return None
    _refuse_more_than_a_title(list(takewhile(lambda line: not line.found, lines)))
    # In `lines`, only SSHFP records and PuTTY's entries have hosts. A dot rules out a mere label.
    is_host_file = all("." in each.hosts for line in lines for each in line.found)
    return Records(found, has_extras, is_host_file)


def _record_with_own_host(line: Line) -> Records | None:
    """Return the keys of a line that is an SSHFP record or an entry of PuTTY's, or else None.

    Their syntax names the host, so the search has already filled it in. A zone file's comment,
    after a semicolon, sets `has_extras`, since it might mark the key as old. Any other words make
    the line no record.
    """
    record, semicolon, _ = line.text.partition(";")
    # The record itself is a placeholder in the text, so only types and punctuation may be left.
    if all(each.hosts for each in line.found) and only_describes(record):
        return Records(list(line.found), has_extras=bool(semicolon))
    return None


def _row(line: Line) -> Records | None:
    """Return the keys of a `HOST KEY` row, each with that host, or None if the line is no such row.

    Only types, sizes and punctuation may stand between the host and its keys, as in
    `- web: ED25519 (256 bits) KEY`. A key's comment may follow. The result then has extras,
    which are words that might mark a key as old.
    """
    # Group 1 is the host field. Group 2 is the rest, with the placeholder KEY for each key.
    row = _ROW.fullmatch(line.text)
    if row is None or any(each.hosts for each in line.found):
        return None
    # In a row of CSV without a heading, the key's type may follow the host after a comma.
    names = [name for name in row[1].rstrip(":").split(",") if not re.fullmatch(TYPE, name, re.I)]
    names = [host_name(name) if is_host_name(name) and name[:1] != "!" else name for name in names]
    before, _, comment = row[2].rpartition(KEY)
    has_comment = not only_describes(comment)
    # An empty name was no host. Nor is an option of authorized_keys, as in `no-pty KEY`.
    if not (names and all(names) and only_describes(before)) or starts_with_option(row[1]):
        return None
    if has_comment and not may_be_comment(comment, line.found[-1]):
        return None
    # `web,db KEY,KEY` and `web,db,KEY` do not give two names of one host.
    if len(names) > 1 and (len(line.found) > 1 or row[2][0] == ","):
        return None
    return Records([each._replace(hosts=",".join(names)) for each in line.found], has_comment)


def may_be_comment(text: str, after: Claimed | UnreadablePart) -> bool:
    """Whether `text`, which follows the key `after` on its line, may be that key's comment.

    Only a whole key and a line of `ssh-keygen -l` have comments, and only the latter gives a
    fingerprint a title. Words after any other fingerprint make a sentence, as in
    `SHA256:... is the key of web2`. So do words that end with a full stop.
    """
    can_have_comment = (
        isinstance(after, UnreadablePart) or isinstance(after.value, PublicKey) or after.title
    )
    return bool(can_have_comment) and not is_sentence(f" {text}")


def read_table(lines: Sequence[Line]) -> Records | None:
    """Return the keys of a CSV, TSV or Markdown table, each with the host of its row.

    The heading is the nearest line above the first key that has a column such as `host`. Returns
    None if there is none. Raises ProseFound if more than a title stands above the heading, or a
    line below it is no row.
    """
    first_with_key = next(index for index, line in enumerate(lines) if line.found)
    for delimiter in _DELIMITERS:
        if delimiter not in lines[first_with_key].text:
            continue
        for start in reversed(range(first_with_key)):
            headings = _cells(lines[start].text.lstrip("# "), delimiter)
            if len(headings) > 1 and any(map(is_host_field, headings)):
                # This leaves out rules such as Markdown's `|---|---|`.
                rows = [line for line in lines[start + 1 :] if re.search(rf"[\w{KEY}]", line.text)]
                _refuse_more_than_a_title(lines[:start])
                table = _table(headings, rows, delimiter)
                has_title = any(re.search(r"\w", line.text) for line in lines[:start])
                # Extras are words that might mark a key as old, so a host must then have all its
                # keys.
                return table._replace(has_extras=table.has_extras or has_title)
    return None


def _table(headings: Sequence[str], rows: Sequence[Line], delimiter: str) -> Records:
    """Return the keys in a table's rows, each with the host that its row names.

    Raises ProseFound for a row with the wrong number of cells, or with keys and either no host or
    several. It is also raised for a key among other words, or under a heading such as `jump key`,
    which may mean another machine's.
    """
    found: list[Claimed | UnreadablePart] = []
    # Whether there is a comment or a further column, such as `status`, that might mark a key as
    # old. A host must then have all of its keys to match.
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
            # KEY is the placeholder that stands for each of `row.found` in the row's text.
            if KEY in cell and not (is_key_field(heading) and _is_only_keys(cell)):
                raise ProseFound(row.number)
            has_extras |= _is_extra(heading, cell)
        # This is empty if the row names no host, and None if it names several.
        hosts = _hosts_of_record(fields)
        if row.found and not hosts:
            raise ProseFound(row.number)
        found += (each._replace(hosts=hosts or "") for each in row.found)
    return Records(found, has_extras)


def _cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of a table's line, without quotes or Markdown's emphasis around them.

    The list is empty if the line cannot be parsed as CSV.
    """
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip(WRAPPING) for cell in cells]


def _is_only_keys(value: str) -> bool:
    """Whether a cell or a value has no words beside its keys, their types and their sizes.

    The usual comment of a .pub file, such as `root@web`, is allowed after the last key.
    """
    # KEY is the placeholder that stands for each key in the value.
    before, _, comment = value.rpartition(KEY)
    return only_describes(before) and only_describes(re.sub(r"(?<!\S)[^\s@]++@\S+", "", comment))


def _is_extra(name: str, value: str) -> bool:
    """Whether a field says anything beyond a key, a host, a port, or a key's type, hash or size.

    `status: active` does. sshart does not read its meaning, but such a field might mark a key as
    old.
    """
    # KEY is the placeholder that stands for each key in the value.
    is_known = KEY in value or is_host_field(name) or is_port_field(name)
    return not is_known and not only_describes(value)


def _hosts_of_record(fields: Iterable[tuple[str, str]], inherited: str = "") -> str | None:
    """Return the host field for the keys of one table row or one mapping, from its named values.

    `host: web`, `ip: 192.0.2.1` and `port: 2222` give `[web]:2222,[192.0.2.1]:2222`. The result is
    empty if no host is named, and None if several hosts or ports are.

    `inherited` is the name under which the record stands, as `web` in `{"web": {"key": ...}}`. It
    counts unless the record has a host name of its own.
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
    full_name = max(hosts, key=len, default="")
    other_names = hosts - {full_name, full_name.partition(".")[0]}
    families = {"IPv6" if ":" in address else "IPv4" for address in addresses}
    if other_names or len(addresses) > len(families) or len(ports) > 1:
        return None
    port = min(ports, default=DEFAULT_PORT)
    with_port = (name if name.startswith("[") else lookup_name(name, port) for name in names)
    return ",".join(dict.fromkeys(with_port))


class _Fields(NamedTuple):
    """A mapping of JSON or YAML. Unlike a dict, it keeps both values of a name that comes twice."""

    pairs: list[tuple[Any, Any]]


_Node: TypeAlias = _Fields | list[Any] | str | None


def read_document(text: str, lines: Sequence[Line]) -> Records | None:
    """Return the keys of a JSON or YAML text in which each key is a whole value, or else None.

    Either every key gets a host, from a map of hosts or from a field such as `hostname` beside it.
    Or the text names no host at all, and is an API's answer. A mixture of the two gives None.
    """
    found = [each for line in lines for each in line.found]
    reader = _DocumentReader()
    try:
        owners = reader.owners(_parsed(text), "", depth=0)
    except (ValueError, RecursionError):
        return None
    # `owners` and `found` are both in the order of the text. `found` is longer if a key stands
    # outside the values, as in a comment.
    if len(owners) != len(found):
        return None
    # An owner is a host field, "" for a key under no host, or None if the key might be anyone's.
    needs_hosts = reader.has_host_field or any(owners)
    if None in owners or (needs_hosts and "" in owners):
        return None
    has_comments = any(re.search(r"(?:^|\s)#", line.text) for line in lines)
    owned = [each._replace(hosts=hosts or "") for each, hosts in zip(found, owners, strict=True)]
    # Other fields and comments might mark a key as old, so a host must then have all of its keys.
    return Records(owned, reader.has_extras or has_comments)


class _DocumentReader:
    """Walks the tree of a JSON or YAML text, and finds whose each key is."""

    def __init__(self) -> None:
        """Clear the two flags that a walk over the tree sets, and that read_document then reads."""
        # Whether some value is neither a key, a host nor a port, such as `"site": "Berlin"`.
        self.has_extras = False
        # Whether some mapping names a host in a field such as `hostname`.
        self.has_host_field = False

    def owners(
        self, node: _Node, hosts: str | None, depth: int, name: str = ""
    ) -> list[str | None]:
        """Return the owner of each key under a node of the tree, in the order of the text.

        An owner is a host field, or "" if the key stands under no host, or None if the key might be
        anyone's, as in `"note": "web2 has KEY"`. `hosts` is the owner that the node's place gives
        it, and `name` is the field whose value it is. Raises ValueError if the tree is too deep.
        """
        if depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if isinstance(node, list):
            return [each for value in node for each in self.owners(value, hosts, depth + 1, name)]
        if isinstance(node, _Fields):
            return self._in_mapping(node, hosts, depth)
        value = node if isinstance(node, str) else str(node)
        if len(value) >= _SHORTEST_FINGERPRINT:
            # The name is searched too, as it may be the label that makes a digest a fingerprint.
            # It must not become part of the key, as in `sha256: BASE64` or `web SSHFP 4 2 HEX`.
            plain = plain_text(f"{name} {value}" if is_key_field(name) else f"{name}: {value}")
            keys = [each for each in search(plain) if each.start > len(name)]
            if keys:
                # Drop the name, the line break that plain_text put before it, and one character
                # after it. That leaves the value, at most with a space before it.
                value = marked(plain, keys)[len(name) + 2 :]
        # Note any other field, such as `status: active`, since it might mark a key as old.
        self.has_extras |= _is_extra(name, value)
        owner = hosts if _is_only_keys(value) else None
        # `marked` has put the placeholder KEY in the place of each key.
        return [owner] * value.count(KEY)

    def _in_mapping(self, node: _Fields, inherited: str | None, depth: int) -> list[str | None]:
        """Return the owner of each key under a mapping: a host field, "" for none, None for unsure.

        `inherited` is the owner of the mapping itself. A field such as `key` belongs to the host
        that the mapping names, as in `{"host": "web", "key": KEY}`, or else to the inherited one.
        In a mapping that names no host, another field's name may itself be the host:
        `{"web": KEY}`.
        """
        strings = [(str(name), value) for name, value in node.pairs if isinstance(value, str)]
        is_record = any(is_host_field(name) and host_name(value) for name, value in strings)
        self.has_host_field |= is_record
        hosts = inherited
        if is_record or inherited:
            hosts = _hosts_of_record(strings, inherited or "")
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
    """Return the text with the placeholder KEY in the place of each span, given in order."""
    parts, done = [], 0
    for start, end, _ in found:
        parts += [plain[done:start], KEY]
        done = max(done, end)
    return "".join([*parts, plain[done:]])


def _parsed(text: str) -> _Node:
    """Return the tree of a JSON or YAML text, or raise ValueError if it is neither.

    Integers stay strings, so that a port is read alike in JSON, in YAML and in a table.
    """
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
    """Return the tree of a YAML text, built from its parser's events. Every scalar is a string.

    A YAML loader is avoided so that no tag is run and no alias is expanded. Raises ValueError for
    an alias, which could give one key to a second host, and for very deep nesting.
    """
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
