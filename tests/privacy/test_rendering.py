import time

from sentinel.crawls.models import ListedLink, Listing, Page, State, Url
from tests.privacy.scripts import make_script_response
from tests.support.api_client import assert_rate_not_exceeded
from tests.support.mock_server import EXTERNAL_HOST, build_html, build_redirect, build_response

SHELL = '<!doctype html><title>App</title><div id="app"></div><script src="/app.js"></script>'


def get_site_urls(crawl, site):
    return {url.url.removeprefix(site.origin): url for url in Url.objects.of(crawl)}


def test_rendering_extracts_script_generated_links_and_anchors(mock_server, run_crawl):
    code = """fetch('/menu.json').then(answer => answer.json()).then(links => setTimeout(() => {
        app.innerHTML = '<h2 id=made>Café</h2>' + links.map(link => `<a href="${link}">go</a>`).join('');
        document.body.appendChild(document.createElement('div')).attachShadow({mode: 'closed'}).innerHTML =
          '<a href="/shadow">go</a>';
        document.title = 'Café';
      }, 400))"""
    menu = build_response('["/about#made", "/about#missing", "/gone"]', "application/json")
    site = mock_server(
        {
            "/": SHELL,
            "/about": SHELL,
            "/shadow": build_html(),
            "/app.js": make_script_response(code),
            "/menu.json": menu,
        }
    )
    crawl = run_crawl(site.url, render=True)
    urls = get_site_urls(crawl, site)
    assert urls["/about"].title == "Café"
    assert urls["/gone"].verdict == "broken"
    assert urls["/shadow"].verdict == "ok"
    anchors = ListedLink.objects.filter(crawl=crawl, listing=Listing.ANCHOR)
    assert set(anchors.values_list("fragment", flat=True)) == {"missing"}
    fetched = [request.path for request in site.requests if request.method == "GET"]
    assert fetched.count("/about") == fetched.count("/app.js") == 1
    assert not Page.objects.of(crawl).filter(app_shell=True).exists()


def test_rendering_scripts_obey_crawl_rules_and_submit_no_forms(mock_server, run_crawl):
    html = """<form method=post action=/order></form><form action=/search></form><iframe src=/private/frame></iframe>
      <script>
        for (const form of document.forms) { form.submit(); form.requestSubmit(); }
        fetch('/private/data'); fetch('/cart'); fetch('/delete', {method: 'POST'}); navigator.sendBeacon('/seen');
        fetch('/graphql', {method: 'POST', body: '{"query": "{ menu }"}'});
        onpagehide = () => navigator.sendBeacon('/left');
        onload = () => location = '/private/next';
      </script><a href=/moved>go</a>"""
    moved = "<script>location.replace('/new')</script>"
    robots = build_response("User-agent: *\nDisallow: /private")
    site = mock_server({"/": html, "/moved": moved, "/new": build_html(), "/robots.txt": robots})
    urls = get_site_urls(run_crawl(site.url, render=True, exclude="/cart"), site)
    assert urls["/private/next"].cause == "robots"
    assert urls["/new"].verdict == "ok"
    assert [request.path for request in site.requests if request.method == "POST"] == ["/graphql"]
    assert not [path for path in site.paths if path.startswith(("/private", "/cart", "/search"))]


def test_rendering_sends_secrets_to_start_origin_only(mock_server, run_crawl):
    other = mock_server({"/*": make_script_response("")}, host=EXTERNAL_HOST)
    html = f"""<script src="{other.url}a.js"></script><script src="/bounce.js"></script><script>
        fetch('/logout');
        fetch('/data').then(answer => answer.text()).then(text => document.title = text + document.cookie)</script>"""

    def serve_data(request):
        return build_response(
            "Members" if request.headers["X-Key"] == "k" and "sid=s" in request.headers["Cookie"] else ""
        )

    site = mock_server({"/": html, "/data": serve_data, "/bounce.js": build_redirect(f"{other.url}b.js")})
    crawl = run_crawl(site.url, render=True, header="X-Key: k", cookie="sid=s", basic_auth="a:b")
    assert get_site_urls(crawl, site)["/"].title == "Members"
    assert {"/a.js", "/b.js"} <= set(other.paths)
    assert "/logout" not in site.paths
    assert not any(request.headers[name] for request in other.requests for name in ("X-Key", "Cookie", "Authorization"))


def test_rendering_hanging_or_crashing_page_fails_alone(mock_server, run_crawl):
    rendered_html = "<body><script>document.title = 'Rendered'</script>"
    out_of_memory_html = "<script>const all = []; for (;;) all.push(new Array(2e7).fill(0.5))</script>"
    routes = {
        "/hang": "<script>for (;;);</script>",
        "/crash": out_of_memory_html,
        "/a": rendered_html,
        "/b": rendered_html,
    }
    site = mock_server({"/": build_html(*routes), **routes})
    crawl = run_crawl(site.url, render=True, timeout=8)
    urls = get_site_urls(crawl, site)
    assert crawl.state == State.FINISHED
    assert [(urls[path].cause, urls[path].title) for path in routes] == [("limit", "")] * 2 + [("", "Rendered")] * 2
    assert "kept the browser busy" in urls["/hang"].reason


def test_crawl_without_chromium_fails_only_when_rendering(mock_server, run_crawl, settings):
    settings.CHROMIUM = "/no/chromium"
    site = mock_server({"/": SHELL, "/app.js": make_script_response("")})
    crawl = run_crawl(site.url, render=True)
    assert crawl.state == State.FAILED
    assert "apt install chromium" in crawl.error_hint
    assert run_crawl(site.url).state == State.FINISHED


def test_rendering_script_requests_are_rate_limited_and_awaited(mock_server, run_crawl, monkeypatch):
    monkeypatch.setattr("crawler.browser.tab.IDLE_TIMEOUT", 3)
    html = """<script>Promise.all([...Array(16).keys()].map(number => fetch('/data/' + number)))
        .then(() => document.title = 'All here')</script>"""
    site, started_at = mock_server({"/": html, "/data/*": build_response("")}), time.monotonic()
    assert get_site_urls(run_crawl(site.url, render=True, rate=4), site)["/"].title == "All here"
    assert_rate_not_exceeded(site, started_at, rate=4)
