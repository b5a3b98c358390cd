"""Spreading pure work over the processor's cores, in order and in bounded memory."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from sshart.errors import SshartError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Result = TypeVar("Result")

# Past this, the process that reads and writes for them is the bottleneck.
_MAX_WORKERS = 4


def usable_cores() -> int:
    """How many workers pay. Only Linux forks them cheaply and safely."""
    if sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), _MAX_WORKERS)


def ordered_map(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[Result]:
    """map(), with each worker holding one job at a time, or in this process if none can start.

    The standard pools either read all the jobs first or pass each result through two threads.
    """
    with ExitStack() as running:
        try:
            pipes = _start(work, workers, running) if workers > 1 else []
        except OSError:  # a limit on processes, open files or memory
            running.close()
            pipes = []
        yield from _spread(jobs, pipes) if pipes else map(work, jobs)


def _start(work: Callable[[Job], Result], workers: int, running: ExitStack) -> "list[Connection]":
    from multiprocessing import current_process, get_context

    if current_process().daemon:  # a worker of the caller's own pool may have no children
        return []
    context = get_context("fork")
    pipes: list[Connection] = []
    # The workers inherit the mask, so that Ctrl-C is this process's alone from their first moment.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        for _ in range(workers):
            ours, theirs = context.Pipe()
            pipes.append(running.enter_context(ours))
            with theirs:
                process = context.Process(target=_serve, args=(work, theirs, pipes), daemon=True)
                process.start()
            running.callback(process.join)
            running.callback(process.kill)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pipes


def _spread(jobs: Iterable[Job], pipes: "list[Connection]") -> Iterator[Any]:
    busy: deque[Connection] = deque()
    remaining = iter(jobs)
    while True:
        try:
            job = next(remaining)
        except StopIteration:
            break
        except SshartError:
            yield from map(_receive, busy)  # the results of earlier jobs still come first
            raise
        pipe = busy.popleft() if len(busy) == len(pipes) else None
        done = [_receive(pipe)] if pipe else []
        busy.append(pipe or pipes[len(busy)])
        with suppress(OSError):  # a dead worker is noticed when its result is due
            busy[-1].send(job)
        yield from done
    yield from map(_receive, busy)


def _receive(pipe: "Connection") -> Any:
    try:
        result = pipe.recv()
    except (EOFError, OSError):
        raise SshartError("a worker process died", "is the machine out of memory?") from None
    if isinstance(result, Exception):
        raise result
    return result


def _serve(work: Callable[[Job], Result], pipe: "Connection", others: "list[Connection]") -> None:
    # With the parent's ends closed here, a worker sees the parent's death as the end of its pipe.
    for other in others:
        other.close()
    with suppress(EOFError, OSError):
        while True:
            job = pipe.recv()
            try:
                pipe.send(work(job))
            except (SshartError, MemoryError) as error:
                pipe.send(error)
