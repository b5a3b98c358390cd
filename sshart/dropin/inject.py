"""Putting ssh's checks under every paramiko client in the process, and taking them out.

The methods of paramiko's classes are replaced, not the classes. So it does not matter when a tool
imported or subclassed them.
"""

import socket
from collections.abc import Callable, Iterable
from functools import wraps
from types import MethodType
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import paramiko

from sshart.dropin.client import SSHClient, adopt_host_keys, save_host_keys
from sshart.dropin.connect import checked_connect
from sshart.dropin.host_keys import HostKeys
from sshart.dropin.known_keys import KnownHostsFiles, KnownKeys
from sshart.dropin.pins import code_entry
from sshart.dropin.server_check import ServerCheck, ServerName
from sshart.dropin.transport import CheckedTransport, make_checked
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.names import lookup_name
from sshart.system.files import Source

_Method: TypeAlias = Callable[..., Any]

# paramiko's real classes. `paramiko.SSHClient` may be another by now, as when a program has set it
# to sshart's.
_PARAMIKO_CLIENT: Any = SSHClient.__base__
_PARAMIKO_TRANSPORT: Any = CheckedTransport.__base__
# paramiko's own methods by their class and name, while they are replaced.
_originals: dict[tuple[type, str], Callable[..., Any]] = {}
# The clients that were made while the methods were replaced, by id().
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

    def connect(original: _Method, client: Any, /, *arguments: Any, **options: Any) -> Any:
        """Run paramiko's SSHClient.connect(), with the server verified against the files too."""
        with checked_connect(client, files, refuses_unknown=not use_policy) as proxy:
            return original(proxy, *arguments, **options)

    def start_client(original: _Method, transport: Any, *arguments: Any, **options: Any) -> Any:
        """Run paramiko's Transport.start_client(), adding checks to a transport that has none."""
        # sshart's own scans judge a key themselves, and never log in.
        is_sshart_scan = type(transport).__module__.startswith("sshart.remote.")
        if is_sshart_scan or isinstance(transport, CheckedTransport):
            return original(transport, *arguments, **options)
        checked = _check_bare_transport(transport, files, use_policy)
        return checked.start_client(*arguments, **options)

    _replace(_PARAMIKO_CLIENT, "__init__", _initialize)
    _replace(_PARAMIKO_CLIENT, "connect", connect)
    _replace(_PARAMIKO_CLIENT, "save_host_keys", _save)
    _replace(_PARAMIKO_TRANSPORT, "connect", _connect_transport)
    _replace(_PARAMIKO_TRANSPORT, "start_client", start_client)


def _replace(owner: type, name: str, replacement: _Method) -> None:
    """Replace the method `name` of a paramiko class, and remember the original for undoing that.

    `replacement` is called with paramiko's original method, and then the call's own arguments.
    Replacing a method again wraps the original, not the earlier replacement.
    """
    original = _originals.setdefault((owner, name), getattr(owner, name))

    @wraps(original)
    def method(*arguments: Any, **options: Any) -> Any:
        return replacement(original, *arguments, **options)

    setattr(owner, name, method)


def _initialize(original: _Method, client: Any, *arguments: Any, **options: Any) -> None:
    """Run paramiko's SSHClient.__init__(), and then give the client sshart's key stores.

    The client is remembered, so that extract_from_paramiko() can keep its saving safe.
    """
    original(client, *arguments, **options)
    adopt_host_keys(client)
    _clients[id(client)] = client


def _save(original: _Method, client: Any, filename: Any) -> None:
    """Stand in for SSHClient.save_host_keys(), and save without losing the file's other lines.

    A client without sshart's HostKeys, as one made before the injection, saves in paramiko's way.
    """
    if isinstance(client._host_keys, HostKeys):
        save_host_keys(client, filename)
    else:
        original(client, filename)


def _connect_transport(
    original: _Method, transport: Any, hostkey: Any = None, *arguments: Any, **options: Any
) -> Any:
    """Run paramiko's Transport.connect(), after noting on the transport the `hostkey` it expects.

    sshart's checks are set up in start_client(), to which connect() does not hand that key. The key
    must count there, or a host that only the program has pinned would be refused as unknown.
    """
    transport.pinned_by_the_program = hostkey
    return original(transport, hostkey, *arguments, **options)


def _check_bare_transport(
    transport: Any, files: KnownHostsFiles, use_policy: bool
) -> CheckedTransport:
    """Make a Transport that has no SSHClient verify its server, and return it.

    The server is checked against the files, and against any `hostkey` that the program gave to
    connect(). A changed or revoked key is always refused, and so by default is an unknown host.
    Such a Transport has no missing-key policy to ask, so with `use_policy` an unknown host is
    simply let through, and any check of it is up to the program.
    """
    server = _server_of(transport)
    key_sets = [files.for_host(server.identity)]
    # `_connect_transport` has noted connect()'s `hostkey` under this name.
    if pin := getattr(transport, "pinned_by_the_program", None):
        entry = code_entry(server.identity.name, pin)
        key_sets.append(KnownKeys(KnownHosts(entries=[entry]), damaged=()))
    checked = make_checked(transport)
    checked.client_check = ServerCheck(server, key_sets)
    # A Transport that was given a socket knows only an address. Files that lack the address may
    # have the host by its name, with another key. So it is refused even under `use_policy`.
    checked.is_known_by_address_alone = not transport.hostname
    if checked.is_known_by_address_alone or not use_policy:
        # As a strict check, it refuses an unknown host too.
        checked.strict_checks = (checked.client_check,)
    return checked


def _server_of(transport: Any) -> ServerName:
    """Return the server of a Transport that has no SSHClient.

    That is the host name which the Transport was given, or else the address of its socket's peer.
    Raises SSHException if it is not on a network socket, since its server is then unknown.
    """
    # A channel through a jump host would give the jump host's address. A Unix socket gives a path.
    is_socket = isinstance(transport.sock, socket.socket)
    if not is_socket or isinstance(transport.sock.getpeername(), str):
        raise paramiko.SSHException(
            "This Transport does not know its server's name, so the host key cannot be verified; "
            "call sshart.verify_transport(transport, host, port) before it starts"
        )
    address, port, *_ = transport.sock.getpeername()
    return ServerName.parse(lookup_name(transport.hostname or address, port))


def extract_from_paramiko() -> None:
    """Undo inject_into_paramiko(), if it was called. Open connections stay as they are."""
    for (owner, name), method in _originals.items():
        setattr(owner, name, method)
    # A client that was made meanwhile may have loaded CAs and revocations, which paramiko's own
    # saving would erase from the file. So it keeps sshart's way of saving.
    for client in list(_clients.values()):
        if type(client).save_host_keys is _PARAMIKO_CLIENT.save_host_keys:
            client.save_host_keys = MethodType(save_host_keys, client)
    _originals.clear()
    _clients.clear()
