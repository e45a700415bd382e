"""The stored results of a log analysis. No model has a field for a visitor's IP address."""

from django.conf import settings
from django.db import models

from sentinel.crawls.models import Crawl


class AnalysisState(models.TextChoices):
    READING = "reading"
    FINISHED = "finished"
    FAILED = "failed"


class Analysis(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    robots = models.JSONField(default=dict)  # Texts by site. If empty, the crawl's is fetched.
    only_site = models.CharField(max_length=260, blank=True)
    verify = models.BooleanField(default=False)
    crawl = models.ForeignKey(Crawl, models.SET_NULL, null=True, related_name="+")  # to join once they are read

    state = models.CharField(max_length=10, choices=AnalysisState, default=AnalysisState.READING, db_index=True)
    heartbeat_at = models.DateTimeField()  # Renewed by the process that reads the logs.
    step = models.CharField(max_length=100, default="Starting")
    percent = models.IntegerField(default=0)
    error_message = models.TextField(blank=True)

    lines = models.BigIntegerField(default=0)
    unreadable = models.BigIntegerField(default=0)
    samples = models.JSONField(default=list)  # of unreadable lines: logs.reader.LogReader
    notes = models.JSONField(default=list)
    sites = models.JSONField(default=list)  # names, the busiest first; an empty one for lines that name none
    first_at = models.DateTimeField(null=True)
    last_at = models.DateTimeField(null=True)
    period = models.JSONField(default=dict)  # scoring.bot_stats.Period
    requests = models.BigIntegerField(default=0)
    by_people = models.BigIntegerField(default=0)
    by_bots = models.BigIntegerField(default=0)
    referred = models.JSONField(default=dict)  # visits by engine

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/bots/{self.pk}/"

    @property
    def label(self) -> str:
        """The site name if known, because most log files are named access.log."""
        return next(filter(None, self.sites), None) or (str(self.crawl) if self.crawl else self.name)


class Score(models.Model):
    """One crawler in one analysis."""

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="scores")
    agent = models.CharField(max_length=100)
    token = models.CharField(max_length=100)
    kind = models.CharField(max_length=40)
    engine = models.CharField(max_length=40, blank=True)
    impostor = models.BooleanField()
    genuine = models.BigIntegerField(null=True)  # requests that passed the reverse-DNS check
    content = models.FloatField()
    access = models.FloatField(null=True)
    effective = models.FloatField()
    crawled = models.BigIntegerField()
    referred = models.BigIntegerField()
    size = models.BigIntegerField()
    forbidden = models.BigIntegerField()  # requests that broke a rule
    rules = models.IntegerField()
    rules_broken = models.IntegerField()
    interval = models.FloatField(null=True)  # This and `delay` are of the site with the worst access score.
    delay = models.FloatField(null=True)
    url = models.TextField(blank=True)
    description = models.TextField(blank=True)
    timeline = models.JSONField()  # requests in each step of the period
    sites = models.JSONField()  # the scores on each site, and the rules broken there

    def get_absolute_url(self) -> str:
        return f"/bots/{self.analysis_id}/crawlers/{self.pk}/"


class RobotsViolation(models.Model):
    """A request that violated a Disallow rule."""

    score = models.ForeignKey(Score, models.CASCADE, related_name="violations")
    at = models.DateTimeField()
    status = models.IntegerField()
    line = models.IntegerField()  # in robots.txt
    site = models.TextField(blank=True)
    target = models.TextField()
    rule = models.TextField()


class PathBatch(models.Model):
    """Hits by path, packed by scoring.temporary_store. Only a join reads them, and it reads all batches."""

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="path_batches")
    site = models.TextField(blank=True)
    visitor_type = models.CharField(max_length=10)
    packed = models.BinaryField()
