"""Requests, errors and time per host."""

from collections.abc import Mapping
from itertools import islice

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from crawler.domains import is_within_domains
from crawler.records import HostStats
from crawler.urls import get_host_and_port
from sentinel.crawls.store.bulk import iter_batches
from sentinel.operations.limits import get_blocked_hosts
from sentinel.operations.models import HostTraffic

ALL_HOSTS = "*"  # Key of the totals row, which outlives the per-host rows.
MIN_CONSECUTIVE_ERRORS = 10

_UPSERT_SQL = (
    f"INSERT INTO {HostTraffic._meta.db_table} AS known "
    "(host, requests, errors, seconds, consecutive_errors, last_request_at) "
    "VALUES {} ON CONFLICT (host) DO UPDATE SET requests = known.requests + excluded.requests, "
    "errors = known.errors + excluded.errors, seconds = known.seconds + excluded.seconds, "
    "consecutive_errors = CASE WHEN excluded.errors < excluded.requests THEN 0 "
    "ELSE known.consecutive_errors + excluded.errors END, last_request_at = excluded.last_request_at"
)


def record_host_stats(hosts: Mapping[str, HostStats]) -> None:
    all_stats = hosts.values()
    total = HostStats(
        sum(stats.requests for stats in all_stats),
        sum(stats.errors for stats in all_stats),
        sum(stats.seconds for stats in all_stats),
    )
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    rows = [
        (host, stats.requests, stats.errors, stats.seconds, stats.errors if stats.errors == stats.requests else 0, now)
        for host, stats in sorted({**hosts, ALL_HOSTS: total}.items())  # Sorted, so that two crawls cannot deadlock.
    ]
    with connection.cursor() as cursor:
        for batch in iter_batches(rows, 400):
            placeholders = ", ".join(["(%s, %s, %s, %s, %s, %s)"] * len(batch))
            cursor.execute(_UPSERT_SQL.format(placeholders), [value for row in batch for value in row])


def get_host_rows() -> QuerySet[HostTraffic]:
    return HostTraffic.objects.exclude(host=ALL_HOSTS)


def get_totals() -> HostTraffic:
    return HostTraffic.objects.filter(host=ALL_HOSTS).first() or HostTraffic(requests=0, errors=0, seconds=0)


def get_failing_hosts() -> list[HostTraffic]:
    """Return the 10 unblocked hosts with the most consecutive errors."""
    blocked = get_blocked_hosts()
    failing_rows = (
        get_host_rows().filter(consecutive_errors__gte=MIN_CONSECUTIVE_ERRORS).order_by("-consecutive_errors")
    )
    unblocked_rows = (
        row for row in failing_rows if not is_within_domains(get_host_and_port(f"http://{row.host}/")[0], blocked)
    )
    return list(islice(unblocked_rows, 10))
