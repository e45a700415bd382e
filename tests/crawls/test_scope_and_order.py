import threading

import pytest

from crawler.options import CrawlOptions
from crawler.scope import Scope
from tests.support.mock_server import (
    EXTERNAL_HOST,
    PRIVATE_HOST,
    MockResponse,
    build_html,
    build_redirect,
    build_response,
)
from tests.support.results import get_detections, get_listed_links, get_paths_by_verdict, get_urls_by_path

TREE = {
    "/": build_html("/a", "/b"),
    "/a": build_html("/a/1", "/a/2"),
    "/b": build_html("/b/1"),
    "/a/1": build_html(),
    "/a/2": build_html(),
    "/b/1": build_html(),
}


@pytest.mark.parametrize(
    ("order", "expected"),
    [("bfs", ["/", "/a", "/b", "/a/1", "/a/2", "/b/1"]), ("dfs", ["/", "/a", "/a/1", "/a/2", "/b", "/b/1"])],
)
def test_order_option_sets_request_order(mock_server, run_crawl, order, expected):
    site = mock_server(TREE)
    run_crawl(site.url, order=order, concurrency=1)
    assert [path for path in site.paths if path in TREE] == expected


def test_depth_limit_checks_embeds_and_skips_links(mock_server, run_crawl):
    site = mock_server(
        {"/": build_html("/moved"), "/moved": build_redirect("/a"), "/a": build_html("/far") + "<img src=/gone.png>"}
    )
    crawl = run_crawl(site.url, depth=1)
    assert {path: (row.verdict, row.depth) for path, row in get_urls_by_path(crawl).items()} == {
        "/": ("ok", 0),
        "/moved": ("redirect", 1),
        "/a": ("ok", 1),
        "/gone.png": ("broken", 1),
        "/far": ("skipped", 2),
    }
    assert "/far" not in site.paths


def test_scope_follows_start_page_redirect(mock_server, run_crawl):
    moved = mock_server({"/home": build_html("/next"), "/next": build_html("/gone")}, host=EXTERNAL_HOST)
    crawl = run_crawl(mock_server({"/": build_redirect(moved.url + "home")}).url)
    assert crawl.url == moved.url + "home"
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


@pytest.mark.parametrize(
    ("scope", "url", "internal"),
    [
        ("host", "https://www.example.co.uk/", True),
        ("host", "http://shop.example.co.uk/", False),
        ("host", "http://example.co.uk:8080/", False),
        ("domain", "http://shop.example.co.uk/", True),
        ("domain", "http://other.co.uk/", False),
    ],
)
def test_scope_option_selects_internal_hosts(scope, url, internal):
    assert Scope("http://example.co.uk/", CrawlOptions(scope=scope)).is_internal(url) is internal


def test_scope_directory_checks_other_pages_without_parsing(mock_server, run_crawl):
    site = mock_server(
        {"/docs/": build_html("a", "/shop", "/gone"), "/docs/a": build_html("b"), "/shop": build_html("/cart")}
    )
    assert get_paths_by_verdict(run_crawl(site.url + "docs/", scope="folder"), "broken") == {"/gone", "/docs/b"}
    assert "/cart" not in site.paths


def test_include_and_exclude_patterns_filter_urls(mock_server, run_crawl):
    site = mock_server(TREE)
    crawl = run_crawl(site.url, include="/A", exclude="a/*2$")
    assert get_paths_by_verdict(crawl, "ok") == {"/", "/a", "/b", "/a/1"}
    assert get_paths_by_verdict(crawl, "skipped") == {"/a/2"}
    assert "/a/2" not in site.paths


def test_url_limit_marks_crawl_truncated(mock_server, run_crawl):
    crawl = run_crawl(mock_server(TREE).url, max_urls=3)
    assert crawl.state == "finished"
    assert crawl.is_truncated is True
    assert len(get_paths_by_verdict(crawl, "ok")) == 3


def test_external_links_are_checked_but_not_crawled(mock_server, run_crawl):
    external_server = mock_server({"/ok": build_html("/deeper", title="Theirs")}, host=EXTERNAL_HOST)
    server = mock_server({"/": build_html(external_server.url + "ok", external_server.url + "gone")})
    crawl = run_crawl(server.url, rate=10)
    assert get_listed_links(crawl, "broken") == {("/", external_server.url + "gone")}
    assert get_urls_by_path(crawl)[external_server.url + "ok"].title == "Theirs"
    assert "/deeper" not in external_server.paths


