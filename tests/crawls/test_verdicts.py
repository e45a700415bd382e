import gzip
import ssl
import time
import zlib
from itertools import count, cycle

import brotli
import pytest
import trustme

from crawler import limits
from tests.support.mock_server import (
    EXTERNAL_HOST,
    MockResponse,
    build_html,
    build_redirect,
    build_response,
    get_closed_port_url,
)
from tests.support.results import get_listed_links, get_paths_by_verdict, get_urls_by_path


def make_flaky_handler(failure, times=1):
    visits = count()
    return lambda request: failure if next(visits) < times else build_html()


@pytest.fixture
def tls():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1", EXTERNAL_HOST).configure_cert(context)
    return context


def test_verdict_depends_on_status_and_internal_host(mock_server, run_crawl):
    routes = {f"/{status}": MockResponse(status=status) for status in (204, 400, 401, 403, 404, 410, 500, 999)}
    routes["/wall"] = MockResponse("<title>Just a moment...</title>", 403)
    external_server = mock_server(routes, host=EXTERNAL_HOST)
    site = mock_server({"/": build_html(*routes, *(external_server.origin + path for path in routes)), **routes})
    rows = get_urls_by_path(run_crawl(site.url, rate=100))
    assert {path: (rows[path].verdict, rows[external_server.origin + path].verdict) for path in routes} == {
        "/204": ("ok", "ok"),
        "/400": ("broken", "unsure"),
        "/401": ("unsure", "unsure"),
        "/403": ("broken", "unsure"),
        "/404": ("broken", "broken"),
        "/410": ("broken", "broken"),
        "/500": ("broken", "broken"),
        "/999": ("unsure", "unsure"),
        "/wall": ("unsure", "unsure"),
    }
    assert all(row.reason for row in rows.values() if row.verdict != "ok")


@pytest.mark.parametrize(
    "failure", [MockResponse(status=500), MockResponse(status=503), MockResponse(status=429), None]
)
def test_transient_error_is_retried(mock_server, run_crawl, failure):
    server = mock_server({"/": build_html("/a"), "/a": make_flaky_handler(failure, 2)})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "ok") == {"/", "/a"}


@pytest.mark.parametrize(
    "head_response", [MockResponse(status=404), MockResponse(status=501), build_redirect("/elsewhere"), None]
)
def test_failed_head_is_confirmed_with_get(mock_server, run_crawl, head_response):
    routes = {
        "/": "<img src=/i>",
        "/i": lambda request: head_response if request.method == "HEAD" else build_response("x", "image/png"),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "ok") == {"/", "/i"}


def test_media_check_does_not_download_body(mock_server, run_crawl):
    def serve_large_video(request):
        request.stream.write(b"HTTP/1.1 200 X\r\nContent-Type: video/mp4\r\nContent-Length: 9000000000\r\n\r\n")

    site = mock_server(
        {
            "/": build_html("/download?id=1", "/film.mp4"),
            "/download?id=1": serve_large_video,
            "/film.mp4": serve_large_video,
        }
    )
    rows = get_urls_by_path(run_crawl(site.url))
    assert {(rows[path].verdict, rows[path].kind, rows[path].size) for path in rows if path != "/"} == {
        ("ok", "video", 9_000_000_000)
    }


def test_unreachable_hosts_and_malformed_links_are_broken(mock_server, run_crawl, tls):
    dead = {
        get_closed_port_url() + "/a",
        "http://nowhere.invalid/",
        mock_server({}, host=EXTERNAL_HOST, tls=tls).url,
        "http://two words/",
    }
    rows = get_urls_by_path(run_crawl(mock_server({"/": build_html(*dead)}).url, rate=10))
    assert {url for url, row in rows.items() if row.verdict == "broken"} == dead
    assert len({rows[url].reason for url in dead}) == 4


def test_infinite_response_is_unsure(mock_server, run_crawl):
    def stream_slowly(request):
        request.stream.write(b"HTTP/1.1 200 X\r\nContent-Type: text/html\r\n\r\n")
        for _ in range(300):
            request.stream.write(b"<p>")
            time.sleep(0.1)

    server = mock_server({"/": build_html("/drip"), "/drip": stream_slowly})
    crawl = run_crawl(server.url, timeout=2)
    assert get_paths_by_verdict(crawl, "unsure") == {"/drip"}


