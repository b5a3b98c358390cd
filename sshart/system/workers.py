"""Spreading pure work over the processor's cores, in order and in bounded memory."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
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
    """map(), with each worker holding one job at a time.

    The standard pools either read all the jobs first or pass each result through two threads.
    """
    if workers < 2:
        yield from map(work, jobs)
        return
    from multiprocessing import get_context

    # glibc returns freed memory to the system after each job, unless it has seen a larger block.
    bytes(16 << 20)
    context = get_context("fork")
    pipes: list[Connection] = []
    busy: deque[Connection] = deque()
    processes = []
    try:
        for _ in range(workers):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            processes.append(context.Process(target=_serve, args=(work, theirs, pipes)))
            processes[-1].start()
            theirs.close()
        failure = None
        try:
            for job in jobs:
                pipe = busy.popleft() if len(busy) == workers else None
                done: list[Result] = [_receive(pipe)] if pipe else []
                busy.append(pipe or pipes[len(busy)])
                busy[-1].send(job)
                yield from done
        except SshartError as error:
            failure = error  # the results of earlier jobs still come first
        yield from map(_receive, busy)
        if failure:
            raise failure
    finally:
        for process in processes:
            process.kill()
            process.join()


def _receive(pipe: "Connection") -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        raise SshartError("a worker process died", "is the machine out of memory?") from None


def _serve(work: Callable[[Job], Result], pipe: "Connection", others: "list[Connection]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # With the parent's ends closed here, a worker sees the parent's death as the end of its pipe.
    for other in others:
        other.close()
    try:
        while True:
            pipe.send(work(pipe.recv()))
    except (EOFError, OSError):
        return
