"""Decides which URLs are actions for one fetcher, from their own evidence and from the links seen so far."""

from collections.abc import Callable, Iterable

from crawler.actions.evidence import Evidence, EvidenceType
from crawler.actions.urls import find_url_evidence
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.options import CrawlOptions
from crawler.records import ActionMark
from crawler.scope import UrlPattern
from crawler.urls import normalize_percent_encoding

_STORED_EVIDENCE = Evidence(EvidenceType.ACTION, "A link marks it as an action.")


class ActionPolicy:
    """`is_signed_in(url)` tells whether a request for `url` may carry credentials."""

    def __init__(self, options: CrawlOptions, is_signed_in: Callable[[str], bool]) -> None:
        self._is_signed_in = is_signed_in
        self._patterns = [(UrlPattern(text), _get_max_allowed_type(text)) for text in options.allow_action]
        self._marks: dict[str, Evidence] = {}
        self._allowed_urls: set[str] = set()

    def allow_url(self, url: str) -> None:
        """Exempt a URL that the user entered, such as the start page."""
        self._allowed_urls.add(url)

    def allow_start_redirect(self, url: str) -> None:
        """Exempt a redirect target of the start page, unless it names an action. Logins redirect with tokens."""
        if not self.find_evidence(url, EvidenceType.ACTION):
            self.allow_url(url)

    def add_marks(self, marks: Iterable[ActionMark]) -> None:
        for mark in marks:
            self._marks.setdefault(
                normalize_percent_encoding(mark.url), Evidence(EvidenceType(mark.evidence_type), mark.reason)
            )

    def restore_marks(self, urls: Iterable[str]) -> None:
        """Mark the URLs that a stored crawl skipped as actions."""
        self._marks.update(dict.fromkeys(map(normalize_percent_encoding, urls), _STORED_EVIDENCE))

    def find_evidence(self, url: str, min_type: EvidenceType = EvidenceType.ADMIN_AREA) -> Evidence | None:
        """Return why `url` must not be requested. Evidence below `min_type` is ignored."""
        if url in self._allowed_urls:
            return None
        evidence = find_url_evidence(url, signed_in=self._is_signed_in(url))
        mark = self._marks.get(normalize_percent_encoding(url))
        if mark and (evidence is None or mark.type > evidence.type):
            evidence = mark
        if evidence is None or evidence.type < min_type:
            return None
        is_allowed = any(evidence.type <= max_type and pattern.matches(url) for pattern, max_type in self._patterns)
        return None if is_allowed else evidence

    def check_url(self, url: str, min_type: EvidenceType = EvidenceType.ADMIN_AREA) -> None:
        """Raise FetchError if `url` is an action."""
        if evidence := self.find_evidence(url, min_type):
            raise make_action_error(evidence)

    def check_marks(self, url: str) -> None:
        """Raise FetchError if a link marked `url`, which can happen while its request waits for the rate limit."""
        if normalize_percent_encoding(url) in self._marks:
            self.check_url(url, EvidenceType.ACTION)


def make_action_error(evidence: Evidence) -> FetchError:
    return FetchError(
        FetchErrorCode.LOGOUT if evidence.type is EvidenceType.LOGOUT else FetchErrorCode.ACTION, evidence.reason
    )


def _get_max_allowed_type(pattern: str) -> EvidenceType:
    """Return the strongest evidence type that `pattern` allows.

    A pattern that only names an administration area allows its pages, but not the delete links on them.
    """
    evidence = find_url_evidence("http://host/" + pattern.strip("*$/").replace("*", "1"), signed_in=True)
    return EvidenceType.ADMIN_AREA if evidence and evidence.type is EvidenceType.ADMIN_AREA else EvidenceType.LOGOUT
