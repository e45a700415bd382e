"""Everything that presents a crawl's results must state its coverage gaps."""

from xml.etree import ElementTree

import pytest

from sentinel.client_reports.renderer import render_client_report
from tests.support.mock_server import MockResponse, build_html

NOFOLLOW_SITE = {"/": "<meta name=robots content=nofollow>" + build_html("/a"), "/a": build_html("/gone")}


@pytest.fixture
def incomplete_crawl(mock_server, run_crawl):
    return run_crawl(mock_server(NOFOLLOW_SITE).url)


@pytest.mark.parametrize(
    ("path", "false_claim"),
    [
        ("", "looks healthy"),
        ("lists/broken/", "No broken links"),
        ("lists/emails/", "No address is exposed"),
        ("lists/urls/", "No URL has been found"),
        ("lists/coverage/", "There is no gap"),
        ("mend/", "Nothing to fix"),
        ("checks/?check=slow", "Every page passes"),
        ("checks/", "Every page passes"),
    ],
)
def test_page_with_gap_states_cause_and_next_step(authenticated_client, incomplete_crawl, path, false_claim):
    html = authenticated_client.get(incomplete_crawl.get_absolute_url() + path).text

    assert false_claim not in html
    assert "The start page is marked nofollow" in html
    assert "--ignore-robots" in html


def test_home_badge_with_gap_names_cause(authenticated_client, incomplete_crawl):
    html = authenticated_client.get("/").text

    assert "None broken" not in html
    assert "Incomplete: nofollow" in html


def test_client_report_with_gap_states_cause(incomplete_crawl):
    html = render_client_report(incomplete_crawl)

    assert "No link needs a fix" not in html
    assert "The start page is marked nofollow" in html


def test_api_crawl_with_gap_is_incomplete(authenticated_client, incomplete_crawl):
    coverage = authenticated_client.get(f"/api/crawls/{incomplete_crawl.pk}/").json()["coverage"]
    rows = authenticated_client.get(f"/api/crawls/{incomplete_crawl.pk}/reports/coverage/").json()["results"]

    assert coverage["complete"] is False
    assert [(gap["cause"], gap["count"]) for gap in coverage["gaps"]] == [("nofollow", 1)]
    assert rows == coverage["gaps"]


def test_api_crawl_without_gap_is_complete(authenticated_client, mock_server, run_crawl):
    crawl = run_crawl(mock_server({"/": build_html()}).url)

    assert authenticated_client.get(f"/api/crawls/{crawl.pk}/").json()["coverage"] == {"complete": True, "gaps": []}


@pytest.mark.parametrize(
    ("routes", "gate", "cause"),
    [
        (NOFOLLOW_SITE, "broken", "nofollow"),
        (NOFOLLOW_SITE, "emails", "nofollow"),
        ({"/*": MockResponse(status=502)}, "broken", "site-down"),
    ],
)
def test_fail_on_with_gap_exits_1_and_fails_in_junit(cli, mock_server, tmp_path, routes, gate, cause):
    junit_path = tmp_path / "junit.xml"

    cli.run("crawl", mock_server(routes).url, "--rate", 0, "--fail-on", gate, "--junit", junit_path, status=1)

    root = ElementTree.parse(junit_path)
    assert [case.get("name") for case in root.iterfind(".//testcase[failure]")] == [cause]
    assert all(len(case) for case in root.iterfind(".//testcase")), "No test case may pass."


def test_commands_without_fail_on_report_gap_and_exit_0(cli, mock_server):
    result = cli.run("crawl", mock_server(NOFOLLOW_SITE).url, "--rate", 0)

    assert "Incomplete crawl (nofollow)" in result.stderr
    assert "Incomplete crawl (nofollow)" in cli.run("export", result.stdout.strip(), "broken").stderr
