"""What a plan does to each page: its action, its planned URL and the redirect of its old one."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sentinel.crawls.store.graph import IndexArray, Mask
from sentinel.maps.edits.schema import GONE, UNEDITED, Edits, NodeEdit
from sentinel.maps.plans.paths import get_collision_key, list_spellings
from sentinel.maps.plans.planned_urls import PlannedUrls
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.builder import Layer, Structure
from sentinel.maps.tree import MapTree, get_tree
from sentinel.maps.view_state import ViewState


class Action(StrEnum):
    MOVE = "move"
    ADD = "add"
    DELETE = "delete"
    KEEP = "keep"


class PlannedPage(NamedTuple):
    node_index: int
    url: str  # empty for an added page
    new_url: str  # Of a deleted page, this is its redirect target, or empty for 410.
    action: Action

    @property
    def leaves_url(self) -> bool:
        return bool(self.url) and (self.action is Action.DELETE or self.url != self.new_url)


class SitePlan:
    def __init__(self, tree: MapTree, node_edits: tuple[tuple[str, NodeEdit], ...]) -> None:
        indexes, size = tree.names.resolve_keys(key for key, _ in node_edits), len(tree.page_parents)
        self.tree = tree
        self._edits = {indexes[key]: edit for key, edit in node_edits if indexes.get(key, size) < size}
        self.urls = PlannedUrls(tree, self._edits)
        self.is_page: Mask = tree.is_page[:size]  # without deleted pages
        self._deleted = [
            index
            for index in tree.deleted
            if index < tree.structure.url_count and tree.layers[index] == Layer.PAGES and tree.structure.roles[index]
        ]

    def get_edit(self, node_index: int) -> NodeEdit:
        return self._edits.get(node_index, UNEDITED)

    @cached_property
    def parents(self) -> IndexArray:
        """Each node's nearest ancestor that is a page of the planned site."""
        is_kept = self.is_page | (np.arange(len(self.is_page)) == self.tree.root)
        return parent_arrays.find_nearest_kept(self.tree.page_parents, is_kept)[self.tree.page_parents]

    @cached_property
    def changed_pages(self) -> dict[int, PlannedPage]:
        """The pages whose action is not `keep`, by node index."""
        deleted = {
            index: PlannedPage(index, url, self._redirects[index][1], Action.DELETE)
            for index, (url, _) in self.urls.get_urls(self._deleted).items()
        }
        return self._moved_and_added_pages | deleted

    @cached_property
    def page_indexes(self) -> IndexArray:
        """All pages, including deleted ones. The changed pages come first, by action and URL."""
        actions = list(Action)
        changed = sorted(self.changed_pages.values(), key=lambda page: (actions.index(page.action), page[1:3]))
        changed_indexes, is_kept = np.array([page.node_index for page in changed], np.int32), self.is_page.copy()
        is_kept[changed_indexes] = False
        return np.concatenate([changed_indexes, np.flatnonzero(is_kept).astype(np.int32)])

    def get_pages(self, node_indexes: Iterable[int]) -> list[PlannedPage]:
        return [
            self.changed_pages.get(index) or PlannedPage(index, url, new_url, Action.KEEP)
            for index, (url, new_url) in self.urls.get_urls(node_indexes).items()
        ]

    def get_redirect_page(self, deleted_index: int) -> int | None:
        """Return the page that a deleted page redirects to, or None for 410 or for a URL that is no page."""
        return self._redirects[deleted_index][0] if deleted_index in self._redirects else None

    def list_redirects(self) -> tuple[tuple[int, int], ...]:
        """Return each deleted page that has a redirect, with its target page, or -1 for a URL that is no page."""
        return tuple((index, -1 if page is None else page) for index, (page, url) in self._redirects.items() if url)

    @cached_property
    def pages_by_url(self) -> dict[str, list[int]]:
        """The remaining pages at each URL that the plan assigns, vacates or redirects to, by collision key."""
        references = (reference for index in self._deleted if (reference := self._get_reference(index)))
        urls = {
            *(url for page in self._moved_and_added_pages.values() for url in (page.url, page.new_url) if url),
            *(url for url, _ in self.urls.get_urls(self._deleted).values()),
            *map(self.urls.resolve_reference, references),
        }
        crawled = self.tree.names.resolve_keys(spelling for url in urls for spelling in list_spellings(url))
        indexes = {*self._moved_and_added_pages, *(index for index in crawled.values() if self.is_page[index])}
        pages: dict[str, list[int]] = {}
        for index, (_, new_url) in self.urls.get_urls(sorted(indexes)).items():
            pages.setdefault(get_collision_key(new_url), []).append(index)
        return pages

    def find_occupant(self, url: str) -> int | None:
        """Return the page of the planned site that has exactly `url`, which must be a URL that the plan names."""
        candidates = self.urls.get_urls(self.pages_by_url.get(get_collision_key(url), ()))
        return next((index for index, (_, new_url) in candidates.items() if new_url == url), None)

    @cached_property
    def _moved_and_added_pages(self) -> dict[int, PlannedPage]:
        urls = self.urls.get_urls(np.flatnonzero(self.urls.may_change & self.is_page).tolist())
        return {
            index: PlannedPage(index, url, new_url, Action.MOVE if url else Action.ADD)
            for index, (url, new_url) in urls.items()
            if url != new_url or self.urls.is_moved[index]
        }

    def _get_reference(self, deleted_index: int) -> str:
        """Return the path or URL that was typed as the redirect target of a deleted page."""
        edit = self.get_edit(deleted_index)
        reference = edit.redirect_to or edit.new_url or ""
        return reference if reference.startswith(("/", "http")) else ""

    @cached_property
    def _redirects(self) -> dict[int, tuple[int | None, str]]:
        """The target page and target URL of each deleted page. A chain through deleted pages is followed to its end."""
        first_hops = self._find_first_hops()
        redirects = {}
        for index in self._deleted:
            (target, url), visited = first_hops[index], {index}
            while target in first_hops and target not in visited:
                visited.add(target)
                target, url = first_hops[target]
            if target is not None and not self.is_page[target]:
                target, url = None, ""
            page_url = "" if target is None else self.urls.get_urls([target])[target][1]
            redirects[index] = target, page_url + "".join(url.partition("#")[1:]) if page_url else url
        return redirects

    def _find_first_hops(self) -> dict[int, tuple[int | None, str]]:
        """Return the node and URL that each deleted page names. A node's key follows that node wherever it moves."""
        urls = {
            index: self.urls.resolve_reference(reference) if (reference := self._get_reference(index)) else ""
            for index in self._deleted
        }
        keys = {index: key for index in self._deleted if (key := self.get_edit(index).redirect_to) and key != GONE}
        nodes = self.tree.names.resolve_keys([*keys.values(), *(url.partition("#")[0] for url in urls.values())])
        deleted = set(self.tree.deleted)
        nodes = {
            key: index
            for key, index in nodes.items()
            if index < len(self.is_page) and (self.is_page[index] or index in deleted)
        }
        hops: dict[int, tuple[int | None, str]] = {}
        for index, url in urls.items():
            page_url = url.partition("#")[0]
            occupants = self.pages_by_url.get(get_collision_key(page_url), []) if url else []
            candidates = (nodes.get(keys.get(index, "")), *occupants, nodes.get(page_url))
            target = next((candidate for candidate in candidates if candidate is not None), None)
            # A `new_url` from before the deletion is a target only if a page will be there.
            hops[index] = target, url if index in keys or target is not None else ""
        return hops


_get_cached_plan = lru_cache(maxsize=2)(SitePlan)


def get_site_plan(structure: Structure, edits: Edits) -> SitePlan:
    node_edits = tuple(item for item in edits.nodes.items() if item[1].affects_plan)
    return _get_cached_plan(get_tree(structure, edits, ViewState()), node_edits)
