"""A byte stream to a server, direct or through a proxy, bounded in time and in size."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

from sshart.errors import InputError, ProgramError, SshartError, os_cause
from sshart.known_hosts.names import as_address
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.words import fill_in
from sshart.system.programs import started
from sshart.text import from_bytes, printable, to_bytes

MAX_SERVER_BYTES = 256 * 1024


class Unreachable(SshartError):
    """The conversation ended without a key. Becomes part of a host's result."""


class NotConnected(Unreachable):
    """Nothing answered at this address, so the name's next address is worth a try."""


class Closed(Unreachable):
    def __init__(self) -> None:
        super().__init__("the server closed the connection")


class Deadline:
    def __init__(self, seconds: float, left: float) -> None:
        """What is left of an allowance of so many seconds."""
        self.seconds = seconds
        self._end = time.monotonic() + left

    @property
    def spare(self) -> float:
        return self._end - time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._end += time.monotonic() - start

    def left(self) -> float:
        if (left := self.spare) <= 0:
            raise self.missed()
        return left

    def missed(self) -> Unreachable:
        return Unreachable(f"timed out after {self.seconds:g} s")


class Stream:
    """As much of a socket as paramiko uses. It raises Unreachable, which paramiko never retries."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self._socket = sock
        self._deadline = deadline
        self._buffer = bytearray()
        self._received = 0

    def recv(self, count: int) -> bytes:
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
        return self.recv(self._buffer.find(b"\n", 0, limit) + 1 or limit)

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
        self._received += len(data)
        if self._received > MAX_SERVER_BYTES:
            raise Unreachable(
                f"the server sent more than {MAX_SERVER_BYTES // 1024} KiB and no key"
            )
        self._buffer += data

    def send(self, data: bytes) -> int:
        # A failure shows at the next read, after any last words that the server left.
        with suppress(OSError, Unreachable):
            self._socket.settimeout(self._deadline.left())
            self._socket.sendall(data)
        return len(data)

    def settimeout(self, _: float) -> None:
        """The deadline rules instead."""

    def close(self) -> None:
        """Whoever opened the socket closes it."""


class Address(NamedTuple):
    family: socket.AddressFamily
    socket_address: tuple[Any, ...]
    bind: str | None = None

    @property
    def ip(self) -> str:
        """As ssh spells it, with any scope."""
        return socket.getnameinfo(
            self.socket_address, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV
        )[0]

    @contextmanager
    def open(self, deadline: Deadline, share: float) -> Iterator[Stream]:
        """Connect within a share of the time left, so that other addresses get their turn."""
        try:
            sock = socket.socket(self.family, socket.SOCK_STREAM)
        except OSError as error:
            raise NotConnected(os_cause(error)) from None
        with sock:
            try:
                sock.settimeout(deadline.left() * share)
                if self.bind:
                    sock.bind((self.bind, 0))
                sock.connect(self.socket_address)
                # Nagle's algorithm would stall each handshake for 40 ms.
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            except TimeoutError:
                raise NotConnected(str(deadline.missed())) from None
            except OSError as error:
                raise NotConnected(os_cause(error)) from None
            yield Stream(sock, deadline)


class Proxy(NamedTuple):
    command: tuple[str, ...]
    passes_socket: bool = False

    @contextmanager
    def open(self, deadline: Deadline, share: float) -> Iterator[Stream]:
        if sys.platform == "win32":
            raise Unreachable("sshart cannot go through a proxy or a jump host on Windows")
        with ExitStack() as stack:
            try:
                ours, theirs = map(stack.enter_context, socket.socketpair())
                log = stack.enter_context(tempfile.TemporaryFile())
                end = theirs.fileno()
                child = stack.enter_context(
                    started(self.command, may_prompt=True, stdin=end, stdout=end, stderr=log)
                )
            except (OSError, ProgramError) as error:
                raise Unreachable(f"the proxy could not be started: {error}") from None
            theirs.close()
            try:
                with _passed_socket(ours, deadline) if self.passes_socket else ours as sock:
                    yield Stream(sock, deadline)
            except Closed:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(0.2)
                log.seek(0)
                said = from_bytes(log.read(4096)).strip().splitlines()
                if not said:
                    raise
                raise Unreachable(f"the proxy failed: {printable('; '.join(said[-2:]))}") from None


Route: TypeAlias = Address | Proxy


def _passed_socket(channel: socket.socket, deadline: Deadline) -> socket.socket:
    """ProxyUseFdpass: the proxy hands over a connected socket."""
    channel.settimeout(deadline.left())
    try:
        _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    except TimeoutError:
        raise deadline.missed() from None
    if not descriptors:
        raise Closed
    return socket.socket(fileno=descriptors[0])


def routes(settings: Settings, ssh: Sequence[str], deadline: Deadline) -> Sequence[Route]:
    """The ways to the server, in the order in which ssh would try them."""
    identity = settings.identity
    if jumps := settings.option("proxyjump"):
        earlier, _, last = _filled_in(jumps, settings).rpartition(",")
        command = [*ssh, *(["-J", earlier] if earlier else [])]
        command += ["-W", f"[{settings.hostname}]:{identity.port}", *_jump_host(last)]
        return [Proxy(tuple(command))]
    if proxy := settings.option("proxycommand"):
        shell = os.environ.get("SHELL") or "/bin/sh"
        command = [shell, "-c", "exec " + _filled_in(proxy, settings)]
        return [Proxy(tuple(command), settings.is_on("proxyusefdpass"))]
    family = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}.get(
        settings.options.get("addressfamily", ""), socket.AF_UNSPEC
    )
    found = _resolve(settings.hostname, identity.port, family, deadline)
    bind = settings.option("bindaddress")
    return list(dict.fromkeys(Address(entry[0], entry[4], bind) for entry in found))


def _filled_in(command: str, settings: Settings) -> str:
    try:
        return fill_in(command, settings.proxy_tokens)
    except InputError as error:
        raise Unreachable(f"ssh gives up on its proxy: {error}") from None


def _jump_host(text: str) -> list[str]:
    """ssh's arguments for `[user@]host[:port]`, as `ssh -G` prints it."""
    parts = re.fullmatch(r"(?:(.*)@)?\[?(.*?)\]?(?::([0-9]+))?", text)
    assert parts is not None
    user, host, port = parts.groups()
    return [*(["-l", user] if user else []), *(["-p", port] if port else []), "--", host]


def _resolve(host: str, port: int, family: int, deadline: Deadline) -> Sequence[tuple[Any, ...]]:
    answer: Future[Sequence[tuple[Any, ...]]] = Future()

    def ask() -> None:
        try:
            # As bytes, since Python would turn a full-width name into another, and ssh does not.
            answer.set_result(socket.getaddrinfo(to_bytes(host), port, family, socket.SOCK_STREAM))
        except OSError as error:
            answer.set_exception(Unreachable(f"cannot resolve the name: {os_cause(error)}"))

    if as_address(host):
        ask()
    else:
        # getaddrinfo has no time limit, so it is left behind if it outlasts the deadline.
        threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(deadline.left())
    except TimeoutError:
        raise Unreachable(f"cannot resolve the name in {deadline.seconds:g} s") from None
