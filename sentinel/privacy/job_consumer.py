"""An asyncio job consumer. Each job is leased, so the jobs of a killed worker are retried."""

import asyncio
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

from asgiref.sync import sync_to_async
from django.db import connections
from django.db.models import F, Q, QuerySet

from sentinel.jobs.leases import RENEWAL_SECONDS, JobLease, LeaseLostError, acquire_lease, filter_unleased
from sentinel.jobs.periodic import run_periodically
from sentinel.privacy.models import Job, JobState

_Job = TypeVar("_Job", bound=Job)

MAX_ATTEMPTS = 4
MAX_ATTEMPTS_MESSAGE = "The worker stopped responding on every attempt."


class JobInterruptedError(Exception):
    """Processing was interrupted by a signal. The leased jobs have been requeued."""


def requeue_expired_jobs(jobs: QuerySet[Any]) -> None:
    """Requeue the running `jobs` whose lease has expired."""
    if (expired := filter_unleased(jobs.filter(state=JobState.RUNNING))).exists():  # Usually avoids a write lock.
        expired.update(state=JobState.QUEUED)


class JobConsumer(Generic[_Job]):
    """Claims and processes the rows of the queryset `jobs`, in its order."""

    def __init__(self, jobs: QuerySet[_Job]) -> None:
        self._jobs = jobs
        self._leases: list[JobLease] = []

    def claim_job(self) -> tuple[_Job, JobLease] | None:
        while job := self._jobs.filter(state=JobState.QUEUED).first():
            row = self._jobs.model._base_manager.filter(pk=job.pk)
            if token := acquire_lease(
                row, Q(state=JobState.QUEUED), state=JobState.RUNNING, attempts=F("attempts") + 1
            ):
                job.attempts += 1
                self._leases.append(lease := JobLease(row.filter(state=JobState.RUNNING, lease_token=token)))
                return job, lease
        return None

    async def process_jobs(
        self, handle: Callable[[_Job, JobLease], Awaitable[None]], concurrency: int, time_limit: float
    ) -> None:
        """Run `handle` on `concurrency` jobs at a time until none is queued or `time_limit` seconds have passed."""
        deadline = time.monotonic() + time_limit

        async def consume_jobs() -> None:
            while time.monotonic() < deadline and (claim := await sync_to_async(self.claim_job)()):
                with suppress(LeaseLostError):
                    await handle(*claim)
                self._leases.remove(claim[1])

        workers = [asyncio.create_task(consume_jobs()) for _ in range(concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    def run_with_leases(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """Run `coroutine` while renewing the leases. Raise JobInterruptedError on SIGINT or SIGTERM."""
        try:
            with run_periodically(self._save_leases, RENEWAL_SECONDS):
                asyncio.run(_run_until_signal(coroutine))
        except asyncio.CancelledError:
            self._save_leases(attempts=F("attempts") - 1)
            raise JobInterruptedError from None
        finally:
            self._save_leases(state=JobState.QUEUED)

    def _save_leases(self, **changes: Any) -> None:
        for lease in self._leases.copy():
            with suppress(LeaseLostError):
                lease.save(**changes)


async def _run_until_signal(coroutine: Coroutine[Any, Any, None]) -> None:
    task = asyncio.ensure_future(coroutine)
    for signal_number in (
        (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    ):
        asyncio.get_running_loop().add_signal_handler(signal_number, task.cancel)
    try:
        await task
    finally:
        await sync_to_async(connections.close_all)()
