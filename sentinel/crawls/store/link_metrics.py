"""PageRank and link counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawler.records import LinkFlags, PageRole
from sentinel.crawls.store.graph import IndexArray, LinkGraph, Mask, iter_link_chunks, sort_distinct

Scores = NDArray[np.float64]
Edges = list[tuple[IndexArray, IndexArray]]  # sources and targets, in chunks that keep temporary arrays small

_DAMPING = 0.85
_TOLERANCE = 1e-7
_MAX_ITERATIONS = 200


@dataclass
class LinkMetrics:
    """Arrays indexed by URL index."""

    ranks: Scores  # 0 to 100; NaN except for `distinct_pages`
    inlinks: NDArray[np.int64]
    outlinks: NDArray[np.int64]


def compute_link_metrics(graph: LinkGraph) -> LinkMetrics:
    pages = graph.distinct_pages
    return LinkMetrics(scale_ranks(compute_pagerank(pages, get_page_edges(graph)), pages), *count_links(graph))


def count_links(graph: LinkGraph) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return inlink and outlink counts.

    A link to a redirect or a merged URL counts for both that URL and its page. A page and its merged URLs count as one
    source. Utility pages count only for URLs that nothing else links to, since their number depends on the sample.
    """
    size, destinations = len(graph), graph.originals[graph.finals]
    inlinks, utility_inlinks, outlinks = np.zeros((3, size), np.int64)
    is_utility = graph.has_role(PageRole.UTILITY)
    for sources, _ in _iter_links(graph):
        outlinks += np.bincount(sources, minlength=size)
    for sources, targets in _iter_merged_links(graph):
        is_indirect = destinations[targets] != targets
        for links in (sources[is_indirect], targets[is_indirect]), _resolve_targets(destinations, sources, targets):
            inlinks += np.bincount(links[1], minlength=size)
            utility_inlinks += np.bincount(links[1][is_utility[links[0]]], minlength=size)
    return np.where(inlinks > utility_inlinks, inlinks - utility_inlinks, inlinks), outlinks


def get_page_edges(graph: LinkGraph) -> Edges:
    """Return the distinct edges between `distinct_pages`, ordered by source and with no self-loops.

    Redirects are resolved, and the links to and from a merged URL belong to its page.
    """
    edges, pages, destinations = [], graph.distinct_pages, graph.originals[graph.finals]
    for sources, targets in _iter_merged_links(graph):
        mask = pages[sources] & pages[destinations[targets]]
        edges.append(_resolve_targets(destinations, sources[mask], targets[mask]))
    return edges


def compute_pagerank(pages: Mask, edges: Edges) -> Scores:
    """Return ranks that sum to 1 over `pages`. A dangling page distributes its rank uniformly."""
    size = len(pages)

    def propagate(outgoing: Scores) -> Scores:
        return _sum_arrays(size, (np.bincount(targets, outgoing[sources], size) for sources, targets in edges))

    return run_power_iteration(pages, compute_out_degrees(size, edges), propagate)


def compute_out_degrees(size: int, edges: Edges) -> Scores:
    return _sum_arrays(size, (np.bincount(sources, minlength=size) for sources, _ in edges))


def run_power_iteration(
    pages: Mask, degrees: Scores, propagate: Callable[[Scores], Scores], estimate: Scores | None = None
) -> Scores:
    """Iterate PageRank to convergence.

    `propagate` maps each page's outgoing rank per link to each page's incoming rank. An `estimate` of the
    result, on any scale, saves iterations.
    """
    uniform = pages / max(pages.sum(), 1)
    dangling, divisors = degrees == 0, np.maximum(degrees, 1)
    ranks: Scores = uniform if estimate is None or not estimate.any() else estimate / estimate.sum()
    for _ in range(_MAX_ITERATIONS):
        received = propagate(ranks / divisors)
        ranks, previous_ranks = (
            _DAMPING * (received + ranks[dangling].sum() * uniform) + (1 - _DAMPING) * uniform,
            ranks,
        )
        if np.abs(ranks - previous_ranks).sum() < _TOLERANCE:
            break
    return ranks


def scale_ranks(ranks: Scores, pages: Mask) -> Scores:
    """Scale `ranks` logarithmically to 0-100 over `pages`. On a linear scale, nearly all would round to 0."""
    percent = np.full(len(pages), np.nan)
    if pages.any():
        logs = np.log(ranks[pages])
        spread = logs.max() - logs.min()
        percent[pages] = np.round(100 * (logs - logs.min()) / spread, 2) if spread > 1e-6 else 100
    return percent


def _sum_arrays(size: int, parts: Iterator[np.ndarray]) -> Scores:
    return sum(parts, np.zeros(size))


def _iter_links(graph: LinkGraph) -> Iterator[tuple[IndexArray, IndexArray]]:
    for sources, targets, roles in iter_link_chunks(graph):
        mask = (roles & LinkFlags.REDIRECT == 0) & (sources != targets)
        yield sources[mask], targets[mask]


def _iter_merged_links(graph: LinkGraph) -> Iterator[tuple[IndexArray, IndexArray]]:
    """Yield distinct links with each source replaced by its page. All links of one page are in the same chunk."""
    is_merged = graph.originals != np.arange(len(graph))
    if not is_merged.any():
        yield from _iter_links(graph)
        return
    moved = np.concatenate(
        [
            _pack_pairs(graph.originals[sources[is_merged[sources]]], targets[is_merged[sources]])
            for sources, targets in _iter_links(graph)
        ]
    )
    moved.sort()
    for sources, targets in _iter_links(graph):
        if len(sources):
            included, moved = np.split(moved, [moved.searchsorted((int(sources[-1]) + 1) << 32)])
            sources, targets = sources[~is_merged[sources]], targets[~is_merged[sources]]
            if len(included):
                sources, targets = _unpack_distinct_pairs(np.append(_pack_pairs(sources, targets), included))
            yield sources, targets
    yield _unpack_distinct_pairs(moved)


def _resolve_targets(
    destinations: IndexArray, sources: IndexArray, targets: IndexArray
) -> tuple[IndexArray, IndexArray]:
    resolved = destinations[targets]
    return (sources, targets) if (resolved == targets).all() else _unpack_distinct_pairs(_pack_pairs(sources, resolved))


def _pack_pairs(sources: IndexArray, targets: IndexArray) -> NDArray[np.int64]:
    """Return a number per link that is not a self-loop."""
    pairs: NDArray[np.int64] = (sources.astype(np.int64) << 32 | targets)[sources != targets]
    return pairs


def _unpack_distinct_pairs(pairs: NDArray[np.int64]) -> tuple[IndexArray, IndexArray]:
    pairs = sort_distinct(pairs)
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
