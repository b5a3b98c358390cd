"""Keys and the plain lines of a HostKeys, in paramiko's form and by name."""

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

# A loop over all the hosts would hash each plain name for each hashed line, in quadratic time.
# It does so only if that takes at most this many hashes.
_MAX_LOOP_HASHES = 100_000


def as_paramiko_key(key: PublicKey) -> paramiko.PKey:
    """The plain key as a PKey, even if paramiko lacks its type."""
    try:
        return paramiko.PKey.from_type_string(key.type.name, key.blob)
    except (UnknownKeyType, paramiko.SSHException, ValueError):
        return _UnsupportedKey(key)


def from_paramiko_key(key: paramiko.PKey) -> PublicKey:
    """A key that OpenSSH rejects still converts, so that a host pinned to it is refused."""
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
        return (self._key.blob,)


class LoadedPin(HostKeyEntry):
    """A line of a file. Its PKey is made on demand, since that takes longer than parsing."""

    def __init__(self, entry: Entry) -> None:
        self.valid = True
        self.hostnames = entry.hosts.split(",")
        # None once the program has put its own key in the line's place.
        self.source: Entry | None = entry
        self._key: paramiko.PKey | None = None

    @property  # type: ignore[override]
    def key(self) -> paramiko.PKey | None:
        """The line's key."""
        if self._key is None and self.source:
            self._key = as_paramiko_key(self.source.key)
        return self._key

    @key.setter
    def key(self, key: paramiko.PKey) -> None:
        self._key, self.source = key, None


def as_entry(pin: HostKeyEntry) -> Entry | None:
    """The pin as it stands now. None if it has no key or no host."""
    hosts = ",".join(pin.hostnames or ())
    if not hosts:
        return None
    if isinstance(pin, LoadedPin) and pin.source:
        return pin.source if hosts == pin.source.hosts else pin.source._replace(hosts=hosts)
    return None if pin.key is None else code_entry(hosts, pin.key)


def code_entry(hosts: str, key: paramiko.PKey) -> Entry:
    """The entry for a key that the program gave. It has no file and no line."""
    return Entry("", 0, "", hosts, from_paramiko_key(key), "")


def is_pinned_in_code(entry: Entry) -> bool:
    """Whether the program gave the key, rather than a file."""
    return entry.line == 0


class PinIndex:
    """Pins by the names that they give outright, plain or hashed. Wildcards are only text here."""

    def __init__(self, pins: Iterable[HostKeyEntry]) -> None:
        self._pins: list[HostKeyEntry] = []
        self._positions: dict[str, set[int]] = {}
        self._hashed: list[str] = []
        # For each name, how many of those it has been tried on, and the ones that it is.
        self._hashes_of: dict[str, tuple[int, list[str]]] = {}
        for pin in pins:
            self.add(pin)

    def add(self, pin: HostKeyEntry) -> None:
        """File a pin after all the others."""
        for name in pin.hostnames or ():
            self._positions.setdefault(_normal(name), set()).add(len(self._pins))
            if is_hashed(name):
                self._hashed.append(name)
        self._pins.append(pin)

    def find(self, host: str) -> list[HostKeyEntry]:
        """All the host's pins, in order."""
        return self._pins_under(host, self._names_for(host))

    def find_each(self, hosts: Sequence[str]) -> dict[str, list[HostKeyEntry]]:
        """The pins of each host, as it is written. In a large file, no name is hashed for that.

        No pin is lost by it, since a hashed name is itself one of the hosts.
        """
        hashed_count = sum(map(is_hashed, hosts))
        if hashed_count * (len(hosts) - hashed_count) <= _MAX_LOOP_HASHES:
            return {host: self.find(host) for host in hosts}
        return {host: self._pins_under(host, {_normal(host)}) for host in hosts}

    def remove(self, host: str, pins: Iterable[HostKeyEntry]) -> None:
        """Remove the host from these pins. Their other hosts stay."""
        names = self._names_for(host)
        for pin in pins:
            pin.hostnames = [name for name in pin.hostnames if _normal(name) not in names]

    def _names_for(self, host: str) -> set[str]:
        """ssh hashes a name in lower case, and paramiko as it was given."""
        names = {_normal(host)}
        for spelling in filter(is_host_name, {host, _normal(host)}):
            tried, fields = self._hashes_of.get(spelling, (0, []))
            fields += names_behind(self._hashed[tried:], [spelling])
            self._hashes_of[spelling] = len(self._hashed), fields
            names.update(fields)
        return names

    def _pins_under(self, host: str, names: set[str]) -> list[HostKeyEntry]:
        positions = {at for name in names for at in self._positions.get(name, ())}
        pins = (self._pins[at] for at in sorted(positions))
        # A pin that has lost these names is still filed under them.
        return [
            pin
            for pin in pins
            if not names.isdisjoint(map(_normal, pin.hostnames)) and not negates(pin, host)
        ]


def negates(pin: HostKeyEntry, host: str) -> bool:
    """Whether the line shuts the host out with a `!` pattern, although it may also name it."""
    negations = [name for name in pin.hostnames if name.startswith("!")]
    return bool(negations) and Patterns.parse(",".join(negations)).excludes(ascii_lower(host))


def _normal(name: str) -> str:
    return name if is_hashed(name) else ascii_lower(name)
