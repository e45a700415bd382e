from crawler.survey.page_features import PAGE_FEATURES
from sentinel.privacy.census.metrics import compute_percentage
from sentinel.privacy.job_consumer import requeue_expired_jobs
from sentinel.privacy.management.base import StudyCommand
from sentinel.privacy.models import Survey
from sentinel.privacy.options import SURVEY
from sentinel.privacy.reports import SURVEYS
from sentinel.privacy.survey import services
from sentinel.privacy.survey.reports import get_survey_totals


class Command(StudyCommand):
    help = "Follow links across the open web from some seeds, and print the survey's id."
    schema, subject, services = SURVEY, SURVEYS, services

    def process_study(self, study: Survey) -> None:
        from sentinel.privacy.survey.runner import run_survey  # Lazy: it imports the HTTP client.

        requeue_expired_jobs(Survey.objects.filter(pk=study.pk))
        run_survey(study.pk)

    def format_summary(self, study: Survey) -> str:
        pages, domains, counts = get_survey_totals(study)
        lines = [
            f"  {label + ':':<26}{compute_percentage(counts[trait], pages):>6.1f}%"
            for trait, label in PAGE_FEATURES.items()
        ]
        head = f"Fetched {pages:,} of {study.listed:,} pages, on {domains:,} domains."
        return "\n".join([head, *lines, f"For the lists: sentinel export {study.public_id}"])
