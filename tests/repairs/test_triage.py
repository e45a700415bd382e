import pytest
from django.test import Client

from sentinel.accounts.principal import Principal
from sentinel.crawls import jobs
from sentinel.crawls.models import Job, ListedLink
from sentinel.operations.models import ShareLink
from sentinel.repairs import hooks
from sentinel.reports.navigation import get_crawl_links
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect
from tests.support.results import get_urls_by_path


@pytest.fixture
def triage(authenticated_client):
    class Triage:
        def __init__(self, crawl):
            self.crawl, self.api = crawl, f"/api/crawls/{crawl.pk}/problems/"

        def get_rows(self, state="open"):
            rows = authenticated_client.get(self.api, {"state": state}).json()["results"]
            return {
                f"{row['url']}#{row['fragment']}".removeprefix(self.crawl.url).removesuffix("#"): row for row in rows
            }

        def post(self, path, **data):
            return authenticated_client.post(f"{self.api}{path}/", data, content_type="application/json").json()

        def submit_decision(self, name, decision, **more):
            return self.post("decisions", keys=[self.get_rows("")[name]["key"]], decision=decision, **more)

        def run_job(self, path, **data):
            job = self.post(path, **data)["id"]
            jobs.run_job(job)
            return Job.objects.get(pk=job).message

        def recheck(self):
            return self.run_job("rechecks", among="unignored")

        def get_selected_fixes(self):
            rows = authenticated_client.get(f"/api/crawls/{self.crawl.pk}/reports/chosen-fixes/").json()["results"]
            return {row["url"].removeprefix(self.crawl.url): row["suggestion"] for row in rows}

    return Triage


def build_template_site(footer, pages=25):
    return {"/": build_html(*(f"/{n}/" for n in range(pages)), "/rare")} | {
        f"/{n}/": build_html(*footer, title=f"Page {n}") for n in range(pages)
    }


def test_issues_template_link_variants_are_grouped(mock_server, run_crawl, triage, authenticated_client):
    rows = triage(crawl := run_crawl(mock_server(build_template_site(["/imprint", "terms", "#main"])).url)).get_rows()
    assert [(name, row["pages"], row["urls"], row["in_template"]) for name, row in rows.items()] == [
        ("0/terms", 25, 25, True),
        ("imprint", 25, 1, True),
        ("rare", 1, 1, False),
        ("0/#main", 25, 25, True),
    ]
    assert (
        authenticated_client.get(f"/api/crawls/{crawl.pk}/problems/{rows['0/terms']['key']}/links/").json()["count"]
        == 25
    )
    assert "on 25 pages" in authenticated_client.get(f"/crawls/{crawl.pk}/mend/{rows['imprint']['key']}/").text


def test_first_seen_survives_inconclusive_crawl_and_resets_after_fix(mock_server, run_crawl, triage):
    site = mock_server({"/": build_html("/a", "/b")})
    first = triage(run_crawl(site.url)).get_rows()
    site.routes |= {"/a": MockResponse(status=401), "/b": build_html()}
    run_crawl(site.url)
    del site.routes["/a"], site.routes["/b"]
    last = triage(run_crawl(site.url)).get_rows()
    assert last["a"]["since"] == first["a"]["since"] < last["b"]["since"]


def test_decisions_select_fixes_and_apply_to_later_crawls(mock_server, run_crawl, triage):
    site = mock_server({"/": build_html("/ONE", "/TWO", "/THREE", "/zzz", "/one", "/two", "/three")})
    site.routes |= {f"/{name}": build_html(title=name) for name in ("one", "two", "three")}
    first = triage(run_crawl(site.url, external=False))
    first.submit_decision("TWO", "reject")
    first.submit_decision("THREE", "ignore", note="On purpose")
    for raw_url in ("javascript:alert(1)", "/zzz", "/ONE", "http://"):
        assert "detail" in first.submit_decision("zzz", "accept", replacement=raw_url)
    first.submit_decision("zzz", "accept", replacement=" www.example.com/a b#c ")
    later = triage(run_crawl(site.url))
    assert later.get_selected_fixes() == {"ONE": site.url + "one", "zzz": "https://www.example.com/a%20b#c"}
    assert later.get_rows("ignored")["THREE"]["note"] == "On purpose"
    assert later.post("decisions", among="sure", decision="accept") == {"decided": 1}
    later.submit_decision("TWO", "reopen")
    assert list(later.get_rows()) == ["TWO"]


