"""The rows of a plan's reports. They are computed a batch at a time, as a table shows few of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from crawler.records import LinkFlags
from sentinel.crawls.history import get_relative_url
from sentinel.crawls.models import Crawl, make_url_id
from sentinel.crawls.store.links import load_link_details
from sentinel.maps.edited_site import EditedSite, load_edited_site
from sentinel.maps.plans.problems import find_problems
from sentinel.maps.plans.relative_links import find_displaced_links
from sentinel.maps.plans.site_plan import Action, PlannedPage, SitePlan, get_site_plan
from sentinel.maps.plans.url_changes import UrlChange, list_url_changes
from sentinel.reports.definition import Row

_BATCH_SIZE = 2000
_UPDATE, _ADD, _UNLINK = range(3)


class BatchedRows:
    def __init__(self, items: Sequence[Any] | np.ndarray, build_rows: Callable[[Any], list[Row]]) -> None:
        self._items, self._build_rows = items, build_rows

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), _BATCH_SIZE):
            yield from self.get_slice(start, start + _BATCH_SIZE)[0]

    def get_slice(self, start: int, end: int) -> tuple[list[Row], int]:
        return self._build_rows(self._items[start:end]), len(self)


def list_page_rows(crawl: Crawl) -> BatchedRows | list[Row]:
    if (site := load_edited_site(crawl, wait=crawl.has_ended)) is None:
        return []
    plan = get_site_plan(site.structure, site.edits)
    problems = find_problems(plan)
    indexes = plan.page_indexes[np.argsort(~np.isin(plan.page_indexes, list(problems)), kind="stable")]
    return BatchedRows(indexes, lambda batch: build_page_rows(site, batch.tolist()))


def build_page_rows(site: EditedSite, node_indexes: list[int]) -> list[Row]:
    plan = get_site_plan(site.structure, site.edits)
    nodes, problems = site.describe_nodes(node_indexes), find_problems(plan)
    parent_urls = plan.urls.get_urls(set(plan.parents[node_indexes].tolist()))
    rows = []
    for page in plan.get_pages(node_indexes):
        index, problem = page.node_index, problems.get(page.node_index)
        has_parent = page.action is not Action.DELETE and index != plan.tree.root
        is_redirected = page.leaves_url and plan.find_occupant(page.url) is None
        rows.append(
            {
                "url": page.url or None,
                "new_url": page.new_url or None,
                "action": page.action.value,
                "title": nodes[index]["label"],
                "status": _get_page_status(plan, page),
                "parent": parent_urls[int(plan.parents[index])][1] if has_parent else None,
                "redirect_status": (301 if page.new_url else 410) if is_redirected else None,
                "problem": problem.message if problem else "",
                "note": site.edits.get_node_edit(nodes[index]["key"]).note or "",
                "new_path": get_relative_url(site.crawl, page.new_url),
                "is_collision": bool(problem and problem.is_collision),
                "is_custom_url": bool(plan.get_edit(index).new_url),
                "is_root": index == plan.tree.root,
                "key": nodes[index]["key"],
                "node_id": nodes[index]["id"],
                "page_id": make_url_id(site.crawl.pk, index) if page.url else None,
            }
        )
    return rows


def _get_page_status(plan: SitePlan, page: PlannedPage) -> str | None:
    status = plan.get_edit(page.node_index).status
    if page.action is Action.DELETE:
        return "merge" if page.new_url or status == "merge" else "remove"
    return status if status in ("keep", "rewrite") else None


def list_link_rows(crawl: Crawl) -> BatchedRows | list[Row]:
    if (site := load_edited_site(crawl, wait=crawl.has_ended)) is None:
        return []
    changes = list_url_changes(site)
    displaced_urls = find_displaced_links(crawl, get_site_plan(site.structure, site.edits), site.graph.unedited)
    updates = _list_link_updates(site, changes, list(displaced_urls))
    return BatchedRows(updates, partial(_build_link_rows, site, changes, displaced_urls))


def _list_link_updates(site: EditedSite, changes: dict[int, UrlChange], displaced_positions: list[int]) -> np.ndarray:
    """Return a row per link: the type of its change, its source, its target and its position in the crawl's links."""
    updates = [np.array([(_ADD, *link, -1) for link in site.graph.requested_links], np.int64).reshape(-1, 4)]
    if changes or site.graph.changes.removed_links:
        graph, is_page = site.graph.unedited.links, get_site_plan(site.structure, site.edits).is_page
        is_changed = np.zeros(len(graph), bool)
        is_changed[list(changes)] = True
        is_listed = is_changed[graph.targets] | site.graph.is_unlinked
        is_listed[displaced_positions] = True
        positions = np.flatnonzero(is_listed)
        sources, targets = graph.starts.searchsorted(positions, "right") - 1, graph.targets[positions]
        change_types = np.where(site.graph.is_unlinked[positions], _UNLINK, _UPDATE)
        links = np.column_stack([change_types, sources, targets, positions])[is_page[sources]]
        updates.append(links[np.argsort(graph.roles[links[:, 3]] & LinkFlags.CONTENT == 0, kind="stable")])
    return np.concatenate(updates)


def _build_link_rows(
    site: EditedSite, changes: dict[int, UrlChange], displaced_urls: dict[int, str], batch: np.ndarray
) -> list[Row]:
    links, plan = batch.tolist(), get_site_plan(site.structure, site.edits)
    indexes = {index for link in links for index in link[1:3]}
    urls, nodes = plan.urls.get_urls(indexes), site.describe_nodes(indexes)
    details = load_link_details(site.crawl, {link[1] for link in links if link[0] != _ADD})
    rows = []
    for change_type, source, target, position in links:
        is_displaced = change_type == _UPDATE and target not in changes
        if change_type == _ADD:
            edit = site.edits.links.get(nodes[source]["key"], {}).get(nodes[target]["key"])
            new_url, text, is_navigation = urls[target][1], (edit and edit.text) or nodes[target]["label"], False
        else:
            graph = site.graph.unedited.links
            new_url = urls[target][0] if is_displaced else changes[target].new_url if change_type == _UPDATE else ""
            text = details[source].texts[position - graph.starts[source]] if source in details else ""
            is_navigation = graph.roles[position] & (LinkFlags.NAVIGATION | LinkFlags.CONTENT) == LinkFlags.NAVIGATION
        rows.append(
            {
                "source": urls[source][0] or urls[source][1],
                "new_source": urls[source][1],
                "change": "add" if change_type == _ADD else "update" if new_url else "remove",
                "url": None if change_type == _ADD else urls[target][0],
                "new_url": new_url or None,
                "text": text,
                "region": "navigation" if is_navigation else "content",
                "note": f"It is relative, and would lead to {displaced_urls[position]}" if is_displaced else "",
                "page_id": make_url_id(site.crawl.pk, source) if urls[source][0] else None,
            }
        )
    return rows
