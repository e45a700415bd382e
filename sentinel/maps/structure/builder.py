"""Builds a crawl's structure of pages, groups and other URLs."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from crawler.records import DetectionType, LinkFlags, PageRole, ResourceType, SkipReason, Verdict
from sentinel.crawls.models import Crawl, PageDetection, Url, get_url_index, make_url_id
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import CodeArray, IndexArray, LinkGraph, Mask, iter_link_chunks, sort_distinct
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.declarations import Declarations
from sentinel.maps.structure.directories import DirectoryIndex
from sentinel.maps.structure.imported import apply_imported_tree
from sentinel.maps.structure.page_links import PageGraph
from sentinel.maps.structure.page_parents import find_page_parents
from sentinel.maps.structure.reasons import ParentReason
from sentinel.maps.structure.shortest_paths import find_click_parents
from sentinel.maps.structure.taxonomy import Taxonomy
from sentinel.maps.structure.titles import Boilerplate, find_boilerplate

_SAMPLED_TITLES = 600
_SECONDARY_ROLES = (PageRole.PAGINATION, PageRole.DUPLICATE, PageRole.UTILITY, PageRole.MACHINE)


class Layer:
    """The display category of a node."""

    PAGES, BROKEN, GROUPS, ASSETS, EXTERNAL, REDIRECTS, UNVISITED = range(7)
    SECONDARY = 7  # a merged, utility or machine URL
    GENERATED_BROKEN, SAMPLED = 8, 9


BROKEN_LAYERS = (Layer.BROKEN, Layer.GENERATED_BROKEN)


@dataclass(eq=False)
class Structure:
    """Arrays have an entry per URL, and then one per group."""

    crawl_id: int
    root: int
    url_count: int
    groups: list[tuple[str, str]]  # key and label
    boilerplate: Boilerplate
    parents: IndexArray
    directory_parents: IndexArray
    click_parents: IndexArray
    layers: CodeArray
    roles: CodeArray  # indexes into PAGE_ROLES
    reasons: CodeArray  # ParentReason
    broken_links: IndexArray  # on the page
    matches: Mask  # has the keyword
    hashes: NDArray[np.uint32]  # of the URLs, without groups
    url_ranks: IndexArray  # positions in sorted order, without groups


def hash_key(key: str) -> int:
    return crc32(key.encode())


def build_structure(crawl: Crawl, graph: LinkGraph) -> Structure:
    url_count, urls, titles = len(graph), [], []
    step = url_count // _SAMPLED_TITLES + 1
    for rows in bulk.scan_rows(Url, crawl, ("url", "title", "role")):
        urls += [row[1] for row in rows]
        titles += [row[2] for row in rows[::step] if row[3] not in _SECONDARY_ROLES]
    del urls[url_count:]  # A running crawl may have stored more URLs since the graph was loaded.

    start_title = Url.objects.filter(pk=make_url_id(crawl.pk, graph.root)).values_list("title", flat=True).first() or ""
    url_ranks = _rank_urls(urls)
    clicks = find_click_parents(graph, url_ranks)
    is_page = graph.pages & ~graph.has_role(*_SECONDARY_ROLES)
    is_page[graph.root] = True
    by_rank = np.argsort(url_ranks)
    directories = DirectoryIndex(urls, by_rank[is_page[by_rank]].tolist(), graph.root)
    page_graph = PageGraph(graph, is_page, directories.originals[graph.originals], url_ranks)
    # A merged URL is under its page. Any other URL that is not a page is under the page that links to it.
    originals, is_merged = page_graph.originals, page_graph.originals != np.arange(url_count)
    directory_parents = directories.parents.copy()
    directory_parents[:url_count] = np.select(
        [is_merged, is_page], [originals, directory_parents[:url_count]], originals[clicks]
    )
    directory_parents = parent_arrays.remove_cycles(directory_parents, graph.root, ranks=url_ranks)

    declarations = Declarations(crawl, page_graph, urls)
    page_graph.has_history_trail = declarations.has_history_trail
    taxonomy = Taxonomy(page_graph, urls, declarations, graph.has_role(PageRole.LISTING))
    parents, reasons = find_page_parents(page_graph, directories, directory_parents, declarations, taxonomy)
    reasons[~is_page], reasons[is_merged] = ParentReason.LINKED, ParentReason.MERGED

    def pad_values(values: NDArray[np.generic], fill_value: int) -> np.ndarray:
        return np.pad(values, (0, len(parents) - len(values)), constant_values=fill_value)

    matched = PageDetection.objects.filter(crawl=crawl, topic=DetectionType.MATCH).values_list("source", flat=True)
    matches = np.zeros(url_count, bool)
    matches[[url_index for id in matched if (url_index := get_url_index(id)) < url_count]] = True
    structure = Structure(
        crawl_id=crawl.pk,
        root=graph.root,
        url_count=url_count,
        groups=[(group.key, group.label) for group in directories.groups],
        boilerplate=find_boilerplate(titles, start_title),
        parents=parents,
        directory_parents=pad_values(directory_parents, graph.root),
        click_parents=pad_values(clicks, graph.root),
        layers=pad_values(_classify_layers(graph), Layer.GROUPS),
        roles=pad_values(graph.page_roles, 0),
        reasons=pad_values(reasons, ParentReason.UNKNOWN),
        broken_links=pad_values(count_broken_links(graph), 0),
        matches=pad_values(matches, False),
        hashes=np.fromiter(map(hash_key, urls), np.uint32),
        url_ranks=url_ranks,
    )
    return apply_imported_tree(structure, Layer.GROUPS) if crawl.is_drawing else structure


def _rank_urls(urls: list[str]) -> IndexArray:
    """Return each URL's position in sorted order. Ties are broken by it, as URL indexes differ between crawls."""
    ranks = np.empty(len(urls), np.int32)
    ranks[sorted(range(len(urls)), key=urls.__getitem__)] = np.arange(len(urls))
    return ranks


