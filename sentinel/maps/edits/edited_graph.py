"""The site graph with a user's link changes applied. Everything that shows or exports links reads this."""

from dataclasses import fields, replace
from functools import cached_property, lru_cache
from typing import Any

import networkx as nx
import numpy as np

from crawler.records import LinkFlags, ResourceType, Verdict
from sentinel.crawls.models import Crawl
from sentinel.crawls.site_graph import IndexNodes, build_site_graph
from sentinel.crawls.store.click_depths import build_adjacency_matrix, compute_click_depths
from sentinel.crawls.store.graph import KINDS, VERDICTS, IndexArray, LinkGraph, Mask
from sentinel.crawls.store.graph_storage import load_stored_graph
from sentinel.crawls.store.link_metrics import (
    Scores,
    compute_out_degrees,
    count_links,
    get_page_edges,
    run_power_iteration,
    scale_ranks,
)
from sentinel.maps.edits.link_changes import NO_CHANGES, LinkChanges
from sentinel.maps.structure.builder import Layer, Structure, count_broken_links
from sentinel.maps.structure.shortest_paths import find_click_parents

# The array values of a node that the crawl does not have. Other arrays are padded with zero.
_PADDING = {"verdicts": VERDICTS.index(Verdict.SKIPPED), "kinds": KINDS.index(ResourceType.PAGE), "depths": -1}


