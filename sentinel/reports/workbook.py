"""One XLSX file with a crawl's summary and a sheet for each list that has rows."""

from collections.abc import Generator, Iterator
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from sentinel.crawls.models import Crawl
from sentinel.reports.definition import Access, Report
from sentinel.reports.lists.utils import make_summary_getter
from sentinel.reports.pagination import stream_rows
from sentinel.reports.preparation import bind_report
from sentinel.reports.registry import get_reports

if TYPE_CHECKING:
    from sentinel.reports.xlsx import WorkbookWriter

_FIRST_REPORTS = ("coverage", "redirect-map", "url-list", "pages", "broken", "checks")
_LAST_REPORTS = ("urls", "links")
_SUMMARY_WIDTHS = (32, 14, 110)


def write_workbook(crawl: Crawl, format: str = "xlsx", access: Access | None = None) -> Iterator[bytes]:
    from sentinel.reports.xlsx import stream_workbook  # Lazy: XlsxWriter is slow to import.

    return stream_workbook(partial(_write_sheets, crawl, access or Access()))


def _write_sheets(crawl: Crawl, access: Access, writer: "WorkbookWriter") -> Generator[None, None, None]:
    summary, entries = writer.add_sheet("Summary"), []
    for report in _list_reports(crawl, access):
        entries.append((yield from _write_list(writer, bind_report(report, crawl, {}, access), crawl)))
    entries = [entry for entry in entries if entry[2] or not crawl.is_imported]  # It may lack a list's data.

    add_format = writer.workbook.add_format
    left, bold = add_format({"align": "left", "num_format": "#,##0"}), add_format({"bold": True})
    for index, width in enumerate(_SUMMARY_WIDTHS):
        summary.set_column(index, index, width, left)
    summary.hide_gridlines(2)
    summary.write_string(0, 0, f"Crawl of {crawl}", add_format({"bold": True, "font_size": 16}))
    properties = _describe_crawl(crawl)
    for row_index, (label, value) in enumerate(properties, 2):
        summary.write_string(row_index, 0, label, bold)
        if isinstance(value, datetime):
            summary.write_datetime(row_index, 1, timezone.make_naive(value), writer.time_format)
        elif isinstance(value, int):
            summary.write_number(row_index, 1, value)
        else:
            summary.write_string(row_index, 1, value)
    header_index = len(properties) + 3
    summary.write_row(header_index, 0, ("List", "Rows", "Content"), writer.header_format)
    for row_index, (report, sheet_name, row_count) in enumerate(
        sorted(entries, key=lambda item: not item[2]), header_index + 1
    ):
        if sheet_name:
            summary.write_url(row_index, 0, f"internal:'{sheet_name}'!A1", string=report.title)
        else:
            summary.write_string(row_index, 0, report.title)
        summary.write_number(row_index, 1, row_count, left)
        summary.write_string(row_index, 2, " ".join([report.description, *report.notices]))


def _list_reports(crawl: Crawl, access: Access) -> list[Report]:
    reports = {
        name: report
        for name, report in get_reports().items()
        if (access.can_edit or not report.is_private) and report.applies(crawl)
    }
    middle_names = [name for name in reports if name not in (*_FIRST_REPORTS, *_LAST_REPORTS)]
    return [reports[name] for name in (*_FIRST_REPORTS, *middle_names, *_LAST_REPORTS) if name in reports]


def _write_list(
    writer: "WorkbookWriter", report: Report, crawl: Crawl
) -> Generator[None, None, tuple[Report, str, int]]:
    """Return `report` with the name of its sheet and its row count. An empty list gets no sheet."""
    rows = stream_rows(report, crawl)
    if not (first_rows := list(islice(rows, 1))):
        return report, "", 0
    columns = [column for column in report.columns if column.exported]
    sheet_name, row_count = yield from writer.write_list(report.title, columns, chain(first_rows, rows))
    return report, sheet_name, row_count


def _describe_crawl(crawl: Crawl) -> list[tuple[str, Any]]:
    complete = "Only the listed URLs were checked." if crawl.is_list_crawl else "No gap, within the crawl's options."
    return [
        ("First URL" if crawl.is_list_crawl else "Start URL", crawl.url_alias.convert_to_published(crawl.url)),
        (crawl.creation_label, crawl.created_at),
        ("State", crawl.get_state_display()),
        *(("Coverage", message) for message in [gap.message for gap in crawl.coverage.gaps] or [complete]),
        ("Pages", make_summary_getter("pages")(crawl)),
        ("URLs", make_summary_getter("urls")(crawl)),
        *([] if crawl.is_drawing else [("Broken URLs", make_summary_getter("verdicts", "broken")(crawl))]),
    ]
