"""Per-page statistics for ranking, stored as one array indexed by URL index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentinel.search.models import Index

PAGE_STATS_DTYPE = np.dtype(
    [
        ("indexed", "?"),
        ("shown", "?"),
        ("title_words", "<u2"),
        ("own_words", "<u4"),
        ("digest", "<u4"),
        ("rank", "<f4"),
        ("original", "<u4"),  # URL index of the top-ranked page with this title and text; usually itself
    ]
)
PageStats = NDArray[Any]
MERGED_RANK = -200  # Of a URL that is merged into a page. It halves the score, so the page itself wins if it matches.


def get_page_stats(index: Index) -> PageStats:
    return np.frombuffer(index.page_stats, PAGE_STATS_DTYPE)


def sort_by_rank(page_stats: PageStats, selected: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the URL indexes where `selected` is True, by descending page rank."""
    url_indexes = np.flatnonzero(selected)
    return url_indexes[np.argsort(-page_stats["rank"][url_indexes], kind="stable")]


def get_original_mask(page_stats: PageStats) -> NDArray[np.bool_]:
    return np.asarray(page_stats["original"] == np.arange(len(page_stats)))
