"""The URLs whose appearance, absence or text is no change to a site's pages. They are reported only if broken."""

import numpy as np
from numpy.typing import NDArray

from crawler.records import PageRole, SkipReason
from sentinel.comparisons.snapshot import CrawlSnapshot
from sentinel.crawls.models.urls import DISTINCT_ROLES
from sentinel.crawls.store.graph import LinkGraph, Mask


def find_secondary_urls(graph: LinkGraph) -> Mask:
    """Return a mask of the duplicate, pagination, utility and machine URLs, and of generated redirects and files."""
    return ~graph.has_role(*DISTINCT_ROLES) | (graph.generated & ~graph.distinct_pages)


def find_dispensable_urls(old: CrawlSnapshot, new: CrawlSnapshot, new_indexes: NDArray[np.int64]) -> Mask:
    """Return a mask of the URLs of `old` that `new` need not have requested. `new_indexes` is -1 for an absent one."""
    graph = old.graph
    is_dispensable = find_secondary_urls(graph)
    if old.crawl.site != new.crawl.site:  # After a move, a feed or a second URL that authors linked needs a redirect.
        is_dispensable &= graph.generated | graph.has_role(PageRole.UTILITY)
    is_sampled = np.append(new.graph.has_cause(SkipReason.SAMPLED), False)[new_indexes]
    if is_sampled.any():
        starts = graph.in_sitemap.copy()
        starts[[0, graph.root]] = True
        is_behind_sample = ~old.find_reachable(starts & ~is_sampled, ~is_sampled) & (new_indexes < 0)
        is_dispensable |= is_sampled | is_behind_sample
    return is_dispensable
