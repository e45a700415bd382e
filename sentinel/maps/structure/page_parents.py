"""Combines the evidence for each page's parent. Later rules override earlier ones."""

import numpy as np

from sentinel.crawls.store.graph import CodeArray, IndexArray, Mask
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.declarations import Declarations
from sentinel.maps.structure.directories import MAX_FLAT_SIBLINGS, DirectoryIndex
from sentinel.maps.structure.page_links import PageGraph
from sentinel.maps.structure.parent_heuristics import ParentHeuristics
from sentinel.maps.structure.reasons import ParentReason
from sentinel.maps.structure.taxonomy import Taxonomy


def find_page_parents(
    graph: PageGraph,
    directories: DirectoryIndex,
    directory_parents: IndexArray,
    declarations: Declarations,
    taxonomy: Taxonomy,
) -> tuple[IndexArray, CodeArray]:
    """Return each node's parent, including the groups that this adds, and each page's ParentReason."""
    size, root, pages = graph.size, graph.root, graph.pages
    is_taxonomy = taxonomy.is_category | taxonomy.is_cross_listing
    heuristics = ParentHeuristics(graph, taxonomy.is_cross_listing)
    url_parents = _skip_date_archives(directory_parents, graph, taxonomy)
    fallbacks = heuristics.assign_index_pages(url_parents, ~is_taxonomy & ~directories.is_namespaced)
    parents = fallbacks.copy()
    reasons = np.select(
        [parents[:size] == root, (parents != url_parents)[:size], directories.is_namespaced],
        [ParentReason.TOP_LEVEL, ParentReason.DIRECTORY_LISTING, ParentReason.NAMESPACE],
        ParentReason.DIRECTORY,
    ).astype(np.uint8)

    def apply_rule(reason: ParentReason, candidates: IndexArray, eligible: Mask) -> None:
        applies = pages & eligible & (candidates >= 0)
        parents[:size][applies], reasons[applies] = candidates[applies], reason

    has_trail = declarations.get_trail_mask()
    breadcrumbs = declarations.find_breadcrumb_parents(taxonomy.is_cross_listing)
    # Where other pages have longer trails, one that names only the start page declares a top-level page.
    is_top_level = has_trail & (breadcrumbs < 0) & (breadcrumbs >= 0).any()
    has_directory_page = (url_parents[:size] < size) & (url_parents[:size] != root)
    is_free = ~directories.is_namespaced

    apply_rule(ParentReason.LISTED, heuristics.infer_from_listings(fallbacks), is_free & ~is_taxonomy)
    mutual = heuristics.infer_from_mutual_links(fallbacks)
    is_subcategory = taxonomy.is_category & taxonomy.is_category[mutual] & ~has_directory_page
    apply_rule(ParentReason.MUTUAL_LINKS, mutual, is_free & ~is_top_level & (~is_taxonomy | is_subcategory))
    apply_rule(ParentReason.BREADCRUMBS, heuristics.infer_from_breadcrumbs(), is_free & ~has_trail)
    apply_rule(ParentReason.MENU, declarations.menu_parents, ~has_directory_page)
    is_url = np.arange(len(parents)) < size
    nearest_pages = parent_arrays.find_nearest_kept(url_parents, is_url)[url_parents][:size]
    # Top-level categories are sections of the site, so they need no group for their common directory.
    is_grouped_category = taxonomy.is_category & (parents[:size] >= size)
    apply_rule(ParentReason.DIRECTORY, nearest_pages, is_grouped_category)
    apply_rule(ParentReason.TOP_LEVEL, nearest_pages, is_grouped_category & (nearest_pages == root))
    is_misplaced = is_top_level & ~has_directory_page & (nearest_pages != root) & (reasons != ParentReason.LISTED)
    apply_rule(ParentReason.BREADCRUMBS, np.full(size, root, np.int32), is_misplaced)
    apply_rule(ParentReason.BREADCRUMBS, breadcrumbs, pages)

    # A category is more specific than a trail that ends at the blog index, or at an ancestor of the category.
    tree = parent_arrays.remove_cycles(parents, root, fallbacks, fallbacks, ranks=graph.url_ranks)
    categories = taxonomy.find_categories(tree, heuristics.is_sitewide)
    is_deep_trail = taxonomy.is_category[breadcrumbs] | (breadcrumbs[breadcrumbs] >= 0)
    keeps_trail = (breadcrumbs >= 0) & is_deep_trail & (tree[categories] != breadcrumbs)
    keeps_trail |= is_top_level & taxonomy.is_category
    apply_rule(ParentReason.CATEGORY, categories, ~keeps_trail)
    apply_rule(ParentReason.SUBPAGE, declarations.base_pages, pages)

    acyclic = parent_arrays.remove_cycles(parents, root, fallbacks, fallbacks, ranks=graph.url_ranks)
    was_cut = (acyclic != parents)[:size]
    reasons[was_cut] = np.where(acyclic[:size][was_cut] == root, ParentReason.TOP_LEVEL, ParentReason.DIRECTORY)
    grouped = directories.group_by_prefix(acyclic, _select_crowded_pages(graph, acyclic, fallbacks, reasons))
    reasons[grouped[:size] != acyclic[:size]] = ParentReason.NAME_PREFIX
    return grouped, reasons


def _skip_date_archives(parents: IndexArray, graph: PageGraph, taxonomy: Taxonomy) -> IndexArray:
    """Return `parents` with the posts of a monthly archive attached to the nearest page above the archives."""
    is_date = np.pad(taxonomy.is_date, (0, len(parents) - graph.size))
    is_monthly = is_date & (is_date[parents] | (parents >= graph.size))  # `/2024/` alone may be a section.
    if not is_monthly.any():
        return parents
    is_page = (np.arange(len(parents)) < graph.size) & ~is_date
    return np.where(is_monthly[parents] & is_page, parent_arrays.find_nearest_kept(parents, is_page)[parents], parents)


def _select_crowded_pages(
    graph: PageGraph, parents: IndexArray, fallbacks: IndexArray, reasons: CodeArray
) -> list[int]:
    """Return, in URL order, the leaves that only their directory puts among too many siblings."""
    size = graph.size
    child_counts = np.bincount(parents[:size][graph.pages], minlength=len(parents))
    is_crowded = graph.pages & (parents == fallbacks)[:size] & (child_counts[:size] == 0)
    is_crowded &= reasons != ParentReason.CATEGORY
    is_crowded &= np.bincount(parents[:size][is_crowded], minlength=len(parents))[parents[:size]] > MAX_FLAT_SIBLINGS
    is_crowded[graph.root] = False
    crowded = np.flatnonzero(is_crowded)
    return list(crowded[np.argsort(graph.url_ranks[crowded])].tolist())
