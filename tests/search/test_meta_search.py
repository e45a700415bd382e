from urllib.parse import parse_qs, quote, urlsplit

import pytest

from sentinel.search.hooks import get_orphan_urls
from tests.support.mock_server import (
    EXTERNAL_HOST,
    PRIVATE_HOST,
    MockResponse,
    build_html,
    build_redirect,
    build_response,
)

pytestmark = pytest.mark.usefixtures("inline_meta_search")


def get_parameters(request):
    return {name: values[0] for name, values in parse_qs(request.body.decode() or urlsplit(request.path).query).items()}


@pytest.fixture
def result_site(mock_server):
    return mock_server(
        {
            "/best": build_html(title="Red rose care", text="A red rose needs sun. Water a red rose weekly."),
            "/good": build_html(
                title="Flowers", text="Among many other flowers in the long border stands one red rose."
            ),
            "/apart": build_html(title="Paint", text="The red paint dried, and then the sun rose."),
            "/moved": build_redirect("/best"),
            "/private": build_html(text="red rose"),
            "/robots.txt": build_response("User-agent: *\nDisallow: /private"),
        },
        host=EXTERNAL_HOST,
    )


@pytest.fixture
def add_source(authenticated_client):
    def add_source(name, url, **fields):
        response = authenticated_client.post(
            "/api/search/sources/", {"name": name, "url": url, **fields}, "application/json"
        )
        assert response.status_code == 201, response.text
        return response.json()["id"]

    return add_source


@pytest.fixture
def run_search(authenticated_client):
    def run_search(query, **fields):
        started = authenticated_client.post("/api/search/engines/", {"query": query, **fields}, "application/json")
        assert started.status_code == 201, started.text
        path = f"/api/search/engines/{started.json()['id']}/"
        return authenticated_client.get(path).json(), authenticated_client.get(path + "results/").json()["results"]

    return run_search


@pytest.fixture
def get_engine(mock_server, result_site, add_source):
    """An engine with GET, an HTML list, a Next link and click-tracking result URLs."""

    def handle_search(request):
        start = int(get_parameters(request).get("start", 0))
        path = ["apart", "good", "private", "gone"][start]
        return (
            f'<nav><a href="/settings">Settings</a></nav>'
            f'<ol><li><a href="/out?to={quote(result_site.url + path)}">A hit</a>'
            f'<a href="{result_site.url}cache/{path}">Cached</a></ol><a href="/find?q=rows">Did you mean rows?</a>'
            + f'<a href="/find?q=x&start={start + 1}">Next »</a>'
            * (start < 3)
        )

    engine = mock_server({"/find*": handle_search}, host=EXTERNAL_HOST)
    rules = {"more_texts": ["next"], "discard_urls": ["/settings"], "discard_texts": ["Cached"]}
    add_source("Lists", engine.url + "find?q={query}", group="Web", operators=["phrase"], **rules)
    return engine


@pytest.fixture
def post_engine(mock_server, result_site, add_source):
    """An engine with POST, a Latin-1 table and numbered pagination links."""

    def handle_search(request):
        paths = ["moved"] if "p" in get_parameters(request) else ["good?utm_source=t", "best#top"]
        cells = "".join(f"<tr><td><A HREF={result_site.url}{path}>Rosé</A>" for path in paths)
        return MockResponse(
            f"<table>{cells}</table><a href='/cgi?p=2'>2</a>".encode("latin-1"), type="text/html; charset=latin1"
        )

    engine = mock_server({"/cgi*": handle_search}, host=EXTERNAL_HOST)
    add_source("Tables", engine.url + "cgi", group="Web", method="post", body="words={query}", more_urls=["?p="])
    return engine


def test_meta_search_merges_filters_and_ranks_results(
    result_site, get_engine, post_engine, run_search, authenticated_client
):
    search, rows = run_search('"red rose"', sources="group:Web", result_pages=4)
    assert [(row["url"].removeprefix(result_site.url), row["check"], row["sources"]) for row in rows] == [
        ("best", "match", ["Tables"]),
        ("good", "match", ["Lists", "Tables"]),
        ("private", "unread", ["Lists"]),
    ]
    assert "robots.txt" in rows[2]["reason"]
    assert "/private" not in result_site.paths
    assert get_parameters(get_engine.requests[1]) == {"q": '"red rose"'}
    assert get_parameters(post_engine.requests[1]) == {"words": "red rose"}
    assert [(entry["pages"], entry["results"]) for entry in search["answers"]] == [(4, 4), (2, 3)]
    html = authenticated_client.get(f"/search/engines/{search['id']}/").text
    assert "<mark>red rose</mark>" in html
    assert "2 excluded" in html
    assert "Red rose care" in authenticated_client.get(f"/search/engines/{search['id']}/map/").text


def test_meta_search_obeys_page_limit_and_zero_fetch(result_site, get_engine, run_search):
    _, rows = run_search("rose", result_pages=2, fetch=0)
    assert [(row["url"], row["check"]) for row in rows] == [
        (result_site.url + "apart", "unread"),
        (result_site.url + "good", "unread"),
    ]
    assert result_site.paths == []
    assert len(get_engine.paths) == 3


def test_meta_search_repeat_url_prefills_form(get_engine, post_engine, run_search, authenticated_client):
    search, _ = run_search("rose", sources="group:Web", result_pages=1, fetch=0)
    page = authenticated_client.get(authenticated_client.get(f"/search/engines/{search['id']}/").context["repeat_url"])
    assert [page.context["form"][name].value() for name in ("query", "sources", "fetch")] == ["rose", "group:Web", "0"]
    assert f'href="/search/engines/{search["id"]}/"' in page.text


