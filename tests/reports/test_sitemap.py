import io
import zipfile

import pytest
from defusedxml import ElementTree

from sentinel.reports import sitemap
from tests.support.mock_server import EXTERNAL_HOST, build_html, build_redirect

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"


def parse_locations(xml, root="urlset"):
    document = ElementTree.fromstring(xml)
    assert document.tag == NAMESPACE + root
    return [element.text for element in document.iter(NAMESPACE + "loc")]


def test_sitemap_lists_only_internal_indexable_pages(mock_server, run_crawl, authenticated_client):
    other = mock_server({"/": build_html()}, host=EXTERNAL_HOST)
    routes = {
        "/q?a=1&b=[2]|3": build_html(text="query"),
        "/itself": "<link rel=canonical href=/itself>itself",
        "/hidden": "<meta name=robots content=noindex>hidden",
        "/copy": "<link rel=canonical href=/>copy",
        "/refresh": "<meta http-equiv=refresh content='0; url=/'>wait",
        "/moved": build_redirect("/"),
    }
    site = mock_server(routes | {"/": build_html(*routes, "/gone", other.url)})
    response = authenticated_client.get(f"/crawls/{run_crawl(site.url).pk}/sitemap/")
    assert parse_locations(response.getvalue()) == [site.url, site.url + "q?a=1&b=%5B2%5D%7C3", site.url + "itself"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_URLS", 2), ("MAX_BYTES", 240)])
def test_sitemap_over_limit_is_split_with_index(site, crawl, authenticated_client, monkeypatch, limit, value):
    all_urls = parse_locations(b"".join(sitemap.write_sitemap(crawl, "xml")))
    monkeypatch.setattr(sitemap, limit, value)
    archive = zipfile.ZipFile(io.BytesIO(authenticated_client.get(f"/api/crawls/{crawl.pk}/sitemap/").getvalue()))
    parts = [
        archive.read(url.removeprefix(site.url)) for url in parse_locations(archive.read("sitemap.xml"), "sitemapindex")
    ]
    assert [len(parse_locations(part)) for part in parts] == [2, 2, 1]
    assert max(map(len, parts)) <= sitemap.MAX_BYTES
    assert [url for part in parts for url in parse_locations(part)] == all_urls
    with pytest.raises(sitemap.InvalidQueryError, match="--format zip"):
        sitemap.write_sitemap(crawl, "xml")


def test_sitemap_without_indexable_pages_reports_error(mock_server, run_crawl, authenticated_client):
    crawl = run_crawl(mock_server({"/": "<meta name=robots content=noindex>staging"}).url)
    assert (
        "no page that search engines may index"
        in authenticated_client.get(f"/crawls/{crawl.pk}/sitemap/", follow=True).text
    )
