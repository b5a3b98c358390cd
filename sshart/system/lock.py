"""Keeping two editors apart."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS = 60


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Raises TimeoutError after a minute.

    The folder itself is locked: a lock file of root's would shut the folder's owner out.
    """
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(os.path.join(folder, ".sshart-lock"), timeout=_SECONDS):
            yield
    else:
        import fcntl

        descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + _SECONDS
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise TimeoutError from None
                    time.sleep(0.02)
            yield
        finally:
            os.close(descriptor)
