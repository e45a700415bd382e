"""Recognizes categories, tags, authors and date archives, and assigns pages to their categories."""

import re
from collections import defaultdict
from urllib.parse import unquote

import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import IndexArray, Mask
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.declarations import Declarations
from sentinel.maps.structure.page_links import PageGraph

_TEMPLATE_SHARE, _MIN_TEMPLATE_CATEGORIES = 0.8, 3
_CATALOG_SHARE = 0.9  # A category with more of the entries, such as "All products", is no parent.
_MIN_SUBSET_SIZE = 3  # Fewer entries may share two categories by chance.
_CATEGORY_NAME = r"[ck]at[eé]g[oó]r(?:y|ies?|ien|[ií]as?)"
_URL_TYPES = re.compile(
    rf"(?P<category>[/=_-]{_CATEGORY_NAME}[/:][^/?]|/collections/[^/?]+/?$|/(?:viewforum|forumdisplay)\.php\?"
    r"|[?&](?:cat|category(?:_id|_name)?|id_category|product_cat)=[^&]+$)"
    r"|(?P<tag>[/=_-](?:tags?|authors?)[/:][^/?]+/?(?:index\.html)?$|[?&](?:tag|author)=[^&]+$)"
    r"|(?P<date>/(?:19|20)\d\d(?:/\d\d?){0,2}/?(?:index\.html)?$|[?&]m=\d{4,8}$)",
    re.IGNORECASE,
)


