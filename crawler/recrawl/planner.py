"""Decides, before a recrawl starts, what it may reuse."""

import math
import time
from heapq import nsmallest
from zlib import crc32

from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.records import Document, PageRole, ResourceType
from crawler.recrawl.base import DAY, MAX_UNCHECKED_SECONDS, BaseUrl
from crawler.recrawl.cache import ResponseCache
from crawler.recrawl.change_dates import SiteChanges, parse_latest_time, read_feeds
from crawler.recrawl.cms_apis import fetch_cms_changes
from crawler.recrawl.sampling import SampleFetcher
from crawler.recrawl.tracker import ChangeTracker
from crawler.scope import Scope

_VALIDATOR_SAMPLE_SHARE, _MAX_VALIDATOR_SAMPLE = 0.01, 20
_ROTATION_SHARE = 0.035  # Daily crawls then check every URL within MAX_UNCHECKED_SECONDS.
_MIN_SAMPLED_PAGES = 3
_MIN_DATED_SHARE = 0.5
_MAX_FEEDS = 2
_MIN_INSPECTION_LIMIT = 2000
_MAX_LISTING_SHARE = 0.04  # of all URLs. Up to this share, every listing is requested.


class RecrawlPlanner:
    """`start_page` is the new response of the start page, and `start_document` its parsed form."""

    def __init__(
        self,
        cache: ResponseCache,
        samples: SampleFetcher,
        fetcher: Fetcher,
        scope: Scope,
        start_page: Response,
        start_document: Document,
    ) -> None:
        self._cache, self._samples, self._fetcher, self._scope = cache, samples, fetcher, scope
        self._start_page, self._start_document = start_page, start_document

    async def plan_conditional_requests(self) -> None:
        """Enable conditional requests, unless a sample shows that the validators miss changes."""
        state = self._cache.state
        if state.distrusts_validators:
            return
        await self._samples.compare_response(self._start_page)
        if not self._samples.has_compared_pages:
            pages = [row.url for row in await self._cache.base.list_urls() if self._is_reusable_page(row)]
            count = min(int(len(pages) * _VALIDATOR_SAMPLE_SHARE), _MAX_VALIDATOR_SAMPLE)
            await self._samples.compare_urls(nsmallest(count, pages, key=self._hash_url))
        missed = self._samples.missed_changes
        state.distrusts_validators = any(item.has_other_content for item in missed)
        self._cache.sends_conditional_requests = not missed

    async def plan_incremental_crawl(self, lastmods: dict[str, str]) -> str:
        """Select the URLs to carry over, given the sitemap's `lastmods`. Return why there are none, or ""."""
        rows = {row.url: row for row in await self._cache.base.list_urls()}
        pages = [row for row in rows.values() if row.role is PageRole.CONTENT and row.url != self._scope.root]
        dates = {url: lastmod for url, lastmod in lastmods.items() if parse_latest_time(lastmod) is not None}
        base, needs_dates = self._cache.base, not _are_mostly_dated(pages, dates)
        cms_changes = await fetch_cms_changes(self._fetcher, base, self._start_page, needs_dates=needs_dates)
        dates = cms_changes.dates | dates
        if not _are_mostly_dated(pages, dates):
            return "The site's sitemap gives no date of last change (lastmod) for most pages."
        feeds = nsmallest(_MAX_FEEDS, (row.url for row in rows.values() if row.is_feed and row.is_reusable), key=len)
        feed_changes = await read_feeds(self._fetcher, self._cache, () if cms_changes.is_complete else feeds)
        if not feed_changes.is_complete:
            return "The site has more new comments than its feed lists."

        base_time = max((row.checked_at for row in rows.values()), default=0)
        # An API also lists pages that nothing links to, and that are therefore never in the base crawl.
        entries = [url for url, date in cms_changes.dates.items() if _is_later(date, base_time)]
        new = {
            url
            for url in (*lastmods, *feed_changes.dates, *entries)
            if url not in rows and self._scope.is_internal(url)
        }
        changed = {url for url, row in rows.items() if row.lastmod != lastmods.get(url)}
        for changes in (SiteChanges(lastmods), cms_changes, feed_changes):
            changed |= _find_changed_urls(rows, changes)
        inspected = {
            url
            for url in changed | new
            if (self._is_reusable_page(rows[url]) if url in rows and rows[url].is_reusable else self._is_crawled(url))
        }
        max_inspected = max(_MIN_INSPECTION_LIMIT, len(rows) // 10)
        if len(inspected) > max_inspected:
            return "The sitemap shows too many changes."
        tracker = ChangeTracker(base, self._samples, rows, self._start_document, max_inspected)
        gone = {url for url in changed if rows[url].lastmod is not None and url not in lastmods}
        await tracker.follow_changes(inspected, gone, has_new_entries=bool(new))
        await tracker.check_undated_pages({row.url for row in pages if row.url not in dates})
        await tracker.check_listings(self._select_listings(rows))
        requested = {self._scope.root, *changed, *tracker.requested, *await self._find_failing_stylesheets(rows)}
        # A page such as "Recent changes" has no date.
        requested.update(
            url for url in self._start_document.links if url in rows and rows[url].role is PageRole.UTILITY
        )
        if self._fetcher.options.render:  # The tracker compares unrendered HTML, which may not have a list's entries.
            roles = (PageRole.LISTING, PageRole.PAGINATION) if changed or new else (PageRole.LISTING,)
            requested.update(url for url, row in rows.items() if row.role in roles)
        return await self._carry_urls(rows, requested, base_time)

    async def _carry_urls(self, rows: dict[str, BaseUrl], requested: set[str], base_time: float) -> str:
        """Carry over the `rows` that are not `requested`, unless a sample has changed. Return why not, or ""."""
        oldest_time = time.time() - MAX_UNCHECKED_SECONDS
        carried = [
            row
            for row in rows.values()
            if row.is_reusable
            and row.checked_at > oldest_time
            and row.url not in requested
            and not (row.original in requested and self._is_part_of_original(row, rows))
        ]
        sample = self._select_sample(carried, base_time)
        comparisons = await self._samples.compare_urls(
            [row.url for row in sample if row.role.is_page], lambda comparison: comparison.is_changed
        )
        if stale := next((item for item in comparisons if item.is_changed), None):
            return f"{stale.url} has changed although its date has not, so the template changed or dates are not kept."
        self._cache.carried_urls = {row.url for row in carried}.difference(row.url for row in sample)
        return ""

    def _is_part_of_original(self, row: BaseUrl, rows: dict[str, BaseUrl]) -> bool:
        """The tracker decides on the later pages of a listing. Those of an article are parts of it."""
        is_list_page = row.original == self._scope.root or rows[row.original or row.url].role is PageRole.LISTING
        return row.role is not PageRole.PAGINATION or not is_list_page

    def _select_listings(self, rows: dict[str, BaseUrl]) -> set[str]:
        """Return the listings to request without evidence of a change: all if they are few, else the start page's."""
        listings = {url for url, row in rows.items() if row.role is PageRole.LISTING and url != self._scope.root}
        if len(listings) <= _MAX_LISTING_SHARE * sum(row.is_reusable for row in rows.values()):
            return listings
        return listings.intersection(self._start_document.links)

    async def _find_failing_stylesheets(self, rows: dict[str, BaseUrl]) -> set[str]:
        """Return the stylesheets that refer to a file that did not work. No date shows that they have been fixed."""
        files = [url for url, row in rows.items() if not row.is_reusable and row.kind is not ResourceType.PAGE]
        sources = await self._cache.base.list_sources(files)
        return {url for urls in sources.values() for url in urls if rows[url].kind is ResourceType.STYLESHEET}

    def _select_sample(self, carried: list[BaseUrl], base_time: float) -> list[BaseUrl]:
        """Return the URLs that have gone unchecked for longest, with enough pages among them to judge the dates."""

        def get_priority(row: BaseUrl) -> tuple[float, int]:
            return row.checked_at, self._hash_url(row.url)

        pages = [row for row in carried if row.role is PageRole.CONTENT]
        others = [row for row in carried if row.role is not PageRole.CONTENT]
        page_count = max(_MIN_SAMPLED_PAGES, math.ceil(len(pages) * _ROTATION_SHARE))
        # The other URLs only have to be checked in time, which frequent crawls can share.
        other_count = round(len(others) * min((time.time() - base_time) / DAY, 1) * _ROTATION_SHARE)
        return nsmallest(page_count, pages, key=get_priority) + nsmallest(other_count, others, key=get_priority)

    def _is_reusable_page(self, row: BaseUrl) -> bool:
        return row.is_reusable and row.kind is ResourceType.PAGE and row.role.is_page and row.url != self._scope.root

    def _is_crawled(self, url: str) -> bool:
        """Return whether the crawl will request the new `url`. With a depth limit, only links can tell."""
        return self._fetcher.options.depth is None and self._scope.is_internal(url) and self._scope.should_parse(url)

    def _hash_url(self, url: str) -> int:
        """Each base crawl gives another order."""
        return crc32(url.encode()[::-1], self._cache.base.crawl_id * 2_654_435_761 % 2**32) * 2_654_435_761 % 2**32


def _are_mostly_dated(pages: list[BaseUrl], dates: dict[str, str]) -> bool:
    return sum(row.url in dates for row in pages) >= _MIN_DATED_SHARE * len(pages)


def _find_changed_urls(rows: dict[str, BaseUrl], changes: SiteChanges) -> set[str]:
    """Return the URLs of `rows` that may have changed after their last check."""
    redated = {url for url, date in changes.dates.items() if url in rows and _is_later(date, rows[url].checked_at)}
    return redated | (rows.keys() & changes.changed)


def _is_later(date: str, checked_at: float) -> bool:
    """Return whether `date`, whose seconds are rounded down, may be later than the Unix time `checked_at`."""
    return (changed_at := parse_latest_time(date)) is not None and changed_at + 1 > checked_at
