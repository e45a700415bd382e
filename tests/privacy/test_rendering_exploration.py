import json

import pytest

from crawler.browser.exploration import MAX_SCROLL_ROUNDS
from crawler.exceptions import InvalidOptionsError
from crawler.options import CrawlOptions
from sentinel.core.crypto import decrypt_secrets
from sentinel.crawls.models import Crawl, ListedLink, Listing
from tests.privacy.test_rendering import get_site_urls
from tests.support.mock_server import EXTERNAL_HOST, build_response

TOKEN = "token-hunter2"


def build_state(origin, cookies=()):
    origins = [{"origin": origin, "localStorage": [{"name": "token", "value": TOKEN}]}]
    return json.dumps({"cookies": list(cookies), "origins": origins}, indent=2)


def test_rendering_hash_routes_adds_links_and_skips_actions(mock_server, run_crawl):
    views = {
        "": '<a href="#/team">Team</a> <a href="#/logout">Bye</a> <a href="#/items/1/delete">x</a>'
        '<a href="#/items/2">Delete</a> <a href="#/away">Away</a>',
        "#/team": '<a href="/gone.pdf">Roster</a> <a href="#!history">History</a>',
        "#!history": '<img src="/gone.png">',
    }
    html = f"""<title>App</title><div id=view></div><script>const views = {json.dumps(views)};
      (onhashchange = () => {{
        if (location.hash == '#/away') return location.assign('/elsewhere');
        if (location.hash) document.title = 'Route';
        view.innerHTML = views[location.hash] ?? '<a href="/visited-action">x</a>';
      }})()</script>"""
    site = mock_server({"/": html})
    crawl = run_crawl(site.url, render=True)
    urls = get_site_urls(crawl, site)
    assert set(urls) == {"/", "/gone.pdf", "/gone.png", "/elsewhere"}
    assert urls["/"].title == "App"
    assert not ListedLink.objects.filter(crawl=crawl, listing=Listing.ANCHOR).exists()


@pytest.mark.parametrize(
    "trigger",
    [
        "new IntersectionObserver(([entry]) => entry.isIntersecting && load()).observe(end)",
        "feed.style = 'height: 500px; overflow: auto';"
        "feed.onscroll = () => feed.scrollTop + 600 > feed.scrollHeight && load(); rowHeight = 700",
        "addEventListener('scroll', load); rowHeight = 10",
    ],
)
def test_rendering_endless_feed_adds_links_and_ends(mock_server, run_crawl, trigger):
    html = f"""<!doctype html><div id=feed></div><p id=end>End</p><script>let count = 0, rowHeight = 4000;
      const load = () => feed.insertAdjacentHTML(
        'beforeend', `<div style="height: ${{rowHeight}}px"><a href="/${{count++}}.pdf">Item</a></div>`);
      {trigger}; load()</script>"""
    site = mock_server({"/": html})
    urls = get_site_urls(run_crawl(site.url, render=True), site)
    assert "/2.pdf" in urls
    assert len(urls) <= 2 * MAX_SCROLL_ROUNDS


def test_browser_state_signs_in_only_at_crawled_origin(mock_server, run_crawl):
    external = mock_server({"/api": build_response("[]", "application/json")}, host=EXTERNAL_HOST)
    html = f"""<div id=app></div><script>
      const headers = {{Authorization: localStorage.token, 'X-Token': localStorage.token, 'X-Cookie': document.cookie}};
      localStorage.clear();
      fetch('{external.origin}/api', {{headers}});
      fetch('/api', {{headers}}).then(response => response.text()).then(text => app.innerHTML = text)</script>"""
    site = mock_server({"/": html, "/next": html, "/api": build_response('<a href="/next">Next</a>', "text/plain")})
    host = site.origin.split("/")[2].partition(":")[0]
    cookies = [
        {"name": "sid", "value": "1", "domain": host, "path": "/", "expires": -1, "httpOnly": True},
        {"name": "csrf", "value": "2", "domain": host, "path": "/", "expires": -1},
        {"name": "expired", "value": "3", "domain": host, "path": "/", "expires": 1},
        {"name": "other", "value": "4", "domain": EXTERNAL_HOST, "path": "/", "expires": -1},
    ]
    crawl = run_crawl(site.url, render=True, browser_state=build_state(site.origin, cookies))
    api_headers = [request.headers for request in site.requests if request.path == "/api"]
    assert len(api_headers) >= 2
    assert {headers["authorization"] for headers in api_headers} == {TOKEN}
    assert {headers["cookie"] for headers in api_headers} == {"sid=1; csrf=2"}
    assert {headers["x-cookie"] for headers in api_headers} == {"csrf=2"}
    assert "/api" in [request.path for request in external.requests]
    assert not {"authorization", "x-token", "cookie"} & {name.lower() for r in external.requests for name in r.headers}
    assert crawl.coverage.is_complete


@pytest.mark.parametrize(
    ("state", "render", "message"),
    [
        (build_state("https://example.com"), False, "--render"),
        ("/home/user/state.json", True, "not Playwright's storage state"),
        ('{"cookies": [{"name": "a"}]}', True, "missing required field `value`"),
        ('{"cookies": [{"name": "a", "value": "1\\r\\nX: 2", "domain": "a.test"}]}', True, "cookies[0].value"),
        ("{}", True, "Save it after signing in"),
        (build_state("example.com"), True, "http or https"),
        pytest.param("[" * 1_000_001, True, "larger than 1 MB", id="large"),
    ],
)
def test_browser_state_invalid_value_names_cause(state, render, message):
    with pytest.raises(InvalidOptionsError) as error:
        CrawlOptions.parse({"browser_state": state, "render": render})
    assert message in error.value.option_errors["browser_state"]


def test_browser_state_api_value_is_encrypted(authenticated_client):
    values = {"url": "https://app.invalid/", "render": True, "browser_state": build_state("https://app.invalid")}
    response = authenticated_client.post("/api/crawls/", values, content_type="application/json")
    crawl = Crawl.objects.get()
    assert TOKEN in decrypt_secrets(crawl.secrets)["browser_state"]
    assert TOKEN not in f"{response.text}{crawl.options}{crawl.secrets}"


def test_browser_state_of_other_site_is_rejected(authenticated_client):
    values = {"url": "https://app.invalid/", "render": True, "browser_state": build_state("https://other.invalid")}
    response = authenticated_client.post("/api/crawls/", values, content_type="application/json")
    assert "no storage and no unexpired cookie" in response.text


def test_browser_state_missing_file_is_usage_error(cli, tmp_path):
    result = cli.run("crawl", "app.invalid", "--render", "--browser-state", tmp_path / "none.json", status=2)
    assert "No such file" in result.stderr


def test_browser_state_restores_indexed_db_and_blocks_web_sockets(mock_server, run_crawl):
    html = """<div id=app></div><script>new WebSocket(`ws://${location.host}/socket`);
      indexedDB.open('auth').onsuccess = ({target}) => {
        target.result.transaction('users').objectStore('users').get('me').onsuccess = ({target}) =>
          app.innerHTML = `<a href="/${target.result}.pdf">Report</a>`}</script>"""
    site = mock_server({"/": html})
    store = {"name": "users", "autoIncrement": False, "indexes": [], "records": [{"key": "me", "value": "ann"}]}
    database = {"name": "auth", "version": 1, "stores": [store]}
    state = {"origins": [{"origin": site.origin, "localStorage": [], "indexedDB": [database]}]}
    assert "/ann.pdf" in get_site_urls(run_crawl(site.url, render=True, browser_state=json.dumps(state)), site)
    assert "/socket" not in [request.path for request in site.requests]
