"""Detects wiki pages that have not been created. A wiki responds to them with an editor or a notice, often as 200."""

import re

from selectolax.lexbor import LexborHTMLParser

from crawler.http.response import Response
from crawler.records import Document, MissingEvidence, UrlRecord, Verdict
from crawler.soft404 import Soft404Detector
from crawler.urls import get_path_and_query

# store.optional_urls finds stored results by these two.
MISSING_PAGE_REASON = "The wiki has no page with this title, and offers to create it."
OPTIONAL_PAGE_REASON = "Only the site's template links to this page, which is optional and has no content yet."

_RED_LINK = re.compile(r"[?&]redlink=1(?:&|$)")  # MediaWiki redirects such a URL once its page exists.
_EDITOR_URL = re.compile(r"(?:[?&](?:action|do|mode|cmd)=|/_?)(?:edit|create)(?:[&/?]|$)", re.IGNORECASE)
_EMPTY_TEXTAREA = re.compile(rb"<textarea[^<>]*+>\s*+</textarea", re.IGNORECASE)
# MediaWiki sends these lists with status 404 while they are empty.
_LIST_NAMES = ("Recentchangeslinked", "Recentchanges", "Whatlinkshere", "Contributions", "Log")
_LIST_SELECTOR = ",".join(f"body.mw-special-{name}" for name in _LIST_NAMES)
_STOCK_LINK_SELECTOR = ":is(#footer-places-privacy,#footer-places-about,[id^=footer-places-disclaimer]) a[href]"


class MissingPageDetector:
    def __init__(self, soft_404s: Soft404Detector) -> None:
        self._soft_404s = soft_404s
        self._link_evidence: dict[str, MissingEvidence] = {}  # by target URL

    def record_links(self, document: Document) -> None:
        for link_index, evidence in document.missing_links.items():
            url = document.links[link_index]
            self._link_evidence[url] = max(evidence, self._link_evidence.get(url, evidence))

    def restore_urls(self, records: list[UrlRecord]) -> None:
        """Treat an earlier soft error as evidence, as a recheck requests a URL before the pages that link to it."""
        for record in records:
            if record.result.status == 200 and record.result.verdict is Verdict.BROKEN:
                self._link_evidence[record.url] = MissingEvidence.AMBIGUOUS

    async def is_missing_page(self, url: str, response: Response, document: Document) -> bool:
        """Wording alone is never sufficient, as an article may quote it. A link's class or a probe must agree."""
        link_evidence = self._link_evidence.get(url, MissingEvidence.NONE)
        if MissingEvidence.CONCLUSIVE in (link_evidence, document.missing_notice):
            return True
        if document.has_form_controls and "redlink" in url and _RED_LINK.search(url):
            return True
        if link_evidence and _EDITOR_URL.search(url) and _EMPTY_TEXTAREA.search(response.body):
            return True
        if not document.missing_notice:
            return False
        # A link with the class `new` may also lead to a recent article, which is indexable and offers no editor.
        if link_evidence and (document.noindex or _EMPTY_TEXTAREA.search(response.body)):
            return True
        return await self._soft_404s.matches_unknown_title(url, document)


def is_optional_page(response: Response) -> bool:
    """Return whether the 404 `response` is an empty list, or a footer page that the wiki links to by default."""
    if b"mediawiki" not in response.body:
        return False
    tree, path = LexborHTMLParser(response.body), get_path_and_query(response.url)
    return tree.css_first(_LIST_SELECTOR) is not None or any(
        link.attrs.get("href") == path for link in tree.css(_STOCK_LINK_SELECTOR)
    )
