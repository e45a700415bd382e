import asyncio
import time
from uuid import uuid4

import pytest

from crawler.http.fetch_policy import FetchPolicy
from crawler.http.network_policy import NetworkPolicy
from crawler.options import CrawlOptions
from sentinel.crawls.fetchers import create_shared_fetcher
from sentinel.operations import rate_limits
from tests.operations.sites import build_flat_site
from tests.support.api_client import assert_rate_not_exceeded


@pytest.mark.parametrize("interval", [1, 0.1, 0.01, 0.001])
def test_reserve_slot_spaces_slots_by_interval(transactional_db, interval):
    async def reserve_slots():
        host = uuid4().hex
        return [await rate_limits.reserve_slot(host, interval) + time.monotonic() for _ in range(300)]

    started_at, slot_times = time.monotonic(), asyncio.run(reserve_slots())
    assert all(slot_time >= started_at + index * interval - 0.005 for index, slot_time in enumerate(slot_times))


def test_rate_limit_is_shared_by_subdomains_only(transactional_db):
    async def get_delays(*urls):
        fetchers = [
            create_shared_fetcher(FetchPolicy(CrawlOptions(), NetworkPolicy(), lambda url: True, lambda url: True))
            for _ in urls
        ]
        return [
            await rate_limits.reserve_slot(fetcher.get_rate_limiter(url).key, 50)
            for fetcher, url in zip(fetchers, urls, strict=True)
        ]

    delays = asyncio.run(get_delays("https://a.example.co.uk/", "http://b.example.co.uk/", "https://other.co.uk/"))
    assert [delay > 25 for delay in delays] == [False, True, False]


@pytest.mark.parametrize(("rate", "size"), [(8, 8), (50, 60)])
def test_rate_limit_is_shared_across_processes(cli, mock_server, rate, size):
    site, started_at = mock_server(build_flat_site(size)), time.monotonic()
    for process in [cli.start("crawl", site.url, "--rate", rate) for _ in range(3)]:
        assert process.wait() == 0
    assert len(site.requests) > 3 * size
    assert_rate_not_exceeded(site, started_at, rate)
