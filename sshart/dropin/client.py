"""paramiko's SSHClient, with ssh's verdict on each host."""

from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any

import paramiko.client

from sshart.dropin.connect import checked_connect
from sshart.dropin.host_keys import HostKeys
from sshart.ssh_config.paths import default_paths


class SSHClient(paramiko.client.SSHClient):
    """A drop-in for paramiko's. It follows OpenSSH 10.5's rules, and reads no ssh_config."""

    _system_host_keys: HostKeys

    def __init__(self, *arguments: Any, **options: Any) -> None:
        """Set the client up as paramiko does, and then replace its key stores with sshart's."""
        super().__init__(*arguments, **options)
        adopt_host_keys(self)

    def load_system_host_keys(self, filename: Any = None) -> None:
        """Load a known_hosts file whose keys are trusted but never saved.

        With no file, it loads each of ssh's default user and global files that can be read.
        paramiko would load only ~/.ssh/known_hosts.
        """
        super().load_system_host_keys(filename)
        if filename is None:
            # paramiko has loaded the first of them, ~/.ssh/known_hosts.
            for path in default_paths().known_hosts[1:]:
                with suppress(OSError):
                    self._system_host_keys.load(path)

    def save_host_keys(self, filename: Any) -> None:
        """Bring the file up to date with the keys in memory, and keep all else in it.

        Comments, CAs, revocations and lines that others have added stay. paramiko would erase them.
        """
        save_host_keys(self, filename)

    # This is hidden from type checkers, so that they see the parameters of paramiko's connect().
    # @wraps does the same for inspect.signature().
    if not TYPE_CHECKING:

        @wraps(paramiko.client.SSHClient.connect, assigned=())
        def connect(self, *arguments, **options):
            """Connect as paramiko does, but verify the server's host key as ssh would.

            A changed or revoked key raises BadHostKeyException. The missing-key policy is asked
            only about an unknown host.
            """
            with checked_connect(self) as proxy:
                return super(SSHClient, proxy).connect(*arguments, **options)


def adopt_host_keys(client: Any) -> None:
    """Replace a new paramiko client's two key stores with sshart's HostKeys, unless that is done.

    Any keys that are already in the stores, as when a mixin's __init__ has added some, are kept.
    """
    if isinstance(client._host_keys, HostKeys):
        return
    system = HostKeys()
    own = HostKeys(system=system)
    system._entries, own._entries = client._system_host_keys._entries, client._host_keys._entries
    client._system_host_keys, client._host_keys = system, own


def save_host_keys(client: Any, filename: Any) -> None:
    """Save the client's keys to the file, and then reload the file of its load_host_keys(), if any.

    paramiko reloads that file too, so that the client learns what others have written to it.
    """
    client._host_keys.save(filename)
    if client._host_keys_filename is not None:
        client.load_host_keys(client._host_keys_filename)
