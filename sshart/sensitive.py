"""Telling an argument that may be a secret from a name, so that no message repeats it."""

import re

# What messages say in its place.
NOT_SHOWN = "(an argument that may be a secret)"

_SIGNS = re.compile(
    # Several lines, or the words of a private key.
    r"[\r\n][ \t]*+\S|-BEGIN|PRIVATE KEY|PuTTY-User-Key-File"
    # A password in an address, and a token in hex.
    r"|(?:^|://)[^/\s:]{0,300}+:(?!//).{1,300}@|^[0-9A-Fa-f]{32,}$"
)
# Base64 and most tokens, but also a path or a name in camel case.
_LONG_RUN = re.compile(r"[A-Za-z0-9+/]{20,}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
# Random base64 falls into "words" of 1.8 characters on average, and names into much longer ones.
_SHORTEST_MEAN_WORD = 2.7


def may_be_secret(argument: str) -> bool:
    """Whether it looks like a key or a token. A short password cannot be told from a name."""
    if _SIGNS.search(argument):
        return True
    # A hashed host name is random too, and is given as it stands in known_hosts.
    if argument.startswith("|1|"):
        return False
    return any(map(_is_random, _LONG_RUN.findall(argument)))


def _is_random(run: str) -> bool:
    is_mixed = run.lower() != run != run.upper()
    return is_mixed and len(run) < _SHORTEST_MEAN_WORD * len(_WORD.findall(run))
