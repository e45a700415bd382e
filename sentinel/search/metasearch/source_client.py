"""The client that requests the result pages of one source."""

import asyncio
from collections import deque

from crawler.http.fetcher import Fetcher
from crawler.parsing.pool import ParserPool
from crawler.query import Query
from sentinel.search.metasearch.fetching import UnreadablePageError, fetch_response, parse_response
from sentinel.search.metasearch.query_rewriting import rewrite_query
from sentinel.search.metasearch.records import ResultLink, SourceResponse
from sentinel.search.metasearch.result_links import ClassifiedLinks, classify_links, get_page_key
from sentinel.search.metasearch.source_schema import SourceDefinition

MAX_RESULTS = 500  # per source
_SOURCE_TIMEOUT = 300


class SourceClient:
    """Queries one source. Errors are recorded in `source_response`, not raised, and earlier `results` are kept."""

    def __init__(self, definition: SourceDefinition, fetcher: Fetcher, parsers: ParserPool) -> None:
        self._definition, self._fetcher, self._parsers = definition, fetcher, parsers
        self.source_response = SourceResponse(definition.name)
        self.results: dict[str, tuple[int, ResultLink]] = {}  # By page key: the best list position and the link.
        self.last_page = ClassifiedLinks([], [], [])

    async def run_query(self, query: Query, max_pages: int, timeout: float = _SOURCE_TIMEOUT) -> None:
        self.source_response.queries = rewrite_query(query, self._definition.operators)
        if not self.source_response.queries:
            self.source_response.error_message = (
                "The source's operators cannot express this query without losing matches."
            )
        try:
            async with asyncio.timeout(timeout):
                for text in self.source_response.queries:
                    await self._fetch_result_pages(text, max_pages)
        except UnreadablePageError as error:
            self.source_response.error_message = str(error)
        except TimeoutError:
            self.source_response.error_message = f"The source timed out after {timeout:g} seconds."
        self.source_response.results = len(self.results)

    async def _fetch_result_pages(self, text: str, max_pages: int) -> None:
        definition, seen_keys = self._definition, set[str]()
        pending, visited = deque([definition.build_request(text)]), set[str]()
        for page_number in range(1, max_pages + 1):
            url, body = pending.popleft()
            self._fetcher.actions.allow_url(url)  # User-configured; may contain an API token.
            response = await fetch_response(self._fetcher, url, body)
            self.last_page = classify_links(definition, response.url, await parse_response(self._parsers, response))
            self.source_response.pages += 1
            has_new_results = self._add_results(self.last_page.results, seen_keys)
            if definition.has_page_placeholder:
                pending += [definition.build_request(text, page_number + 1)] * has_new_results
            else:
                visited.add(get_page_key(url))
                pagination_urls = {get_page_key(link.url): link.url for link in self.last_page.more}
                pending += [(url, None) for key, url in pagination_urls.items() if key not in visited]
                visited |= pagination_urls.keys()
            if not pending:
                return

    def _add_results(self, links: list[ResultLink], seen_keys: set[str]) -> bool:
        previous_count = len(seen_keys)
        for link in links:
            if (key := get_page_key(link.url)) not in seen_keys and len(self.results) < MAX_RESULTS:
                if key not in self.results or self.results[key][0] > len(seen_keys):
                    self.results[key] = (len(seen_keys), link)
                seen_keys.add(key)
        return len(seen_keys) > previous_count
