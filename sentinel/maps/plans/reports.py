"""The reports of the current plan. Their rows need NumPy, so those modules are imported on use."""

from collections.abc import Iterable

from sentinel.crawls.models import Crawl
from sentinel.maps.edits.scope import get_scope_lookup
from sentinel.maps.models import MapEditSet
from sentinel.reports.definition import CellType, Column, Export, Report, Row

PAGE_STATUSES = {"keep": "Keep", "rewrite": "Rewrite", "merge": "Merge", "remove": "Remove"}


def _list_page_rows(crawl: Crawl) -> Iterable[Row]:
    from sentinel.maps.plans.rows import list_page_rows

    return list_page_rows(crawl)


def _list_link_rows(crawl: Crawl) -> Iterable[Row]:
    from sentinel.maps.plans.rows import list_link_rows

    return list_link_rows(crawl)


def _write_sitemap(crawl: Crawl, format: str) -> Iterable[bytes]:
    from sentinel.maps.plans.sitemap import list_planned_urls
    from sentinel.reports.sitemap import write_sitemap

    return write_sitemap(crawl, format, list_planned_urls(crawl))


def add_plan_id(crawl: Crawl, rows: list[Row]) -> None:
    """Add the current plan's id, with which a row's form detects that another plan has become current."""
    plans = MapEditSet.objects.filter(**get_scope_lookup(crawl), is_current=True)
    plan_id = plans.values_list("pk", flat=True).first()
    for row in rows:
        row["plan_id"] = plan_id


def _has_edits(crawl: Crawl) -> bool:
    return MapEditSet.objects.filter(**get_scope_lookup(crawl), is_current=True).exclude(edits={}).exists()


PLAN = Report(
    "plan",
    "Planned pages",
    [
        Column("url", "Page", CellType.URL, searchable=True, template="maps/plans/cells/page.html"),
        Column("new_url", "Planned URL", CellType.URL, searchable=True, template="maps/plans/cells/new_url.html"),
        Column(
            "action",
            choices={action: action.capitalize() for action in ("move", "add", "delete", "keep")},
            template="maps/plans/cells/action.html",
        ),
        Column("title", searchable=True, visible=False),
        Column("status", choices=PAGE_STATUSES, template="maps/plans/cells/status.html"),
        Column("parent", "Planned parent", CellType.URL, visible=False),
        Column("redirect_status", "Status of the old URL", CellType.NUMBER, visible=False),
        Column("problem", visible=False),
        Column("note", visible=False),
    ],
    _list_page_rows,
    description="Each page of the edited map with its planned URL. For a deleted page, that is its redirect target.",
    empty="This crawl has no pages to plan with.",
    group=None,
    applies=_has_edits,
    page_path="page_id",
    postprocess_rows=add_plan_id,
)
PLAN_LINKS = Report(
    "plan-links",
    "Links to update",
    [
        Column("source", "On page", CellType.URL, searchable=True),
        Column("new_source", "Planned URL of the page", CellType.URL, visible=False),
        Column("change", cell=CellType.BADGE, choices={"update": "Update", "add": "Add", "remove": "Remove"}),
        Column("url", "Links to", CellType.URL, searchable=True),
        Column("new_url", "Should link to", CellType.URL, searchable=True, below="note"),
        Column("text", searchable=True),
        Column("region", choices={"content": "Content", "navigation": "Navigation"}),
        Column("note", visible=False),
    ],
    _list_link_rows,
    description="The links to add, to point at a planned URL, or to remove, so that none depends on a redirect.",
    empty="The plan changes no link. Move or delete a page on the map, or accept a link suggestion.",
    group=None,
    applies=_has_edits,
    page_path="page_id",
)
PLAN_SITEMAP = Export("plan-sitemap", ["xml", "zip"], _write_sitemap)
