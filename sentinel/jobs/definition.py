"""Job types. A job is a database row; its type defines when it is due and how it runs.

A task message only notifies a worker, which checks the row again. A lost, duplicate or dropped message is harmless.
"""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from sentinel.jobs import executor

logger = logging.getLogger(__name__)

_BACKOFF_SECONDS = 60


@dataclass(eq=False)
class JobType:
    """The definition of a type of job, and its jobs that are active in this process."""

    name: str  # Identifies the type in task messages.
    target: str  # The dotted path of a function that takes the job's id. It is imported only when a job runs.
    _: KW_ONLY
    # Returns the rows that may start now. None for a type that only `start_locally` starts.
    get_runnable: Callable[[], QuerySet[Any]] | None = None
    # Selects the ids to enqueue periodically from the runnable rows.
    select_due: Callable[[QuerySet[Any]], Iterable[int]] = lambda rows: rows.order_by("pk").values_list("pk", flat=True)
    max_concurrency: int = 8  # per process
    # After this many consecutive crashes in one worker, `mark_failed` ends the job. Without it, later retries back off.
    # A target whose table counts attempts also applies the limit itself, which covers crashes of the whole worker.
    max_attempts: int = 3
    mark_failed: Callable[[int], object] | None = None
    # Returns whether a job is small enough to run in the calling thread instead of a subprocess.
    can_run_inline: Callable[[int], bool] = lambda job_id: False

    polled_by_each_worker: ClassVar[bool] = False  # Otherwise one worker enqueues due jobs for the whole cluster.

    def __post_init__(self) -> None:
        self.active_ids: set[int] = set()  # the jobs that are running or waiting for a slot
        self.running_count = 0
        self._slots_changed = threading.Condition()
        self._crash_counts: Counter[Hashable] = Counter()
        self._retry_times: dict[int, float] = {}

    def enqueue(self, job_id: int, *, queue: str | None = None) -> None:
        """Notify a worker of job `job_id` after the current transaction commits. `queue` selects one worker."""

        def publish_message() -> None:
            from sentinel.jobs.tasks import run_job  # It imports Celery, which most commands do not need.

            run_job.apply_async((self.name, job_id), queue=queue)

        transaction.on_commit(publish_message, robust=True)

    def get_due_ids(self) -> list[int]:
        return list(self.select_due(self.get_runnable())) if self.get_runnable else []

    def run(self, job_id: int) -> None:
        """Run job `job_id`, unless it is not runnable, is already active or all slots are in use."""
        if not self.get_runnable or time.monotonic() < self._retry_times.get(job_id, 0):
            return
        with self._deduplicate(job_id) as is_new:
            if is_new and self.get_runnable().filter(pk=job_id).exists():
                with self._acquire_slot() as acquired:
                    if acquired:
                        self._run_attempt(job_id)

    def start_locally(
        self, job_id: int, context: AbstractContextManager[object], open_files: Sequence[int] = ()
    ) -> None:
        """Run job `job_id` once on this machine, in the background, unless it is already active.

        `context` stays open while the job waits for a slot and runs. The target receives the descriptors in
        `open_files` as further arguments.
        """

        def run_job() -> None:
            try:
                with self._deduplicate(job_id) as is_new:
                    if is_new:
                        with context, self._acquire_slot(blocking=True):
                            self.call_target(job_id, *open_files, open_files=open_files)
            finally:
                connection.close()

        threading.Thread(target=run_job, name=self.name, daemon=True).start()

    def call_target(self, job_id: int, *arguments: int, open_files: Sequence[int] = ()) -> int:
        """Call the target, regardless of the limits, and return its exit status. An inline target may raise."""
        if self.can_run_inline(job_id):
            import_string(self.target)(job_id, *arguments)
            return os.EX_OK
        return executor.run_in_subprocess(self.target, job_id, *arguments, open_files=open_files)

    def _run_attempt(self, job_id: int) -> None:
        try:
            status = self.call_target(job_id)
        except (InterfaceError, OperationalError):
            raise
        except Exception:
            logger.exception("Job %s %s failed", self.name, job_id)
            status = 1
        self._retry_times.pop(job_id, None)
        if status == os.EX_OK:
            del self._crash_counts[job_id]
        elif self._record_crash(job_id, status) and self.mark_failed:
            del self._crash_counts[job_id]
            self.mark_failed(job_id)
        elif self._crash_counts[job_id] > self.max_attempts:
            self._retry_times[job_id] = time.monotonic() + _BACKOFF_SECONDS

    def _record_crash(self, key: Hashable, status: int) -> bool:
        """Count the exit `status` against `key`, and return whether it has reached `max_attempts`.

        A lost database connection and a shutdown do not count.
        """
        if status == os.EX_TEMPFAIL or executor.shutdown_event.is_set():
            return False
        self._crash_counts[key] += 1
        return self._crash_counts[key] >= self.max_attempts

    @contextmanager
    def _deduplicate(self, job_id: int) -> Iterator[bool]:
        """Mark `job_id` as active during the block. Yield False if it already is."""
        with self._slots_changed:
            is_new = job_id not in self.active_ids
            self.active_ids.add(job_id)
        try:
            yield is_new
        finally:
            if is_new:
                self.active_ids.discard(job_id)

    @contextmanager
    def _acquire_slot(self, *, blocking: bool = False) -> Iterator[bool]:
        """Hold one of the `max_concurrency` slots during the block. Unless `blocking`, yield False if none is free."""
        with self._slots_changed:
            acquired = self._slots_changed.wait_for(self.has_free_slot, None if blocking else 0)
            self.running_count += acquired
        try:
            yield acquired
        finally:
            with self._slots_changed:
                self.running_count -= acquired
                self._slots_changed.notify()

    def has_free_slot(self) -> bool:
        return self.running_count < self.max_concurrency
