"""Parsing one line of known_hosts as ssh does (hostkeys_foreach_file in hostfile.c)."""

import re
from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.damage import KEY_START, why_no_key
from sshart.keys.key import PublicKey, from_fields
from sshart.keys.lines import next_field, read_key, without_private_key
from sshart.keys.types import BY_NAME
from sshart.known_hosts.encoded import is_encoded
from sshart.text import tidy

AUTHORITY = "@cert-authority"
REVOKED = "@revoked"
# A host field with a password, such as `root:hunter2@web` or `sftp://me:hunter2@web:22/in`.
_WITH_PASSWORD = re.compile(r"(?:\w+://)?[^,@:/]+:(?!//)[^,]*@[^,@]*")
# A name with a dot, an IPv6 address, or a name with a port.
_HOST = r"[\w-]+(?:\.[\w-]+)+|[0-9a-f]*:[0-9a-f:]+|\[[\w.:-]+\]:[0-9]+"
# A list of hosts, of which the first or the second has one of those forms: `web,192.0.2.1`.
_HOST_FIELD = re.compile(rf"(?:[\w-]+,)?(?:{_HOST})(?:,(?:{_HOST}|[\w-]+))*")


class Entry(NamedTuple):
    """A line of known_hosts that ssh can read."""

    file: str
    line: int
    # `@cert-authority`, `@revoked`, or empty.
    marker: str
    # The host field as it is written: names and patterns with commas between them, or one hash.
    hosts: str
    key: PublicKey
    comment: str

    @property
    def place(self) -> str:
        """Where the entry is, as `file:line`, for a message."""
        return f"{self.file}:{self.line}"


class Skipped(NamedTuple):
    """A line that ssh skips. Its text is not kept: it may be a secret."""

    file: str
    line: int
    cause: Cause
    # The cause in words. It may give more detail than `cause.value`.
    reason: str

    @property
    def place(self) -> str:
        """Where the skipped line is, as `file:line`, for a message."""
        return f"{self.file}:{self.line}"


def split_lines(text: str) -> list[str]:
    """Return the text's lines, each with its end.

    Only LF ends a line, as for ssh. str.splitlines() would also split at a lone CR or a form feed.
    """
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def split_end(line: str) -> tuple[str, str]:
    """Return a line's text and its end (LF, CRLF, a last CR or nothing), which add up to it."""
    text = line.removesuffix("\n").removesuffix("\r")
    return text, line[len(text) :]


def parse_line(line: str, file: str, number: int) -> Entry | Skipped | None:
    """Return an Entry if ssh can read the line, and else a Skipped that says why it cannot.

    Return None for a blank line or a comment. `file` and `number` are only stored in the result.
    """
    line = line.removesuffix("\n")
    # ssh reads the line as a C string, which ends at a NUL.
    text = line.partition("\0")[0].lstrip(" \t")
    if text.startswith("#"):
        return None
    try:
        marker, rest = _split_marker(text) if text.startswith("@") else ("", text)
        hosts, rest = next_field(rest)
        key, comment = read_key(*next_field(rest))
    except KeyFormatError as error:
        if not line.strip(" \t\r\0"):
            return None
        cause = _likely_cause(line, error.cause)
        return Skipped(file, number, cause, str(error) if cause is error.cause else cause.value)
    # ssh reads `root:hunter2@web KEY`, but never looks up such a name. The line counts as skipped
    # so that no report shows the password.
    if "@" in hosts and _WITH_PASSWORD.fullmatch(hosts):
        return Skipped(file, number, Cause.PASSWORD, Cause.PASSWORD.value)
    # A lost newline may have joined a private key to the comment, and no report may show that.
    comment = without_private_key(comment.rstrip("\r")) if comment else ""
    # This is Entry(...), but faster.
    return from_fields(Entry, (file, number, marker, hosts, key, comment))


