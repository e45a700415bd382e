"""Prometheus metrics. All are read from the database, so one target covers a whole cluster."""

from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sentinel.celery import get_queue_length
from sentinel.crawls.models import Crawl, State
from sentinel.operations import host_stats
from sentinel.operations.status import get_service_status


class MetricsCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        counts = dict(Crawl.objects.order_by().values_list("state").annotate(Count("pk")))
        crawls = GaugeMetricFamily("sentinel_crawls", "Crawls by state.", labels=["state"])
        for state in State.values:
            crawls.add_metric([state], counts.get(state, 0))
        yield crawls

        service_status, queue_length = get_service_status(), get_queue_length()
        oldest = Crawl.objects.filter(state=State.QUEUED, started_at=None).aggregate(at=Min("created_at"))["at"]
        wait_seconds = (timezone.now() - oldest).total_seconds() if oldest else 0
        for name, description, value in (
            ("crawl_limit", "Maximum concurrent crawls.", service_status["most_at_once"]),
            ("queue_wait_seconds", "Wait time of the oldest crawl that has not started.", wait_seconds),
            ("workers", "Workers with a recent heartbeat.", len(service_status["workers"])),
            (
                "worker_slots",
                "Total crawl slots of those workers.",
                sum(worker["slots"] for worker in service_status["workers"]),
            ),
            ("urls_per_second", "The throughput of all running crawls.", service_status["speed"]),
            ("frontier_urls", "URLs that unfinished crawls have yet to fetch.", service_status["frontier"]),
            ("database_bytes", "The size of the database.", service_status["database_bytes"]),
            ("broker_up", "Whether the broker responds.", queue_length is not None),
            ("broker_messages", "Messages waiting in the broker's queue.", queue_length or 0),
        ):
            yield GaugeMetricFamily(f"sentinel_{name}", description, float(value))

        total = host_stats.get_totals()
        yield CounterMetricFamily("sentinel_requests", "Requests that crawls have sent.", total.requests)
        yield CounterMetricFamily("sentinel_request_errors", "Requests with no response, a 5xx or a 429.", total.errors)
        yield CounterMetricFamily("sentinel_request_seconds", "Total duration of all requests.", total.seconds)
