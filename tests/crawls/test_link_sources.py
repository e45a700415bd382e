import json
import time

import pytest

from crawler.parsing.page import parse_page
from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.sitemaps import parse_sitemap
from crawler.urls import MALFORMED
from sentinel.crawls.models import ListedLink, Listing
from tests.support.mock_server import EXTERNAL_HOST, build_html, build_redirect, build_response
from tests.support.results import get_paths_by_verdict

SECTIONS = "".join(f'<h2 id="{name}">Section</h2>' for name in ("a", "b", "here"))


def parse_links(html):
    return parse_page(ParseRequest("http://example.com/", "text/html", html.encode()), ParseOptions()).links


def build_pdf(uri):
    """Return a one-page PDF without a cross-reference table, which readers rebuild."""
    objects = [
        "/Type /Catalog /Pages 2 0 R",
        "/Type /Pages /Kids [3 0 R] /Count 1",
        "/Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Annots [4 0 R]",
        f"/Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI ({uri}) >>",
    ]
    body = "".join(f"{number} 0 obj\n<< {content} >>\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n"


def build_sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f"<urlset>{entries}</urlset>"


@pytest.mark.parametrize(
    "href", ["htps://a.example", "ttps://a.example", "hhttps://a.example", "httsp://a", "file:///C:/a.pdf", "C:\\a.png"]
)
def test_parse_page_unusable_scheme_is_malformed(href):
    assert parse_links(f'<a href="{href}">a</a>') == [MALFORMED + href]


@pytest.mark.parametrize(
    "href", ["tel:1", "slack://open", "ssh://a.example", "ftp://a.example", "git+https://a.example"]
)
def test_parse_page_app_scheme_is_ignored(href):
    assert parse_links(f'<a href="{href}">a</a>') == []


@pytest.mark.parametrize(
    "html",
    [
        '<meta property="og:url" content="/a.png">',
        '<meta name="image" property="og:image:secure_url" content="/a.png">',
        '<meta name="twitter:image:src" content="/a.png">',
        '<img data-lazy-src="/a.png" data-src="{{ url }}.png" data-original="17">',
        '<picture><source data-srcset="/a.png 2x"></picture>',
        '<video data-poster="/a.png"></video>',
        '<div data-bg="/a.png"></div>',
    ],
)
def test_parse_page_social_tags_and_lazy_attributes_are_links(html):
    assert parse_links(html) == ["http://example.com/a.png"]


def test_parse_page_canonical_of_a_local_file_is_no_link():
    assert parse_links('<link rel="canonical" href="file:///usr/share/doc/a.html">') == []


def test_parse_sitemap_bad_ampersands_keep_later_entries():
    sitemap = parse_sitemap(build_sitemap("/a?b=1&c=2", "/caf&eacute;", "<![CDATA[/d?e&f]]>", "/g?h&amp;i").encode())
    assert sitemap.pages == ["/a?b=1&c=2", "/café", "/d?e&f", "/g?h&i"]
    assert "not valid XML" in sitemap.error


def test_crawl_reads_links_of_pdfs_and_manifests(mock_server, run_crawl):
    manifest = json.dumps({"icons": [{"src": "icon.png"}], "start_url": "/start"})
    routes = {
        "/": build_html("/a.pdf", "/download", "/damaged.pdf") + '<link rel="manifest" href="/app/manifest.json">',
        "/a.pdf": build_response(build_pdf("/gone-a"), "application/octet-stream"),
        "/download": build_response(build_pdf("/gone-b"), "application/pdf"),
        "/damaged.pdf": build_response("%PDF-1.4", "application/pdf"),
        "/app/manifest.json": build_response(manifest, "application/json"),
    }
    server = mock_server(routes)
    assert get_paths_by_verdict(run_crawl(server.url), "broken") == {"/gone-a", "/gone-b", "/app/icon.png", "/start"}
    assert server.paths.count("/a.pdf") == 1


@pytest.mark.parametrize("home_page", [{"/": build_html()}, {}])
def test_crawl_sitemap_index_as_start_url_reaches_its_pages(mock_server, run_crawl, home_page):
    routes = {
        "/maps/index.xml": build_response(
            "<sitemapindex><sitemap><loc>posts.xml</loc></sitemap></sitemapindex>", "text/xml"
        ),
        "/maps/posts.xml": build_response(build_sitemap("/first", "/second"), "text/xml"),
        "/first": build_html(title="First"),
        "/second": build_html("/gone", title="Second"),
    }
    crawl = run_crawl(mock_server(routes | home_page).url + "maps/index.xml")
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


def test_crawl_external_anchors_are_missing_only_without_scripts_that_make_them(mock_server, run_crawl):
    pages = {
        "/long": "<p>text</p>" * 30_000 + SECTIONS,
        "/late": SECTIONS + '<a href="/">Home</a><script src="/analytics.js"></script>',
        "/moved": build_redirect("/target"),
        "/target": SECTIONS,
        "/scripted": SECTIONS + "<a href=/>Home</a><script>heading.id = 'removed'</script>",
        "/app": '<p>Loading</p><a href="/">Home</a><script src="/app.js"></script>',
    }
    other = mock_server(pages, host=EXTERNAL_HOST)

    def respond_after_first_check(request):
        while "/late" not in other.paths:
            time.sleep(0.01)
        return build_html(f"{other.origin}/late#removed", title="Second")

    paths = ("/long", "/moved", "/scripted", "/app")
    links = [f"{other.origin}{path}#{name}" for path in paths for name in ("here", "removed")]
    site = mock_server(
        {"/": build_html(f"{other.origin}/late", *links, "/second"), "/second": respond_after_first_check}
    )
    missing = ListedLink.objects.filter(crawl=run_crawl(site.url), listing=Listing.ANCHOR)
    assert set(missing.values_list("target__url", "fragment")) == {
        (other.origin + path, "removed") for path in ("/long", "/late", "/moved")
    }
