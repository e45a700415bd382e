"""Reads the times at which a site says that its pages changed."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from msgspec.structs import replace

from crawler.exceptions import FetchError
from crawler.http.fetcher import Fetcher
from crawler.http.response import parse_http_date
from crawler.recrawl.base import DAY, BaseCrawl
from crawler.recrawl.cache import ResponseCache
from crawler.sitemaps import parse_sitemap

_MIN_FEED_LENGTH = 5  # A shorter list has not been truncated.


@dataclass
class SiteChanges:
    """What a site's feeds or its API say about its pages."""

    dates: dict[str, str] = field(default_factory=dict)  # of the last change, by URL
    changed: set[str] = field(default_factory=set)  # by other evidence than a date, such as a new comment
    is_complete: bool = False  # whether it covers all new comments


def parse_latest_time(date: str) -> float | None:
    """Return the latest Unix time that the W3C or RFC 822 `date` can mean, or None if it is neither."""
    try:
        parsed = datetime.fromisoformat(date)
    except ValueError:
        return parse_http_date(date)
    if parsed.tzinfo:
        return parsed.timestamp()
    return parsed.replace(tzinfo=UTC).timestamp() + (DAY if len(date) <= len("2000-01-01") else 0) + DAY / 2


async def read_feeds(fetcher: Fetcher, cache: ResponseCache, urls: Iterable[str]) -> SiteChanges:
    """Return the entries of the feeds at `urls`. An entry with a fragment is a comment on its page."""
    changes = SiteChanges(is_complete=True)
    for url in urls:
        with suppress(FetchError):
            response = await fetcher.get(url)
            cache.add_prefetched(replace(response, body=b"", complete=False))  # The crawl reads only a feed's headers.
            feed = parse_sitemap(response.body)
            comments = [page for page in feed.pages if "#" in page]
            changes.dates |= {page: feed.dates.get(page, "") for page in feed.pages if "#" not in page}
            changes.is_complete &= await add_new_comments(changes, cache.base, comments)
    return changes


async def add_new_comments(changes: SiteChanges, base: BaseCrawl, links: list[str]) -> bool:
    """Add to `changes` the pages that lack the anchor of one of `links`, which are comments from newest to oldest.

    Return whether the list reaches back to the base crawl, so that no new comment is missing from it.
    """
    comments = [link.partition("#")[::2] for link in links]
    new_comments = await find_missing_texts(base, comments)
    changes.changed.update(url for url, _ in new_comments)
    return len(comments) < _MIN_FEED_LENGTH or comments[-1] not in new_comments


async def find_missing_texts(base: BaseCrawl, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the `pairs` of URL and text in which the stored page lacks the text."""
    texts_by_url = defaultdict(list)
    for url, text in pairs:
        texts_by_url[url].append(text)
    missing = []
    for url, texts in texts_by_url.items():
        if (cached := await base.load_url(url)) and (html := cached.response.html):
            missing += [(url, text) for text in texts if text not in html]
    return missing
