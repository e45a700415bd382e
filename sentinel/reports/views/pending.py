"""Slow derivations run in a worker while the page shows a progress indicator."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from sentinel.crawls.models import Crawl
from sentinel.reports.derived import DerivedTable, enqueue_derivation


def render_pending_page(
    request: HttpRequest, title: str, table: DerivedTable, crawl: Crawl, other: Crawl | None = None
) -> HttpResponse | None:
    """Return the progress page, or None if the rows of `table` are available."""
    running = any(source.is_active for source in (crawl, other) if source)
    if not running and table.is_available(crawl, other):
        return None
    job = None if running else enqueue_derivation(table, crawl, other)
    return render(request, "reports/pending.html", {"crawl": crawl, "title": title, "running": running, "job": job})
