"""Capturing of a crawl's queued thumbnails, under the crawl's options."""

from contextlib import suppress
from functools import partial

from asgiref.sync import sync_to_async

from crawler.browser.chromium import Chromium
from crawler.browser.thumbnails import capture_thumbnail
from crawler.exceptions import CrawlStartError, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.scope import Scope
from sentinel.crawls.fetchers import create_crawl_fetcher
from sentinel.crawls.models import Crawl, Url
from sentinel.jobs.leases import JobLease
from sentinel.privacy.browser import TIME_SLICE_SECONDS, get_installation
from sentinel.privacy.job_consumer import MAX_ATTEMPTS, MAX_ATTEMPTS_MESSAGE, JobConsumer, JobInterruptedError
from sentinel.privacy.models import JobState, Thumbnail

_CONCURRENCY = 3  # All requests go to one site.


def capture_thumbnails(crawl_id: int) -> None:
    if (crawl := Crawl.objects.filter(pk=crawl_id).first()) is None:
        return
    try:
        with suppress(JobInterruptedError):
            _process_queue(crawl)
    except CrawlStartError as error:
        Thumbnail.objects.filter(crawl=crawl, state=JobState.QUEUED).update(
            state=JobState.FAILED, error_message=str(error)
        )


def _process_queue(crawl: Crawl) -> None:
    consumer = JobConsumer(Thumbnail.objects.filter(crawl=crawl).order_by("-priority"))
    fetcher = create_crawl_fetcher(crawl, Scope(crawl.url, crawl.public_options))

    async def process_thumbnails() -> None:
        async with fetcher, Chromium(get_installation()) as chromium:
            await consumer.process_jobs(
                partial(_process_thumbnail, chromium, fetcher), _CONCURRENCY, TIME_SLICE_SECONDS
            )

    consumer.run_with_leases(process_thumbnails())


async def _process_thumbnail(chromium: Chromium, fetcher: Fetcher, thumbnail: Thumbnail, lease: JobLease) -> None:
    url = await Url.objects.filter(pk=thumbnail.pk).values_list("url", flat=True).afirst()
    try:
        if url is None or thumbnail.attempts > MAX_ATTEMPTS:
            raise LimitExceededError(MAX_ATTEMPTS_MESSAGE)
        outcome = {"state": JobState.FINISHED, "image": await capture_thumbnail(chromium, fetcher, url)}
    except LimitExceededError as failure:
        outcome = {"state": JobState.FAILED, "error_message": str(failure)}
    await sync_to_async(lease.save)(**outcome)
