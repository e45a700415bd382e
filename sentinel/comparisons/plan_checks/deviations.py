"""Finds where the rebuilt site departs from the plan. What was not seen is `unknown`, and never passes."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from crawler.records import Verdict
from crawler.urls import get_path_and_query
from sentinel.comparisons.plan_checks.reports import Deviation
from sentinel.comparisons.plan_checks.staging import CrawledUrl, Response, StagingSite
from sentinel.comparisons.redirect_plan import CrawlPair
from sentinel.crawls.history import is_exhaustive
from sentinel.maps.edits.schema import GONE
from sentinel.maps.models import MapEditSet
from sentinel.maps.node_ids import get_url_rows
from sentinel.maps.plans.paths import is_nested
from sentinel.maps.plans.problems import find_problems
from sentinel.maps.plans.services import load_planned_site
from sentinel.maps.plans.site_plan import Action, PlannedPage, get_site_plan
from sentinel.maps.structure.current import get_current_structure
from sentinel.maps.structure.reasons import ParentReason
from sentinel.reports.definition import Row

_PERMANENT_STATUSES = (301, 308)
_DECLARED_REASONS = (ParentReason.MENU, ParentReason.BREADCRUMBS, ParentReason.CATEGORY, ParentReason.SUBPAGE)


class _Finding(NamedTuple):
    url: str
    deviation: Deviation
    detail: str
    expected: str | None = None
    actual: str | None = None


class PlanCheck:
    """Raise InvalidInputError if the old crawl has no map. URLs in rows are on the new crawl's host."""

    def __init__(self, pair: CrawlPair, edit_set: MapEditSet | None = None) -> None:
        self.pair, self._site = pair, load_planned_site(pair.old, edit_set)
        self._plan = get_site_plan(self._site.structure, self._site.edits)
        self._pages = {page.node_index: page for page in self._plan.get_pages(self._plan.page_indexes.tolist())}
        self._new_structure = get_current_structure(pair.new, wait=True)[0]
        self._is_exhaustive = is_exhaustive(pair.new)
        self.staging = StagingSite(pair)

    def __str__(self) -> str:
        return str(self.pair)

    def list_urls_to_request(self) -> list[str]:
        """Return the plan's URLs for which the new crawl has no answer."""
        urls = (
            self.staging.localize_url(url)
            for page in self._pages.values()
            for url in (page.url, "" if page.action is Action.DELETE else page.new_url)
        )
        own_urls = dict.fromkeys(url for url in urls if url.startswith(self.staging.origin + "/"))
        return [url for url in own_urls if not self.staging.has_crawled_response(url)]

    def list_rows(self) -> list[Row]:
        findings = [finding for page in self._pages.values() for finding in self._check_page(page) if finding]
        findings += self._check_added_links()
        order = list(Deviation)
        findings.sort(key=lambda finding: (order.index(finding.deviation), finding.url))
        return [
            finding._asdict() | {"deviation": finding.deviation.value, "label": finding.deviation.label}
            for finding in findings
        ]

    def _check_page(self, page: PlannedPage) -> Iterator[_Finding | None]:
        url, problem = self.staging.localize_url(page.new_url), find_problems(self._plan).get(page.node_index)
        if page.leaves_url and self._plan.find_occupant(page.url) is None:
            yield self._check_old_url(page)
        if problem and problem.is_collision:
            yield _Finding(url, Deviation.COLLISION, problem.message)
        elif page.action is not Action.DELETE and url.startswith(self.staging.origin + "/"):
            yield self._check_presence(page, url) or self._check_position(page, url)

    def _check_old_url(self, page: PlannedPage) -> _Finding | None:
        url, expected = self.staging.localize_url(page.url), self.staging.localize_url(page.new_url)
        response, *later_responses = self.staging.follow_redirects(url)
        if not response.is_conclusive:
            return _build_unknown(url, response, expected)
        if not response.location:
            return self._check_unredirected_url(page, url, response, expected)
        target = _shorten_url(expected, self.staging.origin)
        actual = _shorten_url(response.location, self.staging.origin)
        if not expected:
            detail = f"It redirects to {actual}, and the plan has 410."
        elif self.staging.is_same_url(response.location, expected):
            if response.status in _PERMANENT_STATUSES:
                return None
            detail = f"The redirect has the temporary status {response.status}. Use 301 or 308."
        elif any(self.staging.is_same_url(hop.url, expected) for hop in later_responses):
            detail = f"It reaches {target} only through a chain that starts at {actual}."
        else:
            detail = f"It redirects to {actual}, and the plan has {target}."
        return _Finding(url, Deviation.WRONG_REDIRECT, detail, expected or None, response.location)

    def _check_unredirected_url(
        self, page: PlannedPage, url: str, response: Response, expected: str
    ) -> _Finding | None:
        if expected:
            detail = (
                f"It answers {response.status}, and should redirect to {_shorten_url(expected, self.staging.origin)}."
            )
            return _Finding(url, Deviation.MISSING_REDIRECT, detail, expected)
        if response.verdict == Verdict.OK:
            return _Finding(url, Deviation.NOT_REMOVED, "The plan deletes this page, and it still responds.")
        # A page that was deleted with no decision on its URL may also answer 404.
        if response.status == 410 or (
            response.status == 404 and self._plan.get_edit(page.node_index).redirect_to != GONE
        ):
            return None
        return _Finding(url, Deviation.WRONG_STATUS, f"It answers {response.status}, and the plan has 410.")

    def _check_presence(self, page: PlannedPage, url: str) -> _Finding | None:
        response = self.staging.get_response(url)
        if not response.is_conclusive:
            return _build_unknown(url, response)
        if response.location:
            detail = f"It redirects to {_shorten_url(response.location, self.staging.origin)}, and should be a page."
            return _Finding(url, Deviation.MISSING_PAGE, detail, actual=response.location)
        if response.verdict != Verdict.OK:
            detail = f"It answers {response.status}." if (response.status or 0) >= 400 else response.reason
            return _Finding(url, Deviation.MISSING_PAGE, detail)
        if self._serves_previous_page(page, url):
            return _Finding(url, Deviation.MISSING_PAGE, "It still has the title of the page that had this URL before.")
        return None

    def _serves_previous_page(self, page: PlannedPage, url: str) -> bool:
        """Return whether a URL that passes from one page to another still has the earlier page's title."""
        previous, crawled = self._vacating_pages.get(page.new_url), self.staging.find_crawled(url)
        if previous is None or crawled is None or self._plan.get_redirect_page(previous) == page.node_index:
            return False
        rows = get_url_rows(self.pair.old.pk, [previous, *([page.node_index] if page.url else [])], "title")
        own_title = rows[page.node_index]["title"] if page.url else crawled.title
        return bool(crawled.title == rows[previous]["title"] != own_title)

    @cached_property
    def _vacating_pages(self) -> dict[str, int]:
        return {page.url: index for index, page in self._plan.changed_pages.items() if page.leaves_url}

    def _check_position(self, page: PlannedPage, url: str) -> _Finding | None:
        index, crawled = page.node_index, self.staging.find_crawled(url)
        if index == self._plan.tree.root:
            return None
        if crawled is None or crawled.response.verdict != Verdict.OK:
            return self._check_uncrawled_page(page, url, is_linked=crawled is not None)
        parent_url = self.staging.localize_url(self._get_parent_url(page))
        crawled_parent = self.staging.find_crawled(parent_url)
        if crawled_parent is None or crawled_parent.response.verdict != Verdict.OK:
            return None  # The parent's own row reports that.
        if self._has_parent(page, crawled, crawled_parent):
            return None
        actual = self.staging.urls[crawled.url_index if crawled.parent_index is None else crawled.parent_index]
        detail = f"It is under {get_path_and_query(actual)}, and the plan has {get_path_and_query(parent_url)}."
        return _Finding(url, Deviation.WRONG_PARENT, detail, parent_url, actual)

    def _get_parent_url(self, page: PlannedPage) -> str:
        parent_index = int(self._plan.parents[page.node_index])
        return self._plan.urls.get_urls([parent_index])[parent_index][1]

    def _check_uncrawled_page(self, page: PlannedPage, url: str, *, is_linked: bool) -> _Finding | None:
        """Judge a page that answered only a direct request, so that its parent is not known."""
        if page.action is Action.KEEP and (is_linked or self._site.graph.depths[page.node_index] < 0):
            return None
        if self._is_exhaustive and not is_linked:
            return _Finding(url, Deviation.UNLINKED_PAGE, "It responds, but no crawled page links to it.")
        return _Finding(url, Deviation.UNKNOWN, "It responds, but the crawl did not read it, so its parent is unknown.")

    def _has_parent(self, page: PlannedPage, crawled: CrawledUrl, parent: CrawledUrl) -> bool:
        """Where neither the planned URL nor the site declares a parent, a link from the planned one is enough."""
        if crawled.parent_index == parent.url_index:
            return True
        is_declared = self._new_structure and self._new_structure.reasons[crawled.url_index] in _DECLARED_REASONS
        is_nested_as_planned = parent.url_index != self.staging.graph.root and is_nested(
            page.new_url, self._get_parent_url(page)
        )
        if is_declared or is_nested_as_planned:
            return False
        is_moved = bool(self._plan.urls.is_moved[page.node_index])
        return self.staging.has_link(parent.url_index, crawled.url_index, in_content=is_moved)

    def _check_added_links(self) -> Iterator[_Finding]:
        links = [link[:2] for link in self._site.edits.list_link_edits() if link[2].state == "added"]
        indexes = self._site.tree.names.resolve_keys(key for link in links for key in link)
        for link in links:
            pages = [page for key in link if (page := self._pages.get(indexes.get(key, -1)))]
            urls = [self.staging.localize_url(page.new_url) for page in pages if page.action is not Action.DELETE]
            ends = [
                end for url in urls if (end := self.staging.find_crawled(url)) and end.response.verdict == Verdict.OK
            ]
            if len(ends) == 2 and not self.staging.has_link(ends[0].url_index, ends[1].url_index):
                detail = f"The plan adds a link to {get_path_and_query(urls[1])}, and the page has none."
                yield _Finding(urls[0], Deviation.MISSING_LINK, detail, urls[1])


def _build_unknown(url: str, response: Response, expected: str = "") -> _Finding:
    detail = response.reason or "The crawl found no link to it, and it has not been requested directly."
    return _Finding(url, Deviation.UNKNOWN, detail, expected or None)


def _shorten_url(url: str, origin: str) -> str:
    return url.removeprefix(origin) if url.startswith(origin + "/") else url
