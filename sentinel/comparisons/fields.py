"""Compares the pages of two crawls field by field."""

import json
from collections.abc import Iterator
from typing import Any

from crawler.records import ResourceType, SkipReason, Verdict
from crawler.urls import normalize_percent_encoding
from sentinel.audits.observations import load_robots
from sentinel.comparisons.content_changes import ValueChange, iter_content_changes
from sentinel.comparisons.models import PageField
from sentinel.crawls.history import get_absolute_url, get_relative_url
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.models.urls import DISTINCT_ROLES
from sentinel.reports.page_fields import annotate_page_fields

ALLOWED, BLOCKED = "allowed", "blocked"
_STORED_FIELDS = ("indexable", "indexability", "canonical", "description", "h1", "language", "structured_data")
_COLUMNS = ("pk", "url", "verdict", "cause", "kind", "role", "status", "title", *_STORED_FIELDS)
_BATCH_SIZE = 5000

Fields = dict[str, Any]  # A field that the crawl does not know is absent or None.


def find_field_changes(new: Crawl, old: Crawl) -> Iterator[dict[str, Any]]:
    """Yield a row for each field that both crawls know and that differs, of each URL that is a page in either.

    Then yield the changes of texts, redirect targets and file sizes.
    """
    # As tuples, which take a third of the memory of dictionaries.
    old_rows = {_get_key(old, row[1]): row for row in _iter_rows(old)}
    old_robots, new_robots = load_robots(old), load_robots(new)

    def iter_changes(old_row: Fields, new_row: Fields) -> Iterator[dict[str, Any]]:
        old_fields, new_fields = _get_fields(old_row), _get_fields(new_row)
        for row, fields, robots in ((old_row, old_fields, old_robots), (new_row, new_fields, new_robots)):
            is_blocked = row.get("cause") == SkipReason.ROBOTS or (robots and robots.describe_block(row["url"]))
            fields[PageField.ROBOTS_TXT] = BLOCKED if is_blocked else ALLOWED if robots or row.get("status") else None
        for field in PageField:
            values = old_fields.get(field), new_fields.get(field)
            if values[0] == values[1] or None in values:
                continue
            if field is PageField.CANONICAL and _get_key(old, old_fields[field]) == _get_key(new, new_fields[field]):
                continue
            yield _build_row(ValueChange(field, (old_row | new_row)["pk"], new_row["url"], *values))

    for row in _iter_rows(new):
        if previous := old_rows.pop(_get_key(new, row[1]), None):
            old_row, new_row = dict(zip(_COLUMNS, previous, strict=True)), dict(zip(_COLUMNS, row, strict=True))
            if _is_page(old_row) or _is_page(new_row):
                yield from iter_changes(old_row, new_row)
    # The new robots.txt also decides about the pages that the new crawl did not reach.
    for key, previous in old_rows.items():
        if _is_page(old_row := dict(zip(_COLUMNS, previous, strict=True))):
            yield from iter_changes(old_row, {"url": get_absolute_url(new, key)})
    old_rows.clear()
    yield from map(_build_row, iter_content_changes(new, old))


def _build_row(change: ValueChange) -> dict[str, Any]:
    old, new = (json.dumps(value, ensure_ascii=False) for value in (change.old, change.new))
    return {"kind": change.field.value, "node_id": change.url_id, "url": change.url, "old": old, "new": new}


def _iter_rows(crawl: Crawl) -> Iterator[tuple[Any, ...]]:
    urls = annotate_page_fields(Url.objects.of(crawl).filter(internal=True, kind=ResourceType.PAGE), crawl)
    rows, last_id = urls.order_by("pk").values_list(*_COLUMNS), -1
    while batch := list(rows.filter(pk__gt=last_id)[:_BATCH_SIZE]):
        yield from batch
        last_id = batch[-1][0]


def _get_key(crawl: Crawl, url: str) -> str:
    return normalize_percent_encoding(get_relative_url(crawl, url))


def _is_page(row: Fields) -> bool:
    return row["verdict"] == Verdict.OK and row["role"] in DISTINCT_ROLES


def _get_fields(row: Fields) -> Fields:
    if row.get("verdict") == Verdict.OK and row["indexability"]:
        return row | {"indexable": bool(row["indexable"])}
    if row.get("verdict") in (Verdict.BROKEN, Verdict.REDIRECT):
        return {"status": row["status"], "indexable": False, "indexability": row["verdict"]}
    return {"status": row.get("status")}
