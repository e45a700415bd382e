from urllib.parse import parse_qs

import pytest

from tests.support.disk import read_database_bytes
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect
from tests.support.results import get_paths_by_verdict

SECRET = "hush-4f9a1c"
FORM = """<form action=/search><input name=q></form>
<form method=post action="{action}"><input type=hidden name=csrf value=token><input type=email name=who>
<input type=password name=word><input type=checkbox name=remember><button name=go value=yes>Sign in</button></form>"""


def require_login(is_signed_in, routes):
    return {
        path: lambda request, route=route: route if is_signed_in(request) else MockResponse(status=401)
        for path, route in routes.items()
    }


def serve_login_site(mock_server, *more_links, action="/login"):
    def serve_login(request):
        expected = {"csrf": ["token"], "who": ["me@example.com"], "word": [SECRET], "go": ["yes"]}
        if parse_qs(request.body.decode()) == expected and "pre=1" in request.headers["Cookie"]:
            return build_redirect("/", 302, **{"Set-Cookie": "session=open"})
        return MockResponse(FORM.format(action=action), headers={"Set-Cookie": "pre=1"})

    routes = {
        "/": build_html("/a", "/account/log_out", *more_links) + "<a href=/bye>Sign out</a>",
        "/a": build_html("/gone"),
    }
    return mock_server(
        {
            "/login": serve_login,
            **require_login(lambda request: "session=open" in request.headers.get("Cookie", ""), routes),
        }
    )


@pytest.mark.parametrize(
    ("option", "header", "sent"),
    [
        ({"basic_auth": f"me:{SECRET}"}, "Authorization", "Basic bWU6aHVzaC00ZjlhMWM="),
        ({"header": f"X-Key: {SECRET}"}, "X-Key", SECRET),
        ({"cookie": f"key={SECRET}"}, "Cookie", f"key={SECRET}"),
    ],
)
def test_secret_is_sent_only_to_start_origin_and_erased(mock_server, run_crawl, option, header, sent):
    external_server, other_port = mock_server({}, host=EXTERNAL_HOST), mock_server({})
    routes = {
        "/": build_html("/hop", "/a", other_port.url),
        "/a": build_html(),
        "/hop": build_redirect(external_server.url),
    }
    site = mock_server(require_login(lambda request: request.headers.get(header) == sent, routes))
    crawl = run_crawl(site.url, rate=10, allow_network="127.0.0.0/30", **option)
    assert get_paths_by_verdict(crawl, "ok") == {"/", "/a"}
    for other in (external_server, other_port):
        assert {request.headers.get(header) for request in other.requests} == {None}
    assert crawl.secrets == ""
    assert crawl.signed_in is True
    assert SECRET.encode() not in read_database_bytes()


def test_password_in_start_url_becomes_secret(mock_server, run_crawl):
    site = mock_server(
        require_login(lambda request: request.headers["Authorization"] == "Basic bWU6cEBzcw==", {"/": build_html()})
    )
    crawl = run_crawl(site.url.replace("//", "//me:p%40ss@"))
    assert crawl.state == "finished"
    assert crawl.input_url == site.url
    assert crawl.url == site.url


def test_secret_is_not_sent_after_external_redirect(mock_server, run_crawl):
    external_server = mock_server({"/": build_html()}, host=EXTERNAL_HOST)
    run_crawl(mock_server({"/": build_redirect(external_server.url)}).url, basic_auth=f"me:{SECRET}")
    assert {request.headers.get("Authorization") for request in external_server.requests} == {None}


def test_login_form_is_submitted_and_logout_links_are_skipped(mock_server, run_crawl):
    other_port = mock_server({})
    site = serve_login_site(mock_server, other_port.url + "robots.txt")
    crawl = run_crawl(
        site.url, login_url="/login", login_user="me@example.com", login_password=SECRET, allow_network="127.0.0.1"
    )
    assert "/gone" in get_paths_by_verdict(crawl, "broken")
    assert get_paths_by_verdict(crawl, "skipped") == {"/account/log_out", "/bye"}
    assert {request.headers.get("Cookie") for request in other_port.requests} == {None}


def test_login_wrong_password_fails_without_exposing_password(mock_server, run_crawl):
    crawl = run_crawl(serve_login_site(mock_server).url, login_url="/login", login_user="me", login_password=SECRET)
    assert crawl.state == "failed"
    assert crawl.error_message == "The site did not accept the login."
    assert crawl.secrets == ""


def test_login_external_form_action_is_not_posted(mock_server, run_crawl):
    external_server = mock_server({}, host=EXTERNAL_HOST)
    crawl = run_crawl(
        serve_login_site(mock_server, action=external_server.url).url, login_url="/login", login_password=SECRET
    )
    assert crawl.state == "failed"
    assert external_server.requests == []


def serve_expiring_site(mock_server, requests_left):
    def serve_member_page(request):
        requests_left[0] -= 1
        return (
            build_html("/a", "/b", "/c", "/d", f"/gone{request.path}")
            if requests_left[0] >= 0
            else build_redirect("/login", 302)
        )

    def serve_login(request):
        requests_left[0] = 3 if request.method == "POST" else requests_left[0]
        return build_html() if request.method == "POST" else FORM.format(action="/login")

    return mock_server({"/login": serve_login, **dict.fromkeys(("/", "/a", "/b", "/c", "/d"), serve_member_page)})


def test_session_expired_is_renewed(mock_server, run_crawl):
    crawl = run_crawl(serve_expiring_site(mock_server, [0]).url, login_url="/login", login_password=SECRET)
    assert get_paths_by_verdict(crawl, "broken") == {"/gone/", "/gone/a", "/gone/b", "/gone/c", "/gone/d"}


def test_session_cookie_expired_pauses_crawl(mock_server, run_crawl):
    crawl = run_crawl(serve_expiring_site(mock_server, [2]).url, cookie="session=open")
    assert crawl.state == "paused"
    assert get_paths_by_verdict(crawl, "redirect") == set()
    assert "no longer accepts" in crawl.error_message


def test_logout_link_by_label_or_camel_case_url_is_skipped(mock_server, run_crawl):
    html = (
        build_html("/auth/ssoLogout", "/quit") + '<a href=/quit>Log out</a><a href=/exit><i title="Sign out"></i></a>'
    )
    server = mock_server({"/": html})
    crawl = run_crawl(server.url, cookie="a=b")
    assert get_paths_by_verdict(crawl, "skipped") == {
        "/auth/ssoLogout",
        "/quit",
        "/exit",
    }
