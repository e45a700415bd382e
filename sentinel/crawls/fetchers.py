"""Fetchers for jobs other than crawls, subject to the same limits as crawls."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from functools import cache
from typing import Self

from django.db import Error, connection

from crawler.http.fetch_policy import FetchPolicy
from crawler.http.fetcher import Fetcher
from crawler.http.rate_limits import BandwidthLimiter, SlotReserver
from crawler.options import CrawlOptions
from crawler.records import ACTION_SKIP_REASONS, CrawlControl
from crawler.scope import Scope
from sentinel.crawls import hookspecs
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.network_policy import build_crawl_network_policy, get_blocked_hosts

_POLL_INTERVAL = 2


def create_shared_fetcher(policy: FetchPolicy, crawl: Crawl | None = None) -> Fetcher:
    """Create a fetcher that shares per-host rate limits with all running jobs.

    Inside its context, it also polls and applies the operator's limits.
    """
    return _ControlledFetcher(policy, crawl)


def create_crawl_fetcher(crawl: Crawl, scope: Scope, options: CrawlOptions | None = None) -> Fetcher:
    """Create a fetcher for follow-up requests to the site of `crawl`, with its policy, options and exclusions.

    Raise CrawlStartError if `crawl` is a directory crawl whose directory does not exist.
    """
    policy = FetchPolicy.from_scope(options or crawl.public_options, build_crawl_network_policy(crawl), scope)
    return create_shared_fetcher(policy, crawl)


@contextmanager
def open_runner(*resources: AbstractAsyncContextManager[object]) -> Iterator[asyncio.Runner]:
    """Yield a runner on whose event loop `resources` are open, for code that uses the database between requests."""
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            for resource in resources:
                runner.run(stack.enter_async_context(resource))
            yield runner
        finally:
            runner.run(stack.aclose())


def load_control(crawl: Crawl | None, options: CrawlOptions) -> CrawlControl:
    """Return the operator's current limits for a job with `options`."""
    control = CrawlControl(rate=options.rate, blocked_hosts=get_blocked_hosts())
    for update_control in hookspecs.update_crawl_control:
        update_control(crawl, control)
    return control


def list_action_urls(crawl: Crawl) -> list[str]:
    return list(Url.objects.of(crawl).filter(cause__in=ACTION_SKIP_REASONS).values_list("url", flat=True))


def _get_slot_reserver() -> SlotReserver:
    return hookspecs.reserve_slot.get_single()


@cache
def _get_bandwidth_limiter() -> BandwidthLimiter:
    """Return the process-wide limiter, so that a short-lived fetcher's excess bytes delay the next fetcher."""
    return BandwidthLimiter(_get_slot_reserver())


class _ControlledFetcher(Fetcher):
    def __init__(self, policy: FetchPolicy, crawl: Crawl | None) -> None:
        super().__init__(policy, _get_slot_reserver(), _get_bandwidth_limiter())
        self._crawl = crawl
        self._poll_task: asyncio.Task[None] | None = None
        if crawl:
            self.actions.restore_marks(list_action_urls(crawl))
            self.actions.allow_url(crawl.url)

    async def __aenter__(self) -> Self:
        self.apply_control(await asyncio.to_thread(self._load_control))
        self._poll_task = asyncio.create_task(self._poll_control())
        return self

    async def aclose(self) -> None:
        if self._poll_task:
            self._poll_task.cancel()
        await super().aclose()

    async def _poll_control(self) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            with suppress(Error):  # Keep the previous limits until the database is reachable.
                self.apply_control(await asyncio.to_thread(self._load_control))

    def _load_control(self) -> CrawlControl:
        try:
            return load_control(self._crawl, self.options)
        finally:
            connection.close()
