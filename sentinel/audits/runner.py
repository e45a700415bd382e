"""Runs every rule on a crawl's stored data, and yields the rows of AuditIssue. It sends no request."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from heapq import nsmallest
from itertools import chain
from typing import Any

import numpy as np

from crawler.records import ResourceType
from crawler.text import sanitize_text
from sentinel.audits.definition import Input, Rule, Severity
from sentinel.audits.grouping import CauseClassifier, IssueBuffer, compute_finding_key
from sentinel.audits.inputs import find_missing_inputs
from sentinel.audits.issues import Issue, Region
from sentinel.audits.models import INCOMPLETE_KIND, NOT_RUN_KIND
from sentinel.audits.page_checks.delivery import KILOBYTE
from sentinel.audits.page_checks.page import PageContext
from sentinel.audits.page_checks.runner import PageResult, check_page
from sentinel.audits.registry import AXE_RULE_ID
from sentinel.audits.rule_settings import SiteRules
from sentinel.audits.site_checks import (  # noqa: F401  Importing a module registers its checks.
    assets,
    axe,
    canonicals,
    content,
    languages,
    links,
    robots,
    server,
    sitemaps,
    url_syntax,
)
from sentinel.audits.site_checks.site import SITE_CHECKS, AuditedSite, list_indexes
from sentinel.audits.source_index import SourceIndex
from sentinel.core.formatting import format_count
from sentinel.crawls.models import Crawl, Url, get_url_index, make_url_id
from sentinel.crawls.responses.processing import iter_page_results
from sentinel.crawls.responses.reader import iter_responses
from sentinel.crawls.store.bulk import iter_batches

# For each rule whose check did not see the HTML. Locating an issue decompresses its page again.
_MAX_LOCATED_ISSUES = {Severity.ERROR: 20_000, Severity.WARNING: 1000, Severity.NOTICE: 200}
_LOCATE_BATCH_SIZE = 200
_PAGES_PER_QUERY = 10_000


def run_audit(crawl: Crawl) -> Iterator[dict[str, Any]]:
    return _Audit(crawl).iter_rows()


class _Audit:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl, self._site_rules = crawl, SiteRules(crawl)
        self._rules = self._site_rules.list_rules()
        self._site = AuditedSite(crawl, {rule.id: rule.threshold for rule in self._rules if rule.threshold is not None})
        missing_inputs = find_missing_inputs(self._site)
        self._skip_reasons = {
            rule.id: missing_inputs[name] for rule in self._rules for name in rule.needs[::-1] if name in missing_inputs
        }
        if crawl.is_drawing:
            self._skip_reasons = {rule.id: "No page of this map was requested." for rule in self._rules}
        self._issues: defaultdict[str, IssueBuffer] = defaultdict(IssueBuffer)

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows with the most severe rules first, which is the order of the `checks` report."""
        site, rules = self._site, self._rules
        if site.has_responses:
            self._check_pages()
        for rule in rules:
            if not site.get_scope_mask(rule.scope).any():
                self._skip_reasons.setdefault(rule.id, "The crawl has no page to which the rule applies.")
            if rule.id in SITE_CHECKS and rule.id not in self._skip_reasons:
                for issue in SITE_CHECKS[rule.id](site):
                    self._issues[rule.id].append(issue)
        axe_rules = {}
        for rule_id, severity, issue in axe.iter_violations(site) if AXE_RULE_ID not in self._skip_reasons else ():
            axe_rules[rule_id] = self._site_rules.get_rule(rule_id, severity)
            self._issues[rule_id].append(issue)
        for rule in sorted([*rules, *axe_rules.values()], key=lambda rule: rule.severity.order):
            yield from self._iter_status_rows(rule)
            if rule.id in self._issues and rule.id not in self._skip_reasons:
                yield from self._iter_issue_rows(rule, self._issues.pop(rule.id))

    def _check_pages(self) -> None:
        site, crawl = self._site, self._crawl
        min_size = KILOBYTE * min(site.thresholds["large-image"], site.thresholds["legacy-image-format"])
        is_image = site.graph.has_kind(ResourceType.IMAGE) & site.works
        image_indexes = list_indexes(is_image & (site.sizes >= min_size))
        if unsized_count := int((is_image & (site.sizes == 0)).sum()):
            reason = f"The server sent no Content-Length for {format_count(unsized_count, 'image')}."
            site.gaps |= dict.fromkeys(("large-image", "legacy-image-format"), reason)
        images = {site.get_key(index): (int(site.sizes[index]), site.get_media_type(index)) for index in image_indexes}
        context = PageContext(site.thresholds, crawl.url, frozenset(self._skip_reasons), site.alias, images)
        # Only so many ids fit in a query. The issues of any further URLs are dropped by their rule's scope.
        candidates = Url.objects.of(crawl).filter(internal=True, verdict="ok", kind=ResourceType.PAGE)
        excluded_indexes = np.flatnonzero(site.graph.pages & ~site.documents)[:_PAGES_PER_QUERY].tolist()
        candidates = candidates.exclude(pk__in=[make_url_id(crawl.pk, index) for index in excluded_indexes])
        for url_id, result in iter_page_results(crawl, candidates, check_page, context):
            url_index = get_url_index(url_id)
            if isinstance(result, PageResult) and url_index < len(site.urls):
                site.add_page_result(url_index, result)
                for rule_id, issue in result.issues:
                    issue.url_index = url_index
                    self._issues[rule_id].append(issue)

    def _iter_status_rows(self, rule: Rule) -> Iterator[dict[str, Any]]:
        site, kind = self._site, INCOMPLETE_KIND
        if reason := self._skip_reasons.get(rule.id):
            kind = NOT_RUN_KIND
        elif Input.RESPONSES in rule.needs and (count := int((site.pages & ~site.is_examined).sum())):
            reason = f"The HTML of {format_count(count, 'page')} is not stored or could not be analyzed."
        elif self._crawl.is_imported:
            reason = "The crawl was imported from a file, which holds only a part of what it saw."
        if reason := reason or site.gaps.get(rule.id):
            yield self._build_row(rule, kind, Issue(site.graph.root, reason), is_first=False, is_example=True)

    def _iter_issue_rows(self, rule: Rule, buffer: IssueBuffer) -> Iterator[dict[str, Any]]:
        scope_mask = self._site.get_scope_mask(rule.scope)
        is_in_scope, page_count = scope_mask.tolist(), int(scope_mask.sum())

        def iter_issues() -> Iterator[Issue]:
            return (issue for issue in buffer if is_in_scope[issue.url_index])

        max_located_count = _MAX_LOCATED_ISSUES[rule.severity]
        if rule.is_site_wide and (common := _find_common_issue(iter_issues(), page_count)):
            issues = iter([common])
        else:
            issues = self._order_for_locating(iter_issues, max_located_count)
        classifier = CauseClassifier(iter_issues(), int(self._site.pages.sum()))
        compute_key = cache(partial(compute_finding_key, rule.id))
        keys: set[str] = set()
        page_keys: set[str] = set()  # A check reports each page's issues together.
        previous_index = -1
        for issue in self._locate_targets(issues, max_located_count):
            if issue.url_index != previous_index:
                previous_index, page_keys = issue.url_index, set()
            if (key := compute_key(cause := classifier.get_cause(issue))) in page_keys:
                continue
            if cause:
                issue.region = cause[0]
            elif issue.region not in (Region.HEAD, Region.CONTENT, Region.SITE):
                issue.region = Region.NONE
            yield self._build_row(rule, key, issue, is_first=not page_keys, is_example=key not in keys)
            page_keys.add(key)
            keys.add(key)

    def _order_for_locating(self, iter_issues: Callable[[], Iterator[Issue]], max_count: int) -> Iterator[Issue]:
        """If more than `max_count` issues have a `target`, return those of the shallowest such pages first.

        URL indexes follow the order of the responses, so they would select other issues in each crawl of a site.
        """
        url_indexes = [issue.url_index for issue in iter_issues() if issue.target]
        if len(url_indexes) <= max_count:
            return iter_issues()
        depths, urls = self._site.graph.depths.tolist(), self._site.urls
        first_indexes = nsmallest(
            max_count, set(url_indexes), key=lambda index: (depths[index] < 0, depths[index], urls[index])
        )
        ranks = {url_index: rank for rank, url_index in enumerate(first_indexes)}
        first_issues = [issue for issue in iter_issues() if issue.url_index in ranks]
        first_issues.sort(key=lambda issue: ranks[issue.url_index])
        return chain(first_issues, (issue for issue in iter_issues() if issue.url_index not in ranks))

    def _locate_targets(self, issues: Iterator[Issue], max_count: int) -> Iterator[Issue]:
        """Yield `issues`, with the line of the first `max_count` that have a `target`."""
        remaining_count = max_count if self._site.has_responses else 0
        for batch in iter_batches(issues, _LOCATE_BATCH_SIZE):
            by_url_id = defaultdict(list)
            for issue in batch:
                if issue.target and remaining_count > 0:
                    by_url_id[make_url_id(self._crawl.pk, issue.url_index)].append(issue)
                    remaining_count -= 1
            urls = Url.objects.filter(pk__in=list(by_url_id))
            for url_id, response in iter_responses(self._crawl, urls) if by_url_id else ():
                source = SourceIndex(response.served_html or "")
                for issue in by_url_id[url_id]:
                    issue.offset = source.find_target(response.url, issue.target, self._site.alias)
                    issue.line = None if issue.offset is None else source.get_line(issue.offset)
            yield from batch

    def _build_row(self, rule: Rule, kind: str, issue: Issue, *, is_first: bool, is_example: bool) -> dict[str, Any]:
        return {
            "kind": kind,
            "page_id": make_url_id(self._crawl.pk, issue.url_index),
            "is_first": is_first,
            "is_example": is_example,
            "rule": rule.id,
            "severity": str(rule.severity),
            "category": str(rule.category),
            "region": str(issue.region),
            "line": issue.line,
            "offset": issue.offset,
            "selector": sanitize_text(issue.selector),
            "detail": sanitize_text(issue.detail),
        }


def _find_common_issue(issues: Iterator[Issue], page_count: int) -> Issue | None:
    """Return one issue in place of `issues`, if there is one with the same detail for each of several pages."""
    first, count = next(issues, None), 1
    for issue in issues:
        if first is None or issue.detail != first.detail:
            return None
        count += 1
    if first is None or count != page_count or count == 1:
        return None
    return Issue(first.url_index, f"On all {count:,} pages: {first.detail}", Region.SITE, target=first.target)
