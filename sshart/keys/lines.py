"""One line of a .pub, authorized_keys or known_hosts file."""

import re
from typing import TypeAlias

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME
from sshart.keys.wire import decode_base64

# The host names or options before the key, the key, and the comment after it.
Fields: TypeAlias = tuple[str, PublicKey, str | None]

# The first line of a KRL.
REVOCATION_LIST_MAGIC = "SSHKRL"
_PRIVATE_OPENING = r"(?:-{4,5} ?BEGIN [A-Z0-9 ]{0,40})?PRIVATE KEY ?----|PuTTY-User-Key-File-"
# A private key's opening line and fixed header are longer than this.
_TOO_SHORT_FOR_A_SECRET = 32
# Options, whose quoted parts may hold blanks. An unclosed quote takes the rest of the line.
_OPTIONS = r'(?:[^ \t"\\]++|\\"?+|"(?:[^"\\]++|\\"?+)*+"?)*+'


def next_field(text: str) -> tuple[str, str]:
    """Split at the first run of blanks. Only space and tab are blanks to OpenSSH."""
    field, _, rest = text.partition(" ")
    if "\t" in field:
        field, _, rest = text.partition("\t")
    return field, rest.lstrip(" \t")


def read_key(type_name: str, rest: str) -> tuple[PublicKey, str]:
    """The key after its type's name, and the comment after that (sshkey_read in sshkey.c)."""
    declared = BY_NAME.get(type_name)
    if declared is None:
        raise KeyFormatError(Cause.NO_KEY)
    encoded, comment = next_field(rest)
    if not encoded:
        raise KeyFormatError("the key is missing after its type (wrapped over several lines?)")
    key = decode_key(decode_base64(encoded))
    # The key's type and certificate, in half the time that their names would take.
    if key[0] is not declared[0] or (key[3] is not None) is not declared[1]:
        raise KeyFormatError(f"the line says {type_name}, but the key is {key.name}")
    return key, comment


def parse_line(line: str) -> Fields | None:
    """A line as `ssh-keygen -l` reads it (do_fingerprint); None for a blank line or a comment."""
    if "\r" in line or "\0" in line:
        line = line.partition("\r")[0].partition("\0")[0]
    first, rest = next_field(line)
    if not first:  # it is indented
        line, (first, rest) = rest, next_field(rest)
    if first in BY_NAME:
        try:
            key, comment = read_key(first, rest)
            return "", key, listed_comment(comment)
        except KeyFormatError:
            pass  # ssh-keygen goes on to take the first field for a host name
    if not first or first[0] == "#":
        return None
    if '"' in first:
        first = next(re.finditer(_OPTIONS, line))[0]
    elif first.lstrip("\v\f+-").isdigit() and _is_ssh1_size(first):
        raise KeyFormatError(Cause.NO_KEY)
    # Exactly one blank may follow, so a key in an aligned column is passed over.
    type_name, rest = next_field(line[len(first) + 1 :])
    key, comment = read_key(type_name, rest)
    if len(first) > _TOO_SHORT_FOR_A_SECRET:
        first = without_private_key(first)
    return first, key, listed_comment(comment)


def listed_comment(text: str) -> str | None:
    if not text or text[0] == "#":
        return None
    return without_private_key(text) if len(text) > _TOO_SHORT_FOR_A_SECRET else text


def without_private_key(text: str) -> str:
    """A comment or options, up to a private key that lost newlines have joined to them."""
    opening = ("KEY" in text or "PuTTY" in text) and re.search(_PRIVATE_OPENING, text)
    return text[: opening.start()] + "[private key left out]" if opening else text


def _is_ssh1_size(field: str) -> bool:
    """Whether strtol() makes a non-zero int of the field, which ssh-keygen takes for SSH-1."""
    number = re.fullmatch(r"[\v\f]*+([+-]?)0*+([0-9]*+)", field)
    if number is None:
        return False
    value = int(f"{number[1]}0{number[2][:20]}")
    return max(-(2**63), min(value, 2**63 - 1)) % 2**32 != 0
