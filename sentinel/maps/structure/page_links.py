"""The links between pages. A link to or from a merged URL counts for its page."""

from collections.abc import Iterator

import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import CodeArray, IndexArray, LinkGraph, Mask, iter_link_chunks
from sentinel.maps.structure.parent_arrays import mark_run_starts

LinkChunk = tuple[IndexArray, IndexArray, CodeArray]  # sources, targets and flags


class PageGraph:
    def __init__(self, graph: LinkGraph, pages: Mask, originals: IndexArray, url_ranks: IndexArray) -> None:
        self._graph, self.root, self.size, self.url_ranks = graph, graph.root, len(graph), url_ranks
        is_merged = originals != np.arange(self.size)
        self.pages = pages & ~is_merged
        self.originals = originals
        self.final_originals = originals[graph.finals]
        self.has_history_trail = np.zeros(self.size, bool)  # Its BREADCRUMB links depend on the order of requests.
        self._has_variants = np.bincount(originals[is_merged], minlength=self.size) > 0

    def iter_links(self) -> Iterator[LinkChunk]:
        """Yield the links in chunks. A page's links are in one chunk, in document order."""
        deferred: list[LinkChunk] = []
        for urls, targets, flags in iter_link_chunks(self._graph):
            sources, targets = self.originals[urls], self.final_originals[targets]
            kept = self.pages[sources] & self.pages[targets] & (sources != targets)
            if self.has_history_trail.any():
                is_history = self.has_history_trail[urls] & (flags & LinkFlags.BREADCRUMB != 0)
                flags = np.where(is_history, flags & LinkFlags.CONTENT, flags)
                kept &= ~is_history | (flags != 0)
            if (is_deferred := kept & self._has_variants[sources]).any():
                deferred.append((urls[is_deferred], targets[is_deferred], flags[is_deferred]))
                kept &= ~is_deferred
            yield sources[kept], targets[kept], flags[kept]
        if deferred:
            yield self._merge_links(*map(np.concatenate, zip(*deferred, strict=True)))

    def _merge_links(self, urls: IndexArray, targets: IndexArray, flags: CodeArray) -> LinkChunk:
        """Return one link per page and target, so that the number of crawled variants does not affect any count."""
        sources = self.originals[urls]
        order = np.lexsort((self.url_ranks[urls], urls != sources, sources))
        sources, targets, flags = sources[order], targets[order], flags[order]
        _, firsts, inverse = np.unique(sources.astype(np.int64) << 32 | targets, return_index=True, return_inverse=True)
        np.bitwise_or.at(flags, firsts[inverse], flags.copy())
        firsts.sort()
        return sources[firsts], targets[firsts], flags[firsts]

    def select_best(self, pages: IndexArray, candidates: IndexArray, *scores: np.ndarray) -> IndexArray:
        """Return per URL the best of its `candidates`, or -1. Later `scores` break ties, and then the first wins."""
        order = np.lexsort((*(-score.astype(np.float64) for score in reversed(scores)), pages))
        selected = order[mark_run_starts(pages[order])]
        parents = np.full(self.size, -1, np.int32)
        parents[pages[selected]] = candidates[selected]
        return parents

    def count_per_url(self, url_indexes: IndexArray) -> np.ndarray:
        return np.bincount(url_indexes, minlength=self.size)
