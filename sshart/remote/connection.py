"""A byte stream to a server, bounded in time and in size."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sshart.errors import SshartError
from sshart.remote.results import Failure, Outage

MAX_SERVER_BYTES = 256 * 1024


class Unreachable(SshartError):
    """The connection ended without a key. This becomes part of a host's result."""

    def __init__(
        self, message: str, hint: str = "", outage: Outage | None = None, *, is_final: bool = False
    ) -> None:
        super().__init__(message, hint)
        self.outage = outage
        self.is_final = is_final

    @property
    def failure(self) -> Failure:
        """The same facts, as a result."""
        return Failure(str(self), self.hint, outage=self.outage, is_final=self.is_final)


class NotConnected(Unreachable):
    """Nothing answered at this address, so the name's next address is worth a try."""


class Closed(Unreachable):
    """The other end closed the connection."""

    def __init__(self) -> None:
        super().__init__("the server closed the connection")


class Deadline:
    """The end of one host's time."""

    def __init__(self, seconds: float, left: float) -> None:
        """`seconds` is the host's whole allowance, and `left` is the part not yet used."""
        self.seconds = seconds
        self._end = time.monotonic() + left

    @property
    def spare(self) -> float:
        """The seconds that remain. Negative once the deadline has passed."""
        return self._end - time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that the block takes does not count against the host."""
        start = time.monotonic()
        yield
        self._end += time.monotonic() - start

    def left(self) -> float:
        """The seconds that remain. Raises Unreachable if none do."""
        if (left := self.spare) <= 0:
            raise self.missed()
        return left

    def missed(self) -> Unreachable:
        """The error for a host that has run out of time."""
        return Unreachable(f"timed out after {self.seconds:g} s")


class Stream:
    """As much of a socket as paramiko uses. It raises Unreachable, which paramiko never retries."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self._socket = sock
        self._deadline = deadline
        self._buffer = bytearray()
        self.bytes_received = 0

    def recv(self, count: int) -> bytes:
        """At least one byte, and at most `count`."""
        if not self._buffer:
            self._fill()
        data = bytes(self._buffer[:count])
        del self._buffer[:count]
        return data

    def readline(self, limit: int) -> bytes:
        """A line with its end, or `limit` bytes of one, or what came before the close."""
        while b"\n" not in self._buffer and len(self._buffer) < limit:
            try:
                self._fill()
            except Closed:
                if not self._buffer:
                    raise
                break
        end = self._buffer.find(b"\n", 0, limit)
        return self.recv(limit if end < 0 else end + 1)

    def _fill(self) -> None:
        self._socket.settimeout(self._deadline.left())
        try:
            data = self._socket.recv(16384)
        except TimeoutError:
            raise self._deadline.missed() from None
        except OSError:
            data = b""
        if not data:
            raise Closed
        self.bytes_received += len(data)
        if self.bytes_received > MAX_SERVER_BYTES:
            raise Unreachable(
                f"the server sent more than {MAX_SERVER_BYTES // 1024} KiB and no key"
            )
        self._buffer += data

    def send(self, data: bytes) -> int:
        """Never fails. A failure shows at the next read, after any message from the server."""
        with suppress(OSError, Unreachable):
            self._socket.settimeout(self._deadline.left())
            self._socket.sendall(data)
        return len(data)

    def settimeout(self, _: float) -> None:
        """Does nothing, because the deadline applies instead."""

    def close(self) -> None:
        """Does nothing, because whoever opened the socket closes it."""
