"""The cap applies on average, so these tests measure when the last download started."""

import asyncio

import pytest
from asgiref.sync import sync_to_async
from django.db import connections

from crawler.exceptions import FetchError
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.network_policy import NetworkPolicy
from crawler.http.rate_limits import BandwidthLimiter
from crawler.options import CrawlOptions
from sentinel.crawls.fetchers import create_shared_fetcher
from sentinel.operations.models import BlockedHost, Limits, RateSchedule
from tests.support.mock_server import MockResponse, build_html

CAP = 0.2  # MB a second
ONE_SECOND_PAYLOAD = "<!--" + "x" * int(CAP * 1e6) + "-->"


@pytest.fixture
def download_cap(transactional_db):
    Limits.objects.create(download_cap=CAP)


def build_linked_pages(count, content):
    paths = [f"/{letter}" for letter in "abcdefghij"[:count]]
    return {"/": build_html(*paths)} | {path: build_html(title=path) + content for path in paths}


def measure_request_span(*sites):
    timestamps = [request.received_at for site in sites for request in site.requests]
    return max(timestamps) - min(timestamps)


@pytest.mark.usefixtures("download_cap")
def test_download_cap_is_shared_across_crawls(cli, mock_server):
    sites = [mock_server(build_linked_pages(5, ONE_SECOND_PAYLOAD)) for _ in range(2)]
    for process in [cli.start("crawl", site.url, "--rate", 0, "--concurrency", 1) for site in sites]:
        assert process.wait(150) == 0
    assert measure_request_span(*sites) > 10 - 2 - 1.5  # minus each crawl's last page and the initial burst


@pytest.mark.usefixtures("download_cap", "chromium_path")
def test_download_cap_counts_chromium_without_truncating_pages(cli, mock_server):
    script = MockResponse(f"/*{ONE_SECOND_PAYLOAD * 3}*/ localStorage[location.pathname] = 1", type="text/javascript")
    site = mock_server({"/big.js*": script, "/": build_html("/a", "/b", "/c")})
    site.routes |= {path: f"<script src=/big.js?{path}></script>" for path in ("/a", "/b", "/c")}
    census = cli.run("census", site.url, "--rate", 0, "--mode", "deep", "--no-consent").stdout.strip()
    assert sorted(row["key"] for row in cli.read_records("export", census, "storage")) == ["/a", "/b", "/c"]
    scripts = [request.received_at for request in site.requests if request.path.startswith("/big.js")]
    assert scripts[-1] - scripts[0] > 2 * 3 - 1.5


def test_shared_fetcher_applies_schedule_and_new_blocked_host(transactional_db, mock_server):
    site = mock_server({"/": build_html()})
    RateSchedule.objects.create(days="all", start="00:00", end="00:00", rate=5)

    async def fetch_until_refused():
        async with create_shared_fetcher(
            FetchPolicy(CrawlOptions(rate=0), NetworkPolicy([], [site.url]), lambda url: True, lambda url: True)
        ) as fetcher:
            assert fetcher.rate == 5
            await BlockedHost.objects.acreate(host="127.0.0.1")
            await sync_to_async(connections.close_all)()
            for _ in range(300):
                await fetcher.get(site.url)

    with pytest.raises(FetchError, match="operator"):
        asyncio.run(fetch_until_refused())


def test_bandwidth_limiter_cap_removal_releases_waiters():
    async def remove_cap():
        bandwidth = BandwidthLimiter(None)
        bandwidth.bytes_per_second = 1
        bandwidth.count_bytes(1_000_000)
        waiting = asyncio.create_task(bandwidth.wait_for_capacity())
        await asyncio.sleep(0)
        assert not waiting.done()
        bandwidth.bytes_per_second = None
        await asyncio.wait_for(asyncio.gather(waiting, bandwidth.wait_for_capacity()), 30)

    asyncio.run(remove_cap())
