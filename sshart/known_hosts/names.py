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
# A pattern of this many bytes makes ssh's match_pattern_list give up on the whole host field.
MAX_PATTERN = 1023
_SHA1 = SHA1()
_SHA1_SIZE = 20
_WITH_PORT = re.compile(r"\[([^\]]+)\]:([0-9]{1,5})")
# Whether a host field is one name in lower case, such as `web` or `[web]:2222`. Most are, and need
# no further parsing.
is_plain_name = re.compile(r"[a-z0-9_.:\[\]-]{1,255}").fullmatch
# Whether a host field is one name with dots, or a hash. Nearly every line of known_hosts has such a
# field, and it cannot be an option of authorized_keys or a YAML key, so slower tests are skipped.
is_usual_field = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+|\|1\|[A-Za-z0-9+/=|]+").fullmatch
# Twenty bytes in base64. The last letter's two spare bits are zero, as ssh writes them.
_TWENTY_BYTES = "([A-Za-z0-9+/]{26}[AEIMQUYcgkosw048]=)"
_HASHED_FIELD = re.compile(rf"\|1\|{_TWENTY_BYTES}\|{_TWENTY_BYTES}")


def lookup_name(host: str, port: int) -> str:
    """Return the name that ssh looks up in known_hosts: `host`, or `[host]:port` off port 22."""
    return host if port == DEFAULT_PORT else f"[{host}]:{port}"


def split_name(name: str) -> tuple[str, int]:
    """Return the host and port of a known_hosts name such as `[web]:2222`. `web` has port 22."""
    bracketed = _WITH_PORT.fullmatch(name)
    return (bracketed[1], int(bracketed[2])) if bracketed else (name, DEFAULT_PORT)


def in_brackets(pattern: str) -> str:
    """Return the host part of a pattern that starts with `[`: `web` for `[web]:22` or `[web]:*`."""
    return pattern[1:].partition("]")[0]


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the host as an IP address, or None if it is not one."""
    # Raising an error for each plain name would take most of the time of sorting a file's hosts.
    if not host[:1].isdigit() and ":" not in host:
        return None
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_hashed(hosts: str) -> bool:
    """Whether ssh takes a host field for a hash, such as `|1|SALT|HASH`. It may be malformed."""
    return hosts.startswith("|")


def is_literal(pattern: str) -> bool:
    """Whether the pattern has neither of ssh's wildcards, `*` and `?`."""
    return "*" not in pattern and "?" not in pattern


def is_host_name(name: str) -> bool:
    """Whether `name` is a host's name, rather than a pattern with wildcards or a hashed field."""
    return is_literal(name) and not is_hashed(name)


def matches_pattern(name: str, pattern: str) -> bool:
    """Whether a pattern with `*` and `?` matches the whole name, as in ssh's match_pattern."""
    if is_literal(pattern):
        return name == pattern
    # fnmatch never backtracks over a star, so even `*a*a*a*a*b` is quick. To ssh, `[` is an
    # ordinary character, so it is escaped.
    return fnmatchcase(name, pattern.replace("[", "[[]"))


class Patterns(NamedTuple):
    """The names and wildcards of a host field such as `web,*.lab,!db.lab`, in lower case."""

    # The names and wildcards that are not negated, in order.
    wanted: tuple[str, ...]
    # The negated ones, without their `!`.
    negated_names: frozenset[str] = frozenset()
    negated_wildcards: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, hosts: str) -> "Patterns":
        """Split a host field that is not hashed into its patterns and its negations, as ssh does.

        A field with an overlong pattern gives no patterns, since ssh never matches it.
        """
        if has_overlong_pattern(hosts):
            return cls(())
        patterns = [pattern for pattern in ascii_lower(hosts).split(",") if pattern]
        if "!" not in hosts:
            return cls(tuple(patterns))
        negated = frozenset(pattern[1:] for pattern in patterns if pattern[0] == "!")
        names = frozenset(filter(is_literal, negated))
        wanted = tuple(pattern for pattern in patterns if pattern[0] != "!")
        return cls(wanted, negated_names=names, negated_wildcards=negated - names)

    def excludes(self, name: str) -> bool:
        """Whether a negation such as `!db` or `!*.lab` matches the name, which is in lower case.

        ssh then does not use the line for that name, whatever its other patterns are.
        """
        return name in self.negated_names or any(
            matches_pattern(name, pattern) for pattern in self.negated_wildcards
        )


def has_overlong_pattern(hosts: str) -> bool:
    """Whether one pattern is so long that ssh matches no host against the whole host field."""
    # A character takes at most four bytes, so a short field need not be split and encoded.
    if len(hosts) * 4 < MAX_PATTERN:
        return False
    return any(
        len(to_bytes(pattern.removeprefix("!"))) >= MAX_PATTERN for pattern in hosts.split(",")
    )


