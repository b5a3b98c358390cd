"""paramiko's HostKeys over whole known_hosts files, so that loading and saving lose nothing."""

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

# Held while pins or their indexes change. One serves all HostKeys, so that they can be pickled.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child would wait for ever for a lock that another thread of its parent held.
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )
_INDEXES = ("_index", "_revocations")


class HostKeys(paramiko.HostKeys):
    """Maps each host to its keys by type, as paramiko's does, but never gives a revoked key."""

    def __init__(self, filename: Any = None, *, system: "HostKeys | None" = None) -> None:
        """`system` holds the same client's read-only files, whose revocations count here too."""
        self._system = system
        self._pins: list[HostKeyEntry] = []
        # The lines that paramiko has no form for: CAs and revocations.
        self._marked: list[Entry] = []
        # By file, its entries as last loaded or saved. They tell which side has changed since.
        self._last_seen: dict[str, list[Entry]] = {}
        self._damaged: dict[str, list[DamagedPin]] = {}
        if filename is not None:
            self.load(filename)

    def load(self, filename: Any) -> None:
        """Add a file's lines, and forget those that have left it since it was last loaded."""
        document = read_file(filename)
        path = os.path.realpath(document.name)
        with _LOCK:
            earlier = self._last_seen.get(path, [])
            self._last_seen[path] = entries = document.entries
            self._damaged[path] = damaged_pins(document)
            if earlier:
                self._forget(earlier)
            if present := set(map(LineContent.of, self.entries())):
                entries = [entry for entry in entries if LineContent.of(entry) not in present]
            self._marked += [entry for entry in entries if entry.marker]
            self._pins += [LoadedPin(entry) for entry in entries if not entry.marker]
            self._drop_indexes()

    def save(self, filename: Any) -> None:
        """Bring the file up to date with the keys in memory, and keep all else in it."""
        name = os.fsdecode(filename)
        path = os.path.realpath(name)
        with _LOCK:
            entries, last_seen = self.entries(), self._last_seen.get(path)
        save_entries(name, entries, last_seen)
        with _LOCK:
            self._last_seen[path] = entries

    def entries(self) -> list[Entry]:
        """Every line as it stands in memory, with CAs, revocations and revoked keys."""
        with _LOCK:
            return [*self._marked, *filter(None, map(as_entry, self._pins))]

    def damaged(self) -> list[DamagedPin]:
        """The pins in the loaded files that ssh cannot read."""
        with _LOCK:
            return [pin for pins in self._damaged.values() for pin in pins]

    def lookup(self, hostname: str) -> Any:
        """The host's first key of each type, or None if it has none."""
        if not isinstance(hostname, str):
            return None
        with _LOCK:
            return self._keys_by_type(hostname, self._index.find(hostname))

    def items(self) -> ItemsView[str, Any]:
        """Each host with its keys, in linear time."""
        with _LOCK:
            found = self._index.find_each(self.keys())
            return {host: self._keys_by_type(host, pins) for host, pins in found.items()}.items()

    def values(self) -> list[Any]:  # type: ignore[override]
        """Each host's keys, in linear time."""
        return [by_type for _, by_type in self.items()]

    def check(self, hostname: str, key: paramiko.PKey) -> bool:
        """Whether the key is one of the host's."""
        with _LOCK:
            return any(
                pin.key == key and not self._is_revoked(hostname, pin)
                for pin in self._index.find(hostname)
            )

    def keys(self) -> list[str]:  # type: ignore[override]
        """The hosts, each as it is written."""
        with _LOCK:
            names = (
                name
                for pin in self._pins
                for name in pin.hostnames
                if not self._is_revoked(name, pin) and not negates(pin, name)
            )
            return list(dict.fromkeys(names))

    def add(self, hostname: str, keytype: str, key: paramiko.PKey) -> None:
        """Pin the key in place of all the host's keys of its type, hashed or not."""
        hostname = str(hostname)
        with _LOCK:
            old = self._pins_of_type(hostname, key.get_name())
            # As in paramiko, the other names on the first line get the new key too. A wildcard
            # does not, since it would give the key to hosts that paramiko never would.
            if old and all(map(is_literal, old[0].hostnames)):
                old[0].key = key
                self._index.remove(hostname, old[1:])
            else:
                self._index.remove(hostname, old)
                self._append(HostKeyEntry([hostname], key))

    def remove(self, hostname: str, keytype: str) -> None:
        """Unpin all the host's keys of one type."""
        with _LOCK:
            self._index.remove(hostname, self._pins_of_type(hostname, keytype))

    def clear(self) -> None:
        """Forget all that gives trust. Revocations stay."""
        with _LOCK:
            self._pins, self._damaged = [], {}
            self._marked = [entry for entry in self._marked if entry.marker == REVOKED]
            self._drop_indexes()

    def __setitem__(self, hostname: str, keys: Mapping[str, paramiko.PKey]) -> None:
        if not keys:
            self._append(HostKeyEntry([hostname], None))
        for keytype, key in keys.items():
            self.add(hostname, keytype, key)

    def __delitem__(self, hostname: str) -> None:
        """paramiko's would drop only the first line, and that for its other hosts too."""
        with _LOCK:
            pins = self._index.find(hostname)
            if not pins:
                raise KeyError(hostname)
            self._index.remove(hostname, pins)

    def __getstate__(self) -> dict[str, Any]:
        """The indexes hold locks, which cannot be pickled or copied."""
        return {name: value for name, value in vars(self).items() if name not in _INDEXES}

    @property
    def _entries(self) -> list[HostKeyEntry]:
        """paramiko's name for the pins. Programs do use it, and may change the list."""
        self._pins[:] = [pin for pin in self._pins if pin.hostnames]
        self._drop_indexes()
        return self._pins

    @_entries.setter
    def _entries(self, pins: list[HostKeyEntry]) -> None:
        self._pins = pins
        self._drop_indexes()

    @cached_property
    def _index(self) -> PinIndex:
        return PinIndex(self._pins)

    @cached_property
    def _revocations(self) -> "_Revocations":
        return _Revocations([entry for entry in self._marked if entry.marker == REVOKED])

    def _drop_indexes(self) -> None:
        for name in _INDEXES:
            vars(self).pop(name, None)

    def _append(self, pin: HostKeyEntry) -> None:
        with _LOCK:
            self._index.add(pin)
            self._pins.append(pin)

    def _keys_by_type(self, hostname: str, pins: list[HostKeyEntry]) -> "_KeysByType | None":
        usable = [pin for pin in pins if not self._is_revoked(hostname, pin)]
        return _KeysByType(self, hostname, usable) if usable else None

    def _pins_of_type(self, hostname: str, keytype: str) -> list[HostKeyEntry]:
        pins = self._index.find(hostname)
        return [pin for pin in pins if pin.key is not None and pin.key.get_name() == keytype]

    def _is_revoked(self, hostname: str, pin: HostKeyEntry) -> bool:
        if self._system is not None and self._system._is_revoked(hostname, pin):
            return True
        entry = as_entry(pin) if self._marked else None
        return entry is not None and self._revocations.cover(hostname, entry.key)

    def _forget(self, entries: list[Entry]) -> None:
        """Drop those of the entries that no file has any longer."""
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
        self._blobs = {entry.key.blob for entry in entries}
        self._known = KnownHosts(entries=entries)

    def cover(self, name: str, key: PublicKey) -> bool:
        """A hash or a pattern may stand for any host, so any revocation of its key counts."""
        if key.blob not in self._blobs:
            return False
        return not is_host_name(name) or bool(self._known.revoking(ascii_lower(name), key))


class _KeysByType(MutableMapping[str, paramiko.PKey]):
    """One host's keys. Changes go through to the HostKeys that it came from."""

    def __init__(self, owner: HostKeys, hostname: str, pins: list[HostKeyEntry]) -> None:
        self._owner = owner
        self._hostname = hostname
        self._keys: dict[str, paramiko.PKey] = {}
        for pin in pins:
            if pin.key is not None:
                self._keys.setdefault(pin.key.get_name(), pin.key)

    def keys(self) -> list[str]:  # type: ignore[override]
        """A list, since paramiko's callers index it."""
        return list(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, keytype: str) -> paramiko.PKey:
        return self._keys[keytype]

    def __setitem__(self, keytype: str, key: paramiko.PKey) -> None:
        self._owner.add(self._hostname, keytype, key)
        self._keys[key.get_name()] = key

    def __delitem__(self, keytype: str) -> None:
        del self._keys[keytype]
        self._owner.remove(self._hostname, keytype)
