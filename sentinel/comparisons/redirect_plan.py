"""Redirect targets for URLs that no longer work. Decisions are shared with the newer crawl's issues."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet

from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.models import Change, ChangeKind
from sentinel.crawls.history import get_absolute_url, get_relative_url
from sentinel.crawls.models import Crawl
from sentinel.repairs.models import DecisionChoice, IssueKind, LinkIssue
from sentinel.repairs.suggestions.records import HIGH_CONFIDENCE
from sentinel.repairs.triage.queries import OPEN, get_decisions
from sentinel.reports.definition import Row


class CrawlPair(NamedTuple):
    old: Crawl
    new: Crawl

    def __str__(self) -> str:
        return f"{self.new} {self.old.pk} {self.new.pk}"

    def map_to_new_host(self, url: str) -> str:
        return get_absolute_url(self.new, get_relative_url(self.old, url))


def get_redirect_candidates(pair: CrawlPair) -> QuerySet[Change]:
    return CHANGES.get_rows(pair.new, pair.old).filter(
        ~Q(key=""), kind__in=(ChangeKind.REMOVED, ChangeKind.NEWLY_BROKEN)
    )


def get_planned_redirects(pair: CrawlPair) -> QuerySet[Change]:
    """Return the accepted redirects, and the high-confidence suggestions that are not rejected or ignored."""
    decided = get_decisions(pair.new).values("key")
    accepted = Q(key__in=decided.filter(choice=DecisionChoice.ACCEPTED))
    return get_redirect_candidates(pair).filter(accepted | (Q(confidence__gte=HIGH_CONFIDENCE) & ~Q(key__in=decided)))


def iter_planned_moves(pair: CrawlPair) -> Iterator[tuple[str, str]]:
    accepted = dict(get_decisions(pair.new).filter(choice=DecisionChoice.ACCEPTED).values_list("key", "replacement"))
    for key, url, suggestion in get_planned_redirects(pair).values_list("key", "url", "suggestion"):
        yield pair.map_to_new_host(url), get_absolute_url(pair.new, accepted[key]) if key in accepted else suggestion


def build_unsaved_issues(pair: CrawlPair, keys: list[str]) -> Iterator[LinkIssue]:
    """Yield an unsaved LinkIssue for each of `keys`, so that a decision can be recorded for it."""
    for change in get_redirect_candidates(pair).filter(key__in=keys).select_related("node"):
        suggestions = [(change.suggestion, "", change.confidence)] if change.suggestion else []
        url = pair.map_to_new_host(change.url)
        yield LinkIssue(
            key=change.key, kind=IssueKind.BROKEN, node=change.node, url=url, urls=1, suggestions=suggestions
        )


def add_decisions(pair: CrawlPair, rows: list[Row]) -> None:
    decisions = {stored.key: stored for stored in get_decisions(pair.new).filter(key__in={row["key"] for row in rows})}
    for row in rows:
        row["state"] = OPEN
        if decision := decisions.get(row["key"]):
            target = get_absolute_url(pair.new, decision.replacement)
            row |= {"state": decision.choice, "suggestion": target, "confidence": 1.0 if target else None}
