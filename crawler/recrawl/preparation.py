"""Prepares a recrawl's cache, once the start page is known."""

from collections.abc import Awaitable, Callable

from crawler.document_loader import DocumentLoader
from crawler.exceptions import FetchError
from crawler.http.fetcher import Fetcher
from crawler.records import Document
from crawler.recrawl.base import PLANNING_STATUS
from crawler.recrawl.cache import ResponseCache
from crawler.recrawl.planner import RecrawlPlanner
from crawler.recrawl.sampling import SampleFetcher
from crawler.scope import Scope
from crawler.sitemaps import SitemapEntries
from crawler.url_checker import UrlChecker


async def prepare_cache(
    cache: ResponseCache,
    fetcher: Fetcher,
    loader: DocumentLoader,
    checker: UrlChecker,
    scope: Scope,
    start_document: Document,
    read_sitemaps: Callable[[], Awaitable[SitemapEntries]],
    report_status: Callable[[str], None],
) -> None:
    """Decide what `cache` may reuse, and attach it to `checker`. `report_status` takes a message for the user."""

    def report_progress(compared_count: int, total_count: int) -> None:
        report_status(f"{status}: {compared_count:,} of {total_count:,} URLs compared.")

    status = f"{PLANNING_STATUS} since crawl {cache.base.crawl_id}"

    try:
        start_page = checker.start_page or await fetcher.get(scope.root)  # A resumed crawl has not checked it.
    except FetchError:
        return
    report_status(f"{status}.")
    samples = SampleFetcher(cache, fetcher, loader, checker, report_progress)
    planner = RecrawlPlanner(cache, samples, fetcher, scope, start_page, start_document)
    if fetcher.options.incremental and not cache.state.full_reason:
        cache.state.full_reason = await planner.plan_incremental_crawl((await read_sitemaps()).lastmods)
    await planner.plan_conditional_requests()
    checker.cache = cache
    report_status("")
