"""Synchronizes ListedUrl with the listed links, so that no report has to count them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import NDArray

from sentinel.crawls.models import Crawl, ListedUrl, Listing, make_url_id
from sentinel.crawls.models.listings import LISTINGS_BY_TARGET
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import IndexArray, LinkGraph, sort_distinct
from sentinel.crawls.store.link_metrics import Scores

_URL_BATCH_SIZE = 10_000
_COLUMNS = ("url_id", "final_id", "links", "pages", "impact_score")


class ListingTotals:
    def __init__(self, graph: LinkGraph, ranks: Scores | None) -> None:
        self._finals = graph.finals
        self._weights = np.ones(len(graph)) if ranks is None else 1 + 0.09 * np.nan_to_num(ranks)
        self._sums = {listing: np.zeros((3, len(graph))) for listing in Listing.values}  # links, pages, impact

    def add(self, listing: str, sources: NDArray[np.intp], targets: IndexArray) -> None:
        """Add links to the totals of `listing`. All links of one source must be passed in the same call."""
        urls = targets if listing in LISTINGS_BY_TARGET else self._finals[targets]
        pairs = sort_distinct(sources.astype(np.int64) << 32 | urls)
        links, pages, impact_scores = self._sums[listing]
        np.add.at(links, urls, 1.0)
        np.add.at(pages, pairs & 0xFFFFFFFF, 1.0)
        np.add.at(impact_scores, pairs & 0xFFFFFFFF, self._weights[pairs >> 32])

    def save(
        self, crawl: Crawl, transaction: Callable[[], AbstractContextManager[object]]
    ) -> dict[str, dict[str, int]]:
        """Write the totals, and return the link count and URL count of each listing."""
        base_id = make_url_id(crawl.pk, 0)
        for listing, sums in self._sums.items():
            for start_index in range(0, len(self._finals), _URL_BATCH_SIZE):
                url_indexes = start_index + np.flatnonzero(sums[0, start_index : start_index + _URL_BATCH_SIZE])
                finals, totals = (
                    self._finals[url_indexes].astype(np.int64),
                    sums[:, url_indexes].round().astype(np.int64),
                )
                expected = set(
                    zip((base_id + url_indexes).tolist(), (base_id + finals).tolist(), *totals.tolist(), strict=True)
                )
                id_range = (base_id + start_index, base_id + start_index + _URL_BATCH_SIZE - 1)
                stored = ListedUrl.objects.filter(crawl=crawl, listing=listing, url__id__range=id_range)
                ids = {row[1:]: row[0] for row in stored.values_list("id", *_COLUMNS)}
                if ids.keys() == expected:
                    continue
                with transaction():
                    for stale in bulk.iter_batches((ids[row] for row in ids.keys() - expected), 500):
                        ListedUrl.objects.filter(id__in=stale).delete()
                    rows = ((crawl.pk, listing, *row) for row in sorted(expected - ids.keys()))
                    bulk.insert_rows(ListedUrl, ("crawl_id", "listing", *_COLUMNS), rows)
        return {
            listing: {"links": int(sums[0].sum()), "urls": int(np.count_nonzero(sums[0]))}
            for listing, sums in self._sums.items()
        }
