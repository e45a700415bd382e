"""Lays out any small graph for the map component. See templates/maps/graph.html."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from sentinel.maps import palette
from sentinel.maps.layouts import compute_spacing
from sentinel.maps.layouts.balloon import compute_balloon_layout


def build_graph_scene(graph: "nx.Graph[Any]", legend: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Return the scene of `graph`, centered on its highest-degree nodes.

    Nodes can have the attributes `label`, `colour`, `size`, `shape` and `href`.
    """
    order, parents = _build_spanning_tree(graph)
    sizes = np.array([0 if name is None else graph.nodes[name].get("size", 16) for name in order], float)
    sizes *= 1 + compute_spacing(len(order)) / 50  # A sparse layout is displayed at a lower zoom.
    points = compute_balloon_layout(
        np.array(parents, np.int32), sizes / 2, np.zeros(len(order), bool), sizes.astype(np.int64)
    ).points
    points = points * np.exp(-0.5j * np.angle(((points - points.mean()) ** 2).sum()))  # Makes the long axis horizontal.
    ids = {name: str(index) for index, name in enumerate(order)}
    nodes = [
        {"key": "", "label": str(name), "colour": palette.BLUE, "shape": "ellipse", "type": "other"}
        | {
            attribute: value
            for attribute, value in graph.nodes[name].items()
            if attribute in ("label", "colour", "shape", "href")
        }
        | {"id": ids[name], "size": size, "x": point.real, "y": point.imag, "count": max(1, graph.degree[name] - 1)}
        for name, size, point in zip(order, sizes.tolist(), points.tolist(), strict=True)
        if name is not None
    ]
    return {
        "view": "graph",
        "nodes": nodes,
        "edges": [{"source": ids[source], "target": ids[target], "kind": "plain"} for source, target in graph.edges()],
        "legend": [{"label": label, "colour": color} for label, color in (legend or {}).items()],
        "rings": [],
    }


def _build_spanning_tree(graph: "nx.Graph[Any]") -> tuple[list[Any], list[int]]:
    """Return the nodes in breadth-first order, and the index of each one's parent.

    Disconnected components get an invisible common root, None.
    """
    undirected = graph.to_undirected(as_view=True)
    indexes = {name: index for index, name in enumerate(graph)}
    components = nx.connected_components(undirected)
    heads = [max(component, key=lambda name: (undirected.degree[name], -indexes[name])) for component in components]
    order, parents = (heads, [0]) if len(heads) == 1 else ([None, *heads], [0] * (len(heads) + 1))
    seen = set(order)
    for index, name in enumerate(order):
        for neighbor in () if name is None else undirected[name]:
            if neighbor not in seen:
                seen.add(neighbor)
                order.append(neighbor)
                parents.append(index)
    return order, parents
