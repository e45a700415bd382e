"""Selects the hash routes of one page that are safe to visit."""

from selectolax.lexbor import LexborHTMLParser

from crawler.actions.evidence import EvidenceType
from crawler.actions.markup import find_link_evidence
from crawler.actions.policy import ActionPolicy
from crawler.http.fetcher import Fetcher
from crawler.records import ActionMark
from crawler.urls import get_origin

MAX_ROUTES = 50


class RouteQueue:
    """Returns each route of `page_url` once, breadth first. A route is a fragment such as `#/team` or `#!team`."""

    def __init__(self, fetcher: Fetcher, page_url: str) -> None:
        self._policy, self._page_url = fetcher.policy, page_url
        # A script can act without a request, so the strict rules of a signed-in crawl always apply.
        self._actions = ActionPolicy(fetcher.options, lambda url: True)
        self._min_evidence = EvidenceType.ADMIN_AREA if fetcher.options.signed_in else EvidenceType.TOKEN
        self._seen_urls = {self._get_path_url("#/")}
        self._pending_routes: list[str] = []
        self._visit_count = 0

    def add_link(self, route: str, link_html: str) -> None:
        url = self._get_path_url(route)
        if (node := LexborHTMLParser(link_html).css_first("a, area")) is not None:
            node.attrs["href"] = url  # The label of a link with a fragment would count as a section's title.
            if evidence := find_link_evidence(node, url, signed_in=True, is_same_site=True):
                self._actions.add_marks([ActionMark(url=url, evidence_type=evidence.type, reason=evidence.reason)])
        if url not in self._seen_urls:
            self._seen_urls.add(url)
            self._pending_routes.append(route)

    def pop_route(self) -> str | None:
        while self._pending_routes and self._visit_count < MAX_ROUTES:
            url = self._get_path_url(route := self._pending_routes.pop(0))
            is_excluded = any(map(self._policy.find_exclude_pattern, (url, self._page_url + route)))
            if not is_excluded and not self._actions.find_evidence(url, self._min_evidence):
                self._visit_count += 1
                return route
        return None

    def _get_path_url(self, route: str) -> str:
        """Return the URL that has `route` as its path, for the rules that read paths."""
        return f"{get_origin(self._page_url)}/{route.lstrip('#!/').partition('#')[0]}"
