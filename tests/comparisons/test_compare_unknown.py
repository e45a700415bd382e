from urllib.parse import quote

import pytest

from crawler.urls import get_path_and_query
from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.models import Probe
from sentinel.comparisons.redirect_plan import CrawlPair, iter_planned_moves
from sentinel.comparisons.unknown import count_unknown_urls
from sentinel.crawls import jobs
from sentinel.crawls.models import Job
from tests.comparisons.test_compare import get_changes
from tests.support.mock_server import PRIVATE_HOST, MockResponse, build_html, build_redirect, build_response

TEAM_PAGE = build_html(title="Team", text="who works here and why")


def get_paths(old, new, kind):
    return {get_path_and_query(row.url) for row in CHANGES.get_rows(new, old).filter(kind=kind)}


def get_moves(old, new):
    return {
        get_path_and_query(url): get_path_and_query(target) for url, target in iter_planned_moves(CrawlPair(old, new))
    }


@pytest.fixture
def request_unknown(authenticated_client):
    def run_job(old, new, **data):
        response = authenticated_client.post(
            f"/api/crawls/{new.pk}/compare/{old.pk}/unknown/", data, "application/json"
        )
        jobs.run_job(response.json()["id"])
        return Job.objects.get(pk=response.json()["id"])

    return run_job


@pytest.fixture
def partial_migration(mock_server, run_crawl):
    """Return the old crawl, a new crawl that did not read /hub, and the new site."""
    hub = build_html("/kept", "/team.php", "/moved", "/error", "/private", title="Hub")
    routes = {"/": build_html("/hub"), "/hub": hub, "/team.php": TEAM_PAGE}
    old = run_crawl(mock_server(routes | dict.fromkeys(("/kept", "/moved", "/error", "/private"), build_html())).url)
    site = mock_server(
        {
            "/": build_html("/hub", "/people/"),
            "/hub": hub,
            "/people/": TEAM_PAGE,
            "/kept": build_html(),
            "/moved": build_redirect("/kept"),
            "/error": build_html(),
            "/private": build_html(),
        }
    )
    return old, run_crawl(site.url, exclude="/hub"), site


def test_compare_excluded_links_to_moved_page_reports_removed(mock_server, run_crawl):
    routes = {"/": build_html("/team.php", "/?p=1"), "/?p=1": build_redirect("/team.php"), "/team.php": TEAM_PAGE}
    old = run_crawl(mock_server(routes).url)
    new = run_crawl(mock_server({"/": build_html("/people/", "/?p=1"), "/people/": TEAM_PAGE}).url, exclude="?p=")

    assert get_paths(old, new, "removed") == {"/team.php"}
    assert get_paths(old, new, "unknown") == {"/?p=1"}
    assert get_moves(old, new) == {"/team.php": "/people/"}


@pytest.mark.parametrize(
    ("old_start", "new_start"), [("/index.html", "/"), ("/", "/index.html"), ("/en/", "/"), ("/", "/en/")]
)
def test_compare_different_start_urls_reports_removed(mock_server, run_crawl, old_start, new_start):
    old_routes = {
        old_start: build_html("/kept", "/a", "/b", title="Home"),
        "/a": build_html("/c"),
        "/b": build_html(),
        "/c": build_html(),
    }
    old = run_crawl(mock_server(old_routes | {"/kept": build_html()}).origin + old_start)
    new = run_crawl(
        mock_server({new_start: build_html("/kept", title="Home"), "/kept": build_html()}).origin + new_start
    )

    assert get_changes(old, new) == dict.fromkeys(("/a", "/b", "/c"), "removed")
    assert get_paths(old, new, "unknown") == {old_start}


def test_compare_own_origin_in_query_matches_across_hosts(mock_server, run_crawl):
    sites = [mock_server({"/embed*": build_html()}) for _ in range(2)]
    for site in sites:
        site.routes["/"] = build_html("/embed?url=" + quote(site.url, safe=""), "/embed?next=" + site.url)

    assert get_changes(*(run_crawl(site.url) for site in sites)) == {}


