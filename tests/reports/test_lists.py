import ssl

import trustme

from sentinel.crawls.models import ListedUrl, Url
from sentinel.crawls.store.refresh import refresh_all
from sentinel.reports.pagination import read_page, stream_rows
from sentinel.reports.query_params import Selection
from sentinel.reports.registry import get_reports
from tests.support.mock_server import EXTERNAL_HOST, build_html, build_response


def test_broken_report_has_final_url_target_and_source(get_rows):
    assert get_rows("broken", "url", "via", "source", "status", "text") == [
        ("/gone", "/gone", "/", 404, "go"),
        ("/gone", "/gone", "/a", 404, "go"),
        ("/gone", "/old", "/a", 404, "go"),
        ("/rare", "/rare", "/b", 404, "go"),
    ]


def test_grouped_row_counts_distinct_pages(crawl):
    top_row = read_page(get_reports()["broken"].grouped, crawl, Selection()).rows[0]
    assert top_row["pages"] == 2
    assert top_row["links"] == 3
    assert len(top_row["first_links"]) == 2
    assert top_row["more_pages"] is False


def test_impact_score_grows_with_source_rank(mock_server, run_crawl):
    routes = {
        "/": build_html("/minor", "/1", "/2", "/3"),
        "/minor": build_html("/dead-a"),
        "/major": build_html("/dead-b"),
    }
    site = mock_server(routes | {path: build_html("/major") for path in ("/1", "/2", "/3")})
    broken_rows = list(stream_rows(get_reports()["broken"], run_crawl(site.url)))
    assert [row["url"] for row in broken_rows] == [site.url + "dead-b", site.url + "dead-a"]
    assert broken_rows[0]["harm"] == 10


def test_fixed_link_is_removed_from_totals(crawl, get_rows):
    Url.objects.of(crawl).filter(url__endswith="/gone").update(verdict="ok")
    refresh_all(crawl)
    assert get_rows("broken", "url") == [("/rare",)]
    assert ListedUrl.objects.filter(crawl=crawl, listing="broken").count() == 1


def test_redirects_report_has_full_chain(site, get_rows):
    assert sorted(get_rows("redirects", "url", "target", "source", "hops", "chain", "verdict")) == [
        ("/hop", "/b", "/", 2, [site.url + "hop2", site.url + "b"], "ok"),
        ("/old", "/gone", "/a", 1, [site.url + "gone"], "broken"),
    ]


def test_reports_match_sample_site(get_rows):
    assert get_rows("unsure", "url", "source", "status") == [("/members", "/", 401)]
    assert get_rows("anchors", "url", "fragment", "source") == [("/b", "nowhere", "/")]
    assert get_rows("emails", "address", "source", "how") == [
        ("ann@example.com", "/a", "text"),
        ("ann@example.com", "/b", "mailto"),
    ]
    assert sorted(get_rows("media", "url", "source", "kind")) == [
        ("/guide.pdf", "/", "document"),
        ("/logo.png", "/a", "image"),
        ("/logo.png", "/b", "image"),
    ]
    assert get_rows("matches", "url", "count") == [("/a", 2), ("/", 1)]
    assert get_rows("orphans", "url") == [("/lonely",)]
    assert sorted(get_rows("sitemap-dead", "url", "status")) == [("/lost", 404), ("/old", 404)]
    assert get_rows("skipped", "url", "cause") == [("/secret", "robots")]
    assert ("/b", "/rare", "go") in get_rows("links", "source", "url", "text")
    assert get_rows("urls", "url", "verdict", "depth", "title", "parent")[0] == ("/", "ok", 0, "Home", None)


def test_navigation_counts_equal_row_counts(crawl):
    for report in get_reports().values():
        displayed_report = report.grouped or report
        for get_count in (report.count, displayed_report.total):
            if get_count and get_count(crawl) is not None:
                assert get_count(crawl) == len(list(stream_rows(displayed_report, crawl))), report.name


def test_insecure_report_lists_http_resource_of_https_page(mock_server, run_crawl):
    plain_site = mock_server({"/a.js": build_response("", "text/javascript")}, host=EXTERNAL_HOST)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    site = mock_server({"/": f"<script src={plain_site.url}a.js></script>"}, tls=tls)
    [row] = stream_rows(get_reports()["insecure"], run_crawl(site.url, self_signed=True))
    assert row["url"] == plain_site.url + "a.js"
    assert row["source"] == site.url
    assert row["element"] == "script"
