"""The complete tree of one view: the crawl's structure with moved, added, deleted and clustered nodes."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from crawler.records import PageRole, ResourceType
from sentinel.crawls.models import Url, get_url_index, make_url_id
from sentinel.crawls.store.graph import PAGE_ROLES, IndexArray, Mask
from sentinel.maps.edits.schema import ADDED_PAGE, CLUSTER, Edits
from sentinel.maps.layouts import MAX_LABELED_NODES
from sentinel.maps.layouts.sitemap import MAX_SPREAD_CHILDREN
from sentinel.maps.node_ids import NodeNames, get_url_rows
from sentinel.maps.stacks import STACK, iter_stacks
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.builder import BROKEN_LAYERS, Layer, Structure, hash_key
from sentinel.maps.structure.directories import MAX_FLAT_SIBLINGS
from sentinel.maps.structure.reasons import ParentReason
from sentinel.maps.view_state import LAYERS, ViewState

MAX_VISIBLE_NODES = 1500
PART = "part:"
_MAX_CHILDREN = 250  # children of one node, on a map that is partly collapsed
_MAX_SITEMAP_CHILDREN = 150
_DOMINANT_SHARE = 0.7  # A branch with this share of the site is not a section, but contains the sections.

_Rearrangement = tuple[str, str | None, str | None, bool]  # key, parent, cluster, deleted
_ParentFinder = Callable[[], IndexArray]
_SECONDARY_LAYERS = (Layer.SECONDARY, Layer.GENERATED_BROKEN, Layer.SAMPLED)


def get_tree(
    structure: Structure,
    edits: Edits,
    view: ViewState,
    find_parents: _ParentFinder | None = None,
    url_mask: bytes = b"",
) -> "MapTree":
    """Return the tree of `view`. `find_parents` replaces the parents of all URLs and added pages.

    `url_mask` has a boolean per URL, and hides those that are false.
    """
    structure_edits = tuple(
        (key, edit.parent, edit.cluster, bool(edit.deleted))
        for key, edit in sorted(edits.nodes.items())
        if edit.parent or edit.cluster or edit.deleted
    )
    layers = (Layer.GROUPS, *sorted(LAYERS[name][0] for name in view.show))
    if view.role == "pages":
        layers += (Layer.PAGES, Layer.BROKEN)
    requested = [int(id) for id in (view.node, *view.of) if id.isdecimal() and int(id) < structure.url_count]
    requested += _find_edited_secondary_urls(structure, edits) if view.role == "pages" else []
    # The sitemap draws only a part of Layer.BROKEN.
    whole_layers = set(layers) - {Layer.BROKEN} if view.view == "sitemap" else set(layers)
    forced_nodes = tuple(sorted({index for index in requested if structure.layers[index] not in whole_layers}))
    hierarchy = view.view if view.view in ("depth", "folders", "sitemap") else "structure"
    sort_keys = tuple((key, edit.order) for key, edit in sorted(edits.nodes.items()) if edit.order is not None)
    marked_edits = edits.nodes.items() if hierarchy == "sitemap" else ()
    marked_keys = frozenset(key for key, edit in marked_edits if edit.parent or edit.label or edit.note)
    return _get_cached_tree(
        structure,
        hierarchy,
        layers,
        view.role,
        forced_nodes,
        structure_edits,
        find_parents,
        sort_keys,
        marked_keys,
        url_mask,
    )


def _find_edited_secondary_urls(structure: Structure, edits: Edits) -> list[int]:
    """Return the URLs that `edits` name although their role hides them, so that no edit disappears from the map."""
    keys = {*edits.nodes, *(edit.parent for edit in edits.nodes.values() if edit.parent)}
    keys.update(key for link in edits.list_link_edits() for key in link[:2])
    if not keys:
        return []
    candidates = np.flatnonzero(np.isin(structure.layers, _SECONDARY_LAYERS))
    return list(candidates[np.isin(structure.hashes[candidates], [hash_key(key) for key in keys])].tolist())


class MapTree:
    """Arrays are indexed by node index, and include hidden nodes."""

    def __init__(
        self,
        structure: Structure,
        hierarchy: str,
        layers: tuple[int, ...],
        role_filter: str,
        forced_nodes: tuple[int, ...],
        structure_edits: tuple[_Rearrangement, ...],
        find_parents: _ParentFinder | None,
        sort_keys: tuple[tuple[str, float], ...],
        marked_keys: frozenset[str],  # of the nodes that stay out of stacks
        url_mask: bytes,
    ) -> None:
        self.structure, self.root, self.names = structure, structure.root, NodeNames(structure)
        view_parents = {"depth": structure.click_parents, "folders": structure.directory_parents}.get(hierarchy)
        self.parents: IndexArray = (structure.parents if view_parents is None else view_parents).copy()
        self.is_visible = np.isin(structure.layers, layers) | (role_filter == "all")
        if role_filter not in ("pages", "all"):
            self.is_visible |= structure.roles == PAGE_ROLES.index(PageRole(role_filter))
        self.is_visible[: len(url_mask)] &= np.frombuffer(url_mask, bool)
        if hierarchy == "sitemap" and role_filter == "pages" and Layer.ASSETS not in layers:
            self.is_visible[_find_broken_files(structure)] = False  # The badges of their pages count them.
        self.is_visible[list(forced_nodes)] = True
        self.layers = structure.layers
        self.deleted: list[int] = []
        self._apply_edits(structure_edits, applies_moves=view_parents is None)
        self._stable_count = len(self.parents)
        if find_parents:
            parents = find_parents()
            self.parents = np.pad(parents, (0, len(self.parents) - len(parents)), constant_values=self.root)
        self._hide_nodes(is_directory_view=hierarchy == "folders")
        if hierarchy == "sitemap" and self.is_visible.sum() > MAX_LABELED_NODES:
            self._stack_similar_nodes(marked_keys)
            self._split_wide_nodes(_MAX_SITEMAP_CHILDREN, _MAX_SITEMAP_CHILDREN)
        elif hierarchy != "depth":
            self._split_wide_nodes(MAX_VISIBLE_NODES, _MAX_CHILDREN)
        counted = self.is_visible & (self.layers != Layer.GROUPS)
        self.counts = parent_arrays.sum_subtrees(self.parents, counted)  # with the node itself
        self.broken_links = self.sum_subtrees(structure.broken_links)
        self.matches = self.sum_subtrees(structure.matches)
        descendants = np.flatnonzero(self.is_visible & (np.arange(len(self.parents)) != self.root)).astype(np.int32)
        self.child_counts = np.bincount(self.parents[descendants], minlength=len(self.parents))
        self._children = self._sort_children(descendants, dict(sort_keys), has_branches_first=hierarchy == "sitemap")
        self._starts = self.child_counts.cumsum() - self.child_counts

    def get_children(self, node: int) -> IndexArray:
        return self._children[self._starts[node] : self._starts[node] + self.child_counts[node]]

    def find_branches(self, heads: list[int]) -> Mask:
        """Return the mask of `heads` and all their descendants."""
        is_head = np.isin(np.arange(len(self.parents)), heads)
        is_boundary = is_head | (np.arange(len(self.parents)) == self.root)
        return np.asarray(is_head[parent_arrays.find_nearest_kept(self.parents, is_boundary)])

    def sum_subtrees(self, values: NDArray[np.generic]) -> NDArray[np.int64]:
        padded = np.pad(values, (0, len(self.parents) - len(values)))
        padded[self.deleted] = 0
        return parent_arrays.sum_subtrees(self.parents, padded) if padded.any() else padded.astype(np.int64)

    @cached_property
    def is_virtual(self) -> Mask:
        """Mask of the nodes that only divide a long list. They change with the list, so edits do not name them."""
        return np.arange(len(self.parents)) >= self._stable_count

    @cached_property
    def is_page(self) -> Mask:
        """Mask of the visible content pages, listings and added pages."""
        has_role = np.pad(self.structure.roles > 0, (0, len(self.parents) - len(self.structure.roles)))
        has_role[len(self.structure.roles) :] = True
        return np.asarray(self.is_visible & (self.layers == Layer.PAGES) & has_role)

    @cached_property
    def page_counts(self) -> NDArray[np.int64]:
        """The number of pages in each node's subtree, including the node."""
        return self.sum_subtrees(self.is_page)

    @cached_property
    def sections(self) -> tuple[list[int], IndexArray]:
        """The root node of each section, largest first, and each node's index in that list, or -1."""
        heads, total = self.get_children(self.root).tolist(), self.counts[self.root]
        while (large := [head for head in heads if self.counts[head] > _DOMINANT_SHARE * total]) and (
            (self.page_counts > self.is_page)[self.get_children(large[0])]
        ).sum() >= 2:
            heads.remove(large[0])
            heads += self.get_children(large[0]).tolist()
        branches = [head for head in heads if self.page_counts[head] > self.is_page[head]]
        if len(heads) <= 12 and total < 40:
            branches = [head for head in heads if self.page_counts[head]]
        branches.sort(key=lambda head: -self.counts[head])
        section_indexes = np.full(len(self.parents), -1, np.int32)
        section_indexes[branches] = np.arange(len(branches))
        return branches, section_indexes[
            parent_arrays.find_nearest_kept(
                self.parents, (section_indexes >= 0) | (np.arange(len(section_indexes)) == self.root)
            )
        ]

    def _apply_edits(self, structure_edits: tuple[_Rearrangement, ...], *, applies_moves: bool) -> None:
        added = [(key, "New page") for key, parent, *_ in structure_edits if parent and key.startswith(ADDED_PAGE)]
        self._add_nodes(added, [self.root] * len(added), Layer.PAGES)
        node_indexes = self.names.resolve_keys(key for edit in structure_edits for key in edit[:2] if key)
        before = self.parents.copy()
        deleted_keys = {key for key, *_, deleted in structure_edits if deleted}
        clusters: dict[str, list[int]] = {}
        for key, parent, cluster, _ in structure_edits:
            if (node_index := node_indexes.get(key, self.root)) == self.root:
                continue
            if parent in node_indexes and (applies_moves or key.startswith(ADDED_PAGE)):
                self.parents[node_index] = node_indexes[parent]
            if key in deleted_keys:
                self.deleted.append(node_index)
            elif applies_moves and cluster and cluster.startswith(CLUSTER) and cluster not in deleted_keys:
                clusters.setdefault(cluster, []).append(node_index)
        self.deleted += sorted(_find_merged_urls(self.structure, self.deleted).difference(self.deleted))
        self.parents = parent_arrays.remove_cycles(self.parents, self.root, before)
        self.page_parents = self.parents.copy()  # before clusters and hiding
        if clusters:
            levels = parent_arrays.compute_levels(self.parents)
            parent_indexes = [int(self.parents[min(members, key=levels.__getitem__)]) for members in clusters.values()]
            first = self._add_nodes([(key, "Cluster") for key in clusters], parent_indexes, Layer.GROUPS)
            for node_index, members in enumerate(clusters.values(), first):
                self.parents[members] = node_index
            self.parents = parent_arrays.remove_cycles(self.parents, self.root)

    def _hide_nodes(self, *, is_directory_view: bool) -> None:
        """Hide deleted nodes and redundant groups, and attach their children to the nearest visible ancestor.

        A group is redundant if it has one child or contains most of the site.
        """
        self.is_visible[self.deleted] = False
        self.is_visible[self.root] = True
        groups = self.layers == Layer.GROUPS
        counts = parent_arrays.sum_subtrees(self.parents, self.is_visible & ~groups)
        self.is_visible &= counts > 0
        self.parents = parent_arrays.find_nearest_kept(self.parents, self.is_visible)[self.parents]
        widths = np.bincount(self.parents[self.is_visible], minlength=len(groups))
        wraps_site = (
            (counts > _DOMINANT_SHARE * counts[self.root]) & (widths < MAX_FLAT_SIBLINGS) & (not is_directory_view)
        )
        is_redundant = groups & ((widths < 2) | wraps_site)
        is_redundant[len(self.structure.parents) :] = False  # clusters
        is_redundant[np.flatnonzero(self.structure.reasons == ParentReason.IMPORTED)] = False
        self.is_visible &= ~is_redundant
        self.parents = parent_arrays.find_nearest_kept(self.parents, self.is_visible)[self.parents]

    def _sort_children(self, nodes: IndexArray, sort_keys: dict[str, float], *, has_branches_first: bool) -> IndexArray:
        """Return `nodes` by parent. Siblings with a sort key come first, and the others in the order of discovery."""
        columns: list[np.ndarray] = [self.parents[nodes]]
        if sort_keys:
            orders = np.full(len(self.parents), np.inf)
            for key, node_index in self.names.resolve_keys(sort_keys).items():
                orders[node_index] = sort_keys[key]
            columns.append(orders[nodes])
        if has_branches_first:
            # The root's sections stand side by side, and its other children share a column.
            is_section = (self.child_counts[nodes] > 0) & ~self.is_virtual[nodes]
            is_under_wide_root = (self.parents[nodes] == self.root) & (
                self.child_counts[self.root] > MAX_SPREAD_CHILDREN
            )
            columns += [is_under_wide_root & ~is_section, np.isin(self.layers[nodes], BROKEN_LAYERS)]
        return nodes[np.lexsort(columns[::-1])]

    def _stack_similar_nodes(self, marked_keys: frozenset[str]) -> None:
        marked = list(self.names.resolve_keys(marked_keys).values())
        counts = parent_arrays.sum_subtrees(self.parents, self.is_visible)
        stacks = list(iter_stacks(self.structure, self.parents, self.layers, counts, self.is_visible, marked))
        parent_indexes = [int(self.parents[members[0]]) for _, members in stacks]
        # A URL's hash is the same in every crawl, so a stack keeps its position among its siblings.
        names = [
            self.structure.hashes[index] if index < self.structure.url_count else self.names.get_node_id(index)
            for index in parent_indexes
        ]
        nodes = [(f"{STACK}{name}:{kind}", "") for name, (kind, _) in zip(names, stacks, strict=True)]
        for node_index, (_, members) in enumerate(stacks, self._add_nodes(nodes, parent_indexes, Layer.GROUPS)):
            self.parents[members] = node_index

    def _split_wide_nodes(self, max_node_count: int, max_children: int) -> None:
        while self.is_visible.sum() > max_node_count:
            descendants = np.flatnonzero(self.is_visible & (np.arange(len(self.parents)) != self.root))
            widths = np.bincount(self.parents[descendants], minlength=len(self.parents))
            # Only leaves are moved into parts, unless there are too many branches as well.
            branches = np.bincount(self.parents[descendants[widths[descendants] > 0]], minlength=len(widths))
            parent_indexes = self.parents[descendants]
            descendants = descendants[
                (widths[parent_indexes] > max_children)
                & ((widths[descendants] == 0) | (branches[parent_indexes] > max_children / 2))
            ]
            if not len(descendants):
                return
            descendants = descendants[np.argsort(self.parents[descendants], kind="stable")]
            parts, members = [], []
            for siblings in np.split(
                descendants, np.flatnonzero(parent_arrays.mark_run_starts(self.parents[descendants]))[1:]
            ):
                parent_index = int(self.parents[siblings[0]])
                for first in range(0, len(siblings), 100):
                    members.append(siblings[first : first + 100])
                    key = f"{PART}{self.names.get_node_id(parent_index)}:{self.names.get_node_id(int(siblings[first]))}"
                    parts.append((key, f"Part {first // 100 + 1}"))
            start = self._add_nodes(
                parts, [int(self.parents[part_members[0]]) for part_members in members], Layer.GROUPS
            )
            for node_index, part_members in enumerate(members, start):
                self.parents[part_members] = node_index

    def _add_nodes(self, nodes: list[tuple[str, str]], parents: list[int], layer: int) -> int:
        """Append synthetic `nodes` under `parents`, and return the first new index."""
        first = len(self.names)
        for key, label in nodes:
            self.names.add_node(key, label)
        self.parents = np.append(self.parents, np.array(parents, np.int32))
        self.is_visible = np.append(self.is_visible, np.ones(len(nodes), bool))
        self.layers = np.append(self.layers, np.full(len(nodes), layer, np.uint8))
        return first


_get_cached_tree = lru_cache(maxsize=6)(MapTree)


def _find_broken_files(structure: Structure) -> list[int]:
    """Return the broken URLs that are not pages, such as an icon or a script."""
    rows = get_url_rows(structure.crawl_id, np.flatnonzero(structure.layers == Layer.BROKEN).tolist(), "kind")
    return [url_index for url_index, row in rows.items() if row["kind"] != ResourceType.PAGE]


def _find_merged_urls(structure: Structure, page_indexes: list[int]) -> set[int]:
    """Return the duplicates and later list pages of `page_indexes`, which are deleted with their page."""
    page_ids = {make_url_id(structure.crawl_id, index) for index in page_indexes if index < structure.url_count}
    if not page_ids or not (structure.layers == Layer.SECONDARY).any():
        return set()
    id_range = (make_url_id(structure.crawl_id, 0), make_url_id(structure.crawl_id, structure.url_count - 1))
    merged = Url.objects.filter(pk__range=id_range, original__isnull=False).values_list("pk", "original")
    return {get_url_index(url_id) for url_id, page_id in merged if page_id in page_ids}
