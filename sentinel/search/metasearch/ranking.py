"""Merging, fetching, filtering and ranking of the sources' results."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from crawler.http.fetcher import Fetcher
from crawler.parsing.pool import ParserPool
from crawler.query import Passage, Query, evaluate_query
from crawler.query.nodes import Or, get_positive_terms
from crawler.query.snippets import build_snippet
from crawler.serialization import unpack_text
from sentinel.search.index.bm25 import compute_idf, compute_token_score, normalize_lengths, normalize_score
from sentinel.search.metasearch.fetching import UnreadablePageError, fetch_response, parse_response
from sentinel.search.metasearch.records import CheckStatus, MetaSearchResult
from sentinel.search.metasearch.result_links import get_page_key
from sentinel.search.metasearch.source_client import SourceClient

_RANK_OFFSET = 10  # Higher values favor agreement between sources over a top position in one.
_MENU_WEIGHT, _OFF_TOPIC_WEIGHT = 0.2, 0.5
_FETCH_TIMEOUT = 600
_ORDER = list(CheckStatus)


def merge_results(clients: Sequence[SourceClient], query: Query) -> list[MetaSearchResult]:
    """Return the unique results of `clients`, ranked by list positions and by whether the link matches `query`."""
    any_word, results = Or(tuple(get_positive_terms(query))), dict[str, MetaSearchResult]()
    for client in clients:
        for key, (position, link) in client.results.items():
            result = results.setdefault(key, MetaSearchResult(link.url, link.text, [], 0.0))
            result.sources.append(client.source_response.source)
            on_topic = evaluate_query(any_word, Passage(link.url, link.text, "")) is not None
            weight = 1.0 if on_topic else _MENU_WEIGHT if link.in_menu else _OFF_TOPIC_WEIGHT
            result.score += weight / (_RANK_OFFSET + position)
    return sorted(results.values(), key=lambda result: -result.score)


async def rank_results(
    results: list[MetaSearchResult], query: Query, fetch_count: int, fetcher: Fetcher, parsers: ParserPool
) -> list[MetaSearchResult]:
    """Fetch the first `fetch_count` of `results` and rank all of them by `query`.

    Matches score from 1 to 2 and come first. Unfetched results follow in the sources' order.
    """
    passages: dict[str, Passage] = {}

    async def check_result(result: MetaSearchResult) -> None:
        result.reason = "The request timed out."
        try:
            response = await fetch_response(fetcher, result.url)
            result.url = response.url
            document = await parse_response(parsers, response)
        except UnreadablePageError as error:
            result.reason, result.check = str(error), CheckStatus.FAILED if error.failed else CheckStatus.UNREAD
            return
        passage = passages[result.url] = Passage(result.url, document.title, unpack_text(document.text))
        spans = evaluate_query(query, passage)
        result_snippet = build_snippet(passage, spans or [])
        result.title, result.snippet, result.marks = (
            document.title or result.title,
            result_snippet.text,
            result_snippet.marks,
        )
        result.reason, result.check = "", CheckStatus.NO_MATCH if spans is None else CheckStatus.MATCH

    with suppress(TimeoutError):
        async with asyncio.timeout(_FETCH_TIMEOUT):
            await asyncio.gather(*map(check_result, results[:fetch_count]))
    results, relevance = _deduplicate_results(results), _compute_relevance(passages, query)
    for result in results:
        agreement = min(result.score, 0.99)
        result.score = (
            1 + normalize_score(relevance[result.url] + agreement) if result.check is CheckStatus.MATCH else agreement
        )
        result.score = round(result.score, 4) if result.check in (CheckStatus.MATCH, CheckStatus.UNREAD) else 0
    return sorted(results, key=lambda result: (-result.score, _ORDER.index(result.check)))


def _deduplicate_results(results: list[MetaSearchResult]) -> list[MetaSearchResult]:
    """Merge `results` that redirect to the same page."""
    unique: dict[str, MetaSearchResult] = {}
    for result in results:
        if (first := unique.setdefault(get_page_key(result.url), result)) is not result:
            first.sources = list(dict.fromkeys(first.sources + result.sources))
            first.score += result.score
    return list(unique.values())


def _compute_relevance(passages: dict[str, Passage], query: Query) -> dict[str, float]:
    """Return BM25 scores by URL, with `passages` as the document collection."""
    pages, total = passages.values(), np.zeros(len(passages), np.float32)
    lengths = [
        normalize_lengths(np.array([len(getattr(page, part)) for page in pages]), len(pages))
        for part in ("text", "title")
    ]
    for term in get_positive_terms(query):
        starts = [[start >= page.text_start for start, _ in page.find_occurrences(term)] for page in pages]
        counts = np.array([sum(in_text_flags) for in_text_flags in starts], np.float32)
        in_title = np.array([not all(in_text_flags) for in_text_flags in starts], bool)
        # Nearly all of these pages contain the terms, so their IDF here is too low; add 1.
        weight = 1 + compute_idf(int(np.count_nonzero(counts)), len(pages))
        total += compute_token_score(counts, in_title, lengths[0], lengths[1], weight, weight)
    return dict(zip(passages, total.tolist(), strict=True))
