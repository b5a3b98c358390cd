"""Telling a known_hosts file from its neighbours in ~/.ssh, before it is edited."""

import os
import re

from sshart.causes import Cause
from sshart.errors import EditError
from sshart.keys.damage import TYPE_FIELD
from sshart.known_hosts.lines import Entry, parse_lines


def refuse_other_files(file: str, text: str, *, unless_it_names_a_host: bool = False) -> None:
    """Editing a private key, authorized_keys or ssh_config as known_hosts would ruin it."""
    if os.path.basename(file).startswith("authorized_keys"):
        kind = "an authorized_keys file"
    elif re.match(r"\s*(-+ ?BEGIN |PuTTY-User-Key-File)", text):
        kind = "a key file"
    elif unless_it_names_a_host and _has_only_other_lines(text):
        kind = "something else: no line in it gives a host and its key"
    else:
        return
    raise EditError(f"{file}: not a known_hosts file, but {kind}; it is left as it is")


def _has_only_other_lines(text: str) -> bool:
    lines, has_lines = text.split("\n"), False
    for record in parse_lines(text, ""):
        if isinstance(record, Entry) or record.cause is Cause.SSH1:
            return False
        line = lines[record.line - 1]
        if (record.cause is not Cause.MISSING_HOST or "@" in line[:1]) and TYPE_FIELD.search(
            line, 1
        ):
            return False
        has_lines = True
    return has_lines
