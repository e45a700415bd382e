"""One side of a comparison."""

from bisect import bisect_left
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from crawler.records import SkipReason, Verdict
from crawler.urls import get_origin, get_path_and_query, normalize_percent_encoding
from sentinel.comparisons.models import UrlState
from sentinel.comparisons.states import get_url_state
from sentinel.crawls.history import get_relative_urls
from sentinel.crawls.models import Crawl, Page, Url
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import VERDICTS, Mask
from sentinel.crawls.store.graph_storage import load_stored_graph

_DEFINITIVE_STATUSES = (200, 301, 308, 404, 410)


class PageColumns(NamedTuple):
    """The compared columns of Page, by URL index."""

    is_parsed: Mask
    digests: NDArray[np.int64]
    is_noindex: Mask
    canonicals: NDArray[np.object_]  # the path, of the pages that name another one; otherwise None
    description_hashes: NDArray[np.int64]


class CrawlSnapshot:
    """A crawl's URL data, in lists by URL index."""

    def __init__(self, crawl: Crawl, site_url: str = "") -> None:
        """Load `crawl`. Where a query repeats its origin, the relative URL gets the origin of `site_url` instead."""
        self.crawl, self.graph = crawl, load_stored_graph(crawl)
        columns = _load_columns(Url, crawl, ("url", "title", "size", "status", "reason"), len(self.graph))
        _, self.urls, self.titles, self.sizes, self.statuses, self.reasons = columns
        self.relative_urls = get_relative_urls(crawl, self.urls)
        if site_url and get_origin(site_url) != get_origin(crawl.url):
            self.relative_urls = _replace_embedded_origin(
                self.relative_urls, get_origin(crawl.url), get_origin(site_url)
            )
        self.indexes = dict(zip(self.relative_urls, range(len(self.relative_urls)), strict=True))
        self.verdicts: list[Verdict] = [VERDICTS[code] for code in self.graph.verdicts.tolist()]
        self._final_indexes: list[int] = self.graph.finals.tolist()
        direct_states = [get_url_state("", "", verdict) for verdict in VERDICTS]
        self._states: list[UrlState] = [direct_states[code] for code in self.graph.verdicts.tolist()]
        for index in np.flatnonzero(self.graph.chains[1]).tolist():
            end = self._final_indexes[index]
            self._states[index] = get_url_state(self.urls[index], self.urls[end], self.verdicts[end])

    @cached_property
    def pages(self) -> PageColumns:
        names, size = ("digest", "noindex", "canonical", "description"), len(self.graph)
        indexes, digests, noindex_flags, canonicals, descriptions = _load_columns(Page, self.crawl, names, size)
        pages = PageColumns(
            is_parsed=np.zeros(size, bool),
            digests=np.zeros(size, np.int64),
            is_noindex=np.zeros(size, bool),
            canonicals=np.full(size, None),
            description_hashes=np.zeros(size, np.int64),
        )
        positions = np.array(indexes, np.int64)
        pages.is_parsed[positions], pages.digests[positions], pages.is_noindex[positions] = True, digests, noindex_flags
        pages.description_hashes[positions] = list(map(hash, descriptions))
        for index, canonical in zip(indexes, canonicals, strict=True):
            # By path, because a staging copy names the live host.
            if canonical and (path := get_path_and_query(canonical)) != get_path_and_query(self.urls[index]):
                pages.canonicals[index] = path
        return pages

    def find_equal_pages(self, other: "CrawlSnapshot", other_indexes: NDArray[np.int64]) -> Mask:
        """Return a mask of the working pages whose title and PageColumns are equal at `other_indexes` of `other`."""
        indexes = np.flatnonzero(self.pages.is_parsed & (other_indexes >= 0))
        is_equal = np.zeros(len(self.graph), bool)
        is_equal[indexes] = self.graph.has_verdict(Verdict.OK)[indexes]
        own_columns, other_columns = (
            (*snapshot.pages, snapshot.graph.verdicts, np.array(snapshot.titles, object)) for snapshot in (self, other)
        )
        for own_column, other_column in zip(own_columns, other_columns, strict=True):
            is_equal[indexes] &= own_column[indexes] == other_column[other_indexes[indexes]]
        return is_equal

    def map_indexes_to(self, other: "CrawlSnapshot") -> NDArray[np.int64]:
        """Return each URL's index in `other`, or -1. An unlinked URL is absent, as it would be in a new crawl."""
        indexes = np.array([other.indexes.get(relative_url, -1) for relative_url in self.relative_urls], np.int64)
        # A crawl stores the first percent-encoding that it finds. An older crawl may have stored several.
        equivalents = {normalize_percent_encoding(url): index for url, index in other.indexes.items() if "%" in url}
        for index in np.flatnonzero(indexes < 0).tolist():
            key = normalize_percent_encoding(self.relative_urls[index])
            if (other_index := other.indexes.get(key, equivalents.get(key))) is not None:
                indexes[index] = other_index
        is_unlinked_in_other = np.isin(indexes, np.flatnonzero(other.graph.has_cause(SkipReason.UNLINKED)))
        indexes[self.graph.has_cause(SkipReason.UNLINKED) | is_unlinked_in_other] = -1
        return indexes

    def get_final_index(self, index: int) -> int:
        return self._final_indexes[index]

    def get_state(self, index: int) -> UrlState:
        return self._states[index]

    def is_permanent_redirect(self, index: int) -> bool:
        """Return whether every hop from `index` to the end of its redirects has status 301 or 308."""
        end = self.get_final_index(index)
        while index != end:
            if self.statuses[index] not in (301, 308):
                return False
            index = int(self.graph.targets[self.graph.starts[index]])
        return True

    def get_link_targets(self, sources: Mask) -> Mask:
        graph = self.graph
        targets = np.zeros(len(graph), bool)
        targets[graph.targets[np.repeat(sources, np.diff(graph.starts))]] = True
        return targets

    def get_known_links_mask(self) -> Mask:
        """Return a mask of the URLs whose outlinks are known: parsed, not found or permanently redirected."""
        definitive: Mask = np.array([status in _DEFINITIVE_STATUSES for status in self.statuses], bool)
        graph = self.graph
        read: Mask = graph.was_read & graph.has_verdict(Verdict.OK)
        return read | (definitive & graph.has_verdict(Verdict.BROKEN, Verdict.REDIRECT))

    def find_reachable(self, starts: Mask, allowed: Mask) -> Mask:
        """Return the URLs in `allowed` that are reachable from `starts` through `allowed` only."""
        graph, unvisited = self.graph, allowed & ~starts
        # The starts are nearly all pages, so their links are followed in one step.
        reached = self.get_link_targets(starts)
        stack = np.flatnonzero(reached & unvisited).tolist()
        unvisited &= ~reached
        while stack:
            source = stack.pop()
            targets = graph.targets[graph.starts[source] : graph.starts[source + 1]]
            if len(discovered := targets[unvisited[targets]]):
                unvisited[discovered] = False
                stack += discovered.tolist()
        return allowed & ~unvisited


def _load_columns(model: type[Url | Page], crawl: Crawl, names: tuple[str, ...], url_count: int) -> list[list[Any]]:
    """Return the URL indexes below `url_count` that have a row in `model`, and then a list for each of `names`."""
    columns: list[list[Any]] = [[] for _ in range(len(names) + 1)]
    for rows in bulk.scan_rows(model, crawl, names):
        for column, values in zip(columns, zip(*rows, strict=True), strict=True):
            column += values
    row_count = bisect_left(columns[0], url_count)  # A running crawl has stored more URLs than its graph has.
    return [column[:row_count] for column in columns]


def _replace_embedded_origin(relative_urls: list[str], old_origin: str, new_origin: str) -> list[str]:
    """Replace `old_origin` in queries. An oEmbed, login or share URL names its own site, so it differs by host."""
    for safe in ("", ":/"):
        old_text, new_text = (quote(f"={site_origin}/", safe="=" + safe) for site_origin in (old_origin, new_origin))
        relative_urls = [relative_url.replace(old_text, new_text) for relative_url in relative_urls]
    return relative_urls
