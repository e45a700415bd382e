"""The previous crawl of a recheck: decides which new results replace stored ones, and collects them."""

from array import array
from collections.abc import Iterable
from dataclasses import replace

import msgspec
from django.conf import settings

from crawler import limits
from crawler.browser.installation import BrowserInstallation
from crawler.records import (
    DEFERRED_SKIP_REASONS,
    Batch,
    FetchResult,
    LinksRecord,
    Progress,
    ResumeState,
    SkipReason,
    UrlRecord,
    Verdict,
)
from crawler.urls import is_http_url
from sentinel.crawls.follow_up import build_follow_up_config, run_follow_up
from sentinel.crawls.models import Crawl, make_url_id
from sentinel.crawls.store import bulk
from sentinel.crawls.store.batches import load_saved_frontier
from sentinel.crawls.store.listings import Transaction
from sentinel.crawls.store.updates import refresh_after_update, replace_results
from sentinel.repairs.models import LinkLocations

_MAX_NEW_URLS = 10_000  # The results are held in memory, so that one transaction can write them.
_NOT_REQUESTED = FetchResult(
    Verdict.SKIPPED, "It was discovered by a recheck. The next crawl will check it.", SkipReason.STOPPED
)


class RecheckUpdate:
    """Implements `crawler.resume.PreviousCrawl`."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self.saved_frontier = load_saved_frontier(crawl)
        for record in self.saved_frontier.urls:
            if record.result.verdict is Verdict.PENDING:  # Imported. The engine would request all of them.
                record.result = _NOT_REQUESTED
        self.inconclusive: set[int] = set()  # no conclusive response, so left unchanged
        self.new_links: dict[int, LinksRecord] = {}  # by source
        self._new_records: dict[int, UrlRecord] = {}
        self._max_urls = min(crawl.public_options.max_urls, len(self.saved_frontier.urls) + _MAX_NEW_URLS)

    def request_urls(self, index_batches: Iterable[Iterable[int]]) -> None:
        """Request the URLs of `index_batches`, their redirect targets and the new URLs that they lead to.

        Each batch is read after the results of the earlier ones have been collected. Raise CrawlStartError if the
        start page fails.
        """
        crawl, records = self._crawl, self.saved_frontier.urls
        options = replace(crawl.public_options, max_urls=self._max_urls)
        # The login is erased, and an anonymous client gets other content.
        config = build_follow_up_config(crawl, options, external_only=crawl.signed_in)
        config.previous, config.browser = self, BrowserInstallation(settings.CHROMIUM, settings.ASSETS)
        config.seeds = (
            [url for index in indexes if is_http_url(url := records[index].url)] for indexes in index_batches
        )
        run_follow_up(crawl, config, self._collect_batch)

    def accept_result(self, url_index: int, result: FetchResult) -> bool:
        """Reject an inconclusive `result`, which must not remove a page's links, nor a broken link from the list."""
        records = self.saved_frontier.urls
        if url_index >= len(records) or records[url_index].result.cause in DEFERRED_SKIP_REASONS:
            return True
        if _is_inconclusive(result, records[url_index].result.verdict):
            self.inconclusive.add(url_index)
            return False
        return True

    def get_indexes(self, urls: Iterable[str]) -> list[int]:
        """Return the indexes of those of `urls` that the crawl has seen."""
        url_set = set(urls)
        return [record.url_index for record in self.saved_frontier.urls if record.url in url_set]

    def get_result(self, index: int) -> FetchResult:
        return (self._new_records.get(index) or self.saved_frontier.urls[index]).result

    def get_final_index(self, index: int) -> int:
        """Return the end of the redirects from `index`, according to the new responses."""
        for _ in range(limits.REDIRECTS + 1):
            if self.get_result(index).location and index in self.new_links:
                index = array("I", self.new_links[index].targets)[0]
        return index

    def save(self, transaction: Transaction) -> None:
        batch = Batch(
            list(self._new_records.values()), list(self.new_links.values()), [], Progress(), ResumeState(), {}
        )
        with transaction():
            replace_results(self._crawl, batch)
            for ids in bulk.iter_batches((make_url_id(self._crawl.pk, index) for index in self._new_records), 500):
                LinkLocations.objects.filter(pk__in=ids).delete()
        refresh_after_update(self._crawl, transaction)

    def _collect_batch(self, batch: Batch) -> None:
        for record in batch.urls:
            if record.result.cause is SkipReason.MAX_URLS and self._max_urls < self._crawl.public_options.max_urls:
                record = msgspec.structs.replace(record, result=_NOT_REQUESTED)
            if record.result.verdict is not Verdict.PENDING:
                self._new_records[record.url_index] = record
        self.new_links.update((record.source, record) for record in batch.links)


def _is_inconclusive(result: FetchResult, previous_verdict: Verdict) -> bool:
    if result.verdict is not Verdict.BROKEN:
        return result.verdict in (Verdict.UNSURE, Verdict.SKIPPED)
    if previous_verdict is Verdict.REDIRECT:
        return result.status is None or result.status >= 500
    return previous_verdict is Verdict.OK and result.status not in (404, 410)
