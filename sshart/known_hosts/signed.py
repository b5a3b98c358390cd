"""The text inside a PGP cleartext signature (RFC 9580, section 7). No signature is checked."""

import re
from typing import NamedTuple

from sshart.known_hosts.lines import split_lines

_MESSAGE_START = "-----BEGIN PGP SIGNED MESSAGE-----"
_SIGNATURE_START = "-----BEGIN PGP SIGNATURE-----"
_SIGNATURE_END = "-----END PGP SIGNATURE-----"
_HEADER = re.compile(r"(Hash|Charset|Version|Comment): .*")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]*")


class SignedText(NamedTuple):
    """The text that a PGP signature covers, and the lines of the file that it does not cover."""

    # The signed lines, at their own line numbers. Every other line is blank.
    text: str
    # The numbers of the lines that are neither signed, blank, nor part of the armour.
    unsigned_lines: tuple[int, ...]


def signed_text(text: str) -> SignedText | None:
    """Return the text of the first PGP-signed message, or None if there is no complete one.

    The signed lines keep their line numbers, so that findings point into the file. The result also
    lists the lines outside the signed text, since ssh would read an entry there all the same.
    """
    if _MESSAGE_START not in text:
        return None
    lines = split_lines(text)
    stripped = [line.removeprefix("\ufeff").rstrip() for line in lines]
    try:
        start = stripped.index(_MESSAGE_START)
        signature = stripped.index(_SIGNATURE_START, start)
        end = stripped.index(_SIGNATURE_END, signature)
        # A blank line ends the headers.
        body = stripped.index("", start, signature) + 1
    except ValueError:
        return None
    # The armour is PGP's own lines: the three markers, the headers and the signature's base64.
    # Any other line among them, such as an entry slipped into the signature, is unsigned.
    armour = {start, signature, end}
    for index in (*range(start + 1, body), *range(signature + 1, end)):
        if _HEADER.fullmatch(stripped[index]) or _BASE64.fullmatch(stripped[index]):
            armour.add(index)
    signed_lines, unsigned_lines = [], []
    for index, line in enumerate(lines):
        if body <= index < signature:
            # The signer puts "- " before each line that starts with a dash.
            signed_lines.append(line.removeprefix("- "))
            continue
        signed_lines.append("\n")
        if stripped[index] and index not in armour:
            unsigned_lines.append(index + 1)
    return SignedText("".join(signed_lines), tuple(unsigned_lines))
