from datetime import UTC, datetime

import pytest
from django.utils import timezone

from sentinel.reports import xlsx
from sentinel.reports.definition import CellType, Column
from sentinel.reports.exporters import write_rows
from tests.support.spreadsheets import open_xlsx

TIME = datetime(2026, 1, 2, 3, 4, tzinfo=UTC)


def write_sheets(values, cell=CellType.TEXT):
    return open_xlsx(write_rows([Column("value", cell=cell)], [{"value": value} for value in values], "xlsx", "A/B"))


@pytest.mark.parametrize(
    ("value", "cell", "expected", "data_type"),
    [
        ("=1+1", CellType.TEXT, "=1+1", "s"),
        ("{=SUM(A1)}", CellType.TEXT, "{=SUM(A1)}", "s"),
        ("007", CellType.TEXT, "007", "s"),
        ("<r><f>1</r>", CellType.TEXT, "<r><f>1</r>", "s"),
        (" a & b\n", CellType.TEXT, " a & b\n", "s"),
        ("\x01\ud800", CellType.TEXT, "_x0001__xD800_", "s"),
        ("_x0041_", CellType.TEXT, "_x005F_x0041_", "s"),
        ("a" * 40_000, CellType.TEXT, "a" * 32_767, "s"),
        ("😀" * 20_000, CellType.TEXT, "😀" * 16_383, "s"),
        ("_x0041\x01", CellType.TEXT, "_x005F_x0041_x0001_", "s"),
        (["a", "b"], CellType.TEXT, "a b", "s"),
        (10**15, CellType.NUMBER, "1000000000000000", "s"),
        (1e-7, CellType.NUMBER, 1e-7, "n"),
        (404, CellType.NUMBER, 404, "n"),
        (25, CellType.PERCENT, 0.25, "n"),
        (False, CellType.FLAG, False, "b"),
        (TIME, CellType.TIME, timezone.make_naive(TIME), "d"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_write_rows_xlsx_value_keeps_type(value, cell, expected, data_type):
    written = write_sheets([value], cell).active["A2"]

    assert written.value == expected
    assert written.data_type == data_type


@pytest.mark.parametrize(("row_count", "expected"), [(0, [[]]), (3, [[0, 1, 2]]), (7, [[0, 1, 2], [3, 4, 5], [6]])])
def test_write_rows_xlsx_past_row_limit_continues_on_next_sheet(monkeypatch, row_count, expected):
    monkeypatch.setattr(xlsx, "MAX_SHEET_ROWS", 4)

    sheets = write_sheets(range(row_count)).worksheets

    assert [[value for (value,) in sheet.values] for sheet in sheets] == [["value", *values] for values in expected]
    assert [sheet.auto_filter.ref for sheet in sheets] == [
        f"A1{f':A{len(rows) + 1}' * bool(rows)}" for rows in expected
    ]
    assert {sheet.freeze_panes for sheet in sheets} == {"A2"}


def test_write_rows_xlsx_past_size_limit_continues_on_next_sheet(monkeypatch):
    monkeypatch.setattr(xlsx, "_MAX_SHEET_BYTES", 5000)

    sheets = write_sheets(range(700)).worksheets

    assert [sheet.max_row - 1 for sheet in sheets] == [500, 200]


def test_write_rows_xlsx_first_chunk_precedes_last_row():
    rows = ({"value": value} for value in range(2000))
    chunks = write_rows([Column("value")], rows, "xlsx")

    assert next(chunks).startswith(b"PK")
    chunks.close()
    assert next(rows, None) is not None
