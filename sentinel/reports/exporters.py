"""The file formats of reports, written in chunks to a download or to standard output."""

import codecs
import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec
from django.core.management.base import CommandError
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from sentinel.crawls.store.bulk import iter_batches
from sentinel.reports.definition import Column, Report, Row
from sentinel.reports.pagination import stream_rows
from sentinel.reports.query_params import InvalidQueryError, Selection

XLSX_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_BATCH_SIZE = 500
_ZIP_SIGNATURE = b"PK\x03\x04"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# Where the list separator is a semicolon, Excel starts a new cell after each one, even inside our quotes.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")
# JSON allows these raw, but terminals interpret them and some readers split lines at them.
_RAW_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")


@dataclass(frozen=True)
class Exporter:
    """A file format. Each entry of EXPORTERS is offered by the API and the commands for every report."""

    content_type: str
    write: Callable[[Sequence[Column], Iterable[Row], str], Iterator[bytes]]  # also takes the list's title
    excel_prefix: bytes = b""  # precedes a file that is downloaded from a page


def get_exporter(format: str) -> Exporter:
    """Return the exporter for `format`. Raise InvalidQueryError if there is none."""
    if format not in EXPORTERS:
        raise InvalidQueryError(f"format: Unknown value {format!r}. Choose one of: {', '.join(EXPORTERS)}.")
    return EXPORTERS[format]


def write_rows(columns: Sequence[Column], rows: Iterable[Row], format: str, title: str = "") -> Iterator[bytes]:
    """Encode `rows` in `format`, with those of `columns` that are exported."""
    return get_exporter(format).write([column for column in columns if column.exported], rows, title)


def build_download(chunks: Iterable[str | bytes], file_name: str, content_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, file_name)
    return StreamingHttpResponse(chunks, content_type=content_type, headers={"Content-Disposition": disposition})


def build_file_stem(subject: object, suffix: str) -> str:
    return slugify(f"{str(subject)[:60]} {suffix}".replace(".", " ").replace(":", " "))


def build_report_download(
    report: Report, subject: Any, selection: Selection, format: str, *, for_excel: bool = False
) -> StreamingHttpResponse:
    exporter = get_exporter(format)
    chunks = write_rows(
        selection.get_exported_columns(report), stream_rows(report, subject, selection), format, report.title
    )
    if for_excel and exporter.excel_prefix:
        chunks = chain([exporter.excel_prefix], chunks)
    return build_download(chunks, f"{build_file_stem(subject, report.name)}.{format}", exporter.content_type)


def print_rows(columns: Sequence[Column], rows: Iterable[Row], format: str, title: str = "") -> None:
    write_chunks_to_stdout(write_rows(columns, rows, format, title))


def write_chunks_to_stdout(chunks: Iterable[str | bytes]) -> None:
    """Write `chunks` to standard output as UTF-8, regardless of the locale."""
    sys.stdout.flush()
    is_terminal = sys.stdout.isatty()
    for chunk in chunks:
        if is_terminal and chunk[:4] == _ZIP_SIGNATURE:
            raise CommandError("The output is a binary file. Redirect it with `> FILE`.", returncode=2)
        sys.stdout.buffer.write(chunk.encode() if isinstance(chunk, str) else chunk)
    sys.stdout.buffer.flush()


def _iter_csv(columns: Sequence[Column], rows: Iterable[Row], title: str) -> Iterator[bytes]:
    fields = [column.name for column in columns]
    yield _encode_csv_lines([fields])
    for batch in iter_batches(rows, _BATCH_SIZE):
        yield _encode_csv_lines([_format_csv_cell(row[name]) for name in fields] for row in batch)


def _encode_csv_lines(lines: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue().encode()


def _format_csv_cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = " ".join(map(str, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return value
    if not value.isprintable():
        value = _CONTROL.sub(" ", value)
    return value if value[:1].isalnum() and ";" not in value else _FORMULA.sub(r"\1'", value)


def _iter_json_lines(columns: Sequence[Column], rows: Iterable[Row], title: str) -> Iterator[bytes]:
    fields = [column.name for column in columns]
    encoder = msgspec.json.Encoder(enc_hook=str)
    for batch in iter_batches(rows, _BATCH_SIZE):
        lines = encoder.encode_lines([{name: row[name] for name in fields} for row in batch])
        if not lines.isascii() or b"\x7f" in lines:
            lines = _RAW_IN_JSON.sub(lambda raw: b"\\u%04x" % ord(raw[0].decode()), lines)
        yield lines


def _iter_xlsx(columns: Sequence[Column], rows: Iterable[Row], title: str) -> Iterator[bytes]:
    from sentinel.reports.xlsx import stream_workbook  # Lazy: XlsxWriter is slow to import.

    return stream_workbook(lambda writer: writer.write_list(title or "Rows", columns, rows))


EXPORTERS = {
    "csv": Exporter("text/csv; charset=utf-8", _iter_csv, codecs.BOM_UTF8),  # Excel needs the BOM to detect UTF-8.
    "jsonl": Exporter("application/x-ndjson", _iter_json_lines),
    "xlsx": Exporter(XLSX_CONTENT_TYPE, _iter_xlsx),
}
