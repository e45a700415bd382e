"""One process per job: an expiring lease, with a fencing token that every write checks.

Timestamps use the database's clock, which all workers share.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.db import models, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from sentinel.jobs.periodic import JobCancelledError, run_periodically

LEASE_DURATION = timedelta(seconds=20)
RENEWAL_SECONDS = LEASE_DURATION.total_seconds() / 5
_UNLEASED = Q(lease_until=None) | Q(lease_until__lt=Now())
_Row = TypeVar("_Row", bound=models.Model)  # with the fields of LeasedModel


class LeaseLostError(JobCancelledError):
    """Another process has taken the job over, or it has been stopped or deleted."""


class LeasedModel(models.Model):
    """A job that only one process at a time may run."""

    lease_token = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        abstract = True


def filter_unleased(jobs: QuerySet[_Row]) -> QuerySet[_Row]:
    return jobs.filter(_UNLEASED)


def is_leased(jobs: QuerySet[_Row]) -> bool:
    return jobs.filter(lease_until__gte=Now()).exists()


def acquire_lease(job: QuerySet[_Row], condition: Q = _UNLEASED, **changes: Any) -> int | None:
    """Acquire the lease of `job` and return the fencing token, or None if `condition` does not hold.

    The row must still match `job` after `changes` are applied.
    """
    with transaction.atomic():
        updated_count = job.filter(condition).update(
            lease_token=F("lease_token") + 1, lease_until=Now() + LEASE_DURATION, **changes
        )
        return job.values_list("lease_token", flat=True).get() if updated_count else None


@dataclass(frozen=True)
class JobLease:
    row: QuerySet[Any]  # empty once the lease is lost

    @contextmanager
    def transaction(self, **changes: Any) -> Iterator[None]:
        """Renew the lease, apply `changes` and lock the job's row, which blocks a takeover until the commit."""
        with transaction.atomic():
            if not self.row.update(**{"lease_until": Now() + LEASE_DURATION, **changes}):
                raise LeaseLostError
            yield

    def save(self, **changes: Any) -> None:
        with self.transaction(**changes):
            pass


@contextmanager
def hold_lease(job: QuerySet[_Row]) -> Iterator[JobLease | None]:
    """Hold and renew the lease of `job`.

    Yield None if another process holds it. LeaseLostError ends the block and is suppressed.
    """
    if (token := acquire_lease(job)) is None:
        yield None
        return
    lease = JobLease(job.filter(lease_token=token))
    try:
        with suppress(LeaseLostError), run_periodically(lease.save, RENEWAL_SECONDS):
            yield lease
    finally:
        lease.row.update(lease_until=None)
