"""The lines of ssh_config, for what `ssh -G` does not tell. No setting is taken from here."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from sshart.errors import InputError
from sshart.known_hosts.names import DEFAULT_PORT, is_literal, lookup_name, matches_pattern
from sshart.ssh_config.targets import Target, is_host
from sshart.ssh_config.words import split_words
from sshart.system.files import read_text
from sshart.system.locations import native_path
from sshart.text import ascii_lower

_ALWAYS = "*"
_NAMING = ("hostname", "port", "hostkeyalias")
# `ssh -G` prints these with their tokens filled in.
_EXPANDED = ("userknownhostsfile", "revokedhostkeys", "user")


class ConfigLine(NamedTuple):
    """One line of ssh_config, and the block that it stands in."""

    keyword: str
    words: tuple[str, ...]
    # As `file:line`.
    place: str
    # The block's first line, such as `Host *.lab`. Only `Match` is kept of a Match line, since its
    # command may hold a secret.
    block: str
    # The hosts that the block may be for. A Match block may be for any.
    patterns: tuple[str, ...]

    @property
    def depends_on_the_host(self) -> bool:
        """Whether `ssh -G` prints it with the host's name or port filled in."""
        has_token = any(re.search("%[hnkpC]", word) for word in self.words)
        return self.keyword == "hostname" or (self.keyword in _EXPANDED and has_token)

    @property
    def acts_on_the_host(self) -> bool:
        """Whether what it does differs from host to host, though the line is the same."""
        return self.depends_on_the_host or self.keyword == "knownhostscommand"


