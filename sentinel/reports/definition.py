"""Report definitions, from which the web table, API list, CSV, JSON Lines and `sentinel export` are generated.

An app's `reports.py` registers them in the registries of sentinel.reports.hookspecs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol, runtime_checkable

from django.db.models import Q, QuerySet

Row = dict[str, Any]
RowPostprocessor = Callable[[Any, list[Row]], None]  # Takes the subject and a batch of rows; mutates the rows.


class CellType(StrEnum):
    """The data type of a column, which determines its formatting."""

    TEXT = "text"
    URL = "url"
    NUMBER = "number"
    BYTES = "bytes"
    PERCENT = "percent"  # from 0 to 100
    BADGE = "word"  # a verdict, a state or a change
    FLAG = "flag"
    TIME = "time"


@dataclass(frozen=True)
class Column:
    name: str  # in exports and the API, and the key in a row
    label: str = ""
    cell: CellType = CellType.TEXT
    _: KW_ONLY
    path: str = ""  # ORM lookup, if it differs from `name`
    computed: bool = False  # set by `postprocess_rows`, so neither sortable nor searchable
    child_path: str = ""  # of a computed column, in NestedQuery.flat; it can then be sorted and filtered
    sort_paths: Sequence[str] = ()  # lookups to sort by, in place of `path`
    number_path: str = ""  # of a text column: the lookup of its numeric value, for comparisons
    length_path: str = ""  # of a text column: the lookup of its length, if that is quicker to read
    # Keeps the rows in which `lookup` is not null, and redefines the column's annotations through an inner join.
    join: Callable[[QuerySet[Any]], QuerySet[Any]] | None = None
    sortable: bool = True
    searchable: bool = False  # by the filter box
    choices: Mapping[str, str] | None = None  # labels by value, for a drop-down filter; if empty, only `?name=value`
    decimals: int = 2  # maximum, in the web table
    visible: bool = True  # in the web table
    exported: bool = True
    node: str = ""  # lookup or row key of a Url id: the cell links to its details, and the first such to the map
    below: str = ""  # name of a column to show as secondary text in this one
    link: Callable[[Any, Row], str] | None = None  # returns the cell's href for the subject and the row
    template: str = ""  # renders the cell from `row`, `value`, `subject` and `can_edit`

    @property
    def heading(self) -> str:
        return self.label or self.name.replace("_", " ").capitalize()

    @property
    def lookup(self) -> str:
        return self.path or self.name

    @property
    def can_sort(self) -> bool:
        return self.sortable and self.is_queryable

    @property
    def is_queryable(self) -> bool:
        return not self.computed or bool(self.child_path)

    @property
    def is_numeric(self) -> bool:
        return self.cell in (CellType.NUMBER, CellType.BYTES, CellType.PERCENT)


@dataclass(frozen=True)
class NestedQuery:
    """Child rows grouped by parent. Only `parents` is filtered and sorted, which is much faster."""

    parents: QuerySet[Any]
    size: str  # lookup of a parent's child count, which is at least 1
    # Takes parents and an offset into the first one's children; lazily yields rows with the computed columns.
    children: Callable[[list[Row], int], Iterable[Row]]
    # The same rows with the parents' lookups, for a selection that involves a column's `child_path`.
    # They are in the order of their parents, with which they share `url_id`, and then of `source_id`.
    flat: QuerySet[Any] | None = None
    flat_extra: Sequence[str] = ()  # further lookups in `flat`, for the keys that `children` adds


@dataclass(frozen=True)
class Access:
    """How a caller reads a report."""

    can_edit: bool = True  # False for a share link, which must not reveal extracted values or imported traffic
    wait: bool = True  # for derived rows; a web page shows what is ready instead


@runtime_checkable
class LazyRows(Protocol):
    """Rows computed in Python that can return a slice and the total count without computing all rows."""

    def get_slice(self, start: int, end: int) -> tuple[list[Row], int]: ...


@dataclass(frozen=True)
class Report:
    name: str
    title: str
    columns: Sequence[Column]
    rows: Callable[[Any], QuerySet[Any] | NestedQuery | Iterable[Row]]  # from the subject, in the default order
    _: KW_ONLY
    description: str = ""
    empty: str = "Nothing was found."  # Should state the next step.
    subject: str = "crawl"  # or a Subject's name
    extra: Sequence[str] = ()  # further lookups, for `postprocess_rows`, links and templates
    postprocess_rows: RowPostprocessor | None = None
    search: Callable[[Any, str], Q] | None = None  # replaces the default text filter if its joins would be slow
    search_hint: str = ""  # what `search` matches, for the filter box
    total: Callable[[Any], int | None] | None = None  # the row count, if it is known without a query
    grouped: "Report | None" = None  # replaces the flat rows in the web table
    accepted_only: "Report | None" = None  # exported instead with `--accepted-only`
    # The switch between pages and every URL: `?urls=all` selects these rows, or the switch links to another report.
    all_url_rows: Callable[[Any], QuerySet[Any]] | None = None
    all_urls_report: str = ""
    # The group in the crawl's navigation: "" makes a tab, and None hides the report.
    group: str | None = "Content"
    order: int = 50
    count: Callable[[Any], int | None] | None = None  # Called on every page, so it must not scan.
    severity: str = ""  # "bad" or "warn"; applies if the count is positive
    applies: Callable[[Any], bool] = lambda subject: True  # whether the navigation shows it
    is_private: bool = False  # hidden from share links
    page_path: str = ""  # the lookup or row key of the Url id that decides a row's segment; see `segment_path`
    # Takes this report, the subject and a segment's name, for a report whose rows have no page.
    select_segment: "Callable[[Report, Any, str], Report] | None" = None
    # Returns this report with the columns and rows that depend on the subject, such as a site's extractors.
    bind: "Callable[[Report, Any, Access], Report] | None" = None
    notices: Sequence[str] = ()  # shown above the table; set by `bind`
    presets: Mapping[str, str] = field(default_factory=dict)  # built-in views: query strings by name

    def select_urls(self, scope: str | None) -> "Report":
        """Return this report with the rows for `scope`, the value of the `urls` query parameter."""
        if scope == "all" and self.all_url_rows:
            return replace(self, rows=self.all_url_rows, grouped=None, total=None)
        return self

    @property
    def segment_path(self) -> str:
        """`page_path`, or else the node of the `source` column or of the first column that has one."""
        columns = sorted((column for column in self.columns if column.node), key=lambda column: column.name != "source")
        return self.page_path or (columns[0].node if columns and columns[0].is_queryable else "")

    @property
    def fields(self) -> list[str]:
        return [column.name for column in self.columns if column.exported]


@dataclass(frozen=True)
class ReportExtension:
    """Columns and buttons that one app adds to the web table of another app's report."""

    report: str
    columns: Sequence[Column] = ()  # set by `postprocess_rows`, or rendered by their templates
    postprocess_rows: RowPostprocessor | None = None
    toolbar: str = ""  # a template for buttons beside the downloads


@dataclass(frozen=True)
class Export:
    """A non-tabular export: `sentinel export ID NAME --format FORMAT`."""

    name: str
    formats: Sequence[str]  # The first is the default.
    write: Callable[[Any, str], Iterable[str | bytes]]  # takes the subject and the format; may raise InvalidQueryError
    subject: str = "crawl"
    write_accepted_only: Callable[[Any, str], Iterable[str | bytes]] | None = None  # for `--accepted-only`


@dataclass(frozen=True)
class Subject:
    """An object type, other than a crawl, whose id `sentinel export` accepts. Plain integers are crawl ids."""

    name: str
    find: Callable[[str], Any]  # takes the raw id, such as census-3; returns None for ids of other types
