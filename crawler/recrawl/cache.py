"""Answers a recrawl's requests from the base crawl, where that is known to be current."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import zstandard
from msgspec.structs import replace

from crawler.classification import classify_response
from crawler.http.response import Response
from crawler.records import Document, FetchResult, RecrawlState, ResourceType, ResponseRecord
from crawler.recrawl.base import MAX_EXTERNAL_SECONDS, BaseCrawl, CachedUrl
from crawler.recrawl.validators import apply_not_modified, build_conditional_headers, restore_response
from crawler.serialization import pack_text

# Sends the request with these further headers. Raises FetchError.
SendRequest = Callable[[dict[str, str]], Awaitable[Response]]


class CacheResult(NamedTuple):
    response: Response
    carried_from: CachedUrl | None = None  # set if no request was sent


class ResponseCache:
    """The engine treats a reused response like a new one, which keeps a recrawl's results equal to a first crawl's."""

    def __init__(self, base: BaseCrawl, state: RecrawlState, *, reuses_external: bool) -> None:
        self.base, self.state = base, state
        self.carried_urls: set[str] = set()
        self.sends_conditional_requests = False  # until a sample has confirmed the validators
        self._reuses_external = reuses_external
        self._prefetched: dict[str, Response] = {}

    def add_prefetched(self, response: Response) -> None:
        """Keep `response` until the crawl reaches its URL."""
        self._prefetched[response.url] = replace(response, body=pack_text(response.body))

    async def get_response(self, url: str, send_request: SendRequest) -> CacheResult:
        """Return the response for the internal `url`. Raise FetchError."""
        if response := self._prefetched.pop(url, None):
            return CacheResult(replace(response, body=zstandard.decompress(response.body)))
        is_carried = url in self.carried_urls
        cached = await self.base.load_url(url) if is_carried or self.sends_conditional_requests else None
        if cached is None:
            return CacheResult(await send_request({}))
        has_body = bool(cached.response.packed_body)
        # Only the prefix of a page outside the scope was read, and that is not stored.
        if is_carried and (has_body or cached.kind is not ResourceType.PAGE or cached.response.status >= 300):
            self.state.carried_count += 1
            return CacheResult(restore_response(cached), cached)
        headers = build_conditional_headers(cached.response) if has_body and self.sends_conditional_requests else {}
        response = await send_request(headers)
        if not headers or response.status != 304:
            return CacheResult(response)
        if (current := apply_not_modified(cached, response)) is None:
            return CacheResult(await send_request({}))
        self.state.unmodified_count += 1
        return CacheResult(current)

    async def get_external_result(self, url: str, *, needs_anchors: bool) -> FetchResult | None:
        """Return a recent successful check of the external `url`, if the crawl may reuse one."""
        cached = await self.base.load_url(url) if self._reuses_external else None
        if cached is None or time.time() - cached.checked_at > MAX_EXTERNAL_SECONDS:
            return None
        result = classify_response(restore_response(cached), is_internal=False)
        if cached.response.status < 300:
            result.kind, result.title = cached.kind, cached.title
            if needs_anchors and cached.kind is ResourceType.PAGE:
                if cached.anchor_keys is None:
                    return None
                result.document = Document(anchor_keys=cached.anchor_keys)
        result.response, result.checked_at = ResponseRecord(cached.response.packed_headers), cached.checked_at
        self.state.carried_count += 1
        return result
