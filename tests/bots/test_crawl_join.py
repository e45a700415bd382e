import pytest

from sentinel.bots import crawl_join, mapping, reports, services
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.models import Hits, Traffic, UncrawledNotFound
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.store.purge import purge_crawl_rows
from sentinel.reports.pagination import stream_rows
from tests.bots.logs import AHREFS, FIREFOX, ROBOTS, format_log_line, run_analysis
from tests.support.mock_server import MockResponse, build_html, build_response

LOG = [
    *(format_log_line(FIREFOX, "/", at) for at in range(12)),
    format_log_line(FIREFOX, "/?utm_source=news&fbclid=abc"),
    format_log_line(FIREFOX, "/caf%c3%a9"),
    format_log_line(target="/"),
    format_log_line(target="/caf\\xC3\\xA9"),
    format_log_line(AHREFS, "/pricing.html"),
    format_log_line(FIREFOX, "/gone-a", status=404),
    *(format_log_line(FIREFOX, "/gone-b", at, 404) for at in range(3)),
    *(format_log_line(FIREFOX, "/Pricing.html", at, 404, "https://forum.example/topic?user=7") for at in range(2)),
    format_log_line(FIREFOX, "/Pricing.html", status=404, referrer="https://blog.example/"),
    format_log_line(FIREFOX, "/zzz", status=410),
    format_log_line(AHREFS, "/only-bots", status=404),
]


@pytest.fixture
def site(mock_server):
    return mock_server(
        {
            "/": build_html("/gone-a", "/gone-b", "/café", "/pricing.html", "/hidden", title="Home"),
            "/caf%C3%A9": build_html(title="Café"),
            "/pricing.html": build_html("/gone-a", title="Pricing"),
            "/hidden": '<meta name="robots" content="noindex"><title>Hidden</title>',
            "/robots.txt": build_response(ROBOTS.replace("Crawl-delay: 10\n", "")),
        }
    )


@pytest.fixture
def crawl(site, run_crawl):
    return run_crawl(site.url)


def get_report_rows(report, subject, site, *fields):
    found = stream_rows(report, type(subject).objects.get(pk=subject.pk))
    return [tuple(str(row[name]).replace(site.origin, "") for name in fields) for row in found]


def test_join_path_variants_match_crawl_urls(administrator, site, crawl):
    run_analysis(administrator, LOG, crawl=crawl)
    hits = get_report_rows(reports.HITS, crawl, site, "url", "people", "bots", "engines")
    assert {("/", "13", "1", "1"), ("/caf%C3%A9", "1", "1", "1"), ("/pricing.html", "0", "1", "0")} < set(hits)


def test_broken_links_report_is_ordered_by_hits(administrator, site, crawl):
    run_analysis(administrator, LOG, crawl=crawl)
    assert get_report_rows(reports.BROKEN_BY_HITS, crawl, site, "url", "hits", "pages") == [
        ("/gone-b", "3", "1"),
        ("/gone-a", "1", "2"),
    ]


def test_uncrawled_404s_include_referrers_and_suggestions(administrator, site, crawl):
    analysis = run_analysis(administrator, LOG, crawl=crawl)
    assert get_report_rows(reports.NOT_FOUND_URLS, analysis, site, "url", "hits", "referrers", "suggestion") == [
        ("/Pricing.html", "3", "['https://forum.example/topic', 'https://blog.example/']", "/pricing.html"),
        ("/zzz", "1", "[]", ""),
    ]


def test_uncrawled_404s_high_confidence_export_as_redirects(administrator, crawl, authenticated_client):
    analysis = run_analysis(administrator, LOG, crawl=crawl)
    rules = f"/bots/{analysis.pk}/joined/{Traffic.objects.get().pk}/redirects/"
    assert rules in authenticated_client.get(f"/bots/{analysis.pk}/joined/").text
    assert authenticated_client.get(rules).getvalue().splitlines()[1:] == [b"/Pricing.html /pricing.html 301"]


def test_unvisited_report_excludes_noindex_pages(administrator, site, crawl):
    run_analysis(administrator, LOG, crawl=crawl)
    assert get_report_rows(reports.UNVISITED, crawl, site, "url") == [("/pricing.html",)]


