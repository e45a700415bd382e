"""Models for the findings of a census, one row per finding and site."""

from django.db import models

from sentinel.privacy.models.census import Census, Site
from sentinel.privacy.models.parties import Party


class Finding(models.Model):
    census = models.ForeignKey(Census, models.CASCADE, related_name="+")
    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    party = models.CharField(max_length=5)  # first or third
    # Whether each visit observed the finding. None if that visit did not take place.
    before_consent = models.BooleanField()
    after_rejecting = models.BooleanField(null=True)
    after_accepting = models.BooleanField(null=True)

    class Meta:
        abstract = True


class Cookie(Finding):
    """The columns of crawler.browser.records.Cookie."""

    name = models.TextField()
    domain = models.TextField()
    path = models.TextField()
    value = models.TextField()
    lifetime = models.IntegerField(null=True)
    secure = models.BooleanField()
    http_only = models.BooleanField()
    same_site = models.TextField()
    via = models.TextField()
    set_by = models.TextField()
    refused = models.BooleanField()


class StoredKey(Finding):
    area = models.TextField()
    origin = models.TextField()
    key = models.TextField()
    set_by = models.TextField()


class Fingerprint(Finding):
    technique = models.TextField()
    script = models.TextField()
    evidence = models.TextField()


class FlashEmbed(Finding):
    url = models.TextField()


class Contact(Finding, Party):
    """A third party that the site's pages contact, or a session recorder on any host."""

    requests = models.IntegerField()
    example = models.TextField()


class PartyStats(Party):
    census = models.ForeignKey(Census, models.CASCADE, related_name="+", db_index=False)
    sites = models.IntegerField(default=0)  # Sites that contact it before consent.
    sites_at_all = models.IntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["census", "domain"], name="tally_by_domain")]
