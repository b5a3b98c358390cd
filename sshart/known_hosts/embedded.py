"""Finding a known_hosts or authorized_keys file that is a value in YAML, JSON or a .env file.

The audit then checks the value as the file that it will become.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from sshart.keys.damage import KEY_START, KEYSCAN_COMMENT, TYPE_FIELD
from sshart.text import with_plain_spaces

_USES = "(?:known[_-]?hosts|authorized[_-]?keys)2?"
# A name that ends in one of those: `knownHosts`, `SSH_KNOWN_HOSTS`, `/root/.ssh/authorized_keys`.
_NAMED_FOR_A_USE = re.compile(rf"(?i){_USES}(?:\.txt)?\Z")
# `NAME=value` in a .env file, a script or a Dockerfile. A quoted value may span lines.
_VARIABLE = re.compile(
    r"""^(?:export[ ]|ENV[ ]|ARG[ ])?(\w++)=("(?:\\.|[^"\\])*+"|'[^']*+'|[^"'\r\n]*+(?=\r?$))""",
    re.MULTILINE,
)
# A name, the | or > that opens a block, and the lines that are indented further.
_YAML_BLOCK = re.compile(
    rf"^([ \t]*+)([\w.-]*{_USES}):[^\S\n]+[|>][-+]?[ \r]*(?:\n(?:\1[ \t].*|\r?$))*",
    re.MULTILINE | re.IGNORECASE,
)
# The start of a placeholder: `{{`, `{%`, `${`, `$(`, `$NAME` or `<%`.
_TEMPLATE = re.compile(r"\{[{%]|\$[{(A-Za-z]|<%")
# In authorized_keys, `command="run $SSH_ORIGINAL_COMMAND"` has a variable for the shell that sshd
# starts. That is no sign of a template.
_FORCED_COMMAND = re.compile(r'command="(?:\\"|[^"\n])*+"')
# How sops and ansible-vault begin a value.
_ENCRYPTED = ("ENC[", "$ANSIBLE_VAULT;")
# How gzip's output begins in base64.
_COMPRESSED = "H4sI"
_ANSIBLE_TASKS = ("known_hosts", "ansible.builtin.known_hosts")
# Deeper nesting is not read. Without its C library, PyYAML takes many seconds on `known_hosts: `
# followed by 50,000 `[`.
_MAX_DEPTH = 100


class ValueForm(Enum):
    """The form in which a value holds the text of its file."""

    PLAIN = auto()
    BASE64 = auto()
    ENCRYPTED = auto()
    # The value is a block that the YAML parser rejects, such as one indented with tabs.
    MALFORMED = auto()


# By a Kubernetes object's `kind` and section, the form of the values there. Each is the content of
# a file, so it is audited even if it has no key.
_KUBERNETES_SECTIONS = {
    ("ConfigMap", "data"): ValueForm.PLAIN,
    ("ConfigMap", "binaryData"): ValueForm.BASE64,
    ("Secret", "stringData"): ValueForm.PLAIN,
    ("Secret", "data"): ValueForm.BASE64,
    # A SealedSecret has this in its `spec`, which has no kind.
    ("", "encryptedData"): ValueForm.ENCRYPTED,
}


class EmbeddedFile(NamedTuple):
    """A value that is to be used as known_hosts or as authorized_keys."""

    # `known_hosts` or `authorized_keys`.
    use: str
    text: str
    form: ValueForm
    # The offsets of the value in the outer text.
    start: int
    end: int
    # Whether it is a YAML `|` block, whose lines are the outer text's from the next line on.
    is_block: bool


@dataclass
class _Collection:
    """A YAML mapping or list, as far as the parser has read it."""

    # The YAML key whose value this is. An item of a list has the list's name.
    name: str = ""
    parent: "_Collection | None" = None
    is_mapping: bool = False
    # In a mapping, the YAML key that has been read and whose value comes next.
    pending_name: str | None = None
    # The scalar values in it, by name.
    scalars: dict[str, str] = field(default_factory=dict)


class _NamedValue(NamedTuple):
    """A YAML scalar or a variable, with its name and its offsets in the outer text."""

    name: str
    text: str
    start: int
    end: int
    is_block: bool = False
    # The YAML mapping or list that has the value. None for a variable or a malformed block.
    within: _Collection | None = None
    is_malformed: bool = False


def embedded_files(text: str) -> Iterator[EmbeddedFile]:
    """Yield each value in the text that is a known_hosts or authorized_keys file, in order.

    Such a value is known by its name, as in `known_hosts: |` or `SSH_KNOWN_HOSTS="web KEY"`. One
    that is only a path, a reference to a secret or a template is left out.
    """
    if not re.search(_USES, text, re.IGNORECASE):
        return
    for value in _values(text):
        # The destination is the value's own name, or the path that cloud-init or Ansible writes it
        # to.
        use = _NAMED_FOR_A_USE.search(_destination(value))
        if use and (form := _form_of(value)):
            name = "known_hosts" if use[0].lower().startswith("known") else "authorized_keys"
            yield EmbeddedFile(name, value.text, form, value.start, value.end, value.is_block)


