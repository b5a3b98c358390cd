"""The text of `ssh-keygen -L` (print_cert in ssh-keygen.c), with control characters escaped."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sshart.errors import KeyFormatError
from sshart.fingerprint import HashName
from sshart.keys.entries import KeyEntry
from sshart.keys.key import FOREVER, Certificate, PublicKey
from sshart.keys.wire import Reader
from sshart.text import STDIN, escape_like_keygen, from_bytes

_FIELD, _ITEM = " " * 8, " " * 16
_CRITICAL_FLAGS = ("verify-required",)
_CRITICAL_VALUES = ("force-command", "source-address")
_EXTENSION_FLAGS = (
    "no-touch-required",
    "permit-X11-forwarding",
    "permit-agent-forwarding",
    "permit-port-forwarding",
    "permit-pty",
    "permit-user-rc",
)


def format_certificates(entries: Iterable[KeyEntry], hash: HashName = "sha256") -> str:
    """What `ssh-keygen -L` prints for the entries, in local time. Plain keys are left out."""
    lines = []
    for entry in entries:
        if entry.key.certificate:
            # ssh-keygen leaves out the number of a file's first line.
            is_first_line = entry.line == 1 and entry.file != STDIN
            lines.append(f"{entry.file}:" if is_first_line else f"{entry.file}:{entry.line}:")
            lines += _fields(entry.key, entry.key.certificate, hash)
    return "".join(escape_like_keygen(line) + "\n" for line in lines)


def _fields(key: PublicKey, certificate: Certificate, hash: HashName) -> Iterator[str]:
    authority, algorithm = certificate.authority, certificate.signature_algorithm
    yield f"{_FIELD}Type: {key.name} {certificate.kind} certificate"
    yield f"{_FIELD}Public key: {key.label} {key.fingerprint(hash)}"
    yield f"{_FIELD}Signing CA: {authority.label} {authority.fingerprint(hash)} (using {algorithm})"
    yield f'{_FIELD}Key ID: "{certificate.key_id}"'
    yield f"{_FIELD}Serial: {certificate.serial}"
    yield f"{_FIELD}Valid: {_validity(certificate.valid_after, certificate.valid_before)}"
    # The data of the critical options comes first, and then that of the extensions.
    data = iter(certificate.option_data)
    lists = {
        "Principals": certificate.principals,
        "Critical Options": [
            _option(name, next(data), _CRITICAL_FLAGS, _CRITICAL_VALUES)
            for name, _ in certificate.critical_options
        ],
        "Extensions": [
            _option(name, next(data), _EXTENSION_FLAGS) for name, _ in certificate.extensions
        ],
    }
    for heading, items in lists.items():
        yield f"{_FIELD}{heading}: {'' if items else '(none)'}"
        yield from (_ITEM + item for item in items)


def _option(name: str, data: bytes, flags: tuple[str, ...], valued: tuple[str, ...] = ()) -> str:
    """Where a known option has the wrong data, ssh-keygen stops. Here it is shown as unknown."""
    name = name.removesuffix("\0")
    if name in flags and not data:
        return name
    if name in valued:
        with suppress(KeyFormatError):
            reader = Reader(data)
            value = reader.cstring()
            reader.finish()
            return f"{name} {from_bytes(value)}"
    if data:
        return f"{name} UNKNOWN OPTION: {data.hex()} (len {len(data)})"
    return f"{name} UNKNOWN FLAG OPTION"


def _validity(after: int, before: int) -> str:
    if before == FOREVER:
        return f"after {_local_time(after)}" if after else "forever"
    if after:
        return f"from {_local_time(after)} to {_local_time(before)}"
    return f"before {_local_time(before)}"


def _local_time(seconds: int) -> str:
    """The C library converts it, as for ssh-keygen. `datetime` would stop at the year 9999."""
    try:
        return "{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*time.localtime(seconds))
    except (OverflowError, OSError, ValueError):
        return "UNKNOWN-TIME"