def test_broken_redirect_target_is_listed_for_source_page(mock_server, run_crawl):
    server = mock_server({"/": build_html("/1"), "/1": build_redirect("2"), "/2": build_redirect("/gone", 302)})
    crawl = run_crawl(server.url)
    assert get_listed_links(crawl, "broken") == get_listed_links(crawl, "redirect") == {("/", "/gone")}
    assert get_urls_by_path(crawl)["/1"].hops == 2


def test_redirect_to_random_page_has_no_target(mock_server, run_crawl):
    targets = cycle(["/a", "/a", "/b"])
    routes = {
        "/": build_html("/wiki/Spezial:Zufällige_Seite", "/random-thoughts", "/a", "/b"),
        "/wiki/*": lambda request: build_redirect(next(targets), 302),
        "/random-thoughts": build_redirect("/b", 302),
        "/a": build_html(title="A"),
        "/b": build_html(title="B"),
    }
    crawl = run_crawl(mock_server(routes).url)
    assert get_listed_links(crawl, "redirect") == {("/", "/b")}
    assert get_urls_by_path(crawl)["/wiki/Spezial:Zuf%C3%A4llige_Seite"].reason == "The URL redirects to a random page."


def test_redirect_loops_and_long_chains_are_broken(mock_server, run_crawl):
    routes = {
        "/": build_html("/ping", "/self", "/on/0", "/blank"),
        "/ping": build_redirect("/pong"),
        "/pong": build_redirect("/ping"),
        "/self": build_redirect("/self"),
        "/on/*": lambda request: build_redirect(f"/on/{int(request.path[4:]) + 1}"),
        "/blank": MockResponse(status=302),
    }
    crawl = run_crawl(mock_server(routes).url)
    assert get_paths_by_verdict(crawl, "broken") == {"/ping", "/pong", "/self", "/blank", f"/on/{limits.REDIRECTS + 1}"}
    assert len(get_listed_links(crawl, "broken")) == 4


@pytest.mark.parametrize("start", ["", "paper"])
def test_redirect_cycle_that_sets_cookie_is_not_loop(mock_server, run_crawl, start):
    routes = {
        "/": build_html("/paper"),
        "/paper": lambda request: (
            build_html("/gone") if "seen=1" in request.headers.get("Cookie", "") else build_redirect("/gate", 302)
        ),
        "/gate": build_redirect("/paper", 302, **{"Set-Cookie": "seen=1"}),
    }
    crawl = run_crawl(mock_server(routes).url + start)
    assert get_listed_links(crawl, "broken") == {("/paper", "/gone")}


def test_request_url_is_not_reencoded(mock_server, run_crawl):
    paths = ["/a%2Fb%7e", "/q?x=%3a+|[1]", "/caf%E9"]
    site = mock_server(
        {"/": build_html(*paths[:2], "/r"), "/r": build_redirect("/caf\udce9"), **dict.fromkeys(paths, build_html())}
    )
    assert get_paths_by_verdict(run_crawl(site.url), "broken") == set()
    assert set(paths) <= set(site.paths)


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
        ("br", brotli.compress),
    ],
)
def test_compressed_page_is_parsed(mock_server, run_crawl, encoding, compress):
    site = mock_server(
        {"/": MockResponse(compress(build_html("/gone").encode()), headers={"Content-Encoding": encoding})}
    )
    assert get_paths_by_verdict(run_crawl(site.url), "broken") == {"/gone"}


def test_content_type_html_or_sniffed_is_parsed(mock_server, run_crawl):
    routes = {
        "/": build_html("/text", "/untyped"),
        "/text": build_response(build_html("/never")),
        "/untyped": MockResponse(build_html("/gone"), type=None),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "broken") == {"/gone"}


def test_page_over_limit_is_skipped_and_crawl_continues(mock_server, run_crawl):
    long_path = "/" + "a" * limits.URL_LENGTH
    routes = {
        "/": build_html("/bomb", "/deep", "/tangle", long_path, "/gone"),
        "/bomb": MockResponse(gzip.compress(b" " * 100_000_000, 1), headers={"Content-Encoding": "gzip"}),
        "/deep": "<div>" * 100_000,
        "/tangle": "<div></x>" * 600_000,
    }
    crawl = run_crawl(mock_server(routes).url)
    reasons = {path: row.reason for path, row in get_urls_by_path(crawl).items() if row.cause == "limit"}
    assert set(reasons) == {"/bomb", "/deep", "/tangle", long_path}
    assert "20 MB" in reasons["/bomb"]
    assert "nested" in reasons["/deep"]
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


