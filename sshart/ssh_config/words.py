"""ssh's own ways of splitting a value into words and filling in its tokens (misc.c)."""

import os
import re
import sys
from collections.abc import Mapping

from sshart.errors import InputError
from sshart.system.locations import native_path

# One piece of a word. The groups are: a character after a backslash, the text in double quotes,
# the text in single quotes, and a plain character.
_PIECE = re.compile(r"""\\(['"\\ ])|"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|([^ \t"'])""")

# Text with no quote, backslash or comment, as on nearly every line. str.split() does for that.
_PLAIN_WORDS = re.compile(r"[\w .*?!:/@%~,+=\t-]*", re.ASCII)


def split_words(text: str, *, comments: bool = False) -> list[str] | None:
    """Split a value into words as ssh does (argv_split), or return None for an unclosed quote.

    `"my keys" b` gives `my keys` and `b`. With `comments`, a word that starts with `#` ends the
    text.
    """
    if _PLAIN_WORDS.fullmatch(text):
        return text.split()
    words = []
    rest = text.lstrip(" \t")
    while rest and not (comments and rest.startswith("#")):
        word, at = "", 0
        while piece := _PIECE.match(rest, at):
            escaped, double_quoted, single_quoted, plain = piece.groups()
            quoted = double_quoted or single_quoted or ""
            word += escaped or plain or re.sub(r"""\\(['"\\])""", r"\1", quoted)
            at = piece.end()
        if rest.startswith(("'", '"'), at):
            return None
        words.append(word)
        rest = rest[at:].lstrip(" \t")
    return words


def fill_in(text: str, tokens: Mapping[str, str], *, variables: bool = False) -> str:
    """Return the text with each token, such as `%h`, replaced by its value, as ssh does it.

    `tokens` has the values by letter. With `variables`, `${NAME}` is filled in from the environment
    too. Raises InputError for an unknown token or variable, at which ssh gives up.
    """

    def value(found: re.Match[str]) -> str:
        """Return what one `%x` or `${NAME}` stands for. `%%` stands for `%`."""
        if found[0].startswith("%"):
            letter = found[1]
            if letter != "%" and letter not in tokens:
                raise InputError(f"{found[0]} is not a token that ssh knows there")
            return tokens.get(letter, "%")
        name, closing_brace = found[2], found[3]
        if not closing_brace or name not in os.environ:
            raise InputError(f"the environment has no variable {name}")
        return os.environ[name]

    return re.sub(r"%(.?)|\$\{([^}]*)(\}?)" if variables else "%(.?)", value, text)


def account() -> tuple[str, str, str]:
    """Return the local user's name, uid and home folder, as ssh finds them.

    On Unix, they come from the password database, and never from $HOME.
    """
    if sys.platform == "win32":
        return os.environ.get("USERNAME", ""), "1", os.path.expanduser("~")
    import pwd

    entry = pwd.getpwuid(os.getuid())
    return entry.pw_name, str(entry.pw_uid), entry.pw_dir


def with_home(path: str) -> str:
    """Return the path with a leading `~` filled in as ssh does it (tilde_expand).

    The home folder is the account's, not $HOME. On Windows, a path that ssh printed, such as
    `/c/Users/me`, is also put into the native form.
    """
    if path == "~" or path.startswith("~/"):
        return f"{account()[2].removesuffix('/')}/{path[1:].lstrip('/')}"
    return native_path(os.path.expanduser(path))
