import random

import pytest

from crawler import limits
from crawler.exceptions import LimitExceededError
from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.parsing.srcset import parse_srcset
from crawler.parsing.worker import parse_document
from crawler.records import LinkFlags
from crawler.serialization import unpack_details, unpack_text
from crawler.urls import resolve_url

SITE = "http://site.test"


def parse_body(body, content_type="text/html; charset=utf-8", path="/dir/page"):
    return parse_document(
        ParseRequest(SITE + path, content_type, body.encode() if isinstance(body, str) else body), ParseOptions()
    )


def extract_links(*arguments, **options):
    return [link.removeprefix(SITE) for link in parse_body(*arguments, **options).links]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<a href="a">x</a><a href="./a#b">y</a><a href=" ../up\n">z</a>', ["/dir/a", "/up"]),
        ('<a href="a">x</a><base href="/other/"><base href="/ignored/">', ["/other/a"]),
        ('<base href="/other/"><a href="#part">x</a>', ["/other/"]),
        ('<a href="?page=2">x</a>', ["/dir/page?page=2"]),
        ('<a href="/a%2fb?q=%7e&amp;r=a b&copy=1">x</a>', ["/a%2fb?q=%7e&r=a%20b&copy=1"]),
        ('<a href="/q?tag=<p>">x</a>', ["/q?tag=%3Cp%3E"]),
        ('<a href="\\a\\b">x</a><a href="HTTP://SITE.test:80">y</a>', ["/a/b", "/"]),
        ('<a href="tel:1">x</a><a href="JavaScript:go()">y</a><a href="">z</a><a href="#">w</a><img src="">', []),
        ('<a href="http://two words/">x</a>', ["invalid:http://two words/"]),
        ("<frameset><frame src=/f><noframes><a href=/n>x</a></noframes></frameset>", ["/f", "/n"]),
        (
            "<head><noscript><link rel=stylesheet href=/c></noscript></head><noscript><img src=/i></noscript>",
            ["/c", "/i"],
        ),
        (
            '<svg><a xlink:href="/a"><image href="/i"/></a><use xlink:href="/s.svg#x"/><use href="#y"/></svg>',
            ["/a", "/i", "/s.svg"],
        ),
        ('<iframe srcdoc="<img src=/i>" src=/unused></iframe>', ["/i"]),
        ("<body background=/b><input type=image src=/i><blockquote cite=/c></blockquote>", ["/b", "/i", "/c"]),
        ("<object><param name=movie value=/m.swf></object>", ["/m.swf"]),
        ('<img data-src="/lazy.jpg"><img data-src="42">', ["/lazy.jpg"]),
        ("<link rel=preload as=image imagesrcset='/a 1x, /b 2x'><link rel=preconnect href=//x.test>", ["/a", "/b"]),
        ("<link rel=pingback href=/xmlrpc.php><link rel=next href=/2><link rev=made href=/3>", ["/2", "/3"]),
        ("<meta http-equiv=REFRESH content=\"5,URL = '/m'junk\">", ["/m"]),
        ("<meta http-equiv=refresh content='0;/m'><meta http-equiv=refresh content='9'>", ["/m"]),
        ("<template><a href=/t>x</a></template><form action=/f><button formaction=/g></form><a ping=/p>x</a>", []),
        (
            "<p style=\"background: URL( 'a b.png' )\"><style>/* url(no) */ b { content: 'url(no)' }</style>",
            ["/dir/a%20b.png"],
        ),
    ],
)
def test_parse_html_links_resolve_like_browser(html, expected):
    assert extract_links(html) == expected


def test_parse_css_extracts_resources_but_not_namespaces():
    css = """@namespace svg url(http://www.w3.org/2000/svg); @import "a.css" screen; @import url("b.css");
        @supports (background: url(test.png)) { p { background: image-set("c.png" 1x, url(d.png) 2x) } }
        @font-face { src: local("Name"), url(e.woff2#iefix) format("woff2") } b { fill: url(#shade) }"""
    assert extract_links(css, "text/css") == ["/dir/a.css", "/dir/b.css", "/dir/c.png", "/dir/d.png", "/dir/e.woff2"]


def test_parse_xhtml_empty_elements_are_closed():
    xhtml = (
        '<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="/s"/></head><body><a href="/a"/></body></html>'
    )
    assert extract_links(xhtml, "application/xhtml+xml") == ["/s", "/a"]


