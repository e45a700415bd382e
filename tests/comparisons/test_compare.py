import pytest

from crawler.urls import get_path_and_query
from sentinel.accounts.principal import Principal
from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.models import Change
from sentinel.comparisons.redirect_plan import CrawlPair
from sentinel.comparisons.services import export_migration_rules
from sentinel.crawls.models import Crawl
from sentinel.crawls.store.purge import purge_crawl_rows
from sentinel.reports.models import Derivation
from tests.support.mock_server import MockResponse, build_html, build_redirect, build_response


def get_changes(old, new):
    return {
        get_path_and_query(url) if url[:4] == "http" else url: kind
        for url, kind in CHANGES.get_rows(new, old).exclude(kind="unknown").values_list("url", "kind")
    }


def get_rule_lines(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_compare_changed_site_reports_all_change_kinds(mock_server, run_crawl):
    kept = ("/same", "/edited", "/dies", "/dead", "/revives", "/moves")
    routes = {path: build_html(title=path, text=path) for path in ("/same", "/edited", "/dies", "/goes", "/moves")}
    site = mock_server(routes := routes | {"/": build_html(*kept, "/goes", "/unlinked", "mailto:old@example.com")})
    old = run_crawl(site.url)
    del routes["/dies"], routes["/goes"]
    routes |= {
        "/edited": build_html(title="/edited", text="new"),
        "/revives": build_html(),
        "/new": build_html(),
        "/moves": build_redirect("/same"),
    }
    routes["/"] = build_html(*kept, "/new", "mailto:OLD@example.com", "mailto:new@example.com")
    new = run_crawl(site.url)
    assert get_changes(old, new) == {
        **{"/dies": "newly-broken", "/dead": "still-broken", "/revives": "fixed", "/unlinked": "fixed"},
        **{"/goes": "removed", "/new": "added", "/edited": "changed", "/moves": "changed"},
        "mailto:new@example.com": "newly-exposed",
    }
    Crawl.objects.filter(pk=old.pk).update(deleted=True)
    purge_crawl_rows(old.pk)
    assert not Change.objects.exists()
    assert not Derivation.objects.exists()


@pytest.mark.parametrize(
    ("options", "routes"),
    [
        ({"depth": 0}, {}),
        ({"max_urls": 1}, {}),
        ({"exclude": "/a"}, {}),
        ({"include": "/none"}, {}),
        ({}, {"/robots.txt": build_response("User-agent: *\nDisallow: /a")}),
        ({}, {"/a": MockResponse(status=401)}),
        ({}, {"/a": MockResponse(status=500)}),
        ({}, {"/a": build_redirect("/", 302)}),
    ],
)
def test_compare_unreached_urls_are_not_removed_fixed_or_added(mock_server, run_crawl, options, routes):
    site = mock_server(
        {
            "/": build_html("/a"),
            "/a": build_html("/b", "/dead", title="A"),
            "/b": build_html("/c", "/gone"),
            "/c": build_html(),
        }
    )
    whole = run_crawl(site.url)
    site.routes |= routes
    partial = run_crawl(site.url, **options)
    assert get_changes(whole, partial).keys() <= {"/a"}
    assert not {"removed", "fixed"} & set(get_changes(whole, partial).values())
    assert "added" not in get_changes(partial, whole).values()


def test_compare_different_hosts_builds_redirect_plan_by_path(mock_server, run_crawl, authenticated_client):
    team = build_html(title="Team", text="who works here and why")
    live = run_crawl(
        mock_server(
            {
                "/": build_html("/team.php", "/x", "/y"),
                "/team.php": team,
                "/x": build_html(),
                "/y": build_html(title="Y"),
            }
        ).url
    )
    staging = run_crawl(
        mock_server({"/": build_html("/people/", "/x", "/x"), "/people/": team, "/x": build_html()}).url
    )
    assert get_changes(live, staging) == {"/team.php": "removed", "/y": "removed", "/people/": "added"}
    rules = "".join(export_migration_rules(CrawlPair(live, staging), "redirects"))
    assert get_rule_lines(rules) == ["/team.php /people/ 301"]
    assert authenticated_client.get(f"/api/crawls/{staging.pk}/compare/{live.pk}/?change=added").json()["count"] == 1
    assert (
        "1 of 2 removed or broken URLs redirected"
        in authenticated_client.get(f"/crawls/{staging.pk}/compare/?with={live.pk}", follow=True).text
    )


def test_redirect_plan_shared_decisions_are_applied(mock_server, run_crawl, authenticated_client):
    team = build_html(title="Team", text="who works here and why")
    live = run_crawl(
        mock_server({"/": build_html("/team.php", "/y"), "/team.php": team, "/y": build_html(title="Y")}).url
    )
    staging = run_crawl(mock_server({"/": build_html("/team.php", "/people/"), "/people/": team}).url)
    api = f"/api/crawls/{staging.pk}/compare/{live.pk}/"
    keys = {get_path_and_query(row["url"]): row["key"] for row in authenticated_client.get(api).json()["results"]}

    def get_rules_after(path, url, **decision):
        authenticated_client.post(
            path + "decisions/", {"keys": [keys[url]], **decision}, content_type="application/json"
        )
        return get_rule_lines(authenticated_client.get(api + "rules/redirects/").getvalue().decode())

    assert get_rules_after(api, "/y", decision="accept", replacement="/y") == []
    assert get_rules_after(api, "/team.php", decision="accept") == ["/team.php /people/ 301"]
    assert get_rules_after(f"/api/crawls/{staging.pk}/problems/", "/team.php", decision="reject") == []
    assert get_rules_after(api, "/y", decision="accept", replacement="people/") == ["/y /people/ 301"]
    suggested = {
        get_path_and_query(row["url"]): row["suggestion"] for row in authenticated_client.get(api).json()["results"]
    }
    assert suggested == {"/team.php": "", "/y": staging.url + "people/", "/people/": ""}
    assert get_rules_after(api, "/y", decision="reopen") == []


def test_trend_and_map_two_crawls_show_changes(mock_server, run_crawl, authenticated_client, administrator):
    from sentinel.comparisons.mapping import get_color_schemes

    site = mock_server({"/": build_html("/a"), "/a": build_html()})
    old = run_crawl(site.url)
    del site.routes["/a"]
    new = run_crawl(site.url)
    rows = authenticated_client.get(f"/api/crawls/{new.pk}/trend/").json()["results"]
    assert [(row["crawl"], row["pages"], row["broken"]) for row in rows] == [(new.pk, 1, 1), (old.pk, 2, 0)]
    assert "Broken URLs" in authenticated_client.get(f"/crawls/{new.pk}/trend/").text
    [colouring] = get_color_schemes(Principal(administrator), new, "")
    assert colouring.classify([0, 1]) == {1: "Newly broken"}
