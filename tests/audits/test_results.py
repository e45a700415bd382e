from pathlib import Path

import pytest

from sentinel.accounts.principal import Principal
from sentinel.audits import runner, services
from sentinel.audits.definition import Severity
from sentinel.audits.mapping import get_color_schemes
from sentinel.audits.models import IgnoredFinding, StoredObservation
from sentinel.audits.reference import build_reference
from sentinel.audits.results import AuditResults
from sentinel.crawls.models import UrlResponse
from sentinel.crawls.services import delete_crawl
from sentinel.crawls.store.purge import purge_crawl_rows
from tests.audits.invalid_site import NOINDEX, build_canonical, build_links
from tests.audits.pages import build_page
from tests.support.mock_server import MockResponse, build_html

LOGO = "<img src='data:,logo' width=1 height=9>"


def build_routes(**parts):
    return {
        "/": build_page("home", build_links("/a", "/docs/b"), **parts),
        "/a": build_page("a", "<img src='data:,photo' width=1 height=9>", **parts),
        "/docs/b": build_page("b", **parts),
    }


def list_alt_findings(crawl):
    return [finding for finding in services.list_findings(crawl) if finding.rule.id == "missing-alt"]


def get_statuses(crawl):
    return {result.rule.id: result.status for result in services.list_rule_results(crawl)}


def test_rule_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/audit-rules.md").read_text("utf-8") == build_reference()


def test_findings_of_footer_and_content_are_grouped_shown_and_ignored(
    mock_server, run_crawl, authenticated_client, administrator
):
    crawl = run_crawl(mock_server(build_routes(footer=LOGO)).url)
    footer, content = list_alt_findings(crawl)
    api_path = f"/api/crawls/{crawl.pk}/"

    def list_checks():
        rows = authenticated_client.get(api_path + "reports/checks/", {"check": "missing-alt"}).json()["results"]
        return [row["finding"] for row in rows]

    assert (footer.location, footer.page_count) == ("in the footer", 3)
    assert (content.location, content.list_pages(5)) == ("in the content", [crawl.url + "a"])
    assert len(list_checks()) == 3
    assert services.get_element_source(Principal(administrator), crawl, footer) == LOGO
    *_, scheme = get_color_schemes(Principal(administrator), crawl, f"finding-{content.key}")
    assert list(scheme.classify(range(3))) == [content.example.page.index]

    authenticated_client.post(api_path + "audit/ignored/", {"finding": content.key}, "application/json")
    assert list_checks() == [footer.key] * 3
    authenticated_client.post(f"/crawls/{crawl.pk}/checks/findings/{footer.key}/ignore/")
    assert get_statuses(crawl)["missing-alt"] == "ignored"

    delete_crawl(crawl)
    purge_crawl_rows(crawl.pk)
    assert not IgnoredFinding.objects.exists()
    assert not StoredObservation.objects.exists()


def test_rule_setting_applies_to_site_and_rejects_invalid_values(mock_server, run_crawl, authenticated_client):
    crawl = run_crawl(mock_server(build_routes()).url)

    def update_rule(rule_id, **values):
        return authenticated_client.patch(f"/api/crawls/{crawl.pk}/audit/rules/{rule_id}/", values, "application/json")

    update_rule("long-title", threshold=11, severity="error")
    assert next((item.rule.id, item.page_count) for item in services.list_findings(crawl)) == ("long-title", 1)
    authenticated_client.post(f"/crawls/{crawl.pk}/checks/rules/missing-alt/", {"severity": "warning"})
    assert get_statuses(crawl)["missing-alt"] == "off"
    assert update_rule("missing-alt", threshold=1).status_code == 400
    assert update_rule("near-duplicate", threshold=101).status_code == 400
    assert update_rule("unknown", enabled=False).status_code == 404


def test_finding_changes_after_fix_are_new_and_fixed(mock_server, run_crawl):
    server = mock_server(build_routes(footer=LOGO))
    run_crawl(server.url)
    server.routes.update(build_routes(viewport=""))
    labels = {
        (item.finding.rule.id, item.finding.location): item.label
        for item in services.list_finding_changes(run_crawl(server.url))
    }
    assert labels["missing-alt", "in the footer"] == "Fixed"
    assert labels["missing-alt", "in the content"] == "Unchanged"
    assert labels["missing-viewport", ""] == "New"


def test_rule_statuses_with_gap_and_without_html_are_never_passed(mock_server, run_crawl):
    crawl = run_crawl(mock_server(build_routes()).url, max_urls=2)
    assert "passed" not in get_statuses(crawl).values()
    UrlResponse.objects.of(crawl).delete()
    crawl.revision += 1
    assert get_statuses(crawl)["missing-h1"] == "not-run"
    assert get_statuses(crawl)["missing-alt"] == "failed"


def test_audit_of_staging_copy_finds_the_issues_of_the_live_site(mock_server, run_crawl, list_failures):
    routes = {
        path: build_page(
            path,
            build_links("/a"),
            NOINDEX + build_canonical("https://example.com" + path),
            title="<title>Same</title>",
        )
        for path in ("/", "/a")
    }
    failures = list_failures(run_crawl(mock_server(routes).url, external=False))
    assert failures["duplicate-title"] == {"/", "/a"}
    assert failures["start-page-noindex"] == {"/"}
    assert "noindex-conflict" not in failures


@pytest.mark.usefixtures("chromium_path")
def test_audit_of_rendered_crawl_reports_axe_violations(mock_server, run_crawl, list_failures):
    routes = {"/": build_page("home", build_links("/a")), "/a": build_page("a", "<p style='color:#eee'>Pale text</p>")}
    crawl = run_crawl(mock_server(routes).url, render=True)
    findings = [finding for finding in services.list_findings(crawl) if finding.severity != "notice"]
    assert [(finding.rule.id, finding.list_pages(5)) for finding in findings] == [
        ("axe-color-contrast", [crawl.url + "a"])
    ]


@pytest.mark.parametrize(("headers", "expected"), [({}, "passed"), ({"Content-Length": None}, "incomplete")])
def test_large_image_rule_passes_only_with_known_sizes(mock_server, run_crawl, headers, expected):
    image = MockResponse(b"x" * 100, type="image/png", headers=headers)
    site = mock_server({"/": build_page(body="<img src=/photo.png alt=Photo>"), "/photo.png": image})
    assert get_statuses(run_crawl(site.url))["large-image"] == expected


def test_audit_more_issues_than_are_located_gives_lines_by_url_order(mock_server, run_crawl, monkeypatch):
    monkeypatch.setattr(runner, "_MAX_LOCATED_ISSUES", dict.fromkeys(Severity, 2))
    paths = ["/d", "/c", "/b", "/a"]
    routes = {"/": build_html(*paths)} | {path: build_html(title="One title", text=path) for path in paths}
    crawl = run_crawl((server := mock_server(routes)).url)
    rows = AuditResults(crawl).get_page_checks().filter(rule="duplicate-title").values_list("page__url", "line")
    lines = {url.removeprefix(server.origin): line for url, line in rows}
    assert lines == {"/a": 1, "/b": 1, "/c": None, "/d": None}
