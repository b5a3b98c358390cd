"""What a shell would do with a command or an argument, where none has done it."""

import glob
import os
import shlex
import sys
from collections.abc import Iterable

from sshart.errors import InputError


def split_command(command: str, platform: str = sys.platform) -> list[str]:
    """The words of a command that was given as one string. Raises InputError for an open quote."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if platform == "win32":
        # A backslash is part of a path there, inside quotes or not.
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        raise InputError("the command has unbalanced quotes") from None


def expand_home(word: str, platform: str = sys.platform) -> str:
    """An argument with its leading `~/` filled in, where the user's shell does not do that."""
    if platform == "win32" and word.startswith(("~/", "~\\")):
        return os.path.expanduser("~") + word[1:]
    return word


def expand_wildcards(files: Iterable[str], platform: str = sys.platform) -> list[str]:
    """File arguments with `*` and `?` filled in, where the user's shell does not do that."""
    if platform != "win32":
        return list(files)
    expanded = []
    for file in files:
        # Brackets are ordinary characters in a Windows file name.
        expanded += sorted(glob.glob(file.replace("[", "[[]"))) or [file]
    return expanded
