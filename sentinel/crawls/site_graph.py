"""The site graph: a frozen `networkx.DiGraph` view over a crawl's packed link arrays, which take 5 bytes a link."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any

import networkx as nx
import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.store.graph import CodeArray, LinkGraph

Attributes = Mapping[str, Any]

_MAX_PREDECESSOR_SCANS = 40  # Beyond this many scans of all links, sorting them once is faster.
_CACHED_ROW_COUNT = 32


def _describe_link(flags: int) -> Attributes:
    link_types = {LinkFlags.REDIRECT: "redirect", LinkFlags.REFRESH: "refresh", LinkFlags.EMBED: "embed"}
    return MappingProxyType(
        {
            "type": next((name for flag, name in link_types.items() if flags & flag), "link"),
            "clicks": 0 if flags & LinkFlags.NO_CLICK else 1,
            "navigation": bool(flags & LinkFlags.NAVIGATION),
            "nofollow": bool(flags & LinkFlags.NOFOLLOW),
        }
    )


_LINK_ATTRIBUTES = [_describe_link(flags) for flags in range(256)]


def build_site_graph(
    links: LinkGraph, indexes: Mapping[Any, int], get_attributes: Callable[[int], Attributes]
) -> "nx.DiGraph[Any]":
    """Return a read-only view of `links`.

    `indexes` maps each node to its index in `links`, and must cover both ends of every link. `get_attributes` returns
    the attributes of the node at an index.
    """
    adjacency = _Adjacency(links, indexes)
    graph: Any = nx.DiGraph()
    # networkx builds its own views by assigning these. pyproject.toml has an upper bound for that reason.
    graph._node = _NodeMapping(indexes, get_attributes)
    graph._succ = _NodeMapping(indexes, lru_cache(_CACHED_ROW_COUNT)(adjacency.get_successors))
    graph._pred = _NodeMapping(indexes, lru_cache(_CACHED_ROW_COUNT)(adjacency.get_predecessors))
    frozen_graph: nx.DiGraph[Any] = nx.freeze(graph)
    return frozen_graph


class IndexNodes(Mapping[int, int]):
    """The `indexes` of a graph whose nodes are the indexes at which `mask` is set. It needs no memory per node."""

    def __init__(self, mask: np.ndarray) -> None:
        self._mask, self._count = mask, int(mask.sum())

    def __getitem__(self, node: int) -> int:
        if isinstance(node, int) and 0 <= node < len(self._mask) and self._mask[node]:
            return node
        raise KeyError(node)

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self._mask).tolist())

    def __len__(self) -> int:
        return self._count


def find_click_path(graph: "nx.DiGraph[Any]", root: Hashable, target: Hashable) -> list[Any]:
    """Return a path with the fewest clicks from `root` to `target`, or [] if there is none.

    It follows only links that agree with the nodes' `depth`, so it visits a few nodes where Dijkstra would visit all.
    """
    if target not in graph or graph.nodes[target]["depth"] is None:
        return []

    def is_on_shortest_path(source: Hashable, node: Hashable) -> bool:
        source_depth, depth = graph.nodes[source]["depth"], graph.nodes[node]["depth"]
        return source_depth is not None and source_depth + graph.pred[node][source]["clicks"] <= depth

    backward_graph = nx.reverse_view(nx.subgraph_view(graph, filter_edge=is_on_shortest_path))
    visited: nx.DiGraph[Any] = nx.DiGraph()
    visited.add_node(target)
    edges = nx.dfs_edges(backward_graph, target, len(graph))  # The default limit would count the view's nodes.
    while root not in visited and (edge := next(edges, None)):
        visited.add_edge(*reversed(edge))
    return list(nx.shortest_path(visited, root, target)) if root in visited else []


class _NodeMapping(Mapping[Any, Any]):
    def __init__(self, indexes: Mapping[Any, int], get_value: Callable[[int], Any]) -> None:
        self._indexes, self._get_value = indexes, get_value

    def __getitem__(self, node: Any) -> Any:
        return self._get_value(self._indexes[node])

    def __contains__(self, node: object) -> bool:
        return node in self._indexes

    def __iter__(self) -> Iterator[Any]:
        return iter(self._indexes)

    def __len__(self) -> int:
        return len(self._indexes)


class _Adjacency:
    def __init__(self, links: LinkGraph, indexes: Mapping[Any, int]) -> None:
        self._links, self._scan_count = links, 0
        self._nodes = None if isinstance(indexes, IndexNodes) else {index: node for node, index in indexes.items()}

    def get_successors(self, index: int) -> dict[Any, Attributes]:
        positions = slice(self._links.starts[index], self._links.starts[index + 1])
        return self._build_row(self._links.targets[positions], self._links.roles[positions])

    def get_predecessors(self, index: int) -> dict[Any, Attributes]:
        self._scan_count += 1
        if self._scan_count <= _MAX_PREDECESSOR_SCANS:
            positions = np.flatnonzero(self._links.targets == index)
        else:
            order, starts = self._reverse_index
            positions = order[starts[index] : starts[index + 1]]
        return self._build_row(self._links.starts.searchsorted(positions, "right") - 1, self._links.roles[positions])

    @cached_property
    def _reverse_index(self) -> tuple[np.ndarray, np.ndarray]:
        counts = np.bincount(self._links.targets, minlength=len(self._links))
        return np.argsort(self._links.targets, kind="stable").astype(np.int32), np.append(0, counts.cumsum())

    def _build_row(self, neighbors: np.ndarray, flags: CodeArray) -> dict[Any, Attributes]:
        nodes = neighbors.tolist() if self._nodes is None else map(self._nodes.__getitem__, neighbors.tolist())
        return dict(zip(nodes, map(_LINK_ATTRIBUTES.__getitem__, flags.tolist()), strict=True))
