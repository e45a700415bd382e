"""How related two pages are: the cosine of their most distinctive terms."""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_TERM_COUNT = 64  # per page
_DIMENSIONS = 1 << 22
_BATCH_SIZE = 10_000


def _hash_terms(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(crc32, map(str.encode, terms)), np.int64) % _DIMENSIONS


class PageVectors:
    def __init__(self, url_count: int, sample: Iterable[list[str]]) -> None:
        """`sample` has the tokens of the pages from which term frequencies are estimated."""
        frequencies, page_count = np.zeros(_DIMENSIONS, np.float32), 0
        for tokens in sample:
            frequencies[_hash_terms(set(tokens))] += 1
            page_count += 1
        self._idf = np.log((page_count + 2) / (frequencies + 1))
        self._row_sizes = np.zeros(url_count, np.int32)
        self._terms, self._weights = bytearray(), bytearray()  # the rows' int32 and float32 values

    def add_page(self, url_index: int, tokens: list[str]) -> None:
        """Add pages in the order of their indexes."""
        if counts := Counter(tokens):
            terms = _hash_terms(counts)
            weights = (1 + np.log(np.fromiter(counts.values(), np.float32))) * self._idf[terms]
            top = np.argsort(-weights, kind="stable")[:_TERM_COUNT]
            unit_weights = weights[top] / np.linalg.norm(weights[top])
            self._row_sizes[url_index] = len(top)
            self._terms += terms[top].astype(np.int32).tobytes()
            self._weights += unit_weights.astype(np.float32).tobytes()

    def compute_cosines(self, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> NDArray[np.float32]:
        """Call it once, as it reorders the stored rows in place."""
        terms, weights = np.frombuffer(self._terms, np.int32), np.frombuffer(self._weights, np.float32)
        starts = np.append(0, self._row_sizes.cumsum()).astype(np.int32)  # With 64 bits, SciPy would widen `terms`.
        matrix = csr_array((weights, terms, starts), shape=(len(self._row_sizes), _DIMENSIONS))
        matrix.sum_duplicates()
        batches = (slice(start, start + _BATCH_SIZE) for start in range(0, len(sources), _BATCH_SIZE))
        return np.concatenate(
            [matrix[sources[batch]].multiply(matrix[targets[batch]]).sum(axis=1) for batch in batches]
        )
