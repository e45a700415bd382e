"""Link issues, which are derived from a crawl on first use."""

import json
from hashlib import blake2b

from django.db import models

from crawler.roles.patterns import Generation
from sentinel.crawls.models.urls import make_url_reference
from sentinel.reports.models import DerivedRow


class IssueKind(models.TextChoices):
    """Each value is also the name of a Listing."""

    BROKEN = "broken", "Broken link"
    ANCHOR = "anchor", "Missing anchor"
    INSECURE = "insecure", "Loaded over http"
    REDIRECT = "redirect", "Permanent redirect"


class PathHashes(DerivedRow):
    """Read it through path_index.PathIndex."""

    hashes = models.BinaryField()  # four bytes for each URL, in the order of their indexes


def compute_issue_key(*parts: str) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


class LinkIssue(DerivedRow):
    """A URL or anchor that links should no longer point to. Rows are stored in order of priority."""

    key = models.CharField(max_length=16)  # The same in every crawl of the site, and for all of one template link.
    is_group_representative = models.BooleanField()  # whether it represents the rows with its key
    is_fixed = models.BooleanField()  # by a recheck
    is_high_confidence = models.BooleanField()
    in_template = models.BooleanField()
    urls = models.IntegerField()  # In a group representative, these three are totals of the group.
    pages = models.IntegerField()
    impact_score = models.IntegerField()
    node = make_url_reference()
    source = make_url_reference()  # the first page with the link
    target = make_url_reference()  # as linked there
    since = models.DateTimeField()
    url = models.TextField()
    fragment = models.TextField(blank=True)
    text = models.TextField(blank=True)
    suggestions = models.JSONField()  # suggestions.records.Suggestion, best first

    class Meta:
        indexes = [models.Index(fields=["derivation", "key"], name="problem_by_key")]

    @property
    def url_with_fragment(self) -> str:
        return f"{self.url}#{self.fragment}" if self.fragment else self.url

    @property
    def is_redirectable(self) -> bool:
        """False for a generated URL, where a redirect would shadow a tool that works once it has content."""
        return self.kind == IssueKind.BROKEN and self.node.generation != Generation.TEMPLATE

    @property
    def reason(self) -> str:
        return get_issue_reason(self.kind, self.node.reason)


def get_issue_reason(kind: str, url_reason: str) -> str:
    reasons_by_kind = {"anchor": "The page has no such anchor.", "insecure": "An https page loads it over http."}
    return reasons_by_kind.get(kind, url_reason)
