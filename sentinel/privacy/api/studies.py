from collections.abc import Callable
from typing import Any

from django.http.response import HttpResponseBase
from django.urls import URLPattern, URLResolver, path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sentinel.core.api import ResourceViewSet, build_resource_routes, validate_body
from sentinel.crawls.permissions import get_principal
from sentinel.privacy.api.serializers import StudyActionSerializer, build_request_serializer
from sentinel.privacy.forms import read_sites_file
from sentinel.privacy.studies import StudyType
from sentinel.reports.api import build_report_response, define_report_endpoint
from sentinel.reports.definition import Report

TAGS = ["privacy"]


def build_study_routes(study: StudyType, serializer: Any) -> list[URLPattern | URLResolver]:
    request_serializer = build_request_serializer(study)

    class StudyViewSet(ResourceViewSet):
        lookup_url_kwarg = f"{study.name}_id"

        @define_report_endpoint(study.list_report, operation_id=f"{study.plural}_list", tags=TAGS)
        def list(self, request: Request) -> HttpResponseBase:
            return build_report_response(request, study.list_report, get_principal(request))

        @extend_schema(request=request_serializer, responses={201: serializer}, tags=TAGS)
        def create(self, request: Request) -> Response:
            """Start it in the background. Poll it until its state changes."""
            values = read_sites_file(validate_body(request_serializer, request))
            subject = study.services.create_study(request.user, values)
            return Response(serializer(study.enqueue_study(subject)).data, status=201)

        @extend_schema(responses=serializer, tags=TAGS)
        def retrieve(self, request: Request, **ids: int) -> Response:
            return Response(serializer(study.get_or_404(get_principal(request), *ids.values())).data)

        @extend_schema(
            request=StudyActionSerializer, responses=serializer, operation_id=f"{study.plural}_act", tags=TAGS
        )
        def apply_action(self, request: Request, **ids: int) -> Response:
            principal = get_principal(request)
            subject = study.get_or_404(principal, *ids.values())
            action = validate_body(StudyActionSerializer, request)["action"]
            return Response(serializer(study.apply_action(principal, subject, action)).data)

        @extend_schema(responses={204: None}, tags=TAGS)
        def destroy(self, request: Request, **ids: int) -> Response:
            study.services.delete_study(study.get_or_404(get_principal(request), *ids.values()))
            return Response(status=204)

    return build_resource_routes(study.plural, StudyViewSet, study.name)


def build_report_route(
    prefix: str, report: Report, find: Callable[..., Any], *parameters: OpenApiParameter
) -> URLPattern:
    """Return the API route of `report` under `prefix`. `find(request, *ids)` returns the report's subject."""
    operation = "_".join(
        [*(part for part in prefix.split("/") if part.isalpha()), report.name.replace("-", "_"), "list"]
    )

    class ReportListView(APIView):
        @define_report_endpoint(report, *parameters, operation_id=operation, tags=TAGS)
        def get(self, request: Request, **ids: int) -> HttpResponseBase:
            return build_report_response(request, report, find(request, *ids.values()))

    return path(f"api/{prefix}{report.name}/", ReportListView.as_view())
