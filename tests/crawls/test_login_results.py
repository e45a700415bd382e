import pytest

from crawler.coverage import GapCause
from tests.support.mock_server import MockResponse, build_html, build_redirect, build_response
from tests.support.results import get_paths_by_verdict

FORM = "<title>Sign in</title><form method=post><input name=user><input name=word type=password></form>"
LOGIN = {"login_url": "/login", "login_user": "ann", "login_password": "secret"}
COOKIE = {"Set-Cookie": "session=open"}
LOGOUT_LINK = "<a href=/logout>Log out</a>"


def build_routes(login_response):
    return {
        "/": build_html("/login", "/about"),
        "/?*": build_html("/login", "/about"),
        "/about": build_html(),
        "/members": build_html(title="Members", text="There were 2 failed login attempts."),
        "/login": lambda request: login_response if request.method == "POST" else FORM,
    }


def get_gap_causes(crawl):
    return [gap.cause for gap in crawl.coverage.gaps]


def count_posts(site):
    return sum(request.method == "POST" for request in site.requests)


@pytest.mark.parametrize(
    "login_response",
    [
        "<title>Login failed</title>",
        MockResponse("<p>Invalid username or password.", headers=COOKIE),
        MockResponse("<p>Benutzername oder Passwort falsch.", headers=COOKIE),
        MockResponse("<p>Mot de passe incorrect.", headers=COOKIE),
        MockResponse(f"<p>{'word ' * 200}<div role=alert>Wrong password</div>", headers=COOKIE),
        MockResponse("<input name=code autocomplete=one-time-code>", headers=COOKIE),
        MockResponse("Slow down", 429),
        build_response('{"success": false}', "application/json"),
        build_redirect("/?error=1", 302, **COOKIE),
        build_redirect("/?login=failed", 303, **COOKIE),
        build_redirect("/login", 302, **COOKIE),
        build_redirect("/", 302),
        build_redirect("/", 302, **{"Set-Cookie": "flash=no"}),
        "<p>Nope.",
    ],
)
def test_login_rejection_is_coverage_gap(mock_server, run_crawl, login_response):
    site = mock_server(build_routes(login_response))

    assert get_gap_causes(run_crawl(site.url, **LOGIN)) == [GapCause.LOGIN_REJECTED]
    assert count_posts(site) == 1


@pytest.mark.parametrize(
    "login_response",
    [
        build_redirect("/", 302, **COOKIE),
        build_redirect("/?error=0", 302, **COOKIE),
        build_redirect("/members", 302),
        build_redirect("/admin/", 302, **COOKIE),
        MockResponse("<p>Welcome, Ann.", headers=COOKIE),
        "<p>Your last login failed." + LOGOUT_LINK,
    ],
)
def test_login_success_has_no_gap(mock_server, run_crawl, login_response):
    site = mock_server(build_routes(login_response))

    assert get_gap_causes(run_crawl(site.url, **LOGIN)) == []
    assert count_posts(site) == 1
    assert "/admin/" not in site.paths


def serve_public_site(mock_server, session):
    """Pages show a logout link and a members' link while `session["is_open"]`. Requesting /b ends the first session."""

    def serve_page(request):
        if request.path == "/b" and not session.get("has_expired"):
            session.update(is_open=False, has_expired=True)
        member_links = LOGOUT_LINK + build_html(f"/gone{request.path}") if session["is_open"] else ""
        return build_html("/a", "/b", "/c", "/login", "/closed", "/protected") + member_links

    def serve_login(request):
        if request.method == "POST":
            session["is_open"] = True
            return build_redirect("/", 302, **COOKIE)
        return FORM

    routes = {"/login": serve_login, "/closed": MockResponse(status=403), "/protected": build_html("/a") + FORM}
    return mock_server(routes | dict.fromkeys(("/", "/a", "/b", "/c"), serve_page))


def test_session_denied_pages_while_signed_in_do_not_repeat_login(mock_server, run_crawl):
    site = serve_public_site(mock_server, {"is_open": False, "has_expired": True})

    run_crawl(site.url, **LOGIN)

    assert count_posts(site) == 1


def test_session_lost_on_public_site_is_renewed(mock_server, run_crawl):
    site = serve_public_site(mock_server, {"is_open": False})

    crawl = run_crawl(site.url, concurrency=1, **LOGIN)

    assert {"/gone/b", "/gone/c"} <= get_paths_by_verdict(crawl, "broken")
    assert count_posts(site) == 2
    assert get_gap_causes(crawl) == []


def test_session_cookie_expired_on_public_site_is_coverage_gap(mock_server, run_crawl):
    crawl = run_crawl(serve_public_site(mock_server, {"is_open": True}).url, cookie="session=open")

    assert get_gap_causes(crawl) == [GapCause.SESSION_LOST]
