from typing import Any

from django.http import HttpRequest
from django.urls import path
from drf_spectacular.utils import OpenApiParameter

from sentinel.crawls.permissions import get_principal
from sentinel.privacy.api import crawls as crawls_api
from sentinel.privacy.api.serializers import CensusSerializer, SurveySerializer
from sentinel.privacy.api.studies import build_report_route, build_study_routes
from sentinel.privacy.census.reports import CENSUS_REPORTS, CHANGED_SITES, SITE_REPORTS
from sentinel.privacy.studies import CENSUS, SURVEY
from sentinel.privacy.survey import reports as survey_reports
from sentinel.privacy.views import census, crawls, studies, survey, thumbnails

_CENSUS, _SURVEY, _CRAWL = "censuses/<int:census_id>/", "surveys/<int:survey_id>/", "crawls/<int:crawl_id>/"
_SITE = f"{_CENSUS}sites/<int:site_id>/"
_SINCE = OpenApiParameter("since", int, description="An earlier census. Otherwise the last one with a site in common.")


def _find_comparison(request: HttpRequest, census_id: int) -> Any:
    return census.get_comparison(request, CENSUS.get_or_404(get_principal(request), census_id))


urlpatterns = [
    path("privacy/", studies.list_studies, {"study": CENSUS}, name="censuses"),
    path(f"privacy/{_CENSUS}", census.show_overview, name="census"),
    path(f"privacy/{_CENSUS}act/", studies.handle_action, {"study": CENSUS}, name="census-act"),
    path(f"privacy/{_CENSUS}graph/", census.show_graph, name="census-graph"),
    path(f"privacy/{_CENSUS}changes/", census.show_changes, name="census-changes"),
    path(f"privacy/{_CENSUS}<slug:name>/", census.show_report, name="census-list"),
    path(f"privacy/{_SITE}", census.show_site, name="census-site"),
    path(f"privacy/{_SITE}<slug:name>/", census.show_site_report, name="census-site-list"),
    path("privacy/surveys/", studies.list_studies, {"study": SURVEY}, name="surveys"),
    path(f"privacy/{_SURVEY}", survey.show_overview, name="survey"),
    path(f"privacy/{_SURVEY}act/", studies.handle_action, {"study": SURVEY}, name="survey-act"),
    path(f"privacy/{_SURVEY}<slug:name>/", survey.show_report, name="survey-list"),
    path(f"{_CRAWL}privacy/", crawls.show_summary, name="crawl-privacy"),
    path(f"{_CRAWL}thumbnails/", thumbnails.show_gallery, name="crawl-thumbnails"),
    path(f"{_CRAWL}thumbnails/<int:number>/", thumbnails.show_thumbnail, name="crawl-thumbnail"),
    path(f"{_CRAWL}thumbnails/<int:number>.jpg", thumbnails.serve_image, name="crawl-thumbnail-image"),
    path(f"api/{_CRAWL}privacy/", crawls_api.PrivacyStatsView.as_view()),
    path(f"api/{_CRAWL}thumbnails/", crawls_api.ThumbnailListView.as_view()),
    path(f"api/{_CRAWL}thumbnails/<int:number>.jpg", crawls_api.ThumbnailImageView.as_view()),
    *build_study_routes(CENSUS, CensusSerializer),
    *build_study_routes(SURVEY, SurveySerializer),
    *(
        build_report_route(_CENSUS, report, lambda request, pk: CENSUS.get_or_404(get_principal(request), pk))
        for report in CENSUS_REPORTS
    ),
    build_report_route(_CENSUS, CHANGED_SITES, _find_comparison, _SINCE),
    *(build_report_route(_SITE, report, census.get_site_or_404) for report in SITE_REPORTS),
    *(
        build_report_route(_SURVEY, report, lambda request, pk: SURVEY.get_or_404(get_principal(request), pk))
        for report in survey_reports.REPORTS
    ),
]
