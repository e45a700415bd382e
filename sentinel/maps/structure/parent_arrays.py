"""Trees as arrays of parents. The root is its own parent."""

import numpy as np
from numpy.typing import NDArray

from sentinel.crawls.store.graph import IndexArray, Mask


def remove_cycles(
    parents: IndexArray, root: int, *fallbacks: IndexArray, ranks: IndexArray | None = None
) -> IndexArray:
    """Return `parents` without cycles.

    The first node of each cycle takes its parent from the next of `fallbacks`, and finally `root`. Nodes are ordered
    by `ranks`, a permutation of the first indexes, and otherwise by index.
    """
    parents = parents.copy()
    parents[root] = root
    order = np.arange(len(parents), dtype=np.int32)
    if ranks is not None:
        order[: len(ranks)] = ranks
    for fallback in (*fallbacks, np.full(len(parents), root, np.int32)):
        ancestors, lowest = parents, order
        for _ in range(len(parents).bit_length()):
            if (ancestors == root).all():
                return parents
            ancestors, lowest = ancestors[ancestors], np.minimum(lowest, lowest[ancestors])
        cycle_heads = np.argsort(order)[lowest[ancestors[ancestors != root]]]
        parents[cycle_heads] = fallback[cycle_heads]
    return parents


def find_nearest_kept(parents: IndexArray, kept: Mask) -> IndexArray:
    """Return for each node itself if it is `kept`, or else its nearest kept ancestor. The root must be kept."""
    nearest = np.where(kept, np.arange(len(parents), dtype=np.int32), parents)
    while not kept[nearest].all():
        nearest = nearest[nearest]
    return nearest


def compute_levels(parents: IndexArray) -> IndexArray:
    steps, ancestors = (parents != np.arange(len(parents))).astype(np.int32), parents
    while (further := steps[ancestors]).any():
        steps, ancestors = steps + further, ancestors[ancestors]
    return np.asarray(steps)


def sum_subtrees(parents: IndexArray, values: NDArray[np.generic]) -> NDArray[np.int64]:
    """Return the sum of `values` over each node's subtree. Each iteration doubles the number of summed levels."""
    size = len(parents)
    ancestors = np.append(np.where(parents == np.arange(size), size, parents), size)
    sums = np.append(values, 0).astype(np.float64)
    while (ancestors != size).any():
        sums, ancestors = sums + np.bincount(ancestors, sums, size + 1), ancestors[ancestors]
    return sums[:size].astype(np.int64)


def get_path_from_root(parents: IndexArray, node: int) -> list[int]:
    """Return the nodes from the root to `node`."""
    path = [node]
    while (parent := int(parents[path[-1]])) != path[-1]:
        path.append(parent)
    return path[::-1]


def mark_run_starts(keys: IndexArray) -> Mask:
    """Return a mask of the first element in each run of equal `keys`."""
    return np.not_equal(np.diff(keys, prepend=-1), 0)
