"""The options of an authorized_keys line (sshauthopt_parse in auth-options.c)."""

import ipaddress
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sshart.errors import KeyFormatError
from sshart.text import ascii_lower

_NEGATABLE = (
    "agent-forwarding",
    "port-forwarding",
    "pty",
    "touch-required",
    "user-rc",
    "verify-required",
    "x11-forwarding",
)
FLAGS = ("restrict", "cert-authority", *_NEGATABLE, *(f"no-{name}" for name in _NEGATABLE))
# The options that take a value, and how often sshd lets a line give each.
WITH_VALUES = {
    "command": 1,
    "environment": 1025,
    "expiry-time": None,
    "from": 1,
    "permitlisten": 4097,
    "permitopen": 4097,
    "principals": 1,
    "tunnel": None,
}
_NAME = re.compile(r"[^,= \t]*")
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')
_TIME = re.compile(
    r"([0-9]{4})(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"
    r"(?:([01][0-9]|2[0-3])([0-5][0-9])([0-5][0-9]|6[01])?)?(?i:(z|utc))?"
)
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]{0,1022}\]|(?!\[)[^:/]{0,1024})[:/](.*)")
_NUMBER = re.compile(r"\s*[+-]?0*[0-9]{1,10}")
_MAX_TUNNEL = 0x7FFFFFFF - 2


class KeyOption(NamedTuple):
    """One option, with its name in lower case and its value without the quotes."""

    name: str
    value: str = ""


def split_options(text: str) -> tuple[list[KeyOption], str]:
    """The options at the start of a line, and the rest. No error quotes the line."""
    options: list[KeyOption] = []
    position = 0
    while True:
        name = ascii_lower(next(_NAME.finditer(text, position))[0])
        position += len(name)
        has_value = text.startswith("=", position)
        if name in WITH_VALUES:
            quoted = _QUOTED.match(text, position + 1) if has_value else None
            if quoted is None:
                raise KeyFormatError(
                    f'the value of {name} must be in straight quotes: {name}="..."'
                )
            options.append(KeyOption(name, quoted[1].replace('\\"', '"')))
            position = quoted.end()
        elif name in FLAGS:
            if has_value:
                raise KeyFormatError(f"{name} takes no value")
            options.append(KeyOption(name))
        elif name or has_value:
            raise KeyFormatError(_unknown(name, len(options) + 1))
        following = text[position : position + 1]
        if following in ("", " ", "\t"):
            return options, text[position:].lstrip(" \t")
        if following != ",":
            raise KeyFormatError(f'a comma must follow the value of {name}; in it, write " as \\"')
        position += 1


def why_unusable(options: Sequence[KeyOption], is_service: Callable[[str], bool]) -> str | None:
    """Why sshd lets nobody in with these options. A port may be given as a service's name."""
    if not options:
        return None
    counts = Counter(option.name for option in options)
    for name, most in WITH_VALUES.items():
        if most and counts[name] > most:
            return f"{name} is given more than {'once' if most == 1 else f'{most:,} times'}"
    if counts["principals"] and not counts["cert-authority"]:
        return "principals needs cert-authority beside it"
    return next(filter(None, (_why_invalid(option, is_service) for option in options)), None)


def expiry_time(options: Sequence[KeyOption]) -> float | None:
    """The earliest expiry-time, in seconds since 1970."""
    times = (_parse_time(option.value) for option in options if option.name == "expiry-time")
    return min(filter(None, times), default=None)


@lru_cache(maxsize=1024)
def _similar_option(name: str) -> str | None:
    """The option of which this may be a misspelling. A likeness of 1 is equality."""
    from difflib import get_close_matches

    similar = get_close_matches(name[:100], [*FLAGS, *WITH_VALUES], n=1, cutoff=0.75)
    return similar[0] if similar else None


def has_dead_client_pattern(options: Sequence[KeyOption]) -> bool:
    """Whether from= has a pattern that fits no address and no name, and that sshd lets stand."""
    for name, value in options:
        if name == "from":
            return any(_is_dead_pattern(each.removeprefix("!")) for each in value.split(","))
    return False


