from sentinel.crawls.hookspecs import JOB_HANDLERS, JobHandler
from sentinel.crawls.models import JobKind
from sentinel.crawls.roles.refresh import run_roles_job

JOB_HANDLERS.register(JobHandler(JobKind.ROLES, run_roles_job))
