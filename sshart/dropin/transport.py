"""Making a paramiko Transport verify its server during the key exchange."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import paramiko

from sshart.dropin.known_keys import KnownHostsFiles
from sshart.dropin.server_check import ServerCheck, ServerName
from sshart.errors import InputError, KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.signatures import verify
from sshart.keys.types import RSA, key_name
from sshart.known_hosts.names import DEFAULT_PORT
from sshart.remote.fetch import is_the_agreed_hash
from sshart.remote.overrides import bypassed, require_attributes
from sshart.system.files import Source

AnyTransport = TypeVar("AnyTransport", bound=paramiko.Transport)

require_attributes(paramiko.Transport, "preferred_keys", "_verify_key", "_activate_outbound")


def verify_transport(
    transport: AnyTransport,
    host: str,
    port: int = DEFAULT_PORT,
    *,
    known_hosts: Source | Iterable[Source] | None = None,
) -> AnyTransport:
    """Make a Transport that has not started refuse any server but the known host, and return it.

    Its start_client() or connect() then raises BadHostKeyException for a changed or revoked key,
    and SSHException for an unknown host. `known_hosts` defaults to ssh's user and global files.
    """
    if transport.ident is not None:
        raise InputError(
            "the transport has already started",
            "call verify_transport() before start_client() or connect()",
        )
    server = ServerName.parse(host if port == DEFAULT_PORT else f"[{host}]:{port}")
    check = ServerCheck(server, [KnownHostsFiles(known_hosts).for_host(server.identity)])
    make_checked(transport).strict_checks += (check,)
    return transport


def bypass_error(name: str) -> paramiko.SSHException:
    """bypassed(), as the exception that paramiko's callers catch."""
    error = bypassed(name)
    return paramiko.SSHException(f"{error}; {error.hint}")


class CheckedTransport(paramiko.Transport):
    """Completes a key exchange only with a server that none of its checks refuses."""

    # One for each call of verify_transport(). They refuse an unknown host too.
    strict_checks: tuple[ServerCheck, ...] = ()
    # That of the SSHClient that made the transport, and its policy, which raises to refuse a host.
    client_check: ServerCheck | None = None
    ask_policy: Callable[[paramiko.PKey], None] | None = None
    # Whether that policy is the tool's own, and may refuse a host that the files know.
    has_own_policy = False
    # Whether it was given a socket, and so cannot tell under which name the files have its server.
    is_known_by_address_alone = False
    # Whether the server is trusted, or the policy has accepted it.
    is_accepted = False
    # This hides paramiko's property. Nothing is offered until start_client() has set it.
    preferred_keys: Sequence[str] = ()

    _server_key: PublicKey | None = None
    _verified_exchange: bytes | None = None
    _has_refused = False

    def start_client(
        self, event: threading.Event | None = None, timeout: float | None = None
    ) -> None:
        """Negotiate as paramiko does, and raise unless the server is accepted."""
        checks = [check for check in (self.client_check, *self.strict_checks) if check]
        if not checks:
            raise bypass_error("SSHClient._system_host_keys")
        algorithms = self._offered_algorithms()
        for check in checks:
            algorithms = check.order(algorithms)
        self.preferred_keys = algorithms
        super().start_client(event=event, timeout=timeout)
        if event is not None:
            return
        key = self.get_remote_server_key()
        if self._server_key is None:
            self.close()
            raise bypass_error("Transport._verify_key")
        if not self.is_accepted and self.ask_policy:
            self.ask_policy(key)
            self.is_accepted = True

    def _offered_algorithms(self) -> list[str]:
        """Those that the transport would offer without sshart, less any that are disabled."""
        offered = vars(self).get("preferred_keys") or super().preferred_keys
        if offered == paramiko.Transport.preferred_keys.fget(self):  # type: ignore[attr-defined]
            # paramiko's own list has certificates last, and ssh's has them first.
            offered = sorted(offered, key=lambda name: "-cert-" not in name)
        disabled = (self.disabled_algorithms or {}).get("keys", ())
        return [name for name in offered if name not in disabled]

    def _verify_key(self, host_key: bytes, signature: bytes) -> None:
        key = self._proved_key(host_key, signature)
        # A subclass may have checks of its own.
        super()._verify_key(host_key, signature)  # type: ignore[misc]
        # As in ssh, a later key exchange is judged only if it brings another key.
        if self._server_key is None or self._server_key.blob != key.blob:
            try:
                self._judge(key)
            except paramiko.SSHException:
                self._has_refused = True
                raise
        self._server_key, self._verified_exchange = key, self.H

    def _proved_key(self, host_key: bytes, signature: bytes) -> PublicKey:
        """paramiko checks neither a certificate's own signature, nor which hash RSA has used."""
        agreed = self.host_key_type or ""
        try:
            key = decode_key(host_key)
            used = verify(key, signature, self.H or b"") if key.name == key_name(agreed) else None
        except KeyFormatError as error:
            raise paramiko.SSHException(f"Bad host key: {error}") from None
        if not used or (key.type is RSA and not is_the_agreed_hash(used, agreed)):
            raise paramiko.SSHException(f"Signature verification ({agreed}) failed.")
        return key

    def _judge(self, key: PublicKey) -> None:
        if not self.strict_checks and self.client_check is None:
            raise bypass_error("Transport.start_client")
        for check in self.strict_checks:
            if not check.is_trusted(key, self.preferred_keys):
                message = f"Server {check.server.identity.name!r} not found in known_hosts"
                if self.is_known_by_address_alone:
                    message += (
                        "; this Transport knows only its socket's address, so give its name with "
                        "sshart.verify_transport(transport, host, port) before it starts"
                    )
                raise paramiko.SSHException(message)
        if self.client_check is None or self._is_enough(self.client_check, key):
            self.is_accepted = True
        elif self._server_key is not None:
            raise paramiko.SSHException("The host key changed during the connection.")

    def _is_enough(self, check: ServerCheck, key: PublicKey) -> bool:
        """paramiko asks the policy unless the client's own keys have the host."""
        if not check.is_trusted(key, self.preferred_keys):
            return False
        return not self.has_own_policy or check.is_trusted_by_last(key, self.preferred_keys)

    def _activate_outbound(self) -> None:
        """Every key exchange ends here, even one that has shown no host key, such as GSS-API's."""
        if self._verified_exchange is None or self._verified_exchange != self.H:
            raise paramiko.SSHException("The key exchange ended without a verified host key.")
        super()._activate_outbound()  # type: ignore[misc]

    def _log(self, *arguments: Any) -> None:
        """The caller gets a refusal as an exception, so paramiko need not print its traceback."""
        if not self._has_refused or self._server_key is not None:
            super()._log(*arguments)  # type: ignore[misc]


def make_checked(transport: paramiko.Transport) -> CheckedTransport:
    """Turn this one transport into a CheckedTransport. It keeps all that its own class does."""
    if not isinstance(transport, CheckedTransport):
        base: type = type(transport)
        transport.__class__ = _checked_subclass(base)
    assert isinstance(transport, CheckedTransport)
    return transport


@cache
def _checked_subclass(base: type) -> type:
    return type(base.__name__, (CheckedTransport, base), {})
