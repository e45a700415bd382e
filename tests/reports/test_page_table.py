"""The page table with its neighbors: conditions, views, segments, extraction, traffic and the workbook."""

import csv
import io
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict
from django.test import Client

from sentinel.crawls.models import Crawl
from sentinel.crawls.store.purge import purge_crawl_rows
from sentinel.operations.models import ShareLink
from sentinel.reports.conditions import parse_condition
from sentinel.reports.definition import Access
from sentinel.reports.extraction.services import save_extractor
from sentinel.reports.lists import listed_links, pages
from sentinel.reports.models import PageFields, PageValue, SavedExtractor, SegmentDefinition, TrafficImport, UrlSegments
from sentinel.reports.pagination import read_page, stream_rows
from sentinel.reports.preparation import prepare_report
from sentinel.reports.registry import get_reports
from sentinel.reports.segments.services import save_segment
from sentinel.reports.sources import queryset as queryset_source
from sentinel.reports.traffic.services import import_traffic
from tests.support.mock_server import MockResponse, build_redirect
from tests.support.spreadsheets import open_xlsx

TRAFFIC_CSV = b"Page,Clicks,Position\n/shop/mug,60,2\n/old-mug?utm_source=x,40,7\n/blog/,1,3.5\n/forgotten,9,1\n"


def build_page(title, body="", head="", language="en"):
    return (
        f"<!doctype html><html lang={language}><title>{title}</title>{head}"
        f"<nav><a href=/shop/>Shop</a> <a href=/blog/>Blog</a></nav><h1>{title}</h1>{body}"
        "<footer><a href=/shop/>Shop</a> <a href=/terms>Terms</a></footer>"
    )


@pytest.fixture
def site(mock_server):
    addresses = " ".join(f"person{number}@example.com" for number in range(31))
    product_data = '<script type=application/ld+json>{"@type": "Product"}</script><meta name=description content=Big>'
    return mock_server(
        {
            "/": build_page("Home", "<a href=/old-mug>Mug</a> <a href=/jump>Jump</a>"),
            "/shop/": build_page("Shop", "<a href=mug>Mug</a> <a href=pot>Pot</a> zed@example.com"),
            "/shop/mug": build_page("Mug", "<p class=price>€9.50</p><a href=/manual>Manual</a>", product_data),
            "/shop/pot": build_page("Teapot", "<p class=price>€1,200</p>", "<link rel=canonical href=/terms>"),
            "/blog/": build_page("Blog", f"<a href=post>Post</a> <a href=/gone>Story</a> {addresses}"),
            "/blog/post": MockResponse(
                build_page("Beitrag", "<a href=/old-story>Geschichte</a> zed@example.com", language="de"),
                headers={"X-Robots-Tag": "googlebot: noindex"},
            ),
            "/terms": build_page("Terms"),
            "/jump": build_page("Jump", head='<meta http-equiv=refresh content="0; url=/">'),
            "/old-mug": build_redirect("/shop/mug"),
            "/old-story": build_redirect("/gone"),
        }
    )


@pytest.fixture
def crawl(site, run_crawl):
    return run_crawl(site.url)


@pytest.fixture
def select(site, crawl, authenticated_client):
    """Return a function that reads one field, or a tuple of several, from a report in the API."""

    def select_values(report, columns, crawl=crawl, **params):
        response = authenticated_client.get(f"/api/crawls/{crawl.pk}/reports/{report}/", {"columns": columns, **params})
        assert response.status_code == 200, response.text
        rows = [
            tuple(value.removeprefix(site.origin) if isinstance(value, str) else value for value in row.values())
            for row in response.json()["results"]
        ]
        return rows if "," in columns else [value for (value,) in rows]

    return select_values


def test_pages_fields_and_conditions_select_expected_rows(crawl, select, authenticated_client):
    assert dict(select("pages", "url,indexability", indexable="false")) == {
        "/shop/pot": "canonicalized",
        "/blog/post": "noindex",
        "/jump": "refresh",
    }
    assert select("pages", "language,structured_data,description_length", where="url=/shop/mug") == [
        ("en", "Product", 3)
    ]
    assert select("pages", "title", where=["title_length>4", "description=", "language!=de"], sort="-title") == [
        "Terms",
        "Teapot",
    ]
    [url_index] = (
        row["id"] & 0xFFFFFFFF for row in stream_rows(get_reports()["pages"], crawl) if row["h1"] == "Teapot"
    )
    assert (
        "Not indexable. Canonical is another" in authenticated_client.get(f"/crawls/{crawl.pk}/urls/{url_index}/").text
    )


