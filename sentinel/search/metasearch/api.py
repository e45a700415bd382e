"""API views for meta-searches."""

from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from sentinel.core.api import (
    ResourceViewSet,
    StrictSerializer,
    reject_unknown_parameters,
    validate_body,
)
from sentinel.crawls.api.serializers import EditableCrawlField
from sentinel.crawls.permissions import get_principal
from sentinel.reports.api import build_report_response, define_report_endpoint
from sentinel.search.metasearch import services
from sentinel.search.metasearch.reports import META_SEARCH_RESULTS
from sentinel.search.metasearch.source_schema import SourceDefinition
from sentinel.search.metasearch.views import get_search_or_404
from sentinel.search.models import MetaSearch


class SourceTestSerializer(StrictSerializer):
    query = serializers.CharField(validators=[services.validate_query])
    crawl = EditableCrawlField(default=None, allow_null=True, help_text="The crawl whose rate and networks apply.")


class NewMetaSearchSerializer(SourceTestSerializer):
    sources = serializers.CharField(default="all", help_text="all, group:NAME or source:NAME.")
    crawl = EditableCrawlField(default=None, allow_null=True, help_text="The crawl to find orphan pages for.")
    result_pages = serializers.IntegerField(
        default=services.DEFAULT_RESULT_PAGES, min_value=1, max_value=services.MAX_RESULT_PAGES, help_text="Per source."
    )
    fetch = serializers.IntegerField(
        default=services.DEFAULT_FETCH_COUNT,
        min_value=0,
        max_value=services.MAX_FETCH_COUNT,
        help_text="The number of results to fetch.",
    )

    def validate_sources(self, selection: str) -> list[SourceDefinition]:
        return services.select_sources(get_principal(self.context["request"]), selection)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        services.validate_search_quota(get_principal(self.context["request"]))
        return attrs


class MetaSearchSerializer(serializers.ModelSerializer[MetaSearch]):
    class Meta:
        model = MetaSearch
        fields = ["id", "query", "crawl", "result_pages", "fetch", "created_at", "finished", "step", "answers"]

    answers = serializers.JSONField(source="source_responses", required=False)


class MetaSearchViewSet(ResourceViewSet):
    lookup_url_kwarg = "search_id"

    @extend_schema(summary="List your meta-searches", responses=MetaSearchSerializer(many=True))
    def list(self, request: Request) -> Response:
        reject_unknown_parameters(request)
        searches = services.get_meta_searches(get_principal(request)).defer("results")
        return Response(MetaSearchSerializer(searches, many=True).data)

    @extend_schema(
        summary="Start a meta-search", request=NewMetaSearchSerializer, responses={201: MetaSearchSerializer}
    )
    def create(self, request: Request) -> Response:
        search = services.start_meta_search(get_principal(request), **validate_body(NewMetaSearchSerializer, request))
        return Response(MetaSearchSerializer(search).data, status.HTTP_201_CREATED)

    @extend_schema(summary="Get a meta-search and its source responses", responses=MetaSearchSerializer)
    def retrieve(self, request: Request, search_id: int) -> Response:
        return Response(MetaSearchSerializer(get_search_or_404(request, search_id)).data)

    @extend_schema(summary="Delete a meta-search", responses={204: None})
    def destroy(self, request: Request, search_id: int) -> Response:
        get_search_or_404(request, search_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)

    @define_report_endpoint(META_SEARCH_RESULTS, operation_id="search_engines_results")
    @action(detail=True, url_path="results")
    def list_results(self, request: Request, search_id: int) -> HttpResponseBase:
        return build_report_response(request, META_SEARCH_RESULTS, get_search_or_404(request, search_id))
