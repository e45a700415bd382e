"""Download the current robots.txt of a crawled site."""

import asyncio

from crawler import limits
from crawler.exceptions import CrawlStartError, FetchError
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.urls import get_origin
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.scoring.robots_policies import decode_robots
from sentinel.crawls.models import Crawl
from sentinel.repairs.triage.fetchers import open_crawl_fetcher


def download_robots(crawl: Crawl) -> str:
    """Return the robots.txt of the site of `crawl`, or "" if it has none. Raise InvalidLogInputError on failure."""
    url = get_origin(crawl.url) + "/robots.txt"

    async def fetch_robots(fetcher: Fetcher) -> Response:
        async with fetcher:
            return await fetcher.get(url, limits.ROBOTS_BYTES + 1, obey_robots=False)

    try:
        with open_crawl_fetcher(crawl) as (fetcher, _):
            response = asyncio.run(fetch_robots(fetcher))
    except (CrawlStartError, FetchError) as error:
        raise InvalidLogInputError(f"{url} could not be fetched. {error} Provide it as a file instead.") from None
    if response.status in (404, 410):
        return ""
    if not response.succeeded:
        raise InvalidLogInputError(f"{url} responded with status {response.status}. Provide it as a file instead.")
    return decode_robots(response.body, url)
