"""Claims from files and arguments."""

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
MAX_CLAIM = 16 * MEBIBYTE


def read_claim(argument: Source, name: str = "the claim", *, users: bool = False) -> Claim:
    """A claim from a file, from stdin for `-`, or from the argument itself."""
    if isinstance(argument, str) and argument != "-" and not os.path.exists(argument):
        if re.fullmatch(r"[\w./\\~ -]{1,255}\.[A-Za-z]{2,5}", argument):
            raise InputError(f"{name_of(argument)}: no such file")
        return parse_claim(argument, name, users=users)
    return _read_file(argument, users)


def _read_file(argument: Source, users: bool) -> Claim:
    text, file = read_text(argument, limit=MAX_CLAIM, longest=MAX_CLAIM), name_of(argument)
    if not is_binary(to_bytes(text[:1024])):
        return parse_claim(text, file, users=users)
    from sshart.keys.binary import read_binary

    try:
        key = read_binary(to_bytes(text))
    except KeyFormatError as error:
        raise InputError(f"{file}: {error}") from None
    # A console log may well start with noise.
    return Claim.of(key)._replace(name=file) if key else parse_claim(text, file, users=users)


def compare(left: ClaimLike, right: ClaimLike) -> Comparison:
    """Whether two claims, keys, fingerprints, pictures or texts name the same key.

    Raises InputError where a damaged or shortened part might have changed the answer.
    """
    # `draw` reads claims too, and need not wait for the code that matches hosts.
    from sshart.claims.two_claims import compare_claims

    return compare_claims(as_claim(left), as_claim(right))


def as_claim(value: ClaimLike, *, users: bool = False) -> Claim:
    """A string is a claim's text, and never the name of a file. A Path is that."""
    if isinstance(value, Claim):
        return value
    if isinstance(value, str):
        return parse_claim(value, users=users)
    if isinstance(value, os.PathLike):
        return _read_file(value, users)
    if isinstance(value, bytes) and not is_binary(value):
        return parse_claim(from_bytes(value), users=users)
    return Claim.of(value if isinstance(value, Fingerprint | Picture) else parse_key(value))
