"""Asking hosts for keys, one connection for each key.

Names that lead to one server share its answers.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from sshart.keys.types import BY_NAME, KEY_TYPES, key_name
from sshart.remote.connection import Deadline, NotConnected, Stream, Unreachable
from sshart.remote.results import Failure, HostKey, HostScan, Outage
from sshart.remote.routes import Address, Route, routes
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.trust.negotiation import Offer

# Twice the types that OpenSSH has, with their certificates.
MAX_KEYS = 36
# dropbear drops connections past five that have not logged in, and sshd past ten.
_CONNECTIONS_PER_GATEWAY = 4
# sshd adds a penalty of one second for a connection that does not log in. This lets it run out.
_SECONDS_BETWEEN_TRIES = 3
_TYPE_RANKS = {key_type.name: rank for rank, key_type in enumerate(KEY_TYPES)}


class _ServerAnswers:
    """What one server has answered so far."""

    def __init__(self) -> None:
        self.offer: Offer | None = None
        self.by_algorithm: dict[str, HostKey | Failure] = {}
        # A failure that is not about one key. After it, the server is not asked again.
        self.failure: Failure | None = None


class _Gateway:
    """A jump host or a proxy, and whether it has let sshart through."""

    def __init__(self) -> None:
        # It starts with one place, so that a refusal comes once, and not once for each host.
        self.places = threading.Semaphore(1)
        self.refusal: Failure | None = None
        self._has_all_places = False

    def open_up(self) -> None:
        """Allow several connections at once. The caller holds a place."""
        if not self._has_all_places:
            self._has_all_places = True
            self.places.release(_CONNECTIONS_PER_GATEWAY - 1)


class Scanner:
    """One run's connections: one at a time to each address, and a few through each proxy."""

    def __init__(self, ssh: Ssh, timeout: float = DEFAULT_TIMEOUT, wait: float = 0) -> None:
        """For `wait` seconds from now, a host that has not answered yet is tried again."""
        self._wait_until = time.monotonic() + wait
        self._waits = wait > 0
        self.ssh = ssh
        self.timeout = timeout
        self._tables_lock = threading.Lock()
        self._route_locks: dict[Route, threading.Lock] = defaultdict(threading.Lock)
        self._gateways: dict[str, _Gateway] = defaultdict(_Gateway)
        # By the route and the key exchanges that were offered.
        self._servers: dict[tuple[Route, tuple[str, ...]], _ServerAnswers] = defaultdict(
            _ServerAnswers
        )

    def pause(self) -> bool:
        """Wait until a silent host may be tried again. False if the time for that is up."""
        left = self._wait_until - time.monotonic()
        if left > 0:
            time.sleep(min(left, _SECONDS_BETWEEN_TRIES))
        return left > 0

    def through_gateway(
        self, settings: Settings, connect: Callable[[], Failure | None]
    ) -> Failure | None:
        """Call `connect` once the host's jump host or proxy, if any, may take another connection.

        Return its failure. If the gateway has refused the login or the key for any host, return
        that refusal without connecting.
        """
        name = settings.option("proxyjump") or settings.option("proxycommand")
        if not name:
            return connect()
        with self._tables_lock:
            gateway = self._gateways[name]
        with gateway.places:
            if gateway.refusal:
                return gateway.refusal
            failure = connect()
            is_gateways_fault = failure is not None and failure.outage is Outage.PROXY
            if failure and is_gateways_fault and failure.is_final:
                gateway.refusal = failure
            elif not (is_gateways_fault and self._waits):
                # Under --wait, a jump host that is still booting may yet refuse the login.
                gateway.open_up()
            return failure

    def answer(
        self,
        route: Route,
        deadline: Deadline,
        share: float,
        algorithms: Sequence[str],
        exchanges: tuple[str, ...],
    ) -> _ServerAnswers:
        """Connects only if the answer is not known yet. Raises NotConnected if nothing answers."""
        with self._tables_lock:
            lock, server = self._route_locks[route], self._servers[route, exchanges]
        if not lock.acquire(timeout=deadline.left()):
            raise deadline.missed() if server.offer else route.silence(str(deadline.missed()))
        try:
            if self._waits and not (server.offer and server.offer.host_keys):
                server.offer = server.failure = None
            if server.offer:
                chosen = server.offer.first_of(algorithms)
                if chosen is None or chosen in server.by_algorithm:
                    return server
            if not server.failure:
                with route.open(deadline, share) as stream:
                    _fetch_into(server, stream, deadline, algorithms, exchanges)
        except Unreachable as error:
            if server.offer is None and isinstance(error, NotConnected):
                raise
            server.failure = error.failure
        finally:
            lock.release()
        return server