def test_numbered_pagination_stops_without_new_results(mock_server, result_site, add_source, run_search):
    engine = mock_server(
        {"/s*": lambda request: build_html(f"{result_site.url}{min(int(get_parameters(request)['n']), 2)}")},
        host=EXTERNAL_HOST,
    )
    add_source("Numbers", engine.url + "s?q={query}&n={page}")
    search, rows = run_search("a&b #c", result_pages=9, fetch=0)
    assert search["answers"][0]["pages"] == 3
    assert len(rows) == 2
    assert get_parameters(engine.requests[1]) == {"q": "a&b #c", "n": "1"}


def test_meta_search_failing_source_does_not_block_others(mock_server, post_engine, add_source, run_search):
    hidden = mock_server({"/*": build_html()}, host=PRIVATE_HOST)
    disallowed = mock_server({"/robots.txt": build_response("User-agent: *\nDisallow: /")}, host=EXTERNAL_HOST)
    for name, engine in {"Guarded": hidden, "Missing": mock_server({}, host=EXTERNAL_HOST), "Shy": disallowed}.items():
        add_source(name, engine.url + "s?q={query}")
    search, rows = run_search("red rose")
    guarded, missing, forbidden, working = (entry["problem"] for entry in search["answers"])
    assert "network policy" in guarded
    assert "404" in missing
    assert "robots.txt" in forbidden
    assert not working
    assert hidden.paths == []
    assert disallowed.paths == ["/robots.txt"]
    assert rows[0]["title"] == "Red rose care"


def test_meta_search_keeps_forbidden_result_and_drops_broken_result(mock_server, add_source, run_search):
    site = mock_server({"/wall": MockResponse(status=403)}, host=EXTERNAL_HOST)
    add_source(
        "One",
        mock_server({"/s*": build_html(site.url + "wall", site.url + "gone")}, host=EXTERNAL_HOST).url + "s?q={query}",
    )
    assert [(row["url"], row["check"]) for row in run_search("rose")[1]] == [(site.url + "wall", "unread")]


def test_meta_search_private_result_is_not_fetched(mock_server, add_source, run_search):
    hidden = mock_server({"/": build_html(text="rose")}, host=PRIVATE_HOST)
    add_source(
        "Lure",
        mock_server({"/s*": build_html(hidden.url, "javascript:alert(1)")}, host=EXTERNAL_HOST).url + "s?q={query}",
    )
    assert run_search("rose")[1] == []
    assert hidden.paths == []


def test_source_test_classifies_links_without_fetching_results(result_site, get_engine, authenticated_client):
    (source,) = authenticated_client.get("/api/search/sources/").json()
    links = authenticated_client.post(f"/api/search/sources/{source['id']}/test/", {"query": "rose"}).json()["links"]
    texts = {kind: [link["text"] for link in group] for kind, group in links.items()}
    assert texts == {
        "results": ["A hit"],
        "more": ["Next »"],
        "discarded": ["Settings", "Cached", "Did you mean rows?"],
    }
    assert result_site.paths == []


def test_meta_search_unknown_field_is_rejected(get_engine, authenticated_client):
    response = authenticated_client.post("/api/search/engines/", {"query": "rose", "fech": 0}, "application/json")
    assert response.json() == {"fech": ["Unknown field."]}
    assert get_engine.paths == []


FORM = '<form action="/login"><input name=q><input type=password></form><form action=find><input type=search name=w><input type=hidden name=in value="a b"></form>'  # noqa: E501
DESCRIPTION = """<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
<Url type="application/rss+xml" template="/rss?w={searchTerms}"/>
<Url type="text/html" template="/find?w={searchTerms}&amp;p={startPage?}&amp;x={geo:box?}"/></OpenSearchDescription>"""
LINK = '<link rel=search type="application/opensearchdescription+xml" href=/os.xml>'


def start_searchable_site(website, head):
    return website(
        {
            "/": head + build_html("/linked"),
            "/os.xml": build_response(DESCRIPTION, "application/xml"),
            "/find*": build_html("/", "/linked/?utm_source=search", "/lonely", "/gone"),
            "/linked*": build_html("/deeper", text="kiwi"),
            "/deeper": build_html(),
            "/lonely": build_html(title="Lonely", text="kiwi"),
        }
    )


@pytest.mark.parametrize(
    ("head", "template"), [(FORM, "find?w={query}&in=a%20b"), (LINK + FORM, "find?w={query}&p={page}&x=")]
)
def test_site_search_unlinked_results_become_orphans(
    mock_server, run_crawl, authenticated_client, run_search, head, template
):
    site = start_searchable_site(mock_server, head)
    crawl = run_crawl(site.url)
    assert authenticated_client.post(f"/api/crawls/{crawl.pk}/search/source/").json()["url"] == site.url + template
    for _ in range(2):
        run_search("kiwi", crawl=crawl.pk)
    assert get_orphan_urls(crawl) == [{"url": site.url + "lonely", "title": "Lonely"}]
    orphans = authenticated_client.get(f"/api/crawls/{crawl.pk}/reports/orphans/").json()["results"]
    assert [row["url"] for row in orphans] == [site.url + "lonely"]


def test_site_search_incomplete_crawl_adds_no_orphans(mock_server, run_crawl, authenticated_client, run_search):
    crawl = run_crawl(start_searchable_site(mock_server, FORM).url, depth=0)
    authenticated_client.post(f"/api/crawls/{crawl.pk}/search/source/")
    assert len(run_search("kiwi", crawl=crawl.pk)[1]) == 2
    assert get_orphan_urls(crawl) == []


def test_site_search_missing_form_shows_error(shop_crawl, authenticated_client):
    assert (
        "no OpenSearch description"
        in authenticated_client.post(f"/crawls/{shop_crawl.pk}/search/source/", follow=True).text
    )
