"""The crawl queue. Scheduling is round-robin by owner, so one user's backlog cannot starve another user."""

from collections import Counter

from django.db import connection, transaction
from django.db.models import Max
from django.db.models.functions import Now

from sentinel.crawls import hookspecs
from sentinel.crawls.leases import Lease, get_claimable_crawls
from sentinel.crawls.models import Crawl, RequestedAction, State

_QUEUE_LOCK = 0x5E471E2  # arbitrary advisory lock id, unique on the server


def get_running_owner_ids() -> list[int]:
    """Return the owner id of each crawl with an active lease."""
    return list(Crawl.objects.filter(state=State.RUNNING, lease_until__gte=Now()).values_list("owner", flat=True))


def get_queued_ids() -> list[int]:
    """Return the ids of claimable crawls in run order.

    Crawls with a pending pause or stop come first, then those whose lease has expired.
    """
    rows = list(get_claimable_crawls().order_by("pk").values_list("pk", "owner", "state", "requested_action"))
    if not rows:
        return []
    started_crawls = Crawl.including_deleted.filter(owner__in={row[1] for row in rows}, started_at__isnull=False)
    last_start_times = {
        owner: started_at.timestamp()
        for owner, started_at in started_crawls.order_by().values_list("owner").annotate(Max("started_at"))
    }
    crawl_counts = Counter(get_running_owner_ids())
    ranked = []
    for pk, owner, state, requested_action in rows:
        crawl_counts[owner] += 1
        ranked.append(
            (
                requested_action == RequestedAction.RUN,
                state == State.QUEUED,
                crawl_counts[owner],
                last_start_times.get(owner, 0),
                pk,
            )
        )
    return [rank[-1] for rank in sorted(ranked)]


def get_queue_position(crawl: Crawl) -> int | None:
    """Return the 1-based queue position of `crawl`, or None if it is not queued."""
    ids = get_queued_ids() if crawl.state == State.QUEUED else []
    return ids.index(crawl.pk) + 1 if crawl.pk in ids else None


def get_next_crawl_id() -> int | None:
    if not get_claimable_crawls().exists():
        return None
    if all(len(get_running_owner_ids()) < get_limit() for get_limit in hookspecs.get_max_concurrent_crawls):
        return next(iter(get_queued_ids()), None)
    return get_claimable_crawls().exclude(requested_action=RequestedAction.RUN).values_list("pk", flat=True).last()


def claim_next_crawl() -> Lease | None:
    """Acquire the next crawl's lease. A lock serializes the workers, so the concurrency limit is never exceeded."""
    with transaction.atomic():  # On SQLite this is the lock.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")  # in case this worker stalls
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_QUEUE_LOCK])
        return None if (pk := get_next_crawl_id()) is None else Lease.claim(pk)
