from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from sentinel.core.api import (
    ResourceViewSet,
    reject_unknown_parameters,
    validate_body,
)
from sentinel.operations import services
from sentinel.operations.api.console import StaffView
from sentinel.operations.api.serializers import BlockSerializer, LimitsSerializer, RateScheduleSerializer
from sentinel.operations.models import BlockedHost, Limits, RateSchedule
from sentinel.operations.reports import BLOCKED, HOSTS
from sentinel.reports.api import build_report_response, define_report_endpoint


class LimitsView(StaffView):
    @extend_schema(summary="The operator's limits", responses=LimitsSerializer)
    def get(self, request: Request) -> Response:
        return Response(LimitsSerializer(Limits.load()).data)

    @extend_schema(summary="Change the limits", request=LimitsSerializer, responses=LimitsSerializer)
    def patch(self, request: Request) -> Response:
        serializer = LimitsSerializer(Limits.load(), request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        return Response(LimitsSerializer(serializer.save()).data)


class RateScheduleViewSet(ResourceViewSet, StaffView):
    lookup_url_kwarg = "hours_id"

    @extend_schema(summary="List rate schedules", responses=RateScheduleSerializer(many=True))
    def list(self, request: Request) -> Response:
        reject_unknown_parameters(request)
        return Response(RateScheduleSerializer(RateSchedule.objects.all(), many=True).data)

    @extend_schema(
        summary="Add a rate schedule", request=RateScheduleSerializer, responses={201: RateScheduleSerializer}
    )
    def create(self, request: Request) -> Response:
        schedule = RateSchedule.objects.create(**validate_body(RateScheduleSerializer, request))
        return Response(RateScheduleSerializer(schedule).data, status=201)

    @extend_schema(summary="Remove a rate schedule", responses={204: None})
    def destroy(self, request: Request, hours_id: int) -> Response:
        get_object_or_404(RateSchedule, pk=hours_id).delete()
        return Response(status=204)


class HostListView(StaffView):
    @define_report_endpoint(HOSTS)
    def get(self, request: Request) -> HttpResponseBase:
        return build_report_response(request, HOSTS, None)


class BlockedHostViewSet(ResourceViewSet, StaffView):
    lookup_url_kwarg = "host_id"

    @define_report_endpoint(BLOCKED, operation_id="console_blocked_hosts_retrieve")
    def list(self, request: Request) -> HttpResponseBase:
        return build_report_response(request, BLOCKED, None)

    @extend_schema(summary="Block hosts", request=BlockSerializer, responses={204: None})
    def create(self, request: Request) -> Response:
        services.block_hosts(**validate_body(BlockSerializer, request))
        return Response(status=204)

    @extend_schema(summary="Unblock a host", responses={204: None})
    def destroy(self, request: Request, host_id: int) -> Response:
        get_object_or_404(BlockedHost, pk=host_id).delete()
        return Response(status=204)
