"""A recheck leaves the crawl as a new crawl would find the rechecked part of the site."""

import pytest

from sentinel.comparisons.derived import CHANGES
from sentinel.crawls.store.links import Link
from sentinel.repairs.triage import recheck_update
from sentinel.repairs.triage.superseded import find_replacement_targets
from tests.repairs.test_triage import triage  # noqa: F401
from tests.support.mock_server import MockResponse, build_html, build_redirect
from tests.support.results import get_paths_by_verdict, get_urls_by_path


@pytest.fixture
def server(mock_server):
    return mock_server({"/": build_html("/a", "/dead"), "/a": build_html(title="A")})


@pytest.fixture
def open_issues(server, run_crawl, triage):  # noqa: F811
    return lambda **options: triage(run_crawl(server.url, **options))


def get_changes(new, old):
    return {change.url.replace(new.url, "/"): change.kind for change in CHANGES.get_rows(new, old)}


def run_recheck(issues):
    message = issues.recheck()
    issues.crawl.refresh_from_db()
    return message


def test_recheck_removed_link_is_broken_in_no_view(server, open_issues, run_crawl, authenticated_client):
    server.routes["/"] = build_html("/a", "/dead", "/moved")
    server.routes["/moved"] = build_redirect("/gone")
    old, issues = run_crawl(server.url), open_issues()
    crawl, revision = issues.crawl, issues.crawl.revision
    server.routes["/"] = build_html("/a")

    assert run_recheck(issues) == "Checked again: 2 fixed."

    nodes = authenticated_client.get(f"/api/crawls/{crawl.pk}/map/").json()["nodes"]
    assert crawl.revision > revision
    assert crawl.summary["verdicts"] == {"ok": 2, "skipped": 3}
    assert crawl.progress["broken"] == 0
    assert crawl.coverage.is_complete
    assert get_paths_by_verdict(crawl, "broken") == set()
    assert {node["key"] for node in nodes} == {server.url, server.url + "a"}
    assert get_changes(crawl, old)["/dead"] == "fixed"
    assert "/dead" in authenticated_client.get(f"/crawls/{old.pk}/report.html").getvalue().decode()
    assert "/dead" not in authenticated_client.get(f"/crawls/{crawl.pk}/report.html").getvalue().decode()


def test_recheck_unlinked_url_linked_again_is_broken(server, open_issues):
    server.routes["/"] = build_html("/dead", "/other")
    issues = open_issues()
    server.routes["/"] = build_html("/other")
    run_recheck(issues)
    server.routes["/"] = build_html("/dead", "/other")

    run_recheck(issues)

    assert issues.get_rows().keys() == {"dead", "other"}


def test_recheck_unlinked_url_in_sitemap_stays_broken(server, open_issues):
    sitemap = f"<urlset><url><loc>{server.url}dead</loc></url></urlset>"
    server.routes["/sitemap.xml"] = MockResponse(sitemap, type="application/xml")
    issues = open_issues()
    server.routes["/"] = build_html("/a")

    run_recheck(issues)

    assert get_paths_by_verdict(issues.crawl, "broken") == {"/dead"}


def test_recheck_new_links_keep_crawl_complete(server, open_issues, run_crawl):
    server.routes |= {"/": build_html("/a", "/dead", "/removed"), "/removed": build_html(title="Removed")}
    old = run_crawl(server.url)
    server.routes["/"] = build_html("/a", "/dead")
    issues = open_issues()
    server.routes |= {"/": build_html("/a", "/b"), "/b": build_html("/c"), "/c": build_html("/d"), "/d": build_html()}

    run_recheck(issues)

    assert issues.crawl.coverage.is_complete
    assert get_urls_by_path(issues.crawl)["/d"].depth == 3
    assert get_changes(issues.crawl, old)["/removed"] == "removed"


def test_recheck_new_links_respect_crawl_level(server, open_issues):
    issues = open_issues(depth=1)
    server.routes["/dead"] = build_html("/deep")

    run_recheck(issues)

    assert get_urls_by_path(issues.crawl)["/deep"].cause == "level"