def _split_marker(text: str) -> tuple[str, str]:
    """Return the marker of a line that starts with `@`, and the rest of the line.

    Raise KeyFormatError where ssh rejects the marker (check_markers in hostfile.c).
    """
    # ssh ends the marker at a tab only if the line has no space at all. So it skips a line that
    # has a tab after `@revoked` and a space further on.
    marker, _, rest = text.partition(" " if " " in text else "\t")
    rest = rest.lstrip(" \t")
    if next_field(marker)[0] not in (AUTHORITY, REVOKED):
        raise KeyFormatError(f"the marker is neither {AUTHORITY} nor {REVOKED}")
    if "\t" in marker:
        raise KeyFormatError("a tab follows the marker, and ssh needs a space there")
    if rest.startswith("@"):
        raise KeyFormatError("the line has two markers")
    return marker, rest


def _likely_cause(line: str, parser_cause: Cause) -> Cause:
    """Return the mistake that most likely made ssh skip the line, for the message about it.

    `parser_cause` says only where parsing failed. For a pasted .pub line, `ssh-ed25519 AAAA...`,
    the parser takes the type for the host and then finds no key. The mistake is a missing host.
    """
    if "\0" in line:
        return Cause.UTF16
    if line.startswith("\ufeff"):
        return Cause.BYTE_ORDER_MARK
    if "\r" in line.rstrip("\r"):
        return Cause.CR_ALONE
    # The line would parse without its quotes, a mail's `>` or invisible characters.
    if as_meant(line):
        return Cause.PASTED
    fields = line.split()
    if fields and fields[0].startswith("@"):
        # If the marker itself or the key is bad, the parser is right, unless two lines are joined.
        if parser_cause is not Cause.NO_KEY:
            return Cause.JOINED if len(KEY_START.findall(line)) > 1 else parser_cause
        del fields[0]
    if why_no_key(line) is Cause.FINGERPRINT:
        return Cause.FINGERPRINT
    if fields and fields[0] in BY_NAME:
        return Cause.MISSING_HOST
    if len(KEY_START.findall(line)) > 1:
        return Cause.JOINED
    if parser_cause is not Cause.NO_KEY:
        return parser_cause
    # In `web, db ssh-ed25519 AAAA...`, the key's type comes a field too late.
    if any(field in BY_NAME for field in fields[2:]):
        return Cause.EXTRA_FIELD
    return Cause.ENCODED if is_encoded(line) else why_no_key(line.strip())


def as_meant(line: str) -> Entry | None:
    """Return the entry that a person sees in a badly pasted line, once the line is cleaned up.

    Cleaning removes a mail's `>`, quotes around the line, odd spaces and invisible characters. So
    `> web KEY` gives the entry for `web`, although ssh skips that line. Return None if there is
    nothing to clean, or if the cleaned line is still no entry.
    """
    cleaned = tidy(line)
    if cleaned == line.strip(" \t\r\n"):
        return None
    # Only one layer is taken off. parse_line calls this function for a bad line, so a line inside
    # a thousand pairs of quotes would otherwise overflow the stack.
    if cleaned != tidy(cleaned):
        return None
    meant = parse_line(cleaned, "", 0)
    return meant if isinstance(meant, Entry) else None


def seeming_hosts(line: str) -> str:
    """Return the word that a person would take for the line's host field, or "" if it has none.

    That is the first word of the cleaned line, or the second after a marker. It tells which host a
    line was meant for, even if ssh cannot parse the line.
    """
    for field in tidy(line).split(None, 2)[:2]:
        if not field.startswith("@"):
            return field
    return ""


def name_after_key(line: str) -> str:
    """Return the host name that was put after the key by mistake, or "" if there is none.

    `ssh-ed25519 AAAA... web.example.org` gives `web.example.org`. A last word such as `ann@laptop`
    or `laptop` gives "", since it may be the ordinary comment of a .pub file.
    """
    fields = line.split()
    # BY_NAME has the key types. _HOST_FIELD needs a name with a dot, an address or a port.
    if len(fields) == 3 and fields[0] in BY_NAME and _HOST_FIELD.fullmatch(fields[2]):
        return fields[2]
    return ""
