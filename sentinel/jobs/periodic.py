"""Periodic functions that run during a job, each in a thread with its own database connection."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DatabaseError, connection

logger = logging.getLogger(__name__)

_DELAY_PER_CPU_SECOND = 20


class JobCancelledError(Exception):
    """The job was cancelled or taken over, so its periodic functions stop."""


@contextmanager
def run_periodically(function: Callable[[], object], interval: float, *, adaptive: bool = False) -> Iterator[None]:
    """Call `function` every `interval` seconds while the block runs.

    With `adaptive`, the delay grows with its CPU time, so that it uses a small fixed share.
    """
    stop_event = threading.Event()

    def run_loop() -> None:
        delay = interval
        while not stop_event.wait(delay):
            started_at = time.thread_time()
            try:
                function()
            except JobCancelledError:
                break
            except DatabaseError as error:  # The next checkpoint raises and handles the same error.
                logger.debug("Periodic function failed: %s", error)
            finally:
                connection.close()  # Server connections are limited, and this one is mostly idle.
            delay = max(interval, _DELAY_PER_CPU_SECOND * (time.thread_time() - started_at) * adaptive)

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
