"""Create a fetcher with the rate limits and network policy of an ended crawl."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.http.fetcher import Fetcher
from crawler.scope import Scope
from sentinel.crawls.fetchers import create_crawl_fetcher
from sentinel.crawls.models import Crawl


@contextmanager
def open_crawl_fetcher(crawl: Crawl) -> Iterator[tuple[Fetcher, Scope]]:
    """Yield a fetcher and the scope for `crawl`. Raise CrawlStartError if its directory does not exist."""
    scope = Scope(crawl.url, crawl.public_options)
    yield create_crawl_fetcher(crawl, scope), scope
