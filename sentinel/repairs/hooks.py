from typing import TYPE_CHECKING

from sentinel.crawls.models import Crawl
from sentinel.repairs.models import DecisionChoice, IssueKind, LinkIssue
from sentinel.reports import hookspecs as report_hooks

if TYPE_CHECKING:
    from django.db.models import QuerySet

_REPORT_NAMES = {IssueKind.BROKEN: "broken", IssueKind.INSECURE: "insecure", IssueKind.REDIRECT: "redirects"}


@report_hooks.get_ignored_url_ids.register
def get_ignored_url_ids(crawl: Crawl) -> list[int]:
    return list(_get_ignored_issues(crawl).filter(kind=IssueKind.BROKEN).values_list("node", flat=True))


@report_hooks.get_ignored_counts.register
def get_ignored_counts(crawl: Crawl) -> dict[str, int]:
    """Count URLs, except for missing anchors, whose report counts links."""
    from sentinel.repairs.triage.queries import count_anchor_links

    issues = _get_ignored_issues(crawl)
    kinds = [kind for kind, _ in set(issues.values_list("kind", "node"))]
    counts = {name: kinds.count(kind) for kind, name in _REPORT_NAMES.items()}
    return counts | {"anchors": count_anchor_links(crawl, issues) if IssueKind.ANCHOR in kinds else 0}


def _get_ignored_issues(crawl: Crawl) -> "QuerySet[LinkIssue]":
    """Return no issue while `crawl` is active or, if it is large, until its issues are derived."""
    from sentinel.repairs.derived import LINK_ISSUES
    from sentinel.repairs.triage.queries import build_state_filter, get_decisions

    has_ignored = not crawl.is_active and get_decisions(crawl).filter(choice=DecisionChoice.IGNORED).exists()
    if not (has_ignored and LINK_ISSUES.derive_or_enqueue(crawl, wait=False)):
        return LinkIssue.objects.none()
    return LINK_ISSUES.get_rows(crawl).filter(build_state_filter(crawl, DecisionChoice.IGNORED))
