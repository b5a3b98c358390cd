"""Finding fingerprints among other text, without mistaking anything else for one."""

import re
from contextlib import suppress

from sshart.errors import InputError
from sshart.fingerprint import HASH_PREFIX, Fingerprint

_PREFIXED = rf"(?<![A-Za-z0-9]){HASH_PREFIX}(?:[A-Za-z0-9+/]|:(?=\w))++={{0,2}}"
_WITH_COLONS = r"(?<![\w:])(?:[0-9A-Fa-f]{2}:){15,}+[0-9A-Fa-f]{2}"
_BUBBLEBABBLE = r"(?<![\w-])x[a-z]{4}(?:-[a-z]{5}){8,32}+"
_MARKED = re.compile(f"{_PREFIXED}|{_WITH_COLONS}|{_BUBBLEBABBLE}")
# Shorter words than a SHA-1 in base64 are too often just words.
_BARE = re.compile(r"[A-Za-z0-9+/]{27,}+={0,2}")
_PEM_ROW = 64


def marked_fingerprints(line: str) -> list[tuple[Fingerprint, str]]:
    """Those that show what they are, each with its key's title if the line gives one.

    Raises InputError for one that is shortened.
    """
    found = list(_MARKED.finditer(line))
    # In ssh-keygen's layout, what follows the bits and the fingerprint is a comment.
    if found and (bits := re.search(r"(?<![\w.:])([0-9]{3,5})\s{1,9}$", line[: found[0].start()])):
        label = re.search(r"\(([A-Z0-9-]{3,30})\)\W{0,9}$", line)
        return [(Fingerprint.parse(found[0][0]), f"{label[1]} {bits[1]}" if label else "")]
    return [(Fingerprint.parse(match[0]), "") for match in found]


def bare_fingerprints(lines: list[str]) -> list[Fingerprint]:
    """Plain hex or base64, alone on its line or said to be a fingerprint.

    Logs are full of other digests, and a row of a private key is as long as a SHA-384.
    """
    words = [(word, line) for line in lines for word in _BARE.findall(line)]
    if any("PRIVATE KEY" in line or "PuTTY-" in line for line in lines) or any(
        len(word) >= _PEM_ROW and not re.fullmatch("[0-9A-Fa-f]+|.{86}=*", word)
        for word, _ in words
    ):
        return []
    found = []
    for word, line in words:
        if len(lines) == 1 or word == line or re.search("(?i)fingerprint|SSHFP", line[:200]):
            with suppress(InputError):
                found.append(Fingerprint.parse(word))
    return found
