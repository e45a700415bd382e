from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sentinel.crawls.permissions import get_principal
from sentinel.privacy.crawls.stats import build_trait_points
from sentinel.privacy.studies import SURVEY
from sentinel.privacy.survey import reports
from sentinel.privacy.views.studies import build_base_context, get_report_or_404
from sentinel.reports.tables import render_report_page

_TABS = {"": "Overview"} | {report.name: report.title for report in reports.REPORTS}


@require_safe
def show_overview(request: HttpRequest, survey_id: int) -> HttpResponse:
    survey = SURVEY.get_or_404(get_principal(request), survey_id)
    pages, domains, counts = reports.get_survey_totals(survey)
    points = build_trait_points(counts, pages, lambda trait: f"domains/?sort=-{trait.replace('-', '_')}")
    context = {"pages": pages, "domains": domains, "unread": survey.done - pages, "percentages": points}
    return render(request, "privacy/survey.html", build_base_context(survey, _TABS, "") | context)


@require_safe
def show_report(request: HttpRequest, survey_id: int, name: str) -> HttpResponseBase:
    survey = SURVEY.get_or_404(get_principal(request), survey_id)
    return render_report_page(
        request,
        get_report_or_404(reports.REPORTS, name),
        survey,
        "privacy/list.html",
        build_base_context(survey, _TABS, name),
    )