def test_condition_in_database_and_in_python_selects_same_rows(crawl):
    report = get_reports()["pages"]
    all_rows = list(stream_rows(report, crawl))
    texts = ["title~E", "title!~e", "title=mug", "description=", "description!=", "canonical!~terms", "indexable=no"]
    for text in [*texts, "depth>=2", "depth!=1", "rank=", "word_count<10", "section!=Shop", "parent!=", "parent="]:
        selected = stream_rows(report, crawl, prepare_report(report, crawl, {"where": text}, Access())[1])
        assert list(selected) == list(filter(parse_condition(report.columns, text).matches_row, all_rows)), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title", "not a condition"),
        ("titel=x", "Unknown column"),
        ("depth>deep", "Expected a number"),
        ("title>3", "not numeric"),
        ("role=x", "content, listing"),
        ("depth<", "Enter a value"),
    ],
)
def test_parse_condition_invalid_text_names_cause(text, message):
    with pytest.raises(ValueError, match=message):
        parse_condition(get_reports()["pages"].columns, text)


def test_pages_without_stored_html_report_unknown_fields(site, run_crawl, select, cli):
    plain_crawl = run_crawl(site.url, store_responses=False)

    assert set(select("pages", "language,structured_data", plain_crawl)) == {(None, None)}
    assert select("pages", "url", plain_crawl, where="language=") == []
    assert "no stored HTML" in cli.run("extract", plain_crawl.pk, "x=css:h1", status=2).stderr


def test_link_lists_show_region_and_filter_by_link(crawl, select):
    assert dict(select("links", "url,region", filter="/shop/mug")) == {
        "/shop/": "navigation",
        "/blog/": "navigation",
        "/manual": "content",
        "/terms": "footer",
    }
    assert select("broken", "source", sort="-source") == ["/shop/mug", "/blog/post", "/blog/"]
    assert select("broken", "text,region", filter="geschichte") == [("Geschichte", "content")]
    assert select("broken", "url", where=["via=/old-story", "status=404"]) == ["/gone"]
    assert select("broken", "text", where="source~/shop/") == ["Manual"]


def test_list_page_keeps_filters_and_sort_across_layouts_and_downloads(crawl, authenticated_client):
    def get(query):
        return authenticated_client.get(f"/crawls/{crawl.pk}/{query}", follow=True)

    def download(query, field):
        return [row[field] for row in csv.DictReader(io.StringIO(get(query).getvalue().decode("utf-8-sig")))]

    assert download("lists/broken/?sort=pages&download=csv", "url")[0].endswith("/manual")
    assert download("lists/emails/?sort=-pages&download=csv", "address")[:2] == ["zed@example.com"] * 2
    assert 'href="?status=404&amp;filter=story&amp;view=flat"' in get("lists/broken/?status=404&filter=story").text
    assert len(get("lists/broken/?filter=geschichte").context["table"].page.rows) == 1
    added = get("lists/broken/?status=404&where_field=text&where_operator=~&where_value=story")
    assert [row["text"] for row in added.context["table"].page.rows] == ["Story"]
    [blog_id] = {row["source_id"] for row in added.context["table"].page.rows}
    assert len(re.findall(r"person\d+@", get(f"urls/{blog_id & 0xFFFFFFFF}/").text)) == 31


def test_saved_view_applies_on_page_api_and_command(crawl, select, authenticated_client, cli):
    query = "columns=title&where=language%3Dde&page=2"
    authenticated_client.post("/views/", {"report": "pages", "name": "German", "query": query})

    assert "?columns=title&amp;where=language%3Dde" in authenticated_client.get(f"/crawls/{crawl.pk}/lists/pages/").text
    assert select("pages", "url", saved_view="german") == ["/blog/post"]
    assert cli.read_records("export", crawl.pk, "pages", "--view", "German") == [{"title": "Beitrag"}]


