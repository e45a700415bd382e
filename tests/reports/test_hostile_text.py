"""Crawled text is escaped in every page and download of a crawl."""

import csv
import io
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from sentinel.crawls.models import Url
from sentinel.reports.registry import get_reports
from tests.reports.sites import MARKUP, serve_hostile_site

CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


@pytest.fixture
def crawl(mock_server, run_crawl):
    crawl = run_crawl(serve_hostile_site(mock_server).url, keyword="tulip")
    crawl.rename(MARKUP)
    return crawl


def test_pages_escape_hostile_text(authenticated_client, crawl):
    home = crawl.get_absolute_url()
    navigation = LexborHTMLParser(authenticated_client.get(home).text).css(".crawl-nav a")
    paths = {"/", "/crawls/", f"{home}again/", *(link.attributes["href"] for link in navigation)}
    paths |= {f"{home}lists/{name}/{view}" for name in get_reports() for view in ("", "?view=flat")}
    paths |= {f"{home}urls/{url.index}/{tab}" for url in Url.objects.of(crawl) for tab in ("", "?links=out")}
    paths_with_markup = set()
    for path in paths:
        response = authenticated_client.get(path, follow=True)
        assert response.status_code == 200, path
        assert not CONTROL.search(response.text), path
        document = LexborHTMLParser(response.text)
        assert not document.css("[onerror], script:not([src], [type='application/json'])"), path
        for link in document.css("[href]"):
            assert re.match(r"[/?#]|https?://[^\[]", link.attributes["href"]), (path, link.html)
        if MARKUP in document.css_first("main").text():
            paths_with_markup.add(path.removeprefix(home))
    assert {
        "",
        "lists/urls/",
        "lists/broken/",
        "lists/links/",
        "lists/anchors/",
        "lists/matches/",
        "urls/0/",
    } <= paths_with_markup


def test_csv_downloads_escape_formulas(authenticated_client, crawl):
    escaped_reports = set()
    for name in get_reports():
        text = authenticated_client.get(f"/crawls/{crawl.pk}/lists/{name}/?download=csv").getvalue().decode("utf-8-sig")
        assert not CONTROL.search(text), name
        for separator in ",;":
            for cell in (cell for line in csv.reader(io.StringIO(text), delimiter=separator) for cell in line):
                assert not re.match(r"\s*[=+@]|\s*-(?![\d.]+$)", cell), (name, cell)
        if "'=1+1" in text:
            escaped_reports.add(name)
    assert {"urls", "links", "broken", "unsure", "anchors", "redirects", "media"} <= escaped_reports
