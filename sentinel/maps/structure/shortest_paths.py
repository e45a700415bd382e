"""The tree of shortest paths from the start page."""

import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import IndexArray, LinkGraph, iter_link_chunks
from sentinel.maps.structure.parent_arrays import remove_cycles


def find_click_parents(graph: LinkGraph, url_ranks: IndexArray) -> IndexArray:
    """Return each URL's predecessor on a shortest click path, or else a URL that links to it.

    Of several, the lowest in `url_ranks` is selected. Nodes beyond `url_ranks` follow in index order.
    """
    size = len(graph)
    ranks = np.append(url_ranks, np.arange(len(url_ranks), size, dtype=np.int32))
    indexes = np.append(np.argsort(ranks), graph.root).astype(np.int32)  # by rank; `size` stands for no link
    shortest, earliest = np.full(size, size, np.int32), np.full(size, size, np.int32)
    for sources, targets, roles in iter_link_chunks(graph):
        is_not_loop, depths = sources != targets, graph.depths[sources]
        direct = is_not_loop & (depths >= 0) & (depths + (roles & LinkFlags.NO_CLICK == 0) <= graph.depths[targets])
        np.minimum.at(shortest, targets[direct], ranks[sources[direct]])
        np.minimum.at(earliest, targets[is_not_loop], ranks[sources[is_not_loop]])
    parents = indexes[np.where(shortest < size, shortest, earliest)]
    return remove_cycles(parents, graph.root, indexes[earliest], ranks=ranks)
