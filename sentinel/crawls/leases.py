"""A crawl's lease. It records the holding process, so that a dead or stalled holder can be replaced early."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Now

from sentinel.crawls.models import Crawl, RequestedAction, State
from sentinel.jobs.leases import LEASE_DURATION, JobLease, acquire_lease
from sentinel.jobs.processes import get_process_name, is_process_dead

_CLAIMABLE = Q(state=State.QUEUED) | Q(state=State.RUNNING, lease_until__lt=Now())


def get_claimable_crawls() -> QuerySet[Crawl]:
    """Return the crawls that are queued, or running with an expired lease."""
    return Crawl.objects.filter(_CLAIMABLE)


@dataclass(frozen=True)
class Lease:
    crawl_id: int
    token: int

    @classmethod
    def claim(cls, crawl_id: int) -> "Lease | None":
        return cls._acquire(crawl_id, _CLAIMABLE)

    @classmethod
    def force_acquire(cls, crawl_id: int) -> "Lease | None":
        """Acquire the lease of an unfinished crawl, even if another process holds it."""
        return cls._acquire(
            crawl_id, Q(state__in=(State.QUEUED, State.RUNNING, State.PAUSED)), requested_action=RequestedAction.RUN
        )

    @classmethod
    def _acquire(cls, crawl_id: int, condition: Q, **changes: Any) -> "Lease | None":
        token = acquire_lease(
            Crawl.objects.filter(pk=crawl_id),
            condition,
            state=State.RUNNING,
            lease_holder=get_process_name(),
            started_at=Coalesce("started_at", Now()),
            error_message="",
            error_hint="",
            **changes,
        )
        return None if token is None else cls(crawl_id, token)

    @property
    def _job_lease(self) -> JobLease:
        return JobLease(Crawl.objects.filter(pk=self.crawl_id, lease_token=self.token, state=State.RUNNING))

    def transaction(self, **changes: Any) -> AbstractContextManager[None]:
        return self._job_lease.transaction(**changes)

    def set_holder(self) -> None:
        """Record this process as the holder, replacing the worker that acquired the lease."""
        self._job_lease.save(lease_holder=get_process_name())

    def renew(self) -> None:
        self._job_lease.save()

    def release(self, state: State, **changes: Any) -> None:
        if state not in (State.QUEUED, State.PAUSED):
            changes |= {"secrets": "", "ended_at": Now()}
        self._job_lease.save(state=state, lease_holder="", lease_until=None, **changes)


def expire_dead_holders() -> None:
    """Expire the leases of processes on this machine that no longer exist."""
    running = Crawl.objects.filter(state=State.RUNNING, lease_until__gte=Now())
    for pk, holder in running.values_list("pk", "lease_holder"):
        if is_process_dead(holder):
            running.filter(pk=pk, lease_holder=holder).update(lease_until=Now() - LEASE_DURATION)


def disconnect_stalled_holders() -> None:
    """Terminate the database sessions of holders that stalled inside a transaction.

    They keep the crawl's row locked, which blocks a takeover.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT pg_terminate_backend(session.pid) FROM {Crawl._meta.db_table} AS crawl "
                "JOIN pg_stat_activity AS session ON session.backend_xid = crawl.xmax "
                "WHERE crawl.state = %s AND crawl.lease_until < now() "
                "AND session.wait_event = 'ClientRead' AND session.state_change < now() - make_interval(secs => %s)",
                [State.RUNNING.value, LEASE_DURATION.seconds / 2],
            )