def test_segment_limits_lists_trend_and_map_in_later_crawls(site, crawl, run_crawl, select, authenticated_client):
    save_segment(crawl, "English blog", [site.origin + "/blog/"], ["language=en"])
    later = run_crawl(site.url)

    assert select("pages", "url", later, segment="shop") == ["/shop/", "/shop/mug", "/shop/pot"]
    assert select("pages", "url", later, segment="English blog") == ["/blog/"]
    assert select("broken", "text", later, segment="English blog") == ["Story"]
    assert set(select("links", "source", later, segment="English blog")) == {"/blog/"}
    assert set(select("checks", "url", later, segment="English blog")) == {"/blog/"}
    issues = authenticated_client.get(f"/crawls/{later.pk}/mend/", {"segment": "Shop"}).context["table"].page.rows
    assert [issue["url"] for issue in issues] == [site.origin + "/manual"]
    assert select("fixes", "url", later, segment="English blog") == []
    assert "/old-mug" in select("fixes", "url", later)
    trend = authenticated_client.get(f"/api/crawls/{later.pk}/trend/", {"segment": "English blog"}).json()["results"]
    assert [(row["pages"], row["broken"], row["emails"]) for row in trend] == [(1, 1, 31)] * 2
    scene = authenticated_client.get(f"/api/crawls/{later.pk}/map/", {"segment": "Shop"}).json()
    keys = {node["key"].removeprefix(site.origin) for node in scene["nodes"]}
    assert keys == {"/", "/shop/", "/shop/mug", "/shop/pot", "/manual"}
    for name, report in get_reports().items():
        response = authenticated_client.get(f"/crawls/{later.pk}/lists/{name}/", {"segment": "Shop"}, follow=True)
        assert response.status_code == 200 or not report.segment_path, name


def test_segment_with_deleted_column_reports_error(crawl, authenticated_client):
    extractor = save_extractor(crawl, "price", "css", ".price")
    save_segment(crawl, "Expensive", where=["price>100"])
    extractor.delete()

    response = authenticated_client.get(f"/api/crawls/{crawl.pk}/reports/pages/", {"segment": "Expensive"})

    assert "Unknown column 'price'" in response.json()["detail"]


def test_extract_command_saves_columns_without_requests(site, crawl, select, cli):
    request_count = len(site.paths)

    rows = cli.read_records("extract", crawl.pk, "price=css:.price", "data=contains:ld+json", "--save")

    assert [row["value"] for row in rows if row["name"] == "price"] == ["€9.50", "€1,200"]
    assert select("pages", "price", sort="-price", where="price>5") == ["€1,200", "€9.50"]
    assert select("pages", "url", where="data=yes") == ["/shop/mug"]
    assert len(select("pages", "url", where="data=no")) == 7
    assert len(site.paths) == request_count


def test_extraction_page_tries_and_rejects_without_saving(crawl, authenticated_client):
    def post(**values):
        return authenticated_client.post(f"/crawls/{crawl.pk}/extraction/", {"kind": "xpath", **values}).text

    assert "€9.50" in post(expression="//p", url="/old-mug")
    assert "failed" in post(expression="//p[missing()] | missing()", name="x", save="1")
    assert "already has a column" in post(expression="//p", name="Title", save="1")
    assert not SavedExtractor.objects.exists()


def test_extract_command_exponential_pattern_stops_at_cpu_limit(crawl, cli):
    result = cli.run("extract", crawl.pk, r"x=regex:(.*)*\0", "--url", "/blog/", status=1)

    assert "more than 8 seconds" in result.stderr


def test_traffic_import_adds_columns_impact_and_missed_urls(crawl, select, authenticated_client):
    assert select("broken", "url")[0] == "/gone"

    authenticated_client.post(f"/crawls/{crawl.pk}/traffic/", {"file": SimpleUploadedFile("a.csv", TRAFFIC_CSV)})

    assert select("pages", "url,clicks,position", where="clicks>0", sort="-clicks") == [
        ("/shop/mug", 100, 4),
        ("/blog/", 1, 3.5),
    ]
    assert select("broken", "url")[0] == "/manual"
    [first_issue, *_] = authenticated_client.get(f"/crawls/{crawl.pk}/mend/").context["table"].page.rows
    assert first_issue["url"].endswith("/manual")
    assert select("missed-traffic", "url,traffic") == [("/forgotten", 9)]
    params = {"colour": "metric-clicks", "size": "metric-clicks"}
    scene = authenticated_client.get(f"/api/crawls/{crawl.pk}/map/", params).json()
    assert max(scene["nodes"], key=lambda node: node["size"])["label"] == "Mug"
    assert [entry["label"] for entry in scene["legend"]] == ["Under 3", "40 or more", "Not in the import"]


