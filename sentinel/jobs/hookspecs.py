"""Extension points of background jobs. Apps register in their `tasks.py`, which must be quick to import."""

from collections.abc import Callable

from sentinel.core.hooks import Hook, Registry
from sentinel.jobs.definition import JobType

JOB_TYPES = Registry[JobType]("tasks")

# Called every few seconds by one worker of the cluster, to expire, requeue or create job rows.
run_maintenance = Hook[Callable[[], None]]("tasks")