def test_parse_legacy_charset_encodes_query_but_not_path():
    assert extract_links('<a href="/é?q=é&#937;">x</a>'.encode("cp1252"), "text/html; charset=latin1") == [
        "/%C3%A9?q=%E9%26%23937%3B"
    ]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<title>Grüße</title>".encode("utf-16"), "text/html; charset=latin1"),
        ("<meta charset=windows-1252><title>Grüße</title>".encode("cp1252"), "text/html"),
        ("<title>Grüße</title>".encode() + b"\xff", "text/html; charset=utf-8"),
        ("<title>Grüße</title>".encode(), "text/html"),
    ],
)
def test_parse_declared_or_default_charset_is_detected(body, content_type):
    assert parse_body(body, content_type).title == "Grüße"


def test_resolve_cached_reference_equals_uncached():
    rng = random.Random(2)
    parts = ["a", "/", "..", ".", "?", "\\", "http:", "https:", "//", "x.test", " ", "%2e", ":", "\t"]
    for _ in range(4000):
        path = rng.choice(["/dir/one", "/dir/two?q=/", "/other/", "/"])
        href = "".join(rng.choices(parts, k=rng.randint(1, 4)))
        try:
            expected = resolve_url(SITE + path, href)
        except ValueError:
            continue
        if expected.startswith(("http://", "https://")) and href.strip():
            assert parse_body(f'<a href="{href}">x</a>', path=path).links == [expected], (path, href)


def test_parse_srcset_url_with_comma_is_preserved():
    assert parse_srcset(" a,b.png 1x,c.png,, d.png (x, y) 2x ,e.png") == ["a,b.png", "c.png", "d.png", "e.png"]


def test_visible_text_splits_only_at_blocks():
    html = "<title>T</title><p>re<b>fund</b></p><P>one<br>two</P><table><td>a<td>b</table><script>no</script>"
    assert unpack_text(parse_body(html).text) == "refund one two a b"


def test_link_text_falls_back_to_image_alt():
    document = parse_body(
        '<a href=/a> Two\n words </a><a href=/b><img alt="Logo"></a><a href=/c></a><a href=/c>Later</a>'
    )
    assert unpack_details(document.details).texts == ["Two words", "Logo", "Later"]


def test_link_flags_reflect_page_region():
    html = "<nav><a href=/a>a</a></nav><ol class=breadcrumb><a href=/b>b</a></ol><a href=/c>c</a><a href=/a>a</a>"
    assert list(parse_body(html).link_flags) == [
        LinkFlags.NAVIGATION | LinkFlags.CONTENT,
        LinkFlags.NAVIGATION | LinkFlags.BREADCRUMB,
        LinkFlags.CONTENT,
    ]


def test_parse_nul_in_fragment_is_replaced():
    assert unpack_details(parse_body('<a href="/a#b%00">x</a>').details).fragments == [(0, "b\ufffd")]


def test_parse_svg_title_is_not_page_title():
    assert parse_body("<svg><title>Icon</title></svg>").title == ""


@pytest.mark.parametrize(
    "html",
    [
        "<div>" * 200_000,
        "<div>" * 6000 + "</div>" * 6000,
        "".join(f"<a href=/{number}>x</a>" for number in range(limits.LINKS_PER_PAGE + 1)),
        f"<base href=/{'a' * 1_000_000}/>" + "".join(f"<a href={number}>x</a>" for number in range(100)),
    ],
    ids=["unclosed", "balanced", "links", "base"],
)
def test_parse_over_limit_raises_error(html):
    with pytest.raises(LimitExceededError):
        parse_body(html)


def test_parse_unclosed_table_tags_are_within_nesting_limit():
    assert extract_links("<table>" + "<tr><td><font><p>x<br></td>" * 10_000 + "</table><a href=/end>x</a>") == ["/end"]


@pytest.mark.parametrize(("text", "expected"), [("日本語の文章", 3), ("a 日本 b", 3), ("한국어 “é”", 2)])
def test_word_count_script_without_spaces_counts_character_pairs(text, expected):
    assert parse_body(f"<p>{text}").word_count == expected


@pytest.mark.parametrize(
    "html",
    [
        "<TD BACKGROUND = a.png>",
        "<span DATA-BG=a.png>",
        "<p data-background-image=a.png>",
        "<BASE href=/dir/x/><img src=../a.png>",
    ],
)
def test_parse_rare_markup_is_found_in_any_letter_case(html):
    assert parse_body(f"<table><tr>{html}", path="/dir/page").links == [f"{SITE}/dir/a.png"]
