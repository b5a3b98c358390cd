"""Converting keys and pins between paramiko's form and sshart's, and finding pins by host name.

A "pin" is a plain known_hosts line, which gives one key for some hosts. paramiko keeps it as a
HostKeyEntry, and sshart as an Entry.
"""

from collections.abc import Iterable, Sequence

import paramiko
from paramiko.hostkeys import HostKeyEntry
from paramiko.pkey import UnknownKeyType

from sshart.errors import KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.types import type_named
from sshart.known_hosts.hashed_names import names_behind
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import Patterns, is_hashed, is_host_name
from sshart.text import ascii_lower

# `HostKeys.items()` on a file of 1,000 plain and 1,000 hashed names would take a million hashes to
# try each plain name on each hashed line. It tries them only if that takes at most this many.
_MAX_LOOP_HASHES = 100_000


def as_paramiko_key(key: PublicKey) -> paramiko.PKey:
    """Return the key as paramiko's PKey. For a certificate, that is the plain key inside it.

    A key that paramiko cannot load becomes a stand-in that can only be shown and compared.
    """
    try:
        return paramiko.PKey.from_type_string(key.type.name, key.blob)
    except (UnknownKeyType, paramiko.SSHException, ValueError):
        return _UnsupportedKey(key)


def from_paramiko_key(key: paramiko.PKey) -> PublicKey:
    """Return paramiko's PKey as sshart's PublicKey.

    A key that OpenSSH rejects, such as a 768-bit RSA key, is converted too. If it were dropped, a
    host that is pinned to it would count as unknown, and a policy might accept any key for it.
    """
    try:
        return decode_key(key.asbytes())
    except KeyFormatError:
        return PublicKey(type_named(key.get_name()), key.get_bits(), key.asbytes())


class _UnsupportedKey(paramiko.PKey):
    """A key of a type that paramiko lacks. It can only be shown and compared."""

    def __init__(self, key: PublicKey) -> None:
        self._key = key
        self.public_blob = None

    def asbytes(self) -> bytes:
        return self._key.blob

    def get_name(self) -> str:
        return self._key.type.name

    def get_bits(self) -> int:
        return self._key.bits

    @property
    def _fields(self) -> tuple[bytes]:
        """The values by which paramiko's PKey compares and hashes keys."""
        return (self._key.blob,)


class LoadedPin(HostKeyEntry):
    """A pin that was read from a file.

    Its PKey is made only when it is needed, since that takes longer than parsing the line.
    """

    def __init__(self, entry: Entry) -> None:
        """Wrap a known_hosts entry as paramiko's HostKeyEntry, without making its PKey yet."""
        # paramiko's HostKeyEntry has this flag, which says that it has both hosts and a key.
        self.valid = True
        self.hostnames = entry.hosts.split(",")
        # None once the program has put its own key in the line's place.
        self.source: Entry | None = entry
        self._key: paramiko.PKey | None = None

    @property  # type: ignore[override]
    def key(self) -> paramiko.PKey | None:
        """The line's key as paramiko's PKey, which is made on first use."""
        if self._key is None and self.source:
            self._key = as_paramiko_key(self.source.key)
        return self._key

    @key.setter
    def key(self, key: paramiko.PKey) -> None:
        self._key, self.source = key, None


def as_entry(pin: HostKeyEntry) -> Entry | None:
    """Return a pin as sshart's Entry, with its present hosts and key, or None if it lacks either.

    A pin from a file keeps its place and comment, unless the program has replaced its key.
    """
    hosts = ",".join(pin.hostnames or ())
    if not hosts:
        return None
    # `source` is the entry as it was read, or None once the key has been replaced.
    if isinstance(pin, LoadedPin) and pin.source:
        return pin.source if hosts == pin.source.hosts else pin.source._replace(hosts=hosts)
    return None if pin.key is None else code_entry(hosts, pin.key)


def code_entry(hosts: str, key: paramiko.PKey) -> Entry:
    """Return an Entry for a key that the program gave in code, rather than in a file.

    It has the line number 0, by which is_pinned_in_code() knows it.
    """
    return Entry("", 0, "", hosts, from_paramiko_key(key), "")


