"""An analysis joined to a crawl."""

from django.db import models

from sentinel.bots.models.analysis import Analysis
from sentinel.crawls.models import Crawl
from sentinel.crawls.models.urls import PerUrl, make_url_reference
from sentinel.jobs.leases import LeasedModel


class Traffic(LeasedModel):
    """At most one per crawl. Its Hits and UncrawledNotFound rows are valid only while it is `ready`."""

    crawl = models.OneToOneField(Crawl, models.CASCADE, related_name="+")
    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="joins")
    site = models.TextField(blank=True)  # one of Analysis.sites
    due = models.BooleanField(default=True)
    ready = models.BooleanField(default=False)
    counts = models.JSONField(default=dict)

    @property
    def failed(self) -> bool:
        """Whether the join ran without a result. A killed process leaves its lease, and the join is retried."""
        return not (self.ready or self.due or self.lease_until)


class Hits(PerUrl):
    """Hit counts for each internal URL that occurs in the logs, and for each working page."""

    url = make_url_reference()  # the same as `id`, to join on
    people = models.BigIntegerField()
    bots = models.BigIntegerField()
    engines = models.BigIntegerField()
    unvisited = models.BooleanField()  # an indexable page that no search engine requested


class UncrawledNotFound(models.Model):
    """A URL that returned 404 to people, and that the crawl did not find."""

    traffic = models.ForeignKey(Traffic, models.CASCADE, related_name="not_found_urls")
    hits = models.BigIntegerField()
    confidence = models.FloatField(null=True)
    url = models.TextField()
    referrers = models.TextField(blank=True)  # space-separated, most frequent first
    suggestion = models.TextField(blank=True)
    why = models.TextField(blank=True)