def test_compare_start_in_section_leaves_other_sections_unknown(mock_server, run_crawl):
    site = mock_server(
        {"/": build_html("/en/", "/de/", title="Languages"), "/en/": build_html(), "/de/": build_html("/dead")}
    )
    old, new = run_crawl(site.url), run_crawl(site.url + "en/")

    assert get_changes(old, new) == {}
    assert get_paths(old, new, "unknown") == {"/", "/de/"}
    assert "added" not in get_changes(new, old).values()


@pytest.mark.parametrize(
    ("options", "routes"),
    [({"max_urls": 2}, {}), ({}, {"/hub": MockResponse(status=403)}), ({}, {"/hub": MockResponse(status=500)})],
)
def test_compare_unread_referrer_prevents_removed_and_fixed(mock_server, run_crawl, options, routes):
    site = mock_server(
        {
            "/": build_html("/x", "/hub", "/a", "/dead"),
            "/x": build_html(),
            "/hub": build_html("/a", "/dead"),
            "/a": build_html(),
        }
    )
    old = run_crawl(site.url)
    site.routes |= {"/": build_html("/x", "/hub"), **routes}
    new = run_crawl(site.url, **options)

    assert not {"removed", "fixed"} & set(get_changes(old, new).values())
    assert "/a" in get_paths(old, new, "unknown")


def test_compare_coverage_gap_is_stated(mock_server, run_crawl, authenticated_client):
    site = mock_server({"/": build_html("/a", "/dead"), "/a": build_html()})
    old = run_crawl(site.url)
    site.routes["/"] = '<title>Sign in</title><form><input type="password" name="password"></form>'
    new = run_crawl(site.url)

    body = authenticated_client.get(f"/api/crawls/{new.pk}/compare/{old.pk}/").json()

    assert not {"removed", "fixed"} & {row["change"] for row in body["results"]}
    assert "login form" in " ".join(body["caveats"])


def test_plan_includes_old_redirects_and_redirects_to_404(mock_server, run_crawl):
    old_routes = {"/team.php": TEAM_PAGE, "/kept": build_html(), "/staff": build_redirect("/team.php")}
    old_routes |= {
        "/linked": build_redirect("/kept"),
        "/unlinked": build_redirect("/kept"),
        "/latest": build_redirect("/kept", 302),
    }
    old = run_crawl(mock_server(old_routes | {"/": build_html(*old_routes)}).url)
    new_routes = {"/team.php": build_redirect("/missing"), "/kept": build_html(), "/people/": TEAM_PAGE}
    new = run_crawl(mock_server(new_routes | {"/": build_html(*new_routes, "/linked")}).url)

    assert get_changes(old, new)["/team.php"] == "newly-broken"
    assert get_moves(old, new) == {
        "/team.php": "/people/",
        "/staff": "/people/",
        "/linked": "/kept",
        "/unlinked": "/kept",
    }


def test_unknown_urls_are_counted_in_api_page_and_rules(partial_migration, authenticated_client):
    old, new, _ = partial_migration
    path = f"/crawls/{new.pk}/compare/{old.pk}/"

    body = authenticated_client.get("/api" + path).json()

    assert body["unknown"] == 6
    assert body["rules_complete"] is False
    assert f"Only crawl {new.pk} excluded /hub." in body["caveats"]
    assert authenticated_client.get(f"/api{path}unknown/").json()["count"] == 6
    assert "6 URLs of the old site are unknown" in authenticated_client.get(path).text
    assert "/team.php" in authenticated_client.get(path + "?change=unknown").text
    for server in ("nginx", "apache", "redirects"):
        assert b"# INCOMPLETE: 6 URLs" in authenticated_client.get(f"{path}rules/{server}/").getvalue()


def test_request_unknown_completes_plan(partial_migration, request_unknown, authenticated_client):
    old, new, _ = partial_migration

    job = request_unknown(old, new, include_excluded=True)

    assert job.message == "Direct requests: 5 working, 1 broken."
    assert get_changes(old, new) == {"/": "changed", "/team.php": "removed", "/moved": "changed", "/people/": "added"}
    assert get_moves(old, new) == {"/team.php": "/people/"}
    assert b"INCOMPLETE" not in authenticated_client.get(f"/crawls/{new.pk}/compare/{old.pk}/rules/nginx/").getvalue()


