"""The job types that read uploaded logs and join them to a crawl."""

from datetime import timedelta
from typing import Any

from django.db.models.functions import Now

from sentinel.bots import crawl_join
from sentinel.bots.models import Analysis, AnalysisState
from sentinel.jobs import hookspecs as job_hooks
from sentinel.jobs.definition import JobType
from sentinel.jobs.hookspecs import JOB_TYPES

HEARTBEAT_TIMEOUT = timedelta(minutes=2)
INTERRUPTED_MESSAGE = "Reading was interrupted, and logs are never kept. Upload them again."

# Started locally and never retried, because logs are not stored.
READ_LOGS = JobType("read_logs", "sentinel.bots.uploads.read_bundle", max_concurrency=2)
JOIN_TRAFFIC = JobType(
    "join_traffic", "sentinel.bots.crawl_join.join_if_due", get_runnable=crawl_join.get_pending_joins
)
JOB_TYPES.register(READ_LOGS, JOIN_TRAFFIC)


@job_hooks.run_maintenance.register
def fail_abandoned_analyses() -> None:
    fail_analyses(INTERRUPTED_MESSAGE, heartbeat_at__lt=Now() - HEARTBEAT_TIMEOUT)


def fail_analyses(error_message: str, **filters: Any) -> None:
    """Mark the unfinished analyses that match `filters` as failed."""
    if (running_analyses := Analysis.objects.filter(state=AnalysisState.READING, **filters)).exists():
        running_analyses.update(state=AnalysisState.FAILED, error_message=error_message)
