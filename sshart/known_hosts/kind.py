"""Telling known_hosts from other files: by the file's name, and then by most of its lines.

The kind decides how a file is audited, and whether it may be edited.
"""

import os
import re
from collections import Counter
from enum import Enum

from sshart.causes import Cause
from sshart.keys.damage import TYPE_FIELD
from sshart.keys.key_options import starts_with_option
from sshart.keys.lines import REVOCATION_LIST_MAGIC, next_field
from sshart.keys.types import BY_NAME
from sshart.known_hosts.document import Document
from sshart.known_hosts.encoded import is_encoded
from sshart.known_hosts.lines import Entry, Skipped, seeming_hosts
from sshart.known_hosts.names import is_usual_field
from sshart.known_hosts.signed import signed_text
from sshart.text import tidy

# The names of the files that ssh reads by default.
_SSH_OWN_NAME = re.compile("(ssh_)?known_hosts2?")
# A file's name, or the name of a copy of it, such as `deploy.known_hosts` or `known_hosts.old`.
_COPY = r"(?i)(.*[._-])?{}2?(\.(txt|old|bak|orig|new))?"
_NAMED_FOR_HOSTS = re.compile(_COPY.format("known[_-]?hosts"))
_NAMED_FOR_USERS = re.compile(_COPY.format("authorized[_-]?keys"))
_NAMED_FOR_REVOCATIONS = re.compile("(?i).*(revoked|revocation).*")
# Scripts, templates and configuration files. One such as `setup.sh` may consist mostly of
# known_hosts lines, and must still not be edited as known_hosts.
_NAMED_AS_OTHER = re.compile(
    r"(?i).*\.(ya?ml|json|toml|ini|conf|cfg|env|xml|nix|tf|hcl|md|rst|html|py|rb|go|js|sh|ps1|pp"
    r"|j2|tpl|tmpl|erb|diff|patch)|(docker|container|make|jenkins|vagrant)file.*"
    r"|.*allowed[_-]?signers"
)
# Folders in which ssh or sshd is often given one file for each host or user.
_FOLDERS_FOR_HOSTS = ("known_hosts.d", "ssh_known_hosts.d")
_FOLDERS_FOR_USERS = ("authorized_keys", "authorized_keys.d")
# The start of a key in PEM, RFC 4716 or PuTTY's format.
_KEY_BLOCK = re.compile(r"\s*(-+ ?BEGIN |PuTTY-User-Key-File)")
# The start of a line of YAML, JSON, settings or a script: `- KEY`, `{`, `web: KEY`, `HOSTS=`,
# `cat <<EOF` or `echo "web KEY"`. Parsing does not tell, since ssh takes `-` or `web:` for a host.
_SYNTAX = re.compile(
    r"""-+\s|[{]|(?:export )?[\w.-]+(?::\s| ?=)|[^#]{0,200}?(?:<<|["'][\w|].{0,400}? AAAA)"""
)
# One word of base64's characters. It may be prose, or the short last row of a wrapped key.
_SHORT_ROW = re.compile(r"[A-Za-z0-9+/]+\s*")
# The causes given to rows of a wrapped key, a private key, a signature or other base64. One pasted
# key has many such rows, so they are not counted when the kind of a file is worked out.
_PART_OF_A_KEY = (Cause.BARE_BASE64, Cause.NO_TYPE, Cause.PRIVATE, Cause.ENCODED, Cause.PGP)


class Kind(Enum):
    """What a file was taken for. Only KNOWN_HOSTS is ever edited."""

    KNOWN_HOSTS = "a known_hosts file"
    UNSURE = "a file in which too few lines give a host and its key"
    SIGNED = "a PGP-signed list of host keys"
    BASE64 = "a key file in base64"
    AUTHORIZED_KEYS = "an authorized_keys file"
    PUBLIC_KEY = "a public key file"
    KEY_FILE = "a key file"
    REVOCATION_LIST = "a revocation list"
    BINARY = "a binary file"
    OTHER = "a configuration file or other text"

    @property
    def is_audited_as_known_hosts(self) -> bool:
        """Whether a file of this kind is audited as known_hosts, even if it may not be edited."""
        return self in (Kind.KNOWN_HOSTS, Kind.UNSURE, Kind.SIGNED)


def kind_of(document: Document, path: str = "") -> Kind:
    """Return what kind of file the document is, such as known_hosts or authorized_keys.

    A KRL, other binary data, base64 and a PGP-signed text are known by their content. For the
    rest, the file's name decides if it can, and else the lines do. `path` is the name to go by, if
    that is not the document's own, such as the target of a symbolic link.
    """
    if document.text.startswith(REVOCATION_LIST_MAGIC + "\n"):
        return Kind.REVOCATION_LIST
    if document.is_binary:
        return Kind.BINARY
    path = path or document.name
    # Judge the file as plain UTF-8, so that a known_hosts in UTF-16 is recognised.
    document = document.as_meant
    if not document.entries and is_encoded(document.text):
        return Kind.BASE64
    if signed := signed_text(document.text):
        if not signed.unsigned_lines:
            inside = _by_lines(Document(document.name, signed.text))
            return Kind.SIGNED if inside.is_audited_as_known_hosts else Kind.OTHER
        # A signed list that has unsigned lines too is edited only if it has the name of ssh's own
        # file, since an edit may break the signature.
        if not has_ssh_own_name(path):
            return Kind.UNSURE if document.entries else Kind.OTHER
    return _by_name(path, document) or _by_lines(document)


