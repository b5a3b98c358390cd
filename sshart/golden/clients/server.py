"""One connection, served with paramiko to see whether the client tries to log in."""

import os
import socket
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paramiko import Message, ServerInterface, Transport
from paramiko.common import MSG_USERAUTH_REQUEST, cMSG_USERAUTH_FAILURE
from paramiko.packet import Packetizer

from sshart.golden.clients.offers import Offered, Progress

_STOCK: dict[str, Any] = Transport._kex_info  # type: ignore[attr-defined]
_KEY_EXCHANGES = {
    # paramiko knows this one only by its older name.
    "curve25519-sha256": _STOCK["curve25519-sha256@libssh.org"],
    **{
        name: _STOCK[name]
        for name in (
            "curve25519-sha256@libssh.org",
            *(f"ecdh-sha2-nistp{bits}" for bits in (256, 384, 521)),
            "diffie-hellman-group14-sha256",
            "diffie-hellman-group16-sha512",
        )
    },
}
# No client knows this way to log in, so none goes on to ask for a password or to offer a key.
_NO_METHOD = "sshart-lets-nobody-in"
_MAX_LOGINS = 10


def converse(
    connection: socket.socket, offers: Mapping[str, Offered], note: Callable[[Progress], None]
) -> None:
    """Returns when the connection has ended. `note` is told how far the client gets."""
    server = _Server(connection, offers, note)
    server.active = True
    server.run()


class _HostKey:
    """As much of a key as paramiko's key exchanges use; its own cannot serve a certificate."""

    def __init__(self, offered: Offered, note: Callable[[Progress], None]) -> None:
        self._offered = offered
        self._note = note

    def asbytes(self) -> bytes:
        return self._offered.blob

    def sign_ssh_data(self, data: bytes, _: str) -> bytes:
        self._note(Progress.SAW_KEY)
        offered = self._offered
        return offered.signer.sign(os.urandom(32) if offered.replays else data, offered.algorithm)


class _Packets(Packetizer):
    drops_next = False
    logins = 0
    note: Callable[[Progress], None]
    connection: socket.socket

    def start_handshake(self, timeout: float) -> None:
        """The client's time limit is the only one."""

    def read_message(self) -> tuple[int, Message]:
        while self.logins < _MAX_LOGINS:
            if hasattr(socket, "TCP_QUICKACK"):
                # ssh holds a packet back until its last is acknowledged, which would take 40 ms.
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            kind, message = super().read_message()
            if self.drops_next:
                self.drops_next = False
            # Several clients send NEWKEYS and SERVICE_REQUEST, and only then refuse the key.
            elif kind == MSG_USERAUTH_REQUEST:
                self.note(Progress.LOGGED_IN)
                self._deny_login()
            else:
                return kind, message
        raise EOFError

    def _deny_login(self) -> None:
        """Not by hanging up, which leaves libssh waiting."""
        self.logins += 1
        denial = Message()
        denial.add_byte(cMSG_USERAUTH_FAILURE)
        denial.add_string(_NO_METHOD)
        denial.add_boolean(False)
        self.send_message(denial)


class _Server(Transport):
    _kex_info = _KEY_EXCHANGES
    _preferred_kex = tuple(_KEY_EXCHANGES)
    _CLIENT_ID = "sshart"
    packetizer: _Packets
    active: bool

    def __init__(
        self,
        connection: socket.socket,
        offers: Mapping[str, Offered],
        note: Callable[[Progress], None],
    ) -> None:
        super().__init__(connection, packetizer_class=_Packets)
        self._note = note
        self.server_mode, self.server_object = True, ServerInterface()
        self.banner_timeout = 86400
        keys: dict[str, Any] = {name: _HostKey(offered, note) for name, offered in offers.items()}
        self.server_key_dict = keys
        self.packetizer.note, self.packetizer.connection = note, connection

    @property
    def preferred_keys(self) -> Sequence[str]:
        return list(self.server_key_dict)

    def _log(self, *_: object) -> None:
        """A client that hangs up is a result, not a traceback."""

    def _really_parse_kex_init(self, m: Message, ignore_first_byte: bool = False) -> dict[str, Any]:
        theirs: dict[str, Any] = super()._really_parse_kex_init(m, ignore_first_byte)  # type: ignore[misc]
        types = theirs["server_key_algo_list"]
        if self.server_key_dict.keys().isdisjoint(types):
            # Some clients refuse by asking only for the types that they have pinned.
            self._note(Progress.SAW_KEY)
        # RFC 4253, 7.1: a packet sent on a wrong guess is ignored. dbclient sends one.
        guess = theirs["kex_algo_list"][0], types[0]
        is_right = guess == (self._preferred_kex[0], self.preferred_keys[0])
        self.packetizer.drops_next = theirs["kex_follows"] and not is_right
        return theirs