def _values(text: str) -> list[_NamedValue]:
    """Return the text's named values, from the first way of reading it that finds any.

    The text is read as YAML or JSON, which counts only if some value is named for a key file: a
    .env file may parse as YAML too. Failing that, single YAML blocks are looked for, and then
    `NAME=value` variables.
    """
    values = _yaml_values(text)
    if any(_NAMED_FOR_A_USE.search(_destination(value)) for value in values):
        return values
    return list(_yaml_blocks(text)) or list(_variables(text))


def _yaml_blocks(text: str) -> Iterator[_NamedValue]:
    """Yield the value of each block such as `known_hosts: |`, parsing each block by itself.

    This is for a text that is not YAML as a whole, such as a Helm template or a Markdown page. A
    block that cannot be parsed is marked as malformed, so that the audit reports it.
    """
    for block in _YAML_BLOCK.finditer(text):
        start = block.start()
        if values := _yaml_values(block[0]):
            yield values[0]._replace(start=start + values[0].start, end=start + values[0].end)
        else:
            yield _NamedValue(block[2], block[0], *block.span(), is_malformed=True)


def _destination(value: _NamedValue) -> str:
    """Return the name that tells which file a value will become. Usually that is its own name.

    cloud-init and Ansible give the name beside the value, so these two give `.ssh/known_hosts` and
    `known_hosts`:

        {content: VALUE, dest: .ssh/known_hosts}
        known_hosts: {name: web, key: VALUE}
    """
    if record := value.within:
        if value.name == "content":
            return record.scalars.get("path") or record.scalars.get("dest", "")
        # In Ansible's task, `known_hosts:` has one mapping. If it has a list of mappings, it is
        # some role's own variable, whose `key` need not be a known_hosts line.
        is_task = record.name in _ANSIBLE_TASKS and record.parent and record.parent.is_mapping
        if is_task and value.name == "key" and "name" in record.scalars:
            return record.name
    return value.name


def _form_of(value: _NamedValue) -> ValueForm | None:
    """Return the form in which a value holds its key file, or None if it holds no file.

    The value is already known to have a name such as `known_hosts`. It may still be a template,
    `{{ hosts }}`, or a path, `/etc/ssh/ssh_known_hosts`. So outside a Kubernetes ConfigMap or
    Secret, plain text counts only if it has a key, a key type or a comment of ssh-keyscan's.
    """
    if value.text.startswith(_ENCRYPTED):
        return ValueForm.ENCRYPTED
    # Compressed data counts as base64, so that the audit reports that it cannot be read.
    if value.text.startswith(_COMPRESSED):
        return ValueForm.BASE64
    # A `$VARIABLE` in authorized_keys' `command="..."` is for the shell, and is no template.
    if _TEMPLATE.search(_FORCED_COMMAND.sub("", value.text)):
        return None
    if value.is_malformed:
        return ValueForm.MALFORMED
    section = value.within
    if section and section.parent:
        kind = section.parent.scalars.get("kind", "")
        if form := _KUBERNETES_SECTIONS.get((kind, section.name)):
            return form
    text = with_plain_spaces(value.text)
    if KEY_START.search(text) or TYPE_FIELD.search(text) or KEYSCAN_COMMENT.search(text):
        return ValueForm.PLAIN
    return None


def _variables(text: str) -> Iterator[_NamedValue]:
    """Yield each `NAME=value` of a .env file, a script or a Dockerfile, with its quotes removed."""
    for found in _VARIABLE.finditer(text):
        name, value = found.groups()
        if value.startswith(("'", '"')):
            # Both dotenv and `echo -e` take \n for a newline.
            value = value[1:-1].replace("\\n", "\n").replace('\\"', '"')
        yield _NamedValue(name, value, *found.span(2))


def _yaml_values(text: str) -> list[_NamedValue]:
    """Return each scalar of a YAML or JSON text with its name, or nothing if it does not parse.

    A scalar's name is its YAML key, or that of its list. The values come from the parser's events,
    so that no alias is expanded and no tag is run.
    """
    import yaml

    values, current, depth = [], _Collection(), 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                current, depth = current.parent or current, depth - 1
            elif isinstance(event, yaml.NodeEvent):
                scalar = getattr(event, "value", "")
                name = _take_node_name(current, scalar)
                if isinstance(event, yaml.CollectionStartEvent):
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    current, depth = _Collection(name, current, is_mapping), depth + 1
                elif name and isinstance(event, yaml.ScalarEvent):
                    current.scalars[name] = scalar
                    span = _span(event)
                    values.append(_NamedValue(name, scalar, *span, event.style == "|", current))
            # The parser may take many seconds on 50,000 nested `[`, so give up.
            if depth > _MAX_DEPTH:
                return []
    except (yaml.YAMLError, UnicodeError):
        return []
    return values


def _take_node_name(collection: _Collection, scalar: str) -> str:
    """Return the name of the YAML node that the parser has just met in `collection`.

    A list's items have the list's name. In a mapping, keys and values alternate. For a key,
    `scalar` is its text: it is kept in `collection`, and "" is returned. The next call returns that
    text as the name of the value.
    """
    if not collection.is_mapping:
        return collection.name
    name = collection.pending_name
    if name is None:
        collection.pending_name = scalar
        return ""
    collection.pending_name = None
    return name


def _span(event: Any) -> tuple[int, int]:
    """Return the offsets in the text at which a YAML parser's event starts and ends."""
    return event.start_mark.index, event.end_mark.index