def _classify_layers(graph: LinkGraph) -> CodeArray:
    rules = {
        Layer.GENERATED_BROKEN: graph.has_verdict(Verdict.BROKEN) & graph.generated,
        Layer.BROKEN: graph.has_verdict(Verdict.BROKEN),
        Layer.EXTERNAL: ~graph.internal,
        Layer.REDIRECTS: graph.has_verdict(Verdict.REDIRECT),
        Layer.ASSETS: ~graph.has_kind(ResourceType.PAGE),
        Layer.UNVISITED: graph.has_verdict(Verdict.SKIPPED, Verdict.PENDING) & ~graph.pages,
        Layer.SECONDARY: graph.has_role(*_SECONDARY_ROLES) | graph.generated & graph.has_verdict(Verdict.UNSURE),
    }
    layers = np.select(list(rules.values()), list(rules), Layer.PAGES).astype(np.uint8)
    layers[graph.has_cause(SkipReason.UNLINKED)] = Layer.UNVISITED
    layers[graph.has_cause(SkipReason.SAMPLED)] = Layer.SAMPLED
    return layers


def count_broken_links(graph: LinkGraph) -> IndexArray:
    """Return each URL's number of broken authored links. Those of a merged URL count once, for its page."""
    is_broken = graph.has_verdict(Verdict.BROKEN)[graph.finals] & ~graph.generated
    keys = [np.zeros(0, np.int64)]
    for sources, targets, roles in iter_link_chunks(graph) if is_broken.any() else ():
        kept = is_broken[targets] & (roles & LinkFlags.REDIRECT == 0)
        keys.append(graph.originals[sources[kept]].astype(np.int64) << 32 | targets[kept])
    return np.bincount(sort_distinct(np.concatenate(keys)) >> 32, minlength=len(graph)).astype(np.int32)
