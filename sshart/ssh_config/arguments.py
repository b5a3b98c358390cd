"""Splitting up ssh's command-line arguments. What they mean is left to `ssh -G`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sshart.errors import InputError
from sshart.remedy import Placeholder
from sshart.sensitive import may_be_secret

# The letters of ssh's options, as main() in ssh.c gives them to getopt.
_WITHOUT_VALUE = frozenset("1246ACGKMNTVXYZafgknqstvxy")
_WITH_VALUE = frozenset("BDEFIJLOPQRSWbceilmopw")
# The options that can change which server is reached, or which key it is asked for. Only these are
# handed on to ssh. The others are about the session, such as a forwarding, or would change ssh's
# log, which sshart reads.
_BEARING_ON_THE_KEY = frozenset("46BFJNPbclmops")


class SshOption(NamedTuple):
    """One of ssh's options, such as `-p 2222`. `value` is None for a flag, such as `-4`."""

    letter: str
    value: str | None = None

    @property
    def words(self) -> list[str]:
        """The option as command-line arguments, such as `["-p", "2222"]`."""
        return [f"-{self.letter}"] if self.value is None else [f"-{self.letter}", self.value]


class SshArguments(NamedTuple):
    """The options that were given for ssh, in their order, and any remote command."""

    options: tuple[SshOption, ...] = ()
    # The remote command is never run. It is kept because `Match command` in ssh_config tests it.
    command: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: "Sequence[str] | SshArguments") -> "SshArguments":
        """Return the arguments that give ssh each of these ssh_config lines with `-o`.

        The library's callers pass lines, such as `["Port 2222"]`. The command line passes an
        SshArguments, which is returned as it is.
        """
        if isinstance(given, SshArguments):
            return given
        return cls(tuple(SshOption("o", line) for line in given))


def read_options(word: str, later_words: Iterator[str]) -> list[SshOption]:
    """Return the options in one command-line word, as getopt reads them.

    `-vp2222` gives `-v` and `-p 2222`. For `-vp`, the value is taken from `later_words`. Raises
    InputError for a letter that ssh does not have, or a value that is missing.
    """
    options: list[SshOption] = []
    for position, letter in enumerate(word[1:], 1):
        if letter in _WITH_VALUE:
            value = word[position + 1 :] or next(later_words, None)
            if value is None:
                raise InputError(f"ssh's option -{letter} needs a value")
            return [*options, SshOption(letter, value)]
        if letter not in _WITHOUT_VALUE:
            raise InputError(f"neither sshart nor ssh has an option -{letter}")
        options.append(SshOption(letter))
    return options


def bearing_on_the_key(options: Iterable[SshOption]) -> tuple[SshOption, ...]:
    """Return the options that can change which server is reached, or which key it is asked for.

    `-p` and `-J` are kept. Options for the session, such as `-A` and `-L`, are dropped.
    """
    return tuple(option for option in options if option.letter in _BEARING_ON_THE_KEY)


def as_words(options: Iterable[SshOption]) -> list[str]:
    """Return the options as one list of command-line arguments, such as `["-4", "-p", "2222"]`."""
    return [word for option in options for word in option.words]


def values_of(letter: str, options: Iterable[SshOption]) -> tuple[str, ...]:
    """Return the value of each option with this letter."""
    return tuple(each.value for each in options if each.letter == letter and each.value)


def words_to_show(options: Iterable[SshOption]) -> list[str]:
    """Return the options for a suggested command, with a placeholder for each possible secret.

    `-o "ProxyCommand=sshpass -p hunter2 ssh ..."` becomes `-o ProxyCommand=VALUE`.
    """
    words = []
    for option in options:
        # -N and -s are about the remote command, which is not repeated either.
        if option.letter in "Ns":
            continue
        if option.letter == "o" and option.value:
            # ssh takes `Keyword=value` and `Keyword value` alike.
            line = " ".join(option.value.replace("=", " ", 1).split())
            keyword, _, value = line.partition(" ")
            if _may_hold_a_secret(keyword.lower(), value):
                option = SshOption("o", Placeholder(f"{keyword}=VALUE"))
        words += option.words
    return words


def _may_hold_a_secret(keyword: str, value: str) -> bool:
    """Whether the value of an `-o` option may hold a secret, and so must not be printed.

    Any command may, as in `ProxyCommand=sshpass -p hunter2 ssh ...`, and so may SetEnv. A ProxyJump
    counts only if one of its hops looks like a token. `keyword` is in lower case.
    """
    if keyword.strip('"').endswith(("command", "setenv")):
        return value.lower() != "none"
    return keyword == "proxyjump" and any(map(may_be_secret, value.split(",")))
