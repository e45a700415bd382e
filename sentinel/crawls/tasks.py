"""The job types that run and purge crawls."""

import logging
import os
from contextlib import suppress

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from sentinel.crawls import jobs, queue
from sentinel.crawls.leases import Lease
from sentinel.crawls.models import Crawl, State
from sentinel.crawls.roles.refresh import enqueue_missing_roles
from sentinel.crawls.store.purge import purge_crawl_rows
from sentinel.jobs import executor
from sentinel.jobs import hookspecs as job_hooks
from sentinel.jobs.definition import JobType
from sentinel.jobs.hookspecs import JOB_TYPES
from sentinel.jobs.leases import LEASE_DURATION, LeaseLostError, filter_unleased

logger = logging.getLogger(__name__)

_MAX_CONCURRENT_PURGES = 4


class CrawlJobType(JobType):
    """Runs crawls in the per-owner order of `queue`, regardless of which crawl a message names."""

    polled_by_each_worker = True  # Only a worker knows whether it has a free slot.

    def get_due_ids(self) -> list[int]:
        """Return at most one id. Each crawl that starts enqueues the next, so a long queue sends few messages."""
        return [crawl_id] if self.has_free_slot() and (crawl_id := queue.get_next_crawl_id()) else []

    def run(self, job_id: int) -> None:
        """Run queued crawls until none is due."""
        with self._acquire_slot() as acquired, suppress(LeaseLostError):
            while acquired and not executor.shutdown_event.is_set() and (lease := queue.claim_next_crawl()):
                if next_crawl_id := queue.get_next_crawl_id():
                    self.enqueue(next_crawl_id)
                logger.info("Crawl %s is running (lease %s)", lease.crawl_id, lease.token)
                connection.close()  # It would be idle for hours.
                self._handle_exit(lease, self.call_target(lease.crawl_id, lease.token))

    def _handle_exit(self, lease: Lease, status: int) -> None:
        if (crawl := Crawl.objects.filter(pk=lease.crawl_id, lease_token=lease.token).first()) is None:
            logger.info("Crawl %s was deleted or taken over", lease.crawl_id)
            return
        fetched_count = crawl.progress.get("fetched", 0)
        if crawl.state != State.RUNNING:
            message = "Crawl %s of %s is %s after %s URLs. %s"
            logger.info(message, crawl.pk, crawl.site, crawl.state, fetched_count, crawl.error_message)
            return
        logger.warning("The process of crawl %s exited with status %s", crawl.pk, status)
        if self._record_crash((crawl.pk, fetched_count), status):  # Progress between crashes resets the count.
            del self._crash_counts[crawl.pk, fetched_count]
            lease.release(
                State.PAUSED,
                error_message="The crawl's process keeps crashing at the same point.",
                error_hint="See the worker's log and memory, then resume.",
            )
        elif status != os.EX_TEMPFAIL:  # After a database error, a later poll resumes the crawl.
            lease.release(State.QUEUED)


def purge_crawl(crawl_id: int) -> None:
    """Purge a deleted crawl under its lease. Concurrent purges would be safe but wasteful."""
    if _get_purgeable_crawls().filter(pk=crawl_id).update(lease_until=Now() + 3 * LEASE_DURATION):
        purge_crawl_rows(crawl_id)


def _get_purgeable_crawls() -> QuerySet[Crawl]:
    return filter_unleased(Crawl.including_deleted.filter(deleted=True))


# A worker sets `max_concurrency` to its slot count.
RUN_CRAWL = CrawlJobType("run_crawl", "sentinel.crawls.runner.run_for_worker", max_concurrency=1)
PURGE_CRAWL = JobType(
    "purge_crawl",
    "sentinel.crawls.tasks.purge_crawl",
    get_runnable=_get_purgeable_crawls,
    select_due=lambda crawls: crawls.values_list("pk", flat=True)[:_MAX_CONCURRENT_PURGES],
    max_concurrency=_MAX_CONCURRENT_PURGES,
    can_run_inline=lambda crawl_id: True,
)
JOB_TYPES.register(RUN_CRAWL, PURGE_CRAWL, jobs.RUN_CRAWL_JOB)
job_hooks.run_maintenance.register(jobs.delete_expired_jobs)
job_hooks.run_maintenance.register(enqueue_missing_roles)
