"""Counts the URLs of each generated pattern by their result."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count

from crawler.records import PageRole, SkipReason, Verdict
from sentinel.crawls.models import Crawl, Url

_RESULT_LABELS: dict[str, str] = {
    PageRole.CONTENT: "content pages",
    PageRole.LISTING: "listings",
    PageRole.PAGINATION: "later pages of a list",
    PageRole.DUPLICATE: "duplicates",
    PageRole.UTILITY: "utility pages",
    PageRole.MACHINE: "feeds or other machine data",
    Verdict.REDIRECT: "redirects",
    Verdict.BROKEN: "broken",
    Verdict.UNSURE: "unsure",
}


def count_patterns(crawl: Crawl) -> list[dict[str, Any]]:
    """Return a row per pattern, largest first. `skipped` counts only the URLs that sampling left out."""
    groups = Url.objects.of(crawl).exclude(pattern="").values_list("pattern", "verdict", "cause", "role", "kind")
    totals: Counter[str] = Counter()
    skipped_counts: Counter[str] = Counter()
    results: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pattern, verdict, cause, role, kind, count in groups.annotate(count=Count("*")):
        totals[pattern] += count
        if cause == SkipReason.SAMPLED:
            skipped_counts[pattern] += count
        elif verdict not in (Verdict.SKIPPED, Verdict.PENDING):
            results[pattern][(role or kind) if verdict == Verdict.OK else verdict] += count
    return [
        {
            "pattern": pattern,
            "urls": totals[pattern],
            "requested": results[pattern].total(),
            "skipped": skipped_counts[pattern],
            "results": _describe_results(results[pattern]),
        }
        for pattern in sorted(totals, key=lambda pattern: (-skipped_counts[pattern], -totals[pattern], pattern))
        if results[pattern] or skipped_counts[pattern]
    ]


def _describe_results(counts: Counter[str]) -> str:
    """`counts` is keyed by role, verdict or resource type."""
    labels = [(_RESULT_LABELS.get(name, f"{name} files"), count) for name, count in counts.most_common()]
    return labels[0][0] if len(labels) == 1 else ", ".join(f"{label} ({count:,})" for label, count in labels)
