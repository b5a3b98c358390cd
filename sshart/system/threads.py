"""Working on many hosts at once, and what Ctrl-C does to that."""

import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)

DEFAULT_JOBS = 128
# The most files that one host needs open at once, with a proxy or while ssh is asked.
_FILES_PER_HOST = 6
# The files that the rest of the program may have open.
_SPARE_FILES = 24
Job = TypeVar("Job", bound=Hashable)
Result = TypeVar("Result")


class Once(Generic[Key, Result]):
    """A cache that threads share. A thread waits only for another that works on the same key."""

    def __init__(self) -> None:
        self._results: dict[Key, Result] = {}
        self._locks: dict[Key, threading.Lock] = defaultdict(threading.Lock)
        self._locks_lock = threading.Lock()

    def get(self, key: Key, work: Callable[[], Result]) -> Result:
        """The result for the key. `work` is called if there is none yet."""
        with self._locks_lock:
            lock = self._locks[key]
        with lock:
            if key not in self._results:
                self._results[key] = work()
            return self._results[key]


class _Raised(NamedTuple):
    """An exception on its way from a thread to the caller."""

    error: BaseException


def concurrently(
    work: Callable[[Job], Result], jobs: Sequence[Job], limit: int
) -> Iterator[Result]:
    """Results as they come. The threads are daemons, so Ctrl-C need not wait for any of them."""
    waiting = list(reversed(jobs))
    finished: SimpleQueue[Result | _Raised] = SimpleQueue()

    def serve() -> None:
        while True:
            try:
                job = waiting.pop()
            except IndexError:
                return
            try:
                finished.put(work(job))
            except BaseException as error:
                finished.put(_Raised(error))

    try:
        _start_threads(serve, min(_affordable(limit), len(jobs)))
        for _ in jobs:
            outcome = finished.get()
            if isinstance(outcome, _Raised):
                raise outcome.error
            yield outcome
    finally:
        waiting.clear()


def _start_threads(serve: Callable[[], None], count: int) -> None:
    for started in range(count):
        try:
            threading.Thread(target=serve, daemon=True).start()
        except RuntimeError:
            if not started:
                raise
            return  # The system allows no more threads. Those that run will take every job.


def _affordable(jobs: int) -> int:
    """Fewer at once where the limit on open files is low, as on macOS, but at least one."""
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if limit != resource.RLIM_INFINITY:
            jobs = min(jobs, (limit - _SPARE_FILES) // _FILES_PER_HOST)
    return max(jobs, 1)


class Watch:
    """Shows nothing, and lets Ctrl-C through. A subclass can show progress and keep results."""

    # A subclass sets this in `interrupt`, to stop early and keep what was finished.
    interrupted = False
    # How many processes may share heavy work. With 1, none is started.
    workers = 1

    def progress(self, results: Iterator[Result], total: int) -> Iterator[Result]:
        """Pass on each of `total` results. A subclass can count them as they go by."""
        return results

    def interrupt(self) -> None:
        """Called when the user has pressed Ctrl-C."""
        raise KeyboardInterrupt

    def each(
        self, work: Callable[[Job], Result], jobs: Sequence[Job], limit: int
    ) -> dict[Job, Result]:
        """Do up to `limit` jobs at once. After Ctrl-C, only the finished ones have a result."""
        done: dict[Job, Result] = {}
        if not self.interrupted:
            with self.catching():
                results = concurrently(lambda job: (job, work(job)), jobs, limit)
                for job, result in self.progress(results, len(jobs)):
                    done[job] = result
        return done

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Ctrl-C ends the block at once, and `interrupt` is called."""
        try:
            yield
        except KeyboardInterrupt:
            self.interrupt()

    @contextmanager
    def shielding(self) -> Iterator[None]:
        """Ctrl-C waits for the end of the block, so that no edit goes unreported."""
        has_usual_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if not has_usual_handler or threading.current_thread() is not threading.main_thread():
            yield
            return
        pressed: list[int] = []
        signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            self.interrupt()
