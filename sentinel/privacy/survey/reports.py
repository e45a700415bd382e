"""Survey reports. Percentages are relative to the successfully fetched pages."""

from typing import Any

from django.db.models import Count, F, FloatField, QuerySet, Sum
from django.db.models.functions import Cast, Round

from crawler.survey.page_features import PAGE_FEATURES
from sentinel.privacy.models import JobState, Survey, SurveyPage
from sentinel.reports.definition import CellType, Column, Report, Row

TRAIT_BITS = {trait: 1 << index for index, trait in enumerate(PAGE_FEATURES)}
_NO_PAGES = "No page has been fetched. See Pages for why, or start from other sites."


def _get_field_name(trait: str) -> str:
    return trait.replace("-", "_")


def _get_fetched_pages(survey: Survey) -> QuerySet[SurveyPage]:
    return survey.pages.filter(state=JobState.FINISHED)


def _count_pages_with(trait: str) -> Any:
    return Sum(F("traits").bitand(TRAIT_BITS[trait]), default=0) / TRAIT_BITS[trait]


def get_survey_totals(survey: Survey) -> tuple[int, int, dict[str, int]]:
    """Return the fetched page count, the domain count and the page count by trait."""
    counts = {trait: _count_pages_with(trait) for trait in PAGE_FEATURES}
    totals = _get_fetched_pages(survey).aggregate(pages=Count("pk"), domains=Count("domain", distinct=True), **counts)
    return totals.pop("pages"), totals.pop("domains"), totals


def _build_percentage_report(name: str, group: str, label: str, title: str) -> Report:
    def get_rows(survey: Survey) -> Any:
        percentages = {
            _get_field_name(trait): Cast(Round(1e4 * _count_pages_with(trait) / Count("pk")), FloatField()) / 100
            for trait in PAGE_FEATURES
        }
        return (
            _get_fetched_pages(survey)
            .values(group)
            .annotate(pages=Count("pk"), **percentages)
            .order_by("-pages", group)
        )

    columns = [Column(group, label, searchable=True), Column("pages", cell=CellType.NUMBER)]
    columns += [Column(_get_field_name(trait), heading, CellType.PERCENT) for trait, heading in PAGE_FEATURES.items()]
    description = "The share of pages with each feature."
    return Report(name, title, columns, get_rows, description=description, empty=_NO_PAGES, subject="survey")


def _add_trait_names(survey: Survey, rows: list[Row]) -> None:
    for row in rows:
        row["found"] = [trait for trait, bit in TRAIT_BITS.items() if row["traits"] & bit]


PAGES = Report(
    "pages",
    "Pages",
    [
        Column("url", "URL", CellType.URL, searchable=True, below="reason"),
        Column("reason", path="error_message"),
        Column("domain", choices={}),
        Column("state", choices={"finished": "Fetched", "failed": "Failed", "queued": "Queued"}),
        Column("found", computed=True, template="privacy/cells/traits.html"),
    ],
    lambda survey: survey.pages.all(),
    description="Every page that the survey queued.",
    subject="survey",
    extra=["traits"],
    postprocess_rows=_add_trait_names,
)
REPORTS = [
    _build_percentage_report("domains", "domain", "Domain", "By domain"),
    _build_percentage_report("tlds", "tld", "Top-level domain", "By top-level domain"),
    PAGES,
]
