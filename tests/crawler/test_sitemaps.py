import gzip

import pytest

from crawler.sitemaps import parse_sitemap

URLSET = """<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="i">
<url><loc> http://a.test/?a=1&amp;b=2 </loc><image:image><image:loc>http://a.test/i.png</image:loc></image:image></url>
</urlset>"""


@pytest.mark.parametrize(
    "content",
    [
        URLSET.encode(),
        b"\xef\xbb\xbf\r\n" + URLSET.encode(),
        URLSET.encode("utf-16"),
        gzip.compress(URLSET.encode()),
        b"http://a.test/?a=1&b=2\r\n\r\n",
        b"<rss><channel><link>http://a.test/</link><item><link><![CDATA[http://a.test/?a=1&b=2]]></link></item></channel></rss>",
        b'<feed><entry><link href="http://a.test/?a=1&amp;b=2"/></entry></feed>',
    ],
)
def test_parse_sitemap_supported_format_returns_pages(content):
    sitemap = parse_sitemap(content)
    assert sitemap.pages == ["http://a.test/?a=1&b=2"]
    assert sitemap.error == ""


def test_parse_sitemap_truncated_keeps_entries_and_reports_error():
    sitemap = parse_sitemap(URLSET.encode()[:-5])
    assert len(sitemap.pages) == 1
    assert "not valid XML" in sitemap.error


def test_parse_sitemap_gzip_or_entity_bomb_is_rejected():
    assert "larger than 50 MB" in parse_sitemap(gzip.compress(b" " * 60_000_000, 1)).error
    assert "entities" in parse_sitemap(b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>').error
