"""Responses that violate HTTP but that browsers accept."""

import gzip
import random
import time

import pytest
import zstandard

from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_response
from tests.support.results import get_paths_by_verdict, get_urls_by_path

BODY = build_html("/gone").encode()
HTML = b"Content-Type: text/html\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(BODY)
CHUNKED = b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
DOUBLE_GZIP = gzip.compress(gzip.compress(BODY))

MALFORMED_RESPONSES = {
    "http-1.0": b"HTTP/1.0 200 OK\r\n" + HTML + b"\r\n" + BODY,
    "no-reason": b"HTTP/1.1 200\r\n" + HTML + LENGTH + b"\r\n" + BODY,
    "bare-line-feeds": b"HTTP/1.1 200 OK\nContent-Type: text/html\n\n" + BODY,
    "early-hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n" + HTML + b"\r\n" + BODY,
    "two-types": b"HTTP/1.1 200 OK\r\n" + HTML + HTML + b"\r\n" + BODY,
    "folded-header": b"HTTP/1.1 200 OK\r\nX-Long: a\r\n b\r\n" + HTML + b"\r\n" + BODY,
    "latin-1-header": b"HTTP/1.1 200 Tr\xe8s bien\r\nSet-Cookie: caf\xe9=\xe9\r\n" + HTML + b"\r\n" + BODY,
    "odd-cookie": b'HTTP/1.1 200 OK\r\nSet-Cookie: a={"b": 1}; expires=never\r\nSet-Cookie: x=\xe9\r\n'
    + HTML
    + b"\r\n"
    + BODY,
    "many-headers": b"HTTP/1.1 200 OK\r\n" + b"X-A: b\r\n" * 300 + HTML + b"\r\n" + BODY,
    "upper-case-type": b"HTTP/1.1 200 OK\r\nCONTENT-TYPE: TEXT/HTML;CHARSET=nonsense\r\n\r\n" + BODY,
    "type-twice": b"HTTP/1.1 200 OK\r\nContent-Type: text/html, text/html\r\n\r\n" + BODY,
    "unknown-encoding": b"HTTP/1.1 200 OK\r\nContent-Encoding: utf-8\r\n" + HTML + b"\r\n" + BODY,
    "upper-case-gzip": b"HTTP/1.1 200 OK\r\nContent-Encoding: GZIP\r\n" + HTML + b"\r\n" + gzip.compress(BODY),
    "gzip-with-rest": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n" + HTML + b"\r\n" + gzip.compress(BODY) + b"\n",
    "zstd": b"HTTP/1.1 200 OK\r\nContent-Encoding: zstd\r\n" + HTML + b"\r\n" + zstandard.compress(BODY),
    "x-gzip": b"HTTP/1.1 200 OK\r\nContent-Encoding: x-gzip\r\n" + HTML + b"\r\n" + gzip.compress(BODY),
    "gzip-twice": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip, gzip\r\n" + HTML + b"\r\n" + DOUBLE_GZIP,
    "gzip-with-junk": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n" + HTML + b"\r\n" + gzip.compress(BODY) + b"<!--",
    "lower-case-version": b"http/1.1 200 OK\r\n" + HTML + b"\r\n" + BODY,
    "length-as-a-list": b"HTTP/1.1 200 OK\r\n" + HTML + b"Content-Length: %d, %d\r\n\r\n" % ((len(BODY),) * 2) + BODY,
    "length-that-is-no-number": b"HTTP/1.1 200 OK\r\n" + HTML + b"Content-Length: \r\n\r\n" + BODY,
    "space-before-colon": b"HTTP/1.1 200 OK\r\nContent-Type : text/html\r\n\r\n" + BODY,
    "two-lengths": b"HTTP/1.1 200 OK\r\n" + HTML + LENGTH + LENGTH + b"\r\n" + BODY,
    "length-and-chunks": b"HTTP/1.1 200 OK\r\n" + HTML + LENGTH + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKED,
    "space-in-name": b"HTTP/1.1 200 OK\r\nX Odd : a\r\n" + HTML + b"\r\n" + BODY,
    "line-with-no-colon": b"HTTP/1.1 200 OK\r\nnonsense\r\n" + HTML + b"\r\n" + BODY,
    "more-than-promised": b"HTTP/1.1 200 OK\r\n" + HTML + LENGTH + b"\r\n" + BODY + b"<!-- took 3 ms -->",
}


def make_raw_handler(raw_response):
    return lambda request: request.stream.write(raw_response) and None


