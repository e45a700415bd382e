"""The XML of a sheet that holds a list. XlsxWriter takes several times as long per cell, and cannot stream."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils import timezone
from xlsxwriter.utility import xl_col_to_name, xl_range

from sentinel.reports.definition import CellType, Column, Row

_MAX_CELL_LENGTH = 32_767  # in UTF-16 code units
_MAX_EXACT_INTEGER = 10**15  # Excel keeps 15 digits.
_EPOCH = datetime(1899, 12, 30)  # Day 0, for dates from March 1900 on.
_INVALID_IN_XML = r"\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff"
# Excel reads `_xHHHH_` as a character, so the underscore of a literal one is escaped too.
_ESCAPED = re.compile(rf"[&<>{_INVALID_IN_XML}]|_(?=x[0-9a-fA-F]{{4}}[_{_INVALID_IN_XML}])")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class CellStyles(NamedTuple):
    """Indexes of the workbook's cell formats."""

    header: int
    time: int
    percent: int


class SheetFormatter:
    def __init__(self, columns: Sequence[Column], widths: Sequence[int], styles: CellStyles) -> None:
        self._widths, self._styles = widths, styles
        self._columns = [(xl_col_to_name(index), column) for index, column in enumerate(columns)]
        # Most texts of a long list repeat.
        self._format_text: Callable[[str], str] = lru_cache(maxsize=4096)(_format_text_cell)

    def format_start(self) -> str:
        widths = "".join(
            f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
            for number, width in enumerate(self._widths, 1)
        )
        header = "".join(
            f'<c r="{letter}1" s="{self._styles.header}"{self._format_text(column.name)}'
            for letter, column in self._columns
        )
        return (
            '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
            '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
            '<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><sheetViews><sheetView workbookViewId="0">'
            '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
            f'<sheetFormatPr defaultRowHeight="15"/><cols>{widths}</cols><sheetData><row r="1">{header}</row>'
        )

    def format_rows(self, rows: Sequence[Row], first_number: int) -> str:
        parts: list[str] = []
        append, format_text = parts.append, self._format_text
        cells = [(f'<c r="{letter}', column.name, column.cell) for letter, column in self._columns]
        for row, number in zip(rows, map(str, range(first_number, first_number + len(rows))), strict=True):
            append(f'<row r="{number}">')
            for start, name, cell in cells:
                if (value := row[name]) is not None and value != "":
                    rest = format_text(value) if type(value) is str else self._format_value(value, cell)
                    append(f'{start}{number}"{rest}')
            append("</row>")
        return "".join(parts)

    def format_end(self, last_number: int) -> str:
        cell_range = xl_range(0, 0, last_number - 1, len(self._columns) - 1)
        return (
            f'</sheetData><autoFilter ref="{cell_range}"/>'
            '<pageMargins left="0.7" right="0.7" top="0.75" bottom="0.75" header="0.3" footer="0.3"/>'
            '<pageSetup fitToHeight="0" orientation="landscape"/></worksheet>'
        )

    def _format_value(self, value: Any, cell: CellType) -> str:
        """Return the part of a cell's element that follows its reference."""
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v></c>'
        if isinstance(value, int | float) and math.isfinite(value) and abs(value) < _MAX_EXACT_INTEGER:
            if cell == CellType.PERCENT:
                return f' s="{self._styles.percent}"><v>{value / 100:.16G}</v></c>'
            return f"><v>{value:.16G}</v></c>"
        if isinstance(value, datetime):
            return f' s="{self._styles.time}"><v>{(timezone.make_naive(value) - _EPOCH) / timedelta(days=1)}</v></c>'
        return self._format_text(convert_to_text(value))


def convert_to_text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _format_text_cell(text: str) -> str:
    if len(text) > _MAX_CELL_LENGTH // 2:
        text = text.encode("utf-16-le", "replace")[: 2 * _MAX_CELL_LENGTH].decode("utf-16-le", "ignore")
    escaped = _ESCAPED.sub(lambda match: _ENTITIES.get(match[0], f"_x{ord(match[0]):04X}_"), text)
    space = ' xml:space="preserve"' if escaped != escaped.strip() else ""
    return f' t="inlineStr"><is><t{space}>{escaped}</t></is></c>'
