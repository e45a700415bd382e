"""The survey runner. Each page is saved atomically with the pages it discovers, so a kill loses no data."""

from contextlib import suppress

from asgiref.sync import sync_to_async
from django.db.models import F

from crawler.http.fetch_policy import FetchPolicy
from crawler.options import CrawlOptions
from crawler.survey.traversal import PageQuota, PageResult, SurveyCrawler
from crawler.urls import get_site_key, parse_start_urls
from sentinel.crawls.fetchers import create_shared_fetcher
from sentinel.crawls.network_policy import build_network_policy
from sentinel.jobs.leases import LeaseLostError
from sentinel.privacy.job_consumer import MAX_ATTEMPTS, MAX_ATTEMPTS_MESSAGE, JobConsumer, JobInterruptedError
from sentinel.privacy.models import JobState, Survey, SurveyPage
from sentinel.privacy.survey.reports import TRAIT_BITS
from sentinel.privacy.survey.services import add_pages


def run_for_worker(survey_id: int) -> None:
    with suppress(JobInterruptedError):
        run_survey(survey_id)


def run_survey(survey_id: int) -> None:
    """Run survey `survey_id` if it is queued. Raise JobInterruptedError on SIGINT or SIGTERM."""
    consumer = JobConsumer(Survey.objects.filter(pk=survey_id))
    if (claim := consumer.claim_job()) is None:
        return
    survey, lease = claim
    if survey.attempts > MAX_ATTEMPTS:
        lease.row.update(state=JobState.STOPPED, error_message=MAX_ATTEMPTS_MESSAGE)
        return
    options = CrawlOptions.restore(survey.options)
    seeds = {urls[0]: urls for urls in map(parse_start_urls, survey.seeds)}
    trusted = tuple(url for urls in seeds.values() for url in urls) if survey.trusted else ()
    network_policy, seed_sites = build_network_policy(options.allow_network, trusted), set(map(get_site_key, seeds))
    quota = PageQuota(survey.per_domain, options.max_urls, survey.pages.values_list("url", flat=True))
    pending = dict(survey.pages.filter(state=JobState.QUEUED).order_by("pk").values_list("url", "pk"))

    def is_seed_host(url: str) -> bool:
        return get_site_key(url) in seed_sites

    @sync_to_async
    def save_page(page: PageResult) -> None:
        outcome = {
            "state": JobState.FAILED if page.error_message else JobState.FINISHED,
            "error_message": page.error_message,
        }
        with lease.transaction(done=F("done") + 1, listed=F("listed") + len(page.discovered_urls), attempts=0):
            traits = sum(TRAIT_BITS[trait] for trait in page.traits)
            SurveyPage.objects.filter(pk=pending.pop(page.url)).update(traits=traits, **outcome)
            pending.update(add_pages(survey, page.discovered_urls))

    async def crawl_pages() -> None:
        try:
            async with create_shared_fetcher(
                FetchPolicy(options, network_policy, is_seed_host, is_seed_host)
            ) as fetcher:
                await SurveyCrawler(fetcher, quota, seeds, save_page).run(list(pending))
            await sync_to_async(lease.save)(state=JobState.FINISHED)
        except* LeaseLostError:
            pass  # The survey was stopped, deleted or claimed by another worker.

    consumer.run_with_leases(crawl_pages())
