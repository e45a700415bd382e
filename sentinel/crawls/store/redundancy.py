"""Finds the findings that only repeat those of a page, on one of its other URLs or on a utility page."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crawler.records import PageRole
from crawler.serialization import hash_anchor
from sentinel.crawls.store.graph import LinkGraph, Mask


def find_redundant_links(graph: LinkGraph, link_indexes: NDArray[np.int64], anchors: NDArray[np.uint32]) -> Mask:
    """Return a mask over `link_indexes`, which are all links of one listing. `anchors` has their anchor hashes."""
    sources = graph.starts.searchsorted(link_indexes, "right") - 1
    findings = graph.originals[graph.targets[link_indexes]].astype(np.int64) << 32 | anchors
    return find_redundant_findings(graph, sources, findings)


def find_redundant_findings(graph: LinkGraph, sources: NDArray[np.intp], findings: NDArray[np.int64]) -> Mask:
    """Return a mask of the pairs of source and finding that add nothing. Equal findings have equal numbers.

    A finding that only a merged or utility URL has is kept there, because that is where it has to be fixed.
    """
    pages = graph.originals[sources]
    is_merged, is_utility = pages != sources, graph.has_role(PageRole.UTILITY)[sources]
    is_redundant = np.zeros(len(sources), bool)
    if is_utility.any():
        is_redundant[is_utility] = np.isin(findings[is_utility], findings[~is_utility])
    grouped = np.flatnonzero(np.isin(pages, pages[is_merged]))
    order = grouped[np.lexsort((is_merged[grouped], findings[grouped], pages[grouped]))]
    repeats = order[1:][(np.diff(pages[order]) == 0) & (np.diff(findings[order]) == 0)]
    is_redundant[repeats] = is_merged[repeats]
    return is_redundant


def list_unlisted_links(graph: LinkGraph, targets: Iterable[int], fragment: str) -> list[tuple[int, int, int]]:
    """Return the source, target and final URL of the links on non-pages that may repeat a finding about `targets`.

    A recheck must request these sources too, or their stored links would be listed once the page's own are fixed.
    """
    is_requested = np.isin(graph.originals, graph.originals[list(targets)])
    if fragment:
        link_indexes = graph.anchors.expected_link_indexes[
            graph.anchors.expected_anchor_hashes == hash_anchor(fragment)
        ]
        link_indexes = link_indexes[is_requested[graph.targets[link_indexes]]]
    else:
        link_indexes = np.flatnonzero(is_requested[graph.targets])
    sources = graph.starts.searchsorted(link_indexes, "right") - 1
    is_unlisted = (graph.pages & ~graph.distinct_pages)[sources]
    linked = graph.targets[link_indexes[is_unlisted]]
    return list(zip(sources[is_unlisted].tolist(), linked.tolist(), graph.finals[linked].tolist(), strict=True))
