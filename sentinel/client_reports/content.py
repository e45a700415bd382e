"""What a client report says, in either format. Ignored problems are left out of every part."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from django.db.models import Count, QuerySet

from sentinel.audits.definition import Rule, Severity
from sentinel.audits.results import RuleStatus
from sentinel.audits.services import list_findings, list_rule_results
from sentinel.client_reports.models import Branding
from sentinel.client_reports.services import get_branding
from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.diff import find_new_emails
from sentinel.comparisons.models import UNKNOWN_KIND, ChangeKind
from sentinel.core.formatting import format_count
from sentinel.crawls.history import get_previous_crawls, is_exhaustive
from sentinel.crawls.models import Crawl, ListedLink, Listing
from sentinel.maps.edited_site import apply_edits, load_edited_site
from sentinel.maps.edits.schema import Edits
from sentinel.maps.exports.scenes import MAX_OVERVIEW_CARDS, build_site_scene
from sentinel.maps.scene import SceneGraph
from sentinel.repairs.derived import LINK_ISSUES
from sentinel.repairs.models import DecisionChoice, IssueKind, LinkIssue
from sentinel.repairs.triage.queries import (
    build_state_filter,
    count_anchor_links,
    filter_unignored,
    get_decisions,
    iter_selected_fixes,
)

_MAX_LISTED = 200
_MAX_FINDINGS, _MAX_FINDING_PAGES = 100, 10


class Metric(NamedTuple):
    label: str
    value: int
    tone: str  # if `value` is not 0


class ReportedFinding(NamedTuple):
    rule: Rule
    severity: Severity
    extent: str  # such as "on 3 pages, in the footer"
    detail: str  # of the first page
    pages: list[str]
    page_count: int

    @property
    def explanation(self) -> str:
        """Why it matters and how to fix it, without the backticks that mark code."""
        return f"{self.rule.why} {self.rule.fix}".replace("`", "")

    @property
    def more_page_count(self) -> int:
        return self.page_count - len(self.pages)


@dataclass
class ReportContent:
    crawl: Crawl
    branding: Branding
    is_whole: bool
    sitemap: SceneGraph
    broken_count: int
    anchor_count: int
    issue_count: int
    issues: list[tuple[LinkIssue, str | None]]  # the worst ones, each with its suggested fix
    findings: list[ReportedFinding]
    finding_counts: dict[Severity, int]
    passed_rule_count: int
    unjudged_rule_count: int  # of rules that did not run, or not on every page
    previous: Crawl | None
    change_counts: dict[ChangeKind, int]
    unknown_count: int  # of the earlier crawl's URLs that this one has no result for
    address_count: int
    addresses: list[str]

    @property
    def metrics(self) -> list[Metric]:
        metrics = [
            Metric("Pages", self.crawl.summary.get("pages", 0), ""),
            Metric("Broken URLs", self.broken_count, "bad"),
            Metric("Links to missing anchors", self.anchor_count, "warn"),
            Metric("Audit errors", self.finding_counts[Severity.ERROR], "bad"),
            Metric("Exposed e-mail addresses", self.address_count, "warn"),
        ]
        return [metric for metric in metrics if metric.value or metric is metrics[0] or not self.crawl.is_imported]

    @property
    def is_partial_crawl(self) -> bool:
        return not self.is_whole and not self.crawl.is_imported

    @property
    def shows_issues(self) -> bool:
        """An import may lack the data for a section, so an empty one would prove nothing."""
        return bool(self.issues) or not self.crawl.is_imported

    @property
    def shows_findings(self) -> bool:
        return bool(self.findings) or not self.crawl.is_imported

    @property
    def more_issue_count(self) -> int:
        return self.issue_count - len(self.issues)

    @property
    def more_finding_count(self) -> int:
        return sum(self.finding_counts.values()) - len(self.findings)

    @property
    def more_address_count(self) -> int:
        return self.address_count - len(self.addresses)


def build_report_content(crawl: Crawl, *, with_changes: bool) -> ReportContent:
    """`with_changes` adds data of an earlier crawl, which a share link excludes."""
    unignored = filter_unignored(crawl)
    ignored = LINK_ISSUES.get_rows(crawl).filter(build_state_filter(crawl, DecisionChoice.IGNORED))
    ignored_urls = set(ignored.filter(kind=IssueKind.BROKEN).values_list("node__url", flat=True))
    issues = unignored.filter(is_group_representative=True).exclude(kind=IssueKind.REDIRECT)
    fixes = {fix.issue.pk: fix.suggestion.url for fix in iter_selected_fixes(crawl)}
    previous = get_previous_crawls(crawl).first() if with_changes and not crawl.is_imported else None
    changes = _count_changes(crawl, previous, ignored) if previous else {}
    findings, finding_counts = _list_findings(crawl, ignored_urls)
    statuses = [result.status for result in list_rule_results(crawl)]
    addresses = list(find_new_emails(crawl, None))
    return ReportContent(
        crawl=crawl,
        branding=get_branding(crawl.owner_id),
        is_whole=is_exhaustive(crawl),
        sitemap=_build_sitemap(crawl, ignored_urls),
        broken_count=unignored.filter(kind=IssueKind.BROKEN).count(),
        anchor_count=count_anchor_links(crawl, unignored),
        issue_count=issues.count(),
        issues=[(issue, fixes.get(issue.pk)) for issue in issues.select_related("node", "source")[:_MAX_LISTED]],
        findings=findings,
        finding_counts=finding_counts,
        passed_rule_count=statuses.count(RuleStatus.PASSED),
        unjudged_rule_count=statuses.count(RuleStatus.INCOMPLETE) + statuses.count(RuleStatus.NOT_RUN),
        previous=previous,
        change_counts={kind: changes[kind] for kind in ChangeKind if kind in changes},
        unknown_count=changes.get(UNKNOWN_KIND, 0),
        address_count=len(addresses),
        addresses=addresses[:_MAX_LISTED],
    )


def _count_changes(crawl: Crawl, previous: Crawl, ignored: QuerySet[LinkIssue]) -> dict[str, int]:
    ignored_links = ListedLink.objects.of(crawl, Listing.BROKEN).filter(
        final__in=ignored.filter(kind=IssueKind.BROKEN).values("node")
    )
    rows = (
        CHANGES.get_rows(crawl, previous)
        .exclude(node__in=ignored_links.values("final"))
        .exclude(node__in=ignored_links.values("target"))
        .exclude(key__in=get_decisions(crawl).filter(choice=DecisionChoice.IGNORED).values("key"))
    )
    return dict(rows.order_by().values_list("kind").annotate(Count("pk")))


def _list_findings(crawl: Crawl, ignored_urls: set[str]) -> tuple[list[ReportedFinding], dict[Severity, int]]:
    """Return the worst findings, and the number of all findings by severity."""
    findings: list[ReportedFinding] = []
    counts = dict.fromkeys(Severity, 0)
    for finding in list_findings(crawl):
        if len(findings) < _MAX_FINDINGS:
            listed = finding.list_pages(_MAX_FINDING_PAGES + len(ignored_urls))
            pages = [url for url in listed if url not in ignored_urls]
            if not pages:
                continue
            detail = finding.example.detail if finding.example.page.url == pages[0] else ""
            page_count = finding.page_count - len(listed) + len(pages)
            severity, pages = Severity(finding.severity), pages[:_MAX_FINDING_PAGES]
            page_phrase = "" if finding.is_site_wide else f"on {format_count(page_count, 'page')}"
            extent = ", ".join(filter(None, (page_phrase, finding.location)))
            findings.append(ReportedFinding(finding.rule, severity, extent, detail, pages, page_count))
        counts[Severity(finding.severity)] += 1
    return findings, counts


def _build_sitemap(crawl: Crawl, ignored_urls: set[str]) -> SceneGraph:
    """An ignored URL is drawn as if it were deleted, which also takes it out of the badges. Notes are internal."""
    if (site := load_edited_site(crawl, wait=True)) is None:
        return build_site_scene(None, "sitemap")
    nodes = {key: msgspec.structs.replace(edit, note=None) for key, edit in site.edits.nodes.items()}
    nodes |= {url: msgspec.structs.replace(site.edits.get_node_edit(url), deleted=True) for url in ignored_urls}
    reported_site = apply_edits(crawl, site.structure, Edits(nodes, site.edits.links))
    scene = build_site_scene(reported_site, "sitemap", MAX_OVERVIEW_CARDS)
    scene.graph["restructured"] = bool(site.graph.changes)
    return scene
