import pytest

from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect
from tests.support.results import get_listed_links, get_paths_by_verdict, get_urls_by_path

ERROR_PAGE = "<title>Page not found | Shop</title><h1>Shop</h1>"


def get_cookies(request):
    return dict(pair.split("=", 1) for pair in request.headers.get("Cookie", "").split("; ") if pair)


def set_cookie(cookie, html=""):
    return MockResponse(html, headers={"Set-Cookie": cookie})


@pytest.mark.parametrize("options", [{}, {"cookie": "key=1"}])
def test_preference_cookie_of_link_is_not_sent_to_later_page(mock_server, run_crawl, options):
    routes = {
        "/": set_cookie("lang=en", build_html("/de", "/pricing")),
        "/de": set_cookie("lang=de"),
        "/pricing": lambda request: build_html(title=get_cookies(request)["lang"]),
    }
    crawl = run_crawl(mock_server(routes).url, concurrency=1, **options)
    assert get_urls_by_path(crawl)["/pricing"].title == "en"


def test_start_page_session_is_sent_only_after_denial(mock_server, run_crawl):
    routes = {
        "/": set_cookie("PHPSESSID=1", build_html("/public", "/private")),
        "/public": lambda request: build_html(title=str(len(get_cookies(request)))),
        "/private": lambda request: build_html() if get_cookies(request) else MockResponse(status=403),
    }
    urls = get_urls_by_path(run_crawl(mock_server(routes).url))
    assert urls["/public"].title == "0"
    assert urls["/private"].verdict == "ok"


def test_cookie_redirect_chains_reach_their_own_pages(mock_server, run_crawl):
    def require_cookie(html, name="open", location="/gate"):
        return lambda request: (
            html
            if name in get_cookies(request)
            else build_redirect(location, 302, **{"Set-Cookie": f"back={request.path}"})
        )

    routes = {
        "/": build_html("/a", "/b", "/self", "/enter", "/family"),
        "/a": require_cookie(build_html("/gone-a")),
        "/b": require_cookie(build_html("/gone-b")),
        "/gate": lambda request: build_redirect(get_cookies(request).get("back", "/"), 302, **{"Set-Cookie": "open=1"}),
        "/self": require_cookie(build_html("/gone-self"), "back", "/self"),
        "/enter": build_redirect("/members", 302, **{"Set-Cookie": "member=1"}),
        "/members": lambda request: build_html() if "member" in get_cookies(request) else MockResponse(status=403),
        "/family": lambda request: build_html("/gone-c") if get_cookies(request) else build_redirect("/hop", 302),
        "/hop": build_redirect("/callback", 302),
        "/callback": build_redirect("/family", 302, **{"Set-Cookie": "sso=1"}),
    }
    expected = {("/a", "/gone-a"), ("/b", "/gone-b"), ("/self", "/gone-self"), ("/family", "/gone-c")}
    assert get_listed_links(run_crawl(mock_server(routes).url), "broken") == expected


@pytest.mark.parametrize(
    ("template", "is_followed"),
    [
        ('<meta http-equiv=Refresh content="5; url={}">', True),
        ("", True),
        ('<meta http-equiv=refresh content="900; url={}">', False),
        ('<noscript><meta http-equiv=refresh content="0; url={}"></noscript>', False),
    ],
)
def test_start_page_refresh_to_other_host_moves_root_if_prompt(mock_server, run_crawl, template, is_followed):
    target = mock_server({"/": build_html()}, host=EXTERNAL_HOST)
    headers = {} if template else {"Refresh": f"0; url={target.url}"}
    site = mock_server({"/": MockResponse(template.format(target.url), headers=headers)})
    assert run_crawl(site.url).url == (target if is_followed else site).url


def test_redirect_to_error_page_is_broken_in_any_order(mock_server, run_crawl):
    routes = {
        "/": build_html("/item", "/linked-error", "/late", "/404", "/old-article"),
        "/item": build_redirect("/error", 302),
        "/error": ERROR_PAGE,
        "/linked-error": ERROR_PAGE,
        "/late": build_redirect("/linked-error", 302),
        "/404": build_redirect("/404/"),
        "/404/": ERROR_PAGE,
        "/old-article": build_redirect("/article"),
        "/article": build_html(title="How to fix 404 Not Found"),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url, concurrency=1), "broken") == {"/error", "/late"}


def test_equivalent_percent_encodings_are_one_url(mock_server, run_crawl):
    routes = {
        "/": build_html("/caf%c3%a9", "/café", "/%7Eann", "/a%2Fb", "/a/b"),
        "/caf%c3%a9": build_redirect("/caf%C3%A9"),
        "/caf%C3%A9": build_html("/~ann"),
        **dict.fromkeys(["/%7Eann", "/a%2Fb", "/a/b"], build_html()),
    }
    verdicts = {path: row.verdict for path, row in get_urls_by_path(run_crawl(mock_server(routes).url)).items()}
    assert verdicts == dict.fromkeys(["/", "/caf%c3%a9", "/%7Eann", "/a%2Fb", "/a/b"], "ok")


def test_snapshots_with_different_percent_encodings_match(mock_server, run_crawl):
    from sentinel.comparisons.snapshot import CrawlSnapshot

    site = mock_server({"/": build_html("/caf%c3%a9", "/~ann")})
    old = CrawlSnapshot(run_crawl(site.url))
    site.routes["/"] = build_html("/%7eann", "/café")
    assert old.map_indexes_to(CrawlSnapshot(run_crawl(site.url))).tolist() == [0, 2, 1]


def test_action_mark_applies_to_equivalent_percent_encoding(mock_server, run_crawl):
    site = mock_server({"/": '<a href="/~7">Item</a> <a href="/%7E7" data-method="delete">Remove</a>'})
    assert get_paths_by_verdict(run_crawl(site.url), "skipped") == {"/~7"}


def test_start_page_session_in_links_is_sent_to_later_page(mock_server, run_crawl):
    site = mock_server({"/": set_cookie("sid=0123abcd", build_html("/forum?sid=0123abcd")), "/forum*": build_html()})
    run_crawl(site.url)
    assert [get_cookies(request) for request in site.requests if "forum" in request.path] == [{"sid": "0123abcd"}]


def test_home_redirect_that_starts_session_is_soft_404(mock_server, run_crawl):
    routes = {
        "/": set_cookie("PHPSESSID=1", build_html("/gone")),
        "/robots.txt": MockResponse(status=404),
        "/*": lambda request: build_redirect("/", **({} if get_cookies(request) else {"Set-Cookie": "PHPSESSID=2"})),
    }
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "broken") == {"/gone"}
