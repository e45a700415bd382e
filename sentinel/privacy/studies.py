"""The study types, census and survey, which share their views and API."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from sentinel.accounts.principal import Principal
from sentinel.jobs.definition import JobType
from sentinel.privacy import options, tasks
from sentinel.privacy.census import services as census_services
from sentinel.privacy.models import Census, Survey
from sentinel.privacy.models.jobs import ACTIVE_STATES
from sentinel.privacy.survey import services as survey_services
from sentinel.reports.definition import CellType, Column, Report


@dataclass(frozen=True)
class StudyType:
    name: str
    plural: str
    schema: options.StudySchema
    services: ModuleType  # Has create_study, repeat_study, stop_study, resume_study and delete_study.
    get_queryset: Callable[[], QuerySet[Any]]
    job_type: JobType
    unit: str
    empty_message: str

    def filter_visible(self, principal: Principal) -> QuerySet[Any]:
        return principal.filter_editable(self.get_queryset())

    def filter_active(self) -> QuerySet[Any]:
        return self.get_queryset().filter(state__in=ACTIVE_STATES)

    def get_or_404(self, principal: Principal, pk: int) -> Any:
        return get_object_or_404(self.filter_visible(principal), pk=pk)

    def enqueue_study(self, subject: Any) -> Any:
        self.job_type.enqueue(subject.pk)
        return subject

    def apply_action(self, principal: Principal, subject: Any, action: str) -> Any:
        """Apply `action` to `subject` and return the study to show next. May raise InvalidOptionsError."""
        if action == "again":
            return self.enqueue_study(self.services.repeat_study(principal.require_user(), subject))
        if action == "stop":
            self.services.stop_study(subject)
        elif not subject.is_active:
            self.services.resume_study(subject)
            self.enqueue_study(subject)
        subject.refresh_from_db()
        return subject

    @property
    def list_report(self) -> Report:
        """The report that lists studies of this type. Its subject is a Principal."""
        columns = [
            Column("id", cell=CellType.NUMBER, visible=False),
            Column("name", searchable=True, link=lambda principal, row: f"/privacy/{self.plural}/{row['id']}/"),
            Column("state", cell=CellType.BADGE),
            Column("listed", self.unit, CellType.NUMBER),
            Column("created_at", "Started", CellType.TIME),
        ]
        title = self.plural.capitalize()
        return Report(
            self.plural,
            title,
            columns,
            lambda principal: self.filter_visible(principal).order_by("-pk"),
            empty=self.empty_message,
        )


ACTIONS = ("stop", "resume", "again")
CENSUS = StudyType(
    "census",
    "censuses",
    options.CENSUS,
    census_services,
    lambda: Census.objects.filter(deleted=False),
    tasks.RUN_CENSUS,
    "Sites",
    "No census yet. Start with your own site, to see what it does before consent.",
)
SURVEY = StudyType(
    "survey",
    "surveys",
    options.SURVEY,
    survey_services,
    Survey.objects.all,
    tasks.RUN_SURVEY,
    "Pages",
    "No survey yet. Enter a few seed sites, and it follows their links.",
)
