"""Precomputed counts for the overview, so that no view has to scan a crawl."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Count
from numpy.typing import NDArray

from crawler.records import Verdict
from sentinel.crawls.models import Crawl, PageDetection
from sentinel.crawls.models.urls import DISTINCT_ROLES
from sentinel.crawls.store.gaps import detect_gaps
from sentinel.crawls.store.graph import CAUSES, KINDS, PAGE_ROLES, VERDICTS, CodeArray, LinkGraph, Mask
from sentinel.crawls.store.link_metrics import LinkMetrics
from sentinel.crawls.store.patterns import count_patterns

_MAX_PATTERNS = 8


def build_summary(
    crawl: Crawl, graph: LinkGraph, listings: dict[str, dict[str, int]], metrics: LinkMetrics | None = None
) -> dict[str, Any]:
    detections = PageDetection.objects.filter(crawl=crawl, is_redundant=False).values("topic")
    detection_counts = detections.annotate(pages=Count("source", distinct=True), values=Count("value", distinct=True))
    patterns = count_patterns(crawl) if metrics and graph.generated.any() else []
    summary = {
        "platform": crawl.resume_state.get("platform", ""),
        "urls": len(graph),
        "links": len(graph.targets),
        "pages": int(graph.distinct_pages.sum()),
        "roles": {role: count for role, count in _count_codes(PAGE_ROLES, graph.page_roles).items() if role},
        "pattern_count": len(patterns),
        "patterns": patterns[:_MAX_PATTERNS],
        "outside": int((~graph.internal).sum()),
        "in_sitemap": int(graph.in_sitemap.sum()),
        "dead_in_sitemap": int((graph.in_sitemap & graph.has_verdict(Verdict.BROKEN)[graph.finals]).sum()),
        "orphans": _count_orphans(graph, metrics.inlinks) if metrics else 0,
        "verdicts": _count_codes(VERDICTS, graph.verdicts),
        "kinds": _count_codes(KINDS, graph.kinds),
        "causes": {cause: count for cause, count in _count_codes(CAUSES, graph.causes).items() if cause},
        "depths": _count_depths(graph, graph.distinct_pages),
        "listings": listings,
        "sightings": {row["topic"]: {"pages": row["pages"], "values": row["values"]} for row in detection_counts},
    }
    # `metrics` is set when the crawl halts. Before that, pages that are still queued would skew the counts.
    # Coverage is judged on all HTML that was read, whatever its role, so that a role correction cannot change it.
    html_counts = {"pages": int(graph.pages.sum()), "depths": _count_depths(graph, graph.pages)}
    return summary | {"gaps": detect_gaps(crawl, summary | html_counts) if metrics else {}}


def _count_depths(graph: LinkGraph, pages: Mask) -> list[int]:
    return list(np.bincount(graph.depths[pages & (graph.depths >= 0)]).tolist())


def _count_orphans(graph: LinkGraph, inlinks: NDArray[np.int64]) -> int:
    unlinked = graph.in_sitemap & graph.has_verdict(Verdict.OK) & (inlinks == 0)
    unlinked &= graph.has_role(*DISTINCT_ROLES)
    unlinked[graph.root : graph.root + 1] = False
    return int(unlinked.sum())


def _count_codes(names: Sequence[str], codes: CodeArray) -> dict[str, int]:
    return {str(name): count for name, count in zip(names, np.bincount(codes).tolist(), strict=False) if count}