def test_recheck_too_many_new_urls_reports_unchecked_gap(server, open_issues, monkeypatch):
    monkeypatch.setattr(recheck_update, "_MAX_NEW_URLS", 2)
    issues = open_issues()
    server.routes["/dead"] = build_html(*(f"/{index}" for index in range(5)))

    run_recheck(issues)

    assert [(gap.cause, gap.count) for gap in issues.crawl.coverage.gaps] == [("unchecked", 3)]


def test_recheck_crawl_at_url_limit_requests_known_url(server, open_issues):
    issues = open_issues(max_urls=3)
    server.routes["/dead"] = build_html()

    assert run_recheck(issues) == "Checked again: 1 fixed."


def test_recheck_rendered_crawl_keeps_script_links(server, open_issues):
    script = "<script>document.write('<a href=/a>A</a>')</script>"
    server.routes["/"] = build_html("/dead") + script
    issues = open_issues(render=True)
    server.routes["/"] = build_html() + script

    assert run_recheck(issues) == "Checked again: 1 fixed."
    assert get_urls_by_path(issues.crawl)["/a"].depth == 1


def test_recheck_removed_shortcut_increases_depth(server, open_issues):
    server.routes |= {"/": build_html("/a", "/b", "/dead"), "/a": build_html("/b"), "/b": build_html()}
    issues = open_issues()
    server.routes["/"] = build_html("/a")

    run_recheck(issues)

    assert get_urls_by_path(issues.crawl)["/b"].depth == 2
    assert issues.crawl.summary["depths"] == [1, 1, 1]


@pytest.mark.parametrize(
    ("href", "changed_routes", "expected_issue"),
    [
        ("/moved", {"/moved": MockResponse(status=404)}, "moved"),
        ("/moved", {"/": build_html("/a", "/other")}, "other"),
        ("/dead", {"/": build_html("/a", "/other")}, "other"),
        ("/dead", {"/dead": build_redirect("/other")}, "other"),
        ("/dead", {"/dead": build_redirect("/dead")}, "dead"),
        ("/a#one", {"/": build_html("/a#two")}, "a#two"),
        ("/a#one", {"/a": MockResponse(status=404)}, "a"),
    ],
)
def test_recheck_link_that_fails_differently_is_not_fixed(server, open_issues, href, changed_routes, expected_issue):
    server.routes |= {"/": build_html("/a", href), "/moved": build_redirect("/a")}
    issues = open_issues()
    server.routes |= changed_routes

    assert run_recheck(issues) == "Checked again: 1 not fixed."
    assert issues.get_rows("mended") == {}
    assert expected_issue in issues.get_rows()


def test_recheck_redirect_with_server_error_is_unchanged(server, open_issues):
    server.routes |= {"/": build_html("/moved"), "/moved": build_redirect("/a")}
    issues = open_issues()
    server.routes["/moved"] = MockResponse(status=500)

    assert run_recheck(issues) == "Checked again: 1 not fully checked."
    assert get_paths_by_verdict(issues.crawl, "redirect") == {"/moved"}


def test_recheck_fixed_link_beside_new_broken_link_is_fixed(server, open_issues):
    issues = open_issues()
    server.routes |= {"/": build_html("/other", "/a", "/b"), "/b": build_html()}

    assert run_recheck(issues) == "Checked again: 1 fixed."


@pytest.mark.parametrize(
    ("new_links", "expected"),
    [
        ({1: "a", 4: "x", 3: "c"}, [4]),
        ({5: "y", 4: "x", 3: "c"}, [4]),
        ({1: "a", 4: "x", 5: "b", 3: "c"}, [5]),
        ({1: "a", 3: "c", 4: "b"}, [4]),
        ({1: "a", 3: "c", 4: "x"}, []),
        ({2: "b", 4: "b"}, []),
    ],
)
def test_find_replacement_targets_matches_text_or_position(new_links, expected):
    def build_links(texts):
        return [Link(0, target, 0, text, "a") for target, text in texts.items()]

    assert find_replacement_targets(2, build_links({1: "a", 2: "b", 3: "c"}), build_links(new_links)) == expected
