import signal

from django.db import transaction

from sentinel.crawls.models import Crawl, Url
from sentinel.repairs.triage.queries import filter_unfixed
from sentinel.repairs.triage.recheck import recheck_issues
from tests.support.cli import wait_until
from tests.support.mock_server import MockResponse, build_html, build_redirect, build_response
from tests.support.results import get_paths_by_verdict, get_urls_by_path

DELETE_LINK = "<a href=/posts/3 data-method=delete>x</a>"


def test_crawl_action_links_are_listed_counted_and_not_requested(mock_server, run_crawl, authenticated_client):
    site = mock_server(
        {"/": build_html("/posts/2/delete", "/logout", "/project-sign-off") + DELETE_LINK, "/project*": build_html()}
    )

    crawl = run_crawl(site.url, cookie="a=b")

    rows = authenticated_client.get(f"/api/crawls/{crawl.pk}/reports/actions/").json()["results"]
    assert {row["url"].removeprefix(site.origin): row["reason"] for row in rows} == {
        "/posts/2/delete": "Its URL names the action “delete”.",
        "/posts/3": "Its link sends a DELETE request (data-method).",
        "/logout": "It would sign the crawl out.",
    }
    assert {"/posts/2/delete", "/posts/3", "/logout"}.isdisjoint(site.paths)
    assert get_paths_by_verdict(crawl, "ok") == {"/", "/project-sign-off"}
    assert "3 action links</a> were skipped" in authenticated_client.get(crawl.get_absolute_url()).text


def test_crawl_indirect_routes_to_action_are_not_followed(mock_server, run_crawl):
    site = mock_server(
        {"/go": build_redirect("/posts/1/delete"), "/robots.txt": build_response("Sitemap: /map.txt\nSitemap: /moved")}
    )
    site.routes |= {
        "/": build_html("/go")
        + "<img src='/x?action=delete&id=4'><meta http-equiv=refresh content='9;/posts/5/delete'>",
        "/map.txt": build_response(f"{site.origin}/posts/2/delete"),
        "/moved": build_redirect("/posts/3/delete"),
    }

    crawl = run_crawl(site.url, cookie="a=b")

    assert [path for path in site.paths if "delete" in path] == []
    assert get_paths_by_verdict(crawl, "skipped") == {
        *(f"/posts/{index}/delete" for index in (1, 2, 5)),
        "/x?action=delete&id=4",
    }


def test_crawl_start_page_redirect_to_action_fails(mock_server, run_crawl):
    site = mock_server({"/": build_redirect("/posts/1/delete")})

    assert run_crawl(site.url).state == "failed"
    assert "/posts/1/delete" not in site.paths


def test_crawl_start_url_with_token_is_read(mock_server, run_crawl):
    site = mock_server(
        {"/?token=ab12cd34ef": build_redirect("/in?nonce=1a"), "/in?nonce=1a": build_html("/a"), "/a": build_html()}
    )

    assert "/a" in get_paths_by_verdict(run_crawl(site.url + "?token=ab12cd34ef"), "ok")


def test_crawl_mark_on_later_page_cancels_queued_url(mock_server, run_crawl):
    site = mock_server({"/": build_html("/list", "/posts/3"), "/list": DELETE_LINK})

    run_crawl(site.url, concurrency=1, cookie="a=b")

    assert "/posts/3" not in site.paths


def test_crawl_mark_on_earlier_page_covers_unmarked_link_and_redirect(mock_server, run_crawl):
    site = mock_server(
        {"/": build_html("/a", "/go") + DELETE_LINK, "/a": build_html("/posts/3"), "/go": build_redirect("/posts/3")}
    )

    run_crawl(site.url)

    assert "/posts/3" not in site.paths


def test_crawl_allow_action_pattern_requests_matching_urls(mock_server, cli):
    site = mock_server({"/": build_html("/orders/5/cancel", "/orders/5/delete") + DELETE_LINK})

    cli.run("crawl", site.url, "--rate", 0, "--allow-action", "/orders/*/cancel", "--allow-action", "/posts/")

    assert {"/orders/5/cancel", "/posts/3"} <= set(site.paths)
    assert "/orders/5/delete" not in site.paths


def test_crawl_start_in_admin_area_is_gap_until_allowed(mock_server, run_crawl):
    site = mock_server({"/admin/": build_html("/admin/users", "/admin/users/1/delete"), "/admin/users": build_html()})

    default_crawl = run_crawl(site.url + "admin/", cookie="a=b")
    allowed_crawl = run_crawl(site.url + "admin/", cookie="a=b", allow_action="/admin/")

    assert [gap.cause for gap in default_crawl.coverage.gaps] == ["action-links"]
    assert allowed_crawl.coverage.gaps == ()
    assert get_paths_by_verdict(allowed_crawl, "skipped") == {"/admin/users/1/delete"}


def test_resume_keeps_marks(mock_server, cli):
    paths = [f"/page-{letter}" for letter in "abcdefghijklmnopqrst"]
    site = mock_server({"/": build_html("/list", *paths, "/last"), "/list": DELETE_LINK, "/page-*": build_html()})
    site.routes |= {"/last": build_html("/posts/3"), "/sitemap.xml": build_redirect("/posts/3")}
    process = cli.start("crawl", site.url, "--rate", 4)
    crawl = Crawl.objects.get(pk=process.stdout.readline())
    wait_until(Url.objects.of(crawl).filter(cause="action").exists)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert "/last" not in site.paths
    Crawl.objects.filter(pk=crawl.pk).update(options=crawl.options | {"rate": 0})

    cli.run("resume", crawl.pk)

    assert "/last" in site.paths
    assert "/posts/3" not in site.paths
    assert "data-method" in get_urls_by_path(crawl)["/posts/3"].reason


def test_recheck_does_not_request_actions(mock_server, run_crawl, authenticated_client):
    site = mock_server(
        {
            "/": build_html("/list", "/a"),
            "/list": DELETE_LINK,
            "/a": build_html("/dead", "/gone"),
            "/gone": MockResponse(status=410),
        }
    )
    crawl = run_crawl(site.url)
    authenticated_client.get(f"/api/crawls/{crawl.pk}/reports/problems/")
    new_links = build_html("/dead", "/gone", "/new", "/posts/1/delete") + "<a href=/posts/4 data-confirm=Sure>x</a>"
    site.routes |= {"/a": new_links, "/dead": build_redirect("/posts/3")}

    recheck_issues(crawl, list(filter_unfixed(crawl).values_list("key", flat=True)), transaction.atomic)

    assert "/new" in site.paths
    assert [path for path in site.paths if path.startswith("/posts/")] == []
