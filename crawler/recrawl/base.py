"""The earlier crawl that a recrawl reuses."""

from collections.abc import Collection
from typing import Protocol

from msgspec import Struct

from crawler import limits
from crawler.records import PageRole, ResourceType
from crawler.stored_response import StoredResponse

PLANNING_STATUS = "Looking for changes"  # starts Progress.waiting while a recrawl decides what to reuse
DAY = 24 * 3600
MAX_UNCHECKED_SECONDS = limits.MAX_UNCHECKED_DAYS * DAY
MAX_EXTERNAL_SECONDS = limits.MAX_UNCHECKED_EXTERNAL_DAYS * DAY


class BaseUrl(Struct, gc=False):
    """An internal URL of the base crawl."""

    url: str
    is_reusable: bool  # It worked or redirected.
    kind: ResourceType
    role: PageRole
    is_feed: bool
    checked_at: float  # Unix time, no later than the request
    lastmod: str | None  # None if no sitemap listed the URL
    original: str | None  # the page that it is merged into


class CachedUrl(Struct):
    """A URL that worked or redirected in an earlier crawl."""

    response: StoredResponse
    kind: ResourceType
    title: str
    size: int | None
    response_time_ms: int | None
    checked_at: float
    anchor_keys: bytes | None = None  # of an external page that was read in full


class BaseCrawl(Protocol):
    crawl_id: int
    distrusts_validators: bool

    async def list_urls(self) -> list[BaseUrl]: ...

    async def list_sources(self, urls: Collection[str]) -> dict[str, list[str]]:
        """Return the internal URLs that link to each of `urls`."""

    async def load_url(self, url: str) -> CachedUrl | None:
        """Return the stored result of `url`. That of an external URL may come from another crawl of the owner."""
