import pytest

from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect
from tests.support.results import get_urls_by_path

CHALLENGES = {
    "Anubis 200": MockResponse('<title>Wait</title><script id="anubis_challenge" type="application/json">{}</script>'),
    "Anubis 307": build_redirect("/.within.website/?redir=/shop", 307),
    "Sucuri 307": MockResponse(
        "<title>You are being redirected...</title><script>sucuri_cloudproxy_js=''</script>", 307
    ),
    "AWS 202": MockResponse("", 202, headers={"x-amzn-waf-action": "challenge"}),
    "SiteGround 202": MockResponse('<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">', 202),
    "header 200": MockResponse("<title>Shop</title>", headers={"cf-mitigated": "challenge"}),
    "header 307": build_redirect("/verify", 307, **{"x-vercel-mitigated": "challenge"}),
    "title 200": MockResponse("<title>One moment, please...</title><script>solve()</script>"),
    "Imperva 200": MockResponse('<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'),
    "Cloudflare 403": MockResponse("<title>Just a moment...</title>", 403),
}
ORDINARY_PAGES = {
    "article": "<title>Are you a robot?</title><script></script><code>_cf_chl_opt</code>" + "<p>word " * 300,
    "navigation": build_html("/a", "/b", "/c", title="Just a moment...") + "<script>window._cf_chl_opt</script>",
    "form widget": '<title>Contact</title><form>Verify you are human <div class="cf-turnstile"></div></form>',
    "passive script": '<title>Shop</title><p>Sale<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>',
    "title alone": "<title>Just a moment</title><p>A short poem.",
}
parametrize_challenges = pytest.mark.parametrize("challenge", CHALLENGES.values(), ids=CHALLENGES)


@parametrize_challenges
def test_challenge_on_linked_page_is_unsure(mock_server, run_crawl, challenge):
    external_url = mock_server({"/shop": challenge}, host=EXTERNAL_HOST).url + "shop"

    crawl = run_crawl(mock_server({"/": build_html("/shop", external_url), "/shop": challenge}).url, rate=10)

    assert get_urls_by_path(crawl)["/shop"].verdict == "unsure"
    assert get_urls_by_path(crawl)[external_url].verdict == "unsure"
    assert [(gap.cause, gap.count) for gap in crawl.coverage.gaps] == [("bot-challenge", 1)]


@parametrize_challenges
def test_challenge_on_every_page_fails_crawl(mock_server, run_crawl, challenge):
    crawl = run_crawl(mock_server({"/*": challenge}).url)

    assert crawl.state == "failed"
    assert [gap.cause for gap in crawl.coverage.gaps] == ["bot-challenge"]
    assert "firewall" in crawl.error_hint


@pytest.mark.parametrize("html", ORDINARY_PAGES.values(), ids=ORDINARY_PAGES)
def test_challenge_false_positive_is_ok(mock_server, run_crawl, html):
    crawl = run_crawl(mock_server({"/": build_html("/page"), "/page": html}).url)

    assert get_urls_by_path(crawl)["/page"].verdict == "ok"
