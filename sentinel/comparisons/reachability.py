"""Decide what the absence of a URL from one crawl proves, from the links that led to it in the other crawl."""

import re
from functools import cached_property

import numpy as np

from crawler.records import SkipReason, Verdict
from crawler.scope import Scope
from sentinel.comparisons.snapshot import CrawlSnapshot
from sentinel.crawls.history import get_absolute_url, get_relative_url, is_exhaustive
from sentinel.crawls.models import Page, make_url_id
from sentinel.crawls.store.graph import CAUSES, Mask

_INDEX_FILE = re.compile(r"(?<=/)(index|default)\.\w+$", re.IGNORECASE)
_INTERRUPTION_CAUSES = (SkipReason.LEVEL, SkipReason.LIMIT, SkipReason.GUARD, SkipReason.MAX_URLS, SkipReason.STOPPED)


class Reachability:
    """Each mask uses the URL indexes of `source`, and describes whether `target` could reach those URLs."""

    def __init__(self, source: CrawlSnapshot, target: CrawlSnapshot) -> None:
        self._source, self._target = source, target
        self.target_indexes = source.map_indexes_to(target)
        self.absent: Mask = self.target_indexes < 0

    @cached_property
    def unlinked(self) -> Mask:
        """Absent URLs that `target` would have found, within its own bounds, if the links of `source` existed there."""
        source, target = self._source, self._target
        if not self.absent.any():
            return self.absent
        requestable, readable = self._get_bounds()
        starts = self._reread.copy()
        listed = np.zeros(len(starts), bool)
        if (
            is_exhaustive(target.crawl)
            and target.graph.in_sitemap.any()
            and not target.crawl.resume_state.get("sitemap_problems")
        ):
            listed = readable & source.graph.in_sitemap & (source.graph.depths < 0)
        expanded = starts | source.find_reachable(starts | listed, readable) | listed
        return (source.get_link_targets(expanded) | listed) & requestable

    @cached_property
    def removed(self) -> Mask:
        """Unlinked URLs, except those behind a page that `target` failed to read. Configured bounds hide nothing."""
        if not (self._is_comparable and is_exhaustive(self._target.crawl)):
            return np.zeros(len(self.absent), bool)
        graph = self._target.graph
        interrupted = np.isin(graph.causes, [CAUSES.index(cause) for cause in _INTERRUPTION_CAUSES])
        failed = (interrupted | ~graph.has_verdict(Verdict.OK, Verdict.SKIPPED)) & ~self._target.get_known_links_mask()
        return self.unlinked & ~self._source.find_reachable(self._map_mask(failed), self.absent)

    @cached_property
    def unreferenced(self) -> Mask:
        """Unlinked URLs for which every referring page was either read by `target` or removed."""
        if not (self._is_comparable and self._target.crawl.coverage.is_complete):
            return np.zeros(len(self.absent), bool)
        return self.unlinked & ~self._source.get_link_targets(~self._reread & ~self.removed)

    @property
    def _is_comparable(self) -> bool:
        """A login and JavaScript both reveal links, so `target` needs whichever `source` had."""
        source, target = self._source.crawl, self._target.crawl
        return target.signed_in >= source.signed_in and target.public_options.render >= source.public_options.render

    @cached_property
    def _reread(self) -> Mask:
        """URLs whose current links `target` knows."""
        known = self._map_mask(self._target.get_known_links_mask())
        if len(known) and self.absent[self._source.graph.root] and self._has_same_start_page():
            known[self._source.graph.root] = True
        return known

    def _has_same_start_page(self) -> bool:
        """Whether the start page of `target` is the home page, or the start page of `source` under another URL."""
        source, target = self._source, self._target
        if not len(target.urls) or not target.get_known_links_mask()[target.graph.root]:
            return False
        source_names, target_names = _get_start_urls(source), _get_start_urls(target)
        if "/" in target_names or source_names & target_names:
            return True
        title = source.titles[source.graph.root]
        if not title or title != target.titles[target.graph.root]:
            return False
        is_unique = source.titles.count(title) == target.titles.count(title) == 1
        return is_unique or bool(source.pages.digests[source.graph.root] == target.pages.digests[target.graph.root])

    def _get_bounds(self) -> tuple[Mask, Mask]:
        """Return the absent URLs that the options of `target` allow it to request, and those it would also read."""
        crawl = self._target.crawl
        scope = Scope(crawl.url, crawl.public_options)
        requestable, readable = self.absent.copy(), self.absent.copy()
        for index in np.flatnonzero(self.absent).tolist():
            url = get_absolute_url(crawl, self._source.relative_urls[index])
            requestable[index] = not scope.find_exclude_pattern(url)
            readable[index] = requestable[index] and scope.should_parse(url)
        return requestable, readable

    def _map_mask(self, target_mask: Mask) -> Mask:
        """Reindex `target_mask` by the URL indexes of `source`. Absent URLs get False."""
        return np.append(target_mask, False)[self.target_indexes]


def _get_start_urls(snapshot: CrawlSnapshot) -> set[str]:
    """Return the start page's relative URL and canonical URL, without an index file name."""
    crawl, root = snapshot.crawl, snapshot.graph.root
    canonicals = (
        Page.objects.filter(pk=make_url_id(crawl.pk, root)).exclude(canonical="").values_list("canonical", flat=True)
    )
    return {_INDEX_FILE.sub("", get_relative_url(crawl, url)) for url in (snapshot.urls[root], *canonicals)}
