"""The fields of a line in a .pub, authorized_keys or known_hosts file."""

import re

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME
from sshart.keys.wire import decode_base64

# The first line of a KRL.
REVOCATION_LIST_MAGIC = "SSHKRL"
_PRIVATE_OPENING = r"(?:-{4,5} ?BEGIN [A-Z0-9 ]{0,40})?PRIVATE KEY ?----|PuTTY-User-Key-File-"
# A private key's opening line and fixed header are longer than this.
TOO_SHORT_FOR_A_SECRET = 32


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
    has_certificate = key.certificate is not None
    if key.type is not declared.key_type or has_certificate != declared.is_certificate:
        raise KeyFormatError(f"the line says {type_name}, but the key is {key.name}")
    return key, comment


def listed_comment(text: str) -> str | None:
    """The text after a key as a comment. ssh-keygen takes one that starts with # for none."""
    if not text or text[0] == "#":
        return None
    return without_private_key(text) if len(text) > TOO_SHORT_FOR_A_SECRET else text


def without_private_key(text: str) -> str:
    """A comment or options, up to a private key that lost newlines have joined to them."""
    # This runs for each line of a large file, and looking for the words is faster than the pattern.
    if "PRIVATE KEY" not in text and "PuTTY-" not in text:
        return text
    opening = re.search(_PRIVATE_OPENING, text)
    return text[: opening.start()] + "[private key left out]" if opening else text
