"""A rough reading of the ssh_config files, for what `ssh -G` does not print.

It tells which hosts must get the same answer from ssh, which names a host may have in known_hosts,
and how an option was written. A host's settings always come from ssh itself.
"""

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

# The pattern of the lines that apply to every host, such as those above the first Host line.
_ALWAYS = "*"
# The options that decide under which name ssh looks a host up in known_hosts.
_NAMING = ("hostname", "port", "hostkeyalias")
# `ssh -G` prints these options with their tokens, such as %h, filled in.
_EXPANDED = ("userknownhostsfile", "revokedhostkeys", "user")


class ConfigLine(NamedTuple):
    """One line of ssh_config, and the block that it stands in."""

    # In lower case.
    keyword: str
    # The arguments after the keyword, without their quotes.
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
        """Whether `ssh -G` may print this line's value differently for each host.

        It does for `UserKnownHostsFile ~/.ssh/%h`, since it fills in the token. Any HostName line
        counts too, since it replaces the host's own name.
        """
        has_token = any(re.search("%[hnkpC]", word) for word in self.words)
        return self.keyword == "hostname" or (self.keyword in _EXPANDED and has_token)

    @property
    def acts_on_the_host(self) -> bool:
        """Whether this one line may have a different effect on each host that it applies to.

        That is so if its value depends on the host, and for KnownHostsCommand, whose program may
        print other keys for each host.
        """
        return self.depends_on_the_host or self.keyword == "knownhostscommand"


