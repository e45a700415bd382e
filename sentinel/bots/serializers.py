"""Serializers of the API's requests and responses."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from sentinel.bots import validators
from sentinel.bots.models import Analysis, Score
from sentinel.bots.robots_suggestions import suggest_robots_lines
from sentinel.core.api import StrictSerializer
from sentinel.crawls.api.serializers import EditableCrawlField
from sentinel.crawls.models import Crawl, State


class AnalysisSerializer(serializers.ModelSerializer[Analysis]):
    state = serializers.CharField(help_text="reading, finished or failed")
    problem = serializers.CharField(source="error_message", required=False, allow_blank=True)
    suggested_robots = serializers.SerializerMethodField()
    joined_crawls = serializers.SerializerMethodField()

    class Meta:
        model = Analysis
        exclude = ("owner", "crawl", "heartbeat_at", "error_message")

    def get_suggested_robots(self, analysis: Analysis) -> str:
        return suggest_robots_lines(analysis)

    @extend_schema_field({"type": "array", "items": {"type": "integer"}})
    def get_joined_crawls(self, analysis: Analysis) -> list[int]:
        return list(analysis.joins.filter(ready=True, crawl__deleted=False).values_list("crawl", flat=True))


class ScoreSerializer(serializers.ModelSerializer[Score]):
    class Meta:
        model = Score
        exclude = ("analysis",)


class _JoinableCrawlField(EditableCrawlField):
    def get_queryset(self) -> QuerySet[Crawl]:
        return super().get_queryset().exclude(state=State.FAILED)


@extend_schema_field(OpenApiTypes.BINARY)
class _UploadField(serializers.FileField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_empty_file=True, **kwargs)


class LogUploadSerializer(StrictSerializer):
    logs = serializers.ListField(
        child=_UploadField(), allow_empty=False, error_messages={"required": "Choose one or more log files."}
    )
    robots = _UploadField(required=False)
    robots_text = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    crawl = _JoinableCrawlField(default=None, allow_null=True)
    site = serializers.CharField(default="", allow_blank=True)
    verify = serializers.BooleanField(default=False)

    def validate_robots(self, file: UploadedFile) -> str | None:
        return validators.read_robots_file(file)

    def validate_robots_text(self, text: str) -> str:
        return validators.parse_robots_text(text)

    def validate_site(self, raw_site: str) -> str:
        return validators.parse_site(raw_site)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        robots = validators.select_robots_text(attrs.get("robots"), attrs.pop("robots_text"), attrs["crawl"])
        return attrs | {"robots": robots}


class JoinResultSerializer(StrictSerializer):
    notes = serializers.ListField(child=serializers.CharField())


class JoinSerializer(StrictSerializer):
    crawl = _JoinableCrawlField()


class RobotsTestSerializer(StrictSerializer):
    robots = serializers.CharField(allow_blank=True, trim_whitespace=False)
    agent = serializers.CharField(max_length=1000)
    urls = serializers.ListField(child=serializers.CharField(), allow_empty=False)

    def validate_robots(self, text: str) -> str:
        return validators.parse_robots_text(text)

    def validate_urls(self, urls: list[str]) -> list[str]:
        return validators.parse_test_urls("\n".join(urls))


class RobotsTestResultSerializer(serializers.Serializer[Any]):
    group = serializers.CharField()
    delay = serializers.FloatField(allow_null=True)
    results = serializers.ListField(child=serializers.DictField())
