"""Requests URLs before a recrawl starts, and compares them with the base crawl."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

from crawler.document_loader import DocumentLoader, is_html
from crawler.exceptions import FetchError
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.records import Document, LinkFlags, ResourceType
from crawler.recrawl.cache import ResponseCache
from crawler.recrawl.validators import has_same_validators, restore_response
from crawler.serialization import unpack_text
from crawler.similarity import PageSample, compute_similarity
from crawler.url_checker import UrlChecker

# Headers that decide a result, and that a 304 may omit.
_COMPARED_HEADERS = ("content-type", "x-robots-tag", "refresh", "link", "strict-transport-security", "x-frame-options")
_COMPARED_HEADER_NAMES = ("content-security-policy", "content-encoding", "x-content-type-options", "referrer-policy")


@dataclass
class Comparison:
    """How a page differs from its stored version."""

    url: str
    is_new: bool = False  # It works, and the base crawl has no response for it.
    was_missing: bool = False  # The base crawl has no response for it.
    has_other_status: bool = False
    has_other_content: bool = False  # apart from numbers, which may change with each request
    has_other_text: bool = False
    has_other_headers: bool = False
    has_other_title: bool = False
    links: list[str] = field(default_factory=list)  # of both versions if they differ, the stored one's first
    changed_links: set[str] = field(default_factory=set)  # added or removed
    # Hashes of the stored text at each edit. Empty if an excerpt could show a change that its text does not reveal.
    edited_passages: set[int] = field(default_factory=set)

    @property
    def is_changed(self) -> bool:
        return self.has_other_status or self.has_other_content or self.has_other_headers


class SampleFetcher:
    """Leaves each response in the cache, so that a sample costs no additional request."""

    def __init__(
        self,
        cache: ResponseCache,
        fetcher: Fetcher,
        loader: DocumentLoader,
        checker: UrlChecker,
        report_progress: Callable[[int, int], None],
    ) -> None:
        self._cache, self._fetcher, self._loader, self._checker = cache, fetcher, loader, checker
        self._report_progress, self._request_count, self._total_count = report_progress, 0, 0
        self.has_compared_pages = False
        self.missed_changes: list[Comparison] = []  # which a conditional request would not have shown

    async def _fetch_page(self, url: str) -> Response | None:
        """Return None after an error, which the crawl reports if it reaches `url`."""
        if (start_page := self._checker.start_page) and start_page.url == url:
            return start_page
        with suppress(FetchError):
            await self._fetcher.check_url(url)
            response = await self._checker.send_request(url, ResourceType.PAGE)
            self._request_count += 1
            self._report_progress(self._request_count, self._total_count)
            # A denial may mean that the session has expired, and a server error may have passed by then.
            if response.status < 300 or response.status in (301, 308, 404, 410):
                self._cache.add_prefetched(response)
            return response
        return None

    async def compare_urls(
        self, urls: Collection[str], should_stop: Callable[[Comparison], bool] = lambda comparison: False
    ) -> list[Comparison]:
        """Request and compare `urls`, until `should_stop` accepts a comparison."""
        self._total_count += len(urls)
        comparisons: list[Comparison] = []
        remaining_urls, has_stopped = iter(urls), False

        async def compare_remaining() -> None:
            nonlocal has_stopped
            while not has_stopped and (url := next(remaining_urls, None)):
                if response := await self._fetch_page(url):
                    self.has_compared_pages = True
                    comparisons.append(comparison := await self.compare_response(response))
                    has_stopped = has_stopped or should_stop(comparison)

        concurrency = self._fetcher.get_concurrency()
        tasks = [asyncio.create_task(compare_remaining()) for _ in range(concurrency)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        return comparisons

    async def compare_response(self, response: Response) -> Comparison:
        comparison = Comparison(response.url)
        if (cached := await self._cache.base.load_url(response.url)) is None:
            comparison.was_missing, comparison.is_new = True, response.succeeded
            comparison.links = (await self._parse_page(response)).links
            comparison.changed_links = set(comparison.links)
            return comparison
        stored = restore_response(cached)
        comparison.has_other_status = response.status != stored.status
        if comparison.has_other_status or not stored.complete:
            return comparison
        comparison.has_other_headers = _get_policy_headers(response) != _get_policy_headers(stored)
        if response.body != stored.body:
            self._compare_documents(comparison, await self._parse_page(stored), await self._parse_page(response))
        if comparison.is_changed and has_same_validators(cached.response, response):
            self.missed_changes.append(comparison)
        return comparison

    async def has_stored_passage(self, url: str, passages: set[int]) -> bool:
        """Return whether the stored version of `url` has one of the `edited_passages` of a comparison."""
        cached = await self._cache.base.load_url(url)
        return cached is None or not passages.isdisjoint(
            _hash_passages(await self._parse_page(restore_response(cached)))
        )

    async def _parse_page(self, response: Response) -> Document:
        document = await self._loader.parse_prefix(response) if response.succeeded and is_html(response) else None
        return document or Document()

    def _compare_documents(self, comparison: Comparison, old: Document, new: Document) -> None:
        """Ignore what changes with each request: timestamps, nonces, and the action links that carry them."""
        find_evidence, url = self._fetcher.actions.find_evidence, comparison.url
        comparison.changed_links = {link for link in set(old.links) ^ set(new.links) if find_evidence(link) is None}
        comparison.has_other_title = (old.title, old.heading) != (new.title, new.heading)
        comparison.has_other_text = old.digest != new.digest
        comparison.has_other_content = (
            comparison.has_other_title
            or bool(comparison.changed_links)
            or (old.canonical, old.noindex, old.description) != (new.canonical, new.noindex, new.description)
            or compute_similarity(PageSample(url, old), PageSample(url, new)) < 1
        )
        comparison.links = list(dict.fromkeys(old.links + new.links))
        embeds = (link for link, flags in zip(new.links, new.link_flags, strict=True) if flags & LinkFlags.EMBED)
        if comparison.changed_links.isdisjoint([*old.links, *embeds]):
            comparison.edited_passages = _find_edited_passages(old, new)


def _hash_passages(document: Document) -> list[int]:
    """Return the hash of each three consecutive words of `document`."""
    words = unpack_text(document.text).split()
    return list(map(hash, zip(words, words[1:], words[2:], strict=False)))


def _find_edited_passages(old: Document, new: Document) -> set[int]:
    """Return the passages of `old` that `new` lacks, with the two before each, which end where text was inserted."""
    old_passages, new_passages = _hash_passages(old), set(_hash_passages(new))
    indexes = (index for index, passage in enumerate(old_passages) if passage not in new_passages)
    return {passage for index in indexes for passage in old_passages[max(index - 2, 0) : index + 1]}


def _get_policy_headers(response: Response) -> tuple[object, ...]:
    values = (response.headers.get_list(name) for name in _COMPARED_HEADERS)
    return (*values, *(name in response.headers for name in _COMPARED_HEADER_NAMES))