def _is_dead_pattern(pattern: str) -> bool:
    if "/" not in pattern:
        return bool(re.search(r"[\s;]", pattern))
    address, _, mask = pattern.partition("/")
    return not (_is_address(address) and re.fullmatch("[0-9]+", mask))


# Parsing an address is slow, and the lines of one file mostly have the same few.
@lru_cache(maxsize=1024)
def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _unknown(name: str, number: int) -> str:
    cause = f"option {number} is not one that sshd knows"
    similar = _similar_option(name)
    return f"{cause} (a misspelt {similar}?)" if similar else cause


def _why_invalid(option: KeyOption, is_service: Callable[[str], bool]) -> str | None:
    name, value = option
    match name:
        case "environment" if not re.match("[A-Za-z0-9_]+=", value):
            return "environment must be NAME=value, with only letters, digits and _ in the name"
        case "expiry-time" if not _parse_time(value):
            return "expiry-time must be YYYYMMDD, YYYYMMDDHHMM or YYYYMMDDHHMMSS"
        case "tunnel" if ascii_lower(value) != "any" and not _is_number(value, 0, _MAX_TUNNEL):
            return "tunnel must be a number"
        case "permitopen" if not _is_endpoint(value, is_service):
            return "permitopen must be one HOST:PORT"
        case "permitlisten":
            if not _is_endpoint(value if ":" in value else f"*:{value}", is_service):
                return "permitlisten must be one PORT or HOST:PORT"
        case "from":
            return _why_no_client(value.split(","))
    return None


def _why_no_client(patterns: Sequence[str]) -> str | None:
    """addr_match_list in addrmatch.c gives up on the whole list at one bad pattern."""
    for pattern in (pattern.removeprefix("!") for pattern in patterns):
        if not pattern:
            return "from has an empty pattern"
        if _is_bad_range(pattern):
            return "a range in from has address bits set beyond its mask, or too long a mask"
    if all(pattern.startswith("!") for pattern in patterns):
        return "from has only negations, which match no client"
    return None


@lru_cache(maxsize=1024)
def _is_bad_range(pattern: str) -> bool:
    address, _, mask = pattern.partition("/")
    if not _NUMBER.fullmatch(mask) or not _is_address(address):
        return False
    try:
        ipaddress.ip_network((address, int(mask)))
    except ValueError:
        return True
    return False


def _is_endpoint(value: str, is_service: Callable[[str], bool]) -> bool:
    found = _HOST_AND_PORT.fullmatch(value)
    if found is None:
        return False
    port = found[1]
    return port == "*" or _is_number(port, 1, 65535) or is_service(port)


def _is_number(text: str, lowest: int, highest: int) -> bool:
    return bool(_NUMBER.fullmatch(text[:1000])) and lowest <= int(text[:1000]) <= highest


def _parse_time(text: str) -> float | None:
    """parse_absolute_time in misc.c, which takes February 31 for a day in March.

    It reads a local time as standard time, even in summer.
    """
    from datetime import UTC, datetime, timedelta

    found = _TIME.fullmatch(text)
    if found is None:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    try:
        since = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
        in_utc = (datetime(year, month, 1, tzinfo=UTC) + since).timestamp()
        # Of January and July, one has standard time, and that is the one further behind.
        noons = (datetime(year, winter, 1, 12) for winter in (1, 7))
        offset = min(noon.replace(tzinfo=UTC).timestamp() - noon.timestamp() for noon in noons)
        return in_utc if found[7] else in_utc - offset
    except (ValueError, OverflowError, OSError):
        return None


def starts_with_option(line: str) -> bool:
    """Whether a line opens as one of authorized_keys does, with an option that sshd knows."""
    words = re.match(r"[\w,-]*", line.lower()[:200])
    assert words is not None
    *flags, last = words[0].split(",")
    following = line[words.end() : words.end() + 1]
    is_last_known = last in (WITH_VALUES if following == "=" else FLAGS) and following != "."
    return is_last_known or any(flag in FLAGS for flag in flags)
