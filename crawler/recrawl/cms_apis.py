"""Asks the public API of a CMS for the changes that its sitemap does not show."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlencode

import msgspec

from crawler.exceptions import FetchError
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.recrawl.base import BaseCrawl
from crawler.recrawl.change_dates import SiteChanges, add_new_comments, find_missing_texts
from crawler.urls import resolve_url

_Result = TypeVar("_Result")

_WORDPRESS_API = re.compile(r'<([^<>]+)>;\s*rel="https://api\.w\.org/"')
_WORDPRESS_PAGE_SIZE = 100  # the API's maximum
_MEDIAWIKI_API = re.compile(rb'<link rel="EditURI"[^<>]*href="([^"<>]+/api\.php)\?action=rsd"')
_MEDIAWIKI_NAMESPACES = (0, 14)  # articles and categories
_MAX_REQUESTS = 2000  # for one collection
_API_ERRORS = (FetchError, ValueError, RecursionError)  # msgspec.DecodeError is a ValueError.


class _WordPressItem(msgspec.Struct):
    link: str
    modified_gmt: str = ""
    name: str = ""
    description: str = ""


class _WikiPage(msgspec.Struct):
    fullurl: str
    touched: str  # also changes with the page's templates, its category members and the existence of its link targets


class _WikiQuery(msgspec.Struct):
    pages: list[_WikiPage] = []


class _WikiResult(msgspec.Struct):
    query: _WikiQuery = msgspec.field(default_factory=_WikiQuery)
    continuation: dict[str, str] = msgspec.field(name="continue", default_factory=dict)


async def fetch_cms_changes(
    fetcher: Fetcher, base: BaseCrawl, start_page: Response, *, needs_dates: bool
) -> SiteChanges:
    """Return what the API that `start_page` announces has answered. Without `needs_dates`, the sitemap has them."""
    changes = SiteChanges()
    with suppress(*_API_ERRORS):
        if api := _WORDPRESS_API.search(", ".join(start_page.headers.get_list("Link"))):
            await _add_wordpress_changes(changes, fetcher, base, api[1], needs_dates)
        elif wiki_api := _MEDIAWIKI_API.search(start_page.body):
            await _add_mediawiki_changes(changes, fetcher, resolve_url(start_page.url, wiki_api[1].decode()))
        else:
            return changes
        changes.is_complete = True
    return changes


async def _add_wordpress_changes(
    changes: SiteChanges, fetcher: Fetcher, base: BaseCrawl, api_url: str, needs_dates: bool
) -> None:
    """The sitemap has the dates of posts since WordPress 6.5. No date covers a category's name or a comment."""
    for collection in ("posts", "pages") if needs_dates else ():
        async for posts in _iter_wordpress_items(fetcher, api_url, collection, "link,modified_gmt"):
            changes.dates |= {post.link: f"{post.modified_gmt}Z" for post in posts}
    for collection in ("categories", "tags"):
        async for terms in _iter_wordpress_items(fetcher, api_url, collection, "link,name,description"):
            texts = ((term.link, text) for term in terms for text in (term.name, term.description))
            changes.changed.update(url for url, _ in await find_missing_texts(base, texts))
    async for comments in _iter_wordpress_items(fetcher, api_url, "comments", "link"):
        if await add_new_comments(changes, base, [comment.link for comment in comments]):
            break


async def _iter_wordpress_items(
    fetcher: Fetcher, api_url: str, collection: str, fields: str
) -> AsyncIterator[list[_WordPressItem]]:
    """Yield the items of `collection` a page at a time, newest first."""
    for page_number in range(1, _MAX_REQUESTS):
        query = f"_fields={fields}&orderby=id&order=desc&per_page={_WORDPRESS_PAGE_SIZE}&page={page_number}"
        url = f"{api_url}wp/v2/{collection}{'&' if '?' in api_url else '?'}{query}"
        items, response = await _fetch_json(fetcher, url, list[_WordPressItem])
        yield items
        if len(items) < _WORDPRESS_PAGE_SIZE or response.get_header("X-WP-TotalPages") == str(page_number):
            return


async def _add_mediawiki_changes(changes: SiteChanges, fetcher: Fetcher, api_url: str) -> None:
    for namespace in _MEDIAWIKI_NAMESPACES:
        query = f"action=query&format=json&formatversion=2&generator=allpages&gaplimit=max&gapnamespace={namespace}"
        result = _WikiResult()
        for _ in range(_MAX_REQUESTS):
            url = f"{api_url}?{query}&{urlencode({'prop': 'info', 'inprop': 'url', **result.continuation})}"
            result, _response = await _fetch_json(fetcher, url, _WikiResult)
            changes.dates |= {resolve_url(url, page.fullurl): page.touched for page in result.query.pages}
            if not result.continuation:
                break


async def _fetch_json(fetcher: Fetcher, url: str, result_type: type[_Result]) -> tuple[_Result, Response]:
    if not fetcher.is_internal(url):
        raise ValueError(f"The API URL {url} is outside the crawled site.")
    response = await fetcher.get(url)
    return msgspec.json.decode(response.body, type=result_type), response
