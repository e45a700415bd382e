"""Scrolls a rendered page and visits its hash routes, within limits."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from crawler.browser.hash_routes import RouteQueue
from crawler.browser.tab import Tab

MAX_SCROLL_ROUNDS = 10
_SCROLL_TIMEOUT = 20  # seconds per view
_PAGE_TIMEOUT = 90  # seconds for all scrolling and routes
_STEP_TIMEOUT = 2  # seconds to wait for a page that has no pending download and does not become idle


class PageExplorer:
    """Shows more of the page in `tab`. The injected script collects the links of every view."""

    def __init__(self, tab: Tab, page_url: str, has_pending_downloads: Callable[[], bool]) -> None:
        self._tab, self._has_pending_downloads = tab, has_pending_downloads
        self._routes = RouteQueue(tab.fetcher, page_url)
        self._deadline = time.monotonic() + _PAGE_TIMEOUT

    async def scroll_view(self) -> bool:
        """Scroll until no more content loads, or until a limit. Return whether the view may have changed."""
        deadline, round_count = min(self._deadline, time.monotonic() + _SCROLL_TIMEOUT), 0
        while round_count < MAX_SCROLL_ROUNDS and time.monotonic() < deadline:
            if not await self._tab.evaluate_script("window.__sentinelScroll()"):
                break
            round_count += 1
            await self._wait_until_idle()
        return round_count > 0

    async def visit_routes(self) -> None:
        while time.monotonic() < self._deadline:
            links = await self._tab.evaluate_script("window.__sentinelNewRouteLinks()")
            with suppress(msgspec.ValidationError):  # The page has replaced built-in functions.
                for link in msgspec.convert(links, list[tuple[str, str]]):
                    self._routes.add_link(*link)
            if (route := self._routes.pop_route()) is None:
                return
            await self._tab.evaluate_script("route => window.__sentinelOpenRoute(route)", route)
            await self._wait_until_idle()
            await self.scroll_view()

    async def _wait_until_idle(self) -> None:
        idle = asyncio.create_task(self._tab.wait_until_idle())
        try:
            was_downloading = False
            while not (await asyncio.wait([idle], timeout=_STEP_TIMEOUT))[0]:
                is_downloading = self._has_pending_downloads()
                if not (is_downloading or was_downloading) or time.monotonic() > self._deadline:
                    return
                was_downloading = is_downloading
            idle.result()
        finally:
            idle.cancel()
