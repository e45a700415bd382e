from sentinel.accounts.principal import Principal
from sentinel.monitors.permissions import get_visible_monitors
from sentinel.reports.definition import CellType, Column, Report, Row


def _add_states(principal: Principal, rows: list[Row]) -> None:
    for row in rows:
        idle = "paused" if row["paused"] else "failed" if row["problem"] else "scheduled"
        row["state"] = "running" if row["running_id"] else idle
        row["next_run"] = None if row["paused"] else row["next_run"]


MONITORS = Report(
    "monitors",
    "Monitors",
    [
        Column("id", cell=CellType.NUMBER, visible=False),
        Column("url", "Site", searchable=True, below="name", link=lambda _, row: f"/monitors/{row['id']}/"),
        Column("name", searchable=True),
        Column("state", cell=CellType.BADGE, computed=True, below="problem"),
        Column("problem", path="error_message"),
        Column("every", "How often"),
        Column(
            "last_run",
            "Last complete crawl",
            CellType.TIME,
            path="baseline__created_at",
            link=lambda _, row: f"/crawls/{row['baseline_id']}/trend/",
        ),
        Column("next_run", "Next crawl", CellType.TIME),
    ],
    get_visible_monitors,
    description="Crawl a site daily or weekly, and get notified of new findings only.",
    empty="Nothing is monitored yet. Crawl a site once, and then choose “Monitor this site” in its menu.",
    subject="principal",
    extra=("paused", "running_id", "baseline_id"),
    postprocess_rows=_add_states,
)
