"""Rows that are derived from a crawl on first use (see derived.py), and the definitions that users save."""

from typing import Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.db import models

from sentinel.crawls.models.crawl import Crawl, make_crawl_reference
from sentinel.crawls.models.urls import PerUrl, make_url_reference

_Definition = TypeVar("_Definition", bound=models.Model)
MAX_NAME_LENGTH = 60


class Derivation(models.Model):
    crawl = make_crawl_reference()
    other = make_crawl_reference(null=True)  # the older crawl of a comparison
    name = models.CharField(max_length=10)
    source_revision = models.CharField(max_length=50)  # the crawl revisions that it was derived from
    complete = models.BooleanField(default=False)
    counts = models.JSONField(default=dict)  # of rows, by kind

    class Meta:
        db_table = "repairs_derivation"


class DerivedRow(models.Model):
    derivation = models.ForeignKey(Derivation, models.DO_NOTHING, related_name="+", db_constraint=False)
    kind = models.CharField(max_length=24)

    class Meta:
        abstract = True


def _make_join(model_name: str, column: str, related_name: str = "+") -> Any:
    """Return a relation without a column of its own, from the Url id in `column` to a PerUrl table.

    For each row, a join takes SQLite a third of the time of a correlated subquery.
    """
    return models.ForeignObject(model_name, models.DO_NOTHING, [column], ["id"], related_name=related_name, null=True)


class PageFields(PerUrl):
    """The fields of a working HTML URL. Read them through page_fields.py.

    It repeats the short columns of Url and Page, so that the page table is filtered and sorted in one narrow scan.
    """

    is_page = models.BooleanField(db_default=False)  # a content or listing page
    url_row = make_url_reference(null=True)  # equal to `id`; nullable, so that the database drops an unused join
    role = models.CharField(max_length=10, db_default="")
    in_sitemap = models.BooleanField(db_default=False)
    depth = models.IntegerField(null=True)
    rank = models.FloatField(null=True)
    inlinks = models.IntegerField(null=True)
    outlinks = models.IntegerField(null=True)
    size = models.BigIntegerField(null=True)
    response_time_ms = models.IntegerField(null=True)
    title_length = models.IntegerField(null=True)
    # The remaining fields are null for a page that was not parsed.
    word_count = models.IntegerField(null=True)
    description_length = models.IntegerField(null=True)
    h1_length = models.IntegerField(null=True)
    indexable = models.BooleanField(null=True)
    indexability = models.CharField(max_length=16, null=True)  # noqa: DJ001 (crawler.page_fields.Indexability)
    language = models.TextField(null=True)  # noqa: DJ001 (null if the HTML is not stored)
    structured_data = models.TextField(null=True)  # noqa: DJ001 (types, separated by spaces)
    canonical = models.TextField(null=True)  # noqa: DJ001 (from the markup, or else the Link header)

    page_row = _make_join("crawls.Page", "id")
    segments_row = _make_join("UrlSegments", "id")


class UrlSegments(PerUrl):
    """The section and the segments of an internal URL."""

    segment_bits = models.BigIntegerField(db_default=0)  # a bit for each SegmentDefinition of the site, in order
    section = models.TextField(null=True)  # noqa: DJ001


class PageValue(DerivedRow):
    """An extracted value or an imported metric. `kind` identifies its column."""

    page = make_url_reference(null=True)
    number = models.FloatField(null=True)
    text = models.TextField(blank=True)

    fields_row = _make_join("PageFields", "page", "value_rows")

    class Meta:
        indexes = [models.Index(fields=["derivation", "kind", "page", "number"], name="value_by_page")]


class _SiteDefinitionManager(models.Manager[_Definition]):
    def of(self, crawl: Crawl) -> models.QuerySet[_Definition]:
        return self.filter(owner=crawl.owner_id, site=crawl.site).order_by("pk")


class SiteDefinition(models.Model):
    """Applies to all of an owner's crawls of a site. A row is replaced, never updated, so its id is its version."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    site = models.TextField()
    name = models.CharField(max_length=MAX_NAME_LENGTH)

    objects: ClassVar[_SiteDefinitionManager[Self]] = _SiteDefinitionManager()

    class Meta:
        abstract = True


class SegmentDefinition(SiteDefinition):
    patterns = models.JSONField(default=list)  # A URL must match one of them, if there are any.
    where = models.JSONField(default=list)  # conditions on the columns of `pages`, which must all hold


class SavedExtractor(SiteDefinition):
    kind = models.CharField(max_length=16)  # crawler.extraction.ExtractorKind
    expression = models.TextField()


class TrafficImport(SiteDefinition):
    metrics = models.JSONField()  # traffic.parsing.Metric objects; the first one measures traffic
    row_count = models.IntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    packed_rows = models.BinaryField()  # traffic.parsing.pack_rows


class SavedView(models.Model):
    """A user's columns, filters and order for one report, on any crawl."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    report = models.CharField(max_length=MAX_NAME_LENGTH)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    query = models.TextField()  # a URL query string

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "report", "name"], name="one_view_per_name")]
