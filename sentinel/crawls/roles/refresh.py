"""Gives an ended crawl current roles: one that was stored without them, or whose site's overrides have changed."""

import math
import time

from django.db.models import Q

from sentinel.crawls import jobs
from sentinel.crawls.models import Crawl, Job, JobKind, State
from sentinel.jobs.leases import JobLease, is_leased

_ENDED_STATES = (State.FINISHED, State.STOPPED)
_MAX_INLINE_URLS, _MAX_INLINE_LINKS = 3000, 100_000
_MAX_WAIT_SECONDS, _POLL_SECONDS = 3, 0.05


def has_outdated_roles(crawl: Crawl) -> bool:
    lacks_roles = "verdicts" in crawl.summary and "roles" not in crawl.summary
    return crawl.state in _ENDED_STATES and crawl.root is not None and (crawl.has_stale_roles or lacks_roles)


def refresh_outdated_roles(crawl: Crawl, *, wait: bool = False) -> Crawl:
    """Refresh the roles of `crawl` if they are outdated, and return it.

    Unless `wait` is set, a large crawl is refreshed in the background.
    """
    if has_outdated_roles(crawl) and not Job.objects.filter(crawl=crawl, kind=JobKind.ROLES, failed=True).exists():
        job = jobs.enqueue_job(crawl, JobKind.ROLES)
        is_small = crawl.summary["urls"] <= _MAX_INLINE_URLS and crawl.summary["links"] <= _MAX_INLINE_LINKS
        if wait or is_small:
            if jobs.get_runnable_jobs().filter(pk=job.pk).exists():
                jobs.run_job(job.pk)
            _wait_for_holder(job, math.inf if wait else _MAX_WAIT_SECONDS)
        crawl.refresh_from_db()
    return crawl


def _wait_for_holder(job: Job, timeout: float) -> None:
    """Wait at most `timeout` seconds while a worker, which acquired the lease first, runs `job`."""
    deadline = time.monotonic() + timeout
    while is_leased(Job.objects.filter(pk=job.pk)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def enqueue_missing_roles() -> None:
    """Enqueue the newest crawl that was stored without roles, while no other job is unfinished."""
    if Job.objects.filter(ended_at=None, crawl__deleted=False).exists():
        return
    failed_ids = Job.objects.filter(kind=JobKind.ROLES, failed=True).values("crawl")
    crawls = Crawl.objects.filter(~Q(summary__has_key="roles"), state__in=_ENDED_STATES).exclude(pk__in=failed_ids)
    if crawl := next(filter(has_outdated_roles, crawls.iterator(20)), None):
        jobs.enqueue_job(crawl, JobKind.ROLES)


def run_roles_job(job: Job, lease: JobLease) -> str:
    from sentinel.crawls.store.refresh import refresh_all  # Lazy: every command imports this module, and NumPy is slow.

    if job.crawl.state in _ENDED_STATES:
        refresh_all(job.crawl, lease.transaction)
    return ""
