"""The list of crawls."""

from dataclasses import dataclass

from django.db.models import IntegerField, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, NullIf

from sentinel.crawls.models import Crawl, State
from sentinel.reports.definition import CellType, Column, Report, Row


@dataclass
class CrawlsSubject:
    visible: QuerySet[Crawl]

    def __str__(self) -> str:
        return "all"


def _annotate_stats(subject: CrawlsSubject) -> QuerySet[Crawl]:
    return subject.visible.annotate(
        title=Coalesce(NullIf("name", Value("")), "site", output_field=TextField()),
        links=Cast(KT("summary__links"), IntegerField()),
        broken=Cast(KT("summary__listings__broken__urls"), IntegerField()),
    )


def _add_coverage(subject: CrawlsSubject, rows: list[Row]) -> None:
    crawls = Crawl.including_deleted.in_bulk([row["id"] for row in rows])
    for row in rows:
        row["complete"] = crawls[row["id"]].coverage.is_complete


CRAWLS = Report(
    "crawls",
    "All crawls",
    [
        Column("id", visible=False),
        Column("name", path="title", searchable=True, below="url", link=lambda _, row: f"/crawls/{row['id']}/"),
        Column("url", "URL", searchable=True),
        Column("site", choices={}, visible=False),
        Column("state", cell=CellType.BADGE, choices=dict(State.choices)),
        Column("links", cell=CellType.NUMBER),
        Column("broken", "Broken URLs", CellType.NUMBER),
        Column("complete", "Whole site", CellType.FLAG, computed=True),
        Column("seconds", "Duration", CellType.NUMBER, template="reports/duration.html"),
        Column("created_at", "Date", CellType.TIME),
    ],
    _annotate_stats,
    subject="crawls",
    postprocess_rows=_add_coverage,
    empty="There are no crawls yet. Start one from the home page.",
)
