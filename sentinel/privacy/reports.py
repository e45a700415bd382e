import re
from typing import Any

from django.db.models import QuerySet

from sentinel.privacy.census import reports as census_reports
from sentinel.privacy.crawls import reports as crawl_reports
from sentinel.privacy.models import Census, Survey
from sentinel.privacy.survey import reports as survey_reports
from sentinel.reports.definition import Subject
from sentinel.reports.hookspecs import REPORTS, SUBJECTS


def _build_subject(name: str, rows: QuerySet[Any]) -> Subject:
    def find_study(raw_id: str) -> Any:
        match = re.fullmatch(rf"{name}[ _-]?(\d{{1,15}})", raw_id.strip(), re.IGNORECASE)
        return rows.filter(pk=match[1]).first() if match else None

    return Subject(name, find_study)


CENSUSES = _build_subject("census", Census.objects.filter(deleted=False))
SURVEYS = _build_subject("survey", Survey.objects.all())
SUBJECTS.register(CENSUSES, SURVEYS)
REPORTS.register(*crawl_reports.REPORTS, *census_reports.REPORTS, *survey_reports.REPORTS)