def test_slow_external_host_does_not_block_internal_queue(mock_server, run_crawl):
    site_is_done = threading.Event()
    external_server = mock_server(
        {"/*": lambda request: MockResponse(status=200 if site_is_done.wait(20) else 404)}, host=EXTERNAL_HOST
    )
    routes = {
        "/": build_html(external_server.url, "/a"),
        "/a": build_html(),
        "/last": lambda request: site_is_done.set() or build_html(),
    }
    site = mock_server(routes)
    routes["/sitemap.xml"] = build_response(site.url + "last")
    assert get_paths_by_verdict(run_crawl(site.url, concurrency=1), "broken") == set()


def test_no_external_sends_no_external_requests(mock_server, run_crawl):
    external_server = mock_server({}, host=EXTERNAL_HOST)
    site = mock_server(
        {
            "/": build_html(external_server.url, "/hop") + f"<img src={external_server.url}i.png>",
            "/hop": build_redirect(external_server.url + "hop"),
            "/robots.txt": build_response(f"Sitemap: {external_server.url}map.xml"),
            "/*": build_redirect(external_server.url + "not-found"),
        }
    )
    assert len(get_paths_by_verdict(run_crawl(site.url, external=False), "skipped")) == 3
    assert run_crawl(site.url + "hop", external=False).state == "failed"
    assert external_server.requests == []


def test_private_network_links_are_not_requested(mock_server, run_crawl, monkeypatch):
    private, other_port = mock_server({}, host=PRIVATE_HOST), mock_server({})
    monkeypatch.setenv("http_proxy", private.url)
    targets = [
        private.url,
        other_port.url,
        f"http://localhost:{other_port.server_port}/",
        f"http://0x7f.3:{private.server_port}/b",
    ]
    crawl = run_crawl(mock_server({"/": build_html(*targets, "/hop"), "/hop": build_redirect(private.url + "c")}).url)
    assert [row.cause for row in get_urls_by_path(crawl).values() if not row.internal] == ["guard"] * 5
    assert private.requests == other_port.requests == []


def test_private_start_url_fails_for_non_staff(mock_server, run_crawl, django_user_model):
    site = mock_server(TREE)
    crawl = run_crawl(site.url, owner=django_user_model.objects.create_user("member"), rate=1)
    assert crawl.state == "failed"
    assert site.requests == []
    assert "private address" in crawl.error_message


def test_start_page_redirect_to_private_address_is_named(mock_server, run_crawl):
    target = mock_server(TREE, host=PRIVATE_HOST)
    crawl = run_crawl(mock_server({"/": build_redirect(target.url)}).url)
    assert crawl.error_message.startswith(f"The start page redirects to {target.url}. {PRIVATE_HOST} is a private")


def test_sitemap_adds_orphans_and_broken_entries(mock_server, run_crawl):
    routes = {"/": build_html("/linked"), "/linked": build_html(), "/alone": build_html()}
    site = mock_server(routes)
    routes["/robots.txt"] = build_response("Sitemap: /index.xml\nSitemap: /lost.xml")
    routes["/index.xml"] = build_response(
        f"<sitemapindex><sitemap><loc>{site.url}one.txt</loc></sitemap></sitemapindex>"
    )
    routes["/one.txt"] = build_response("\n".join(site.url + name for name in ("linked", "alone", "gone")))
    crawl = run_crawl(site.url)
    assert {
        path: (row.verdict, row.inlinks, row.depth) for path, row in get_urls_by_path(crawl).items() if row.in_sitemap
    } == {
        "/linked": ("ok", 1, 1),
        "/alone": ("ok", 0, None),
        "/gone": ("broken", 0, None),
    }
    assert crawl.resume_state["sitemap_problems"] == [f"{site.url}lost.xml: The server responded with status 404."]
    assert "/alone" not in get_urls_by_path(run_crawl(site.url, depth=0))


def test_keyword_matches_title_and_visible_text(mock_server, run_crawl):
    routes = {
        "/": build_html("/a", "/b"),
        "/a": build_html(title="Refund", text="A re<b>fund</b>."),
        "/b": "<script>refund</script>refunds",
    }
    site = mock_server(routes)
    (match,) = get_detections(run_crawl(site.url, keyword="REFUND"), "match")
    assert match.source.url == site.url + "a"
    assert match.count == 2


def test_disallowed_urls_do_not_truncate_crawl(mock_server, run_crawl):
    endless = "/cart" + "/again" * 40
    robots = build_response("User-agent: *\nDisallow: /private")
    site = mock_server({"/": build_html("/a", "/cart", endless, "/private"), "/a": build_html(), "/robots.txt": robots})
    crawl = run_crawl(site.url, exclude="/cart", max_urls=2, concurrency=1)
    causes = {path: row.cause for path, row in get_urls_by_path(crawl).items() if row.cause}
    assert causes == {"/cart": "scope", endless: "scope", "/private": "robots"}
    assert crawl.is_truncated is False
