import time

import pytest

from tests.support.mock_server import EXTERNAL_HOST, build_html, build_redirect
from tests.support.results import get_listed_links, get_paths_by_verdict

HOME = build_html("/real", "/removed", title="Home", text="Welcome")
REAL = build_html(title="Real", text="Something to read")
MENU = " ".join(f"menu{chr(97 + number % 26)}{chr(97 + number // 26)}" for number in range(300))


@pytest.mark.parametrize(
    "error_page",
    [
        lambda request: build_html("/", title="Page not found", text=f"Nothing at {request.path}"),
        lambda request: build_html("/", title="Hoppla", text=f"Hier ist nichts. Anfrage {time.time()}"),
        lambda request: build_html(title="Shop", text=f"{MENU} Page not found. Try a {request.path[:3:-1]}"),
        lambda request: build_html(title=f"{request.path} | Shop", text="We could not get that for you."),
    ],
)
def test_soft_404_page_similar_to_probe_is_broken(mock_server, run_crawl, error_page):
    server = mock_server({"/": HOME, "/real": REAL, "/*": error_page})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "broken") == {"/removed"}


def test_soft_404_redirect_to_error_page_is_broken(mock_server, run_crawl):
    site = mock_server(
        {"/": HOME, "/real": REAL, "/error": build_html(title="404"), "/*": build_redirect("/error", 302)}
    )
    assert get_listed_links(run_crawl(site.url), "broken") == {("/", "/error")}


def test_soft_404_home_redirect_is_broken_only_if_probe_redirects(mock_server, run_crawl):
    routes = {
        "/": build_html("/removed", "/language/de"),
        "/language/de": build_redirect("/", 302, **{"Set-Cookie": "in=de"}),
    }
    server = mock_server({**routes, "/*": build_redirect("/")})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "broken") == {"/removed"}
    server = mock_server({**routes, "/removed": build_redirect("/")})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "broken") == set()


def test_soft_404_is_detected_by_text_or_item_id(mock_server, run_crawl):
    oops = build_html(title="Oops", text="That page could not be found.")
    server = mock_server({"/": build_html("/old"), "/oops": oops, "/*": build_redirect("/oops")})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "broken") == {"/oops"}
    shop = {
        "/": build_html("/item?id=1", "/item?id=2"),
        "/item?id=1": REAL,
        "/item?*": build_html(title="Product not found"),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(shop).url), "broken") == {"/item?id=2"}


def test_soft_404_html_for_image_url_is_broken(mock_server, run_crawl):
    site = mock_server({"/*": build_html("/route") + "<img src=/gone.png><script>start()</script>"})
    assert get_paths_by_verdict(run_crawl(site.url), "broken") == {"/gone.png"}


def test_soft_404_home_page_fallback_is_ok_from_inner_start_url(mock_server, run_crawl):
    site = mock_server(
        {"/about": build_html("/index.html", "/?from=menu", title="About"), "/*": build_html("/", "/about")}
    )
    assert get_paths_by_verdict(run_crawl(site.url + "about"), "broken") == set()


def test_soft_404_in_section_or_external_site_is_broken(mock_server, run_crawl):
    external_server = mock_server({"/*": build_html(title="Not found")}, host=EXTERNAL_HOST)
    site = mock_server(
        {"/": build_html("/shop/old", external_server.url + "old"), "/shop/*": build_html(title="Product not found")}
    )
    assert get_paths_by_verdict(run_crawl(site.url, rate=10), "broken") == {"/shop/old", external_server.url + "old"}


@pytest.mark.parametrize(
    "routes",
    [
        {"/*": build_html("/a", "/b", title="App") + "<script>start()</script>"},
        {
            "/": build_html("/app/a", title="Welcome"),
            "/*": "<title>App</title><div id=root></div><script>start()</script>",
        },
        {
            "/": build_html("/a", title="Home"),
            "/a": build_html(title="Page not found: how to fix a 404", text="Advice"),
        },
        {
            "/": build_html("/a"),
            "/a": build_html(title="What 404 means", text="Advice"),
            "/*": build_html(title="404", text="Sorry"),
        },
        {
            "/": build_html("/a"),
            "/a": build_html(title="Site", text=f"{MENU} Hello"),
            "/*": build_html(title="Site", text=f"{MENU} Sorry"),
        },
        {"/": build_html("/account"), "/*": "<title>Sign in</title><form><input type=password></form>"},
        {"/": build_html("/account"), "/login": build_html(title="Sign in"), "/*": build_redirect("/login", 302)},
        {"/": build_html("/index.php"), "/*": build_redirect("/", 302)},
        {
            "/": build_html("/app/a", title="Welcome"),
            "/*": build_html("/", title="App", text=MENU) + "<script>start()</script>",
        },
        {"/": build_html("/account"), "/*": "<title>Sign in</title><form><input type=email></form>"},
    ],
    ids=[
        "app",
        "app-in-folder",
        "article",
        "article-beside-soft",
        "heavy-template",
        "login-wall",
        "login-redirect",
        "home",
        "app-with-menu",
        "sign-on-wall",
    ],
)
def test_soft_404_real_page_is_not_broken(mock_server, run_crawl, routes):
    crawl = run_crawl(mock_server(routes).url)
    assert crawl.state == "finished"
    assert get_paths_by_verdict(crawl, "broken") == set()
