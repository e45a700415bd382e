"""Reports that joined access logs add to a crawl. They contain counts, and no text from the logs."""

from collections.abc import Callable
from functools import partial

from sentinel.bots import queries
from sentinel.crawls.models import Crawl, Listing
from sentinel.reports.definition import CellType, Column, Report
from sentinel.reports.lists.listed_links import PARENT_PATHS, add_first_links

_NO_LOGS_HINT = "If no access logs are joined to this crawl yet, add them under Bots."
_PEOPLE_COLUMN = Column("people", "Hits by people", CellType.NUMBER)
_URL_COLUMN = Column("url", "URL", CellType.URL, path="url__url", node="id", searchable=True, below="title")
_TITLE_COLUMN = Column("title", path="url__title", searchable=True)


def _make_count_getter(name: str) -> Callable[[Crawl], int | None]:
    return lambda crawl: traffic.counts.get(name) if (traffic := queries.get_traffic(crawl)) else None


def _is_joined(crawl: Crawl) -> bool:
    return queries.get_traffic(crawl) is not None


HITS = Report(
    "hits",
    "Hits by people and bots",
    [
        _URL_COLUMN,
        _TITLE_COLUMN,
        _PEOPLE_COLUMN,
        Column("bots", "By bots", CellType.NUMBER),
        Column("engines", "By search engines", CellType.NUMBER),
    ],
    lambda crawl: queries.get_crawl_hits(crawl).order_by("-people", "-bots"),
    description="How often the access logs show each of the site's URLs.",
    empty=f"The logs show none of this crawl's URLs. {_NO_LOGS_HINT}",
    group="Visitors",
    order=10,
    applies=_is_joined,
)

BROKEN_BY_HITS = Report(
    "broken-hits",
    "Broken links by real hits",
    [
        Column("url", "URL", CellType.URL, path="url__url", node="url_id", searchable=True, below="reason"),
        Column("reason", path="url__reason", sortable=False),
        Column("hits", "Hits by people", CellType.NUMBER),
        Column("harm", "Impact", CellType.NUMBER, path="impact_score"),
        Column("pages", cell=CellType.NUMBER),
        Column(
            "first_links", "Found on", CellType.URL, computed=True, exported=False, template="reports/first_links.html"
        ),
    ],
    queries.get_broken_urls_by_hits,
    extra=PARENT_PATHS,
    postprocess_rows=partial(add_first_links, Listing.BROKEN),
    description="Fix from the top. Logs do not show hits on external URLs, so those follow by impact.",
    empty=f"No broken link to rank. {_NO_LOGS_HINT}",
    group="Visitors",
    order=20,
    applies=_is_joined,
)

UNVISITED = Report(
    "unvisited",
    "Pages no search engine visited",
    [_URL_COLUMN, _TITLE_COLUMN, _PEOPLE_COLUMN, Column("depth", cell=CellType.NUMBER, path="url__depth")],
    lambda crawl: queries.get_crawl_hits(crawl).filter(unvisited=True).order_by("-people"),
    description="Indexable pages that no search engine requested. Add more prominent links to them.",
    empty=f"No page was missed. {_NO_LOGS_HINT}",
    total=_make_count_getter("unvisited"),
    group="Visitors",
    order=40,
    count=_make_count_getter("unvisited"),
    applies=_is_joined,
)
