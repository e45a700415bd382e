"""API views for search sources."""

from typing import Any

import msgspec
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sentinel.core.api import (
    ResourceViewSet,
    StrictSerializer,
    reject_unknown_parameters,
    validate_body,
)
from sentinel.crawls.permissions import get_editable_crawl, get_principal
from sentinel.search.metasearch import source_views, sources
from sentinel.search.metasearch.api import SourceTestSerializer
from sentinel.search.metasearch.fetching import UnreadablePageError
from sentinel.search.metasearch.runner import probe_source
from sentinel.search.metasearch.site_search import find_site_search
from sentinel.search.metasearch.source_schema import OPERATORS, SourceDefinition
from sentinel.search.models import Source


def _make_string_list_field(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


class SearchSourceSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    url = serializers.CharField(help_text="A template with {query} and optionally {page}.")
    group = serializers.CharField(required=False)
    method = serializers.CharField(required=False, help_text="GET or POST.")
    body = serializers.CharField(required=False, help_text="The POST body.")
    operators = _make_string_list_field(f"Any of: {', '.join(OPERATORS)}.")
    more_urls = _make_string_list_field("URL substrings of pagination links.")
    more_texts = _make_string_list_field("Whole texts of pagination links.")
    discard_urls = _make_string_list_field("URL substrings of links to discard.")
    discard_texts = _make_string_list_field("Whole texts of links to discard.")

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        """Validate with SourceDefinition.parse, which also validates the form and imported files."""
        self.validate_field_names(data)
        return {
            "definition": SourceDefinition.parse(
                {name: data[name] for name in SourceDefinition.__struct_fields__ if name in data}
            )
        }


class SourceViewSet(ResourceViewSet):
    lookup_url_kwarg = "source_id"

    @extend_schema(summary="List your search sources", responses=SearchSourceSerializer(many=True))
    def list(self, request: Request) -> Response:
        reject_unknown_parameters(request)
        return Response([_serialize_source(source) for source in sources.get_user_sources(request.user)])

    @extend_schema(summary="Add a source", request=SearchSourceSerializer, responses={201: SearchSourceSerializer})
    def create(self, request: Request) -> Response:
        source = sources.save_source(request.user, **validate_body(SearchSourceSerializer, request))
        return Response(_serialize_source(source), status.HTTP_201_CREATED)

    @extend_schema(summary="Get a source", responses=SearchSourceSerializer)
    def retrieve(self, request: Request, source_id: int) -> Response:
        return Response(_serialize_source(_get_source_or_404(request, source_id)))

    @extend_schema(summary="Update a source", request=SearchSourceSerializer, responses=SearchSourceSerializer)
    def update(self, request: Request, source_id: int) -> Response:
        source = _get_source_or_404(request, source_id)
        definition = validate_body(SearchSourceSerializer, request)["definition"]
        return Response(_serialize_source(sources.save_source(request.user, definition, source)))

    @extend_schema(summary="Delete a source", responses={204: None})
    def destroy(self, request: Request, source_id: int) -> Response:
        _get_source_or_404(request, source_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        summary="Test a source",
        description="Requests the first result page and shows how its links were classified.",
        request=SourceTestSerializer,
        responses=OpenApiTypes.OBJECT,
    )
    @action(methods=["post"], detail=True)
    def test(self, request: Request, source_id: int) -> Response:
        definition = sources.get_definition(_get_source_or_404(request, source_id))
        client = probe_source(definition, **validate_body(SourceTestSerializer, request))
        return Response(
            msgspec.to_builtins(client.source_response) | {"links": msgspec.to_builtins(client.last_page._asdict())}
        )


class SourceFileView(APIView):
    @extend_schema(summary="Export your sources", responses={(200, "application/toml"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponseBase:
        return source_views.download_sources(request)

    @extend_schema(
        summary="Import sources",
        request={"application/toml": OpenApiTypes.STR},
        responses={201: SearchSourceSerializer(many=True)},
    )
    def post(self, request: Request) -> Response:
        try:
            imported = sources.import_sources(request.user, request.read(sources.MAX_FILE_BYTES + 1))
        except ValueError as error:
            raise ParseError(str(error)) from None
        return Response(list(map(_serialize_source, imported)), status.HTTP_201_CREATED)


class SiteSourceView(APIView):
    @extend_schema(summary="Add a site's own search as a source", request=None, responses={201: SearchSourceSerializer})
    def post(self, request: Request, crawl_id: int) -> Response:
        try:
            definition = find_site_search(get_editable_crawl(get_principal(request), crawl_id))
        except UnreadablePageError as error:
            raise ParseError(str(error)) from None
        return Response(
            _serialize_source(sources.get_or_create_source(request.user, definition)), status.HTTP_201_CREATED
        )


def _get_source_or_404(request: Request, source_id: int) -> Source:
    return get_object_or_404(sources.get_user_sources(request.user), pk=source_id)


def _serialize_source(source: Source) -> dict[str, Any]:
    return {"id": source.pk, **msgspec.structs.asdict(sources.get_definition(source))}
