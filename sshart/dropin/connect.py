"""Running paramiko's own SSHClient.connect(), with sshart's verdict in place of its comparison.

connect() is called on a proxy of the client. The proxy turns the new transport into a
CheckedTransport, and has hooks in place of the client's keys and missing-key policy.
"""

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

# The missing-key policies that come with paramiko. Any other is the program's own.
_PARAMIKO_POLICIES = (paramiko.AutoAddPolicy, paramiko.RejectPolicy, paramiko.WarningPolicy)


@contextmanager
def checked_connect(
    client: Any, files: KnownHostsFiles | None = None, *, refuses_unknown: bool = False
) -> Iterator[Any]:
    """Yield a proxy of the client, on which paramiko's connect() verifies the server as ssh would.

    `files` count beside the client's own keys. With `refuses_unknown`, an unknown host is refused
    without asking the client's policy. If the block leaves open a connection that sshart has not
    accepted, that connection is closed and SSHException is raised.
    """
    # sshart's SSHClient comes here a second time when paramiko's has been injected.
    if isinstance(client, _ClientProxy):
        client = client.real_client
    hooks = _ConnectHooks(client, files, refuses_unknown)
    # paramiko logs in on the client's newest transport. If two threads connected at once, that
    # could be the other thread's, whose server has not been judged yet.
    with vars(client).setdefault("_connect_lock", _ConnectLock()).lock:
        yield _ClientProxy(client, hooks)
        transport = client.get_transport()
        if isinstance(transport, Transport) and transport.is_active():
            hooks.require_acceptance()


class _ConnectHooks:
    """Stands in for a client's system host keys and for its missing-key policy during connect().

    paramiko calls get() before the handshake, and missing_host_key() after it.
    """

    def __init__(self, client: Any, files: KnownHostsFiles | None, refuses_unknown: bool) -> None:
        """`files` and `refuses_unknown` are as for checked_connect()."""
        self._client = client
        self._files = files
        self._refuses_unknown = refuses_unknown

    def get(self, paramiko_name: object) -> None:
        """Set up sshart's checks on the client's new transport, and return None.

        paramiko's connect() calls this just before the handshake, to look up the host's keys. That
        is where sshart learns the server's name. None tells paramiko that no key is known, so it
        compares none itself and leaves the verdict to the transport.
        """
        client, server = self._client, ServerName.parse(str(paramiko_name))

        def ask_policy(key: paramiko.PKey) -> None:
            """Ask the client's real policy about the host. The policy raises to refuse it."""
            try:
                client._policy.missing_host_key(client, server.name_to_save, key)
            except RefusedSave:
                # Left in memory, the key would be trusted next time, and block every later save.
                client._host_keys.remove(server.name_to_save, key.get_name())
                raise

        transport = client.get_transport()
        # Any other transport gets no checks, and require_acceptance() refuses it unless it is a
        # mock.
        if isinstance(transport, CheckedTransport):
            key_sets = [self._files.for_host(server.identity)] if self._files else []
            # The client's own keys must come last, for ServerCheck.is_trusted_by_own_keys().
            key_sets.append(_keys_of(client, server))
            transport.client_check = ServerCheck(server, key_sets)
            transport.ask_policy = ask_policy
            # A policy that the program wrote is asked even about a host that only `files` know.
            transport.has_own_policy = type(client._policy) not in _PARAMIKO_POLICIES
            # As a strict check, it refuses an unknown host before the policy can be asked.
            if self._refuses_unknown:
                transport.strict_checks += (transport.client_check,)

    def missing_host_key(self, *_: object) -> None:
        """Raise SSHException unless the transport has accepted the server.

        paramiko's connect() calls this in place of the policy, just before it logs in. By then the
        transport has judged the key, and has asked the real policy if it had to.
        """
        self.require_acceptance()

    def require_acceptance(self) -> None:
        """Close the client and raise SSHException, unless its transport has accepted the server.

        sshart relies on private parts of paramiko. If a release goes round them, connecting must
        fail rather than go on unchecked.
        """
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
    """Return the keys in a client's own and system key stores, in the form that sshart judges by.

    sshart's HostKeys gives all its lines. Any other store gives only its keys for this server.
    """
    entries: list[Entry] = []
    damaged: list[DamagedPin] = []
    for store in (client._host_keys, client._system_host_keys):
        if isinstance(store, HostKeys):
            entries += store.entries()
            # Pins that ssh cannot read. They keep their hosts from counting as unknown.
            damaged += store.damaged()
        else:
            # paramiko's own class, or any mapping that a tool put there, is asked as paramiko asks.
            for name in sorted(server.spellings):
                keys = store.get(name) or {}
                entries += [code_entry(name, key) for key in keys.values()]
    return KnownKeys(KnownHosts(entries=entries), damaged)


class _ClientProxy:
    """The `self` for paramiko's connect(): the client, with hooks as its keys and its policy.

    The client's own attributes cannot be swapped instead, as other threads may be using them.
    """

    real_client: Any

    def __init__(self, client: Any, hooks: _ConnectHooks) -> None:
        """Wrap the client, so that connect() finds `hooks` as its system keys and its policy.

        The attributes are set through vars(), since __setattr__ would set them on the real client.
        """
        vars(self).update(real_client=client, _system_host_keys=hooks, _host_keys={}, _policy=hooks)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The real client's class, so that super() accepts the proxy in a subclass's connect()."""
        return type(self.real_client)

    def __getattr__(self, name: str) -> Any:
        """Read any attribute that the proxy does not replace from the real client."""
        return getattr(self.real_client, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Set the attribute on the real client, first making a new Transport a CheckedTransport.

        connect() stores its transport on the client before it starts it. From then on, the
        transport cannot start without a check, even if paramiko calls none of the hooks.
        """
        # A Transport is a thread, so it has no ident until it starts.
        if issubclass(type(value), Transport) and value.ident is None:
            make_checked(value)
        setattr(self.real_client, name, value)


class _ConnectLock:
    """A lock that does not keep its client from being pickled or copied. A copy gets a new one."""

    def __init__(self) -> None:
        self._locks: dict[int, AbstractContextManager[bool]] = {}

    @property
    def lock(self) -> AbstractContextManager[bool]:
        """The lock for the current process.

        A child that is forked during a connect() needs a new lock, since the thread that would
        release the parent's does not exist in the child.
        """
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Make pickle and deepcopy create a new _ConnectLock, since a lock cannot be copied."""
        return _ConnectLock, ()


def _is_mock(transport: object) -> bool:
    """Whether the transport is a mock from unittest.mock, as in a user's own tests.

    A mock reaches no server, so it needs no verdict.
    """
    return any(base.__name__ == "NonCallableMock" for base in type(transport).__mro__)
