from django.conf import settings
from django.db import models

from sentinel.privacy.models.jobs import Job, JobState


class Survey(Job):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    seeds = models.JSONField(default=list)  # raw input
    options = models.JSONField(default=dict)  # The applicable crawl options.
    per_domain = models.IntegerField()
    trusted = models.BooleanField(default=False)  # Whether the seeds may be private addresses.
    created_at = models.DateTimeField(auto_now_add=True)
    listed = models.IntegerField(default=0)
    done = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/privacy/surveys/{self.pk}/"

    @property
    def public_id(self) -> str:
        return f"survey-{self.pk}"


class SurveyPage(models.Model):
    survey = models.ForeignKey(Survey, models.CASCADE, related_name="pages")
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    traits = models.IntegerField(default=0)  # survey.reports.TRAIT_BITS
    domain = models.TextField()
    tld = models.TextField()
    url = models.TextField()
    error_message = models.TextField(blank=True)
