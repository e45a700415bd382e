import pytest

from crawler.parsing.page import parse_page
from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.records import DetectionType
from crawler.survey.page_features import detect_page_features
from sentinel.crawls.models import Url
from sentinel.privacy import mapping
from sentinel.privacy.entities import identify_party
from sentinel.reports.pagination import stream_rows
from sentinel.reports.registry import get_reports
from tests.support.mock_server import build_html, build_response

PAGE_URL = "https://www.shop.co.uk/"
BEACON_URL = "https://tracker.co.uk/p.gif"


def parse_html(html):
    return parse_page(ParseRequest(PAGE_URL, "text/html", html.encode()), ParseOptions())


def get_report_rows(crawl, name, *fields):
    return sorted(tuple(row[field] for field in fields) for row in stream_rows(get_reports()[name], crawl))


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        (f"<img src={BEACON_URL} width=1 height=1>", "pixel"),
        (f"<img src={BEACON_URL} width=0 height=0>", "pixel"),
        (f"<img src={BEACON_URL} WIDTH='1px' HEIGHT=' 1 '>", "pixel"),
        (f"<img src={BEACON_URL} hidden>", "pixel"),
        (f"<img src={BEACON_URL} style='DISPLAY : none !important'>", "pixel"),
        (f"<img src={BEACON_URL} style='opacity:0.0'>", "pixel"),
        (f"<img src={BEACON_URL} width=1 height=1 style='width:auto'>", None),
        (f"<img src={BEACON_URL} width=80 height=80 style='width:1px;height:1px'>", "pixel"),
        (f"<div style='visibility:hidden'> <img src={BEACON_URL}> </div>", "pixel"),
        (f"<div style='display:none'><img src={BEACON_URL}><img src=/a.gif></div>", "pixel"),
        (f"<div hidden><img src={BEACON_URL}><p>A menu with a picture</div>", None),
        (f"<img src={BEACON_URL}? width=1 height=1>", "pixel"),
        (f"<img src={BEACON_URL}?id=1 width=1 height=1>", "pixel-query"),
        (f"<head><noscript><img src={BEACON_URL}?id=1 style='display:none'></noscript></head>", "pixel-query"),
        (f"<p>Hello<noscript><img src={BEACON_URL}?id=1 width=1 height=1></noscript>", "pixel-query"),
        (f"<img src={BEACON_URL}?id=1 width=1 height=1><img src={BEACON_URL}?id=1 width=90 height=90>", "pixel-query"),
        (f"<img src={BEACON_URL}?id=1 width=468 height=60>", "image-query"),
        (f"<img src={BEACON_URL}?id=1>", "image-query"),
        (f"<img src={BEACON_URL}?id=1 width=1% height=1%>", "image-query"),
        (f"<img src={BEACON_URL} width=600 height=1>", None),
        (f"<img src={BEACON_URL}#?id=1>", None),
        ("<img src=/spacer.gif?v=1 width=1 height=1>", None),
        ("<img src=//static.shop.co.uk/spacer.gif width=1 height=1>", None),
        ("<img src='data:image/gif;base64,R0lG' width=1 height=1>", None),
    ],
)
def test_beacon_detection_classifies_third_party_images(html, kind):
    assert [
        detection.detail for detection in parse_html(html).detections if detection.topic is DetectionType.BEACON
    ] == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("html", "traits"),
    [
        ("<object classid='CLSID:D27CDB6E-AE6D-11cf-96B8-444553540000'></object>", {"activex", "flash"}),
        ("<embed src=a.swf><applet code=A></applet>", {"flash", "applet"}),
        ("<script language=VBScript></script><form></form>", {"vbscript", "form"}),
        ("<script type=application/ld+json>{}</script>", set()),
        ("<frameset><frame src=//other.example/></frameset>", {"frame", "third-party"}),
        ("<meta property=og:image content=//other.example/a.png><a href=//other.example/>go</a>", set()),
    ],
)
def test_page_traits_match_elements(html, traits):
    assert detect_page_features(PAGE_URL, parse_html(html)) == traits


