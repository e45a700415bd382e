from django.conf import settings
from django.db import models

from sentinel.crawls.models.crawl import Crawl


class RoleOverrideManager(models.Manager["RoleOverride"]):
    def of(self, crawl: Crawl) -> models.QuerySet["RoleOverride"]:
        return self.filter(owner=crawl.owner_id, site=crawl.site).order_by("pk")


class RoleOverride(models.Model):
    """A user's correction of a role. It identifies URLs by path, so it applies to every crawl of the site."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    site = models.TextField()
    pattern = models.TextField()  # a relative URL in which `*` matches any text, or a value of `Url.pattern`
    role = models.CharField(max_length=10)  # crawler.records.PageRole
    page = models.TextField(blank=True)  # the relative URL to merge into; if empty, each URL's own evidence decides
    opened_patterns = models.JSONField(default=list)  # the generated patterns that crawls must request in full

    objects = RoleOverrideManager()