def test_request_unknown_respects_exclusions_robots_and_network_policy(partial_migration, request_unknown, mock_server):
    old, new, site = partial_migration
    private_site = mock_server({"/": build_html()}, host=PRIVATE_HOST)
    site.routes |= {
        "/robots.txt": build_response("User-agent: *\nDisallow: /private"),
        "/error": MockResponse(status=500),
    }
    site.routes["/moved"] = build_redirect(private_site.url)

    request_unknown(old, new)

    assert get_paths(old, new, "unknown") == {"/hub", "/private", "/error"}
    assert not {"/hub", "/private"} & set(site.paths)
    assert private_site.paths == []


def test_request_unknown_skips_action_links(mock_server, run_crawl, request_unknown):
    action = "/posts/1?action=trash&_wpnonce=5f3a9c1b7e"
    old_site = mock_server({"/": build_html(action, "/a"), action: build_html(), "/a": build_html()})
    old = run_crawl(old_site.url, allow_action="*action=trash")
    site = mock_server({"/": build_html(), "/a": build_redirect(action), action: build_html()})
    new = run_crawl(site.url)

    request_unknown(old, new)

    assert action in old_site.paths
    assert "/a" in site.paths
    assert action not in site.paths
    assert count_unknown_urls(CrawlPair(old, new)).total == 0


def test_request_unknown_working_unlinked_page_leaves_plan(mock_server, run_crawl, request_unknown):
    old = run_crawl(mock_server({"/": build_html("/team.php"), "/team.php": TEAM_PAGE}).url)
    new = run_crawl(mock_server({"/": build_html("/people/"), "/people/": TEAM_PAGE, "/team.php": TEAM_PAGE}).url)
    assert get_moves(old, new) == {"/team.php": "/people/"}

    request_unknown(old, new)

    assert get_moves(old, new) == {}


def test_request_unknown_site_down_stores_nothing(partial_migration, request_unknown):
    old, new, site = partial_migration
    site.routes.clear()

    assert request_unknown(old, new).failed
    assert not Probe.objects.exists()


def test_request_unknown_signed_in_crawl_requires_login(mock_server, run_crawl, request_unknown, authenticated_client):
    old = run_crawl(mock_server({"/": build_html("/a"), "/a": build_html()}).url)
    site = mock_server(
        {"/*": lambda request: build_html() if "Authorization" in request.headers else MockResponse(status=401)}
    )
    site.routes["/a"] = lambda request: MockResponse(status=410 if "Authorization" in request.headers else 401)
    new = run_crawl(site.url, basic_auth="ann:secret")

    assert authenticated_client.post(f"/api/crawls/{new.pk}/compare/{old.pk}/unknown/").status_code == 400
    job = request_unknown(old, new, basic_auth="ann:secret")

    assert job.message == "Direct requests: 1 broken."
    assert job.arguments["secrets"] == ""


def test_request_unknown_form_shows_progress_then_result(partial_migration, authenticated_client):
    old, new, _ = partial_migration
    path = f"/crawls/{new.pk}/compare/{old.pk}/"

    assert "checked so far" in authenticated_client.post(path + "request-unknown/", follow=True).text
    jobs.run_job(Job.objects.get().pk)

    assert "1 URL of the old site is unknown" in authenticated_client.get(path).text


def test_compare_command_counts_lists_and_requests_unknown(partial_migration, cli):
    old, new, _ = partial_migration

    assert "6 URLs of the old site are unknown" in cli.run("compare", old.pk, new.pk).stderr
    assert len(cli.read_records("compare", old.pk, new.pk, "--unknown")) == 6
    result = cli.run("compare", old.pk, new.pk, "--request-unknown", "--include-excluded", "--format", "redirects")

    assert "/team.php /people/ 301" in result.stdout
    assert "incomplete" not in (result.stdout + result.stderr).lower()
