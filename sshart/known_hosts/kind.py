"""Telling a known_hosts file, by its content, from the other files that hold keys."""

import os
import re
from collections import Counter
from enum import Enum, auto
from itertools import takewhile

from sshart.causes import Cause
from sshart.keys.damage import KEY_START, TYPE_FIELD
from sshart.keys.lines import REVOCATION_LIST_MAGIC
from sshart.keys.types import BY_NAME
from sshart.known_hosts.document import Document
from sshart.known_hosts.lines import Entry, Skipped, as_meant
from sshart.text import tidy


class Kind(Enum):
    KNOWN_HOSTS = "a known_hosts file"
    # Audited as known_hosts, and never edited.
    UNSURE = "a file in which too few lines give a host and its key"
    AUTHORIZED_KEYS = "an authorized_keys file"
    PUBLIC_KEY = "a public key file"
    KEY_FILE = "a key file"
    REVOCATION_LIST = "a revocation list (KRL)"
    BINARY = "a binary file"
    OTHER = "a configuration file or other text"

    @property
    def is_audited_as_known_hosts(self) -> bool:
        return self in (Kind.KNOWN_HOSTS, Kind.UNSURE)


class _Line(Enum):
    HOST = auto()
    SIGNER = auto()
    USER_KEY = auto()
    RESTRICTED_KEY = auto()
    EMBEDDED_KEY = auto()
    SYNTAX = auto()
    WORDS = auto()


_OPTIONS = re.compile(
    r"(?i)(?:restrict|cert-authority|verify-required|no-touch-required|(?:no-)?(?:pty|user-rc|"
    r"(?:port|agent|x11)-forwarding))[,\s]|(?:command|environment|expiry-time|from|permitlisten|"
    r'permitopen|principals|tunnel)="'
)
# What no known_hosts file has, and YAML, JSON, Nix, TOML, scripts, Markdown and ssh_config do.
_SYNTAX = re.compile(
    r"""---$|[{}\])]|\[[^\]]*\]?$|<[?\w]|[\w."'-]+ ?=(?!=|$)|(?i:host|match) \S+$|.*(?:[{\[(]$|"""
    r"""(?<!<)<<[-~]? ?["']?\w|\"\"\"|'''|''$|```|:\s[|>][-+]?$)"""
)
# What marks a template or a patch, wherever it stands.
_GENERATOR = re.compile(r"\{[%{#]|<%|diff --git |\+\+\+ |@@ |FROM \S+$")
_ASSIGNMENT = re.compile(r"(?:export )?[\w.-]+=")
_PLAIN_ENTRY = re.compile(r"[\w|\[*@!?]")
_STRAY_WORDS = 5


def kind_of(document: Document, path: str = "") -> Kind:
    """A name can rule out editing, or excuse stray lines. It never outweighs users' keys."""
    name = os.path.basename(path or document.name)
    is_named_so = bool(re.fullmatch("(ssh_)?known_hosts2?", name))
    kind = _by_content(document, is_named_so)
    if kind is Kind.KNOWN_HOSTS and _is_named_for_user_keys(name, document):
        kind = Kind.AUTHORIZED_KEYS
    if kind is Kind.AUTHORIZED_KEYS and name.endswith(".pub"):
        return Kind.PUBLIC_KEY
    return Kind.UNSURE if is_named_so and kind is Kind.AUTHORIZED_KEYS else kind


def _is_named_for_user_keys(name: str, document: Document) -> bool:
    is_all_hosts = document.entries and not document.skipped
    return name.startswith("authorized_keys") or (name.endswith(".pub") and not is_all_hosts)


