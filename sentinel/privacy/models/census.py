from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models

from crawler.browser.records import CensusMethod
from sentinel.privacy.models.jobs import Job, JobState


class Census(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    options = models.JSONField(default=dict)  # The applicable crawl options and the visit options.
    trusted = models.BooleanField(default=False)  # Whether the listed sites may be private addresses.
    state = models.CharField(max_length=10, choices=JobState, default=JobState.RUNNING, db_index=True)
    error_message = models.TextField(blank=True)  # Why the census stopped without a user request.
    deleted = models.BooleanField(default=False)  # Soft delete; the rows are purged in the background.
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)
    # Updated as each site finishes, so that views need no aggregation.
    listed = models.IntegerField(default=0)
    visited = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    totals = models.JSONField(default=dict)  # By metric: the sum, the affected site count and the measured site count.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/privacy/censuses/{self.pk}/"

    @property
    def public_id(self) -> str:
        return f"census-{self.pk}"

    @cached_property
    def method(self) -> CensusMethod:
        return msgspec.convert(self.options, CensusMethod)

    @property
    def done(self) -> int:
        return self.visited + self.failed

    @property
    def is_active(self) -> bool:
        return self.state == JobState.RUNNING


class Site(Job):
    census = models.ForeignKey(Census, models.CASCADE, related_name="sites", db_index=False)
    list_index = models.IntegerField()  # 1-based
    input_url = models.TextField()  # Without a scheme, both https and http are tried.
    url = models.TextField()
    key = models.BigIntegerField()  # Identifies the same site across censuses.
    digest = models.BigIntegerField(null=True)  # of Evidence.marks
    consent = models.CharField(max_length=10, blank=True)  # census.metrics.CONSENT_LABELS
    # census.metrics.METRICS
    third_parties = models.IntegerField(null=True)
    trackers = models.IntegerField(null=True)
    cookies = models.IntegerField(null=True)
    third_party_cookies = models.IntegerField(null=True)
    storage = models.IntegerField(null=True)
    fingerprinting = models.IntegerField(null=True)
    recorders = models.IntegerField(null=True)
    flash = models.IntegerField(null=True)
    despite_refusal = models.IntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["census", "state", "list_index"], name="sites_due"),
            models.Index(fields=["census", "key", "digest"], name="sites_by_key"),
        ]

    def get_absolute_url(self) -> str:
        return f"/privacy/censuses/{self.census_id}/sites/{self.pk}/"


class Evidence(models.Model):
    """The large result fields of a visited site."""

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True)
    title = models.TextField(blank=True)
    banner = models.TextField(blank=True)
    choices = models.JSONField()  # The consent choices of its visits.
    pages = models.JSONField()  # (URL, error message or "") pairs
    marks = models.JSONField()  # The labels compared between censuses.
    exchanges = models.BinaryField()  # census.exchanges
