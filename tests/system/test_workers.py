import multiprocessing
import os

import pytest

from sshart import InputError, SshartError
from sshart.system.workers import ordered_map


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("count", [0, 1, 2, 25])
def test_results_keep_their_order(workers, count):
    assert list(ordered_map(str, range(count), workers)) == list(map(str, range(count)))


def test_results_before_a_bad_job_are_not_lost():
    def jobs():
        yield from range(5)
        raise InputError("too long")

    done = []
    with pytest.raises(InputError):
        done.extend(ordered_map(abs, jobs(), 2))
    assert done == [0, 1, 2, 3, 4]


def test_a_dead_worker_is_an_error():
    with pytest.raises(SshartError, match="died"):
        list(ordered_map(os._exit, [1] * 9, 2))


@pytest.mark.parametrize("forks", [0, 1])
def test_without_workers_the_work_is_done_here(monkeypatch, forks):
    allowed = [os.fork] * forks

    def fork():
        if not allowed:
            raise BlockingIOError
        return allowed.pop()()

    monkeypatch.setattr(os, "fork", fork)
    assert list(ordered_map(lambda _: os.getpid(), range(5), 2)) == [os.getpid()] * 5
    assert multiprocessing.active_children() == []


def test_an_error_in_a_worker_comes_in_its_turn():
    def work(job):
        if job == 3:
            raise InputError("bad", "a hint")
        return job

    done = []
    with pytest.raises(InputError) as caught:
        done.extend(ordered_map(work, range(9), 2))
    assert (done, caught.value.hint) == ([0, 1, 2], "a hint")