def _by_content(document: Document, is_named_so: bool) -> Kind:
    if document.text.startswith(REVOCATION_LIST_MAGIC + "\n"):
        return Kind.REVOCATION_LIST
    if document.is_binary:
        return Kind.BINARY
    document = document.as_meant
    if re.match(r"\s*(-+ ?BEGIN |PuTTY-User-Key-File)", document.text) and not document.entries:
        return Kind.KEY_FILE
    kinds = [_classify(document, record) for record in document.records if record]
    lines = Counter(kinds)
    # What keeps keys in some syntax opens it before the first of them.
    opening = list(takewhile(lambda kind: kind not in (_Line.HOST, _Line.SIGNER), kinds)).count(
        _Line.SYNTAX
    )
    signers, restricted = lines[_Line.SIGNER], lines[_Line.RESTRICTED_KEY]
    hosts, users = lines[_Line.HOST] + signers, lines[_Line.USER_KEY] + restricted
    is_stray = is_named_so and hosts > opening and "\n " not in document.text
    if document.text.startswith("#!") or (opening and not is_stray) or _is_quoted(document, kinds):
        return Kind.OTHER
    if lines[_Line.EMBEDDED_KEY] > hosts:
        return Kind.UNSURE if is_named_so else Kind.OTHER
    if users > hosts or restricted >= hosts > 0:
        return Kind.AUTHORIZED_KEYS
    if is_named_so:
        return Kind.KNOWN_HOSTS
    if lines[_Line.WORDS] + lines[_Line.SYNTAX] > hosts + _STRAY_WORDS and hosts:
        return Kind.OTHER
    is_doubtful = users == hosts or signers * 2 > hosts or lines[_Line.SYNTAX] > 1
    return Kind.UNSURE if is_doubtful and lines.total() else Kind.KNOWN_HOSTS


def _is_quoted(document: Document, kinds: list[_Line | None]) -> bool:
    """Whether every entry is indented under other text, as in YAML or a manual."""
    records = filter(None, document.records)
    flush = {
        kind
        for kind, record in zip(kinds, records, strict=True)
        if not document.lines[record.line - 1].startswith((" ", "\t"))
    }
    return _Line.HOST in kinds and bool(flush - {None}) and _Line.HOST not in flush


def _classify(document: Document, record: Entry | Skipped) -> _Line | None:
    line = document.lines[record.line - 1]
    if _OPTIONS.match(line.lstrip()[:40]):
        return _Line.RESTRICTED_KEY
    if isinstance(record, Entry):
        is_field = record.hosts == "-" or (record.hosts[-1] in ":=" and "|" not in record.hosts)
        if (is_field and "::" not in record.hosts) or _ASSIGNMENT.match(record.hosts):
            return _Line.EMBEDDED_KEY
        # As in git's allowed_signers, which has the very same layout.
        return _Line.SIGNER if "@" in record.hosts else _Line.HOST
    text = tidy(line)
    is_wrapped = re.fullmatch("[A-Za-z0-9+/]{20,}=*", text)
    if not text or is_wrapped or record.cause in (Cause.BARE_BASE64, Cause.NO_TYPE, Cause.PRIVATE):
        return None
    if _GENERATOR.match(text) or _ASSIGNMENT.match(text):
        return _Line.EMBEDDED_KEY if KEY_START.search(text) else _Line.SYNTAX
    if text.split(None, 1)[0] in BY_NAME:
        return _Line.USER_KEY
    if record.cause is Cause.SSH1 or text.startswith("@") or as_meant(line):
        return _Line.HOST
    if key := KEY_START.search(text) or TYPE_FIELD.search(text):
        before = text[: key.start()]
        is_damaged_entry = re.fullmatch(r"\S+\s+(?:[0-9.]{7,15}\s+)?|\S+, .*", before[:2000])
        if is_damaged_entry and _PLAIN_ENTRY.match(before) and not re.search("[\"'=:] *$", before):
            return _Line.HOST
        return _Line.HOST if before.startswith("|1|") else _Line.EMBEDDED_KEY
    if _SYNTAX.match(line.strip()[:1000]) or _opens_a_block(document, record.line):
        return _Line.SYNTAX
    return _Line.WORDS


def _opens_a_block(document: Document, number: int) -> bool:
    """`name:` above an indented line or a list, as in YAML. A title has no such lines below it."""
    below = "".join(document.lines[number : number + 1])
    is_name = re.fullmatch(r"[\s-]*[\w./\"'-]+:\s*", document.line(number)[:1000])
    return bool(is_name) and below.startswith((" ", "- "))
