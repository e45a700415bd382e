from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sentinel.crawls.history import is_exhaustive
from sentinel.crawls.models import Crawl, Listing, State
from sentinel.crawls.permissions import can_edit_crawl, get_principal, get_readable_crawl
from sentinel.crawls.rates import find_rate_offer
from sentinel.reports import hookspecs, overview
from sentinel.reports.lists.link_issues import BROKEN
from sentinel.reports.lists.listed_links import get_listed_urls
from sentinel.reports.lists.patterns import PATTERNS
from sentinel.reports.lists.urls import count_actions
from sentinel.reports.lists.utils import make_summary_getter
from sentinel.reports.query_params import Selection
from sentinel.reports.tables import Table
from sentinel.reports.traffic.weights import find_traffic
from sentinel.reports.views.list_overview import render_list_overview

_MAX_TOP_BROKEN = 5


@require_safe
def show_overview(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl = get_readable_crawl(get_principal(request), crawl_id)
    context: dict[str, Any] = {"crawl": crawl, "can_edit": can_edit_crawl(get_principal(request), crawl)}
    if crawl.state == State.FAILED:
        return render(request, "reports/failed.html", context)
    if crawl.is_list_crawl and crawl.has_ended:
        return render_list_overview(request, crawl, context)
    if crawl.is_imported:
        context["checks"] = [check for check in overview.get_checks(crawl) if check["count"] and not crawl.is_drawing]
        return render(request, "reports/import_overview.html", context)
    checks = overview.get_checks(crawl)
    context |= {"checks": checks, "charts": overview.build_charts(crawl), "options": overview.describe_options(crawl)}
    if not crawl.has_ended:
        context |= {
            "progress": (progress := overview.get_progress(crawl)),
            "rate_offer": context["can_edit"] and find_rate_offer(crawl, progress["seconds_left"]),
            "findings": overview.get_latest_findings(crawl),
            "pages": overview.get_latest_pages(crawl),
        }
        return render(request, "reports/live.html", context)
    broken_count = make_summary_getter("listings", Listing.BROKEN, "urls")(crawl)
    ignored_ids = (
        {id for get_ignored_ids in hookspecs.get_ignored_url_ids for id in get_ignored_ids(crawl)}
        if broken_count
        else set()
    )
    context |= {
        "ignored": len(ignored_ids),
        "unfixed_count": broken_count - len(ignored_ids),
        "table": _build_top_broken_table(request, crawl, ignored_ids),
    }
    if patterns := crawl.summary.get("patterns"):
        context["pattern_table"] = Table(request, replace(PATTERNS, rows=lambda _: patterns), crawl, Selection())
    context["action_count"] = count_actions(crawl)
    context["found_checks"] = [
        check | {"count": count} for check in checks if (count := (check["count"] or 0) - check["ignored_count"])
    ]
    context["empty_checks"] = [check for check in checks if not check["count"]]
    context["is_bounded"] = any(crawl.options.get(name) for name in ("include", "exclude")) or (
        crawl.options.get("scope") == "folder" or not is_exhaustive(crawl)
    )
    context["warnings"] = [check for check in checks if check["tone"] and check["count"]]
    return render(request, "reports/overview.html", context)


def _build_top_broken_table(request: HttpRequest, crawl: Crawl, ignored_ids: set[int]) -> Table:
    assert BROKEN.grouped
    broken_urls = get_listed_urls(Listing.BROKEN, crawl, find_traffic(crawl, wait=False))
    candidates = broken_urls.values_list("pk", "url_id")[: _MAX_TOP_BROKEN + len(ignored_ids)]
    top_urls = broken_urls.filter(pk__in=[pk for pk, url in candidates if url not in ignored_ids][:_MAX_TOP_BROKEN])
    # A different report name excludes the other apps' extensions.
    return Table(
        request, replace(BROKEN.grouped, name="top-broken", rows=lambda _: top_urls, total=None), crawl, Selection()
    )
