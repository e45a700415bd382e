"""Per-crawl models. All except Thumbnail are recomputed when a crawl stops or pauses."""

from typing import Any

from django.db import models

from sentinel.crawls.models import Crawl
from sentinel.crawls.models.urls import PerUrl, make_url_reference
from sentinel.privacy.models.jobs import Job
from sentinel.privacy.models.parties import Party


def _make_crawl_reference() -> Any:
    """Return a foreign key to Crawl without cascade. The crawl purge deletes such rows in batches."""
    return models.ForeignKey(Crawl, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)


class CrawlPrivacyStats(models.Model):
    crawl = models.OneToOneField(Crawl, models.CASCADE, related_name="+")
    pages = models.IntegerField()  # Parsed page count.
    app_shells = models.IntegerField()
    traits = models.JSONField()  # Page count by trait.


class PageTrait(models.Model):
    crawl = _make_crawl_reference()
    trait = models.CharField(max_length=12)  # crawler.survey.page_features.PAGE_FEATURES
    source = make_url_reference()

    class Meta:
        indexes = [models.Index(fields=["crawl", "trait", "source"], name="pages_by_trait")]


class ThirdParty(Party):
    crawl = _make_crawl_reference()
    pages = models.IntegerField()
    example = make_url_reference()

    class Meta:
        indexes = [models.Index(fields=["crawl", "-pages"], name="third_parties_by_pages")]


class ThirdPartyLoad(models.Model):
    crawl = _make_crawl_reference()
    party = models.ForeignKey(ThirdParty, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    source = make_url_reference()

    class Meta:
        indexes = [models.Index(fields=["crawl", "party", "source"], name="loads_by_party")]


class Thumbnail(PerUrl, Job):
    crawl = _make_crawl_reference()
    priority = models.FloatField()
    image = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["state", "crawl", "-priority"], name="thumbnails_due")]
