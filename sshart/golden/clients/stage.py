"""Setting a scenario up: its file in a home folder of its own, and its server on loopback."""

import selectors
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sshart.golden.clients.keyring import Keyring
from sshart.golden.clients.offers import Offered, Progress, offers_for
from sshart.golden.clients.scenarios import ADDRESS, ClientVerdict, Scenario

# For reading what a client sent just before it ended.
_DRAIN_SECONDS = 0.5


class ScenarioServer:
    """Where to connect and with which file; afterwards, what the client did."""

    def __init__(self, scenario: Scenario, port: int, home: Path, keys: Keyring) -> None:
        self.host = scenario.host
        self.port = port
        self.home = home
        self.known_hosts = home / ".ssh" / "known_hosts"
        # The file as it was written, and the same with names in place of its keys.
        self.text = keys.known_hosts(scenario, port)
        self.readable_text = keys.named(self.text)
        self._reached = {Progress.NONE}

    @property
    def progress(self) -> Progress:
        """The furthest that any connection got."""
        return max(self._reached.copy())

    @property
    def verdict(self) -> ClientVerdict:
        """A client that never got as far as the host key has given no answer."""
        verdicts = {
            Progress.LOGGED_IN: ClientVerdict.ACCEPTS,
            Progress.SAW_KEY: ClientVerdict.REFUSES,
        }
        return verdicts.get(self.progress, ClientVerdict.NO_ANSWER)

    def _note(self, progress: Progress) -> None:
        self._reached.add(progress)


@contextmanager
def serve_scenario(scenario: Scenario) -> Iterator[ScenarioServer]:
    """Serve until the block ends. The verdict is final after it."""
    keys = Keyring()
    with (
        socket.create_server((ADDRESS, 0)) as listener,
        tempfile.TemporaryDirectory(prefix="sshart-", ignore_cleanup_errors=True) as home,
    ):
        server = ScenarioServer(scenario, listener.getsockname()[1], Path(home), keys)
        server.known_hosts.parent.mkdir(0o700)
        server.known_hosts.touch(0o600)
        server.known_hosts.write_bytes(server.text.encode())
        with _accepting(listener, offers_for(scenario, keys), server):
            yield server


@contextmanager
def _accepting(
    listener: socket.socket, offers: Mapping[str, Offered], server: ScenarioServer
) -> Iterator[None]:
    # paramiko takes longer to import than most commands take to run.
    from sshart.golden.clients.server import converse

    talks: dict[threading.Thread, socket.socket] = {}
    bell, ringer = socket.socketpair()

    def accept() -> None:
        with selectors.DefaultSelector() as selector:
            for source in (listener, bell):
                selector.register(source, selectors.EVENT_READ)
            # A connection that is waiting when the bell rings still counts.
            while any(key.fileobj is listener for key, _ in selector.select()):
                with suppress(OSError):
                    connection = listener.accept()[0]
                    server._note(Progress.CONNECTED)
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    arguments = connection, offers, server._note
                    talk = threading.Thread(target=converse, args=arguments, daemon=True)
                    talks[talk] = connection
                    talk.start()

    listener.setblocking(False)
    acceptor = threading.Thread(target=accept, daemon=True)
    acceptor.start()
    try:
        yield
    finally:
        with bell:
            ringer.close()
            acceptor.join()
        for talk, connection in talks.items():
            talk.join(_DRAIN_SECONDS)
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            talk.join()
            connection.close()
