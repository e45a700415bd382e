from django.db import models

from sentinel.jobs.leases import LeasedModel


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


ACTIVE_STATES = (JobState.QUEUED, JobState.RUNNING)


class Job(LeasedModel):
    """A job that one worker at a time leases. See sentinel.privacy.job_consumer."""

    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    attempts = models.IntegerField(default=0)
    error_message = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES
