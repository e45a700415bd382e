"""Queries for issues and their decisions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from crawler.urls import get_site_key, is_http_url
from sentinel.crawls.history import get_absolute_url
from sentinel.crawls.models import Crawl, ListedLink
from sentinel.crawls.models.listings import LISTINGS_BY_TARGET
from sentinel.repairs.derived import LINK_ISSUES
from sentinel.repairs.models import Decision, DecisionChoice, IssueKind, LinkIssue
from sentinel.repairs.site_responses import SiteResponses
from sentinel.repairs.suggestions.records import LINK_REMOVAL, Suggestion

OPEN, FIXED = "open", "mended"
STATES = {OPEN: "To do", **dict(DecisionChoice.choices), FIXED: "Fixed"}


@dataclass
class Fix:
    issue: LinkIssue
    suggestion: Suggestion
    accepted: bool  # if False, a high-confidence suggestion without a decision

    @property
    def is_redirect(self) -> bool:
        return self.issue.is_redirectable and bool(self.suggestion.url)


class Move(NamedTuple):
    url: str
    target: str
    key: str  # of the decision


def get_decisions(crawl: Crawl) -> QuerySet[Decision]:
    return Decision.objects.filter(owner=crawl.owner_id, site=crawl.site)


def build_state_filter(crawl: Crawl, state: str) -> Q:
    if state == FIXED:
        return Q(is_fixed=True)
    if state == OPEN:
        return Q(is_fixed=False) & ~Q(key__in=get_decisions(crawl).values("key"))
    return Q(is_fixed=False, key__in=get_decisions(crawl).filter(choice=state).values("key"))


def filter_unfixed(crawl: Crawl) -> QuerySet[LinkIssue]:
    return LINK_ISSUES.get_rows(crawl).filter(is_fixed=False)


def filter_unignored(crawl: Crawl) -> QuerySet[LinkIssue]:
    return filter_unfixed(crawl).exclude(build_state_filter(crawl, DecisionChoice.IGNORED))


def get_issue_links(crawl: Crawl, issue: LinkIssue) -> QuerySet[ListedLink]:
    links = ListedLink.objects.of(crawl, issue.kind).filter(fragment=issue.fragment)
    if issue.kind in LISTINGS_BY_TARGET:
        return links.filter(target=issue.node_id, final=issue.node.final_id or issue.node_id)
    return links.filter(final=issue.node_id)


def count_anchor_links(crawl: Crawl, issues: QuerySet[LinkIssue]) -> int:
    """Return the number of links to the missing anchors among `issues`."""
    issues = issues.filter(kind=IssueKind.ANCHOR).order_by()
    anchors = set(issues.values_list("node", "fragment"))
    links = ListedLink.objects.of(crawl, IssueKind.ANCHOR).filter(final__in=issues.values("node")).order_by()
    counts = links.values_list("final", "fragment").annotate(Count("pk"))
    return sum(count for page_id, fragment, count in counts if (page_id, fragment) in anchors)


def get_accepted_replacement(
    crawl: Crawl, issue_url: str, suggestions: list[Suggestion], decision: Decision | None
) -> Suggestion | None:
    """Return the replacement that `decision` accepts for `issue_url`, or None."""
    if decision is None or decision.choice != DecisionChoice.ACCEPTED:
        return None
    if decision.removes_link:
        return LINK_REMOVAL
    if not decision.replacement:
        return suggestions[0] if suggestions else None
    url = issue_url * decision.replacement.startswith("#") + get_absolute_url(crawl, decision.replacement)
    return next((item for item in suggestions if item.url == url), Suggestion(url, "You chose it.", 1.0))


def iter_selected_fixes(crawl: Crawl, *, accepted_only: bool = False) -> Iterator[Fix]:
    """Yield the accepted fixes, and the high-confidence suggestions that are not rejected or ignored."""
    fixes = list(iter_candidate_fixes(crawl, accepted_only=accepted_only))
    if not any(fix.accepted for fix in fixes):
        return iter(fixes)
    site = SiteResponses.from_crawl(crawl)  # A target may have broken since it was accepted.
    site.load_paths(fix.suggestion.url for fix in fixes)
    return (fix for fix in fixes if not site.is_dead(fix.suggestion.url))


def iter_candidate_fixes(crawl: Crawl, *, accepted_only: bool) -> Iterator[Fix]:
    """Yield the selected fixes, including those whose target is broken."""
    decisions = {item.key: item for item in get_decisions(crawl)}
    for issue in (
        filter_unfixed(crawl)
        .select_related("node")
        .filter(Q(is_high_confidence=True) | build_state_filter(crawl, DecisionChoice.ACCEPTED))
    ):
        suggestions, decision = [Suggestion(*item) for item in issue.suggestions], decisions.get(issue.key)
        if replacement := get_accepted_replacement(crawl, issue.url, suggestions, decision):
            yield Fix(issue, replacement, accepted=True)
        elif decision is None and not accepted_only:
            yield Fix(issue, suggestions[0], accepted=False)


def get_stored_moves(crawl: Crawl) -> list[Move]:
    """Return the redirects that were accepted in any crawl or comparison of the site."""
    decisions = (
        get_decisions(crawl).filter(choice=DecisionChoice.ACCEPTED).order_by("pk").values_list("key", "redirects")
    )
    return [
        Move(get_absolute_url(crawl, source), get_absolute_url(crawl, target), key)
        for key, redirects in decisions
        for source, target in redirects.items()
    ]


def get_accepted_moves(crawl: Crawl) -> list[Move]:
    """Return the stored redirects, and those for further URLs of `crawl` that an accepted template link covers."""
    moves = {move.url: move for move in get_stored_moves(crawl)}
    for fix in iter_candidate_fixes(crawl, accepted_only=True):
        if fix.is_redirect and is_on_site(crawl, fix.issue.url):
            moves[fix.issue.url] = Move(fix.issue.url, fix.suggestion.url, fix.issue.key)
    return list(moves.values())


def is_on_site(crawl: Crawl, url: str) -> bool:
    """Return whether the server of `crawl` receives requests for `url`, and so can redirect it."""
    return is_http_url(url) and get_site_key(url) == get_site_key(crawl.url)
