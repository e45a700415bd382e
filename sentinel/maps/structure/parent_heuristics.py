"""Infers parents from links. Each `infer_` method returns a parent per URL, or -1 where it has no evidence."""

from functools import cached_property

import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import IndexArray, Mask
from sentinel.maps.structure.directories import MAX_FLAT_SIBLINGS
from sentinel.maps.structure.page_links import PageGraph
from sentinel.maps.structure.parent_arrays import mark_run_starts

_MIN_HUB_SIZE = 3  # Fewer pages may be only the previous and the next page.


class ParentHeuristics:
    def __init__(self, graph: PageGraph, is_excluded: Mask) -> None:
        """`is_excluded` marks the pages that are never selected as a parent."""
        self._graph, self._size, self._is_excluded = graph, graph.size, is_excluded
        self._menu_inlink_counts = np.zeros(self._size, np.int64)  # pages that link to it in navigation
        self._content_outlink_counts = np.zeros(self._size, np.int64)  # pages that its content links to
        self._inlinks = np.zeros(self._size, np.int64)
        self._breadcrumb_counts = np.zeros(self._size, np.int64)
        for sources, targets, roles in self._graph.iter_links():
            self._inlinks += self._graph.count_per_url(targets)
            self._menu_inlink_counts += self._graph.count_per_url(targets[roles & LinkFlags.NAVIGATION != 0])
            self._content_outlink_counts += self._graph.count_per_url(sources[roles & LinkFlags.CONTENT != 0])
            self._breadcrumb_counts += self._graph.count_per_url(sources[roles & LinkFlags.BREADCRUMB != 0])
        self.is_sitewide = self._menu_inlink_counts > 0.8 * graph.pages.sum()

    def infer_from_breadcrumbs(self) -> IndexArray:
        """Select the breadcrumb with the longest trail of its own, for a crawl that stored only the links' flags."""
        parents = np.full(self._size, -1, np.int32)
        if self._breadcrumb_counts.any():
            trails = self._breadcrumb_counts
            for sources, targets, roles in self._graph.iter_links():
                is_breadcrumb = (roles & LinkFlags.BREADCRUMB != 0) & (targets != self._graph.root)
                is_breadcrumb &= ~self._is_excluded[targets]
                pages, candidates = sources[is_breadcrumb][::-1], targets[is_breadcrumb][::-1]
                parents = np.maximum(parents, self._graph.select_best(pages, candidates, trails[candidates]))
        return parents

    def assign_index_pages(self, directories: IndexArray, is_eligible: Mask) -> IndexArray:
        """Return `directories` with each group replaced by the page that lists it and that its pages link back to."""
        pages, candidates = self._mutual_pairs
        directory, siblings = directories[: self._size], self._count_siblings(directories)
        support = self._graph.count_per_url(
            candidates[(directory[pages] == directory[candidates]) | (siblings[candidates] == 1)]
        )
        eligible = np.flatnonzero(is_eligible & (directory >= self._size) & (support > 0) & (support >= 0.4 * siblings))
        eligible = eligible[
            np.lexsort((self._graph.url_ranks[eligible], -self._inlinks[eligible], directory[eligible]))
        ]
        indexes = eligible[mark_run_starts(directory[eligible])]
        replacements = np.arange(len(directories), dtype=np.int32)
        replacements[directory[indexes]] = indexes
        parents = replacements[directories]
        parents[indexes] = parents[directory[indexes]]
        return parents

    def infer_from_mutual_links(self, directories: IndexArray) -> IndexArray:
        """Select a page that the child links to in its navigation, and that lists the child in its content."""
        pages, candidates = self._mutual_pairs
        directory, siblings, page_count = (
            directories[: self._size],
            self._count_siblings(directories),
            int(self._graph.pages.sum()),
        )
        lacks_index, has_many_siblings = (
            (directory >= self._size) | (directory == self._graph.root),
            siblings > MAX_FLAT_SIBLINGS,
        )
        support = self._graph.count_per_url(candidates)
        share = support / np.maximum(self._content_outlink_counts, 1)
        hub = (support >= _MIN_HUB_SIZE) & ((share >= 0.2) | (support >= 0.5 * self._menu_inlink_counts))
        in_site_menu = self.is_sitewide | (self._menu_inlink_counts > np.maximum(4 * support, MAX_FLAT_SIBLINGS))
        # A site map or quick reference, which would become the parent of its whole directory.
        second_index = self._graph.count_per_url(candidates[directory[pages] == directory[candidates]]) > np.maximum(
            0.5 * siblings, MAX_FLAT_SIBLINGS / 2
        )
        has_index = ~lacks_index[pages]
        # A menu entry or a directory's index page keeps the parent that its URL implies.
        is_fixed = in_site_menu | (
            np.bincount(directory[self._graph.pages], minlength=len(directories))[: self._size] > 1
        )
        is_fixed &= directory < self._size

        kept = (candidates != self._graph.root) & ~is_fixed[pages] & ~second_index[candidates]
        kept &= ~(in_site_menu & hub)[pages] | (directory[pages] == directory[candidates])
        kept &= ~has_index | has_many_siblings[pages] & (directory[pages] == directory[candidates])
        kept &= np.where(
            in_site_menu[candidates],
            ~has_index & hub[candidates] & (share[candidates] >= 0.5) & (support[candidates] < 0.6 * page_count),
            hub[candidates] | has_many_siblings[pages] & (share[candidates] >= 0.1),
        )
        pages, candidates, hub = pages[kept], candidates[kept], hub & ~in_site_menu
        # Of a book and its chapter, the chapter is the parent.
        nesting = self._graph.count_per_url(pages[hub[candidates]])
        scores = np.where(hub, 2 + nesting, np.where(in_site_menu, 1, share / 2))
        scores[self._find_overlapping_lists(pages, candidates, directory)] = 0.75
        return self._graph.select_best(pages, candidates, scores[candidates])

    def _find_overlapping_lists(self, pages: IndexArray, candidates: IndexArray, directory: IndexArray) -> Mask:
        """Return a mask of the lists that share pages with sibling lists, as tags do and categories do not."""
        crosses_directories = directory[pages] != directory[candidates]
        pages, candidates = pages[crosses_directories], candidates[crosses_directories]
        _, kinds, counts = np.unique(
            pages.astype(np.int64) << 32 | directory[candidates], return_inverse=True, return_counts=True
        )
        return np.asarray(
            np.bincount(candidates, counts[kinds], self._size) > 1.5 * self._graph.count_per_url(candidates)
        )

    def infer_from_listings(self, directories: IndexArray) -> IndexArray:
        """Select the external listing pages that partition a large directory without an index, such as products."""
        directory, siblings = directories[: self._size], self._count_siblings(directories)
        needs_parent = (
            (siblings > MAX_FLAT_SIBLINGS) & (directory >= self._size) & self._graph.pages & ~self.is_sitewide
        )
        parents, scores = np.full(self._size, -1, np.int32), np.zeros(self._size)
        for sources, targets, roles in self._graph.iter_links() if needs_parent.any() else ():
            kept = needs_parent[targets] & (roles & LinkFlags.CONTENT != 0) & (directory[sources] != directory[targets])
            kept &= (sources != self._graph.root) & ~self._is_excluded[sources]
            listers, pages = sources[kept], targets[kept]
            support = self._graph.count_per_url(listers)[listers]
            kept = (
                (support >= _MIN_HUB_SIZE)
                & (support >= 0.6 * self._content_outlink_counts[listers])
                & (support < 0.6 * siblings[pages])
            )
            # The fraction breaks ties by URL, also between chunks.
            lister_scores = self._graph.count_per_url(listers) + 1 / (2 + self._graph.url_ranks)
            best = self._graph.select_best(pages[kept], listers[kept], lister_scores[listers[kept]])
            better = (best >= 0) & (lister_scores[best] > scores)
            parents[better], scores[better] = best[better], lister_scores[best[better]]
        covered = np.bincount(directory[parents >= 0], minlength=len(directories))[directory]
        return np.where(covered >= 0.8 * siblings, parents, -1)

    def _count_siblings(self, directories: IndexArray) -> np.ndarray:
        directory = directories[: self._size]
        return np.bincount(directory[self._graph.pages], minlength=len(directories))[directory]

    @cached_property
    def _mutual_pairs(self) -> tuple[IndexArray, IndexArray]:
        listings, used = np.empty(int(self._content_outlink_counts.sum()) + 1, np.int64), 0
        for sources, targets, roles in self._graph.iter_links():
            kept = (
                (roles & LinkFlags.CONTENT != 0) & (self._menu_inlink_counts[sources] > 0) & ~self._is_excluded[sources]
            )
            keys = sources[kept].astype(np.int64) << 32 | targets[kept]
            listings[used : used + len(keys)] = keys
            used += len(keys)
        listings[used] = np.iinfo(np.int64).max
        listings = listings[: used + 1]
        listings.sort()
        pages, candidates = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for sources, targets, roles in self._graph.iter_links():
            is_navigation = roles & LinkFlags.NAVIGATION != 0
            keys, positions = np.unique(
                targets[is_navigation].astype(np.int64) << 32 | sources[is_navigation], return_index=True
            )
            mutual = np.sort(positions[listings[listings.searchsorted(keys)] == keys])
            pages.append(sources[is_navigation][mutual])
            candidates.append(targets[is_navigation][mutual])
        return np.concatenate(pages), np.concatenate(candidates)
