"""The content of the panel for one URL."""

from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

import numpy as np

from crawler.records import MEDIA_RESOURCE_TYPES, PageRole, Verdict
from crawler.urls import get_path_and_query
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.site_graph import find_click_path
from sentinel.crawls.store.graph import PAGE_ROLES
from sentinel.maps.edited_site import EditedSite
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.builder import Structure
from sentinel.maps.structure.reasons import EXPLANATIONS, ParentReason
from sentinel.reports.navigation import get_list_path

_MAX_LISTED = 100
_MAX_PATH_LENGTH = 50


def describe_links(site: EditedSite, url_index: int) -> dict[str, Any]:
    """Return the inlinks, outlinks and shortest path of `url_index` in the edited graph.

    Outlinks are ordered with broken ones first, then pages, and with generated URLs last.
    """
    graph = site.graph.view
    is_known = url_index < site.structure.url_count and url_index in graph
    sources = _find_linking_pages(site, url_index) if is_known else []
    links = {target: link for target, link in graph.succ[url_index].items() if target != url_index} if is_known else {}
    is_generated, is_page = site.graph.links.generated, site.graph.links.distinct_pages
    targets = sorted(
        links,
        key=lambda target: (
            bool(is_generated[target]),
            graph.nodes[target]["verdict"] != "broken",
            not is_page[target],
            links[target]["type"] == "embed",
        ),
    )
    path = find_click_path(graph, site.tree.root, url_index) if is_known else []
    steps = [{"clicks": graph.nodes[index]["depth"]} for index in path]
    for step, link in zip(steps[1:], pairwise(path), strict=True):
        step["via"] = graph.edges[link]["type"]
    path, steps = path[-_MAX_PATH_LENGTH:], steps[-_MAX_PATH_LENGTH:]
    nodes = site.describe_nodes([*path, *sources[:_MAX_LISTED], *targets[:_MAX_LISTED]])
    return {
        "depth": graph.nodes[url_index]["depth"] if is_known else None,
        "path": [nodes[index] | step for index, step in zip(path, steps, strict=True)],
        "links_in": [nodes[source] for source in sources[:_MAX_LISTED]],
        "more_in": len(sources) > _MAX_LISTED,
        "count_in": len(sources),
        "links_out": [nodes[target] for target in targets[:_MAX_LISTED]],
        "more_out": len(targets) > _MAX_LISTED,
        "count_out": len(targets),
    }


def _find_linking_pages(site: EditedSite, url_index: int) -> list[int]:
    """Return the pages that link to `url_index` or to a URL merged into it. Utility pages count if no others do."""
    links = site.graph.links
    targets = np.append(url_index, _find_merged_urls(site, url_index))
    positions = np.flatnonzero(np.isin(links.targets, targets))
    positions = positions[np.lexsort([links.targets[positions], links.targets[positions] != url_index])]
    urls = links.starts.searchsorted(positions, "right") - 1
    urls = np.where(site.graph.has_node[links.originals[urls]], links.originals[urls], urls)
    sources = urls[np.sort(np.unique(urls, return_index=True)[1])]
    sources = sources[sources != url_index]
    is_utility = links.page_roles[sources] == PAGE_ROLES.index(PageRole.UTILITY)
    return list((sources if is_utility.all() else sources[~is_utility]).tolist())


def _find_merged_urls(site: EditedSite, url_index: int) -> np.ndarray:
    merged = np.flatnonzero((site.graph.links.originals == url_index) & site.graph.has_node)
    return np.asarray(merged[merged != url_index])


def describe_position(site: EditedSite, url_index: int) -> dict[str, Any]:
    """Return the parent of `url_index` with the reason for it, and the URLs that are merged into it."""
    structure, tree = site.structure, site.tree
    if url_index >= structure.url_count:
        return {"parent": None, "parent_reason": "", "merged": [], "count_merged": 0}
    merged = _find_merged_urls(site, url_index)
    listed = merged[np.argsort(structure.url_ranks[merged])][:_MAX_LISTED].tolist()
    # A group that the map omits, such as a directory with one page, is no parent to show.
    parent = int(tree.page_parents[url_index])
    reason = ParentReason(structure.reasons[url_index])
    explanation = EXPLANATIONS[reason] if parent == structure.parents[url_index] else "It was moved there on this map."
    if not tree.is_visible[parent] and parent >= structure.url_count and parent == structure.parents[url_index]:
        parent = parent_arrays.find_nearest_kept(tree.page_parents, tree.is_visible[: len(tree.page_parents)])[parent]
        explanation = EXPLANATIONS[ParentReason.TOP_LEVEL] if reason and parent == tree.root else explanation
    nodes = site.describe_nodes([int(parent), *listed])
    is_root = url_index == tree.root
    return {
        "parent": None if is_root else nodes[int(parent)],
        "parent_reason": "" if is_root else explanation,
        "merged": [
            nodes[index]
            | {"path": get_path_and_query(nodes[index]["url"]), "role": PAGE_ROLES[structure.roles[index]].value}
            for index in listed
        ],
        "count_merged": len(merged),
    }


def get_report_links(crawl: Crawl, url: Url, structure: Structure) -> list[tuple[str, str]]:
    """Return the label and URL of each report that has a row for `url`."""
    known = url.index < structure.url_count
    lists = {
        ("urls", "In All URLs"): True,
        ("broken", "In Broken links"): url.verdict == Verdict.BROKEN or (known and structure.broken_links[url.index]),
        ("matches", "In Keyword matches"): known and structure.matches[url.index],
        ("redirects", "In Redirects"): url.verdict == Verdict.REDIRECT,
        ("media", "In Media"): url.kind in MEDIA_RESOURCE_TYPES,
    }
    query = urlencode({"filter": url.url[:2000]})
    return [(label, f"{get_list_path(crawl, name)}?{query}") for (name, label), applies in lists.items() if applies]
