"""Distinguishes a broken link from a network outage by probing a URL that has responded before."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from crawler.exceptions import NetworkUnavailableError
from crawler.urls import get_origin

OUTAGE_TIMEOUT = 30 * 60
_MAX_PROBE_DELAY = 15.0


class OutageDetector:
    """Detects nothing until `watch_site` is called. `is_site_reachable` takes the URL to probe."""

    def __init__(self, is_site_reachable: Callable[[str], Awaitable[bool]]) -> None:
        self._is_site_reachable = is_site_reachable
        self._sites: dict[str, _WatchedSite] = {}  # by origin

    @property
    def is_waiting(self) -> bool:
        return any(site.is_waiting for site in self._sites.values())

    def watch_site(self, site_url: str) -> None:
        """From now on, a request that fails while `site_url` is also unreachable waits and is retried."""
        self._sites[get_origin(site_url)] = _WatchedSite(partial(self._is_site_reachable, site_url))

    async def wait_if_outage(self, url: str, requested_at: float) -> bool:
        """Wait until any outage ends, and return whether the failed request sent at `requested_at` overlapped one.

        If the origin of `url` is not watched, the first watched site shows whether the network is down.
        """
        site = self._sites.get(get_origin(url)) or next(iter(self._sites.values()), None)
        return site is not None and await site.wait_if_outage(requested_at)


class _WatchedSite:
    def __init__(self, is_reachable: Callable[[], Awaitable[bool]]) -> None:
        self.is_waiting = False
        self._is_reachable = is_reachable
        self._last_response_at = self._outage_ended_at = float("-inf")
        self._probe_lock = asyncio.Lock()

    async def wait_if_outage(self, requested_at: float) -> bool:
        failed_at = time.monotonic()
        async with self._probe_lock:
            if self._last_response_at < failed_at and self._outage_ended_at < requested_at:
                await self._wait_for_site()
        return self._outage_ended_at >= requested_at

    async def _wait_for_site(self) -> None:
        started_at, delay = time.monotonic(), 0.5
        while not await self._is_reachable():
            self.is_waiting = True
            if time.monotonic() - started_at > OUTAGE_TIMEOUT:
                raise NetworkUnavailableError(f"The site has been unreachable for {OUTAGE_TIMEOUT // 60} minutes.")
            await asyncio.sleep(delay)
            delay = min(delay * 1.5, _MAX_PROBE_DELAY)
        self._last_response_at = time.monotonic()
        if self.is_waiting:
            self.is_waiting, self._outage_ended_at = False, self._last_response_at
