"""A column of `pages` for each imported metric."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Max, Min, Subquery

from sentinel.crawls.models import Crawl, get_url_index, make_url_id
from sentinel.crawls.store.bulk import iter_batches
from sentinel.reports.definition import CellType, Column
from sentinel.reports.models import PageValue, TrafficImport
from sentinel.reports.traffic.weights import find_traffic
from sentinel.reports.value_columns import ColumnSet, filter_page_values, make_value_join


class MetricColumn(NamedTuple):
    kind: str  # of its PageValue rows
    name: str
    label: str
    is_percent: bool
    is_average: bool
    is_primary: bool  # whether it measures the traffic of its import


def get_metric_kind(traffic_import: TrafficImport, metric_index: int) -> str:
    return f"{traffic_import.pk}_{metric_index}"


def list_metrics(crawl: Crawl) -> list[MetricColumn]:
    return [
        MetricColumn(
            get_metric_kind(item, index),
            metric["name"],
            metric["label"],
            metric["is_percent"],
            metric["is_average"],
            index == 0,
        )
        for item in TrafficImport.objects.of(crawl).defer("packed_rows")
        for index, metric in enumerate(item.metrics)
    ]


def build_traffic_columns(crawl: Crawl, *, wait: bool) -> ColumnSet:
    if not (metrics := list_metrics(crawl)):
        return ColumnSet()
    traffic = find_traffic(crawl, wait=wait)
    column_set = ColumnSet(is_pending=traffic is None)
    for metric in metrics:
        path, cell = f"metric_{metric.kind}", CellType.PERCENT if metric.is_percent else CellType.NUMBER
        column_set.annotations[path] = Subquery(filter_page_values(traffic, metric.kind).values("number"))
        join = make_value_join(traffic, metric.kind, **{path: "number"})
        column = Column(metric.name, metric.label, cell, path=path, join=join, visible=metric.is_primary)
        column_set.columns.append(column)
    return column_set


def load_metric_values(crawl: Crawl, metric: MetricColumn, url_indexes: Sequence[int]) -> dict[int, float]:
    """Return the value of `metric` for those of `url_indexes` that have one."""
    values = PageValue.objects.filter(derivation=find_traffic(crawl), kind=metric.kind)
    return {
        get_url_index(url_id): number or 0
        for batch in iter_batches(url_indexes, 2000)
        for url_id, number in values.filter(page__in=[make_url_id(crawl.pk, index) for index in batch]).values_list(
            "page", "number"
        )
    }


def get_metric_range(crawl: Crawl, metric: MetricColumn) -> tuple[float, float]:
    values = PageValue.objects.filter(derivation=find_traffic(crawl), kind=metric.kind)
    bounds = values.aggregate(minimum=Min("number", default=0), maximum=Max("number", default=0))
    return bounds["minimum"], bounds["maximum"]
