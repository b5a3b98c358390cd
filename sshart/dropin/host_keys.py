"""A replacement for paramiko's HostKeys that keeps CAs and revocations, and saves without loss.

A "pin" is a plain known_hosts line, which gives one key for some hosts. In memory it is one of
paramiko's HostKeyEntry objects.
"""

import os
import threading
from collections.abc import ItemsView, Iterator, Mapping, MutableMapping
from functools import cached_property
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry

from sshart.dropin.known_keys import DamagedPin, damaged_pins, read_file
from sshart.dropin.pins import LoadedPin, PinIndex, as_entry, negates
from sshart.dropin.saving import LineContent, save_entries
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import is_host_name, is_literal
from sshart.text import ascii_lower

# This guards the pins and their indexes. All HostKeys share it, since an object with a lock of its
# own could not be pickled.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child would wait for ever for a lock that another thread of its parent held.
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )
# The cached properties of HostKeys that are built from its lines.
_INDEXES = ("_index", "_revocations")


class HostKeys(paramiko.HostKeys):
    """Maps each host to its keys by type, as paramiko's does, but never gives a revoked key."""

    def __init__(self, filename: Any = None, *, system: "HostKeys | None" = None) -> None:
        """Start with no keys, or with those of the known_hosts file `filename`.

        `system` has the same client's read-only files, whose revocations count here too.
        """
        self._system = system
        # The plain lines, each of which gives one key for some hosts.
        self._pins: list[HostKeyEntry] = []
        # The lines that paramiko has no form for: CAs and revocations.
        self._marked: list[Entry] = []
        # Each file's entries as they were last loaded or saved, by its real path. They tell a later
        # change in memory from a change that someone else has made to the file.
        self._last_seen: dict[str, list[Entry]] = {}
        # Each file's lines that are meant as pins and that ssh cannot read.
        self._damaged: dict[str, list[DamagedPin]] = {}
        if filename is not None:
            self.load(filename)

    def load(self, filename: Any) -> None:
        """Add the lines of a known_hosts file that are not in memory yet.

        If the file was loaded before, lines that have since been removed from it are dropped from
        memory too. Raises OSError if the file cannot be read.
        """
        document = read_file(filename)
        path = os.path.realpath(document.name)
        with _LOCK:
            earlier = self._last_seen.get(path, [])
            self._last_seen[path] = entries = document.entries
            self._damaged[path] = damaged_pins(document)
            if earlier:
                self._forget_removed(earlier)
            if present := set(map(LineContent.of, self.entries())):
                entries = [entry for entry in entries if LineContent.of(entry) not in present]
            # CAs and revocations are kept apart from the pins, since paramiko has no form for them.
            self._marked += [entry for entry in entries if entry.marker]
            self._pins += [LoadedPin(entry) for entry in entries if not entry.marker]
            self._drop_indexes()

    def save(self, filename: Any) -> None:
        """Bring the file up to date with the keys in memory, and keep all else in it.

        The saved entries are remembered, so that the next save writes only what has changed since.
        Raises OSError if the file cannot be written, or if sshart refuses the edit.
        """
        name = os.fsdecode(filename)
        path = os.path.realpath(name)
        with _LOCK:
            entries, last_seen = self.entries(), self._last_seen.get(path)
        save_entries(name, entries, last_seen)
        with _LOCK:
            self._last_seen[path] = entries

    def entries(self) -> list[Entry]:
        """Return every line in memory as an Entry, including CAs, revocations and revoked keys."""
        with _LOCK:
            return [*self._marked, *filter(None, map(as_entry, self._pins))]

    def damaged(self) -> list[DamagedPin]:
        """Return the lines of the loaded files that are meant as pins, and that ssh cannot read."""
        with _LOCK:
            return [pin for pins in self._damaged.values() for pin in pins]

    def lookup(self, hostname: str) -> Any:
        """Return the host's first key of each type, by type, or None if the host has no pin.

        Revoked keys are left out. As in paramiko, wildcards are not matched.
        """
        if not isinstance(hostname, str):
            return None
        with _LOCK:
            return self._keys_by_type(hostname, self._index.find(hostname))

    def items(self) -> ItemsView[str, Any]:
        """Return each host, as it is written, with its keys by type.

        The inherited method would call lookup() for each host, which takes quadratic time in a file
        with many hashed lines.
        """
        with _LOCK:
            found = self._index.find_each(self.keys())
            return {host: self._keys_by_type(host, pins) for host, pins in found.items()}.items()

    def values(self) -> list[Any]:  # type: ignore[override]
        """Return each host's keys by type. Like items(), it avoids a lookup() for each host."""
        return [by_type for _, by_type in self.items()]

    def check(self, hostname: str, key: paramiko.PKey) -> bool:
        """Whether the key is pinned for the host, and is not revoked."""
        with _LOCK:
            return any(
                pin.key == key and not self._is_revoked(hostname, pin)
                for pin in self._index.find(hostname)
            )

    def keys(self) -> list[str]:  # type: ignore[override]
        """Return each name on the pins once, as it is written, even if it is a hash or a pattern.

        A name does not count on a line whose key is revoked for it, or that negates it with `!`.
        """
        with _LOCK:
            names = (
                name
                for pin in self._pins
                for name in pin.hostnames
                if not self._is_revoked(name, pin) and not negates(pin, name)
            )
            return list(dict.fromkeys(names))

    def add(self, hostname: str, keytype: str, key: paramiko.PKey) -> None:
        """Pin the key for the host, in place of all its keys of that type, on hashed lines too.

        The type is taken from the key itself. `keytype` is there for paramiko's signature.
        """
        hostname = str(hostname)
        with _LOCK:
            old = self._pins_of_type(hostname, key.get_name())
            # As in paramiko, a new key for web on the line `web,db` is db's new key too. But on
            # `web,*.corp` it would be trusted for all of *.corp, so web gets a line of its own.
            if old and all(map(is_literal, old[0].hostnames)):
                old[0].key = key
                self._index.remove(hostname, old[1:])
            else:
                self._index.remove(hostname, old)
                self._append(HostKeyEntry([hostname], key))

    def remove(self, hostname: str, keytype: str) -> None:
        """Take the host off all its pins of one key type.

        Other hosts on those lines keep the key.
        """
        with _LOCK:
            self._index.remove(hostname, self._pins_of_type(hostname, keytype))

    def clear(self) -> None:
        """Forget all pins and CAs, and any damaged lines. Revocations stay."""
        with _LOCK:
            self._pins, self._damaged = [], {}
            self._marked = [entry for entry in self._marked if entry.marker == REVOKED]
            self._drop_indexes()

    def __setitem__(self, hostname: str, keys: Mapping[str, paramiko.PKey]) -> None:
        """Pin each of the keys for the host. As in paramiko, no keys give an entry with no key."""
        if not keys:
            self._append(HostKeyEntry([hostname], None))
        for keytype, key in keys.items():
            self.add(hostname, keytype, key)

    def __delitem__(self, hostname: str) -> None:
        """Take the host off all its pins. Raises KeyError if it has none.

        paramiko would delete only the host's first line, and with it that line's other hosts.
        """
        with _LOCK:
            pins = self._index.find(hostname)
            if not pins:
                raise KeyError(hostname)
            self._index.remove(hostname, pins)

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes to pickle or copy, which are all but the cached indexes.

        The copy builds its own indexes from its lines when it needs them.
        """
        return {name: value for name, value in vars(self).items() if name not in _INDEXES}

    @property
    def _entries(self) -> list[HostKeyEntry]:
        """The list of pins, under the private name that paramiko has for it.

        Programs do use that name, and may change the list, so the indexes are dropped each time.
        Pins that have lost all their hosts are taken out first.
        """
        self._pins[:] = [pin for pin in self._pins if pin.hostnames]
        self._drop_indexes()
        return self._pins

    @_entries.setter
    def _entries(self, pins: list[HostKeyEntry]) -> None:
        self._pins = pins
        self._drop_indexes()

    @cached_property
    def _index(self) -> PinIndex:
        """The pins by host name. The index is built on first use, and after _drop_indexes()."""
        return PinIndex(self._pins)

    @cached_property
    def _revocations(self) -> "_Revocations":
        """The `@revoked` lines, indexed on first use, and again after _drop_indexes()."""
        return _Revocations([entry for entry in self._marked if entry.marker == REVOKED])

    def _drop_indexes(self) -> None:
        """Discard the cached indexes after the lines have changed. They are rebuilt on demand."""
        for name in _INDEXES:
            vars(self).pop(name, None)

    def _append(self, pin: HostKeyEntry) -> None:
        """Add a pin after all the others, both to the list and to its index."""
        with _LOCK:
            self._index.add(pin)
            self._pins.append(pin)

    def _keys_by_type(self, hostname: str, pins: list[HostKeyEntry]) -> "_KeysByType | None":
        """Return the keys of the host's `pins` by type, without any that is revoked.

        If there is no pin, or all are revoked, the result is None, as for an unknown host.
        """
        usable = [pin for pin in pins if not self._is_revoked(hostname, pin)]
        return _KeysByType(self, hostname, usable) if usable else None

    def _pins_of_type(self, hostname: str, keytype: str) -> list[HostKeyEntry]:
        """Return the host's pins whose key has this type, such as `ssh-ed25519`, revoked or not."""
        pins = self._index.find(hostname)
        return [pin for pin in pins if pin.key is not None and pin.key.get_name() == keytype]

    def _is_revoked(self, hostname: str, pin: HostKeyEntry) -> bool:
        """Whether the pin's key is revoked for the host, here or in the client's system files."""
        if self._system is not None and self._system._is_revoked(hostname, pin):
            return True
        # `_marked` has the CA and `@revoked` lines, so without any nothing is revoked here.
        if not self._marked:
            return False
        entry = as_entry(pin)
        return entry is not None and self._revocations.cover(hostname, entry.key)

    def _forget_removed(self, entries: list[Entry]) -> None:
        """Drop from memory each of these entries that is no longer in any loaded file.

        load() passes a file's earlier entries, so that a key which was deleted from the file is no
        longer trusted once the file is loaded again.
        """
        in_files = {LineContent.of(entry) for seen in self._last_seen.values() for entry in seen}
        gone = set(map(LineContent.of, entries)) - in_files
        if gone:
            self._marked = [entry for entry in self._marked if LineContent.of(entry) not in gone]
            self._pins = [
                pin
                for pin in self._pins
                if (entry := as_entry(pin)) is None or LineContent.of(entry) not in gone
            ]


