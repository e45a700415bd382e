from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sentinel.bots import permissions, reports, services
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.robots_tester import RobotsTest
from sentinel.bots.serializers import (
    AnalysisSerializer,
    JoinResultSerializer,
    JoinSerializer,
    LogUploadSerializer,
    RobotsTestResultSerializer,
    RobotsTestSerializer,
    ScoreSerializer,
)
from sentinel.core.api import (
    ResourceViewSet,
    validate_body,
)
from sentinel.crawls.permissions import get_principal
from sentinel.reports.api import build_report_response, define_report_endpoint
from sentinel.reports.definition import Report

_TAGS = ["bots"]


class AnalysisViewSet(ResourceViewSet):
    lookup_url_kwarg = "analysis_id"

    @define_report_endpoint(reports.ANALYSES, operation_id="bots_list", tags=_TAGS)
    def list(self, request: Request) -> HttpResponseBase:
        analyses = permissions.get_visible_analyses(get_principal(request))
        return build_report_response(request, reports.ANALYSES, analyses)

    @extend_schema(
        request={"multipart/form-data": LogUploadSerializer}, responses={201: AnalysisSerializer}, tags=_TAGS
    )
    def create(self, request: Request) -> Response:
        """Upload access logs. They are read in the background: poll the analysis until its state changes."""
        analysis = services.start_analysis(get_principal(request), **validate_body(LogUploadSerializer, request))
        return Response(AnalysisSerializer(analysis).data, status=201)

    @extend_schema(responses=AnalysisSerializer, tags=_TAGS)
    def retrieve(self, request: Request, analysis_id: int) -> Response:
        return Response(AnalysisSerializer(permissions.find_analysis(get_principal(request), analysis_id)).data)

    @extend_schema(responses={204: None}, tags=_TAGS)
    def destroy(self, request: Request, analysis_id: int) -> Response:
        services.delete_analysis(permissions.find_analysis(get_principal(request), analysis_id))
        return Response(status=204)

    @extend_schema(request=JoinSerializer, responses={202: JoinResultSerializer}, tags=_TAGS)
    @action(methods=["post"], detail=True)
    def join(self, request: Request, analysis_id: int) -> Response:
        """Join the hits to a crawl, in the background."""
        analysis = permissions.find_analysis(get_principal(request), analysis_id)
        try:
            notes = services.enqueue_join(analysis, **validate_body(JoinSerializer, request))
        except InvalidLogInputError as error:
            raise ValidationError({"crawl": [str(error)]}) from None
        return Response({"notes": notes}, status=202)


class ScoreDetailView(APIView):
    @extend_schema(responses=ScoreSerializer, tags=_TAGS)
    def get(self, request: Request, analysis_id: int, score_id: int) -> Response:
        """A crawler's score, with its request count in each step of the period and its scores on each site."""
        return Response(ScoreSerializer(permissions.find_score(get_principal(request), analysis_id, score_id)).data)


class AggregatedScoresView(APIView):
    @define_report_endpoint(
        reports.AGGREGATED_SCORES, OpenApiParameter("logs", OpenApiTypes.STR, description="Ids, as 1,2"), tags=_TAGS
    )
    def get(self, request: Request) -> HttpResponseBase:
        return build_report_response(
            request,
            reports.AGGREGATED_SCORES,
            permissions.get_selected_analyses(get_principal(request), request.GET.getlist("logs")),
        )


class RobotsTestView(APIView):
    @extend_schema(request=RobotsTestSerializer, responses=RobotsTestResultSerializer, tags=_TAGS)
    def post(self, request: Request) -> Response:
        """Evaluate a robots.txt for each URL: `path`, `allowed`, and the matching `rule` and `line`."""
        data = validate_body(RobotsTestSerializer, request)
        robots_test = RobotsTest(data["robots"], data["agent"], data["urls"])
        return Response(
            {"group": robots_test.group, "delay": robots_test.policy.delay, "results": list(robots_test.iter_rows())}
        )


def make_report_view(report: Report) -> Any:
    class AnalysisReportView(APIView):
        @define_report_endpoint(report, operation_id=f"bots_{report.name}_list", tags=_TAGS)
        def get(self, request: Request, analysis_id: int) -> HttpResponseBase:
            return build_report_response(
                request, report, permissions.find_analysis(get_principal(request), analysis_id)
            )

    return AnalysisReportView.as_view()
