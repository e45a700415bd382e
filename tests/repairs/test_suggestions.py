import pytest

from sentinel.repairs.suggestions.anchors import AnchorIndex
from sentinel.repairs.suggestions.broken_links import suggest_replacements
from sentinel.repairs.suggestions.permanent_redirects import suggest_redirect_targets
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect

WORKING_PATHS = [
    *("/about.html", "/docs/", "/docs/installation.html", "/docs/getting-started.html", "/docs/page-12.html"),
    *("/docs/createrule.html", "/docs/uninstall.html", "/docs/plan-a.html", "/en/intro.html", "/de/intro.html"),
    *("/blog/2020/", "/item?id=1", "/docs/example.org/setup.html"),
]
FILES = {"/img/logo.png": "image/png", "/files/report.pdf": "application/pdf"}
HIGH_CONFIDENCE_CASES = {
    "/About.HTML": "/about.html",
    "/about": "/about.html",
    "/about.htm": "/about.html",
    "/about.html/": "/about.html",
    "/about.html).": "/about.html",
    "/docs": "/docs/",
    "/docs//installation.html": "/docs/installation.html",
    "/docs/getting_started.html": "/docs/getting-started.html",
    "/docs/gettingstarted.html": "/docs/getting-started.html",
    "/docs/instalation.html": "/docs/installation.html",
    "/dcos/installation.html": "/docs/installation.html",
    "/installation.html": "/docs/installation.html",
    "/guide/installation.html": "/docs/installation.html",
    "/abuot.html": "/about.html",
    "/img/logo.jpg": "/img/logo.png",
    "/docs/img/logo.png": "/img/logo.png",
    "/docs/www.example.com/a?b=c": "https://www.example.com/a?b=c",
    "/docs/example.com": "https://example.com/",
    "/docs/http//example.com/a": "http://example.com/a",
    "/docs/info@example.com": "mailto:info@example.com",
}
NO_SUGGESTION_PATHS = [
    *("/docs/page-13.html", "/docs/install.html", "/docs/plan-b.html", "/fr/intro.html", "/blog/2021/", "/item?id=2"),
    *("/setup.py", "/img/icon@2x.png", "/files/report.html", "/zzz.html", "/docs/example.org/gone.html"),
]


def test_suggest_broken_url_returns_similar_url_or_nothing(mock_server, run_crawl):
    files = {path: MockResponse(b"x", type=type) for path, type in FILES.items()}
    site = mock_server(
        {
            "/": build_html(*WORKING_PATHS, *FILES),
            **{path: build_html(title=path, text=path) for path in WORKING_PATHS},
            **files,
        }
    )
    crawl = run_crawl(site.url)
    found = suggest_replacements(crawl, [site.origin + path for path in (*HIGH_CONFIDENCE_CASES, *NO_SUGGESTION_PATHS)])
    first = {url.removeprefix(site.origin): item[0] for url, item in found.items() if item}
    assert {path: item.url.removeprefix(site.origin) for path, item in first.items()} == HIGH_CONFIDENCE_CASES
    assert [path for path, item in first.items() if not item.is_high_confidence] == []

    dead = site.origin + "/docs/createrole.html"
    assert not suggest_replacements(crawl, [dead])[dead][0].is_high_confidence
    assert suggest_replacements(crawl, [dead], texts={dead: "CREATE ROLE"})[dead] == []
    assert suggest_replacements(crawl, [dead], texts={dead: "CREATE RULE"})[dead][0].is_high_confidence


def test_suggest_deleted_page_excludes_similar_existing_page(mock_server, run_crawl):
    routes = {
        "/": build_html("/price.html", "/prices.html"),
        "/price.html": build_html(title="Shop", text="what one thing costs today"),
        "/prices.html": build_html(title="Shop", text="a list of all that we sell"),
    }
    site = mock_server(routes)
    run_crawl(site.url)
    del routes["/price.html"]
    assert suggest_replacements(run_crawl(site.url), [site.url + "price.html"]) == {site.url + "price.html": []}


def test_suggest_renamed_url_is_found_several_crawls_later(mock_server, run_crawl):
    image = MockResponse(b"x" * 900, type="image/png")
    routes = {"/": build_html("/a", "/a.png"), "/a": build_html(title="Team", text="who works here"), "/a.png": image}
    site = mock_server(routes)
    run_crawl(site.url)
    del routes["/a"], routes["/a.png"]
    routes |= {
        "/": build_html("/a", "/a.png", "/z", "/z.png"),
        "/z": build_html(title="Team", text="all new"),
        "/z.png": image,
    }
    run_crawl(site.url)
    found = suggest_replacements(run_crawl(site.url), [site.url + "a", site.url + "a.png"])
    assert [item[0].url for item in found.values()] == [site.url + "z", site.url + "z.png"]


def test_suggest_external_url_returns_low_confidence_archive_link(mock_server, run_crawl):
    dead = mock_server({}, host=EXTERNAL_HOST).url + "gone"
    [only] = suggest_replacements(run_crawl(mock_server({"/": build_html(dead)}).url), [dead])[dead]
    assert only.url == "https://web.archive.org/web/" + dead
    assert only.is_high_confidence is False


def test_suggest_redirect_chain_follows_only_permanent_hops(mock_server, run_crawl):
    moves = {
        "/a": build_redirect("/b"),
        "/b": build_redirect("/c", 308),
        "/c": build_redirect("/d", 302),
        "/old": build_redirect("/"),
    }
    site = mock_server(
        {"/": build_html("/a", "/old", "/x"), "/d": build_html(title="D"), "/x": build_redirect("/gone"), **moves}
    )
    found = {url.removeprefix(site.origin): item for url, item in suggest_redirect_targets(run_crawl(site.url)).items()}
    assert {path: (item.url, item.is_high_confidence) for path, item in found.items()} == {
        "/a": (site.url + "c", False),
        "/b": (site.url + "c", False),
        "/old": (site.url, False),
    }


@pytest.mark.parametrize(
    ("missing", "meant"),
    [("Usage", "usage"), ("usgae", "usage"), ("install", "installation"), ("step-3", None), ("usagenotes", None)],
)
def test_suggest_missing_anchor_returns_nearest(missing, meant):
    found = AnchorIndex("/p", ["usage", "installation", "step-1", "step-2"]).suggest_anchors(missing)
    assert [item.url for item in found] == ([f"/p#{meant}"] if meant else [])


def test_suggest_server_error_or_missing_directory_lacks_high_confidence(mock_server, run_crawl):
    lost = [f"/notes/{name}{name}" for name in "abcdefghij"]
    routes = {"/price": MockResponse(status=403), "/prices": build_html(), "/installation": build_html(title="Install")}
    site = mock_server({"/": build_html(*routes, *lost, "/notes/installation"), **routes})
    failing, same_name_url = suggest_replacements(
        run_crawl(site.url), [site.url + "price", site.url + "notes/installation"]
    ).values()
    assert failing == []
    assert [item.is_high_confidence for item in same_name_url] == [False]


def test_suggest_parallel_directory_or_longer_word_is_not_matched(mock_server, run_crawl):
    live = ["/api/string", "/api/thread", "/api/uses/string", "/api/uses/thread", "/api/uses/socket", "/execp"]
    site = mock_server({"/": build_html(*live), **{path: build_html(title=path) for path in live}})
    same_name_url, shorter = suggest_replacements(
        run_crawl(site.url), [site.url + "api/socket", site.url + "exec"]
    ).values()
    assert same_name_url == []
    assert [item.is_high_confidence for item in shorter] == [False]
