"""Periodic maintenance: retention and cleanup."""

import logging
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.db.models.functions import Now

from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl
from sentinel.jobs import hookspecs as job_hooks
from sentinel.operations import host_stats, rate_limits
from sentinel.operations.models import Limits, MaintenanceTask, Worker

logger = logging.getLogger(__name__)

HOST_STATS_RETENTION = timedelta(days=30)


@job_hooks.run_maintenance.register
def delete_expired_data() -> None:
    if days := Limits.load().keep_days:
        for pk in list(get_expired_crawls(days).values_list("pk", flat=True)[:100]):
            Crawl.objects.filter(pk=pk).update(deleted=True)  # crawls.tasks purges the rows in batches.
            logger.info("Crawl %s is older than %s days, and was deleted", pk, days)
    if MaintenanceTask.claim("cleanup", timedelta(hours=1)):
        Session.objects.filter(expire_date__lt=Now()).delete()
        Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
        host_stats.get_host_rows().filter(last_request_at__lt=Now() - HOST_STATS_RETENTION).delete()
        rate_limits.delete_expired_slots()


def get_expired_crawls(days: int) -> QuerySet[Crawl]:
    retained_ids = [pk for get_retained_ids in crawl_hooks.get_retained_crawl_ids for pk in get_retained_ids()]
    return Crawl.objects.filter(ended_at__lt=Now() - timedelta(days=days)).exclude(pk__in=retained_ids)