class HashedName(NamedTuple):
    """A hashed host field: the HMAC-SHA1 of a name, keyed with a salt."""

    salt: bytes
    digest: bytes

    @classmethod
    def parse(cls, hosts: str) -> "HashedName | None":
        """Return the salt and digest of a field `|1|SALT|HASH`, or None if it is malformed.

        The base64 must be spelt exactly as ssh would write it. ssh hashes a name and compares the
        two fields as text, so another spelling of the same bytes never matches.
        """
        found = _HASHED_FIELD.fullmatch(hosts)
        # `from_fields` is a faster way to call the constructor.
        return from_fields(cls, (a2b_base64(found[1]), a2b_base64(found[2]))) if found else None

    @classmethod
    def of(cls, name: str) -> "HashedName":
        """Return the name hashed with a new random salt, as HashKnownHosts would store it."""
        salt = os.urandom(_SHA1_SIZE)
        context = HMAC(salt, _SHA1)
        context.update(to_bytes(name))
        # `from_fields` is a faster way to call the constructor.
        return from_fields(cls, (salt, context.finalize()))

    def find(self, names: Sequence[bytes]) -> bytes | None:
        """Return the first of `names` that gives this hash, or None if none does."""
        keyed, digest = HMAC(self.salt, _SHA1), self.digest
        for name in names:
            # Copying a keyed context costs far less than making one for each name.
            context = keyed.copy() if len(names) > 1 else keyed
            context.update(name)
            if context.finalize() == digest:
                return name
        return None

    def __str__(self) -> str:
        """Return the host field as it is written in known_hosts."""
        return f"|1|{b64encode_as_string(self.salt)}|{b64encode_as_string(self.digest)}"


def is_hash_of(hosts: str, name: str) -> bool:
    """Whether the host field is a well-formed hash of this name."""
    hashed = HashedName.parse(hosts)
    return bool(hashed and hashed.find([to_bytes(name)]))


def names_host(hosts: str, name: str) -> bool:
    """Whether a host field, hashed or plain, matches the name and does not negate it.

    `name` is as ssh looks it up, in lower case: `web` or `[web]:2222`.
    """
    if is_hashed(hosts):
        return is_hash_of(hosts, name)
    patterns = Patterns.parse(hosts)
    return any(matches_pattern(name, p) for p in patterns.wanted) and not patterns.excludes(name)


def shown(name: str) -> str:
    """Return the name for a message, with "a hashed name" in the place of an unreadable hash."""
    return "a hashed name" if is_hashed(name) else name


class NameFault(NamedTuple):
    """What is wrong with a name, and what to do about it."""

    cause: str
    advice: str


def why_it_never_matches(name: str) -> NameFault | None:
    """Return why a name or pattern in known_hosts can match no host, or None if it can match.

    The fault comes with advice. `root@web` and `web:2222` are two such mistakes: ssh reads the line
    without complaint, but looks up `web` and `[web]:2222`. `name` is one item of a plain host
    field, so a hash is a fault here too.
    """
    if name.startswith("|"):
        return NameFault("a hashed name counts only alone on its line", "give it a line of its own")
    # Most names are plain ones with dots, and need none of the slower tests below.
    if is_usual_field(name):
        return None
    if not name.isprintable() or re.search("[\"'<>;\u2018\u2019\u201c\u201d]", name):
        return NameFault("the name holds quotes or invisible characters", "type the name again")
    # Such as `$HOST`, `{{host}}`, `%(host)s` or `%HOST%`.
    if re.search(r"[$`{}]|%\(|^%\w+%$", name):
        return NameFault(f"{name} is a variable that was never filled in", "write the host's name")
    if "\\" in name:
        return NameFault(f"{name} holds a backslash", "type the name again")
    # Such as `ssh://web`, `10.0.0.0/8` or `2001:db8::/32`.
    if re.search(r"://|[0-9:]\.[0-9]{1,3}/[0-9]{1,3}$|::/[0-9]{1,3}$", name):
        return NameFault(
            f"{name} is a URL or a range", "write the bare host name, or a pattern with *"
        )
    if "@" in name:
        return NameFault(f"{name} has a user name", f"write {name.rpartition('@')[2]}")
    return _wrong_address(name) or _wrong_port(name)


def _wrong_address(name: str) -> NameFault | None:
    """Return the fault if the name is an IPv6 address that is not in its shortest form, or None.

    ssh looks up `2001:db8::1`, and compares names as text, so `2001:db8:0:0::1` never matches.
    """
    host, port = split_name(name)
    # An address with a zone, such as `fe80::1%eth0`, is not checked.
    address = as_address(host) if host.count(":") > 1 and "%" not in host else None
    # An address that starts with `::` is left alone, since ssh and Python may spell it differently:
    # ssh has `::ffff:1.2.3.4`, where Python may have `::ffff:102:304`.
    if address and str(address) != host.lower() and not str(address).startswith("::"):
        right = lookup_name(str(address), port)
        return NameFault(f"it looks up {right}, not {name}", f"write {right}")
    return None


def _wrong_port(name: str) -> NameFault | None:
    """Return the fault if the name gives a port in a way that ssh never looks up, or None.

    ssh looks up `web` on port 22, and `[web]:2222` on another port. So `[web]`, `[web]:22`,
    `[web]:02222` and `web:2222` never match.
    """
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::([0-9]*))?", name):
        host, digits = bracketed[1], bracketed[2] or ""
        # Nine digits are enough to be out of range, and int() raises an error for thousands.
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
    return not why_it_never_matches(pattern)
