"""Applies a user's corrections to the roles that the evidence gives."""

import fnmatch
import re
from collections.abc import Iterator, Sequence

import numpy as np

from crawler.records import PageRole
from crawler.roles.variants import iter_original_urls
from sentinel.crawls.history import get_absolute_url, get_relative_urls
from sentinel.crawls.models import Crawl, Page, RoleOverride, Url
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import PAGE_ROLES, CodeArray, IndexArray, LinkGraph

MERGED_ROLES = (PageRole.DUPLICATE, PageRole.PAGINATION)


def iter_matching_urls(crawl: Crawl, overrides: Sequence[RoleOverride]) -> Iterator[tuple[int, str, str, RoleOverride]]:
    """Yield the index, URL and generated pattern of each internal URL that matches, with the override that applies.

    An exact URL precedes a generated pattern, and that precedes wildcards, of which the longest applies.
    """
    by_text = {override.pattern: override for override in overrides}
    wildcards = [
        (_compile_wildcards(text), by_text[text]) for text in sorted(by_text, key=len, reverse=True) if "*" in text
    ]
    for rows in bulk.scan_rows(Url, crawl, ("url", "internal", "pattern")):
        relative_urls = get_relative_urls(crawl, (row[1] for row in rows))
        for (url_index, url, is_internal, pattern), relative_url in zip(rows, relative_urls, strict=True):
            matches = (override for expression, override in wildcards if expression.match(relative_url))
            if is_internal and (override := by_text.get(relative_url) or by_text.get(pattern) or next(matches, None)):
                yield url_index, url, pattern, override


def apply_role_overrides(crawl: Crawl, graph: LinkGraph, roles: CodeArray, originals: IndexArray) -> None:
    """Mutate `roles` and `originals`, as `resolve_page_roles` returns them. The start page stays a page."""
    if not (overrides := list(RoleOverride.objects.of(crawl))):
        return
    merges = {}
    for url_index, url, _, override in iter_matching_urls(crawl, overrides):
        role = PageRole(override.role)
        if url_index < len(graph) and graph.pages[url_index] and (role.is_page or url_index != graph.root):
            if role in MERGED_ROLES:
                merges[url_index] = url, override
            else:
                roles[url_index], originals[url_index] = PAGE_ROLES.index(role), url_index
    if merges:
        _merge_urls(crawl, graph, merges, roles, originals)
    # A variant of a URL that is no longer a page shares that URL's role.
    orphaned = np.flatnonzero(~np.array([role.is_page for role in PAGE_ROLES])[roles[originals]])
    roles[orphaned], originals[orphaned] = roles[originals[orphaned]], orphaned


def _merge_urls(
    crawl: Crawl, graph: LinkGraph, merges: dict[int, tuple[str, RoleOverride]], roles: CodeArray, originals: IndexArray
) -> None:
    indexes = {url: index for rows in bulk.scan_rows(Url, crawl, ("url",)) for index, url in rows if index < len(graph)}
    canonicals = {row[0]: row[1] for rows in bulk.scan_rows(Page, crawl, ("canonical",)) for row in rows if row[1]}

    def find_page(url_index: int) -> int:
        while originals[url_index] != url_index:
            url_index = int(originals[url_index])
        return url_index

    for url_index, (url, override) in merges.items():
        if override.page:
            candidates = [get_absolute_url(crawl, override.page)]
        else:
            candidates = [canonicals.get(url_index, ""), *iter_original_urls(url)]
        finals = [int(graph.finals[indexes[candidate]]) for candidate in candidates if candidate in indexes]
        if override.page and finals == [url_index]:  # The pattern also matches the page that it merges into.
            roles[url_index] = roles[url_index] if originals[url_index] == url_index else roles[find_page(url_index)]
            originals[url_index] = url_index
            continue
        pages = (page for final in finals if graph.pages[final] and (page := find_page(final)) != url_index)
        roles[url_index] = PAGE_ROLES.index(PageRole(override.role))
        originals[url_index] = next(pages, originals[url_index])
    while (originals[originals] != originals).any():
        originals[:] = originals[originals]


def _compile_wildcards(pattern: str) -> re.Pattern[str]:
    """Only `*` is special. fnmatch's expressions do not backtrack exponentially."""
    return re.compile(fnmatch.translate(re.sub(r"([?[])", r"[\1]", pattern)))
