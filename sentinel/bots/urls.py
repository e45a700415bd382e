from django.urls import path

from sentinel.bots import api, reports
from sentinel.bots.views import logs, scores, tester
from sentinel.core.api import build_resource_routes

urlpatterns = [
    path("bots/", logs.show_upload_page, name="bots"),
    path("bots/added-up/", logs.show_aggregated_scores, name="bots-aggregated"),
    path("bots/tester/", tester.show_robots_tester, name="robots-tester"),
    path("bots/<int:analysis_id>/", scores.show_ranking, name="bots-ranking"),
    path("bots/<int:analysis_id>/breaches/", scores.show_violations, name="bots-violations"),
    path("bots/<int:analysis_id>/suggested/", scores.show_suggested_robots, name="bots-suggested"),
    path("bots/<int:analysis_id>/joined/", scores.show_joined_crawls, name="bots-joined"),
    path(
        "bots/<int:analysis_id>/joined/<int:traffic_id>/<slug:server>/",
        scores.download_not_found_rules,
        name="bots-rules",
    ),
    path("bots/<int:analysis_id>/crawlers/<int:score_id>/", scores.show_crawler, name="bots-crawler"),
    path("bots/<int:analysis_id>/join/", logs.join_crawl, name="bots-join"),
    path("bots/<int:analysis_id>/delete/", logs.delete_analysis, name="bots-delete"),
    path("api/bots/added-up/", api.AggregatedScoresView.as_view()),
    path("api/bots/tester/", api.RobotsTestView.as_view()),
    *build_resource_routes("bots", api.AnalysisViewSet, "analysis"),
    path("api/bots/<int:analysis_id>/crawlers/<int:score_id>/", api.ScoreDetailView.as_view()),
    *(
        path(f"api/bots/<int:analysis_id>/{report.name}/", api.make_report_view(report))
        for report in (reports.CRAWLERS, reports.VIOLATIONS, reports.NOT_FOUND_URLS)
    ),
]
