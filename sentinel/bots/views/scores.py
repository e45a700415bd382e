"""Views for the results of an analysis."""

from functools import partial
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import date
from django.utils.timezone import localtime
from django.views.decorators.http import require_safe

from sentinel.bots import formatting, permissions, queries, reports
from sentinel.bots.forms import JoinForm
from sentinel.bots.models import Analysis, AnalysisState, Score
from sentinel.bots.robots_suggestions import suggest_robots_lines
from sentinel.bots.scoring.engines import get_operator_domains
from sentinel.bots.storage import convert_to_datetime
from sentinel.core.formatting import format_count
from sentinel.crawls.permissions import get_principal
from sentinel.repairs.redirect_rules import SERVERS, generate_redirect_rules
from sentinel.repairs.views import build_rules_response
from sentinel.reports.tables import render_report_page

_MAX_RULES = 8
_DAY_MILLISECONDS = 86_400_000
_STEP_NAMES = {
    1000: "second",
    60_000: "minute",
    3_600_000: "hour",
    _DAY_MILLISECONDS: "day",
    7 * _DAY_MILLISECONDS: "week",
}


@require_safe
def show_ranking(request: HttpRequest, analysis_id: int) -> HttpResponseBase:
    analysis = permissions.find_analysis(get_principal(request), analysis_id)
    if analysis.state != AnalysisState.FINISHED:
        return render(request, "bots/progress.html", {"analysis": analysis})
    context = {
        "analysis": analysis,
        "crawlers": analysis.scores.count(),
        "violator_count": analysis.scores.filter(forbidden__gt=0).count(),
        "referred": [{"label": engine, "value": visits} for engine, visits in _sort_by_count(analysis.referred)],
        "unnamed_count": analysis.requests - analysis.by_people - analysis.by_bots,
    }
    return render_report_page(request, reports.CRAWLERS, analysis, "bots/ranking.html", context)


@require_safe
def show_violations(request: HttpRequest, analysis_id: int) -> HttpResponseBase:
    analysis = permissions.find_analysis(get_principal(request), analysis_id)
    return render_report_page(request, reports.VIOLATIONS, analysis, "bots/violations.html", {"analysis": analysis})


@require_safe
def show_suggested_robots(request: HttpRequest, analysis_id: int) -> HttpResponseBase:
    analysis = permissions.find_analysis(get_principal(request), analysis_id)
    return render(request, "bots/suggested.html", {"analysis": analysis, "lines": suggest_robots_lines(analysis)})


@require_safe
def show_joined_crawls(request: HttpRequest, analysis_id: int) -> HttpResponseBase:
    analysis = permissions.find_analysis(get_principal(request), analysis_id)
    joins = list(queries.get_current_joins(analysis).select_related("crawl"))
    context = {
        "analysis": analysis,
        "joins": joins,
        "joining": not all(traffic.ready or traffic.failed for traffic in joins),
        "joined": any(traffic.ready for traffic in joins),
        "form": JoinForm(get_principal(request), initial={"crawl": joins[0].crawl_id if joins else None}),
        "redirectable": set(queries.get_redirectable_urls(analysis).values_list("traffic", flat=True).distinct()),
        "servers": SERVERS,
    }
    return render_report_page(request, reports.NOT_FOUND_URLS, analysis, "bots/joined.html", context)


@require_safe
def download_not_found_rules(request: HttpRequest, analysis_id: int, traffic_id: int, server: str) -> HttpResponseBase:
    analysis = permissions.find_analysis(get_principal(request), analysis_id)
    traffic = get_object_or_404(queries.get_current_joins(analysis), pk=traffic_id)
    moves = queries.get_redirectable_urls(analysis).filter(traffic=traffic).values_list("url", "suggestion")
    return build_rules_response(server, partial(generate_redirect_rules, traffic.crawl, moves))


@require_safe
def show_crawler(request: HttpRequest, analysis_id: int, score_id: int) -> HttpResponseBase:
    score = permissions.find_score(get_principal(request), analysis_id, score_id)
    row, analysis = vars(score), score.analysis
    context = {
        "analysis": analysis,
        "score": score,
        "kind": formatting.KIND_LABELS.get(score.kind, score.kind),
        "status_badge": formatting.get_status_badge(row),
        "descriptions": {
            "rules": formatting.describe_violations(row),
            "request_rate": formatting.describe_request_rate(row),
            "referrals": formatting.describe_referrals(row),
        },
        "checkable": bool(get_operator_domains(score.token)),
        "rules": _build_violation_chart(score),
        "stored_count": score.violations.count(),
        **_build_timeline(analysis, score),
    }
    return render_report_page(request, reports.CRAWLER_VIOLATIONS, score, "bots/crawler.html", context)


def _build_violation_chart(score: Score) -> list[dict[str, Any]]:
    requests = {
        f"{site['site'] * (len(score.sites) > 1)} {broken['rule']}": broken["requests"]
        for site in score.sites
        for broken in site["broken"]
    }
    return [{"label": rule, "value": count, "tone": "bad"} for rule, count in _sort_by_count(requests)[:_MAX_RULES]]


def _sort_by_count(counts: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: -pair[1])  # PostgreSQL does not preserve JSON key order.


def _build_timeline(analysis: Analysis, score: Score) -> dict[str, Any]:
    start, step = analysis.period["start"], analysis.period["step"]
    pattern = "j M Y" if step >= _DAY_MILLISECONDS else "j M, H:i" if step >= 60_000 else "H:i:s"
    # Whole days are counted in UTC, so only shorter steps are shown in local time.
    localize = localtime if step < _DAY_MILLISECONDS else lambda at: at
    unit = max(duration for duration in _STEP_NAMES if step % duration == 0)
    return {
        "timeline": [
            {"label": date(localize(convert_to_datetime(start + index * step)), pattern), "value": requests}
            for index, requests in enumerate(score.timeline)
        ],
        "timeline_title": f"Requests per {format_count(step // unit, _STEP_NAMES[unit]).removeprefix('1 ')}",
    }
