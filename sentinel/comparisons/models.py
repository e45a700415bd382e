from django.db import models

from sentinel.crawls.models.crawl import make_crawl_reference
from sentinel.crawls.models.urls import make_url_reference
from sentinel.reports.models import DerivedRow


class UrlState(models.TextChoices):
    WORKING = "working", "working"
    BROKEN = "broken", "broken"
    UNKNOWN = "unknown", "still unknown"
    ACTION = "action", "skipped as action links"


class Probe(models.Model):
    """The result of requesting another crawl's URL directly on the site of `crawl`."""

    crawl = make_crawl_reference()
    state = models.CharField(max_length=10, choices=UrlState)
    relative_url = models.TextField()  # path and query
    redirect_url = models.TextField(blank=True)  # where its redirects end
    reason = models.TextField(blank=True)

    class Meta:
        db_table = "repairs_probe"


class PlanProbe(models.Model):
    """One response to a request that checked a plan on the site of `crawl`."""

    crawl = make_crawl_reference()
    url = models.TextField()
    verdict = models.CharField(max_length=10)  # crawler.records.Verdict
    status = models.IntegerField(null=True)
    location = models.TextField(blank=True)
    reason = models.TextField(blank=True)


class ChangeKind(models.TextChoices):
    NEWLY_BROKEN = "newly-broken", "Newly broken"
    STILL_BROKEN = "still-broken", "Still broken"
    FIXED = "fixed", "Fixed"
    NEWLY_EXPOSED = "newly-exposed", "Newly exposed"
    REMOVED = "removed", "Removed"
    ADDED = "added", "Added"
    CHANGED = "changed", "Changed"


UNKNOWN_KIND = "unknown"  # The `kind` of a Change row for an old URL that has no result in the newer crawl.


class Change(DerivedRow):
    node = make_url_reference()  # in the newer crawl if it is there, or else in the older
    key = models.CharField(max_length=16, blank=True)  # of a URL that needs a redirect: the key of its LinkIssue
    confidence = models.FloatField(null=True)
    url = models.TextField()
    detail = models.TextField(blank=True)
    suggestion = models.TextField(blank=True)  # where a URL that no longer works should redirect to
    probe_url = models.TextField(blank=True, default="")  # set while a direct request is needed to confirm the row

    class Meta:
        db_table = "repairs_change"
        indexes = [
            models.Index(fields=["derivation", "kind"], name="change_by_kind"),
            models.Index(fields=["derivation", "node"], name="change_by_node"),
        ]


class PageField(models.TextChoices):
    STATUS = "status", "Status"
    INDEXABLE = "indexable", "Indexable"
    INDEXABILITY = "indexability", "Indexability"
    CANONICAL = "canonical", "Canonical"
    ROBOTS_TXT = "robots_txt", "robots.txt"
    TITLE = "title", "Title"
    DESCRIPTION = "description", "Description"
    H1 = "h1", "H1"
    LANGUAGE = "language", "Language"
    STRUCTURED_DATA = "structured_data", "Structured data"
    TEXT = "text", "Text"
    REDIRECT = "redirect", "Redirects to"
    SIZE = "size", "Size in bytes"


class FieldChange(DerivedRow):
    """A changed value of one page. `kind` is a PageField, and `old` and `new` are JSON."""

    node = make_url_reference()  # in the newer crawl if it is there, or else in the older
    url = models.TextField()
    old = models.TextField()
    new = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["derivation", "kind"], name="field_change_by_kind")]
