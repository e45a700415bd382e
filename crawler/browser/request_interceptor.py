"""Serves a rendered page's requests through the crawl's fetcher.

robots.txt and the rate limit therefore apply, and no secret but a saved browser state enters the browser.
"""

import asyncio
from collections import OrderedDict

from playwright.async_api import Request

from crawler import limits
from crawler.actions.evidence import EvidenceType
from crawler.exceptions import FetchError
from crawler.http.cookies import CookieJar
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response, make_fixed_limit
from crawler.urls import HTTP_SCHEMES, get_origin

_CACHED_TYPES = ("script", "stylesheet")
_MAX_CACHE_BYTES = 64 * limits.MEGABYTE
_MAX_CACHE_FILES = 2000
_FETCHER_HEADERS = frozenset(
    {"user-agent", "cookie", "host", "content-length", "accept-encoding", "accept-language", "connection"}
)
_PUBLIC_HEADERS = frozenset({"accept", "content-type", "origin", "referer"})


class RequestInterceptor:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._cache: OrderedDict[str, asyncio.Task[Response | None]] = OrderedDict()
        self._sizes: dict[str, int] = {}

    def close(self) -> None:
        for download in self._cache.values():
            download.cancel()

    async def get_response(self, request: Request, cookies: CookieJar | None) -> Response | None:
        """Return the response to `request`, or None if it is disallowed or fails.

        Scripts and stylesheets are cached.
        """
        if request.resource_type not in _CACHED_TYPES:
            return await self._download(request, cookies)
        url = request.url
        if url not in self._cache:
            self._cache[url] = asyncio.create_task(self._download(request, cookies))
        self._cache.move_to_end(url)
        response = await asyncio.shield(self._cache[url])
        if url in self._cache:
            self._sizes[url] = len(response.body) if response else 0
        while len(self._cache) > _MAX_CACHE_FILES or sum(self._sizes.values()) > _MAX_CACHE_BYTES:
            self._sizes.pop(self._cache.popitem(last=False)[0], None)
        return response

    async def _download(self, request: Request, cookies: CookieJar | None) -> Response | None:
        url, method, data = request.url, request.method, request.post_data_buffer
        headers = {name: value for name, value in request.headers.items() if name not in _FETCHER_HEADERS}
        credentials = self._fetcher.client.credentials
        if self._fetcher.options.browser_state and credentials and not credentials.covers_url(url):
            # A script can put a saved token in Authorization or in a header of any other name.
            headers = {name: value for name, value in headers.items() if name in _PUBLIC_HEADERS}
        for _ in range(limits.REDIRECTS):
            try:
                await self._check_url(url)
                response = await self._fetcher.send(
                    method, url, make_fixed_limit(limits.BODY_BYTES), data=data, headers=headers, cookies=cookies
                )
            except FetchError:
                return None
            if not (target := response.get_redirect_target()) or not target.startswith(HTTP_SCHEMES):
                return response if response.complete or method == "HEAD" else None
            if get_origin(target) != get_origin(url):
                # The browser does not see this redirect, so it cannot enforce the same-origin policy.
                if request.resource_type not in _CACHED_TYPES and "Access-Control-Allow-Origin" not in response.headers:
                    return None
                headers = {}
            url, method, data = target.partition("#")[0], "GET", None
        return None

    async def _check_url(self, url: str) -> None:
        # Pages read their content from other hosts' APIs with a token, and no credentials go there.
        is_internal = self._fetcher.is_internal(url)
        await self._fetcher.check_url(url, EvidenceType.ADMIN_AREA if is_internal else EvidenceType.ACTION)
