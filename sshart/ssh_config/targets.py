"""Parsing targets, which are hosts as people type them: `web`, `me@web:2222` or `192.0.2.0/24`.

A host or user name that is accepted here is safe as an argument of ssh, and in a shell.
"""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from sshart.errors import InputError, LimitError
from sshart.known_hosts.names import as_address, lookup_name
from sshart.sensitive import NOT_SHOWN, may_be_secret
from sshart.ssh_config.arguments import SshOption
from sshart.text import ascii_lower, printable, tidy
from sshart.value import Value

MAX_TARGETS = 65_536
_HINT = "write host, host:port, [host]:port, user@host, ssh://host, a git address or a CIDR range"

_NAME = re.compile(r"\w[\w.+-]{0,254}")
# A Windows domain may come first, as in `CORP\alice`.
_USER = re.compile(r"(?:\w[\w.-]{0,254}\\)?\w[\w.+@-]{0,254}")
# The group is the `user@host:port` of an address such as `ssh://me@web:2222/repo`.
_URL = re.compile(r"(?i:ssh|sftp|scp|git\+ssh|ssh\+git)://([^/]*)(?:/.*)?")
# A range and any port, as in `192.0.2.0/24:2222` or `[2001:db8::/120]:2222`.
_RANGE = re.compile(r"\[?([0-9A-Fa-f:.]+/[0-9]{1,3})\]?(?::([^/]*))?")


class Target(Value):
    """A host to connect to, as the user named it."""

    __slots__ = _fields = ("host", "port", "user", "name", "options", "problem")
    host: str
    # None leaves the port to ssh_config.
    port: int | None
    user: str | None
    # An inventory's own name for it, such as `web7`, where that is not `host`.
    name: str
    # The other options that an inventory gives ssh for this host alone.
    options: tuple[SshOption, ...]
    # Why an inventory's variables for this host cannot be followed. It is then never contacted.
    problem: str

    def __init__(
        self,
        host: str,
        port: int | None = None,
        user: str | None = None,
        name: str = "",
        options: tuple[SshOption, ...] = (),
        problem: str = "",
    ) -> None:
        self._fill(host, port, user, name, options, problem)

    def __str__(self) -> str:
        return self.name or self.address

    @property
    def address(self) -> str:
        """The host and any port as text: `web`, or `[web]:2222` for a port other than 22."""
        return self.host if self.port is None else lookup_name(self.host, self.port)

    @property
    def sort_key(self) -> tuple[int, int, str, int, str, str]:
        """The key by which reports order targets: addresses by number, then names by alphabet."""
        shown = self.name or self.host
        address = as_address(shown)
        # IPv4 ranks as 4 and IPv6 as 6, so 9 puts the names after both.
        rank = (address.version, int(address)) if address else (9, 0)
        return *rank, ascii_lower(shown), self.port or 0, shown, self.user or ""


def is_host(text: str) -> bool:
    """Whether the text is just a host name or an IP address, with no user, port or wildcard."""
    if ":" in text:
        return bool(re.fullmatch(r"[0-9A-Fa-f:.]+(%\w[\w.-]*)?", text) and as_address(text))
    return bool(_NAME.fullmatch(text))


def parse_target(text: str) -> Target:
    """Return the one host that the text names, with any user and port.

    It takes `web`, `me@web:2222`, `[::1]:2222`, `ssh://web:2222/repo` and `git@web:repo`. Raises
    InputError for anything else. The error never quotes the text, which may hold a password.
    """
    url = _URL.fullmatch(text)
    if "://" in text and not url:
        raise InputError("only ssh:// addresses name an SSH server", _HINT)
    user, rest = None, url[1] if url else text
    if login := re.match(r"([^:/\[]*)@", rest):
        user, rest = login[1], rest[login.end() :]
        refuse_unsafe_user(user)
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::(.*))?", rest):
        host, tail = bracketed[1], bracketed[2]
    elif ":" not in rest or is_host(rest):
        host, tail = rest, None
    else:
        host, _, tail = rest.partition(":")
    if not is_host(host):
        raise InputError("not a host name or an address", _HINT)
    # The tail follows the host's colon. It is a port, unless it is a path as in `git@web:repo`.
    if tail is None or (not url and _is_remote_path(tail, has_user=bool(user))):
        return Target(host, None, user)
    return Target(host, parse_port(tail), user)


