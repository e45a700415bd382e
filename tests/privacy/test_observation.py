import ssl

import pytest
import trustme

from crawler.browser.records import ConsentChoice
from crawler.exceptions import LimitExceededError
from tests.privacy.scripts import BENIGN_SCRIPTS, FINGERPRINTERS, ONETRUST, build_banner_page, make_script_response
from tests.support.mock_server import (
    EXTERNAL_HOST,
    MockResponse,
    build_html,
    build_redirect,
    build_response,
    get_closed_port_url,
)

YEAR = 365 * 24 * 3600


def test_fingerprint_detection_ignores_benign_scripts(browser, mock_server):
    scripts = FINGERPRINTERS | BENIGN_SCRIPTS
    routes = {f"/{name}.js": make_script_response(code) for name, code in scripts.items()}
    tags = "".join(f'<script src="{path}"></script>' for path in routes)
    site = mock_server({"/": f"<script>onerror = error => localStorage[error] = 1</script>{tags}", **routes})
    (visit,) = browser.visit_site(site.url).visits
    assert visit.storage == []
    assert {(fingerprint.script, fingerprint.technique) for fingerprint in visit.fingerprints} == {
        (f"{site.url}{name}.js", name.partition("-")[0]) for name in FINGERPRINTERS
    }


def test_visit_cookies_include_lifetime_flags_and_origin(browser, mock_server):
    cross_site = "SameSite=None; Secure"
    tracker = mock_server(
        {
            "/hop": build_redirect("/p.gif", 302, **{"Set-Cookie": f"uid=7; Max-Age={YEAR}; {cross_site}"}),
            "/p.gif": MockResponse(type="image/gif", headers={"Set-Cookie": "old=1; Max-Age=3600"}),
            "/t.js": make_script_response(
                "document.cookie = '_t=1; max-age=86400'; document.cookie = 'probe=; max-age=0'"
            ),
            "/frame": f"<script>document.cookie = 'framed=1; {cross_site}'</script>",
        },
        host=EXTERNAL_HOST,
    )
    html = f'<img src="{tracker.url}hop"><script src="{tracker.url}t.js"></script><iframe src="{tracker.url}frame">'
    site = mock_server({"/": MockResponse(html, headers={"Set-Cookie": "sid=abc; HttpOnly; SameSite=Strict"})})
    cookies = {cookie.name: cookie for cookie in browser.visit_site(site.url).visits[0].cookies}
    assert {name: (c.domain, c.lifetime, c.via, c.set_by, c.refused) for name, c in cookies.items()} == {
        "sid": ("127.0.0.1", None, "http", site.url, False),
        "_t": ("127.0.0.1", 86400, "script", f"{tracker.url}t.js", False),
        "uid": (EXTERNAL_HOST, YEAR, "http", f"{tracker.url}hop", False),
        "framed": (EXTERNAL_HOST, None, "script", f"{tracker.url}frame", False),
        "old": (EXTERNAL_HOST, 3600, "http", f"{tracker.url}p.gif", True),
    }
    assert cookies["sid"].http_only is True
    assert cookies["sid"].same_site == "Strict"
    assert cookies["uid"].secure is True


def test_visit_detects_storage_and_flash_from_all_sources(browser, mock_server):
    other = mock_server({"/": "<script>localStorage.setItem('framed', 1)</script>"}, host=EXTERNAL_HOST)
    code = """localStorage.setItem('set', 1); localStorage.assigned = 1; sessionStorage['tab'] = 1;
        localStorage.setItem('probe', 1); localStorage.removeItem('probe'); indexedDB.open('base');
        const busy = setTimeout('', 5000); new Worker('/worker.js').onmessage = () => clearTimeout(busy)"""
    site = mock_server(
        {
            "/": f'<script src="/s.js"></script><embed src="/intro.swf"><iframe src="{other.url}"></iframe>',
            "/s.js": make_script_response(code),
            "/worker.js": make_script_response("indexedDB.open('workers').onsuccess = () => postMessage('done')"),
        }
    )
    (visit,) = browser.visit_site(site.url).visits
    by_script = f"{site.url}s.js"
    assert {(item.area, item.origin, item.key, item.set_by) for item in visit.storage} == {
        ("localStorage", site.origin, "set", by_script),
        ("localStorage", site.origin, "assigned", by_script),
        ("sessionStorage", site.origin, "tab", by_script),
        ("IndexedDB", site.origin, "base", by_script),
        ("IndexedDB", site.origin, "workers", ""),
        ("localStorage", other.origin, "framed", other.url),
    }
    assert visit.flash == [f"{site.url}intro.swf"]


def test_visit_starts_clean_and_sends_privacy_signals(browser, mock_server):
    html = """<script>
        document.title = [document.cookie, localStorage.seen, navigator.doNotTrack, navigator.globalPrivacyControl];
        document.cookie = localStorage.seen = 'seen=1'</script>"""
    site = mock_server({"/": MockResponse(html, headers={"X-Served-By": "test"})})
    assert browser.visit_site(site.url).title == ",,,"
    findings = browser.visit_site(site.url, dnt=True, gpc=True)
    assert findings.title == ",,1,true"
    sent = [(request.headers["DNT"], request.headers["Sec-GPC"]) for request in site.requests if request.path == "/"]
    assert sent == [(None, None), ("1", "1")]
    exchange = findings.visits[0].exchanges[0]
    assert exchange.url == site.url
    assert exchange.status == 200
    assert ("DNT", "1") in exchange.request_headers
    assert ("X-Served-By", "test") in exchange.response_headers


