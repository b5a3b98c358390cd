"""Whole key files that YAML, JSON or a .env file keeps as values, under a name for their use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from sshart.keys.damage import KEY_START, KEYSCAN_COMMENT, TYPE_FIELD
from sshart.text import with_plain_spaces

_USES = "(?:known[_-]?hosts|authorized[_-]?keys)2?"
_NAMED_FOR_A_USE = re.compile(rf"(?i){_USES}(?:\.txt)?\Z")
_VARIABLE = re.compile(
    r"""^(?:export[ ]|ENV[ ]|ARG[ ])?(\w++)=("(?:\\.|[^"\\])*+"|'[^']*+'|[^"'\r\n]*+(?=\r?$))""",
    re.MULTILINE,
)
# A name, the | or > that opens a block, and the lines that are indented further.
_YAML_BLOCK = re.compile(
    rf"^([ \t]*+)([\w.-]*{_USES}):[^\S\n]+[|>][-+]?[ \r]*(?:\n(?:\1[ \t].*|\r?$))*",
    re.MULTILINE | re.IGNORECASE,
)
_TEMPLATE = re.compile(r"\{[{%]|\$[{(A-Za-z]|<%")
# A variable in here is for the shell that sshd starts, and is no sign of a template.
_FORCED_COMMAND = re.compile(r'command="(?:\\"|[^"\n])*+"')
# How sops and ansible-vault begin a value.
_ENCRYPTED = ("ENC[", "$ANSIBLE_VAULT;")
# How gzip's output begins in base64.
_COMPRESSED = "H4sI"
_ANSIBLE_TASKS = ("known_hosts", "ansible.builtin.known_hosts")
_MAX_DEPTH = 100


class ValueForm(Enum):
    """How a value holds its file."""

    PLAIN = auto()
    BASE64 = auto()
    ENCRYPTED = auto()
    # Its YAML cannot be read.
    MALFORMED = auto()


# Whatever stands in these sections of a Kubernetes object becomes a file.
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
    # Where it is written in the outer text.
    start: int
    end: int
    # Whether its lines are those after the one on which it starts, as in a YAML `|` block.
    is_block: bool


@dataclass
class _Collection:
    """A YAML mapping or list."""

    name: str = ""
    parent: "_Collection | None" = None
    is_mapping: bool = False
    # The name whose value comes next.
    pending: str | None = None
    scalars: dict[str, str] = field(default_factory=dict)


class _NamedValue(NamedTuple):
    name: str
    text: str
    start: int
    end: int
    is_block: bool = False
    within: _Collection | None = None
    is_malformed: bool = False


def embedded_files(text: str) -> Iterator[EmbeddedFile]:
    """In order. A path, a reference to something else, and a template are no such file."""
    if not re.search(_USES, text, re.IGNORECASE):
        return
    for value in _values(text):
        use = _NAMED_FOR_A_USE.search(_destination(value))
        if use and (form := _form_of(value)):
            name = "known_hosts" if use[0].lower().startswith("known") else "authorized_keys"
            yield EmbeddedFile(name, value.text, form, value.start, value.end, value.is_block)


def _values(text: str) -> list[_NamedValue]:
    whole = _yaml_values(text)
    if any(_NAMED_FOR_A_USE.search(_destination(value)) for value in whole):
        return whole
    return list(_yaml_blocks(text)) or list(_variables(text))


def _yaml_blocks(text: str) -> Iterator[_NamedValue]:
    """Each block by itself, for a text that is no YAML as a whole, such as a Helm template."""
    for block in _YAML_BLOCK.finditer(text):
        start = block.start()
        if values := _yaml_values(block[0]):
            yield values[0]._replace(start=start + values[0].start, end=start + values[0].end)
        else:
            yield _NamedValue(block[2], block[0], *block.span(), is_malformed=True)


def _destination(value: _NamedValue) -> str:
    """The name that tells what a value is for. cloud-init and Ansible put it beside the value."""
    if record := value.within:
        if value.name == "content":
            return record.scalars.get("path") or record.scalars.get("dest", "")
        # A task is one record. A list of such records is a role's own setting, of unknown form.
        is_task = record.name in _ANSIBLE_TASKS and record.parent and record.parent.is_mapping
        if is_task and value.name == "key" and "name" in record.scalars:
            return record.name
    return value.name


def _form_of(value: _NamedValue) -> ValueForm | None:
    if value.text.startswith(_ENCRYPTED):
        return ValueForm.ENCRYPTED
    if value.text.startswith(_COMPRESSED):
        return ValueForm.BASE64
    if _TEMPLATE.search(_FORCED_COMMAND.sub("", value.text)):
        return None
    if value.is_malformed:
        return ValueForm.MALFORMED
    section = value.within
    if section and section.parent:
        kind = section.parent.scalars.get("kind", "")
        if form := _KUBERNETES_SECTIONS.get((kind, section.name)):
            return form
    signs, text = (KEY_START, TYPE_FIELD, KEYSCAN_COMMENT), with_plain_spaces(value.text)
    return ValueForm.PLAIN if any(sign.search(text) for sign in signs) else None


def _variables(text: str) -> Iterator[_NamedValue]:
    for found in _VARIABLE.finditer(text):
        name, value = found.groups()
        if value.startswith(("'", '"')):
            # Both dotenv and `echo -e` take \n for a newline.
            value = value[1:-1].replace("\\n", "\n").replace('\\"', '"')
        yield _NamedValue(name, value, *found.span(2))


def _yaml_values(text: str) -> list[_NamedValue]:
    """Each scalar that has a name; none unless the text is YAML, which JSON also is.

    They come from the parser's events, so that no alias is expanded and no tag is run.
    """
    import yaml

    values, current, depth = [], _Collection(), 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                current, depth = current.parent or current, depth - 1
            elif isinstance(event, yaml.NodeEvent):
                scalar = getattr(event, "value", "")
                name = _name_of_next(current, scalar)
                if isinstance(event, yaml.CollectionStartEvent):
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    current, depth = _Collection(name, current, is_mapping), depth + 1
                elif name and isinstance(event, yaml.ScalarEvent):
                    current.scalars[name] = scalar
                    span = _span(event)
                    values.append(_NamedValue(name, scalar, *span, event.style == "|", current))
            if depth > _MAX_DEPTH:
                return []
    except (yaml.YAMLError, UnicodeError):
        return []
    return values


def _name_of_next(collection: _Collection, scalar: str) -> str:
    """The name of the node that comes next in a collection. Empty if that node is a name itself."""
    if not collection.is_mapping:
        return collection.name
    name, collection.pending = collection.pending, None
    if name is None:
        collection.pending = scalar
    return name or ""


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index
