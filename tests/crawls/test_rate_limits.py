"""These assert only lower bounds on time, which a busy machine cannot break."""

import time
from email.utils import formatdate

import pytest

from crawler.http import robots_cache
from crawler.http.rate_limits import HostRateLimiter, get_rate_limit_key
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect, build_response
from tests.support.results import get_paths_by_verdict, get_urls_by_path

PAGES = [f"/{name}" for name in "abcdefgh"]
SITE = {"/": build_html(*PAGES), **dict.fromkeys(PAGES, build_html())}


def measure_crawl_duration(run_crawl, site, **options):
    started_at = time.monotonic()
    run_crawl(site.url, **options)
    return site.requests[-1].received_at - started_at


def test_rate_limit_is_not_exceeded(mock_server, run_crawl):
    site = mock_server(SITE)
    assert measure_crawl_duration(run_crawl, site, rate=8) >= (len(site.requests) - 1) / 8


def test_crawl_delay_applies_without_rate_limit(mock_server, run_crawl):
    site = mock_server({**SITE, "/robots.txt": build_response("User-agent: *\nCrawl-delay: 0.15")})
    assert measure_crawl_duration(run_crawl, site) >= (len(site.requests) - 1) * 0.15


def test_rate_unlimited_keeps_external_limit(mock_server, run_crawl):
    external_server = mock_server(SITE, host=EXTERNAL_HOST)
    started_at = time.monotonic()
    run_crawl(mock_server({"/": build_html(external_server.url + "a", external_server.url + "b")}).url)
    assert external_server.requests[-1].received_at - started_at >= 2


def test_concurrency_limit_is_not_exceeded(mock_server, run_crawl):
    in_flight, counts = [], []

    def serve_slowly(request):
        in_flight.append(request)
        counts.append(len(in_flight))
        time.sleep(0.05)
        in_flight.pop()
        return build_html()

    run_crawl(mock_server({"/": build_html(*PAGES), **dict.fromkeys(PAGES, serve_slowly)}).url, concurrency=3)
    assert max(counts) <= 3


@pytest.mark.parametrize("retry_after", ["2", "Sat, 02 Jan 2027 10:00:02 GMT"])
def test_retry_after_pauses_host(mock_server, run_crawl, retry_after):
    responses = iter(
        [MockResponse(status=503, headers={"Retry-After": retry_after, "Date": formatdate(1798884000, usegmt=True)})]
    )
    site = mock_server({**SITE, "/a": lambda request: next(responses, build_html())})
    assert len(get_paths_by_verdict(run_crawl(site.url, concurrency=1), "ok")) == 9
    rejected_index = site.paths.index("/a")
    assert site.requests[rejected_index + 1].received_at - site.requests[rejected_index].received_at >= 1.99


def test_backoff_on_429_completes_crawl(mock_server, run_crawl):
    served = [0.0]

    def serve_rate_limited(request):
        if request.received_at - served[-1] < 0.05:
            return MockResponse(status=429)
        served.append(request.received_at)
        return build_html()

    paths = [f"/p/{chr(97 + index)}" for index in range(25)]
    server = mock_server({"/": build_html(*paths), "/p/*": serve_rate_limited})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "ok") == {
        "/",
        *paths,
    }


def test_rate_limiter_high_latency_increases_interval():
    limiter = HostRateLimiter("a.test", 8, None)
    for latency in [0.05] * 20:
        limiter.record_latency(latency)
    assert limiter._get_effective_interval(0) == 0
    for latency in [2.0] * 9:
        limiter.record_latency(latency)
    assert limiter._get_effective_interval(0) == 1


def test_rate_limit_key_is_shared_by_subdomains():
    assert (
        get_rate_limit_key("https://a.example.co.uk/")
        == get_rate_limit_key("http://b.example.co.uk:81/")
        != get_rate_limit_key("http://other.co.uk/")
    )


def test_robots_txt_redirected_applies_to_every_hop(mock_server, run_crawl):
    routes = {
        "/": build_html("/go"),
        "/go": build_redirect("/staff/a"),
        "/robots.txt": build_redirect("/rules"),
        "/rules": build_response("User-agent: *\nDisallow: /staff"),
    }
    site = mock_server(routes)
    assert "Disallow: /staff" in get_urls_by_path(run_crawl(site.url))["/staff/a"].reason
    assert "/staff/a" not in site.paths


def test_robots_txt_expired_is_refetched(mock_server, run_crawl, monkeypatch):
    monkeypatch.setattr(robots_cache, "CACHE_TTL", 0)
    routes = {"/": build_html("/a"), "/b": build_html()}
    routes["/a"] = lambda request: (
        routes.update({"/robots.txt": build_response("User-agent: *\nDisallow: /b")}) or build_html("/b")
    )
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "skipped") == {"/b"}


@pytest.mark.parametrize(
    ("meta", "header", "followed"),
    [
        ('<meta name=ROBOTS content="NoFollow">', None, False),
        ("<meta name=vortexsentinel content=none>", None, False),
        ("<meta name=otherbot content=nofollow>", None, True),
        ("", "noindex, nofollow", False),
        ("", "VortexSentinel: nofollow", False),
        ("", "otherbot: noindex, nofollow", True),
        ("", "max-image-preview: none", True),
        ("<meta name=robots content='max-image-preview: none'>", None, True),
    ],
)
def test_nofollow_skips_links_but_not_embeds(mock_server, run_crawl, meta, header, followed):
    site = mock_server(
        {"/": MockResponse(meta + build_html("/a") + "<img src=/i.png>", headers={"X-Robots-Tag": header})}
    )
    run_crawl(site.url)
    assert ("/a" in site.paths) == followed
    assert "/i.png" in site.paths


def test_robots_override_applies_only_to_start_host(mock_server, run_crawl):
    closed = {"/robots.txt": build_response("User-agent: *\nDisallow: /")}
    external_server = mock_server(closed, host=EXTERNAL_HOST)
    site = mock_server(
        {**closed, "/": "<meta name=robots content=nofollow>" + build_html("/gone", external_server.url)}
    )
    crawl = run_crawl(site.url, ignore_robots=True)
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}
    assert external_server.paths == ["/robots.txt"]
