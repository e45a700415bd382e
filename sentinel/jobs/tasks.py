"""The Celery task that runs every type of job."""

import logging

from django.db import InterfaceError, OperationalError

from sentinel.celery import app
from sentinel.jobs.hookspecs import JOB_TYPES

logger = logging.getLogger(__name__)


@app.task
def run_job(type_name: str, job_id: int) -> None:
    job_types = {job_type.name: job_type for job_type in JOB_TYPES}
    try:
        job_types[type_name].run(job_id)
    except (InterfaceError, OperationalError) as error:  # The job is still due, so it is enqueued again.
        logger.warning("The database is unreachable: %s", error)