def is_pinned_in_code(entry: Entry) -> bool:
    """Whether the entry's key was given by the program, rather than read from a file."""
    return entry.line == 0


class PinIndex:
    """Finds pins by a host's name, plain or hashed. As in paramiko, wildcards are not matched."""

    def __init__(self, pins: Iterable[HostKeyEntry]) -> None:
        self._pins: list[HostKeyEntry] = []
        # For each name on a pin, the positions in `_pins` of the pins that have it.
        self._positions: dict[str, set[int]] = {}
        # Every hashed name on a pin, in order.
        self._hashed: list[str] = []
        # For each host that was looked up: how many of `_hashed` it has been tried on, and which
        # of them are hashes of it.
        self._hashes_of: dict[str, tuple[int, list[str]]] = {}
        for pin in pins:
            self.add(pin)

    def add(self, pin: HostKeyEntry) -> None:
        """Add a pin after all the others, and index it under each of its names."""
        for name in pin.hostnames or ():
            self._positions.setdefault(_normal(name), set()).add(len(self._pins))
            if is_hashed(name):
                self._hashed.append(name)
        self._pins.append(pin)

    def find(self, host: str) -> list[HostKeyEntry]:
        """Return the pins that name the host, plainly or by a hash, in their order."""
        return self._pins_under(host, self._names_for(host))

    def find_each(self, hosts: Sequence[str]) -> dict[str, list[HostKeyEntry]]:
        """Return the pins of each host. `hosts` are all the names on the pins, as they are written.

        Trying each plain name on each hashed line takes quadratic time. So in a large file, a host
        gets only the pins that have its name as written. No pin is lost by that, since each hashed
        name is itself one of the `hosts`.
        """
        hashed_count = sum(map(is_hashed, hosts))
        plain_count = len(hosts) - hashed_count
        if hashed_count * plain_count <= _MAX_LOOP_HASHES:
            return {host: self.find(host) for host in hosts}
        return {host: self._pins_under(host, {_normal(host)}) for host in hosts}

    def remove(self, host: str, pins: Iterable[HostKeyEntry]) -> None:
        """Take the host's name, plain or hashed, off these pins. Their other hosts stay."""
        names = self._names_for(host)
        for pin in pins:
            pin.hostnames = [name for name in pin.hostnames if _normal(name) not in names]

    def _names_for(self, host: str) -> set[str]:
        """Return the names by which a pin may give the host: its own, and the hashes of it in use.

        ssh hashes a name in lower case, and paramiko as it was given, so both spellings are tried.
        The results are kept, and a later call tries only the hashed names that were added since.
        """
        names = {_normal(host)}
        for spelling in filter(is_host_name, {host, _normal(host)}):
            tried_count, hashes = self._hashes_of.get(spelling, (0, []))
            hashes += names_behind(self._hashed[tried_count:], [spelling])
            self._hashes_of[spelling] = len(self._hashed), hashes
            names.update(hashes)
        return names

    def _pins_under(self, host: str, names: set[str]) -> list[HostKeyEntry]:
        """Return the pins that have one of `names`, in their order.

        A pin that excludes the host with a `!` pattern is left out.
        """
        positions = {at for name in names for at in self._positions.get(name, ())}
        pins = (self._pins[at] for at in sorted(positions))
        # remove() does not update `_positions`, so each pin's names are checked again.
        return [
            pin
            for pin in pins
            if not names.isdisjoint(map(_normal, pin.hostnames)) and not negates(pin, host)
        ]


def negates(pin: HostKeyEntry, host: str) -> bool:
    """Whether the pin excludes the host with a `!` pattern, as `web,db,!w*` excludes web."""
    negations = [name for name in pin.hostnames if name.startswith("!")]
    return bool(negations) and Patterns.parse(",".join(negations)).excludes(ascii_lower(host))


def _normal(name: str) -> str:
    """Return the name as it is compared: in lower case, unless it is a hash, whose case matters."""
    return name if is_hashed(name) else ascii_lower(name)
