from typing import Any

from django.db.models import F, FloatField, QuerySet
from django.db.models.functions import Cast, Round

from sentinel.operations import host_stats
from sentinel.operations.models import BlockedHost
from sentinel.reports.definition import CellType, Column, Report


def _get_host_rows(subject: None) -> QuerySet[Any]:
    milliseconds = Round(1000 * F("seconds") / Cast("requests", FloatField()))
    return host_stats.get_host_rows().annotate(milliseconds=milliseconds).order_by("-last_request_at")


HOSTS = Report(
    "hosts",
    "Hosts",
    [
        Column("host", searchable=True),
        Column("requests", cell=CellType.NUMBER),
        Column("errors", cell=CellType.NUMBER),
        Column("errors_in_a_row", "Consecutive errors", CellType.NUMBER, path="consecutive_errors"),
        Column("milliseconds", "Latency, ms", CellType.NUMBER),
        Column("asked_at", "Last request", CellType.TIME, path="last_request_at"),
    ],
    _get_host_rows,
    subject="service",
    description="Requests that crawls have sent to each host. An error is no response, a 5xx or a 429.",
    empty="No requests yet. Start a crawl to see statistics per host.",
)
BLOCKED = Report(
    "blocked-hosts",
    "Blocked hosts",
    [
        Column("host", searchable=True),
        Column("note", "Reason", searchable=True),
        Column("created_at", "Blocked", CellType.TIME),
        Column("id", "Remove", sortable=False, template="operations/unblock.html"),
    ],
    lambda subject: BlockedHost.objects.order_by("host"),
    subject="service",
    description="These hosts are never contacted. Changes also apply to running crawls.",
    empty="No host is blocked. Add one whose owner has asked not to be crawled.",
)