@pytest.mark.parametrize(
    ("options", "is_fetched"), [({}, False), ({"basic_auth": "a:b"}, False), ({"store_responses": False}, True)]
)
def test_locate_links_fetches_only_pages_that_are_not_stored(mock_server, run_crawl, triage, options, is_fetched):
    site = mock_server(
        {"/": "<title>T</title>\r\n<!-- <a href=a> -->\r\n<a\r\n  href='a'>A</a><a href=#x>\n<a href='http://['>"}
    )
    issues = triage(run_crawl(site.url, **options))
    site.requests.clear()
    issues.run_job("lines", sources=[0])
    assert bool(site.requests) == is_fetched
    assert {name: (row["line"], row["column"]) for name, row in issues.get_rows().items()} == {
        "a": (4, 9),
        "#x": (4, 25),
        "http://[": (5, 10),
    }


def test_recheck_detects_restored_url_redirect_anchor_and_fixed_page(mock_server, run_crawl, triage):
    site = mock_server({"/": build_html("/back", "/moved", "/typo", "/still", "/p#a"), "/p": build_html(title="P")})
    issues = triage(run_crawl(site.url))
    site.routes |= {
        "/back": build_html("/fresh", title="Back"),
        "/moved": build_redirect("/new", 302),
        "/new": build_html(title="New"),
    }
    site.routes |= {
        "/": build_html("/back", "/moved", "/right", "/still", "/p#a"),
        "/right": build_html(),
        "/p": "<p id=a>P",
    }
    assert issues.recheck() == "Checked again: 4 fixed, 1 not fixed."
    assert issues.get_rows("mended").keys() == {"back", "moved", "typo", "p#a"}
    assert issues.get_rows().keys() == {"still", "fresh"}
    assert ListedLink.objects.filter(listing="broken").count() == 2


def test_recheck_template_link_reads_all_pages_only_after_change(mock_server, run_crawl, triage):
    site = mock_server(build_template_site(["/imprint"]))
    issues = triage(run_crawl(site.url))
    site.requests.clear()
    issues.recheck()
    assert sum(path[1:-1].isdecimal() for path in site.paths) == 10
    site.routes |= build_template_site([])
    issues.recheck()
    assert issues.get_rows().keys() == {"rare"}


def test_recheck_site_down_changes_nothing(mock_server, run_crawl, triage):
    site = mock_server({"/": build_html("/p"), "/p": build_html("/dead", title="P")})
    issues = triage(run_crawl(site.url))
    site.routes |= {"/p": MockResponse(status=500), "/dead": MockResponse(status=401)}
    assert issues.recheck() == "Checked again: 1 not fully checked."
    site.routes["/"] = MockResponse(status=500)
    assert "nothing was changed" in issues.recheck()
    assert [row["reason"] for row in issues.get_rows().values()] == ["The URL was not found (404)."]


def test_recheck_signed_in_crawl_sends_no_anonymous_request(mock_server, run_crawl, triage, authenticated_client):
    other = mock_server({}, host=EXTERNAL_HOST)
    site = mock_server({"/": build_html("/dead", other.url + "x")})
    issues = triage(run_crawl(site.url, cookie="a=b"))
    site.requests.clear()
    other.routes["/x"] = build_html()
    assert "1 fixed, 1 not fully checked. This crawl's login has been erased" in issues.recheck()
    issues.run_job("lines", sources=[0])
    assert site.paths == []
    assert list(issues.get_rows()) == ["dead"]
    shown = authenticated_client.get(f"/crawls/{issues.crawl.pk}/mend/").text
    assert "its login was erased" in shown
    assert "data-recheck>Check again" not in shown.partition("</table>")[0]


def test_replacement_anchor_for_template_link_applies_per_page(mock_server, run_crawl, triage):
    site = mock_server(
        {path: html + "<p id=content>" for path, html in build_template_site(["#main"], pages=5).items()}
    )
    issues = triage(run_crawl(site.url))
    issues.submit_decision("0/#main", "accept", replacement="#content")
    assert issues.get_selected_fixes() == {f"{n}/": f"{site.url}{n}/#content" for n in range(5)}


