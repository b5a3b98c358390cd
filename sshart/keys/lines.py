"""One line of a .pub, authorized_keys or known_hosts file."""

import re
from typing import TypeAlias

from sshart.errors import KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME
from sshart.keys.wire import decode_base64

# The host names or options before the key, the key, and the comment after it.
Fields: TypeAlias = tuple[str, PublicKey, str]

NO_KEY = "there is no key on this line"
# Hosts, or options whose quoted parts may hold blanks; then the one blank that ssh-keygen allows.
_PREFIX = re.compile(r'((?:[^ \t"\\]++|\\"?+|"(?:[^"\\]++|\\"?+)*+")++)[ \t]')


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
        raise KeyFormatError(NO_KEY)
    encoded, comment = next_field(rest)
    if not encoded:
        raise KeyFormatError("the key is missing after its type (wrapped over several lines?)")
    key = decode_key(decode_base64(encoded))
    if declared != (key.type, key.certificate is not None):
        raise KeyFormatError(f"the line says {type_name}, but the key is {key.name}")
    return key, comment


def parse_line(line: str) -> Fields | None:
    """A line as `ssh-keygen -l` reads it (do_fingerprint); None for a blank line or a comment."""
    if "\r" in line or "\0" in line:
        line = line.partition("\r")[0].partition("\0")[0]
    line = line.lstrip(" \t")
    if not line or line[0] == "#":
        return None
    first, rest = next_field(line)
    if first in BY_NAME:
        try:
            key, comment = read_key(first, rest)
        except KeyFormatError:
            pass  # ssh-keygen goes on to take the first field for a host name
        else:
            return "", key, comment
    prefix = _PREFIX.match(line)
    if prefix is None or (first[-1].isdigit() and _is_ssh1_size(first)):
        raise KeyFormatError(NO_KEY)
    key, comment = read_key(*next_field(line[prefix.end() :]))
    return prefix[1], key, comment


def _is_ssh1_size(field: str) -> bool:
    """Whether strtol() makes a non-zero int of the field, which ssh-keygen takes for SSH-1."""
    number = re.fullmatch(r"[\v\f]*+([+-]?)0*+([0-9]*+)", field)
    if number is None:
        return False
    value = int(f"{number[1]}0{number[2][:20]}")
    return max(-(2**63), min(value, 2**63 - 1)) % 2**32 != 0
