"""Query evaluation on the index: possible matches, certain matches and relevance scores."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.query.nodes import And, Chain, Not, Or, Query, Term
from crawler.query.normalization import is_kana, is_symbol
from sentinel.crawls.models import Crawl
from sentinel.search.index.bm25 import Scores, compute_idf, compute_token_score, normalize_lengths
from sentinel.search.index.boilerplate import BoilerplateModel
from sentinel.search.index.entries import BOILERPLATE, FREQUENCIES, TITLE, URL
from sentinel.search.index.fulltext import MAX_ENTRY_LENGTH, UrlIndexes, get_fulltext_table
from sentinel.search.index.page_stats import get_page_stats
from sentinel.search.models import Index

Mask = NDArray[np.bool_]

_PAGE_RANK_WEIGHT = 0.25
_load_boilerplate = lru_cache(maxsize=16)(BoilerplateModel)


class MatchBounds(NamedTuple):
    """Masks by URL index. Pages that are possible but not certain matches need the query evaluator."""

    possible: Mask
    certain: Mask


class _TokenMatches(NamedTuple):
    anywhere: Mask
    in_title: Mask
    score: Scores


class IndexReader:
    def __init__(self, crawl: Crawl) -> None:
        self.crawl, self._table = crawl, get_fulltext_table(crawl.pk)
        self._index = (self._table.exists() and Index.objects.filter(crawl=crawl).first()) or Index()
        self.page_stats = get_page_stats(self._index)
        self.page_mask: Mask = self.page_stats["indexed"] & self.page_stats["shown"]
        self._empty_mask = np.zeros_like(self.page_mask)
        self._tokens: dict[tuple[bytes, bool], _TokenMatches] = {}

    @cached_property
    def boilerplate(self) -> BoilerplateModel:
        return _load_boilerplate(bytes(self._index.boilerplate))

    def get_bounds(self, query: Query) -> MatchBounds:
        if isinstance(query, Term):
            return self._get_term_bounds(query)
        if isinstance(query, Not):
            possible, certain = self.get_bounds(query.part)
            return MatchBounds(self.page_mask & ~certain, self.page_mask & ~possible)
        possible_masks, certain_masks = zip(*map(self.get_bounds, query.parts), strict=True)
        if isinstance(query, Or):
            return MatchBounds(np.logical_or.reduce(possible_masks), np.logical_or.reduce(certain_masks))
        if isinstance(query, And):
            return MatchBounds(np.logical_and.reduce(possible_masks), np.logical_and.reduce(certain_masks))
        return self._get_chain_bounds(query, np.logical_and.reduce(possible_masks))

    def compute_scores(self, query: Query) -> Scores:
        """Return each page's relevance to `query`, boosted by page rank."""
        scores: Scores = self._compute_relevance(query) * (1 + _PAGE_RANK_WEIGHT / 100 * self.page_stats["rank"])
        return scores

    def _compute_relevance(self, query: Query) -> Scores:
        if isinstance(query, Not) or (isinstance(query, Term) and query.field == "url"):
            return self.page_mask * np.float32(0.01)  # Nonzero, so that page rank determines the order.
        if isinstance(query, Term):
            tokens = [self._lookup_token(*lookup) for lookup in _get_lookups(query)]
            scores: Scores = sum(lookup.score for lookup in tokens) * np.logical_and.reduce(
                [t.anywhere for t in tokens]
            )
            return scores
        combine = np.maximum if isinstance(query, Or) else np.add
        return np.asarray(combine.reduce([self._compute_relevance(part) for part in query.parts]))

    def _get_term_bounds(self, term: Term) -> MatchBounds:
        possible = self.page_mask
        for token, prefix in _get_lookups(term):
            if term.field == "url":
                possible = possible & self._make_mask(self._find_entries([URL], token, prefix)[0])
            else:
                matches = self._lookup_token(token, prefix)
                possible = possible & (matches.in_title if term.field else matches.anywhere)
        if len(term.tokens) == 1:
            return MatchBounds(possible, possible if _is_indexed_exactly(term.tokens[0]) else self._empty_mask)
        if term.field == "url" or not possible.any() or (url_indexes := self._table.find_phrase(term)) is None:
            return MatchBounds(possible, self._empty_mask)
        possible = possible & self._make_mask(url_indexes)
        return MatchBounds(possible, possible if _is_plain(term) else self._empty_mask)

    def _get_chain_bounds(self, chain: Chain, possible: Mask) -> MatchBounds:
        for left, link, right in zip(chain.parts, chain.links, chain.parts[1:], strict=False):
            if link.operator != "NEAR" or not (isinstance(left, Term) and isinstance(right, Term) and possible.any()):
                continue
            if (url_indexes := self._table.find_near(left, right, link.distance)) is not None:
                possible = possible & self._make_mask(url_indexes)
                if len(chain.links) == 1 and _is_plain(left) and _is_plain(right) and not _can_overlap(left, right):
                    return MatchBounds(possible, possible)
        return MatchBounds(possible, self._empty_mask)

    def _lookup_token(self, token: bytes, prefix: bool) -> _TokenMatches:
        if (token, prefix) not in self._tokens:
            title, boilerplate, *tiers = self._find_entries([TITLE, BOILERPLATE, *FREQUENCIES], token, prefix)
            counts = np.zeros(len(self.page_mask), np.float32)
            for url_indexes, frequency in zip(tiers, FREQUENCIES.values(), strict=True):
                counts[url_indexes] += frequency
            in_title, in_text = self._make_mask(title), counts > 0
            weights = (
                compute_idf(int(in_text.sum()), self._page_count),
                compute_idf(int(in_title.sum()), self._page_count),
            )
            score = compute_token_score(counts, in_title, *self._lengths, *weights)
            self._tokens[token, prefix] = _TokenMatches(
                in_text | in_title | self._make_mask(boilerplate), in_title, score
            )
        return self._tokens[token, prefix]

    def _find_entries(self, tags: list[bytes], token: bytes, prefix: bool) -> list[UrlIndexes]:
        if not self._page_count:
            return [np.zeros(0, np.int64)] * len(tags)
        return list(map(self._filter_known, self._table.find_entries([tag + token for tag in tags], prefix)))

    def _filter_known(self, url_indexes: UrlIndexes) -> UrlIndexes:
        """Drop `url_indexes` that were added to the table after `page_stats` was loaded."""
        return url_indexes[url_indexes < len(self.page_mask)]

    def _make_mask(self, url_indexes: UrlIndexes) -> Mask:
        mask = np.zeros_like(self.page_mask)
        mask[self._filter_known(url_indexes)] = True
        return mask

    @cached_property
    def _page_count(self) -> int:
        return int(self.page_mask.sum())

    @cached_property
    def _lengths(self) -> tuple[Scores, Scores]:
        return normalize_lengths(self.page_stats["own_words"], self._page_count), normalize_lengths(
            self.page_stats["title_words"], self._page_count
        )


def _get_lookups(term: Term) -> list[tuple[bytes, bool]]:
    return [(token, term.prefix and position == len(term.tokens)) for position, token in enumerate(term.tokens, 1)]


def _is_indexed_exactly(token: bytes) -> bool:
    return len(TITLE + token) < MAX_ENTRY_LENGTH and not is_kana(token)


def _is_plain(term: Term) -> bool:
    """Return True if word positions alone determine whether `term` matches."""
    return not term.field and all(_is_indexed_exactly(token) and not is_symbol(token) for token in term.tokens)


def _can_overlap(left: Term, right: Term) -> bool:
    """Return True if `left` and `right` can match the same token, which FTS5 treats as NEAR itself."""
    return any(a.startswith(b) or b.startswith(a) for a in left.tokens for b in right.tokens)
