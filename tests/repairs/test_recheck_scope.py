import asyncio
import ssl

import pytest
import trustme

from crawler.exceptions import FetchError, FetchErrorCode
from sentinel.crawls.services import create_crawl
from sentinel.repairs.triage.fetchers import open_crawl_fetcher
from tests.support.dns import resolve_hosts_to
from tests.support.mock_server import build_html, build_response


def fetch_on_recheck(crawl, url):
    async def fetch_url(fetcher):
        async with fetcher:
            try:
                return (await fetcher.get(url)).status
            except FetchError as failure:
                return failure.code

    with open_crawl_fetcher(crawl) as (fetcher, _):
        return asyncio.run(fetch_url(fetcher))


@pytest.mark.parametrize(("host", "expected"), [("example.test", 200), ("sub.example.test", FetchErrorCode.ROBOTS)])
def test_recheck_ignore_robots_applies_to_start_host_only(mock_server, monkeypatch, administrator, host, expected):
    site = mock_server({"/": build_html(), "/robots.txt": build_response("User-agent: *\nDisallow: /")})
    resolve_hosts_to(monkeypatch, site)
    crawl = create_crawl(administrator, "http://example.test/", {"scope": "domain", "ignore_robots": True, "rate": 0})

    assert fetch_on_recheck(crawl, f"http://{host}/") == expected


@pytest.mark.parametrize(
    ("host", "expected"), [("example.test", 200), ("sub.example.test", FetchErrorCode.CERTIFICATE)]
)
def test_recheck_self_signed_applies_to_start_host_only(mock_server, monkeypatch, administrator, host, expected):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert(host).configure_cert(context)
    site = mock_server({"/": build_html()}, tls=context)
    resolve_hosts_to(monkeypatch, site)
    crawl = create_crawl(administrator, "https://example.test/", {"scope": "domain", "self_signed": True, "rate": 0})

    assert fetch_on_recheck(crawl, f"https://{host}/") == expected
