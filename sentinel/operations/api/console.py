from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sentinel.core.api import (
    FileView,
    validate_body,
)
from sentinel.crawls.services import CRAWL_ACTIONS
from sentinel.operations import services
from sentinel.operations.api import serializers
from sentinel.operations.metrics import MetricsCollector
from sentinel.operations.models import Worker
from sentinel.operations.status import get_service_status


@extend_schema(tags=["console"])
class StaffView(APIView):
    permission_classes = [IsAdminUser]


class ServiceStatusView(StaffView):
    @extend_schema(summary="Workers and unfinished crawls", responses=serializers.ServiceStatusSerializer)
    def get(self, request: Request) -> Response:
        return Response(get_service_status())


class BulkActionView(StaffView):
    @extend_schema(
        summary="Pause, resume or stop all crawls",
        parameters=[OpenApiParameter("action", location="path", enum=list(CRAWL_ACTIONS))],
        request=None,
        responses=serializers.AffectedSerializer,
    )
    def post(self, request: Request, action: str) -> Response:
        if action not in CRAWL_ACTIONS:
            raise Http404
        return Response({"count": services.apply_action_to_all(action)})


class RateOverrideView(StaffView):
    @extend_schema(
        summary="Override a crawl's request rate", request=serializers.RateOverrideSerializer, responses={204: None}
    )
    def put(self, request: Request, crawl_id: int) -> Response:
        crawl = get_object_or_404(services.get_unfinished_crawls(), pk=crawl_id)
        services.set_rate_override(crawl, validate_body(serializers.RateOverrideSerializer, request)["rate"])
        return Response(status=204)


class CheckpointView(StaffView):
    @extend_schema(summary="Force a checkpoint", request=None, responses=serializers.CheckpointSerializer)
    def post(self, request: Request) -> Response:
        return Response({"silent": services.force_checkpoint()})


class ShutdownView(StaffView):
    @extend_schema(summary="Shut down all workers and servers", request=None, responses=serializers.AffectedSerializer)
    def post(self, request: Request) -> Response:
        return Response({"count": services.request_shutdown(Worker.filter_alive())})


class MetricsView(StaffView, FileView):
    @extend_schema(summary="Prometheus metrics", responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(MetricsCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
