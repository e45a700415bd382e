"""Execution of meta-searches and source tests."""

import asyncio
import logging
from collections.abc import Sequence

import msgspec
from asgiref.sync import async_to_sync, sync_to_async

from crawler.http.fetcher import Fetcher
from crawler.parsing.pool import ParserPool
from crawler.parsing.protocol import ParseOptions
from crawler.query import Query, parse_query
from sentinel.crawls.models import Crawl
from sentinel.jobs.leases import JobLease, LeaseLostError, hold_lease
from sentinel.search.metasearch.fetching import create_search_fetcher
from sentinel.search.metasearch.orphans import find_unknown_pages, record_discoveries
from sentinel.search.metasearch.ranking import merge_results, rank_results
from sentinel.search.metasearch.records import MetaSearchResult
from sentinel.search.metasearch.source_client import SourceClient
from sentinel.search.metasearch.source_schema import SourceDefinition
from sentinel.search.models import MetaSearch

logger = logging.getLogger(__name__)

_PARSE_OPTIONS = ParseOptions(obey_nofollow=False)
_TEST_TIMEOUT = 20


def execute_meta_search(search_id: int) -> None:
    with hold_lease(MetaSearch.objects.filter(pk=search_id, finished=False)) as lease:
        if lease is None:
            return
        search = MetaSearch.objects.get(pk=search_id)
        definitions = list(map(SourceDefinition.from_dict, search.definitions))
        try:
            results = async_to_sync(_search_sources)(
                search, definitions, _create_fetcher(search.crawl, definitions), lease
            )
            _save_results(search, results, lease)
        except LeaseLostError:
            raise
        except Exception:  # An unfinished search would be retried forever, querying the engines each time.
            logger.exception("Meta-search %d failed.", search_id)
            lease.save(finished=True, step="The search failed unexpectedly. See the server log.")


def _save_results(search: MetaSearch, results: list[MetaSearchResult], lease: JobLease) -> None:
    unknown = find_unknown_pages(search.crawl, results) if search.crawl else []
    with lease.transaction(finished=True, step="", results=msgspec.to_builtins(results)):
        if search.crawl:
            record_discoveries(search.crawl, unknown)


def probe_source(definition: SourceDefinition, query: str, crawl: Crawl | None = None) -> SourceClient:
    """Fetch the first result page of `definition` for `query`, without fetching the results."""
    return async_to_sync(_fetch_first_page)(definition, parse_query(query), _create_fetcher(crawl, [definition]))


def _create_fetcher(crawl: Crawl | None, definitions: Sequence[SourceDefinition]) -> Fetcher:
    return create_search_fetcher(crawl, [definition.build_request("")[0] for definition in definitions])


async def _fetch_first_page(definition: SourceDefinition, query: Query, fetcher: Fetcher) -> SourceClient:
    async with fetcher, ParserPool(_PARSE_OPTIONS) as parsers:
        client = SourceClient(definition, fetcher, parsers)
        await client.run_query(query, 1, _TEST_TIMEOUT)
        return client


async def _search_sources(
    search: MetaSearch, definitions: list[SourceDefinition], fetcher: Fetcher, lease: JobLease
) -> list[MetaSearchResult]:
    query, save = parse_query(search.query), sync_to_async(lease.save)
    async with fetcher, ParserPool(_PARSE_OPTIONS) as parsers:
        await save(step="Querying the sources")
        clients = [SourceClient(definition, fetcher, parsers) for definition in definitions]
        await asyncio.gather(*(client.run_query(query, search.result_pages) for client in clients))
        results = merge_results(clients, query)
        step = f"Fetching {min(search.fetch, len(results))} of the {len(results)} results"
        await save(step=step, source_responses=msgspec.to_builtins([client.source_response for client in clients]))
        return await rank_results(results, query, search.fetch, fetcher, parsers)
