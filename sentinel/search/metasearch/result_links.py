"""Classification of a result page's links into pagination links, discarded links and results."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from crawler.records import Document, LinkFlags
from crawler.serialization import unpack_details
from crawler.urls import HTTP_SCHEMES, get_path_and_query, get_site_key, is_http_url, resolve_url
from crawler.wildcards import Wildcard
from sentinel.search.metasearch.records import ResultLink
from sentinel.search.metasearch.source_schema import SourceDefinition

_WORDS = re.compile(r"\w(?:.*\w)?")
_TRACKING_PARAMETERS = ("utm_", "gclid=", "fbclid=", "msclkid=", "highlight=")


class ClassifiedLinks(NamedTuple):
    results: list[ResultLink]
    more: list[ResultLink]
    discarded: list[ResultLink]


def classify_links(definition: SourceDefinition, page_url: str, document: Document) -> ClassifiedLinks:
    is_more = _LinkRule(definition.more_urls, definition.more_texts)
    is_discarded = _LinkRule(definition.discard_urls, definition.discard_texts)
    sites, links = (get_site_key(page_url), get_site_key(definition.build_request("")[0])), ClassifiedLinks([], [], [])
    for url, role, text in zip(
        document.links, document.link_flags, unpack_details(document.details).texts, strict=True
    ):
        if not role & (LinkFlags.CONTENT | LinkFlags.NAVIGATION) or not is_http_url(url):
            continue
        link = ResultLink(url, text, in_menu=not role & LinkFlags.CONTENT)
        if get_site_key(url) in sites:
            if is_more(link):
                links.more.append(link)
                continue
            if _is_another_search(url, page_url, definition):
                links.discarded.append(link)
                continue
            link = ResultLink(_unwrap_redirect_url(url), text, link.in_menu)
        (links.discarded if is_discarded(link) else links.results).append(link)
    return links


def get_page_key(url: str) -> str:
    """Return a key for `url` that ignores the scheme, www, a trailing slash and tracking parameters."""
    path, _, query = get_path_and_query(url).partition("?")
    pairs = sorted(pair for pair in query.split("&") if pair and not pair.startswith(_TRACKING_PARAMETERS))
    return f"{get_site_key(url)}{unquote(path).removesuffix('/')}?{'&'.join(pairs)}"


class _LinkRule:
    """Matches links by URL substring, or by whole link text ignoring surrounding punctuation and arrows."""

    def __init__(self, urls: Sequence[str], texts: Sequence[str]) -> None:
        self._urls = [Wildcard("*" + unquote(pattern).casefold()) for pattern in urls]
        self._texts = [Wildcard(pattern.casefold() + "$") for pattern in texts]

    def __call__(self, link: ResultLink) -> bool:
        url, text = unquote(link.url).casefold(), link.text.casefold()
        texts = (text, *_WORDS.findall(text))
        return any(pattern.matches(url) for pattern in self._urls) or any(
            pattern.matches(text) for pattern in self._texts for text in texts
        )


def _is_another_search(url: str, page_url: str, definition: SourceDefinition) -> bool:
    """Return True if `url` is a spelling suggestion, another sort order or an unfollowed page of the search."""
    parts, template = urlsplit(url), urlsplit(definition.url)
    if parts.path not in (urlsplit(page_url).path, template.path):
        return False
    names = {name for name, value in parse_qsl(f"{template.query}&{definition.body}") if "{query}" in value}
    # With other parameters, the same path may serve content, as in /index.php?title=Roses.
    return not names or any(name in names for name, _ in parse_qsl(parts.query, keep_blank_values=True))


def _unwrap_redirect_url(url: str) -> str:
    """Return the target of a click-tracking `url` such as /out?to=https://example.com/, otherwise `url`."""
    for _, value in parse_qsl(urlsplit(url).query):
        if value.startswith(HTTP_SCHEMES):
            with suppress(ValueError):
                return resolve_url(value, "").partition("#")[0]
    return url