def test_missing_anchors_are_listed_after_redirects(mock_server, run_crawl):
    hrefs = [
        "#here",
        "#lost",
        "/old#real",
        "/old#absent",
        "/renamed#any",
        "/app#route",
        "/a#x=1",
        "/a#TOP",
        "/a#a%20b",
        "/a#Real",
    ]
    routes = {
        "/": build_html(*hrefs) + "<p id=here>",
        "/old": build_redirect("/a"),
        "/renamed": build_redirect("/a#real"),
        "/a": '<h2 id=real></h2><a name="a b"></a>',
        "/app": "<div id=root></div><script>start()</script>",
    }
    server = mock_server(routes)
    crawl = run_crawl(server.url)
    assert get_listed_links(crawl, "anchor") == {
        ("/", "/#lost"),
        ("/", "/a#absent"),
        ("/", "/a#Real"),
    }


def test_http_resources_on_https_pages_are_listed(mock_server, run_crawl, tls):
    external_server = mock_server({"/*": build_response("")}, host=EXTERNAL_HOST)
    site = mock_server(
        {"/": build_html(external_server.url + "link") + f"<script src={external_server.url}s.js></script>"}, tls=tls
    )
    crawl = run_crawl(site.url, self_signed=True, external=False)
    assert get_listed_links(crawl, "insecure") == {("/", external_server.url + "s.js")}


def test_self_signed_certificate_is_accepted_only_for_start_host(mock_server, run_crawl, tls):
    external_server = mock_server({"/": build_html()}, host=EXTERNAL_HOST, tls=tls)
    site = mock_server({"/": build_html(external_server.url)}, tls=tls)
    assert "self-signed" in run_crawl(site.url).error_hint
    assert get_paths_by_verdict(run_crawl(site.url, self_signed=True), "broken") == {external_server.url}


def test_start_url_without_scheme_falls_back_to_https(mock_server, run_crawl, tls):
    site = mock_server({"/": build_html()}, tls=tls)
    assert run_crawl(site.origin.removeprefix("https://"), self_signed=True).url == site.url


@pytest.mark.parametrize(
    ("routes", "expected_message"),
    [
        ({"/robots.txt": build_response("User-agent: *\nDisallow: /")}, "robots.txt forbids"),
        ({"/robots.txt": MockResponse(status=500)}, "error 500"),
        ({}, "not found"),
        ({"/": MockResponse(status=401)}, "Authentication is required"),
        ({"/": build_response("%PDF", "application/pdf")}, "not a web page"),
        ({"/": build_redirect("/")}, "too many redirects"),
    ],
)
def test_start_page_failure_sets_error_message_and_hint(mock_server, run_crawl, routes, expected_message):
    crawl = run_crawl(mock_server(routes).url)
    assert crawl.state == "failed"
    assert get_urls_by_path(crawl) == {}
    assert expected_message in crawl.error_message
    assert crawl.error_hint


def test_internal_resource_request_has_referer(mock_server, run_crawl):
    routes = {
        "/": "<img src=/i.png>",
        "/i.png": lambda request: MockResponse("", 200 if request.headers["Referer"] else 403, "image/png"),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "broken") == set()


@pytest.mark.parametrize("status", [429, 503])
def test_long_retry_after_on_one_page_does_not_block_crawl(mock_server, run_crawl, status):
    server = mock_server(
        {"/": build_html("/later", "/gone"), "/later": MockResponse(status=status, headers={"Retry-After": 3600})}
    )
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "unsure") == {"/later"}
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


def test_robots_txt_redirect_to_unreachable_host_skips_page(mock_server, run_crawl):
    external_server = mock_server(
        {"/": build_html(), "/robots.txt": build_redirect(get_closed_port_url() + "/robots.txt")}, host=EXTERNAL_HOST
    )
    server = mock_server({"/": build_html(external_server.url)})
    crawl = run_crawl(server.url, rate=10)
    assert get_paths_by_verdict(crawl, "skipped") == {external_server.url}
