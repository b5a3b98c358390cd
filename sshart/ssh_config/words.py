"""ssh's own ways of splitting a value into words and filling in its tokens (misc.c)."""

import os
import re
import sys
from collections.abc import Mapping

from sshart.errors import InputError
from sshart.system.locations import native_path

_PIECE = re.compile(r"""\\(['"\\ ])|"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|([^ \t"'])""")

# Nearly every line of a long ssh_config has no quote, backslash or comment.
_PLAIN_WORDS = re.compile(r"[\w .*?!:/@%~,+=\t-]*", re.ASCII)


def split_words(text: str, *, comments: bool = False) -> list[str] | None:
    """argv_split. None for an unclosed quote."""
    if _PLAIN_WORDS.fullmatch(text):
        return text.split()
    words, at = [], 0
    while (at := len(text) - len(text[at:].lstrip(" \t"))) < len(text):
        if comments and text[at] == "#":
            break
        word = ""
        while piece := _PIECE.match(text, at):
            quoted = piece[2] or piece[3] or ""
            word += piece[1] or piece[4] or re.sub(r"""\\(['"\\])""", r"\1", quoted)
            at = piece.end()
        if text[at : at + 1] in ("'", '"'):
            return None
        words.append(word)
    return words


def fill_in(text: str, tokens: Mapping[str, str], *, variables: bool = False) -> str:
    """%h and the like, and perhaps ${NAME}. Raises InputError where ssh gives up."""

    def value(found: re.Match[str]) -> str:
        if found[0].startswith("%"):
            if found[1] != "%" and found[1] not in tokens:
                raise InputError(f"{found[0]} is not a token that ssh knows there")
            return tokens.get(found[1], "%")
        if not found[3] or found[2] not in os.environ:
            raise InputError(f"the environment has no variable {found[2]}")
        return os.environ[found[2]]

    return re.sub(r"%(.?)|\$\{([^}]*)(\}?)" if variables else "%(.?)", value, text)


def account() -> tuple[str, str, str]:
    """The user's name, number and home, from where ssh takes them: never from $HOME."""
    if sys.platform == "win32":
        return os.environ.get("USERNAME", ""), "1", os.path.expanduser("~")
    import pwd

    entry = pwd.getpwuid(os.getuid())
    return entry.pw_name, str(entry.pw_uid), entry.pw_dir


def with_home(path: str) -> str:
    """A path with its ~ filled in (tilde_expand), as this system spells it."""
    if path == "~" or path.startswith("~/"):
        return f"{account()[2].removesuffix('/')}/{path[1:].lstrip('/')}"
    return native_path(os.path.expanduser(path))
