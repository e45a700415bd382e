"""Click depths of a whole graph, on SciPy because networkx visits each link in Python."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import IndexArray, LinkGraph

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NO_CLICK_COST = 1e-7  # In a sparse matrix, zero would mean no link.


def compute_click_depths(graph: LinkGraph) -> IndexArray:
    """Return the fewest clicks from the root of `graph` to each URL, or -1 if it is unreachable."""
    from scipy.sparse.csgraph import dijkstra  # Slow to import, and only edits and rechecks need it.

    costs = np.where(graph.roles & LinkFlags.NO_CLICK, _NO_CLICK_COST, 1)
    depths = dijkstra(build_adjacency_matrix(costs, graph.targets, graph.starts), indices=graph.root)
    return np.asarray(np.nan_to_num(depths, posinf=-1), np.int32)


def build_adjacency_matrix(weights: NDArray[np.float64], targets: IndexArray, starts: np.ndarray) -> "csr_array":
    from scipy.sparse import csr_array

    # With 64-bit `starts`, SciPy would copy `targets` to the same width.
    return csr_array((weights, targets, starts.astype(np.int32)), shape=(len(starts) - 1,) * 2)
