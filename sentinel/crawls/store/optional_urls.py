"""Decides which missing wiki pages are broken links. That depends on all their inlinks."""

import numpy as np

from crawler.missing_pages import MISSING_PAGE_REASON, OPTIONAL_PAGE_REASON
from crawler.records import LinkFlags, PageRole, SkipReason, Verdict
from sentinel.crawls.models import Crawl, Url, get_url_index
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import CAUSES, VERDICTS, LinkGraph, Mask, iter_link_chunks

VERDICT_COLUMNS = ("verdict", "cause", "reason")
_BROKEN = (Verdict.BROKEN, SkipReason.NONE, MISSING_PAGE_REASON)
_OPTIONAL = (Verdict.SKIPPED, SkipReason.OPTIONAL, OPTIONAL_PAGE_REASON)


def resolve_missing_pages(crawl: Crawl, graph: LinkGraph) -> list[bulk.Row]:
    """Update the verdicts of missing pages in `graph`, and return their ids with the values of VERDICT_COLUMNS.

    A missing page is broken if an author links to it, and optional if only tabs, tools and breadcrumbs do.
    """
    if not (graph.has_verdict(Verdict.BROKEN).any() or graph.has_cause(SkipReason.OPTIONAL).any()):
        return []
    urls = Url.objects.of(crawl).filter(reason__in=(MISSING_PAGE_REASON, OPTIONAL_PAGE_REASON))
    if not (stored := list(urls.values_list("pk", "reason"))):
        return []
    is_in_content, is_in_menu = _find_linked_urls(graph)
    rows: list[bulk.Row] = []
    for id, reason in stored:
        url_index = get_url_index(id)
        # A menu can be authored, but a page that the checker found optional is in the software's own footer.
        is_authored = is_in_content[url_index] or (is_in_menu[url_index] and reason == MISSING_PAGE_REASON)
        verdict, cause, new_reason = _BROKEN if is_authored or graph.in_sitemap[url_index] else _OPTIONAL
        graph.verdicts[url_index], graph.causes[url_index] = VERDICTS.index(verdict), CAUSES.index(cause)
        rows.append((id, str(verdict), str(cause), new_reason))
    return rows


def _find_linked_urls(graph: LinkGraph) -> tuple[Mask, Mask]:
    """Return masks of the final URLs of authored links: in content, and in menus other than breadcrumbs."""
    is_in_content, is_in_menu = np.zeros(len(graph), bool), np.zeros(len(graph), bool)
    is_page = graph.pages & ~graph.has_role(PageRole.UTILITY)
    for sources, targets, flags in iter_link_chunks(graph):
        is_authored = ~graph.generated[targets] & is_page[sources]
        is_content = flags & (LinkFlags.CONTENT | LinkFlags.EMBED | LinkFlags.REFRESH) != 0
        is_menu = flags & (LinkFlags.NAVIGATION | LinkFlags.BREADCRUMB) == LinkFlags.NAVIGATION
        is_in_content[graph.finals[targets[is_authored & is_content]]] = True
        is_in_menu[graph.finals[targets[is_authored & is_menu]]] = True
    return is_in_content, is_in_menu
