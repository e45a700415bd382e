from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sentinel.crawls.permissions import get_principal, get_readable_crawl
from sentinel.privacy.crawls.stats import build_chart_point, build_crawl_points, get_privacy_stats
from sentinel.privacy.entities import CATEGORIES, TRACKING
from sentinel.privacy.models import ThirdParty

_TOP_PARTY_COUNT = 11


@require_safe
def show_summary(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl = get_readable_crawl(get_principal(request), crawl_id)
    if (stats := get_privacy_stats(crawl)) is None:
        return render(request, "privacy/crawl.html", {"crawl": crawl})
    top = [
        build_chart_point(
            f"{party.service or party.domain} · {CATEGORIES.get(party.category, party.category)}",
            party.pages,
            stats.pages,
            href=f"{crawl.get_absolute_url()}lists/third-party-pages/?party={party.pk}",
            severity="warn" * (party.category in TRACKING),
        )
        for party in ThirdParty.objects.filter(crawl=crawl).order_by("-pages", "pk")[:_TOP_PARTY_COUNT]
    ]
    context = {"crawl": crawl, "pages": stats.pages, "percentages": build_crawl_points(crawl, stats), "top": top}
    return render(request, "privacy/crawl.html", context)
