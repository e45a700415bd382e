from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.urls import reverse

from sentinel.accounts.principal import Principal
from sentinel.core.hookspecs import PANELS
from sentinel.core.navigation import CrawlLink, Panel
from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl
from sentinel.reports import hookspecs
from sentinel.reports.models import SavedExtractor, SegmentDefinition, SiteDefinition, TrafficImport
from sentinel.reports.registry import get_reports

_DEFINITION_PAGES: tuple[tuple[str, str, type[SiteDefinition]], ...] = (
    ("Segments", "segments", SegmentDefinition),
    ("Extraction", "extraction", SavedExtractor),
    ("Traffic", "traffic", TrafficImport),
)


def get_list_path(crawl: Crawl, name: str) -> str:
    return f"/crawls/{crawl.pk}/lists/{name}/"


def count_ignored_rows(crawl: Crawl) -> Counter[str]:
    """Return how much of each report's `count` is ignored, by report name."""
    return sum((Counter(get_counts(crawl)) for get_counts in hookspecs.get_ignored_counts), Counter())


@crawl_hooks.get_crawl_links.register
def get_crawl_links(principal: Principal, crawl: Crawl) -> Iterator[CrawlLink]:
    ignored_counts = count_ignored_rows(crawl)
    for report in get_reports().values():
        if report.group is not None and (principal.can_edit(crawl) or not report.is_private) and report.applies(crawl):
            count = report.count(crawl) if report.count else None
            if crawl.is_imported and count == 0:  # The file may lack what the list would hold.
                continue
            count = count and count - ignored_counts[report.name]
            yield CrawlLink(
                report.title, get_list_path(crawl, report.name), report.group, report.order, count, report.severity
            )
    if principal.can_edit(crawl):
        for order, (label, route, _) in enumerate(_DEFINITION_PAGES, 70):
            yield CrawlLink(label, reverse(route, args=[crawl.pk]), "Content", order)


def _get_site_context(principal: Principal, crawl: Crawl) -> dict[str, Any]:
    return {
        "definitions": [
            (label, route, list(model.objects.of(crawl).values_list("name", flat=True)))
            for label, route, model in _DEFINITION_PAGES
        ]
    }


PANELS.register(Panel("site", "reports/site_segments.html", _get_site_context, order=30))
