"""Running paramiko's own SSHClient.connect(), with sshart's verdict in place of its comparison."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import paramiko
from paramiko.transport import Transport

from sshart.dropin.host_keys import HostKeys
from sshart.dropin.known_keys import DamagedPin, KnownHostsFiles, KnownKeys
from sshart.dropin.pins import code_entry
from sshart.dropin.saving import RefusedSave
from sshart.dropin.server_check import ServerCheck, ServerName
from sshart.dropin.transport import CheckedTransport, bypass_error, make_checked
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import Entry

_PARAMIKO_POLICIES = (paramiko.AutoAddPolicy, paramiko.RejectPolicy, paramiko.WarningPolicy)


@contextmanager
def checked_connect(
    client: Any, files: KnownHostsFiles | None = None, *, refuses_unknown: bool = False
) -> Iterator[Any]:
    """Gives the `self` to call paramiko's connect() on. `files` count beside the client's keys."""
    # sshart's SSHClient comes here a second time when paramiko's has been injected.
    if isinstance(client, _ClientProxy):
        client = client.real_client
    hooks = _ConnectHooks(client, files, refuses_unknown)
    # paramiko logs in on the client's newest transport, which another thread may have yet to judge.
    with vars(client).setdefault("_connect_lock", _ConnectLock()).lock:
        yield _ClientProxy(client, hooks)
        transport = client.get_transport()
        if isinstance(transport, Transport) and transport.is_active():
            hooks.require_acceptance()


class _ConnectHooks:
    """Stands in for a client's system keys and its policy, which connect() uses in that order."""

    def __init__(self, client: Any, files: KnownHostsFiles | None, refuses_unknown: bool) -> None:
        self._client = client
        self._files = files
        self._refuses_unknown = refuses_unknown

    def get(self, paramiko_name: object) -> None:
        """connect() looks the host up just before the handshake. Finding no key, it checks none."""
        client, server = self._client, ServerName.parse(str(paramiko_name))

        def ask_policy(key: paramiko.PKey) -> None:
            try:
                client._policy.missing_host_key(client, server.name_to_save, key)
            except RefusedSave:
                # Left in memory, the key would be trusted next time, and block every later save.
                client._host_keys.remove(server.name_to_save, key.get_name())
                raise

        transport = client.get_transport()
        if isinstance(transport, CheckedTransport):
            from_files = [self._files.for_host(server.identity)] if self._files else []
            transport.client_check = ServerCheck(server, [*from_files, _keys_of(client, server)])
            transport.ask_policy = ask_policy
            transport.has_own_policy = type(client._policy) not in _PARAMIKO_POLICIES
            if self._refuses_unknown:
                transport.strict_checks += (transport.client_check,)

    def missing_host_key(self, *_: object) -> None:
        """connect() asks this just before it logs in. The transport has decided by then."""
        self.require_acceptance()

    def require_acceptance(self) -> None:
        """Close the connection if paramiko has somehow made it without sshart's verdict."""
        transport = self._client.get_transport()
        if transport is None:
            raise paramiko.SSHException("No existing session")
        if _is_mock(transport):
            return
        is_checked = isinstance(transport, CheckedTransport) and transport.client_check is not None
        if not is_checked or not transport.is_accepted:
            self._client.close()
            raise bypass_error("Transport.start_client")


def _keys_of(client: Any, server: ServerName) -> KnownKeys:
    entries: list[Entry] = []
    damaged: list[DamagedPin] = []
    for store in (client._host_keys, client._system_host_keys):
        if isinstance(store, HostKeys):
            entries += store.entries()
            damaged += store.damaged()
        else:
            # paramiko's own class, or any mapping that a tool put there, is asked as paramiko asks.
            for name in sorted(server.spellings):
                keys = store.get(name) or {}
                entries += [code_entry(name, key) for key in keys.values()]
    return KnownKeys(KnownHosts(entries=entries), damaged)


class _ClientProxy:
    """The client, but with the hooks in place of its keys and policy.

    The client's own attributes cannot be swapped instead, as other threads may be using them.
    """

    real_client: Any

    def __init__(self, client: Any, hooks: _ConnectHooks) -> None:
        vars(self).update(real_client=client, _system_host_keys=hooks, _host_keys={}, _policy=hooks)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """This lets the connect() of a subclass call super()."""
        return type(self.real_client)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real_client, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # From here on the transport cannot start without a check, even if no hook is called.
        if issubclass(type(value), Transport) and value.ident is None:
            make_checked(value)
        setattr(self.real_client, name, value)


class _ConnectLock:
    """A lock that does not keep its client from being pickled or copied. A copy gets a new one."""

    def __init__(self) -> None:
        self._locks: dict[int, AbstractContextManager[bool]] = {}

    @property
    def lock(self) -> AbstractContextManager[bool]:
        """One for each process, since a fork leaves behind the thread that held the parent's."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _ConnectLock, ()


def _is_mock(transport: object) -> bool:
    """A user's test may put a mock in the place of paramiko's Transport. That reaches no server."""
    return any(base.__name__ == "NonCallableMock" for base in type(transport).__mro__)
