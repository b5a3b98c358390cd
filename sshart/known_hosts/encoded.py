"""Key files in base64, as CI variables, Kubernetes Secrets and Ignition files keep them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sshart.errors import KeyFormatError
from sshart.keys.damage import KEY_START, KEYSCAN_COMMENT
from sshart.keys.wire import decode_base64
from sshart.text import from_bytes, is_binary, tidy, to_bytes

# A run of base64, perhaps in rows of 60 to 80 characters. It has at least 24 characters, so that
# ordinary words are not decoded.
_VALUE = re.compile(
    r"""
    (?<![A-Za-z0-9+/]) (?!AAAA) (?=[A-Za-z0-9+/]{24})   # a key's own base64 starts with AAAA
    (?:
        (?:[A-Za-z0-9+/]{4}){15,20}                     # a row, as encoders wrap them
        (?: \r?\n[ \t]*+ | \\n | [ ] )                  # its end, perhaps escaped or flattened
        (?= [A-Za-z0-9+/]++ ={0,2} (?:[\s\\"']|\Z) )    # and not a line such as `name: value`
    )*
    [A-Za-z0-9+/]++ ={0,2}
    """,
    re.VERBOSE,
)
# The `name:` or `NAME=` before a value.
_LABEL = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[:=][ \t]*(?:!!binary )?(?:[|>][-+]?\s+|["'])?\Z"""
)
# How many characters are searched for a value's label, or for a comment's `#`. JSON may have
# thousands of values on one line, and searching the whole line for each would take quadratic time.
_LABEL_REACH = 200
_KEY_FILE_LABEL = re.compile("(?i)known.?hosts|authorized.?keys")


class EncodedText(NamedTuple):
    """A base64 value that holds SSH keys, or is labelled as if it did."""

    line: int
    # The name that the value is given, in lower case, such as `known_hosts`. It may be empty.
    label: str
    # The decoded text, or None if the base64 is damaged.
    text: str | None


def encoded_texts(text: str) -> Iterator[EncodedText]:
    """Yield each base64 value in the text that holds SSH keys, or is labelled as a key file.

    The label catches a value that ought to have keys and has none, such as `known_hosts: BASE64`
    where the base64 is of ssh-keyscan's error message. Values on comment lines are left out.
    """
    line, line_start, previous_offset = 1, 0, 0
    for value in _VALUE.finditer(text):
        offset = value.start()
        # Only the text since the previous value is searched for newlines.
        if newlines := text.count("\n", previous_offset, offset):
            line += newlines
            line_start = text.rfind("\n", previous_offset, offset) + 1
        previous_offset = offset
        if text[line_start : line_start + _LABEL_REACH].lstrip().startswith("#"):
            continue
        found = _LABEL.search(text[max(0, offset - _LABEL_REACH) : offset])
        label = found[1].lower() if found else ""
        encoded = "".join(value[0].replace("\\n", "").split())
        # Decode whole groups of four characters, so that a value that is cut short is found too.
        whole_groups = encoded[: len(encoded.rstrip("=")) // 4 * 4]
        decoded = decoded_text(whole_groups) or ""
        # The path in `knownHostsFile: /home/deploy/secrets/ssh/known` is base64 too, but decodes to
        # noise. Only the start is tested, since a real file has newlines further on.
        is_labelled = _KEY_FILE_LABEL.search(label) and decoded[:12].isprintable()
        if is_labelled or _has_keys(decoded):
            yield EncodedText(line, label, decoded_text(encoded))


def is_encoded(text: str) -> bool:
    """Whether the whole text is one base64 value that decodes to a key file.

    This is what `known_hosts` holds if a CI secret was written to it without `base64 -d`.
    """
    return bool(_VALUE.fullmatch(tidy(text)) and any(encoded_texts(text)))


def decoded_text(encoded: str) -> str | None:
    """Return the text that the base64 stands for, or None if it is damaged.

    `encoded` must have no spaces or newlines.
    """
    try:
        return from_bytes(decode_base64(encoded))
    except KeyFormatError:
        return None


def _has_keys(text: str) -> bool:
    """Whether decoded base64 is text with a public key, a private key or ssh-keyscan's comment.

    That tells a key file from the other base64 in a configuration, such as a token or a TLS key.
    """
    if is_binary(to_bytes(text)):
        return False
    # Without its NUL bytes, UTF-16 reads as plain text.
    plain = text.replace("\0", "")
    is_private_key = "BEGIN OPENSSH PRIVATE KEY" in plain
    return is_private_key or bool(KEY_START.search(plain) or KEYSCAN_COMMENT.match(plain))
