"""Validate a replacement URL that the user entered."""

import re
from urllib.parse import unquote

from crawler.records import Verdict
from sentinel.crawls.models import Crawl, Url, get_url_index
from sentinel.crawls.store.links import load_link_details
from sentinel.repairs.models import IssueKind, LinkIssue
from sentinel.repairs.site_responses import KnownResponse, SiteResponses, normalize_url
from sentinel.repairs.triage.queries import get_stored_moves
from sentinel.repairs.triage.url_checks import check_unknown_urls

_ELEMENT_ID = re.compile(r"(?!top$)\w[\w.-]*", re.IGNORECASE)  # Other fragments need no element: #top, #!/a, #page=2.


def validate_replacements(crawl: Crawl, replacements: list[tuple[LinkIssue, str]]) -> None:
    """Raise ValueError if a URL leads back to its issue or does not exist. Unknown URLs are requested."""
    if not replacements:
        return
    urls = {url for _, url in replacements}
    site = SiteResponses.from_crawl(crawl, urls)
    check_unknown_urls(crawl, site, urls, refresh=True)
    dead_urls = {url for url in urls if site.is_dead(url)}
    # An accepted rule is a redirect that the site is about to have.
    site.update(KnownResponse(move.url, Verdict.REDIRECT, move.target) for move in get_stored_moves(crawl))
    for issue, url in replacements:
        page = url.partition("#")[0]
        chain = site.follow_redirects(page)
        visited_urls = {normalize_url(response.url) for response in chain}
        if issue.kind != IssueKind.ANCHOR and normalize_url(issue.url) in visited_urls:
            raise ValueError(f"{page} leads back to {issue.url}. Enter the URL of a page that works.")
        if url in dead_urls:
            raise ValueError(f"{page} is broken too. Check the spelling, or publish that page first.")
    for url in urls:
        _validate_fragment(crawl, url)


def _validate_fragment(crawl: Crawl, url: str) -> None:
    page, _, fragment = url.partition("#")
    if not _ELEMENT_ID.fullmatch(unquote(fragment)):
        return
    ids = Url.objects.of(crawl).filter(url=page, verdict=Verdict.OK).values_list("pk", flat=True)
    for details in load_link_details(crawl, map(get_url_index, ids)).values():
        if {fragment, unquote(fragment)}.isdisjoint(details.anchors):
            raise ValueError(f"{page} had no anchor #{fragment} when it was crawled.")
