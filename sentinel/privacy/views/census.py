from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from sentinel.crawls.permissions import get_principal
from sentinel.privacy.census import comparison, formatting, reports
from sentinel.privacy.census.metrics import CONSENT_LABELS, METRICS, get_metric_totals
from sentinel.privacy.crawls.stats import build_chart_point
from sentinel.privacy.entities import TRACKING
from sentinel.privacy.models import Census, Evidence, PartyStats, Site
from sentinel.privacy.studies import CENSUS
from sentinel.privacy.views.studies import build_base_context, get_report_or_404
from sentinel.reports.query_params import Selection
from sentinel.reports.tables import Table, render_report_page

_TABS = {
    "": "Overview",
    "sites": "Sites",
    "third-parties": "Third parties",
    "cookies": "Cookies",
    "storage": "Storage",
    "fingerprinting": "Fingerprinting",
    "graph": "Graph",
    "changes": "Changes",
    "failed": "Failed",
}
_TOP_PARTY_COUNT = 10
_EVIDENCE_ROWS = 15


def _build_context(census: Census, tab: str) -> dict[str, Any]:
    return build_base_context(census, _TABS, "third-parties" if tab == "contacts" else tab) | {"census": census}


@require_safe
def show_overview(request: HttpRequest, census_id: int) -> HttpResponse:
    census = CENSUS.get_or_404(get_principal(request), census_id)
    if census.listed == 1 and not census.is_active:
        return _render_site_page(request, census, census.sites.get(), "")
    census_url, metric_rows = census.get_absolute_url(), get_metric_totals(census)
    top = PartyStats.objects.filter(census=census, sites__gt=0).order_by("-sites", "domain")[:_TOP_PARTY_COUNT]
    banners = {name: census.totals.get(f"consent-{name}", [0])[0] for name in CONSENT_LABELS}
    context = {
        "totals": {row["measure"]: row["total"] for row in metric_rows},
        "percentages": [
            build_chart_point(
                row["label"], row["sites"], row["of"], href=census_url + METRICS[row["measure"]].report_path
            )
            for row in metric_rows
            if row["of"]
        ],
        "top": [
            build_chart_point(
                f"{party.service} ({party.domain})" if party.service else party.domain,
                party.sites,
                census.visited,
                href=f"{census_url}contacts/?domain={party.domain}",
                severity="warn" * (party.category in TRACKING),
            )
            for party in top
        ],
        "banners": [
            build_chart_point(CONSENT_LABELS[name], count, census.visited, href=f"{census_url}sites/?consent={name}")
            for name, count in banners.items()
            if count
        ],
    }
    return render(request, "privacy/census.html", _build_context(census, "") | context)


@require_safe
def show_report(request: HttpRequest, census_id: int, name: str) -> HttpResponseBase:
    census = CENSUS.get_or_404(get_principal(request), census_id)
    return render_report_page(
        request,
        get_report_or_404(reports.CENSUS_REPORTS, name),
        census,
        "privacy/list.html",
        _build_context(census, name),
    )


@require_safe
def show_graph(request: HttpRequest, census_id: int) -> HttpResponse:
    from sentinel.maps.graph_scene import build_graph_scene  # networkx is slow to import.
    from sentinel.privacy.census.graph import LEGEND, MAX_PARTIES, MAX_SITES, build_tracker_graph

    census = CENSUS.get_or_404(get_principal(request), census_id)
    tracker_network = build_tracker_graph(census)
    context = {
        "scene": build_graph_scene(tracker_network, legend=LEGEND) if tracker_network else None,
        "max_sites": MAX_SITES,
        "max_parties": MAX_PARTIES,
    }
    return render(request, "privacy/graph.html", _build_context(census, "graph") | context)


def get_comparison(request: HttpRequest, census: Census) -> comparison.CensusComparison:
    if not (since := request.GET.get("since", "")):
        return comparison.compare_with_previous(census)
    if not since.isdecimal() or len(since) > 15:
        raise Http404
    return comparison.CensusComparison(census, CENSUS.get_or_404(get_principal(request), int(since)))


@require_safe
def show_changes(request: HttpRequest, census_id: int) -> HttpResponseBase:
    census = CENSUS.get_or_404(get_principal(request), census_id)
    census_comparison = get_comparison(request, census)
    context = {
        "earlier": census_comparison.earlier,
        "percentages": comparison.get_changed_percentages(census_comparison),
    }
    page = _build_context(census, "changes") | context | {"earlier_censuses": comparison.get_earlier_censuses(census)}
    return render_report_page(request, reports.CHANGED_SITES, census_comparison, "privacy/changes.html", page)


def get_site_or_404(request: HttpRequest, census_id: int, site_id: int) -> Site:
    census: Census = CENSUS.get_or_404(get_principal(request), census_id)
    return get_object_or_404(census.sites, pk=site_id)


@require_safe
def show_site(request: HttpRequest, census_id: int, site_id: int) -> HttpResponse:
    census_site = get_site_or_404(request, census_id, site_id)
    return _render_site_page(request, census_site.census, census_site, "sites")


@require_safe
def show_site_report(request: HttpRequest, census_id: int, site_id: int, name: str) -> HttpResponseBase:
    census_site = get_site_or_404(request, census_id, site_id)
    context = _build_context(census_site.census, "sites") | {"site": census_site}
    return render_report_page(
        request, get_report_or_404(reports.SITE_REPORTS, name), census_site, "privacy/list.html", context
    )


def _render_site_page(request: HttpRequest, census: Census, site: Site, tab: str) -> HttpResponse:
    context = _build_context(census, tab) | {"site": site}
    if evidence := Evidence.objects.defer("exchanges").filter(site=site).first():
        rows = formatting.load_site_rows(site)
        tables = (Table(request, report, site, Selection(size=_EVIDENCE_ROWS)) for report in reports.SITE_REPORTS[:-1])
        context |= {
            "evidence": evidence,
            "initial_statements": list(formatting.describe_initial_visit(rows)),
            "consent": list(formatting.describe_consent_visits(site, evidence, rows)),
            "tables": [table for table in tables if table.page.total],
            "has_several_visits": len(evidence.choices) > 1,
        }
    return render(request, "privacy/site.html", context)