class Outline:
    """It errs towards more: a line counts for a host if it might apply."""

    def __init__(self, files: Iterable[str], options: Iterable[str] = ()) -> None:
        """`files` are all that ssh read, the included ones too. `options` are those of -o."""
        # False if some of it could not be read.
        self.is_whole = True
        # Whether only Host lines pick what applies.
        self._is_simple = True
        # With `Match final`, ssh reads it all again, and Host lines then match the HostName.
        self._is_read_twice = False
        self._by_keyword: dict[str, list[ConfigLine]] = defaultdict(list)
        # By the pattern of their Host line, with its `!`.
        self._sections: dict[str, list[ConfigLine]] = defaultdict(list)
        self._under_match: list[ConfigLine] = []
        for option in options:
            self._read(option, "-o")
        for file in files:
            self._read(_text_of(file), file)
        self._wildcards = [pattern for pattern in self._sections if not is_literal(pattern)]

    def _read(self, text: str, file: str) -> None:
        sections = [self._sections[_ALWAYS]]
        block, patterns = f"Host {_ALWAYS}", tuple[str, ...]([_ALWAYS])
        for number, row in enumerate(text.split("\n"), 1):
            row = row.strip(" \t\r\f")
            if not row or row.startswith("#"):
                continue
            found = re.fullmatch(r'"?(\w+)"?[ \t]*[ \t=](.*)', row)
            words = found and split_words(found[2], comments=True)
            if not found or not words:
                self.is_whole = self.is_whole and found is not None
                self._is_simple = False
                continue
            line = ConfigLine(found[1].lower(), tuple(words), f"{file}:{number}", block, patterns)
            self._by_keyword[line.keyword].append(line)
            if line.keyword == "host":
                sections = [self._sections[pattern] for pattern in words]
                block = " ".join(["Host", *words])
                patterns = tuple(pattern for pattern in words if not pattern.startswith("!"))
            elif line.keyword == "match":
                block, patterns = "Match", (_ALWAYS,)
                is_for_all = {word.lower() for word in words} <= {"all", "final", "canonical"}
                sections = [self._sections[_ALWAYS] if is_for_all else self._under_match]
                self._is_simple &= is_for_all
                self._is_read_twice |= any(word.lower().lstrip("!") == "final" for word in words)
            else:
                self._is_simple &= not (line.keyword == "include" and "%" in found[2])
                for section in sections:
                    section.append(line)

    def lines(self, keyword: str) -> list[ConfigLine]:
        """Return each line with this lower-case keyword, whatever host it is for."""
        return self._by_keyword.get(keyword, [])

    def values(self, keyword: str) -> list[tuple[str, ...]]:
        """Return the words of those lines, without repeats."""
        return list(dict.fromkeys(line.words for line in self.lines(keyword)))

    def may_vary(self, keywords: Collection[str]) -> bool:
        """Whether these options may differ from one host to another."""
        lines = [line for keyword in keywords for line in self.lines(keyword)]
        if not self.is_whole or any(line.acts_on_the_host for line in lines):
            return True
        conditional = [self._under_match]
        conditional += [lines for pattern, lines in self._sections.items() if pattern != _ALWAYS]
        used = {line.keyword for section in conditional for line in section}
        # An included file's first lines are under the Host line that includes it.
        return not used.isdisjoint(keywords) or bool(lines and "include" in used)

    @property
    def hosts(self) -> list[Target]:
        """The names without wildcards on Host lines."""
        return [Target(pattern) for pattern in self._sections if is_host(pattern)]

    @property
    def aliases(self) -> set[str]:
        """Every HostKeyAlias."""
        return {ascii_lower(words[0]) for words in self.values("hostkeyalias")}

    def group_of(self, host: str) -> Hashable | None:
        """Hosts of one group get one answer from ssh, but for their names. None if unsure."""
        patterns = self._patterns_for(host)
        lines = self._lines_under(patterns)
        if not self._is_simple or _canonicalises(lines):
            return None
        is_own_jump = any(host in line.words[0] for line in lines if line.keyword == "proxyjump")
        return None if is_own_jump or any(line.depends_on_the_host for line in lines) else patterns

    def guess_names(self, host: str) -> list[str] | None:
        """Names that include those under which ssh files the host. None if only ssh can tell."""
        lines = self._lines_under(self._patterns_for(host))
        under_match = any(line.keyword in _NAMING for line in self._under_match)
        if under_match or _canonicalises([*lines, *self._under_match]):
            return None
        hostnames, ports, aliases = (
            [line.words[0] for line in lines if line.keyword == keyword] for keyword in _NAMING
        )
        if self._is_read_twice and (hostnames or host != ascii_lower(host)):
            return None
        if not all(port.isascii() and port.isdigit() for port in ports):
            return None
        hosts = [ascii_lower(name.replace("%h", host)) for name in (host, *hostnames)]
        pairs = product(hosts, (DEFAULT_PORT, *map(int, ports)))
        return [*(lookup_name(*pair) for pair in pairs), *map(ascii_lower, aliases)]

    def _patterns_for(self, host: str) -> tuple[str, ...]:
        literal = [pattern for pattern in (host, f"!{host}") if pattern in self._sections]
        wild = [p for p in self._wildcards if matches_pattern(host, p.removeprefix("!"))]
        return (*literal, *wild)

    def _lines_under(self, patterns: Sequence[str]) -> list[ConfigLine]:
        return [line for p in patterns if p[0] != "!" for line in self._sections[p]]


def _canonicalises(lines: Iterable[ConfigLine]) -> bool:
    return any(line.keyword.startswith("canonicalize") for line in lines)


def files_read(log: str) -> Iterator[str]:
    """The configuration files that the log of `ssh -v` names."""
    for found in re.finditer(r"(?m)^debug1: Reading configuration data (.*?)\r?$", log):
        yield native_path(_unescaped(found[1]))


def _unescaped(path: str) -> str:
    """ssh logs a backslash doubled, and other odd bytes in octal (strnvis in log.c)."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if escape[1] else b"\\"

    return os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})|\\\\", byte, os.fsencode(path)))


def _text_of(file: str) -> str:
    """A file that cannot be read again, such as a pipe, counts as one line that makes no sense."""
    try:
        return read_text(file, raw=True) if os.path.isfile(file) or file == os.devnull else "?"
    except InputError:
        return "?"
