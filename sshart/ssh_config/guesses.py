"""`--guess`: finding possible host names in any text, only to try them on hashed lines."""

import os
import re
from collections.abc import Iterator

from sshart.errors import InputError
from sshart.known_hosts.names import as_address
from sshart.ssh_config.targets import Target, expand, is_range
from sshart.system.files import Source, name_of, read_text
from sshart.text import MEBIBYTE, ascii_lower

MAX_GUESS_SOURCE = 16 * MEBIBYTE

# What separates words in a shell, and the `=` and `,` of `-o HostName=web` and `-J a,b`.
_SEPARATORS = re.compile(r"""[\s;|&()<>'"`=,]+""")
# A host as ssh, scp, rsync and git take it: `web`, `me@web:path`, `ssh://me@[::1]:2222/repo`, or
# `-Jweb`. A word such as `src/main.c` is a path, and does not match.
_DESTINATION = re.compile(
    r"""
    (?:-J)? (?P<scheme> [\w+]{1,20}:// )? (?: [^/]{1,255}@ )?
    (?: \[ (?P<bracketed> [\w.:%-]{1,255} ) \] | (?P<host> \w[\w.-]{0,254} ) )
    (?: : (?P<port> [0-9]{1,5} ) (?![\w.]) )?
    (?(scheme) | (?: : | $ ))
    """,
    re.VERBOSE,
)
# ssh's `-p 2222`, also as `-vp2222`; scp's `-P 2222`; `-o Port=2222` and `ansible_port=2222`.
_PORT_OPTION = re.compile(r"""(?i)(?:(?<![\w-])-[a-z46]{0,9}p|port)["']?[ =:]{0,3}([0-9]{1,5})\b""")
# Each port on a line is paired with each of its words, so a one-line JSON file with a `"port": N`
# for each of 1,000 hosts would give a million guesses. A command has only a port or two.
_MAX_PORTS_ON_A_LINE = 4


def read_guesses(source: Source) -> list[Target]:
    """Return the possible hosts in one source of `--guess`, each once.

    The source is a CIDR range, one IP address, or a text file such as a shell's history. Of a file,
    every word that could be a host is returned.
    """
    if isinstance(source, str) and is_range(source):
        return list(expand(source))
    if isinstance(source, str) and (address := as_address(source)):
        return [Target(str(address))]
    if source != "-" and not os.path.exists(source):
        hint = "--guess takes a file, such as ~/.bash_history, or a range, such as 192.0.2.0/24"
        raise InputError(f"{name_of(source)}: no such file", hint)
    lines = read_text(source, limit=MAX_GUESS_SOURCE, longest=MAX_GUESS_SOURCE).split("\n")
    distinct_lines = dict.fromkeys(lines)
    return list(dict.fromkeys(host for line in distinct_lines for host in _hosts_on(line)))


def _hosts_on(line: str) -> Iterator[Target]:
    """Yield each word that could be a host, alone and with each port that the line gives.

    A wrong guess does no harm, so the command is not parsed: `ssh -p 2222 web uptime` gives `ssh`,
    `web` and `uptime`, each with and without that port.
    """
    ports = [int(port) for port in _PORT_OPTION.findall(line)[:_MAX_PORTS_ON_A_LINE]]
    for word in _SEPARATORS.split(line):
        if target := _destination(word):
            # To scp, the number in `web:2024` is a file's name, so the bare host is tried too.
            yield from (target, Target(target.host))
            for port in ports:
                yield Target(target.host, port)


def _destination(word: str) -> Target | None:
    """Return the host and any port that a word gives, or None if it cannot be a host."""
    # ssh takes an IPv6 address without brackets, and files it in its shortest form.
    if address := as_address(word.rpartition("@")[2]):
        return Target(str(address))
    found = _DESTINATION.match(word)
    if found is None:
        return None
    # A name at the end of a sentence has a full stop after it.
    host = found["bracketed"] or found["host"].rstrip(".")
    # A bare number, such as the one in `-p 2222`, is not taken for a host.
    if host.isdigit():
        return None
    port = int(found["port"]) if found["port"] else None
    return Target(str(as_address(host) or ascii_lower(host)), port)
