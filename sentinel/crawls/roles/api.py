"""Role overrides and sampling in the REST API."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sentinel.core.api import ResourceViewSet, StrictSerializer, reject_unknown_parameters, validate_body
from sentinel.crawls.api.serializers import CrawlSerializer
from sentinel.crawls.models import RoleOverride
from sentinel.crawls.permissions import get_editable_crawl, get_principal
from sentinel.crawls.roles import overrides, sampling


class RoleOverrideSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    pattern = serializers.CharField(
        max_length=overrides.MAX_PATTERN_LENGTH,
        help_text="A URL or a path, in which * matches any text, or a pattern from the `patterns` report.",
    )
    role = serializers.ChoiceField(overrides.ROLE_CHOICES)
    page = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=overrides.MAX_PATTERN_LENGTH,
        help_text="The page that a duplicate or pagination URL merges into.",
    )


class PatternRequestSerializer(StrictSerializer):
    patterns = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        required=False,
        allow_empty=False,
        help_text="Patterns from the `patterns` report. Omit it to request all of them.",
    )


class RoleOverrideViewSet(ResourceViewSet):
    serializer_class = RoleOverrideSerializer
    lookup_url_kwarg = "override_id"

    @extend_schema(summary="List the role corrections of a crawl's site")
    def list(self, request: Request, crawl_id: int) -> Response:
        crawl = get_editable_crawl(get_principal(request), crawl_id)
        reject_unknown_parameters(request)
        return Response(RoleOverrideSerializer(RoleOverride.objects.of(crawl), many=True).data)

    @extend_schema(summary="Correct the role of a URL or a pattern, for all crawls of the site")
    def create(self, request: Request, crawl_id: int) -> Response:
        crawl = get_editable_crawl(get_principal(request), crawl_id)
        override = overrides.save_override(crawl, **validate_body(RoleOverrideSerializer, request))
        return Response(RoleOverrideSerializer(override).data, 201)

    @extend_schema(summary="Undo a role correction")
    def destroy(self, request: Request, crawl_id: int, override_id: int) -> Response:
        crawl = get_editable_crawl(get_principal(request), crawl_id)
        overrides.delete_override(crawl, get_object_or_404(RoleOverride.objects.of(crawl), pk=override_id))
        return Response(status=204)


class PatternRequestView(APIView):
    @extend_schema(
        summary="Request the generated URLs that sampling skipped",
        description="The crawl is queued again, so poll its state.",
        request=PatternRequestSerializer,
        responses={202: CrawlSerializer},
    )
    def post(self, request: Request, crawl_id: int) -> Response:
        crawl = get_editable_crawl(get_principal(request), crawl_id)
        sampling.request_patterns(crawl, validate_body(PatternRequestSerializer, request).get("patterns"))
        return Response(CrawlSerializer(crawl).data, 202)
