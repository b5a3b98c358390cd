"""Many hosts at once, politely: each under its own deadline, and one connection per address."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

from sshart.remote.connection import Address, Deadline, NotConnected, Proxy, Unreachable, routes
from sshart.remote.results import Failure, HostScan
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.files import Source

Job = TypeVar("Job")
Result = TypeVar("Result")
Route: TypeAlias = Address | Proxy

DEFAULT_TIMEOUT = 10.0
DEFAULT_JOBS = 128
INTERRUPTED = Failure("interrupted")
# dropbear drops connections past five that have not logged in, and sshd past ten.
_PER_GATEWAY = 4


def scan(
    targets: Iterable[str | Target],
    *,
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
) -> list[HostScan]:
    """Every host key of every target, sorted by host name. A dead host is a result."""
    scanner = Scanner(Ssh(config), timeout)
    found = concurrently(scanner.scan_target, parse_targets(targets), jobs)
    return sorted(found, key=lambda result: result.target.sort_key)


def interrupted(target: Target) -> HostScan:
    return HostScan(Settings(target, {}), failures=(INTERRUPTED,))


def concurrently(
    work: Callable[[Job], Result], jobs: Sequence[Job], limit: int
) -> Iterator[Result]:
    """Results as they come. The threads are daemons, so Ctrl-C need not wait for any of them."""
    waiting = list(reversed(jobs))
    finished: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()

    def serve() -> None:
        while True:
            try:
                job = waiting.pop()
            except IndexError:
                return
            try:
                finished.put((work(job),))
            except BaseException as error:
                finished.put(error)

    try:
        for started in range(min(max(limit, 1), len(jobs))):
            try:
                threading.Thread(target=serve, daemon=True).start()
            except RuntimeError:
                if not started:
                    raise
                break  # the system allows no more threads; those that run take every job
        for _ in jobs:
            outcome = finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome[0]
    finally:
        waiting.clear()


class Scanner:
    """One run's connections. Names that lead to one server share one visit."""

    def __init__(self, ssh: Ssh, timeout: float = DEFAULT_TIMEOUT) -> None:
        # paramiko is slow to import; doing it here keeps that out of every host's deadline.
        from sshart.remote.fetch import fetch_keys

        self.ssh = ssh
        self._fetch_keys = fetch_keys
        self._timeout = timeout
        self._guard = threading.Lock()
        self._turns: dict[Route, threading.Lock] = defaultdict(threading.Lock)
        self._gateways: dict[str, threading.Semaphore] = defaultdict(
            lambda: threading.Semaphore(_PER_GATEWAY)
        )
        self._visited: dict[tuple[Route, Sequence[str] | None], HostScan] = {}

    def scan_target(self, target: Target) -> HostScan:
        return self.scan(self.ssh.settings(target))

    def scan(self, settings: Settings, only: tuple[str, ...] | None = None) -> HostScan:
        """All of a host's keys or, with `only`, the first of those algorithms that it has."""
        if settings.failure:
            return HostScan(settings, failures=(Failure(settings.failure),))
        gateway = settings.option("proxyjump") or settings.option("proxycommand")
        with self._guard:
            queue = self._gateways[gateway] if gateway else nullcontext()
        with queue:
            deadline = Deadline(self._timeout)
            try:
                *earlier, last = ways = routes(settings, self.ssh.command, deadline)
                for index, route in enumerate(earlier):
                    try:
                        return self._visit(settings, route, deadline, 1 / (len(ways) - index), only)
                    except NotConnected:
                        continue
                return self._visit(settings, last, deadline, 1, only)
            except Unreachable as error:
                return HostScan(settings, failures=(Failure(str(error), error.hint),))

    def _visit(
        self,
        settings: Settings,
        route: Route,
        deadline: Deadline,
        share: float,
        only: tuple[str, ...] | None,
    ) -> HostScan:
        with self._turn(route, deadline):
            if (route, only) not in self._visited:
                self._visited[route, only] = self._fetch_keys(
                    settings, route, deadline, share, only
                )
            return self._visited[route, only]._replace(settings=settings)

    @contextmanager
    def _turn(self, route: Route, deadline: Deadline) -> Iterator[None]:
        with self._guard:
            turn = self._turns[route]
        if not turn.acquire(timeout=deadline.left()):
            raise deadline.missed()
        try:
            yield
        finally:
            turn.release()
