"""Background jobs that belong to one crawl."""

from django.db import models

from sentinel.crawls.models.crawl import make_crawl_reference
from sentinel.jobs.leases import LeasedModel


class JobKind(models.TextChoices):
    DERIVE = "derive"
    LOCATE = "locate"
    PROBE = "probe"
    RECHECK = "recheck"
    ROLES = "roles"


class Job(LeasedModel):
    crawl = make_crawl_reference()
    kind = models.CharField(max_length=10, choices=JobKind)
    arguments = models.JSONField()
    ended_at = models.DateTimeField(null=True, db_index=True)
    failed = models.BooleanField(default=False)
    message = models.TextField(blank=True)

    class Meta:
        db_table = "repairs_job"
