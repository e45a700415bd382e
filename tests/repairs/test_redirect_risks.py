import pytest

from crawler.records import ResourceType
from crawler.resource_types import detect_kind_from_url
from crawler.urls import resolve_url
from sentinel.repairs.suggestions.broken_links import suggest_replacements
from sentinel.repairs.suggestions.permanent_redirects import suggest_redirect_targets
from sentinel.repairs.suggestions.redirect_risks import RedirectChain, find_redirect_risk
from tests.support.mock_server import build_html, build_redirect

SITE_URL = "https://example.com/"


def find_risk(references, title="Page", is_authenticated=False):
    urls = [resolve_url(SITE_URL, reference) for reference in references.split()]
    kind = detect_kind_from_url(urls[-1]) or ResourceType.PAGE
    return find_redirect_risk(RedirectChain(urls, title, kind, urls[0].startswith(SITE_URL), is_authenticated))


@pytest.mark.parametrize(
    ("references", "expected_word"),
    [
        ("/account /login?next=/account", "login"),
        ("/orders /users/sign_in", "login"),
        ("/wp-admin/ /wp-login.php", "login"),
        ("/konto /anmelden", "login"),
        ("/reports https://sso.example.com/start", "login"),
        ("/news /consent", "consent"),
        ("/post /404.html", "error"),
        ("/report.pdf /store/report.pdf?Expires=300&Signature=ab12cd34ef56", "expire"),
        ("/report.pdf /dl/5f4dcc3b5aa765d61d8327deb882cf99/report.pdf", "expire"),
        ("/shop /shop;jsessionid=XYZ", "session"),
        ("/app.js /app.3f9a1c2b.js", "hash"),
        ("/report.pdf /store/report.pdf?st=x&e=9", "parameters"),
        ("/shop /shop?page=1", "parameters"),
        ("/download/latest /files/app.zip", "alias"),
        ("/download /files/app-1.2.3.zip", "alias"),
        ("/docs/stable/intro /docs/bookworm/intro", "alias"),
        ("/docs/intro /docs/16/intro", "alias"),
        ("/api/ /api/v2/", "alias"),
        ("/prices.pdf /prices-2026.pdf", "alias"),
        ("/wiki/Special:Random /wiki/Otter", "alias"),
        ("/pricing /de/pricing", "language"),
        ("/pricing /pt-BR/precos", "language"),
        ("/pricing https://fr.example.com/pricing", "language"),
        ("/pricing /pricing.de.html", "language"),
        ("/pricing /pricing?lang=de", "parameters"),
        ("https://shop.com/pricing https://shop.co.uk/pricing", "region"),
        ("/pricing https://m.example.com/pricing", "device"),
        ("/get /files/setup-windows.pdf", "device"),
        ("/go/hosting /hosting", "affiliate"),
        ("https://shop.com/item?tag=me-21 https://shop.com/item", "affiliate"),
        ("/offer https://shop.com/offer?clickid=7", "affiliate"),
        ("/hosting https://shop.com/hosting", "forwards"),
        ("https://doi.org/10.1/abc https://journal.com/article/abc", "forwards"),
        ("/blog/old-post /blog/", "general"),
        ("/manual.pdf /downloads", "general"),
        ("/a http://example.com/b", "https"),
    ],
)
def test_redirect_risk_unstable_target_is_explained(references, expected_word):
    assert expected_word in find_risk(references)


@pytest.mark.parametrize(
    "references",
    [
        "/old-team /team",
        "/about /about/",
        "/docs/index.html /docs/",
        "/team.php /people/ /about/people/",
        "/?p=12 /2020/01/hello/",
        "/hello /2020/01/hello/",
        "/old-item /product?id=7",
        "/de/preise /de/tarife",
        "/docs/1.2/old /docs/1.2/new",
        "/latest-news /blog/latest-news",
        "/signin /login",
        "/how-to /how-to-login-safely",
        "/blog/page/1/ /blog/",
        "/script /script.pl",
        "/img/logo.png /assets/logo.png",
        "/guide https://docs.example.com/guide",
        "http://other.org/a?x=1 https://www.other.org/a?x=1",
        "https://old-name.org/guide https://new-name.org/guide",
    ],
)
def test_redirect_risk_plain_move_has_none(references):
    assert find_risk(references) is None


def test_redirect_risk_login_title_is_login_wall():
    assert "login" in find_risk("/orders /gate", title="Sign in · Shop")


def test_redirect_risk_authenticated_crawl_accepts_only_equivalent_url():
    assert "signed in" in find_risk("/profile /people/ann", is_authenticated=True)
    assert find_risk("/profile /profile/", is_authenticated=True) is None


def get_sure_paths(server, crawl):
    return {
        url.removeprefix(server.origin)
        for url, move in suggest_redirect_targets(crawl).items()
        if move.is_high_confidence
    }


def test_redirect_suggestion_temporary_hop_has_low_confidence(mock_server, run_crawl):
    routes = {
        "/a": build_redirect("/b"),
        "/b": build_redirect("/c", 302),
        "/c": build_redirect("/d"),
        "/d": build_html(title="D"),
    }
    server = mock_server({"/": build_html("/a"), **routes})

    assert get_sure_paths(server, run_crawl(server.url)) == {"/c"}


def test_redirect_suggestion_shared_target_has_low_confidence(mock_server, run_crawl):
    routes = {path: build_redirect("/kirjaudu") for path in ("/orders", "/invoices", "/settings")}
    routes |= {path: build_redirect("/team/") for path in ("/team", "/team.php", "/Team", "/staff")}
    server = mock_server(
        {"/": build_html(*routes), "/kirjaudu": build_html(title="K"), "/team/": build_html(title="T"), **routes}
    )

    assert get_sure_paths(server, run_crawl(server.url)) == {"/team", "/team.php", "/Team", "/staff"}


def test_suggest_signed_url_has_low_confidence(mock_server, run_crawl):
    report = build_html(title="Report", text="the figures of this year")
    server = mock_server({"/": build_html("/report"), "/report": report})
    run_crawl(server.url)
    server.routes = {"/": build_html("/report", "/store/report?Signature=ab12"), "/store/report?Signature=ab12": report}

    [[suggestion]] = suggest_replacements(run_crawl(server.url), [server.url + "report"]).values()

    assert not suggestion.is_high_confidence
