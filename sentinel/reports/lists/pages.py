"""The list with a row per page, in which duplicates and later pages of a list are merged into their page."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery, TextField, Value

from crawler.page_fields import Indexability
from crawler.records import PageRole
from sentinel.crawls.models import Crawl
from sentinel.reports.definition import Access, CellType, Column, Report
from sentinel.reports.derived import PAGE_FIELDS, URL_SEGMENTS
from sentinel.reports.extraction.columns import build_extraction_columns
from sentinel.reports.lists.utils import build_choice_labels, make_final_count_getter, make_summary_getter
from sentinel.reports.models import UrlSegments
from sentinel.reports.page_fields import query_page_table
from sentinel.reports.traffic.columns import build_traffic_columns

_ROLES = [role for role in PageRole if role.is_page]
_PENDING_NOTICE = "Some columns are still being computed, which is needed only once. Reload the page to see them."
_NO_HTML_NOTICE = "This crawl has no stored HTML, so language and structured data are unknown. Crawl again to get them."


def _query_pages(crawl: Crawl, has_fields: bool, has_sections: bool, annotations: dict[str, Any]) -> QuerySet[Any]:
    segments = UrlSegments.objects.filter(pk=OuterRef("pk"))
    section = F("segments_row__section") if has_fields else Subquery(segments.values("section"))
    pages = query_page_table(crawl, is_derived=has_fields)
    annotations = {"section": section if has_sections else Value(None, TextField()), **annotations}
    annotated: QuerySet[Any] = pages.annotate(**annotations)
    return annotated


def _get_pages(crawl: Crawl) -> QuerySet[Any]:
    has_fields, has_sections = (
        bool(table.derive_or_enqueue(crawl, wait=True)) for table in (PAGE_FIELDS, URL_SEGMENTS)
    )
    return _query_pages(crawl, has_fields, has_sections, {})


def bind_pages(report: Report, crawl: Crawl, access: Access, *, has_sections: bool = False) -> Report:
    """Add the site's extractors and imported metrics to `report`. `has_sections` avoids deriving the sections."""
    from sentinel.crawls.responses.reader import has_stored_html

    column_sets = [
        build_columns(crawl, wait=access.wait)
        for build_columns in (build_extraction_columns, build_traffic_columns)
        if access.can_edit
    ]
    notices = [notice for column_set in column_sets for notice in column_set.notices]
    has_fields = bool(PAGE_FIELDS.derive_or_enqueue(crawl, wait=access.wait))
    has_sections = has_sections or bool(URL_SEGMENTS.derive_or_enqueue(crawl, wait=access.wait))
    if not crawl.is_active:
        if not (has_fields and has_sections) or any(column_set.is_pending for column_set in column_sets):
            notices.append(_PENDING_NOTICE)
        if not has_stored_html(crawl):
            notices.append(_NO_HTML_NOTICE)
    annotations = {name: value for column_set in column_sets for name, value in column_set.annotations.items()}
    return replace(
        report,
        columns=[*report.columns, *(column for column_set in column_sets for column in column_set.columns)],
        rows=partial(_query_pages, has_fields=has_fields, has_sections=has_sections, annotations=annotations),
        notices=notices,
    )


def _make_length_column(name: str, label: str) -> Column:
    return Column(f"{name}_length", f"{label} length", CellType.NUMBER, visible=False)


PAGES = Report(
    "pages",
    "Pages",
    [
        Column("url", "URL", CellType.URL, node="id", searchable=True, below="title"),
        Column("role", choices=build_choice_labels(_ROLES)),
        Column("parent", cell=CellType.URL, path="parent_url", visible=False),
        Column("section"),
        Column("title", searchable=True),
        Column("description", length_path="description_length", visible=False),
        Column("h1", "H1", length_path="h1_length", visible=False),
        Column("canonical", cell=CellType.URL, visible=False),
        Column("indexable", cell=CellType.FLAG, choices={}, visible=False),
        Column("word_count", "Words", CellType.NUMBER),
        Column("depth", cell=CellType.NUMBER, choices={}),
        Column("rank", cell=CellType.NUMBER, decimals=0),
        Column("inlinks", "Links in", CellType.NUMBER),
        Column("indexability", choices={item.value: item.label for item in Indexability}),
        _make_length_column("title", "Title"),
        _make_length_column("description", "Description"),
        _make_length_column("h1", "H1"),
        Column("language", visible=False),
        Column("structured_data", visible=False),
        Column("milliseconds", "Time (ms)", CellType.NUMBER, path="response_time_ms", visible=False),
        Column("size", cell=CellType.BYTES, visible=False),
        Column("outlinks", "Links out", CellType.NUMBER, visible=False),
        Column("in_sitemap", cell=CellType.FLAG, visible=False),
    ],
    _get_pages,
    description="The site's content and listing pages. Duplicates and later pages of a list count for their page.",
    empty="No page has been read yet. Pages appear here while the crawl runs.",
    group="",
    all_urls_report="urls",
    order=29,
    count=make_summary_getter("pages"),
    total=make_final_count_getter(make_summary_getter("pages")),
    bind=bind_pages,
    presets={
        "Titles and descriptions": "columns=url,title,title_length,description,description_length,h1,h1_length",
        "Indexing": "columns=url,indexable,indexability,canonical,in_sitemap,language,structured_data",
        "Links and speed": "columns=url,depth,rank,inlinks,outlinks,size,milliseconds",
    },
)