@pytest.mark.parametrize(
    ("url", "identity"),
    [
        ("https://stats.g.doubleclick.net/", ("doubleclick.net", "Google/Doubleclick Ads", "Google", "ad")),
        ("https://hotjar.com/", ("hotjar.com", "Hotjar", "Hotjar", "session-recording")),
        ("https://nothotjar.com/", ("nothotjar.com", "", "", "unknown")),
        ("https://example.com/js/rrweb.min.js?v=2", ("example.com", "rrweb", "", "session-recording")),
    ],
)
def test_identify_party_returns_owner_and_category(url, identity):
    assert identify_party(url) == identity


@pytest.fixture
def crawl(mock_server, run_crawl):
    site = mock_server(
        {
            "/": build_html("/a", "/b", "/c")
            + "<img src=https://ad.doubleclick.net/p?id=1 width=1 height=1><form></form>",
            "/a": "<link rel=stylesheet href=/site.css><object classid='clsid:ABC-1'></object>",
            "/b": "<script src=https://ad.doubleclick.net/a.js></script><link rel=stylesheet href=/site.css>",
            "/c": "<meta property=og:image content=https://cdn.invalid/a.png>Plain",
            "/site.css": build_response("@import '/fonts.css';", "text/css"),
            "/fonts.css": build_response("@import 'https://fonts.googleapis.com/css';", "text/css"),
        }
    )
    return run_crawl(site.url, external=False)


def test_crawl_reports_list_beacons_technologies_and_third_parties(crawl):
    home = crawl.url
    assert get_report_rows(crawl, "beacons", "url", "source", "type") == [
        ("https://ad.doubleclick.net/p?id=1", home, "pixel-query")
    ]
    technologies = [(home, "form"), (f"{home}a", "activex"), (f"{home}b", "javascript")]
    assert get_report_rows(crawl, "technologies", "source", "technology") == technologies
    assert get_report_rows(crawl, "activex", "class_id", "source") == [("ABC-1", f"{home}a")]
    assert get_report_rows(crawl, "third-parties", "owner", "category", "share") == [
        ("Google", "ad", 50),
        ("Google", "cdn", 50),
    ]
    assert get_report_rows(crawl, "third-party-pages", "category", "source") == [
        ("ad", home),
        ("ad", f"{home}b"),
        ("cdn", f"{home}a"),
        ("cdn", f"{home}b"),
    ]


def test_privacy_stats_appear_in_chart_api_and_color_schemes(crawl, authenticated_client):
    assert "75% · 3" in authenticated_client.get(f"/crawls/{crawl.pk}/privacy/").text
    assert "pixel-query" in authenticated_client.get(crawl.get_absolute_url()).text
    assert "Doubleclick" in authenticated_client.get(f"/crawls/{crawl.pk}/urls/0/").text
    shares = authenticated_client.get(f"/api/crawls/{crawl.pk}/privacy/").json()
    assert shares["pages"] == 4
    assert shares["pages_with"]["form"] == 1
    assert shares["pages_with"]["flash"] == 0
    schemes = {scheme.key: scheme for scheme in mapping.get_color_schemes(None, crawl, "")}
    paths = {url.index: url.url.removeprefix(crawl.url) for url in Url.objects.of(crawl)}
    classes = {paths[url_index]: name for url_index, name in schemes["tracking"].classify(list(paths)).items()}
    assert classes == {"": "Web bug with a query", "a": "Third party", "b": "Third party"}
    assert "has-form" in schemes
    assert "has-flash" not in schemes


def test_app_shell_crawl_suggests_rendering(mock_server, cli, authenticated_client):
    site = mock_server({"/": '<div id="app"></div><script src="/app.js"></script>', "/app.js": build_response("")})
    result = cli.run("crawl", site.url, "--rate", "0")
    assert "--render" in result.stderr
    render_url = f"/crawls/{result.stdout.strip()}/again/?render=1"
    assert render_url in authenticated_client.get(f"/crawls/{result.stdout.strip()}/").text
    assert authenticated_client.get(render_url).context["form"]["render"].value()
