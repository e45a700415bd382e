"""Comparison of two censuses, on the sites that both visited."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from msgspec.structs import replace

from sentinel.privacy.census.metrics import get_metric_totals
from sentinel.privacy.models import Census, Evidence, Site

_MAX_EARLIER_CENSUSES = 20


@dataclass
class CensusComparison:
    census: Census
    earlier: Census | None

    @property
    def is_comparable(self) -> bool:
        censuses = [self.census, self.earlier or self.census]
        # The seed has no effect in a shallow census.
        methods = {
            replace(census.method, seed=0) if census.method.mode == "shallow" else census.method for census in censuses
        }
        return len(methods) == 1 and censuses[0].listed == censuses[1].listed


def get_earlier_censuses(census: Census) -> QuerySet[Census]:
    """Return the owner's earlier censuses that visited a site of `census`, newest first."""
    keys = census.sites.values("key")
    shared = Site.objects.filter(census=OuterRef("pk"), key__in=keys, digest__isnull=False)
    earlier = Census.objects.filter(Exists(shared), owner=census.owner_id, pk__lt=census.pk, deleted=False)
    return earlier.order_by("-pk")[:_MAX_EARLIER_CENSUSES]


def compare_with_previous(census: Census) -> CensusComparison:
    return CensusComparison(census, get_earlier_censuses(census).first())


def get_changed_sites(comparison: CensusComparison) -> QuerySet[Site]:
    if comparison.earlier is None:
        return Site.objects.none()
    before = comparison.earlier.sites.filter(key=OuterRef("key"))
    visited = comparison.census.sites.filter(digest__isnull=False)
    changed = Exists(before.filter(digest__isnull=False).exclude(digest=OuterRef("digest")))
    return visited.filter(changed).annotate(earlier_id=Subquery(before.values("pk")[:1])).order_by("list_index")


def add_differences(subject: object, rows: list[dict[str, Any]]) -> None:
    ids = [row[name] for row in rows for name in ("id", "earlier_id")]
    marks = {pk: set(site_marks) for pk, site_marks in Evidence.objects.filter(pk__in=ids).values_list("pk", "marks")}
    for row in rows:
        current, before = marks[row["id"]], marks[row["earlier_id"]]
        row["added"], row["removed"] = sorted(current - before), sorted(before - current)


def get_changed_percentages(comparison: CensusComparison) -> list[dict[str, Any]]:
    if comparison.earlier is None:
        return []
    return [
        {
            "label": current["label"],
            "before": before["share"],
            "now": current["share"],
            "change": current["share"] - before["share"],
        }
        for before, current in zip(
            get_metric_totals(comparison.earlier), get_metric_totals(comparison.census), strict=True
        )
        if before["of"] and current["of"] and before["share"] != current["share"]
    ]