def _fetch_into(
    server: _ServerAnswers,
    stream: Stream,
    deadline: Deadline,
    algorithms: Sequence[str],
    exchanges: Sequence[str],
) -> None:
    # Importing paramiko is slow. It is done while the server starts up, outside its time.
    with deadline.paused():
        from sshart.remote.fetch import fetch_key

    fetched = fetch_key(stream, algorithms, exchanges)
    server.offer = server.offer or fetched.offer
    chosen = server.offer.first_of(algorithms)
    if fetched.algorithm and chosen:
        server.by_algorithm[chosen] = fetched.outcome
    elif isinstance(fetched.outcome, Failure) and (chosen or not fetched.offer.host_keys):
        server.failure = fetched.outcome


class HostScanner:
    """Asks one target for keys. All its connections share one allowance of time."""

    def __init__(self, scanner: Scanner, settings: Settings, *, as_ssh: bool = False) -> None:
        """`as_ssh` uses a group exchange wherever ssh would, since the group's size matters."""
        self.settings = settings
        self._scanner = scanner
        self._exchanges = settings.names("kexalgorithms") if as_ssh else ()
        self._seconds_left = scanner.timeout
        self._route: Route | None = None
        self._offer = Offer()
        self._by_algorithm: dict[str, HostKey | Failure] = {}
        self._failure = Failure(settings.failure) if settings.failure else None

    def ask(self, algorithms: Sequence[str]) -> HostKey | Failure | None:
        """The key for the first of these that the server lists; None if it lists none of them."""
        while self._chosen(algorithms) not in self._by_algorithm and not self._failure:
            fetch = partial(self._fetch, algorithms)
            self._failure = self._scanner.through_gateway(self.settings, fetch)
            # Once a server has listed its keys it has answered, and its answer stands.
            is_settled = self._offer.host_keys or not self._failure or self._failure.is_final
            if is_settled or not self._scanner.pause():
                break
            self._failure, self._route, self._seconds_left = None, None, self._scanner.timeout
        return self._by_algorithm.get(self._chosen(algorithms), self._failure)

    def ask_all(self) -> HostScan:
        """Every key that the server lists."""
        self.ask(list(BY_NAME))
        while not self._failure and (wanted := self._not_asked()):
            if len(self._by_algorithm) >= MAX_KEYS:
                self._failure = Failure(f"the server lists more than {MAX_KEYS} types of key")
            else:
                self.ask(wanted)
        if not self._by_algorithm and not self._failure:
            self._failure = Failure("the server has no host key")  # GSSAPI servers list just `null`
        return self.scan

    @property
    def scan(self) -> HostScan:
        """All that the server has shown so far."""
        outcomes = [*self._by_algorithm.values(), self._failure]
        keys = {found.key: found for found in outcomes if isinstance(found, HostKey)}
        return HostScan(
            self.settings,
            keys=tuple(sorted(keys.values(), key=_listing_order)),
            failures=tuple(found for found in outcomes if isinstance(found, Failure)),
            offer=self._offer,
            address=self._route.ip if isinstance(self._route, Address) else None,
        )

    def _chosen(self, algorithms: Sequence[str]) -> str:
        """The one that the server picks; empty if it has none of them, or has not said yet."""
        return self._offer.first_of(algorithms) or ""

    def _not_asked(self) -> list[str]:
        asked = {*map(key_name, self._by_algorithm), "null"}
        listed = [algorithm for algorithm in BY_NAME if algorithm in self._offer.host_keys]
        listed += [algorithm for algorithm in self._offer.host_keys if algorithm not in BY_NAME]
        return [algorithm for algorithm in listed if key_name(algorithm) not in asked]

    def _fetch(self, algorithms: Sequence[str]) -> Failure | None:
        """Ask the server for one key. Return any failure that is not about that key alone."""
        deadline = Deadline(self._scanner.timeout, self._seconds_left)
        try:
            server = self._reach(algorithms, deadline)
        except Unreachable as error:
            return error.failure
        finally:
            self._seconds_left = deadline.spare
        self._offer = server.offer or self._offer
        chosen = self._chosen(algorithms)
        if chosen not in server.by_algorithm:
            return server.failure
        self._by_algorithm[chosen] = server.by_algorithm[chosen]
        return None

    def _reach(self, algorithms: Sequence[str], deadline: Deadline) -> _ServerAnswers:
        """Ask by the route that has worked before, or else by the first that does."""
        scanner = self._scanner
        if self._route:
            candidates: Sequence[Route] = [self._route]
        else:
            candidates = routes(self.settings, scanner.ssh, deadline)
        error = Unreachable("the name has no address")
        for tried, route in enumerate(candidates):
            share = 1 / (len(candidates) - tried)
            try:
                server = scanner.answer(route, deadline, share, algorithms, self._exchanges)
            except NotConnected as latest:
                # A machine without IPv6 should report what the host's IPv4 address did.
                if error.outage is not Outage.HOST or latest.outage is Outage.HOST:
                    error = latest
            else:
                self._route = route
                return server
        raise error


def _listing_order(found: HostKey) -> tuple[bool, int, str]:
    """Plain keys come before certificates, and each kind in the order of `KEY_TYPES`."""
    key = found.key
    return key.certificate is not None, _TYPE_RANKS.get(key.type.name, len(_TYPE_RANKS)), key.name