class _Revocations:
    """The `@revoked` lines of a HostKeys."""

    def __init__(self, entries: list[Entry]) -> None:
        # The revoked keys, for a quick test before any name is matched.
        self._blobs = {entry.key.blob for entry in entries}
        self._known = KnownHosts(entries=entries)

    def cover(self, name: str, key: PublicKey) -> bool:
        """Whether a `@revoked` line revokes the key for this name.

        If the name is itself a hash or a pattern, it may stand for any host. A revocation of the
        key for any host then counts.
        """
        if key.blob not in self._blobs:
            return False
        return not is_host_name(name) or bool(self._known.revoking(ascii_lower(name), key))


class _KeysByType(MutableMapping[str, paramiko.PKey]):
    """One host's keys by type, as lookup() returns them. Changes are also made in the HostKeys."""

    def __init__(self, owner: HostKeys, hostname: str, pins: list[HostKeyEntry]) -> None:
        """Take the first key of each type from `pins`, which are the host's pins in `owner`."""
        self._owner = owner
        self._hostname = hostname
        self._keys: dict[str, paramiko.PKey] = {}
        for pin in pins:
            if pin.key is not None:
                self._keys.setdefault(pin.key.get_name(), pin.key)

    def keys(self) -> list[str]:  # type: ignore[override]
        """Return the key types as a list, since paramiko and its callers use `keys()[0]`."""
        return list(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, keytype: str) -> paramiko.PKey:
        return self._keys[keytype]

    def __setitem__(self, keytype: str, key: paramiko.PKey) -> None:
        """Pin the key for this host, both here and in the HostKeys that this mapping came from."""
        self._owner.add(self._hostname, keytype, key)
        self._keys[key.get_name()] = key

    def __delitem__(self, keytype: str) -> None:
        """Unpin the host's keys of this type, both here and in the HostKeys that they came from."""
        del self._keys[keytype]
        self._owner.remove(self._hostname, keytype)