def test_share_link_hides_extracted_values_and_traffic(crawl, authenticated_client):
    save_extractor(crawl, "price", "css", ".price")
    import_traffic(crawl, TRAFFIC_CSV)
    (guest := Client()).get(ShareLink.objects.create(crawl=crawl).get_absolute_url())

    def read_workbook(client):
        workbook = open_xlsx(client.get(f"/crawls/{crawl.pk}/workbook/").streaming_content)
        return str([list(sheet.values) for sheet in workbook])

    assert re.search("€9.50.*forgotten", read_workbook(authenticated_client))
    assert not re.search("€9.50|forgotten|'clicks'", read_workbook(guest))
    assert "€9.50" not in guest.get(f"/crawls/{crawl.pk}/lists/pages/").text
    assert guest.get(f"/api/crawls/{crawl.pk}/reports/pages/", {"where": "price~9"}).status_code == 400
    assert "or more" not in guest.get(f"/api/crawls/{crawl.pk}/map/", {"colour": "metric-clicks"}).text


def test_workbook_summary_counts_equal_sheet_rows(crawl, authenticated_client):
    workbook = open_xlsx(authenticated_client.get(f"/api/crawls/{crawl.pk}/workbook/").streaming_content)

    counts = {label.value: count.value for label, count, _ in workbook["Summary"].iter_rows() if label.hyperlink}
    assert counts == {sheet.title: sheet.max_row - 1 for sheet in workbook.worksheets[1:]}
    assert counts["Broken links"] == 3


def test_purge_of_last_crawl_deletes_derived_rows_and_definitions(crawl, select):
    save_extractor(crawl, "price", "css", ".price")
    save_segment(crawl, "Expensive", where=["price>100"])
    import_traffic(crawl, TRAFFIC_CSV)
    assert select("pages", "url", segment="Expensive") == ["/shop/pot"]

    Crawl.objects.update(deleted=True)
    purge_crawl_rows(crawl.pk)

    models = (PageFields, PageValue, UrlSegments, SavedExtractor, SegmentDefinition, TrafficImport)
    assert [model for model in models if model.objects.exists()] == []


@pytest.mark.parametrize("has_page_fields", [True, False])
def test_read_page_any_page_size_equals_streamed_rows(crawl, monkeypatch, has_page_fields):
    save_extractor(crawl, "price", "css", ".price")
    save_extractor(crawl, "data", "contains", "ld+json")
    import_traffic(crawl, TRAFFIC_CSV)
    save_segment(crawl, "Indexed", where=["indexable=yes"])
    monkeypatch.setattr(queryset_source, "_MAX_CACHED_KEYS", 0)
    monkeypatch.setattr(listed_links, "_BATCH_SIZE", 1)
    if not has_page_fields:
        monkeypatch.setattr(pages, "PAGE_FIELDS", SimpleNamespace(derive_or_enqueue=lambda crawl, wait: None))
    queries = [
        *(f"pages?sort={sign}{name}" for name in ("clicks", "price", "data", "section") for sign in ("", "-")),
        *("pages?sort=-clicks&segment=Indexed", "pages?sort=clicks&where=price!~9", "pages?sort=clicks&where=clicks="),
        *("broken?segment=Indexed", "broken?filter=o", "redirects?filter=old", "broken?where=text~e"),
    ]
    for name, query in (item.split("?") for item in queries):
        report, selection = prepare_report(get_reports()[name], crawl, QueryDict(query), Access())
        expected_rows = list(stream_rows(report, crawl, selection))
        assert expected_rows, query
        for size in (1, 3):
            page_numbers = range(1, len(expected_rows) // size + 2)
            results = [read_page(report, crawl, replace(selection, page=page, size=size)) for page in page_numbers]
            assert [row for result in results for row in result.rows] == expected_rows, query
            assert {result.total for result in results} == {len(expected_rows)}, query


@pytest.mark.parametrize(("text", "expected"), [("/blog/", {"/gone"}), ("m", {"/manual"}), ("old-", {"/gone"})])
def test_grouped_search_text_in_many_urls_finds_groups(site, crawl, monkeypatch, text, expected):
    monkeypatch.setattr(listed_links, "_BATCH_SIZE", 0)
    report, selection = prepare_report(get_reports()["broken"].grouped, crawl, {"filter": text}, Access())
    assert {row["url"].removeprefix(site.origin) for row in read_page(report, crawl, selection).rows} == expected
