"""Sends requests subject to robots.txt and per-host rate limits, with retries."""

import asyncio
import time
from collections.abc import AsyncIterator, Container, Mapping
from contextlib import asynccontextmanager
from typing import Self

from crawler import limits
from crawler.actions.evidence import EvidenceType
from crawler.actions.policy import ActionPolicy
from crawler.auth.credentials import Credentials
from crawler.coverage import GapCause
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.client import HttpClient
from crawler.http.cookies import CookieJar
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.navigator import Navigator
from crawler.http.outage_detector import OutageDetector
from crawler.http.rate_limits import BandwidthLimiter, HostRateLimiter, SlotReserver, get_rate_limit_key
from crawler.http.response import BodyLimitPolicy, Response, make_fixed_limit
from crawler.http.retry_policy import (
    MAX_RETRY_AFTER,
    MAX_SITE_RETRY_AFTER,
    NO_RESPONSE_CODES,
    OVERLOAD_STATUSES,
    get_retry_delay,
    has_long_retry_after,
    is_possible_outage,
)
from crawler.http.robots_cache import RobotsCache
from crawler.http.robots_policy import check_robots_entry, check_robots_redirect_error
from crawler.observations import Observation
from crawler.records import CrawlControl, HostStats
from crawler.urls import HTTP_SCHEMES, get_host_and_port, get_origin

EXTERNAL_SKIP_REASON = "The URL is external, and external links are not checked."
EXTERNAL_CONCURRENCY = 2
_EXTERNAL_RATE, _MAX_EXTERNAL_RATE = 1.0, 10.0


