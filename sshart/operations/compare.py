"""Reading a claim from a file, an argument or a value, and comparing two claims.

A claim is an expected key as the user has it: a key, a fingerprint, or a text that has some.
"""

import os
import re
from typing import TypeAlias

from sshart.art.picture import Picture
from sshart.claims.claim import Claim
from sshart.claims.comparison import Comparison
from sshart.claims.reading import parse_claim
from sshart.errors import InputError, KeyFormatError
from sshart.fingerprint import Fingerprint
from sshart.keys.given import KeyLike, parse_key
from sshart.system.files import Source, name_of, read_text
from sshart.text import MEBIBYTE, from_bytes, is_binary, to_bytes

ClaimLike: TypeAlias = Claim | Fingerprint | Picture | KeyLike
# The largest file that is read as a claim. A claim may be a machine's whole console log.
MAX_CLAIM = 16 * MEBIBYTE


def read_claim(argument: Source, name: str = "the claim", *, users: bool = False) -> Claim:
    """Return the claim in a file, on stdin for "-", or in the argument's own text.

    - `argument`: a path, or a text such as a fingerprint. A string is read as a file if one of that
      name exists. If it only looks like a file's name, InputError is raised.
    - `name`: what messages call the claim if it is given as text. A file goes by its own name.
    - `users`: also take the keys of users, such as those in sshd's messages about logins. This is
      for a search. Without it, the text is read for host keys.
    """
    if isinstance(argument, str) and argument != "-" and not os.path.exists(argument):
        # `consle.log` is a mistyped file name, and "no such file" says more than "no key found".
        if re.fullmatch(r"[\w./\\~ -]{1,255}\.[A-Za-z]{2,5}", argument):
            raise InputError(f"{name_of(argument)}: no such file")
        return parse_claim(argument, name, users=users)
    return _read_file(argument, users)


def _read_file(argument: Source, users: bool) -> Claim:
    """Return the claim in a file, which may be text or one binary key, such as DER or dropbear's.

    With `users`, a text's user keys count as well as its host keys.
    """
    text, file = read_text(argument, limit=MAX_CLAIM, longest=MAX_CLAIM), name_of(argument)
    if not is_binary(to_bytes(text[:1024])):
        return parse_claim(text, file, users=users)
    from sshart.keys.binary import read_binary

    try:
        key = read_binary(to_bytes(text))
    except KeyFormatError as error:
        raise InputError(f"{file}: {error}") from None
    # A serial console's log may start with stray bytes. It then looks binary, but is text.
    return Claim.of(key)._replace(name=file) if key else parse_claim(text, file, users=users)


def compare(left: ClaimLike, right: ClaimLike) -> Comparison:
    """Return a Comparison that says whether the two sides name the same key.

    `left` and `right` may each be a Claim, a key, a Fingerprint, a Picture, a text that has some,
    or the Path of a file. A string is always the text itself, and never a file's name.

    Raise InputError if a damaged or shortened part might have changed the answer.
    """
    # `draw` reads claims too, and need not wait for the code that matches hosts.
    from sshart.claims.two_claims import compare_claims

    return compare_claims(as_claim(left), as_claim(right))


def as_claim(value: ClaimLike, *, users: bool = False) -> Claim:
    """Return a Claim for what a library caller has given: a text, key, fingerprint or file.

    A string is always the claim's text. Only a Path names a file. With `users`, a text's user keys
    count as well as its host keys.
    """
    if isinstance(value, Claim):
        return value
    if isinstance(value, str):
        return parse_claim(value, users=users)
    if isinstance(value, os.PathLike):
        return _read_file(value, users)
    if isinstance(value, bytes) and not is_binary(value):
        return parse_claim(from_bytes(value), users=users)
    return Claim.of(value if isinstance(value, Fingerprint | Picture) else parse_key(value))
