"""Text similarity of pages, excluding the site's boilerplate."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_MAX_CHARACTERS = 12_000
_MIN_SHARED_SHINGLES = 4
_MAX_PAGES_PER_SHINGLE = 6
_MAX_MATCHES = 5

Shingles = NDArray[np.int64]


def compute_shingles(text: str) -> Shingles:
    """Return the hashes of the word trigrams in `text`."""
    words = text[:_MAX_CHARACTERS].split()
    return np.fromiter(set(map(hash, zip(words, words[1:], words[2:], strict=False))), np.int64)


def find_most_similar(
    queries: Sequence[Shingles], candidates: Sequence[Shingles], boilerplate_samples: Iterable[Shingles]
) -> list[list[tuple[int, float]]]:
    """Return, for each of `queries`, indexes into `candidates` with a similarity from 0 to 1, best first.

    `boilerplate_samples` are other pages, whose shingles are excluded.
    """
    from scipy.sparse import csr_array  # Slow to import, and not needed for most broken links.

    pages = [*queries, *candidates]
    shingles, columns, counts = np.unique(np.concatenate(pages), return_inverse=True, return_counts=True)
    distinctive = (counts <= _MAX_PAGES_PER_SHINGLE) & ~np.isin(
        shingles, np.concatenate([*boilerplate_samples, shingles[:0]])
    )
    rows = np.repeat(np.arange(len(pages)), [len(page) for page in pages])[distinctive[columns]]
    matrix = csr_array(
        (np.ones(len(rows), np.int32), (rows, columns[distinctive[columns]])), (len(pages), len(shingles))
    )
    sizes = np.bincount(rows, minlength=len(pages))
    shared = matrix[: len(queries)] @ matrix[len(queries) :].T
    results = []
    for index in range(len(queries)):
        row = slice(shared.indptr[index], shared.indptr[index + 1])
        enough = shared.data[row] >= _MIN_SHARED_SHINGLES
        matches, common = shared.indices[row][enough], shared.data[row][enough]
        similarity = 2 * common / (sizes[index] + sizes[len(queries) + matches])
        order = np.argsort(-similarity, kind="stable")[:_MAX_MATCHES]
        results.append(list(zip(matches[order].tolist(), similarity[order].tolist(), strict=True)))
    return results
