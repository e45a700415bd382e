from sentinel.crawls.hookspecs import JOB_HANDLERS, JobHandler
from sentinel.crawls.models import Crawl, Job, JobKind
from sentinel.jobs.leases import JobLease
from sentinel.reports.derived import get_derived_tables


def run_derive_job(job: Job, lease: JobLease) -> str:
    other = Crawl.objects.get(pk=job.arguments["other"]) if job.arguments["other"] else None
    get_derived_tables()[job.arguments["name"]].derive(job.crawl, other)
    return ""


JOB_HANDLERS.register(JobHandler(JobKind.DERIVE, run_derive_job))