class Fetcher:
    """Fetches URLs for one job under `policy`. Use it as an async context manager, which closes its connections.

    `reserve_slot` shares the rate limits with other processes, and `bandwidth` shares a limiter with other fetchers.
    """

    def __init__(
        self, policy: FetchPolicy, reserve_slot: SlotReserver | None = None, bandwidth: BandwidthLimiter | None = None
    ) -> None:
        options = policy.options
        self.policy, self.options, self.is_internal = policy, options, policy.is_internal
        self.rate = options.rate
        self.actions = ActionPolicy(options, policy.is_internal if options.signed_in else lambda url: False)
        self.client = HttpClient(
            policy.network_policy,
            user_agent=options.user_agent,
            language=options.language,
            timeout=options.timeout,
            accepts_any_certificate=policy.accepts_any_certificate,
            credentials=Credentials(options) if options.signed_in else None,
            check_certificate_url=self._check_host,
        )
        self.navigator = Navigator(self.client.cookies, self._request_hop)
        self.robots = RobotsCache(self._download_robots, options.user_agent, policy.is_internal)
        self.outage_detector = OutageDetector(self._is_site_reachable)
        self.coverage_gaps: set[GapCause] = set()  # Add a cause to report a gap without ending the crawl.
        self.observations: list[Observation] = []  # Each checkpoint of a crawl removes and saves them.
        self._reserve_slot = reserve_slot
        self.bandwidth = bandwidth or BandwidthLimiter(reserve_slot)
        self._counted_bytes = 0
        self._max_concurrency: int | None = None
        self._limiters: dict[str, HostRateLimiter] = {}
        self._limiters_by_origin: dict[str, HostRateLimiter] = {}
        self._active_limiters: set[HostRateLimiter] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self.client.aclose()

    def get_concurrency(self) -> int:
        """Return the number of requests that may be in flight to the crawled site."""
        concurrency = self.options.get_concurrency(self.rate)
        return min(concurrency, self._max_concurrency or concurrency)

    def apply_control(self, control: CrawlControl) -> None:
        self._max_concurrency = control.max_concurrency
        rate = self.options.rate if control.rate is None else control.rate
        if rate != self.rate:
            self.rate = rate
            for limiter in self._limiters.values():
                limiter.reschedule()
        self.bandwidth.bytes_per_second = control.bytes_per_second
        self.policy.network_policy.blocked_hosts = control.blocked_hosts

    def pop_host_stats(self) -> dict[str, HostStats]:
        """Return the request count, error count and time per host since the last call."""
        stats = {}
        while self._active_limiters:
            limiter = self._active_limiters.pop()
            stats[limiter.key], limiter.stats = limiter.stats, HostStats()
        return stats

    async def get(
        self,
        url: str,
        limit: int = limits.BODY_BYTES,
        *,
        obey_robots: bool = True,
        cookies: CookieJar | None = None,
        known_urls: Container[str] = (),
    ) -> Response:
        """GET `url`, following redirects and checking each hop. Read at most `limit` bytes. Raise FetchError.

        `cookies` defaults to a new visitor's jar. A redirect to one of `known_urls` is returned, not followed.
        """
        cookies = cookies or self.navigator.select_cookies(url)
        for _ in range(limits.REDIRECTS + 1):
            if obey_robots:
                await self.check_url(url)
            else:
                self.actions.check_url(url, EvidenceType.ACTION)
            response = await self.send("GET", url, make_fixed_limit(limit), cookies=cookies)
            target = response.get_redirect_target()
            if not target or not target.startswith(HTTP_SCHEMES) or target in known_urls:
                self.navigator.detect_session_urls(response)
                return response
            url = target.partition("#")[0]
        raise FetchError(FetchErrorCode.REDIRECT_LOOP, f"The redirect chain is longer than {limits.REDIRECTS} hops.")

    async def visit_url(self, url: str, body_limit: BodyLimitPolicy, headers: Mapping[str, str] | None) -> Response:
        """GET `url` as a new visitor. Call `check_url` first. Raise FetchError."""
        return await self.navigator.visit_url(
            url, lambda hop_url, cookies: self.send("GET", hop_url, body_limit, headers=headers, cookies=cookies)
        )

    async def _request_hop(self, url: str, cookies: CookieJar) -> Response:
        await self.check_url(url)
        return await self.send("GET", url, make_fixed_limit(0), cookies=cookies)

    async def check_url(self, url: str, min_evidence: EvidenceType = EvidenceType.ADMIN_AREA) -> None:
        """Raise FetchError if `url` is disallowed, or if the last robots.txt request to its host failed.

        Evidence of an action below `min_evidence` is ignored.
        """
        self._check_link(url, min_evidence)
        check_robots_entry(await self.robots.get_entry(url), url, self.policy)

    def get_cached_error(self, url: str) -> FetchError | None:
        """Return the error that `check_url` would raise for `url`, if it is known without a request."""
        try:
            self._check_link(url)
            if entry := self.robots.get_cached_entry(url):
                check_robots_entry(entry, url, self.policy)
        except FetchError as error:
            return error
        return None

    def _check_link(self, url: str, min_evidence: EvidenceType = EvidenceType.ADMIN_AREA) -> None:
        self._check_host(url)
        if pattern := self.policy.find_exclude_pattern(url):
            raise FetchError(FetchErrorCode.OUT_OF_SCOPE, f"The URL matches the exclude pattern {pattern}")
        self.actions.check_url(url, min_evidence)

    async def send(
        self,
        method: str,
        url: str,
        body_limit: BodyLimitPolicy,
        *,
        data: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        retry: bool = True,
        cookies: CookieJar | None = None,
    ) -> Response:
        """Send a rate-limited request, and retry transient errors if `retry` is set.

        `cookies` defaults to the jar that all requests share. Call `check_url` first. Raise FetchError.
        """
        is_internal = self._check_host(url)
        retry_count = 0
        while True:
            requested_at = time.monotonic()
            try:
                response = await self._send_once(method, url, body_limit, data, headers, cookies)
            except FetchError as error:
                if error.code in NO_RESPONSE_CODES and await self.outage_detector.wait_if_outage(url, requested_at):
                    continue
                if not retry or (delay := get_retry_delay(error, retry_count)) is None:
                    raise
            else:
                if response.status < 400 or not retry:
                    return response
                if (delay := get_retry_delay(response, retry_count)) is None:
                    is_suspect = is_internal and is_possible_outage(response, signed_in=self.options.signed_in)
                    if is_suspect and await self.outage_detector.wait_if_outage(url, requested_at):
                        continue
                    return response
            await asyncio.sleep(delay)
            retry_count += 1

    @asynccontextmanager
    async def acquire_slot(self, url: str) -> AsyncIterator[None]:
        """Hold a rate-limit slot at the host of `url`, for a request that another client sends."""
        limiter = await self._acquire_limiter(url)
        try:
            yield
        finally:
            limiter.release()

    def get_rate_limiter(self, url: str) -> HostRateLimiter:
        url_origin = get_origin(url)
        if (limiter := self._limiters_by_origin.get(url_origin)) is None:
            key = get_rate_limit_key(url)
            if key not in self._limiters:
                self._limiters[key] = HostRateLimiter(key, EXTERNAL_CONCURRENCY, self._reserve_slot)
            limiter = self._limiters_by_origin[url_origin] = self._limiters[key]
        return limiter

    async def _is_site_reachable(self, site_url: str) -> bool:
        for method in ("HEAD", "GET"):
            try:
                response = await self._send_once(method, site_url, make_fixed_limit(0), None, None)
            except FetchError as error:
                if error.code not in NO_RESPONSE_CODES:
                    return True
                continue
            if not is_possible_outage(response, signed_in=self.options.signed_in):
                return True
            if retry_after := response.get_retry_after():
                self.get_rate_limiter(site_url).pause_for(min(retry_after, MAX_SITE_RETRY_AFTER))
                break
        return False

    def _check_host(self, url: str) -> bool:
        is_internal = self.is_internal(url)
        if not is_internal and not self.options.external:
            raise FetchError(FetchErrorCode.OUT_OF_SCOPE, EXTERNAL_SKIP_REASON)
        self.policy.network_policy.check_host(*get_host_and_port(url))
        return is_internal

    async def _acquire_limiter(self, url: str) -> HostRateLimiter:
        limiter, is_internal = self.get_rate_limiter(url), self.is_internal(url)
        if is_internal:
            limiter.concurrency = self.get_concurrency()
        elif limiter.get_remaining_pause() > MAX_RETRY_AFTER:
            raise FetchError(FetchErrorCode.BUSY, "The site sent a Retry-After of more than a minute.")
        await limiter.acquire(lambda: self._get_interval(url, is_internal))
        return limiter

    def _get_interval(self, url: str, is_internal: bool) -> float:
        rate = self.rate
        if not is_internal:
            rate = min(filter(None, (self.options.rate or _EXTERNAL_RATE, rate, _MAX_EXTERNAL_RATE)))
        return max(1 / rate if rate else 0.0, self.robots.get_cached_delay(url))

    async def _send_once(
        self,
        method: str,
        url: str,
        body_limit: BodyLimitPolicy,
        data: bytes | None,
        headers: Mapping[str, str] | None,
        cookies: CookieJar | None = None,
    ) -> Response:
        await self.bandwidth.wait_for_capacity()
        limiter = await self._acquire_limiter(url)
        try:
            self.actions.check_marks(url)
        except FetchError:
            limiter.release()
            raise
        requested_at, was_sent, failed = time.monotonic(), True, False
        try:
            response = await self.client.request(method, url, body_limit, data=data, headers=headers, cookies=cookies)
            failed = response.status >= 500 or response.status == 429
        except FetchError as error:  # The network policy is not the host's fault, and neither is a cancellation.
            was_sent = failed = error.code is not FetchErrorCode.NETWORK_POLICY
            raise
        finally:
            limiter.release()
            self.bandwidth.count_bytes(self.client.downloaded - self._counted_bytes)
            self._counted_bytes = self.client.downloaded
            if was_sent:
                self._active_limiters.add(limiter)
                limiter.stats.requests += 1
                limiter.stats.errors += failed
                limiter.stats.seconds += time.monotonic() - requested_at
        if response.status in OVERLOAD_STATUSES:
            limiter.record_overload(url, requested_at)
            # A long Retry-After pauses the crawled site only if its start page sends one too.
            if not (self.is_internal(url) and has_long_retry_after(response)):
                limiter.pause_for(response.get_retry_after() or 0)
        else:
            limiter.record_latency(response.latency)
        return response

    async def _download_robots(self, url: str) -> Response:
        cookies = self.navigator.select_cookies(url)
        response = await self.send("GET", url, make_fixed_limit(limits.ROBOTS_BYTES + 1), cookies=cookies)
        if not (target := response.get_redirect_target()) or not target.startswith(HTTP_SCHEMES):
            return response
        try:
            return await self.get(target.partition("#")[0], limits.ROBOTS_BYTES + 1, obey_robots=False, cookies=cookies)
        except FetchError as error:
            check_robots_redirect_error(error)
            return response
