"""Claims from files and arguments."""

import os
import re

from sshart.claims.claim import Claim, parse_claim
from sshart.errors import InputError
from sshart.system.files import Source, name_of, read_text
from sshart.text import MEBIBYTE

MAX_CLAIM = 16 * MEBIBYTE


def read_claim(argument: Source, name: str = "the claim", *, users: bool = False) -> Claim:
    """A claim from a file, from stdin for `-`, or from the argument itself."""
    if isinstance(argument, str) and argument != "-" and not os.path.exists(argument):
        if re.fullmatch(r"[\w./\\~ -]{1,255}\.[A-Za-z]{2,5}", argument):
            raise InputError(f"{argument}: no such file")
        return parse_claim(argument, name, users=users)
    return parse_claim(read_text(argument, limit=MAX_CLAIM), name_of(argument), users=users)
