"""The parents that pages declare in their markup, as URL indexes."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from crawler.records import DeclaredParents
from sentinel.crawls.models import Crawl, Outlinks
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import IndexArray, Mask
from sentinel.maps.structure.directories import normalize_location
from sentinel.maps.structure.page_links import PageGraph

_MIN_COMPARED_TRAILS = 10
_decode_declaration = msgspec.json.Decoder(DeclaredParents).decode


def iter_declarations(crawl: Crawl) -> Iterator[tuple[int, str]]:
    """Yield the URL index and the JSON of each page that declares parents."""
    for rows in bulk.scan_rows(Outlinks, crawl, ("declared_parents",)):
        yield from (row for row in rows if row[1])


class Declarations:
    """Dictionaries are keyed by page, and name only other pages. Arrays hold -1 where nothing is declared."""

    def __init__(self, crawl: Crawl, graph: PageGraph, urls: list[str]) -> None:
        self._graph, self._urls = graph, urls
        self._pages_by_location: dict[str, int] = {}
        self._pages_by_url: dict[str, int] = {}
        self._trails: dict[int, list[int]] = {}  # without the start page
        self.categories: dict[int, list[int]] = {}
        self.wiki_categories: dict[int, list[int]] = {}
        self.base_pages, self.menu_parents = np.full((2, graph.size), -1, np.int32)
        self.has_history_trail = np.zeros(graph.size, bool)
        for page, text in iter_declarations(crawl):
            if page < graph.size:
                self._add_declaration(page, _decode_declaration(text))
        if not self._are_trails_consistent():
            self.has_history_trail[list(self._trails)] = True
            self._trails.clear()

    def get_trail_mask(self) -> Mask:
        """Return a mask of the pages with breadcrumbs, even if they name only the start page."""
        mask = np.zeros(self._graph.size, bool)
        mask[list(self._trails)] = True
        return mask

    def find_breadcrumb_parents(self, is_excluded: Mask) -> IndexArray:
        """Return each page's last breadcrumb that is not excluded, or else its predecessor in other pages' trails."""
        parents, ranks = np.full(self._graph.size, -1, np.int32), self._graph.url_ranks
        trails = {page: [crumb for crumb in trail if not is_excluded[crumb]] for page, trail in self._trails.items()}
        votes = Counter(pair for trail in trails.values() for pair in zip(trail[1:], trail, strict=False))
        for page, parent in sorted(votes, key=lambda pair: (votes[pair], -ranks[pair[1]])):
            if page not in trails:
                parents[page] = parent
        for page, trail in trails.items():
            if trail:
                parents[page] = trail[-1]
        return parents

    def _add_declaration(self, page: int, declared: DeclaredParents) -> None:
        self.has_history_trail[page] = declared.has_history_trail
        if not self._graph.pages[page]:
            return
        if declared.breadcrumbs:
            trail = self._resolve_pages(declared.breadcrumbs, page)
            self._trails[page] = [crumb for crumb in trail if crumb != self._graph.root]
        if categories := self._resolve_pages(declared.categories, page):
            self.categories[page] = categories
        if categories := self._resolve_pages(declared.wiki_categories, page):
            self.wiki_categories[page] = categories
        if base_pages := self._resolve_pages(declared.base_pages, page):
            self.base_pages[page] = base_pages[-1]
        if declared.menu_parent and (menu_parents := self._resolve_pages([declared.menu_parent], page)):
            self.menu_parents[page] = menu_parents[0]

    def _resolve_pages(self, urls: list[str], declaring_page: int) -> list[int]:
        pages = dict.fromkeys(map(self._find_page, urls))
        return [page for page in pages if page >= 0 and page != declaring_page]

    def _find_page(self, url: str) -> int:
        """Return the page of `url`, or -1. JSON-LD may spell a URL differently from every link."""
        if not self._pages_by_url:
            pages = self._graph.final_originals
            self._pages_by_url = {
                self._urls[url_index]: page
                for url_index, page in enumerate(np.where(self._graph.pages[pages], pages, -1).tolist())
                if page >= 0
            }
        if (page := self._pages_by_url.get(url)) is not None:
            return page
        if not self._pages_by_location:
            self._pages_by_location = {
                normalize_location(known): page for known, page in sorted(self._pages_by_url.items())
            }
        return self._pages_by_location.get(normalize_location(url), -1)

    def _are_trails_consistent(self) -> bool:
        """Return whether most trails start like that of their last crumb. A list of recent pages does not."""
        matches = [
            trail[0] == (self._trails[trail[-1]] or trail[-1:])[0]
            for trail in self._trails.values()
            if len(trail) > 1 and trail[-1] in self._trails
        ]
        return len(matches) < _MIN_COMPARED_TRAILS or 2 * sum(matches) >= len(matches)
