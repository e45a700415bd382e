from django.contrib.auth.models import User
from selectolax.lexbor import LexborHTMLParser

from sentinel.crawls.models import Crawl
from sentinel.crawls.services import create_crawl
from sentinel.crawls.templatetags.ui import render_external_link
from sentinel.repairs.models import Decision
from sentinel.repairs.triage.queries import filter_unignored
from sentinel.reports.registry import get_reports
from tests.support.mock_server import build_html, build_response, get_closed_port_url
from tests.support.results import get_urls_by_path


def get_document(client, path, status=200):
    response = client.get(path)
    assert response.status_code == status
    return LexborHTMLParser(response.text)


def get_node_text(node):
    return " ".join(node.text(separator=" ").split())


def get_main_text(client, path):
    return get_node_text(get_document(client, path).css_first("main"))


def test_overview_counts_match_linked_lists(authenticated_client, crawl):
    overview = get_document(authenticated_client, crawl.get_absolute_url())
    assert get_node_text(overview.css_first(".health :is(h2, h3)")) == "2 broken URLs, linked 4 times"
    counts = {tile.attributes["href"]: tile.css_first("strong").text() for tile in overview.css(".checks a")}
    for bar in overview.css(".bars li"):
        if "/lists/urls/" in (href := bar.css_first("a").attributes["href"]):
            counts[href] = bar.css_first(".bars-value").text()
    counts |= {
        link.attributes["href"]: link.attributes["aria-label"].split()[-1] for link in overview.css(".columns a")
    }
    assert len(counts) > 15
    for href, count in counts.items():
        assert len(get_document(authenticated_client, href).css("tbody tr")) == int(count), href


def test_overview_explains_differing_counts(authenticated_client, crawl):
    text = get_main_text(authenticated_client, crawl.get_absolute_url())
    assert "With 1 broken URL and 1 redirect that no page links to" in text
    assert "Not shown: 1 page that cannot be reached by links" in text


def test_overview_counts_ignored_links_separately(authenticated_client, crawl):
    def ignore_top_issue():
        key = filter_unignored(crawl).filter(kind="broken").first().key
        Decision.objects.create(owner=crawl.owner, site=crawl.site, key=key, choice="ignored")
        overview = get_document(authenticated_client, crawl.get_absolute_url())
        return get_node_text(overview.css_first(".health :is(h2, h3)")), [
            get_node_text(row.css_first("a")) for row in overview.css("tbody tr")
        ]

    assert ignore_top_issue() == ("1 broken URL to fix, and 1 ignored", ["/rare"])
    assert ignore_top_issue() == ("2 broken URLs, ignored on purpose", [])


def test_overview_is_healthy_only_for_complete_crawl(authenticated_client, mock_server, run_crawl):
    site = mock_server({"/": build_html("/a", "/b"), "/a": build_html(), "/b": build_html()})
    assert "site seen? Yes 3 pages" in get_main_text(authenticated_client, run_crawl(site.url).get_absolute_url())
    partial = get_main_text(authenticated_client, run_crawl(site.url, max_urls=2).get_absolute_url())
    assert "Incomplete crawl. The URL limit was reached" in partial
    assert "its limit of 2 URLs" in partial


def test_overview_shows_robots_trap_limit_and_sitemap_notices(authenticated_client, mock_server, run_crawl):
    routes = {"/": build_html("/loop/", "/deep"), "/loop/*": build_html("again/"), "/deep": "<div>" * 20_000}
    site = mock_server(routes | {"/robots.txt": lambda _: build_response(f"Sitemap: {site.url}missing.xml")})
    text = get_main_text(authenticated_client, run_crawl(site.url, ignore_robots=True).get_absolute_url())
    for notice in ("robots.txt was overridden", "endless URLs", "exceeded a limit", "A sitemap has problems"):
        assert notice in text


def test_failed_crawl_shows_error_and_hint(authenticated_client, run_crawl):
    crawl = run_crawl(get_closed_port_url("127.0.0.1"))
    document = get_document(authenticated_client, crawl.get_absolute_url())
    assert "refused" in get_node_text(document.body)
    assert "that the server is running" in get_node_text(document.body)
    assert not document.css(".crawl-nav")


def test_pages_render_for_queued_crawl(authenticated_client, administrator):
    crawl = create_crawl(administrator, "127.0.0.1:9", {})
    assert "1st in the queue" in get_main_text(authenticated_client, crawl.get_absolute_url())
    assert "unfinished" in get_main_text(authenticated_client, f"/crawls/{crawl.pk}/lists/coverage/")
    for name in get_reports().keys() - {"coverage"}:
        assert get_document(authenticated_client, f"/crawls/{crawl.pk}/lists/{name}/").css(".empty"), name


