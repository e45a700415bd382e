"""Columns of `pages` that read PageValue rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F, FilteredRelation, OuterRef, Q, QuerySet

from sentinel.reports.definition import Column
from sentinel.reports.models import Derivation, PageFields, PageValue


@dataclass
class ColumnSet:
    columns: list[Column] = field(default_factory=list)
    annotations: dict[str, Any] = field(default_factory=dict)  # of Url, by the columns' lookups
    notices: list[str] = field(default_factory=list)
    is_pending: bool = False


def make_value_join(
    derivation: Derivation | None, kind: str, **field_names: str
) -> Callable[[QuerySet[Any]], QuerySet[Any]]:
    """Return a Column.join that annotates each key of `field_names` with that field of the page's PageValue.

    The first key is the column's lookup.
    """
    alias = f"values_{kind}"
    condition = Q(value_rows__derivation=derivation.pk if derivation else 0, value_rows__kind=kind)

    def join_values(pages: QuerySet[Any]) -> QuerySet[Any]:
        if pages.model is not PageFields:  # It is still being derived.
            return pages.filter(**{f"{next(iter(field_names))}__isnull": False})
        pages = pages.annotate(**{alias: FilteredRelation("value_rows", condition=condition)})
        joined: QuerySet[Any] = pages.filter(**{f"{alias}__isnull": False}).annotate(
            **{path: F(f"{alias}__{name}") for path, name in field_names.items()}
        )
        return joined

    return join_values


def filter_page_values(derivation: Derivation | None, kind: str, page_path: str = "pk") -> QuerySet[PageValue]:
    """Return the subquery for the value of the outer query's `page_path`. Without `derivation`, it has no row."""
    return PageValue.objects.filter(derivation=derivation.pk if derivation else 0, kind=kind, page=OuterRef(page_path))