def test_map_with_hits_has_people_and_bot_color_schemes(administrator, site, crawl):
    assert list(mapping.get_color_schemes(None, Crawl.objects.get(), "")) == []
    run_analysis(administrator, LOG, crawl=crawl)
    numbers = {url.url.removeprefix(site.origin): url.index for url in Url.objects.of(crawl)}
    people, bots = (
        item.classify(list(numbers.values())) for item in mapping.get_color_schemes(None, Crawl.objects.get(), "")
    )
    assert people[numbers["/"]] == "10 to 99"
    assert people.get(numbers["/pricing.html"]) is None
    assert bots[numbers["/pricing.html"]] == "1 to 9 hits"


def test_robots_download_uses_crawled_site(administrator, site, crawl):
    log = [format_log_line(target="/tmp/")]
    assert run_analysis(administrator, log, robots={}, crawl=crawl).scores.get().content == 0.5
    site.routes["/robots.txt"] = MockResponse(status=404)
    assert run_analysis(administrator, log, robots={}, crawl=crawl).scores.get().content == 0
    site.routes["/robots.txt"] = MockResponse(status=401)
    with pytest.raises(InvalidLogInputError, match="responded with status 401"):
        run_analysis(administrator, log, robots={}, crawl=crawl)


def test_robots_download_obeys_network_policy(administrator, site, crawl):
    crawl.trusted, requested = False, len(site.requests)
    with pytest.raises(InvalidLogInputError, match="private address"):
        run_analysis(administrator, LOG, robots={}, crawl=crawl)
    assert len(site.requests) == requested


def test_join_unmatched_sites_is_skipped_after_scoring(administrator, crawl):
    analysis = run_analysis(
        administrator, [format_log_line(host="one.example"), format_log_line(host="two.example")], crawl=crawl
    )
    assert "not joined" in analysis.notes[0]
    assert not Traffic.objects.exists()


def test_join_other_host_keeps_the_earlier_join(administrator, crawl):
    first = run_analysis(administrator, format_log_line(host="example.com"), crawl=crawl)
    assert "as a copy of that site" in first.notes[-1]
    other = run_analysis(administrator, format_log_line(host="example.org"), crawl=crawl)
    assert "not joined" in other.notes[-1]
    assert first.joins.exists()
    named = run_analysis(administrator, format_log_line(host="example.org"), crawl=crawl, site="example.org")
    assert f"replace access.log.0 (logs-{first.pk})" in named.notes[-1]


def test_join_newer_analysis_replaces_older(administrator, site, crawl):
    run_analysis(administrator, LOG, crawl=crawl)
    run_analysis(administrator, [format_log_line(FIREFOX, "/")], crawl=crawl)
    assert get_report_rows(reports.HITS, crawl, site, "url", "people")[0] == ("/", "1")
    assert not UncrawledNotFound.objects.exists()


def test_join_stays_pending_until_processed(administrator, crawl):
    traffic, _ = crawl_join.attach_analysis(run_analysis(administrator, LOG), crawl)
    assert list(crawl_join.get_pending_joins()) == [traffic]
    crawl_join.join_if_due(traffic.pk)
    assert list(crawl_join.get_pending_joins()) == []
    assert Hits.objects.exists() is True


def test_join_failure_is_shown_and_retryable(administrator, crawl, authenticated_client, monkeypatch):
    analysis = run_analysis(administrator, LOG)
    traffic, _ = crawl_join.attach_analysis(analysis, crawl)
    assert "Joining…" in authenticated_client.get(f"/bots/{analysis.pk}/joined/").text
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(crawl_join, "_get_internal_urls", None)
        crawl_join.join_if_due(traffic.pk)
    shown = authenticated_client.get(f"/bots/{analysis.pk}/joined/").text
    assert "could not be joined" in shown
    assert ("data-poll" in shown) is False
    assert ("no crawl found" in shown) is False
    crawl_join.join_if_due(crawl_join.attach_analysis(analysis, crawl)[0].pk)
    assert "Hits by people" in authenticated_client.get(f"/bots/{analysis.pk}/joined/").text


def test_delete_analysis_or_crawl_removes_hits(administrator, crawl):
    services.delete_analysis(run_analysis(administrator, LOG, crawl=crawl))
    assert not Hits.objects.exists()
    analysis = run_analysis(administrator, LOG, crawl=crawl)
    Crawl.objects.update(deleted=True)
    purge_crawl_rows(crawl.pk)
    assert not Hits.objects.exists()
    assert not UncrawledNotFound.objects.exists()
    assert analysis.scores.count() == 2
