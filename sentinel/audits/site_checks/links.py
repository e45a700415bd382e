"""The link graph: where links lead, and how pages are reached."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from crawler import limits
from crawler.login_pages import is_login_url
from crawler.records import LinkFlags, PageRole, ResourceType
from sentinel.audits.issues import Issue, Region, append_count
from sentinel.audits.site_checks.site import CLICKABLE, AuditedSite, list_indexes, register_site_check
from sentinel.audits.source_index import ROBOTS_TARGET
from sentinel.core.formatting import format_count
from sentinel.crawls.store.graph import IndexArray, Mask, iter_link_chunks, sort_distinct

_SHORTCUT = re.compile(r"\b(?:random|latest|current)\b", re.IGNORECASE)  # Its target is meant to change.
_LINK_REGIONS = (Region.NONE, Region.NAVIGATION, Region.FOOTER)


def find_link_issues(
    site: AuditedSite, target_mask: Mask, describe: Callable[[int], str], flags: int = CLICKABLE
) -> Iterator[Issue]:
    """Yield an issue for each page and region with links to `target_mask`."""
    for sources, targets, link_flags in site.find_links(target_mask, flags):
        region_indexes = (link_flags & LinkFlags.NAVIGATION != 0) * (1 + (link_flags & LinkFlags.FOOTER != 0))
        keys = len(_LINK_REGIONS) * sources.astype(np.int64) + region_indexes
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        columns = (sources[firsts], targets[firsts], region_indexes[firsts], counts)
        for source, target, region_index, count in np.stack(columns, axis=1).tolist():
            detail = append_count(describe(target), count, "link" if flags & CLICKABLE else "file")
            yield Issue(source, detail, _LINK_REGIONS[region_index], target=site.get_key(target))


@register_site_check("redirect-chain")
def check_redirect_chains(site: AuditedSite) -> Iterator[Issue]:
    finals, hops, _ = site.graph.chains

    def describe(target: int) -> str:
        if hops[target] > limits.REDIRECTS:
            return f"{site.format_url(target)} redirects without end."
        return f"{site.format_url(target)} redirects {hops[target]} times, to {site.format_url(int(finals[target]))}"

    return find_link_issues(site, hops > 1, describe, CLICKABLE | LinkFlags.EMBED)


@register_site_check("temporary-redirect")
def check_redirect_statuses(site: AuditedSite) -> Iterator[Issue]:
    graph = site.graph
    # A redirect to a login form or through a generated control is rightly temporary.
    is_move = graph.internal & ~graph.generated & graph.distinct_pages[graph.finals]
    is_temporary = site.is_redirect & np.isin(site.statuses, (302, 307)) & is_move
    for index in list_indexes(is_temporary):
        is_temporary[index] = not is_login_url(site.urls[graph.finals[index]]) and not _SHORTCUT.search(
            site.urls[index]
        )
    return find_link_issues(
        site, is_temporary, lambda target: f"{site.format_url(target)} responds with {site.statuses[target]}."
    )


@register_site_check("link-to-non-canonical")
def check_links_to_copies(site: AuditedSite) -> Iterator[Issue]:
    is_copy = np.zeros(len(site.graph), bool)
    is_copy[list(site.canonicals)] = True
    is_copy &= site.documents & ~site.graph.generated & ~site.graph.has_role(PageRole.UTILITY, PageRole.PAGINATION)
    return find_link_issues(
        site,
        is_copy,
        lambda target: f"The canonical of {site.format_url(target)} is {site.format_url(site.canonicals[target])}",
    )


@register_site_check("link-to-noindex")
def check_links_to_noindex(site: AuditedSite) -> Iterator[Issue]:
    return find_link_issues(
        site, site.is_excluded & site.pages, lambda target: f"{site.format_url(target)} says noindex."
    )


@register_site_check("insecure-link")
def check_link_schemes(site: AuditedSite) -> Iterator[Issue]:
    issues = find_link_issues(site, site.graph.internal & ~site.graph.secure, site.urls.__getitem__)
    return (issue for issue in issues if site.graph.secure[issue.url_index])


@register_site_check("too-many-links")
def check_link_counts(site: AuditedSite) -> Iterator[Issue]:
    counts = np.diff(site.graph.starts)
    indexes = list_indexes(counts > site.thresholds["too-many-links"])
    return (Issue(index, f"It refers to {counts[index]:,} URLs.") for index in indexes)


def _iter_page_links(site: AuditedSite) -> Iterator[tuple[IndexArray, IndexArray]]:
    """Yield in chunks the links between different pages. A copy or later page counts as the page that it belongs to."""
    graph = site.graph
    owners = graph.originals[graph.finals]
    is_page = graph.internal & graph.has_kind(ResourceType.PAGE) & ~site.is_broken
    for sources, targets, flags in iter_link_chunks(graph):
        sources, targets = graph.originals[sources], owners[targets]
        selected = (flags & (CLICKABLE | LinkFlags.EMBED) != 0) & is_page[targets] & (sources != targets)
        yield sources[selected], targets[selected]


def _count_inlinks(site: AuditedSite) -> IndexArray:
    counts = np.zeros(len(site.graph), np.int32)
    for sources, targets in _iter_page_links(site):
        pairs = sort_distinct((targets.astype(np.int64) << 32 | sources)[site.pages[sources]])
        counts += np.bincount(pairs >> 32, minlength=len(counts)).astype(np.int32)
    return counts


@register_site_check("dead-end")
def check_outlinks(site: AuditedSite) -> Iterator[Issue]:
    is_dead_end = site.pages & site.graph.was_read & ~site.is_app_shell & (site.pages.sum() > 1)
    for sources, _ in _iter_page_links(site):
        is_dead_end[sources] = False
    return (Issue(index, "It links to no other page of the site.") for index in list_indexes(is_dead_end))


@register_site_check("single-inlink")
def check_inlink_counts(site: AuditedSite) -> Iterator[Issue]:
    # On a small site, one link from the start page is enough.
    if site.pages.sum() >= site.thresholds["single-inlink"]:
        for index in list_indexes((_count_inlinks(site) == 1) & (site.graph.depths > 1)):
            yield Issue(index, "One page links to it.")


@register_site_check("noindex-well-linked")
def check_noindex_inlinks(site: AuditedSite) -> Iterator[Issue]:
    if site.is_excluded[site.pages].any():
        counts = _count_inlinks(site)
        for index in list_indexes(site.is_excluded & (counts >= site.thresholds["noindex-well-linked"])):
            yield Issue(index, f"{format_count(int(counts[index]), 'page')} link to it.", target=ROBOTS_TARGET)


@register_site_check("deep-page")
def check_click_depths(site: AuditedSite) -> Iterator[Issue]:
    for index in list_indexes(site.graph.depths > site.thresholds["deep-page"]):
        yield Issue(index, f"It is {format_count(int(site.graph.depths[index]), 'click')} from the start page.")


@register_site_check("orphan-page")
def check_reachability(site: AuditedSite) -> Iterator[Issue]:
    is_reached = np.zeros(len(site.graph), bool)
    is_reached[site.graph.originals[site.graph.depths >= 0]] = True
    return (Issue(index, "No links lead here from the start page.") for index in list_indexes(~is_reached))
