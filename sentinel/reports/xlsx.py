"""Streams lists as XLSX in constant memory. A text is always a string cell, never a formula or a link.

Each list's sheet goes into the archive while its rows are read. XlsxWriter then adds all other parts of the file.
"""

import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter.workbook import Workbook
from xlsxwriter.worksheet import Worksheet

from sentinel.reports.definition import CellType, Column, Row
from sentinel.reports.xlsx_sheets import CellStyles, SheetFormatter, convert_to_text

MAX_SHEET_ROWS = 1_048_576  # Excel's limit, including the header
_MAX_SHEET_BYTES = 2**30  # From twice this size on, a member of the archive would need ZIP64.
_MAX_SHEET_NAME_LENGTH = 31
_MAX_COLUMN_WIDTH, _WIDTH_SAMPLE_SIZE = 60, 200
_INVALID_IN_SHEET_NAME = re.compile(r"[\[\]:*?/\\']")
_BATCH_SIZE = 500


class _ChunkBuffer(io.RawIOBase):
    """It is not seekable, so ZipFile never returns to bytes that have been sent."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self._chunks.append(bytes(chunk))
        return len(chunk)

    def pop_bytes(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


class WorkbookWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._other_parts = archive, io.BytesIO()
        self.workbook = Workbook(self._other_parts, {"in_memory": True})
        self.header_format = self.workbook.add_format({"bold": True, "bg_color": "#E8ECF2", "bottom": 1})
        self.time_format = self.workbook.add_format({"num_format": "yyyy-mm-dd hh:mm", "align": "left"})
        formats = (self.header_format, self.time_format, self.workbook.add_format({"num_format": "0.0%"}))
        self._styles = CellStyles(*(cell_format._get_xf_index() for cell_format in formats))
        self._sheet_names: set[str] = set()

    def add_sheet(self, title: str) -> Worksheet:
        """Add a sheet named `title`, with a number if that name is taken."""
        stem, number = _INVALID_IN_SHEET_NAME.sub(" ", title).strip(), 1
        name = stem[:_MAX_SHEET_NAME_LENGTH]
        while name.lower() in self._sheet_names:
            number += 1
            name = stem[: _MAX_SHEET_NAME_LENGTH - len(f" ({number})")] + f" ({number})"
        self._sheet_names.add(name.lower())
        sheet = self.workbook.add_worksheet(name)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def write_list(
        self, title: str, columns: Sequence[Column], rows: Iterable[Row]
    ) -> Generator[None, None, tuple[str, int]]:
        """Write `rows` to as many sheets as they need, and yield after each batch.

        Return the first sheet's name and the row count.
        """
        iterator = iter(rows)
        sample = list(islice(iterator, _WIDTH_SAMPLE_SIZE))
        formatter = SheetFormatter(columns, [_measure_width(column, sample) for column in columns], self._styles)
        sheet_names: list[str] = []
        iterator, total = chain(sample, iterator), 0
        while (first_rows := list(islice(iterator, 1))) or not sheet_names:
            sheet = self.add_sheet(title)
            sheet_names.append(sheet.name)
            row_count = yield from self._write_sheet(sheet, formatter, chain(first_rows, iterator))
            # These define names in the workbook's own part.
            sheet.autofilter(0, 0, row_count, len(columns) - 1)
            sheet.repeat_rows(0)
            total += row_count
        return sheet_names[0], total

    def write_other_parts(self) -> None:
        self.workbook.close()
        with ZipFile(self._other_parts) as parts:
            for name in [name for name in parts.namelist() if name not in self._archive.namelist()]:
                self._archive.writestr(name, parts.read(name))

    def _write_sheet(
        self, sheet: Worksheet, formatter: SheetFormatter, rows: Iterator[Row]
    ) -> Generator[None, None, int]:
        """Write as many of `rows` as fit, and return their count."""
        with self._archive.open(f"xl/worksheets/sheet{sheet.index + 1}.xml", "w") as file:
            size, last_number = file.write(formatter.format_start().encode()), 1
            while size < _MAX_SHEET_BYTES and (
                batch := list(islice(rows, min(_BATCH_SIZE, MAX_SHEET_ROWS - last_number)))
            ):
                size += file.write(formatter.format_rows(batch, last_number + 1).encode())
                last_number += len(batch)
                yield
            file.write(formatter.format_end(last_number).encode())
        return last_number - 1


def stream_workbook(write_sheets: Callable[[WorkbookWriter], Generator[None, None, object]]) -> Iterator[bytes]:
    """Yield the file of the workbook that `write_sheets` fills, a chunk each time that it yields."""
    buffer = _ChunkBuffer()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with closing(write_sheets(writer := WorkbookWriter(archive))) as steps:
            yield from filter(None, (buffer.pop_bytes() for _ in steps))
        writer.write_other_parts()
    yield buffer.pop_bytes()


def _measure_width(column: Column, sample: list[Row]) -> int:
    if column.cell == CellType.TIME:
        return 18
    lengths = (len(convert_to_text(row[column.name] or "")) for row in sample if not column.is_numeric)
    return min(max(len(column.name) + 5, max(lengths, default=0) + 2, 10), _MAX_COLUMN_WIDTH)  # 5 for the filter button