class Taxonomy:
    def __init__(self, graph: PageGraph, urls: list[str], declarations: Declarations, is_listing: Mask) -> None:
        self._graph, self._is_listing = graph, is_listing
        masks = {name: np.zeros(graph.size, bool) for name in _URL_TYPES.groupindex}
        for page in np.flatnonzero(graph.pages).tolist():
            if page != graph.root and (match := _URL_TYPES.search(unquote(urls[page]))):
                masks[match.lastgroup or ""][page] = True
        self.is_date: Mask = masks["date"]
        self.is_cross_listing: Mask = masks["tag"] | masks["date"]  # It lists pages that belong elsewhere.
        self._has_category_url = masks["category"]
        self._wiki_pairs = _build_pair_keys(declarations.wiki_categories)
        self._declared_pairs = self._select_plausible_pairs(_build_pair_keys(declarations.categories))
        self.is_category: Mask = masks["category"].copy()
        self.is_category[np.concatenate([self._wiki_pairs, self._declared_pairs]) & 0xFFFFFFFF] = True

    def find_categories(self, parents: IndexArray, is_in_menu: Mask) -> IndexArray:
        """Return each page's deepest category, or -1. `parents` is the tree that earlier rules gave."""
        graph = self._graph
        if not self.is_category.any():
            return np.full(graph.size, -1, np.int32)
        has_parent_page = (parents[: graph.size] < graph.size) & (parents[: graph.size] != graph.root)
        pages, candidates, evidence, is_listed = self._find_memberships(is_in_menu, has_parent_page)
        sizes, tie_breakers = graph.count_per_url(candidates), -graph.url_ranks[candidates]

        # Categories are nested first, because their depth decides among those of an entry.
        supersets = self._find_supersets(pages[is_listed], candidates[is_listed])
        nested = graph.select_best(pages, candidates, evidence, tie_breakers)
        nested = np.where((nested < 0) & ~has_parent_page, supersets, nested)
        tree = parents.copy()
        np.copyto(tree[: graph.size], nested, where=self.is_category & (nested >= 0))
        levels = parent_arrays.compute_levels(parent_arrays.remove_cycles(tree, graph.root, ranks=graph.url_ranks))
        best = graph.select_best(pages, candidates, evidence, levels[candidates], -sizes[candidates], tie_breakers)
        return np.where(best >= 0, best, nested)

    def _find_memberships(
        self, is_in_menu: Mask, has_parent_page: Mask
    ) -> tuple[IndexArray, IndexArray, np.ndarray, Mask]:
        """Return per membership the page, the category, the strength of its evidence, and whether it is listed."""
        graph = self._graph
        listings, content_listings, links, content_links = self._collect_category_links()
        keys = np.unique(np.concatenate([listings, self._declared_pairs, self._wiki_pairs]))
        pages, candidates = _split_pair_keys(keys)

        def find_specific_listings(pairs: np.ndarray) -> Mask:
            """A page that nearly every category links to is part of their template."""
            mask = np.isin(keys, pairs)
            limit = max(_TEMPLATE_SHARE * self.is_category.sum(), _MIN_TEMPLATE_CATEGORIES)
            return np.asarray(mask & (graph.count_per_url(pages[mask])[pages] < limit))

        # Many themes put the title of a listed post in a <header>, which counts as navigation.
        is_listed = find_specific_listings(content_listings) | find_specific_listings(listings) & ~is_in_menu[pages]
        is_declared = np.isin(keys, self._declared_pairs)
        # A page that shows excerpts also shows their categories, but those do not list it.
        is_plausible = np.isin(keys, listings) | (graph.count_per_url(pages[is_declared])[pages] == 1)
        is_declared &= is_listed | is_plausible & ~self._is_listing[pages]
        is_entry = ~(self.is_category | self.is_cross_listing)[pages]
        rules = [
            np.isin(keys, self._wiki_pairs),
            is_entry & is_declared,
            is_entry & is_listed & np.isin(keys, content_links),
            is_entry & is_listed & (np.isin(keys, links) | ~has_parent_page[pages] & ~is_in_menu[pages]),
        ]
        evidence = np.select(rules, range(len(rules), 0, -1))
        kept = (evidence > 0) & (pages != graph.root)
        return pages[kept], candidates[kept], evidence[kept], (is_entry & is_listed)[kept]

    def _find_supersets(self, entries: IndexArray, categories: IndexArray) -> IndexArray:
        """Return per category the smallest larger one that lists all its entries, as a parent category does, or -1."""
        graph, sizes = self._graph, self._graph.count_per_url(categories)
        categories_by_entry: defaultdict[int, set[int]] = defaultdict(set)
        for entry, category in zip(entries.tolist(), categories.tolist(), strict=True):
            categories_by_entry[entry].add(category)
        supersets: dict[int, set[int]] = {}
        for shared in categories_by_entry.values():
            for category in shared:
                supersets[category] = supersets.get(category, shared) & shared
        max_size = _CATALOG_SHARE * len(categories_by_entry)
        pairs = {
            category: [other for other in others if _MIN_SUBSET_SIZE <= sizes[category] < sizes[other] <= max_size]
            for category, others in supersets.items()
        }
        children, parents = _split_pair_keys(_build_pair_keys(pairs))
        return graph.select_best(children, parents, -sizes[parents], -graph.url_ranks[parents])

    def _select_plausible_pairs(self, keys: np.ndarray) -> np.ndarray:
        """Drop the pairs that a class name alone does not justify, as in a category's list of products."""
        graph, (pages, candidates) = self._graph, _split_pair_keys(keys)
        is_shared = graph.count_per_url(candidates)[candidates] >= np.maximum(graph.count_per_url(pages)[pages], 2)
        kept = (is_shared | self._has_category_url[candidates]) & ~self.is_cross_listing[candidates]
        return np.asarray(keys[kept & (candidates != graph.root)])

    def _collect_category_links(self) -> list[np.ndarray]:
        """Return pair keys for the links from a category and those in its content, then the same for links to one."""
        parts: tuple[list[np.ndarray], ...] = ([], [], [], [])
        for sources, targets, flags in self._graph.iter_links():
            is_clickable = flags & (LinkFlags.CONTENT | LinkFlags.NAVIGATION) != 0
            for offset, pages, categories in ((0, targets, sources), (2, sources, targets)):
                kept = is_clickable & self.is_category[categories]
                keys = pages[kept].astype(np.int64) << 32 | categories[kept]
                parts[offset].append(keys)
                parts[offset + 1].append(keys[flags[kept] & LinkFlags.CONTENT != 0])
        return [np.concatenate(part) for part in parts]


def _build_pair_keys(categories: dict[int, list[int]]) -> np.ndarray:
    """Return an integer per page and category, with the page in the high bits."""
    return np.array([page << 32 | category for page, listed in categories.items() for category in listed], np.int64)


def _split_pair_keys(keys: np.ndarray) -> tuple[IndexArray, IndexArray]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