def test_triage_guest_sees_issues_without_notes_or_earlier_crawls(mock_server, run_crawl, triage):
    site = mock_server({"/": build_html("/About", "/about", "/zzz"), "/about": build_html(title="About")})
    run_crawl(site.url)
    issues = triage(crawl := run_crawl(site.url))
    issues.submit_decision("zzz", "ignore", note="PRIVATE")
    (guest := Client()).get(ShareLink.objects.create(crawl=crawl).get_absolute_url())
    triage_url, key = f"/crawls/{crawl.pk}/mend/", issues.get_rows("ignored")["zzz"]["key"]
    assert "in another letter case" in (shown := guest.get(triage_url).text)
    assert "data-decision" not in shown
    issues.submit_decision("About", "accept")
    assert b"^/About" in guest.get(triage_url + "rules/nginx/").getvalue()
    for path in (
        f"{triage_url}?state=ignored",
        f"{triage_url}?state=ignored&download=csv",
        f"{triage_url}{key}/",
        issues.api,
    ):
        assert b"/zzz" in (sent := guest.get(path).getvalue())
        assert b"PRIVATE" not in sent
    report = guest.get(f"/crawls/{crawl.pk}/report.html").getvalue()
    assert b"/About" in report
    assert b"Changes since" not in report


def test_ignore_template_link_covers_all_urls(mock_server, run_crawl, triage):
    issues = triage(crawl := run_crawl(mock_server(build_template_site(["terms"], pages=5)).url))
    assert hooks.get_ignored_url_ids(crawl) == []
    issues.submit_decision("0/terms", "ignore")
    assert sorted(hooks.get_ignored_url_ids(crawl)) == sorted(
        get_urls_by_path(crawl)[f"/{n}/terms"].pk for n in range(5)
    )


def test_ignore_template_link_survives_fix_of_one_page(mock_server, run_crawl, triage):
    server = mock_server(build_template_site(["imprint"], pages=5))
    issues = triage(run_crawl(server.url))
    issues.submit_decision("0/imprint", "ignore")
    key = issues.get_rows("ignored")["0/imprint"]["key"]
    server.routes["/0/"] = build_html(title="Page 0")

    assert issues.run_job("rechecks", keys=[key]) == "Checked again: 1 not fixed."
    issues.crawl.refresh_from_db()
    assert issues.get_rows().keys() == {"rare"}
    assert issues.get_rows("mended") == {}
    assert triage(run_crawl(server.url)).get_rows().keys() == {"rare"}


def test_ignore_single_url_survives_growth_into_template_group(mock_server, run_crawl, triage):
    server = mock_server(build_template_site(["imprint"], pages=1))
    triage(run_crawl(server.url)).submit_decision("0/imprint", "ignore")
    server.routes |= build_template_site(["imprint"], pages=6)

    assert triage(run_crawl(server.url)).get_rows("ignored").keys() == {"0/imprint"}


def test_triage_page_of_failed_crawl_states_failure(mock_server, run_crawl, authenticated_client):
    crawl = run_crawl(mock_server({"/": MockResponse(status=500)}).url)

    html = authenticated_client.get(f"/crawls/{crawl.pk}/mend/").text

    assert "Nothing to" not in html
    assert "The server fails repeatedly" in html


def test_tab_counts_ignored_issues_are_left_out(mock_server, run_crawl, triage, authenticated_client):
    routes = {"/": build_html("/x", "/y", "/a#one", "/a#two", "/old"), "/a": build_html(), "/old": build_redirect("/a")}
    issues = triage(crawl := run_crawl(mock_server(routes).url))
    for name in ("x", "a#one", "old"):
        issues.submit_decision(name, "ignore")
    counts = {link.label: link.count for link in get_crawl_links(Principal(crawl.owner), crawl)}
    assert [counts[label] for label in ("Broken links", "Missing anchors", "Redirects")] == [1, 1, 0]
    checks = authenticated_client.get(crawl.get_absolute_url()).context["found_checks"]
    assert {check["label"]: check["count"] for check in checks} == {"Broken links": 1, "Missing anchors": 1}
