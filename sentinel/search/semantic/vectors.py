"""Storage of passage embeddings, and similarity search over them."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from django.db.models import Max
from numpy.typing import NDArray

from sentinel.search.index.page_stats import PageStats
from sentinel.search.models import VectorBlock
from sentinel.search.semantic.model import DIMENSIONS

# `start` is an offset into the page text. `digest` detects pages that changed after embedding.
PASSAGE_DTYPE = np.dtype([("number", "<u4"), ("digest", "<u4"), ("start", "<u4"), ("vector", "i1", DIMENSIONS)])
_SCALE = 400  # A unit vector's components stay within about a third.
_BATCH_SIZE = 2048

Floats = NDArray[np.float32]


def quantize_vectors(vectors: Floats) -> NDArray[np.int8]:
    return np.clip(np.rint(vectors * _SCALE), -127, 127).astype(np.int8)


def load_current_passages(crawl_id: int, page_stats: PageStats) -> NDArray[Any]:
    """Return the stored passages whose pages are unchanged in `page_stats`. A page's passages are contiguous."""
    latest_block_id = VectorBlock.objects.filter(crawl_id=crawl_id).aggregate(id=Max("id"))["id"]
    passages = _load_passages(crawl_id, latest_block_id)
    if not len(page_stats):
        return passages[:0]
    page = page_stats[np.minimum(passages["number"], len(page_stats) - 1)]
    current = (passages["number"] < len(page_stats)) & page["shown"] & (page["digest"] == passages["digest"])
    return passages if current.all() else passages[current]


@lru_cache(maxsize=4)
def _load_passages(crawl_id: int, latest_block_id: int | None) -> NDArray[Any]:
    blocks = VectorBlock.objects.filter(crawl_id=crawl_id).order_by("id").values_list("passages", flat=True)
    return np.frombuffer(b"".join(blocks), PASSAGE_DTYPE)


class VectorIndex:
    """Cosine similarities between one vector and a crawl's pages."""

    def __init__(self, passages: NDArray[Any], vector: Floats, page_stats: PageStats) -> None:
        self._passages, self._originals = passages, page_stats["original"]
        self._passage_pages = self._originals[passages["number"]]
        self._cosines = np.zeros(len(passages), np.float32)
        for start in range(0, len(passages), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            self._cosines[rows] = passages["vector"][rows].astype(np.float32) @ vector / _SCALE

    @cached_property
    def page_similarities(self) -> Floats:
        """The highest passage similarity by URL index, or 0 without passages. Duplicates share passages."""
        best = np.zeros(len(self._originals), np.float32)
        np.maximum.at(best, self._passage_pages, self._cosines)
        return np.asarray(best[self._originals])

    def get_best_offset(self, url_index: int) -> int:
        passage_indexes = np.flatnonzero(self._passage_pages == self._originals[url_index])
        return int(self._passages["start"][passage_indexes[self._cosines[passage_indexes].argmax()]])
