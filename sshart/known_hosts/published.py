"""The host keys that forges (code hosting services such as GitHub) publish.

They are shipped in published.json, so that a first connection can be checked against them.
"""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.keys.lines import next_field, read_key
from sshart.known_hosts.names import split_name
from sshart.text import ascii_lower, printable

LIST_FILE = Path(__file__).with_name("published.json")


class Forge(NamedTuple):
    """A code hosting service, and the host keys that it publishes."""

    name: str
    # The names that ssh looks up for it, the usual one first: `github.com`, `[ssh.github.com]:443`.
    hosts: tuple[str, ...]
    # The URL at which it publishes the keys, and the day on which they were recorded, in ISO 8601.
    source: str
    date: str
    # Each key as in a .pub file.
    key_lines: tuple[str, ...]

    @property
    def keys(self) -> tuple[PublicKey, ...]:
        """The published keys. Each of the forge's names serves all of them."""
        return _decoded(self.key_lines)

    @property
    def known_hosts(self) -> str:
        """The text of a known_hosts file that pins each key under each name."""
        return "".join(f"{host} {key}\n" for host in self.hosts for key in self.key_lines)

    @property
    def origin(self) -> str:
        """Where and when the keys were recorded, as a phrase for messages."""
        return f"the keys that {self.name} publishes (recorded {self.date} from {self.source})"


@cache
def forges() -> tuple[Forge, ...]:
    """Return every forge whose keys are shipped with sshart. The file is read only once."""
    return tuple(
        Forge(row["name"], tuple(row["hosts"]), row["source"], row["date"], tuple(row["keys"]))
        for row in json.loads(LIST_FILE.read_bytes())
    )


def forge_for(name: str) -> Forge | None:
    """Return the forge that has this host name, or None.

    The name is spelt as ssh looks it up: `github.com` or `[ssh.github.com]:443`.
    """
    name = ascii_lower(name)
    return next((forge for forge in forges() if name in forge.hosts), None)


def forge_among(names: Iterable[str]) -> Forge | None:
    """Return the forge of the first name that belongs to one, or None if no name does.

    `names` are all for one host, and start with the name that ssh looks up. So `github.com` with
    `HostKeyAlias gitlab.com` gets GitLab, and GitHub's key is never pinned under GitLab's name.
    """
    for name in names:
        if forge := forge_for(name):
            return forge
    return None


def forge_meant_by(text: str) -> Forge:
    """Return the forge that a user means by `github.com`, `git@github.com` or `ssh.github.com:443`.

    Raise InputError if the text names no forge whose keys are shipped.
    """
    wanted = ascii_lower(text.strip()).rpartition("@")[2]
    for forge in forges():
        for name in forge.hosts:
            host, port = split_name(name)
            if wanted in (name, host, f"{host}:{port}"):
                return forge
    raise not_published(wanted)


def not_published(name: str) -> InputError:
    """Return the error for a host whose keys are not shipped. Its hint lists the known forges."""
    known = ", ".join(forge.hosts[0] for forge in forges())
    return InputError(
        f"sshart has no published keys for {printable(name)}",
        f"it has those of {known}; for another host, give --expect its fingerprint or the "
        "https address of its owner's page",
    )


@cache
def _decoded(key_lines: tuple[str, ...]) -> tuple[PublicKey, ...]:
    """Return the keys on these lines, which are as in a .pub file. The result is cached."""
    return tuple(read_key(*next_field(line))[0] for line in key_lines)