@pytest.mark.parametrize("name", MALFORMED_RESPONSES)
def test_parse_malformed_response(mock_server, run_crawl, name):
    server = mock_server({"/": build_html("/malformed"), "/malformed": make_raw_handler(MALFORMED_RESPONSES[name])})
    crawl = run_crawl(server.url)
    row = get_urls_by_path(crawl)["/malformed"]
    assert row.verdict == "ok"
    assert row.reason == ""
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


def test_parse_malformed_response_in_random_chunks(mock_server, run_crawl):
    def make_chunked_handler(name):
        def write_chunks(request):
            rng, rest = random.Random(name), MALFORMED_RESPONSES[name]
            while rest:
                size = rng.choice((1, 2, 5, 30 if len(rest) < 500 else 500))
                request.stream.write(rest[:size])
                rest = rest[size:]
                time.sleep(0.001)

        return write_chunks

    routes = {f"/{name}": make_chunked_handler(name) for name in MALFORMED_RESPONSES}
    rows = get_urls_by_path(run_crawl(mock_server({"/": build_html(*routes), **routes}).url))
    assert {path: rows[path].title for path in routes} == dict.fromkeys(routes, "Page")


@pytest.mark.parametrize(
    "response",
    [b"HTTP/1.1 200 OK\r\n" + LENGTH + b"Content-Length: 1\r\n\r\n" + BODY, b"SSH-2.0-OpenSSH_9.2 Debian\r\n"],
)
def test_invalid_response_head_sets_unsure_verdict(mock_server, run_crawl, response):
    server = mock_server({"/": build_html("/odd"), "/odd": make_raw_handler(response)})
    crawl = run_crawl(server.url)
    row = get_urls_by_path(crawl)["/odd"]
    assert row.verdict == "unsure"
    assert "HTTP protocol error" in row.reason


def test_nested_gzip_bomb_times_out(mock_server, run_crawl):
    gigabytes_of_junk = gzip.compress(DOUBLE_GZIP + gzip.compress(bytes(10_000_000)) * 10_000, 1)
    bomb = MockResponse(gigabytes_of_junk, headers={"Content-Encoding": "gzip, gzip, gzip"})
    row = get_urls_by_path(run_crawl(mock_server({"/": build_html("/bomb"), "/bomb": bomb}).url, timeout=3))["/bomb"]
    assert row.verdict == "unsure"
    assert "within 3 seconds" in row.reason


def test_head_response_with_body_does_not_corrupt_next_response(mock_server, run_crawl):
    def serve_image(request):
        request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: 3\r\n\r\nPNG")

    site = mock_server({"/": "".join(f"<img src=/i/{name}.png>" for name in "abcdef"), "/i/*": serve_image})
    assert len(get_paths_by_verdict(run_crawl(site.url, concurrency=1), "ok")) == 7


def test_incomplete_body_is_unsure_only_for_parsed_page(mock_server, run_crawl):
    routes = {"/short": make_raw_handler(b"HTTP/1.1 200 OK\r\n" + HTML + b"Content-Length: 9999\r\n\r\n" + BODY)}
    external_server = mock_server(routes, host=EXTERNAL_HOST)
    crawl = run_crawl(mock_server({"/": build_html("/short", external_server.url + "short"), **routes}).url, rate=10)
    assert get_paths_by_verdict(crawl, "unsure") == {"/short"}
    assert get_paths_by_verdict(crawl, "ok") == {"/", external_server.url + "short"}


@pytest.mark.parametrize(
    "blocked_response", [MockResponse(status=429), MockResponse(status=503, headers={"cf-mitigated": "challenge"})]
)
def test_blocked_robots_txt_sets_unsure_verdict(mock_server, run_crawl, blocked_response):
    external_server = mock_server({"/*": blocked_response}, host=EXTERNAL_HOST)
    server = mock_server({"/": build_html(external_server.url)})
    crawl = run_crawl(server.url, rate=10)
    assert get_paths_by_verdict(crawl, "unsure") == {external_server.url}


@pytest.mark.parametrize(
    "response",
    [
        build_response(
            '<?xml version="1.0" encoding="iso-8859-1"?><html><title>é</title></html>'.encode("latin-1"),
            "application/xhtml+xml",
        ),
        build_response("<title>é</title>".encode("latin-1"), "text/html"),
    ],
)
def test_legacy_charset_without_meta_tag_is_decoded(mock_server, run_crawl, response):
    assert get_urls_by_path(run_crawl(mock_server({"/": response}).url))["/"].title == "é"
