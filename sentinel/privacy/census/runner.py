"""The census worker: one browser per process, visiting the sites that it can claim."""

import logging
from contextlib import suppress
from functools import partial

from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError

from crawler.browser.census import inspect_site
from crawler.browser.chromium import Chromium
from crawler.exceptions import CrawlStartError, LimitExceededError
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.network_policy import NetworkPolicy
from crawler.options import CrawlOptions
from crawler.scope import Scope
from crawler.urls import parse_start_urls
from sentinel.crawls.fetchers import create_shared_fetcher
from sentinel.crawls.network_policy import build_network_policy
from sentinel.jobs.leases import JobLease, LeaseLostError
from sentinel.privacy.browser import MAX_TABS, TIME_SLICE_SECONDS, get_installation
from sentinel.privacy.census.storage import save_failure, save_findings
from sentinel.privacy.job_consumer import MAX_ATTEMPTS, MAX_ATTEMPTS_MESSAGE, JobConsumer, JobInterruptedError
from sentinel.privacy.models import Census, JobState, Site

logger = logging.getLogger(__name__)


def run_for_worker(census_id: int) -> None:
    if census := Census.objects.filter(pk=census_id, state=JobState.RUNNING).first():
        with suppress(JobInterruptedError):
            visit_sites(census, TIME_SLICE_SECONDS)


def visit_sites(census: Census, time_limit: float) -> None:
    """Visit sites of `census` until none is queued or `time_limit` seconds have passed.

    Raise JobInterruptedError on SIGINT or SIGTERM.
    """
    options = CrawlOptions.restore(census.options)
    input_urls = (
        census.sites.exclude(state=JobState.FAILED).values_list("input_url", flat=True) if census.trusted else ()
    )
    network_policy = build_network_policy(
        options.allow_network, tuple(url for input_url in input_urls for url in parse_start_urls(input_url))
    )
    consumer = JobConsumer(census.sites.filter(census__state=JobState.RUNNING).order_by("list_index"))

    async def process_sites() -> None:
        async with Chromium(get_installation()) as chromium:
            await consumer.process_jobs(
                partial(_visit_site, census, options, network_policy, chromium), MAX_TABS, time_limit
            )

    try:
        consumer.run_with_leases(process_sites())
    except CrawlStartError as error:
        Census.objects.filter(pk=census.pk, state=JobState.RUNNING).update(
            state=JobState.STOPPED, error_message=str(error)
        )


async def _visit_site(
    census: Census,
    options: CrawlOptions,
    network_policy: NetworkPolicy,
    chromium: Chromium,
    site: Site,
    lease: JobLease,
) -> None:
    try:
        if site.attempts > MAX_ATTEMPTS:
            raise LimitExceededError(MAX_ATTEMPTS_MESSAGE)
        scope = Scope(site.url, options)
        async with create_shared_fetcher(FetchPolicy.from_scope(options, network_policy, scope)) as fetcher:
            findings = await inspect_site(chromium, fetcher, parse_start_urls(site.input_url), census.method)
        await sync_to_async(save_findings)(site, lease, findings, census.method.consent)
    except LimitExceededError as failure:
        await sync_to_async(save_failure)(site, lease, str(failure))
    except (CrawlStartError, LeaseLostError, InterfaceError, OperationalError):  # Not caused by the site.
        raise
    except Exception:  # An error on one site must not block the others.
        logger.exception("Unexpected error while visiting census site %s", site.pk)
        await sync_to_async(save_failure)(site, lease, "An unexpected error occurred. See the server log.")
