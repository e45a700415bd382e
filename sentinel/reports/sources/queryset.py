"""Row source for reports that are querysets.

Only keys are filtered and sorted. The columns, with their joins, are then fetched for the requested rows only.
"""

import pickle
from collections.abc import Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any

from django.db.models import F, OrderBy, Q, QuerySet

from sentinel.crawls.store.bulk import iter_batches
from sentinel.reports.definition import Column, Report, Row
from sentinel.reports.query_params import Selection

_SPOOL_BYTES = 1024 * 1024
_MAX_CACHED_KEYS = 1000
_MAX_SORT_LIMIT = 10_000


class QueriedRows:
    def __init__(self, report: Report, subject: Any, queryset: QuerySet[Any], selection: Selection) -> None:
        self._report, self._subject, self._selection = report, subject, selection
        stored = [column for column in report.columns if not column.computed]
        self._paths = {column.name: column.lookup for column in stored}
        for path in (*report.extra, *(column.node for column in stored if column.node)):
            self._paths.setdefault(path, path)
        # Aggregated rows have no primary key.
        self._keyed = queryset.query.group_by is None and not queryset.query.distinct
        # Only the test for an empty cell can match a null.
        self._joined_columns = {item.column.name: item.column for item in selection.conditions if item.value != ""}
        joined = queryset
        for column in self._joined_columns.values():
            joined = column.join(joined) if column.join else joined
        self.selected = self._apply_ordering(self._apply_filters(joined))
        self._by_key = self._apply_ordering(queryset)
        self._by_key.query.clear_where()  # Otherwise SQLite prefers the filter's index to the primary key.

    def get_slice(self, start: int, end: int) -> tuple[list[Row], int]:
        """Return the rows from `start` to `end`, and the count of all selected rows."""
        total = self.get_known_total()
        key_count = self.cache_matching_keys() if total is None else None
        if total is None:
            total = self._count_rows(self.selected) if key_count is None else key_count
        end, column = min(end, total), self._selection.sort
        if start >= end:
            return [], total
        if key_count is None and column and column.join and column.name not in self._joined_columns:
            return self.fetch(self._read_joined_slice(column, start, end, total)), total
        return self.fetch(self._read_slice(self._get_entries(), start, end, total)), total

    def _read_joined_slice(self, column: Column, start: int, end: int, total: int) -> list[Any]:
        """Sort only the rows that have a value in `column`, as they precede the others."""
        assert column.join
        joined = self._apply_ordering(column.join(self.selected)).values_list("pk", flat=True)
        if end <= _MAX_SORT_LIMIT and len(keys := self._read_forwards(joined, start, end)) == end - start:
            return keys
        count = self._count_rows(joined)
        keys = self._read_slice(joined, start, min(end, count), count) if start < count else []
        others = self.selected.filter(**{f"{column.lookup}__isnull": True}).order_by("pk").values_list("pk", flat=True)
        if end > count:
            keys += self._read_slice(others, max(start - count, 0), end - count, total - count)
        return keys

    def _count_rows(self, rows: QuerySet[Any, Any]) -> int:
        if not self._keyed or not rows.query.annotations:
            return rows.count()
        # SQLite drops an annotation's unused outer join only outside an aggregate. The slice forces a subquery.
        return rows.order_by().values("pk")[: 2**31].count()

    def get_known_total(self) -> int | None:
        return self._report.total(self._subject) if self._report.total and not self._selection.is_filtered else None

    def cache_matching_keys(self) -> int | None:
        """Cache the matching keys and return their count, or None if there are too many.

        A selective filter scans the whole table, and the keys avoid a second scan.
        """
        if not self._keyed:
            return None
        keys = list(self.selected.order_by().values_list("pk", flat=True)[: _MAX_CACHED_KEYS + 1])
        if len(keys) > _MAX_CACHED_KEYS:
            return None
        self.selected = self._by_key.filter(pk__in=keys)
        return len(keys)

    def iter_batches(self, size: int) -> Iterator[list[Row]]:
        """Yield rows in batches of `size`.

        The keys are spooled first, so that no cursor stays open during a slow download.
        """
        with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            count = 0
            for entries in iter_batches(self._get_entries().iterator(size), size):
                pickle.dump(entries, spool)
                count += 1
            spool.seek(0)
            for _ in range(count):
                yield self.fetch(pickle.load(spool))

    def _apply_filters(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        queryset = queryset.filter(**{column.lookup: filter_value for column, filter_value in self._selection.filters})
        queryset = queryset.filter(*(condition.build_filter() for condition in self._selection.conditions))
        if self._selection.segment:
            queryset = self._selection.segment.filter_rows(queryset, self._report.segment_path)
        if not self._selection.text:
            return queryset
        if self._report.search:
            return queryset.filter(self._report.search(self._subject, self._selection.text))
        searched = (
            (f"{column.lookup}__icontains", variant)
            for column in self._report.columns
            if column.searchable and not column.computed
            for variant in self._selection.get_text_variants(column)
        )
        return queryset.filter(Q(*searched, _connector=Q.OR))

    def _apply_ordering(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Order `queryset` with a tie-breaker, so that no row appears on two pages."""
        order: list[Any] = list(queryset.query.order_by or queryset.model._meta.ordering or ())
        tie_breakers = ["pk"] if self._keyed else list(self._paths.values())
        if column := self._selection.sort:
            order = [
                OrderBy(F(path), descending=self._selection.descending, nulls_last=True)
                for path in column.sort_paths or [column.lookup]
            ]
        return queryset.order_by(*order, *tie_breakers)

    def iter_first(self, entries: QuerySet[Any, Any], count: int) -> Iterator[Any]:
        """Iterate over the first `count` of `entries`.

        SQLite sorts several times slower with a large LIMIT than with none.
        """
        return islice(
            (entries if self._selection.sort and count > _MAX_SORT_LIMIT else entries[:count]).iterator(), count
        )

    def _read_slice(self, entries: QuerySet[Any, Any], start: int, end: int, total: int) -> list[Any]:
        if start > total - end:  # closer to the end, so scan backwards
            return self._read_forwards(entries.reverse(), total - end, total - start)[::-1]
        return self._read_forwards(entries, start, end)

    def _read_forwards(self, entries: QuerySet[Any, Any], start: int, end: int) -> list[Any]:
        return list(islice(self.iter_first(entries, end), start, None) if self._selection.sort else entries[start:end])

    def _get_entries(self) -> QuerySet[Any, Any]:
        if self._keyed:
            return self.selected.values_list("pk", flat=True)
        return self.selected.values_list(*self._paths.values())

    def fetch(self, entries: list[Any]) -> list[Row]:
        if self._keyed:
            fetched = self._by_key.order_by().filter(pk__in=entries).values_list("pk", *self._paths.values())
            values_by_key = {values[0]: values[1:] for values in fetched}
            entries = [
                values_by_key[key] for key in entries if key in values_by_key
            ]  # A running crawl may have dropped some.
        return [dict(zip(self._paths, values, strict=True)) for values in entries]
