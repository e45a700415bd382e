import math

from sentinel.privacy.census import services
from sentinel.privacy.census.metrics import get_metric_totals
from sentinel.privacy.job_consumer import requeue_expired_jobs
from sentinel.privacy.management.base import StudyCommand
from sentinel.privacy.models import Census, JobState
from sentinel.privacy.options import CENSUS
from sentinel.privacy.reports import CENSUSES


class Command(StudyCommand):
    help = "Visit a list of sites in a browser to see how they track, and print the census's id."
    schema, subject, services = CENSUS, CENSUSES, services

    def process_study(self, study: Census) -> None:
        from sentinel.privacy.census.runner import visit_sites  # Playwright is slow to import.

        requeue_expired_jobs(study.sites.all())
        if study.sites.filter(state=JobState.QUEUED).exists():
            visit_sites(study, math.inf)

    def format_summary(self, study: Census) -> str:
        seed = f" Seed: {study.method.seed}." if study.method.mode == "deep" else ""
        lines = [f"Visited {study.visited:,} of {study.listed:,} sites.{seed}"]
        lines += [
            f"  {row['label'] + ':':<26}{row['sites']:>7,} of {row['of']:,} sites ({row['share']:.0f}%)"
            for row in get_metric_totals(study)
            if row["of"]
        ]
        if study.failed:
            lines.append(f"{study.failed:,} failed. For the reasons: sentinel export {study.public_id} failed")
        return "\n".join([*lines, f"For the lists: sentinel export {study.public_id}"])