def has_ssh_own_name(path: str) -> bool:
    """Whether the file is named `known_hosts` or `ssh_known_hosts`, with or without a final 2.

    Those are the names of the files that ssh reads by default.
    """
    return bool(_SSH_OWN_NAME.fullmatch(os.path.basename(path)))


def _by_name(path: str, document: Document) -> Kind | None:
    """Return the kind that the file's name, folder or `#!` line implies, or None if they do not.

    The name goes before the lines, so that a `known_hosts` with only damaged lines is still audited
    as one, and a script full of known_hosts lines is never edited.
    """
    folder, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
    # _NAMED_AS_OTHER is for scripts, templates and configuration, such as `setup.sh`.
    if document.text.startswith("#!") or _NAMED_AS_OTHER.fullmatch(name):
        return Kind.OTHER
    if _NAMED_FOR_USERS.fullmatch(name) or folder in _FOLDERS_FOR_USERS:
        return Kind.AUTHORIZED_KEYS
    if _NAMED_FOR_HOSTS.fullmatch(name) or folder in _FOLDERS_FOR_HOSTS:
        return Kind.KNOWN_HOSTS
    # `web.pub` may be ssh-keyscan's output, and `revoked_keys` may be `@revoked` lines. So those
    # two names count only for a file that has no known_hosts entry.
    if document.entries:
        return None
    # A .pub file in PEM, RFC 4716 or PuTTY's format is left for `_by_lines` to recognise.
    if name.endswith(".pub") and not _KEY_BLOCK.match(document.text):
        return Kind.PUBLIC_KEY
    return Kind.REVOCATION_LIST if _NAMED_FOR_REVOCATIONS.fullmatch(name) else None


def _by_lines(document: Document) -> Kind:
    """Return the kind of a file whose name does not tell, by counting the kinds of its lines.

    A kind wins if more than half of the lines have it. Without such a majority, a file that may be
    known_hosts is UNSURE, and so is audited but never edited. A file that has no line to count,
    such as an empty one, is known_hosts.
    """
    if _KEY_BLOCK.match(document.text) and not document.entries:
        return Kind.KEY_FILE
    # A script that opens with `cat >> hosts <<EOF` may have mostly known_hosts lines, so syntax on
    # the first line decides. authorized_keys' `command="..." KEY` only looks like such syntax.
    first = next((line for line in document.lines if line.strip()[:1] not in ("", "#")), "")
    if _SYNTAX.match(tidy(first)) and not starts_with_option(first):
        return Kind.OTHER
    lines = zip(document.lines, document.records, strict=True)
    counts = Counter(kind for line, record in lines if (kind := _kind_of_line(line, record)))
    for kind in (Kind.KNOWN_HOSTS, Kind.AUTHORIZED_KEYS, Kind.PUBLIC_KEY):
        if 2 * counts[kind] > counts.total():
            return kind
    if not counts:
        return Kind.KNOWN_HOSTS
    commonest = max(counts.values())
    if counts[Kind.KNOWN_HOSTS] + counts[Kind.UNSURE] >= commonest:
        return Kind.UNSURE
    return Kind.AUTHORIZED_KEYS if counts[Kind.AUTHORIZED_KEYS] == commonest else Kind.OTHER


def _kind_of_line(line: str, record: Entry | Skipped | None) -> Kind | None:
    """Return the kind of file that usually has such a line, even if the line's key is damaged.

    `record` is what ssh makes of the line as one of known_hosts. Return None for a line that tells
    nothing: a blank, a comment, or a row of base64. UNSURE is for a line that may or may not be
    from known_hosts.
    """
    if record is None or (isinstance(record, Skipped) and record.cause in _PART_OF_A_KEY):
        return None
    # ssh reads an indented line too, but it is more likely part of YAML or of a manual.
    if line.startswith((" ", "\t")):
        return Kind.OTHER
    # A usual field is one name with dots, or a hash.
    if isinstance(record, Entry) and is_usual_field(record.hosts):
        return Kind.KNOWN_HOSTS
    if starts_with_option(line):
        return Kind.AUTHORIZED_KEYS
    if isinstance(record, Skipped):
        if record.cause is Cause.NO_KEY and not TYPE_FIELD.search(line):
            # A lone word may be prose, or the short last row of a wrapped key.
            return Kind.UNSURE if _SHORT_ROW.fullmatch(line) else Kind.OTHER
        # The line starts with a key's type, and so has no host.
        if (first := next_field(tidy(line))[0]) in BY_NAME:
            # A certificate does nothing in authorized_keys.
            return Kind.PUBLIC_KEY if "-cert-" in first else Kind.AUTHORIZED_KEYS
    # git's allowed_signers has people in the place of hosts: `alice@example.com KEY`.
    if "@" in seeming_hosts(line):
        return Kind.UNSURE
    # ssh would take the start of a line of YAML or a script, such as `-` or `web:`, for a host.
    return Kind.OTHER if _SYNTAX.match(tidy(line)) else Kind.KNOWN_HOSTS
