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
    # A strict check is one that refuses an unknown host too.
    make_checked(transport).strict_checks += (check,)
    return transport


def bypass_error(name: str) -> paramiko.SSHException:
    """Return the SSHException which says that paramiko did not use `name` as sshart expects.

    `name` is a part of paramiko that sshart overrides. If a release goes round it, no host key can
    be verified, so the connection must fail.
    """
    error = bypassed(name)
    return paramiko.SSHException(f"{error}; {error.hint}")


class CheckedTransport(paramiko.Transport):
    """Completes a key exchange only with a server that none of its checks refuses."""

    # The checks that refuse an unknown host too. Each call of verify_transport() adds one, and so
    # does injection, unless it leaves unknown hosts to the policy.
    strict_checks: tuple[ServerCheck, ...] = ()
    # The check that an SSHClient or injection has set. It leaves an unknown host to `ask_policy`.
    client_check: ServerCheck | None = None
    # This asks the client's missing-key policy, which raises an exception to refuse the host.
    ask_policy: Callable[[paramiko.PKey], None] | None = None
    # Whether that policy is the tool's own, and may refuse a host that the files know.
    has_own_policy = False
    # Whether the transport was given only a socket, and so does not know its server's name.
    is_known_by_address_alone = False
    # Whether the server is trusted, or the policy has accepted it.
    is_accepted = False
    # This hides paramiko's property. Nothing is offered until start_client() has set it.
    preferred_keys: Sequence[str] = ()

    # The host key and the exchange hash (paramiko's `H`) of the last exchange that was verified.
    _server_key: PublicKey | None = None
    _verified_exchange: bytes | None = None
    # Whether a check has refused a host key.
    _has_refused = False

    def start_client(
        self, event: threading.Event | None = None, timeout: float | None = None
    ) -> None:
        """Negotiate as paramiko does, but raise SSHException if the server is refused.

        The types of the host's known keys are asked for first, as ssh does. The key is judged
        during the exchange, in _verify_key(). If the host was not accepted there, the client's
        missing-key policy is asked afterwards.
        """
        checks = [check for check in (self.client_check, *self.strict_checks) if check]
        # An SSHClient's check is set when paramiko looks up its system host keys. Without any
        # check, paramiko has skipped that step, and the server would go unverified.
        if not checks:
            raise bypass_error("SSHClient._system_host_keys")
        algorithms = self._offered_algorithms()
        for check in checks:
            algorithms = check.order(algorithms)
        self.preferred_keys = algorithms
        super().start_client(event=event, timeout=timeout)
        # With an event, the exchange goes on in the background, and _verify_key() judges it there.
        if event is not None:
            return
        key = self.get_remote_server_key()
        # _verify_key() sets `_server_key`, so without it paramiko has gone round that method.
        if self._server_key is None:
            self.close()
            raise bypass_error("Transport._verify_key")
        # The policy raises an exception to refuse the host. A Transport without a client has none.
        if not self.is_accepted and self.ask_policy:
            self.ask_policy(key)
            self.is_accepted = True

    def _offered_algorithms(self) -> list[str]:
        """Return the host key algorithms that the transport would offer, less any disabled ones.

        A list that the program has set keeps its order. In paramiko's default list, certificates
        are moved to the front.
        """
        # A program may have set the list on this transport, or in a subclass.
        offered = vars(self).get("preferred_keys") or super().preferred_keys
        if offered == paramiko.Transport.preferred_keys.fget(self):  # type: ignore[attr-defined]
            # paramiko's own list has certificates last, and ssh's has them first.
            offered = sorted(offered, key=lambda name: "-cert-" not in name)
        disabled = (self.disabled_algorithms or {}).get("keys", ())
        return [name for name in offered if name not in disabled]

    def _verify_key(self, host_key: bytes, signature: bytes) -> None:
        """Check the server's signature and judge its host key. Raises SSHException to refuse it.

        paramiko calls this during each key exchange, so the verdict comes before any credential is
        sent. The exchange is noted as verified, which _activate_outbound() insists on.
        """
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
        # `H` is paramiko's exchange hash, which is different for each key exchange.
        self._server_key, self._verified_exchange = key, self.H

    def _proved_key(self, host_key: bytes, signature: bytes) -> PublicKey:
        """Return the server's host key, once its signature proves that the server holds the key.

        Raises SSHException if the key is malformed, or if the key or signature is not of the agreed
        algorithm, or if the signature is false. paramiko's own check is not enough: it checks
        neither a certificate's own signature, nor which hash an RSA signature has used.
        """
        agreed = self.host_key_type or ""
        try:
            key = decode_key(host_key)
            # `used` is the algorithm of the signature, if the signature is good.
            used = None
            if key.name == key_name(agreed):
                used = verify(key, signature, self.H or b"")
        except KeyFormatError as error:
            raise paramiko.SSHException(f"Bad host key: {error}") from None
        if not used or (key.type is RSA and not is_the_agreed_hash(used, agreed)):
            raise paramiko.SSHException(f"Signature verification ({agreed}) failed.")
        return key

    def _judge(self, key: PublicKey) -> None:
        """Raise SSHException if a check refuses the key. Set `is_accepted` if it is trusted.

        A strict check refuses an unknown host too. The client's check leaves an unknown host for
        start_client() to put to the policy. That is possible only in the first key exchange, so a
        key that would need the policy in a later one is refused.
        """
        # With no check at all, any key would pass. start_client() should have refused that.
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
        if self.client_check is None or self._needs_no_policy(self.client_check, key):
            self.is_accepted = True
        # An earlier exchange has set `_server_key`, so it is too late to ask the policy.
        elif self._server_key is not None:
            raise paramiko.SSHException("The host key changed during the connection.")

    def _needs_no_policy(self, check: ServerCheck, key: PublicKey) -> bool:
        """Whether the key is accepted without asking the client's missing-key policy.

        The check must trust the key. If the policy is the program's own class, the client's own
        keys must trust it too: paramiko would ask that policy about a host that only the injected
        files know, and the policy may refuse. Raises SSHException if the check refuses the key.
        """
        if not check.is_trusted(key, self.preferred_keys):
            return False
        return not self.has_own_policy or check.is_trusted_by_own_keys(key, self.preferred_keys)

    def _activate_outbound(self) -> None:
        """Let paramiko switch to the new session keys only if this exchange verified a host key.

        Every key exchange ends here, even one that never calls _verify_key(), such as GSS-API's.
        Such an exchange raises SSHException.
        """
        # `H` is paramiko's hash of the current exchange. _verify_key() notes the one it verified.
        if self._verified_exchange is None or self._verified_exchange != self.H:
            raise paramiko.SSHException("The key exchange ended without a verified host key.")
        super()._activate_outbound()  # type: ignore[misc]

    def _log(self, *arguments: Any) -> None:
        """Log as paramiko does, but stay silent once the first key exchange has been refused.

        The caller gets that refusal as an exception, so paramiko need not print its traceback too.
        """
        # `_server_key` is set once a key exchange has passed its checks.
        if not self._has_refused or self._server_key is not None:
            super()._log(*arguments)  # type: ignore[misc]


def make_checked(transport: paramiko.Transport) -> CheckedTransport:
    """Turn this one transport into a CheckedTransport, in place, and return it.

    Its class becomes a subclass of both, so a program's own subclass keeps its behaviour.
    """
    if not isinstance(transport, CheckedTransport):
        base: type = type(transport)
        transport.__class__ = _checked_subclass(base)
    assert isinstance(transport, CheckedTransport)
    return transport


@cache
def _checked_subclass(base: type) -> type:
    """Return a subclass of the Transport class `base`, with CheckedTransport's methods on top."""
    return type(base.__name__, (CheckedTransport, base), {})