def test_deep_visit_selects_six_allowed_links_by_seed(browser, mock_server):
    links = [f"/page/{index}" for index in range(30)]
    others = [*(f"/private/{index}" for index in range(10)), "/manual.pdf", "/logout", get_closed_port_url()]
    robots = build_response("User-agent: *\nDisallow: /private")
    site = mock_server({"/": build_html(*links, *others), "/page/*": build_html(), "/robots.txt": robots})
    first, again, other = (list(browser.visit_site(site.url, mode="deep", seed=seed).pages) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) == 7
    assert set(site.paths) <= {"/", "/robots.txt", "/favicon.ico", *links}


def test_deep_visit_hanging_page_fails_alone(browser, mock_server):
    storage_script = "<script>localStorage[location.pathname] = 1</script>"
    site = mock_server(
        {"/": build_html("/hang", "/a", "/b"), "/hang": "<script>for (;;);</script>", "/*": storage_script}
    )
    findings = browser.visit_site(site.url, {"timeout": 5}, mode="deep")
    assert [url for url, failure in findings.pages.items() if failure] == [f"{site.url}hang"]
    assert {item.key for item in findings.visits[0].storage} == {"/a", "/b"}


@pytest.mark.parametrize(("ids", "name"), [(ONETRUST, "Onetrust"), (("box", "no", "yes"), "Unnamed banner")])
def test_consent_banner_triggers_reject_and_accept_visits(browser, mock_server, ids, name):
    tracker = mock_server({}, host=EXTERNAL_HOST)
    findings = browser.visit_site(
        mock_server({"/": build_banner_page(*ids, tracker.origin, honors_rejection=False)}).url
    )
    assert findings.banner == name
    assert {
        visit.choice: (
            {cookie.name for cookie in visit.cookies} | {item.key for item in visit.storage},
            any(exchange.url.startswith(tracker.url) for exchange in visit.exchanges),
        )
        for visit in findings.visits
    } == {
        ConsentChoice.NONE: ({"early"}, False),
        ConsentChoice.REJECT: ({"answer", "sneaky"}, False),
        ConsentChoice.ACCEPT: ({"answer", "ads"}, True),
    }


def test_reject_visit_omits_what_was_stored_before_the_choice(browser, mock_server):
    once = "<script>if (!localStorage.seen) { localStorage.seen = 1; document.cookie = 'once=1' }</script>"
    once += "<script>localStorage.setItem('always', 1)</script>"
    findings = browser.visit_site(mock_server({"/": once + build_banner_page(*ONETRUST, "")}).url)
    initial, rejected = (
        {item.name for item in v.cookies} | {item.key for item in v.storage} for v in findings.visits[:2]
    )
    assert initial >= {"once", "seen"}
    assert rejected & {"once", "seen", "always"} == {"always"}


@pytest.mark.parametrize("redirect", [build_redirect, "<script>location = '{}'</script>".format])
def test_deep_visit_page_that_leaves_the_site_adds_no_findings(browser, mock_server, redirect):
    partner = mock_server({"/": "<script>document.cookie = 'partner=1'</script>"}, host=EXTERNAL_HOST)
    site = mock_server({"/": build_html("/partner"), "/partner": redirect(partner.url)})
    (visit,) = browser.visit_site(site.url, mode="deep").visits
    assert visit.cookies == []
    assert {exchange.url for exchange in visit.exchanges if EXTERNAL_HOST in exchange.url} == set()


def test_consent_banner_without_reject_button_skips_reject_visit(browser, mock_server):
    html = build_banner_page("box", "no", "yes", "").replace('<button id="no"', '<button hidden id="no"')
    findings = browser.visit_site(mock_server({"/": html}).url)
    assert [visit.choice for visit in findings.visits] == [ConsentChoice.NONE, ConsentChoice.ACCEPT]


def test_visit_unreachable_site_raises_reason(browser, mock_server):
    robots = build_response("User-agent: *\nDisallow: /private")
    disallowed_site = mock_server({"/": build_redirect("/private"), "/robots.txt": robots})
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    reasons = {
        get_closed_port_url(): "refused the connection",
        mock_server({"/": MockResponse("Down", 500)}).url: "status 500",
        mock_server({"/": build_redirect("/")}).url: "Too many redirects",
        mock_server({"/": build_response(b"PK", "application/zip")}).url: "not a web page",
        mock_server({"/": "Hello"}, tls=tls).url: "certificate",
        disallowed_site.url: "robots.txt forbids this URL",
    }
    for url, reason in reasons.items():
        with pytest.raises(LimitExceededError, match=reason):
            browser.visit_site(url.rstrip("/") + "/")
    assert "/private" not in disallowed_site.paths
