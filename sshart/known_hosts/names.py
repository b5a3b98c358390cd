"""Host names as ssh looks them up: ports, patterns and hashes (match.c, hostfile.c)."""

import ipaddress
import os
import re
from binascii import a2b_base64
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.hmac import HMAC

from sshart.fast_base64 import b64encode_as_string
from sshart.keys.key import from_fields
from sshart.text import ascii_lower, to_bytes

DEFAULT_PORT = 22
# match_pattern_list gives up on a whole line at a pattern this long.
MAX_PATTERN = 1023
_SHA1 = SHA1()
_SHA1_SIZE = 20
_WITH_PORT = re.compile(r"\[([^\]]+)\]:([0-9]{1,5})")
# Most host fields are one such name, and need no further parsing.
is_plain_name = re.compile(r"[a-z0-9_.:\[\]-]{1,255}").fullmatch
# A host name with dots, or a hash, is the first word of a known_hosts line and of no other file's.
is_usual_field = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+|\|1\|[A-Za-z0-9+/=|]+").fullmatch
# Twenty bytes in base64. The last letter's two spare bits are zero, as ssh writes them.
_TWENTY_BYTES = "([A-Za-z0-9+/]{26}[AEIMQUYcgkosw048]=)"
_HASHED_FIELD = re.compile(rf"\|1\|{_TWENTY_BYTES}\|{_TWENTY_BYTES}")


def lookup_name(host: str, port: int) -> str:
    """The name under which ssh files a host: `host`, or `[host]:port`."""
    return host if port == DEFAULT_PORT else f"[{host}]:{port}"


def split_name(name: str) -> tuple[str, int]:
    """The host and port that a looked-up name stands for."""
    bracketed = _WITH_PORT.fullmatch(name)
    return (bracketed[1], int(bracketed[2])) if bracketed else (name, DEFAULT_PORT)


def in_brackets(pattern: str) -> str:
    """The host's part of a pattern that starts with `[`, whatever it has for a port."""
    return pattern[1:].partition("]")[0]


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The IP address that the text spells, if it does."""
    # Raising an error for each plain name would take most of the time of sorting a file's hosts.
    if not host[:1].isdigit() and ":" not in host:
        return None
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_hashed(hosts: str) -> bool:
    """Whether a host field is a hash."""
    return hosts.startswith("|")


def is_literal(pattern: str) -> bool:
    """Whether it has no wildcard."""
    return "*" not in pattern and "?" not in pattern


def is_host_name(name: str) -> bool:
    """Whether it is one host's name, rather than a pattern or a hash."""
    return is_literal(name) and not is_hashed(name)


def matches_pattern(name: str, pattern: str) -> bool:
    """Whether a pattern with * and ? covers the name (match_pattern)."""
    # fnmatch never backtracks over a star, so no pattern can blow up. Brackets are plain to ssh.
    if is_literal(pattern):
        return name == pattern
    return fnmatchcase(name, pattern.replace("[", "[[]"))


class Patterns(NamedTuple):
    """The comma-separated names of a line, in lower case."""

    wanted: tuple[str, ...]
    negated_names: frozenset[str] = frozenset()
    negated_wildcards: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, hosts: str) -> "Patterns":
        """A plain host field, as ssh splits it."""
        if has_overlong_pattern(hosts):
            return cls(())
        patterns = [pattern for pattern in ascii_lower(hosts).split(",") if pattern]
        if "!" not in hosts:
            return cls(tuple(patterns))
        negated = frozenset(pattern[1:] for pattern in patterns if pattern[0] == "!")
        names = frozenset(filter(is_literal, negated))
        return cls(tuple(p for p in patterns if p[0] != "!"), names, negated - names)

    def excludes(self, name: str) -> bool:
        """Whether a negation on the line covers the name."""
        return name in self.negated_names or any(
            matches_pattern(name, pattern) for pattern in self.negated_wildcards
        )


def has_overlong_pattern(hosts: str) -> bool:
    """Whether ssh gives up on the whole field because of one pattern's length."""
    return len(hosts) * 4 >= MAX_PATTERN and any(
        len(to_bytes(pattern.removeprefix("!"))) >= MAX_PATTERN for pattern in hosts.split(",")
    )