class EditedGraph:
    """Arrays are indexed by node index. Each is computed on first use, because most requests need few of them."""

    def __init__(self, crawl: Crawl, structure: Structure, changes: LinkChanges) -> None:
        self._crawl, self._structure, self.changes = crawl, structure, changes
        self.node_count = max([len(structure.parents) - 1, *changes.added_pages]) + 1

    @cached_property
    def unedited(self) -> "EditedGraph":
        return get_edited_graph(self._crawl, self._structure, NO_CHANGES)

    @cached_property
    def view(self) -> "nx.DiGraph[int]":
        """The networkx graph. Nodes are node indexes, with `verdict`, `kind` and `depth`."""
        return build_site_graph(self.links, IndexNodes(self.has_node), self._get_attributes)

    @cached_property
    def has_node(self) -> Mask:
        mask = np.arange(self.node_count) < self._structure.url_count
        mask[list(self.changes.added_pages)] = True
        return mask & ~self._is_deleted

    @cached_property
    def links(self) -> LinkGraph:
        """The edited links. Read `depths` from this object, as those in `links` are the crawl's."""
        if not self.changes:
            return _resize_graph(load_stored_graph(self._crawl), self._structure.url_count, self.node_count)
        crawled = _resize_graph(self.unedited.links, self._structure.url_count, self.node_count)
        new_sources, new_targets = self._new_links
        kept_starts = crawled.starts - np.flatnonzero(self._is_removed).searchsorted(crawled.starts)
        positions = kept_starts[new_sources + 1]
        verdicts, internal = crawled.verdicts.copy(), crawled.internal.copy()
        verdicts[self._is_deleted] = VERDICTS.index(Verdict.SKIPPED)
        verdicts[list(self.changes.added_pages)] = VERDICTS.index(Verdict.OK)
        internal[list(self.changes.added_pages)] = True
        return replace(
            crawled,
            verdicts=verdicts,
            internal=internal,
            starts=kept_starts + new_sources.searchsorted(np.arange(self.node_count + 1)),
            targets=np.insert(crawled.targets[~self._is_removed], positions, new_targets),
            roles=np.insert(crawled.roles[~self._is_removed], positions, LinkFlags.CONTENT),
        )

    @cached_property
    def added_links(self) -> list[tuple[int, int]]:
        """The sorted pairs of source and target of all links that the crawl lacks."""
        sources, targets = self._new_links
        return list(zip(sources.tolist(), targets.tolist(), strict=True))

    @cached_property
    def requested_links(self) -> list[tuple[int, int]]:
        """The sorted pairs of source and target that edits add, without those that are linked already."""
        return sorted(
            (source, target)
            for source, target in self.changes.added_links
            if target not in self._select_targets(source, removed=False)
        )

    def get_removed_targets(self, source: int) -> list[int]:
        """Return the targets of the crawled links of `source` that edits remove."""
        return self._select_targets(source, removed=True) if self.changes else []

    @cached_property
    def breaking_links(self) -> tuple[IndexArray, IndexArray]:
        """The sources and targets of the working links that lead to a deleted URL, also through redirects."""
        crawled = self.unedited.links
        leads_to_deleted = self._is_deleted[: len(crawled)].copy()
        redirects = np.flatnonzero(crawled.chains[1])
        for _ in range(int(crawled.chains[1].max(initial=0))):
            leads_to_deleted[redirects] |= leads_to_deleted[crawled.targets[crawled.starts[redirects]]]
        breaks = leads_to_deleted & ~crawled.has_verdict(Verdict.BROKEN)[crawled.finals]
        breaks &= ~np.isin(crawled.originals[crawled.finals], [page for page, _ in self.changes.redirects])
        positions = np.flatnonzero(breaks[crawled.targets] & ~self.is_unlinked)
        positions = positions[crawled.roles[positions] & LinkFlags.REDIRECT == 0]
        sources = (crawled.starts.searchsorted(positions, "right") - 1).astype(np.int32)
        remains = ~self._is_deleted[sources]
        return sources[remains], crawled.targets[positions[remains]]

    @cached_property
    def depths(self) -> IndexArray:
        """The fewest clicks from the start page, or -1."""
        return compute_click_depths(self.links) if self.changes else self.links.depths

    @cached_property
    def rank_shares(self) -> Scores:
        """PageRank, scaled so that the average page has 1."""
        links, edges = self.links, get_page_edges(self.links)
        degrees = compute_out_degrees(len(links), edges)
        targets = np.concatenate([targets for _, targets in edges])
        matrix = build_adjacency_matrix(np.ones(len(targets)), targets, np.append(0, degrees.cumsum()))
        pages, estimate = links.distinct_pages, None
        if self.changes:
            estimate = np.pad(self.unedited.rank_shares, (0, self.node_count - self.unedited.node_count)) * pages
        return run_power_iteration(pages, degrees, matrix.T.dot, estimate) * int(pages.sum())

    @cached_property
    def ranks(self) -> Scores:
        """From 0 to 100, and NaN for nodes that are not pages."""
        return scale_ranks(self.rank_shares, self.links.distinct_pages)

    @cached_property
    def link_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The inlink and outlink counts."""
        return count_links(self.links)

    @cached_property
    def broken_link_counts(self) -> IndexArray:
        structure, changes = self._structure, self.changes
        targets = [*changes.deleted, *(target for _, target in changes.added_links | changes.removed_links)]
        if any(index < structure.url_count and structure.layers[index] != Layer.PAGES for index in targets):
            return count_broken_links(self.links)
        # Only links to working pages change, so the crawl's counts hold and its links need not be loaded.
        counts = np.pad(structure.broken_links, (0, self.node_count - len(structure.broken_links)))
        counts[self._is_deleted] = 0
        return counts

    def find_click_parents(self) -> IndexArray:
        return find_click_parents(replace(self.links, depths=self.depths), self._structure.url_ranks)

    @cached_property
    def _is_deleted(self) -> Mask:
        mask = np.zeros(self.node_count, bool)
        mask[list(self.changes.deleted)] = True
        return mask

    @cached_property
    def is_unlinked(self) -> Mask:
        """Per crawled link: whether an edit removes it. A redirect or a merged URL counts as its page."""
        crawled = self.unedited.links
        mask = np.zeros(len(crawled.targets), bool)
        merged = np.flatnonzero(crawled.originals != np.arange(len(crawled)))
        for page, target in self.changes.removed_links:
            for source in (page, *merged[crawled.originals[merged] == page]):
                positions = slice(crawled.starts[source], crawled.starts[source + 1])
                targets = crawled.targets[positions]
                finals = crawled.finals[targets]
                mask[positions] |= (targets == target) | (finals == target) | (crawled.originals[finals] == target)
        return mask

    @cached_property
    def _is_removed(self) -> Mask:
        """Per crawled link: whether it is unlinked, or one of its ends is deleted."""
        crawled = self.unedited.links
        if not self.changes.deleted:
            return self.is_unlinked
        from_deleted = np.repeat(self._is_deleted[: len(crawled)], np.diff(crawled.starts))
        return np.asarray(self.is_unlinked | from_deleted | self._is_deleted[crawled.targets])

    @cached_property
    def _new_links(self) -> tuple[IndexArray, IndexArray]:
        """The sorted sources and targets of `requested_links`, and of the links that follow a planned redirect."""
        sources, targets = np.array(self.requested_links, np.int64).reshape(-1, 2).T
        pairs, crawled = sources << 32 | targets, self.unedited.links
        if redirects := [redirect for redirect in self.changes.redirects if redirect[1] >= 0]:
            new_targets = np.full(len(crawled), -1)
            new_targets[[page for page, _ in redirects]] = [target for _, target in redirects]
            new_targets = new_targets[crawled.originals[crawled.finals]]
            is_clickable = crawled.roles & LinkFlags.NO_CLICK == 0
            positions = np.flatnonzero((new_targets >= 0)[crawled.targets] & is_clickable & ~self.is_unlinked)
            sources, targets = (
                crawled.starts.searchsorted(positions, "right") - 1,
                new_targets[crawled.targets[positions]],
            )
            redirected = (sources << 32 | targets)[~self._is_deleted[sources] & (sources != targets)]
            positions = np.flatnonzero(np.isin(crawled.targets, np.unique(targets)) & ~self._is_removed)
            existing = (crawled.starts.searchsorted(positions, "right") - 1) << 32 | crawled.targets[positions]
            pairs = np.union1d(pairs, np.setdiff1d(redirected, existing))
        return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)

    def _select_targets(self, source: int, *, removed: bool) -> list[int]:
        crawled = self.unedited.links
        if source >= len(crawled):
            return []
        positions = slice(crawled.starts[source], crawled.starts[source + 1])
        return list(crawled.targets[positions][self._is_removed[positions] == removed].tolist())

    def _get_attributes(self, node_index: int) -> dict[str, Any]:
        depth = int(self.depths[node_index])
        return {
            "verdict": VERDICTS[self.links.verdicts[node_index]].value,
            "kind": KINDS[self.links.kinds[node_index]].value,
            "depth": depth if depth >= 0 else None,
        }


# A structure belongs to one revision. Most edits only restyle a node, and leave `changes` equal.
get_edited_graph = lru_cache(maxsize=3)(EditedGraph)


def _resize_graph(graph: LinkGraph, url_count: int, node_count: int) -> LinkGraph:
    """Keep the first `url_count` URLs, as a running crawl has more than its structure, and pad to `node_count`."""
    starts, targets, roles = graph.starts[: url_count + 1], graph.targets, graph.roles
    if len(graph) > url_count and targets.max(initial=0) >= url_count:
        is_unknown = targets >= url_count
        starts = starts - np.flatnonzero(is_unknown).searchsorted(starts)
        targets, roles = targets[~is_unknown], roles[~is_unknown]
    names = (
        field.name for field in fields(graph) if field.name not in ("root", "anchors", "starts", "targets", "roles")
    )
    padding = (0, node_count - url_count)
    arrays: dict[str, Any] = {
        name: np.pad(getattr(graph, name)[:url_count], padding, constant_values=_PADDING.get(name, 0)) for name in names
    }
    own_indexes = np.arange(node_count, dtype=np.int32)
    is_merged = (own_indexes < url_count) & (arrays["originals"] < url_count)
    arrays["originals"] = np.where(is_merged, arrays["originals"], own_indexes)
    link_count = starts[-1]
    return replace(
        graph, starts=np.pad(starts, padding, "edge"), targets=targets[:link_count], roles=roles[:link_count], **arrays
    )
