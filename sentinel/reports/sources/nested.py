"""Row source for reports with several rows per parent, such as the links of each page."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from django.db.models import Count, Sum

from sentinel.crawls.store.bulk import iter_batches
from sentinel.reports.definition import Column, NestedQuery, Report, Row
from sentinel.reports.query_params import Selection
from sentinel.reports.sources.queryset import QueriedRows


def create_nested_source(
    report: Report, subject: Any, nested: NestedQuery, selection: Selection
) -> "NestedRows | QueriedRows":
    """Return the source that filters and sorts only parents, unless `selection` involves the children."""
    columns = [
        *(column for column, _ in selection.filters),
        *(condition.column for condition in selection.conditions),
        *filter(None, [selection.sort]),
        *(column for column in report.columns if column.searchable and selection.text),
    ]
    if nested.flat is None or not (selection.segment or any(column.child_path for column in columns)):
        return NestedRows(report, subject, nested, selection)
    flat_selection = replace(
        selection,
        filters=[(_flatten_column(column), value) for column, value in selection.filters],
        conditions=[replace(item, column=_flatten_column(item.column)) for item in selection.conditions],
        sort=selection.sort and _flatten_column(selection.sort),
    )
    flat_report = replace(
        report, columns=list(map(_flatten_column, report.columns)), extra=(*report.extra, *nested.flat_extra)
    )
    if selection.sort:
        return QueriedRows(flat_report, subject, nested.flat, flat_selection)
    return _FilteredChildRows(flat_report, subject, nested, flat_selection)


def _flatten_column(column: Column) -> Column:
    return replace(column, path=column.child_path, computed=False) if column.child_path else column


class _FilteredChildRows(QueriedRows):
    """Finds a slice from each parent's count of selected children, as sorting them all looks up a parent for each."""

    def __init__(self, report: Report, subject: Any, nested: NestedQuery, selection: Selection) -> None:
        assert nested.flat is not None
        super().__init__(report, subject, nested.flat, selection)
        self._parents = nested.parents

    def get_slice(self, start: int, end: int) -> tuple[list[Row], int]:
        counts = dict(self.selected.order_by().values_list("url_id").annotate(row_count=Count("*")))
        total = sum(counts.values())
        end, row_count, keys, whole_parent_ids = min(end, total), 0, list[int](), list[int]()
        children = self.selected.values_list("pk", flat=True)
        for parent_id in self._parents.values_list("url_id", flat=True) if start < end else ():
            first, row_count = row_count, row_count + counts.get(parent_id, 0)
            if start <= first < row_count <= end:
                whole_parent_ids.append(parent_id)
            elif first < row_count and start < row_count:  # Only the first and the last parent are cut.
                keys += children.filter(url_id__in=whole_parent_ids)
                whole_parent_ids = []
                keys += children.filter(url_id=parent_id).order_by("source_id", "pk")[
                    max(start - first, 0) : end - first
                ]
            if row_count >= end:
                break
        return self.fetch([*keys, *children.filter(url_id__in=whole_parent_ids)]), total


class NestedRows:
    def __init__(self, report: Report, subject: Any, nested: NestedQuery, selection: Selection) -> None:
        self._nested = nested
        report_with_sizes = replace(report, extra=(*report.extra, nested.size))
        self._parents = QueriedRows(report_with_sizes, subject, nested.parents, selection)

    def get_slice(self, start: int, end: int) -> tuple[list[Row], int]:
        total = self._parents.get_known_total()
        if total is None:
            self._parents.cache_matching_keys()
            total = self._parents.selected.aggregate(total=Sum(self._nested.size))["total"] or 0
        end = min(end, total)
        if start >= end:
            return [], total
        if start > total - end:  # closer to the end, so scan backwards
            keys, _, trailing_count = self._find_parents(total - end, total - start, backwards=True)
            keys, offset = keys[::-1], trailing_count
        else:
            keys, offset, _ = self._find_parents(start, end, backwards=False)
        return list(islice(self._nested.children(self._parents.fetch(keys), offset), end - start)), total

    def iter_batches(self, size: int) -> Iterator[list[Row]]:
        return iter_batches(
            (row for rows in self._parents.iter_batches(size) for row in self._nested.children(rows, 0)), size
        )

    def _find_parents(self, start: int, end: int, *, backwards: bool) -> tuple[list[int], int, int]:
        """Return the keys of the parents of rows `start` to `end`, and their row counts before and after that range."""
        parents = self._parents.selected.reverse() if backwards else self._parents.selected
        keys: list[int] = []
        preceding_count = row_count = 0
        for key, size in self._parents.iter_first(parents.values_list("pk", self._nested.size), end):
            row_count += size
            if row_count <= start:
                preceding_count = row_count
                continue
            keys.append(key)
            if row_count >= end:
                break
        return keys, start - preceding_count, max(row_count - end, 0)
