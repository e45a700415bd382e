"""Follows links across sites, breadth first, up to a per-domain and a total page limit."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from crawler import limits
from crawler.document_loader import DocumentLoader, is_html
from crawler.exceptions import FetchError, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.parsing.pool import ParserPool
from crawler.parsing.protocol import ParseOptions
from crawler.records import LinkFlags, ResourceType
from crawler.resource_types import HTML_TYPES, detect_kind_from_url
from crawler.robots import get_product_token
from crawler.survey.page_features import detect_page_features, get_url_domain
from crawler.survey.reachability import find_reachable_url
from crawler.urls import is_http_url

_DOMAIN_CONCURRENCY = 32


@dataclass
class PageResult:
    url: str
    traits: set[str] = field(default_factory=set)
    error_message: str = ""  # why the page was not parsed
    discovered_urls: list[str] = field(default_factory=list)  # the pages that it added to the survey


def is_possible_page(url: str) -> bool:
    return len(url) <= limits.URL_LENGTH and is_http_url(url) and detect_kind_from_url(url) in (None, ResourceType.PAGE)


class PageQuota:
    """Tracks the survey's pages against the per-domain and total limits."""

    def __init__(self, per_domain: int, max_total: int, known: Iterable[str] = ()) -> None:
        self.known = set(known)
        self._per_domain, self._remaining = per_domain, max_total - len(self.known)
        self._counts = Counter(map(get_url_domain, self.known))

    def try_add(self, url: str) -> bool:
        if url in self.known or self._remaining <= 0 or self._counts[get_url_domain(url)] >= self._per_domain:
            return False
        self.known.add(url)
        self._counts[get_url_domain(url)] += 1
        self._remaining -= 1
        return True


class SurveyCrawler:
    """Crawls a survey. `seeds` maps the most likely URL of each input to all of its candidate URLs."""

    def __init__(
        self,
        fetcher: Fetcher,
        quota: PageQuota,
        seeds: dict[str, list[str]],
        save: Callable[[PageResult], Awaitable[None]],
    ) -> None:
        self._fetcher, self._quota, self._seeds, self._save = fetcher, quota, seeds, save
        self._queues: defaultdict[str, deque[str]] = defaultdict(deque)
        for urls in seeds.values():
            for url in urls:
                fetcher.actions.allow_url(url)
        self._semaphore = asyncio.Semaphore(_DOMAIN_CONCURRENCY)

    async def run(self, pending_urls: Iterable[str]) -> None:
        parse_options = ParseOptions(robot_name=get_product_token(self._fetcher.options.user_agent))
        async with ParserPool(parse_options) as parser_pool, asyncio.TaskGroup() as self._tasks:
            self._loader = DocumentLoader(self._fetcher, parser_pool)
            self._enqueue_urls(pending_urls)

    def _enqueue_urls(self, urls: Iterable[str]) -> None:
        for url in urls:
            if (domain := get_url_domain(url)) not in self._queues:
                self._tasks.create_task(self._crawl_domain(domain))
            self._queues[domain].append(url)

    async def _crawl_domain(self, domain: str) -> None:
        async with self._semaphore:
            while self._queues[domain]:
                url = self._queues[domain].popleft()
                try:
                    result = await self._visit_url(url)
                except (FetchError, LimitExceededError) as error:
                    result = PageResult(url, error_message=str(error))
                await self._save(result)
                self._enqueue_urls(result.discovered_urls)
            del self._queues[domain]

    async def _visit_url(self, url: str) -> PageResult:
        current_url = await find_reachable_url(self._fetcher, self._seeds.get(url, [url]))
        for _ in range(limits.REDIRECTS):
            response = await self._fetcher.send("GET", current_url, _get_body_limit)
            if not is_possible_page(current_url := (response.get_redirect_target() or "").partition("#")[0]):
                return await self._parse_response(url, response)
            if current_url in self._quota.known or get_url_domain(current_url) != get_url_domain(url):
                return PageResult(
                    url,
                    error_message=f"It redirects to {current_url}.",
                    discovered_urls=self._add_to_quota([current_url]),
                )
            self._quota.known.add(current_url)  # The same page, so it does not count against the quota.
            await self._fetcher.check_url(current_url)
        raise LimitExceededError("Too many redirects.")

    async def _parse_response(self, url: str, response: Response) -> PageResult:
        if not response.succeeded:
            raise LimitExceededError(f"The server responded with status {response.status}.")
        if not is_html(response):
            raise LimitExceededError("The response is not a web page.")
        document = await self._loader.load_document(response)
        self._fetcher.actions.add_marks(document.action_marks)
        links = zip(document.links, document.link_flags, strict=True)
        followed = LinkFlags.CONTENT | LinkFlags.NAVIGATION | LinkFlags.REFRESH
        targets = (link for link, flags in links if flags & followed and not flags & LinkFlags.NOFOLLOW)
        return PageResult(
            url, detect_page_features(response.url, document), discovered_urls=self._add_to_quota(targets)
        )

    def _add_to_quota(self, urls: Iterable[str]) -> list[str]:
        pages = (url for url in urls if url not in self._quota.known and is_possible_page(url))
        return [url for url in pages if not self._fetcher.actions.find_evidence(url) and self._quota.try_add(url)]


def _get_body_limit(status: int, media_type: str) -> int:
    return limits.BODY_BYTES if status < 300 and media_type in (*HTML_TYPES, "") else 0