def _is_remote_path(tail: str, *, has_user: bool) -> bool:
    """Whether the text after `host:` is a path, as git and scp write it, rather than a port.

    It is in `git@web:repo`, `web:me/repo` and `web:repo.git`. It is not in `web:22x`, which is
    more likely a mistyped port, nor in `me:pass/word@web`, where `me` is no host.
    """
    if re.fullmatch(r"[-+]?[0-9]*", tail) or "@" in tail:
        return False
    return has_user or "/" in tail or tail.endswith(".git")


def refuse_unsafe_user(user: str) -> None:
    """Raise InputError for a user name that is not safe in a ProxyCommand, such as `a;b`."""
    if not _USER.fullmatch(user):
        raise InputError("the user name holds characters that are not allowed", _HINT)


def parse_port(text: str) -> int:
    """Return the port that the text gives. Raises InputError unless it is from 1 to 65535."""
    if not re.fullmatch("[0-9]{1,5}", text) or not 0 < int(text) < 65536:
        raise InputError("the port must be a number from 1 to 65535", _HINT)
    return int(text)


def is_range(text: str) -> bool:
    """Whether the text is meant as a CIDR range, such as `192.0.2.0/24` or `192.0.2.0/24:2222`."""
    cidr = _RANGE.fullmatch(text)
    return bool(cidr and as_address(cidr[1].partition("/")[0]))


def expand(text: str) -> Iterator[Target]:
    """Yield the one host that the text names, or every host of a CIDR range."""
    cidr = _RANGE.fullmatch(text)
    if not cidr or not is_range(text):
        yield parse_target(text)
        return
    try:
        network = ipaddress.ip_network(cidr[1], strict=False)
    except ValueError:
        raise InputError("not a valid CIDR range", _HINT) from None
    if network.num_addresses > MAX_TARGETS:
        raise LimitError(
            f"the range has {network.num_addresses:,} addresses; the limit is {MAX_TARGETS:,}",
            "scan it in parts, each a /16 at most",
        )
    port = None if cidr[2] is None else parse_port(cidr[2])
    yield from (Target(str(address), port) for address in network.hosts())


def parse_targets(texts: Iterable[str | Target]) -> list[Target]:
    """Return the distinct targets that the arguments name, with CIDR ranges expanded.

    A lone string counts as one argument. Raises InputError for a bad one, or for too many targets.
    """
    if isinstance(texts, str):
        texts = [texts]
    return limited(target for text in texts for target in _targets_in_argument(text))


def _targets_in_argument(argument: str | Target) -> Iterable[Target]:
    """Return the targets that one argument names: one host, or each host of a CIDR range.

    Raises InputError for a bad argument, and for one that looks like a secret. The error shows at
    most 80 characters of the argument, and nothing that may be a secret.
    """
    if isinstance(argument, Target):
        return [argument]
    # What stands before an @ may be a password, so errors show only what follows it.
    shown = argument.rpartition("@")[2]
    if may_be_secret(shown):
        # A token may well be a valid name, and would then be sent to the resolver.
        raise InputError(f"{NOT_SHOWN}: not a host name or an address", _HINT)
    return expand_at(tidy(argument), printable(shown[:80]) or "(empty)")


def expand_at(text: str, place: str) -> Iterator[Target]:
    """Yield the targets as expand() does, and start any error with `place`, such as `hosts:3`."""
    try:
        yield from expand(text)
    except InputError as error:
        raise type(error)(f"{place}: {error}", error.hint) from None


def limited(targets: Iterable[Target]) -> list[Target]:
    """Return the targets without repeats. Raises LimitError if there are too many."""
    # A file with `10.0.0.0/16` on each of 1,000 lines is within the limit, but would take minutes
    # to expand. So reading stops at twice the limit, repeats included.
    taken = list(islice(targets, 2 * MAX_TARGETS))
    unique = list(dict.fromkeys(taken))
    if len(unique) > MAX_TARGETS or len(taken) == 2 * MAX_TARGETS:
        raise LimitError(f"more than the limit of {MAX_TARGETS:,} targets", "scan them in parts")
    return unique
