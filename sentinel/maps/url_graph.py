"""The site graph with URLs as nodes, for Python users."""

from math import isnan
from typing import Any

import networkx as nx

from sentinel.crawls.models import Crawl
from sentinel.crawls.site_graph import build_site_graph
from sentinel.maps.edited_site import EditedSite, apply_edits
from sentinel.maps.edits.history import load_edits
from sentinel.maps.edits.schema import Edits
from sentinel.maps.structure.current import get_current_structure
from sentinel.reports.lists.urls import URLS
from sentinel.reports.pagination import stream_rows


def build_url_graph(crawl: Crawl, *, edited: bool) -> "nx.DiGraph[str]":
    """Return the frozen graph of `crawl`, whose nodes have the fields of the `urls` report."""
    structure, _ = get_current_structure(crawl, wait=True)
    if structure is None:
        empty_graph: nx.DiGraph[str] = nx.freeze(nx.DiGraph(start_url=crawl.url))
        return empty_graph
    site = apply_edits(crawl, structure, load_edits(crawl) if edited else Edits())
    field_names = [column.name for column in URLS.columns]
    # The report's default order is that of the URL indexes.
    rows = zip(range(structure.url_count), stream_rows(URLS, crawl), strict=False)
    nodes = {index: {name: row[name] for name in field_names} for index, row in rows if site.graph.has_node[index]}
    keys = {index: node["url"] for index, node in nodes.items()}
    for index, node in site.describe_nodes(site.graph.changes.added_pages).items():
        keys[index] = node["key"]
        nodes[index] = dict.fromkeys(field_names) | {"title": node["label"], "verdict": "ok", "kind": "page"}
    if edited:
        _apply_edited_attributes(site, nodes, keys)
    graph = build_site_graph(site.graph.links, {key: index for index, key in keys.items()}, nodes.__getitem__)
    graph.graph["start_url"] = keys[structure.root]
    return graph


def _apply_edited_attributes(site: EditedSite, nodes: dict[int, dict[str, Any]], keys: dict[int, str]) -> None:
    graph, parents = site.graph, site.find_page_parents()
    for index, node in nodes.items():
        edit = site.edits.get_node_edit(keys[index])
        node |= {"label": edit.label, "note": edit.note}
        node["parent"] = None if index == site.tree.root else keys[parents[index]]
        if graph.changes:
            depth, rank = int(graph.depths[index]), float(graph.ranks[index])
            node["depth"], node["rank"] = depth if depth >= 0 else None, None if isnan(rank) else rank
            node["inlinks"], node["outlinks"] = (int(counts[index]) for counts in graph.link_counts)