class Outline:
    """The lines of ssh_config, by keyword and by the Host patterns that they stand under.

    No Match condition is evaluated, so a line counts for a host if it might apply.
    """

    def __init__(self, files: Iterable[str], options: Iterable[str] = ()) -> None:
        """Read and index the lines of ssh_config.

        `files` are all the files that ssh read, the included ones too. `options` are the lines that
        were given with `-o`.
        """
        # False if a file could not be read, or has a line that is not a keyword with a value.
        self.is_whole = True
        # Whether Host lines alone decide which lines apply. `Match user me` would end that.
        self._only_host_lines_decide = True
        # With `Match final`, ssh reads the files again, and Host lines then match the HostName.
        self._is_read_twice = False
        self._by_keyword: dict[str, list[ConfigLine]] = defaultdict(list)
        # The lines under each Host pattern. Those of `Host a !b` are under both `a` and `!b`.
        self._sections: dict[str, list[ConfigLine]] = defaultdict(list)
        # The lines under any Match that has a condition.
        self._under_match: list[ConfigLine] = []
        for option in options:
            self._read(option, "-o")
        for file in files:
            self._read(_text_of(file), file)
        self._wildcards = [pattern for pattern in self._sections if not is_literal(pattern)]

    def _read(self, text: str, file: str) -> None:
        """Index the lines of one ssh_config file by keyword, and by the block that they are in.

        It also notes whatever makes the outline less sure, such as a line that cannot be parsed or
        a Match with a condition. An Include is not followed: the caller passes each included file.
        """
        # The lists that the lines of the current block go into.
        sections = [self._sections[_ALWAYS]]
        block, patterns = f"Host {_ALWAYS}", tuple[str, ...]([_ALWAYS])
        for number, row in enumerate(text.split("\n"), 1):
            row = row.strip(" \t\r\f")
            if not row or row.startswith("#"):
                continue
            # `Keyword value` or `Keyword=value`. ssh allows quotes around the keyword.
            found = re.fullmatch(r'"?(\w+)"?[ \t]*[ \t=](.*)', row)
            words = found and split_words(found[2], comments=True)
            # ssh may understand a line that sshart does not, and it might be a Match.
            if not found or not words:
                if not found:
                    self.is_whole = False
                self._only_host_lines_decide = False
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
                if is_for_all:
                    sections = [self._sections[_ALWAYS]]
                else:
                    sections = [self._under_match]
                    self._only_host_lines_decide = False
                if any(word.lower().lstrip("!") == "final" for word in words):
                    self._is_read_twice = True
            else:
                # `Include hosts/%h` may read another file for each host.
                if line.keyword == "include" and "%" in found[2]:
                    self._only_host_lines_decide = False
                for section in sections:
                    section.append(line)

    def lines(self, keyword: str) -> list[ConfigLine]:
        """Return each line with this lower-case keyword, whatever host it is for."""
        return self._by_keyword.get(keyword, [])

    def values(self, keyword: str) -> list[tuple[str, ...]]:
        """Return the distinct argument lists of the lines with this lower-case keyword."""
        return list(dict.fromkeys(line.words for line in self.lines(keyword)))

    def may_vary(self, keywords: Collection[str]) -> bool:
        """Whether any of these options, by lower-case keyword, may differ from host to host.

        If none can, one run of `ssh -G` gives their values for every host.
        """
        lines = [line for keyword in keywords for line in self.lines(keyword)]
        # Assume so if a part of ssh_config was unreadable, or if one line can differ by host, as
        # with a %h.
        if not self.is_whole or any(line.acts_on_the_host for line in lines):
            return True
        conditional = [self._under_match]
        conditional += [lines for pattern, lines in self._sections.items() if pattern != _ALWAYS]
        set_for_some_hosts = {line.keyword for section in conditional for line in section}
        if not set_for_some_hosts.isdisjoint(keywords):
            return True
        # After `Host web` and `Include more`, the first lines of `more` are for web alone, though
        # they are recorded here as if they were for every host.
        return bool(lines) and "include" in set_for_some_hosts

    @property
    def hosts(self) -> list[Target]:
        """A target for each name on a Host line, other than wildcards and negations."""
        return [Target(pattern) for pattern in self._sections if is_host(pattern)]

    @property
    def aliases(self) -> set[str]:
        """The value of every HostKeyAlias line, in lower case."""
        return {ascii_lower(words[0]) for words in self.values("hostkeyalias")}

    def group_of(self, host: str) -> Hashable | None:
        """Return a value that is equal for hosts that get the same settings, or None if unsure.

        The value is the Host patterns that match. With only `Host *.lab`, a.lab and b.lab are in
        one group: `ssh -G` prints the same for both, apart from the name, so one run is enough.
        """
        patterns = self._patterns_for(host)
        lines = self._lines_under(patterns)
        # A Match condition, or a name that DNS may change, can set any host apart.
        if not self._only_host_lines_decide or _canonicalises(lines):
            return None
        # Under `Host *` with `ProxyJump gate`, ssh fails for gate alone, with "jumphost loop".
        is_own_jump = any(host in line.words[0] for line in lines if line.keyword == "proxyjump")
        if is_own_jump or any(line.depends_on_the_host for line in lines):
            return None
        return patterns

    def guess_names(self, host: str) -> list[str] | None:
        """Return the names that the host may have in known_hosts, or None if only ssh can tell.

        Every HostName that might apply is paired with every Port, and each HostKeyAlias is added.
        So the list has the true name, and perhaps others. `Host web` with `HostName 10.0.0.5` and
        `Port 2222` gives `web`, `[web]:2222`, `10.0.0.5` and `[10.0.0.5]:2222`.
        """
        lines = self._lines_under(self._patterns_for(host))
        # Only ssh can evaluate a Match that sets HostName, Port or HostKeyAlias, or ask DNS for the
        # name.
        under_match = any(line.keyword in _NAMING for line in self._under_match)
        if under_match or _canonicalises([*lines, *self._under_match]):
            return None
        hostnames, ports, aliases = (
            [line.words[0] for line in lines if line.keyword == keyword] for keyword in _NAMING
        )
        # On a second reading, Host lines match the HostName in lower case, so others may apply.
        if self._is_read_twice and (hostnames or host != ascii_lower(host)):
            return None
        # A port may be a service's name, as in `Port ssh`.
        if not all(port.isascii() and port.isdigit() for port in ports):
            return None
        hosts = [ascii_lower(name.replace("%h", host)) for name in (host, *hostnames)]
        pairs = product(hosts, (DEFAULT_PORT, *map(int, ports)))
        return [*(lookup_name(*pair) for pair in pairs), *map(ascii_lower, aliases)]

    def _patterns_for(self, host: str) -> tuple[str, ...]:
        """Return the Host patterns that match the host, negated ones such as `!web` included."""
        literal = [pattern for pattern in (host, f"!{host}") if pattern in self._sections]
        wild = [p for p in self._wildcards if matches_pattern(host, p.removeprefix("!"))]
        return (*literal, *wild)

    def _lines_under(self, patterns: Sequence[str]) -> list[ConfigLine]:
        """Return the lines under these Host patterns. A negated pattern adds none."""
        not_negated = [pattern for pattern in patterns if pattern[0] != "!"]
        return [line for pattern in not_negated for line in self._sections[pattern]]


def _canonicalises(lines: Iterable[ConfigLine]) -> bool:
    """Whether any line is a Canonicalize option, by which DNS may change a host's name."""
    return any(line.keyword.startswith("canonicalize") for line in lines)


def files_read(log: str) -> Iterator[str]:
    """Yield the path of each ssh_config file that the log of `ssh -v` says was read."""
    for found in re.finditer(r"(?m)^debug1: Reading configuration data (.*?)\r?$", log):
        yield native_path(_unescaped(found[1]))


def _unescaped(path: str) -> str:
    r"""Return the real path for a path as ssh's log shows it.

    ssh doubles a backslash, and writes an unprintable byte in octal (strnvis in log.c). So
    `caf\303\251` is `café`.
    """

    def byte(escape: re.Match[bytes]) -> bytes:
        """Return the byte for an octal escape, or one backslash for a doubled one."""
        return bytes([int(escape[1], 8)]) if escape[1] else b"\\"

    return os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})|\\\\", byte, os.fsencode(path)))


def _text_of(file: str) -> str:
    """Return the text of an ssh_config file, or `?` if it cannot be read again, as with a pipe.

    `?` is not a valid line, so the Outline that gets it is marked as not whole.
    """
    try:
        return read_text(file, raw=True) if os.path.isfile(file) or file == os.devnull else "?"
    except InputError:
        return "?"
