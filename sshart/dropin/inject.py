"""Putting ssh's checks under every paramiko client in the process, and taking them out.

The methods of paramiko's classes are replaced, not the classes. So it does not matter when a tool
imported or subclassed them.
"""

import socket
from collections.abc import Callable, Iterable
from functools import wraps
from types import MethodType
from typing import Any
from weakref import WeakValueDictionary

import paramiko

from sshart.dropin.client import SSHClient, adopt_host_keys, save_host_keys
from sshart.dropin.connect import checked_connect
from sshart.dropin.host_keys import HostKeys
from sshart.dropin.known_keys import KnownHostsFiles
from sshart.dropin.server_check import ServerCheck, ServerName
from sshart.dropin.transport import CheckedTransport, make_checked
from sshart.known_hosts.names import lookup_name
from sshart.system.files import Source

# A program may have put another class under paramiko's name, such as sshart's.
_PARAMIKO_CLIENT: Any = SSHClient.__base__
_REPLACED = {
    "__init__": _PARAMIKO_CLIENT,
    "connect": _PARAMIKO_CLIENT,
    "save_host_keys": _PARAMIKO_CLIENT,
    "start_client": CheckedTransport.__base__,
}
# paramiko's own methods by name, while they are replaced.
_originals: dict[str, Callable[..., Any]] = {}
# The clients that were made meanwhile, by id.
_clients: WeakValueDictionary[int, Any] = WeakValueDictionary()


def inject_into_paramiko(
    known_hosts: Source | Iterable[Source] | None = None, *, use_policy: bool = False
) -> None:
    """Make every paramiko client and Transport verify its server against these files, as ssh would.

    They default to ssh's user and global files. A changed or revoked key raises paramiko's
    BadHostKeyException. An unknown host raises SSHException or, with `use_policy`, is left to the
    tool. A second call replaces the first. Raises OSError if a file cannot be read.
    """
    files = KnownHostsFiles(known_hosts)
    for name, owner in _REPLACED.items():
        _originals.setdefault(name, getattr(owner, name))
    original = dict(_originals)

    def initialize(client: Any, *arguments: Any, **options: Any) -> None:
        original["__init__"](client, *arguments, **options)
        adopt_host_keys(client)
        _clients[id(client)] = client

    def connect(client: Any, /, *arguments: Any, **options: Any) -> Any:
        with checked_connect(client, files, refuses_unknown=not use_policy) as proxy:
            return original["connect"](proxy, *arguments, **options)

    def save(client: Any, filename: Any) -> None:
        if isinstance(client._host_keys, HostKeys):
            save_host_keys(client, filename)
        else:
            original["save_host_keys"](client, filename)

    def start_client(transport: Any, *arguments: Any, **options: Any) -> Any:
        # sshart's own scans judge a key themselves, and never log in.
        is_own = type(transport).__module__.startswith("sshart.remote.")
        if is_own or isinstance(transport, CheckedTransport):
            return original["start_client"](transport, *arguments, **options)
        server = _server_of(transport)
        checked = make_checked(transport)
        checked.client_check = ServerCheck(server, [files.for_host(server.identity)])
        checked.strict_checks = () if use_policy else (checked.client_check,)
        return checked.start_client(*arguments, **options)

    methods: list[Callable[..., Any]] = [initialize, connect, save, start_client]
    for name, method in zip(_REPLACED, methods, strict=True):
        setattr(_REPLACED[name], name, wraps(original[name])(method))


def _server_of(transport: Any) -> ServerName:
    """A bare Transport's server: by the name that it was given, or else by its peer's address."""
    # A channel through a jump host would give the address of the jump host.
    if not isinstance(transport.sock, socket.socket) or isinstance(
        transport.sock.getpeername(), str
    ):
        raise paramiko.SSHException(
            "This Transport does not know its server's name, so the host key cannot be verified; "
            "call sshart.verify_transport(transport, host, port) before it starts"
        )
    address, port, *_ = transport.sock.getpeername()
    return ServerName.parse(lookup_name(transport.hostname or address, port))


def extract_from_paramiko() -> None:
    """Undo inject_into_paramiko(), if it was called. Open connections stay as they are."""
    for name, method in _originals.items():
        setattr(_REPLACED[name], name, method)
    # These may have loaded CAs and revocations, which paramiko's own saving would erase.
    for client in list(_clients.values()):
        if type(client).save_host_keys is _PARAMIKO_CLIENT.save_host_keys:
            client.save_host_keys = MethodType(save_host_keys, client)
    _originals.clear()
    _clients.clear()