class HashedName(NamedTuple):
    """A hashed host field: the HMAC-SHA1 of a name, keyed with a salt."""

    salt: bytes
    digest: bytes

    @classmethod
    def parse(cls, hosts: str) -> "HashedName | None":
        """None unless it is spelt just as ssh would spell it, since ssh compares the text."""
        found = _HASHED_FIELD.fullmatch(hosts)
        return from_fields(cls, (a2b_base64(found[1]), a2b_base64(found[2]))) if found else None

    @classmethod
    def of(cls, name: str) -> "HashedName":
        """The name under a fresh salt."""
        salt = os.urandom(_SHA1_SIZE)
        context = HMAC(salt, _SHA1)
        context.update(to_bytes(name))
        return from_fields(cls, (salt, context.finalize()))

    def find(self, names: Sequence[bytes]) -> bytes | None:
        """Which of the names this is."""
        keyed, digest = HMAC(self.salt, _SHA1), self.digest
        for name in names:
            # Copying a keyed context costs far less than making one for each name.
            context = keyed.copy() if len(names) > 1 else keyed
            context.update(name)
            if context.finalize() == digest:
                return name
        return None

    def __str__(self) -> str:
        return f"|1|{b64encode_as_string(self.salt)}|{b64encode_as_string(self.digest)}"


def is_hash_of(hosts: str, name: str) -> bool:
    """Whether a hashed field stands for the name."""
    hashed = HashedName.parse(hosts)
    return bool(hashed and hashed.find([to_bytes(name)]))


def names_host(hosts: str, name: str) -> bool:
    """Whether one host field is for the name."""
    if is_hashed(hosts):
        return is_hash_of(hosts, name)
    patterns = Patterns.parse(hosts)
    return any(matches_pattern(name, p) for p in patterns.wanted) and not patterns.excludes(name)


def shown(name: str) -> str:
    """A name as a message gives it."""
    return "a hashed name" if is_hashed(name) else name


class NameFault(NamedTuple):
    """What is wrong with a name, and what to do about it."""

    cause: str
    advice: str


def why_never(name: str) -> NameFault | None:
    """Why ssh never looks up any name that this pattern matches. None if it may."""
    if name.startswith("|"):
        return NameFault("a hashed name counts only alone on its line", "give it a line of its own")
    if is_usual_field(name):
        return None
    if not name.isprintable() or re.search("[\"'<>;\u2018\u2019\u201c\u201d]", name):
        return NameFault("the name holds quotes or invisible characters", "type the name again")
    if re.search(r"[$`{}]|%\(|^%\w+%$", name):
        return NameFault(f"{name} is a variable that was never filled in", "write the host's name")
    if "\\" in name:
        return NameFault(f"{name} holds a backslash", "type the name again")
    if re.search(r"://|[0-9:]\.[0-9]{1,3}/[0-9]{1,3}$|::/[0-9]{1,3}$", name):
        return NameFault(
            f"{name} is a URL or a range", "write the bare host name, or a pattern with *"
        )
    if "@" in name:
        return NameFault(f"{name} has a user name", f"write {name.rpartition('@')[2]}")
    return _wrong_address(name) or _wrong_port(name)


def _wrong_address(name: str) -> NameFault | None:
    """ssh looks up an IPv6 address only in its shortest form."""
    host, port = split_name(name)
    address = as_address(host) if host.count(":") > 1 and "%" not in host else None
    # ssh writes addresses that hold an IPv4 one in a way of its own.
    if address and str(address) != host.lower() and not str(address).startswith("::"):
        right = lookup_name(str(address), port)
        return NameFault(f"it looks up {right}, not {name}", f"write {right}")
    return None


def _wrong_port(name: str) -> NameFault | None:
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::([0-9]*))?", name):
        host, digits = bracketed[1], bracketed[2] or ""
        port = int(digits[:9] or DEFAULT_PORT)
        if not 0 < port < 65536:
            return NameFault(f"{name} has no valid port", "correct the port")
        if port == DEFAULT_PORT:
            return NameFault(f"on port 22 it looks up {host}, not {name}", f"write {host}")
        if digits != str(port):
            return NameFault(
                f"the port in {name} has a leading zero", f"write {lookup_name(host, port)}"
            )
    elif with_port := re.fullmatch(r"([^:*?\[]+):([0-9]{1,5})", name):
        right = lookup_name(with_port[1], int(with_port[2]))
        return NameFault(f"it looks up {right}, not {name}", f"write {right}")
    return None


def can_match(pattern: str) -> bool:
    """Whether ssh may ever look up a host that this name, pattern or hash stands for."""
    if is_hashed(pattern):
        return HashedName.parse(pattern) is not None
    return not why_never(pattern)