def test_row_links_to_details_and_map_node(authenticated_client, crawl):
    row = get_document(authenticated_client, f"/crawls/{crawl.pk}/lists/broken/").css_first("tbody tr")
    url_index, hrefs = get_urls_by_path(crawl)["/gone"].index, [link.attributes["href"] for link in row.css("a")]
    assert hrefs[0] == f"/crawls/{crawl.pk}/urls/{url_index}/"
    assert hrefs[-1] == f"/crawls/{crawl.pk}/map/?node={url_index}"
    assert hrefs[-2] == crawl.url + "gone"
    assert [
        get_node_text(line.css_first("td")) for line in get_document(authenticated_client, hrefs[0]).css("tbody tr")
    ] == [
        "/",
        "/a",
        "/a via /old",
    ]


def test_details_show_inlinks_and_outlinks(authenticated_client, crawl):
    path = f"/crawls/{crawl.pk}/urls/{get_urls_by_path(crawl)['/b'].index}/"
    assert "Redirected from /hop" in get_main_text(authenticated_client, path)
    assert [
        get_node_text(line.css_first("td")) for line in get_document(authenticated_client, path).css("tbody tr")
    ] == ["/", "/a", "/hop2"]
    assert "/rare Broken go" in get_main_text(authenticated_client, path + "?links=out")


def test_details_oversized_url_index_returns_404(client, site, run_crawl):
    user = User.objects.create_user("ann")
    own = create_crawl(user, "example.com", {})
    other = run_crawl(site.url)
    client.force_login(user)
    assert client.get(f"/crawls/{own.pk}/urls/{other.pk << 32}/").status_code == 404


def test_list_filter_persists_in_sort_paging_and_download(authenticated_client, crawl):
    path = f"/crawls/{crawl.pk}/lists/urls/"
    document = get_document(authenticated_client, path + "?verdict=broken&page_size=2&sort=url")
    next_page = get_document(authenticated_client, path + document.css_first("[rel=next]").attributes["href"])
    assert [get_node_text(link) for result_page in (document, next_page) for link in result_page.css("td.url a")] == [
        "/gone",
        "/lost",
        "/rare",
    ]
    download = authenticated_client.get(
        path + document.css_first("a[href*='download=csv']").attributes["href"]
    ).getvalue()
    assert download.startswith("\ufeffurl,verdict".encode())
    assert len(download.splitlines()) == 4


def test_list_rejects_invalid_parameter_and_clamps_page(authenticated_client, crawl):
    path = f"/crawls/{crawl.pk}/lists/urls/"
    assert "depth: Enter an integer" in get_node_text(
        get_document(authenticated_client, path + "?depth=deep", 400).body
    )
    assert get_document(authenticated_client, path + "?page=99").css("tbody tr")


def test_home_groups_crawls_by_site(authenticated_client, administrator):
    assert "No crawls yet" in get_main_text(authenticated_client, "/")
    for url in ("example.org", *["www.example.com"] * 3, "https://example.com/blog/"):
        create_crawl(administrator, url, {})
    links = get_document(authenticated_client, "/").css(".site h3 a")
    assert list(map(get_node_text, links)) == ["example.com", "example.org"]
    assert len(get_document(authenticated_client, links[0].attributes["href"]).css(".site-crawls > li")) == 4
    assert len(get_document(authenticated_client, "/?filter=.ORG").css(".site")) == 1
    Crawl.objects.filter(site="example.com").update(summary={"links": 1234})
    lines = get_document(authenticated_client, "/crawls/?site=example.com").css("tbody tr")
    assert ["1,234" in get_node_text(line) for line in lines] == [True] * 4


def test_external_link_reserved_host_renders_as_text():
    candidate_urls = ("http://folder.invalid/a", "http://demo-garden.example/", "http://[", "https://example.com/")
    assert ["href" in render_external_link(url) for url in candidate_urls] == [False, False, False, True]


def test_snippet_highlights_keyword(authenticated_client, mock_server, run_crawl):
    site = mock_server({"/": build_html(text="Ünd a Tulip, " + "far " * 100 + "from the rose")})
    crawl = run_crawl(site.url, keyword="tulip rose")
    assert [
        mark.text() for mark in get_document(authenticated_client, f"/crawls/{crawl.pk}/lists/matches/").css("mark")
    ] == ["Tulip"]
