"""The job types of censuses, surveys and thumbnails. Their attempts are counted per row by JobConsumer."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, QuerySet

from sentinel.crawls.models import Crawl
from sentinel.jobs import hookspecs as job_hooks
from sentinel.jobs.definition import JobType
from sentinel.jobs.hookspecs import JOB_TYPES
from sentinel.privacy.job_consumer import MAX_ATTEMPTS, requeue_expired_jobs
from sentinel.privacy.models import Census, JobState, Site, Survey, Thumbnail

_MAX_CONCURRENCY = 2  # Each job needs a browser or parser processes.
_MAX_MESSAGES_PER_CENSUS = 8


def _get_runnable_censuses() -> QuerySet[Census]:
    queued_sites = Site.objects.filter(census=OuterRef("pk"), state=JobState.QUEUED)
    return Census.objects.filter(Exists(queued_sites), state=JobState.RUNNING)


def _select_due_censuses(censuses: QuerySet[Census]) -> Iterator[int]:
    """Yield each id several times, so that several workers join a census. A worker drops the duplicates."""
    for census in censuses.order_by("?"):  # Random order, so that large censuses cannot starve a small one.
        yield from [census.pk] * min(_MAX_MESSAGES_PER_CENSUS, census.listed - census.done)


def _get_runnable_thumbnail_crawls() -> QuerySet[Crawl]:
    """Return the crawls with queued thumbnails and no running one, because one worker is enough for one site."""
    queued, running = (Thumbnail.objects.filter(state=state) for state in (JobState.QUEUED, JobState.RUNNING))
    return Crawl.objects.filter(pk__in=queued.values("crawl")).exclude(pk__in=running.values("crawl"))


RUN_CENSUS = JobType(
    "run_census",
    "sentinel.privacy.census.runner.run_for_worker",
    get_runnable=_get_runnable_censuses,
    select_due=_select_due_censuses,
    max_concurrency=_MAX_CONCURRENCY,
    max_attempts=MAX_ATTEMPTS,
)
RUN_SURVEY = JobType(
    "run_survey",
    "sentinel.privacy.survey.runner.run_for_worker",
    get_runnable=lambda: Survey.objects.filter(state=JobState.QUEUED),
    max_concurrency=_MAX_CONCURRENCY,
    max_attempts=MAX_ATTEMPTS,
)
CAPTURE_THUMBNAILS = JobType(
    "capture_thumbnails",
    "sentinel.privacy.thumbnails.runner.capture_thumbnails",
    get_runnable=_get_runnable_thumbnail_crawls,
    max_concurrency=_MAX_CONCURRENCY,
    max_attempts=MAX_ATTEMPTS,
)
PURGE_CENSUS = JobType(
    "purge_census",
    "sentinel.privacy.census.services.purge_census",
    get_runnable=lambda: Census.objects.filter(deleted=True),
    max_concurrency=_MAX_CONCURRENCY,
)
JOB_TYPES.register(RUN_CENSUS, RUN_SURVEY, CAPTURE_THUMBNAILS, PURGE_CENSUS)


@job_hooks.run_maintenance.register
def requeue_expired_rows() -> None:
    running_sites = Site.objects.filter(census__in=Census.objects.filter(state=JobState.RUNNING))
    for rows in (running_sites, Survey.objects.all(), Thumbnail.objects.all()):
        requeue_expired_jobs(rows)
