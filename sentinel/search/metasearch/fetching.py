"""HTTP fetching and parsing for meta-search."""

from dataclasses import replace

from crawler import limits
from crawler.classification import classify_error, classify_response
from crawler.exceptions import FetchError, FetchErrorCode, LimitExceededError
from crawler.http.async_client import create_async_client, send_request
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.options import DEFAULTS
from crawler.parsing.pool import ParserPool
from crawler.parsing.protocol import ParseRequest
from crawler.records import Document, Verdict
from crawler.scope import Scope
from crawler.urls import is_http_url
from sentinel.crawls.fetchers import create_shared_fetcher
from sentinel.crawls.models import Crawl
from sentinel.crawls.network_policy import build_crawl_network_policy, build_network_policy


def create_search_fetcher(crawl: Crawl | None, source_urls: list[str]) -> Fetcher:
    """Create a fetcher with the request rate, user agent and allowed networks of `crawl`, if given.

    External hosts are enabled if any of `source_urls` is external.
    """
    if crawl is None:
        return create_shared_fetcher(
            FetchPolicy(DEFAULTS, build_network_policy(), lambda url: False, lambda url: False)
        )
    options = crawl.public_options
    scope = Scope(crawl.url, options)
    options = replace(options, external=options.external or not all(map(scope.is_internal, source_urls)))
    network_policy = build_crawl_network_policy(crawl, serve_directory=False)
    return create_shared_fetcher(FetchPolicy(options, network_policy, scope.is_internal, scope.is_start_host))


_PAGE_TYPES = ("text/html", "application/xhtml+xml", "")
_FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
_BODY_PRESERVING_REDIRECTS = (307, 308)


class UnreadablePageError(Exception):
    """A page could not be fetched or parsed. The message is shown to the user."""

    def __init__(self, reason: str, *, failed: bool = True) -> None:
        super().__init__(reason)
        self.failed = failed  # False if the page may still work in a browser.


async def fetch_response(fetcher: Fetcher, url: str, body: bytes | None = None) -> Response:
    """Return the complete, successful response for `url`, using POST if `body` is given.

    Raise UnreadablePageError on failure.
    """
    try:
        response = await _follow_redirects(fetcher, url, body)
    except FetchError as failure:
        failed = (
            failure.code is FetchErrorCode.NETWORK_POLICY
            or classify_error(failure, is_internal=False).verdict is Verdict.BROKEN
        )
        raise UnreadablePageError(failure.reason, failed=failed) from None
    outcome = classify_response(response, is_internal=False)
    if outcome.verdict is not Verdict.OK:
        raise UnreadablePageError(outcome.reason, failed=outcome.verdict is not Verdict.UNSURE)
    if not response.complete:
        raise UnreadablePageError("The response body exceeds the size limit.", failed=False)
    return response


async def parse_response(parsers: ParserPool, response: Response) -> Document:
    """Parse `response` as HTML. Raise UnreadablePageError for other media types or if a limit is exceeded."""
    if response.media_type not in _PAGE_TYPES:
        raise UnreadablePageError(f"The media type is {response.media_type}, not HTML.", failed=False)
    try:
        return await parsers.parse_document(ParseRequest(response.url, response.content_type, response.body))
    except LimitExceededError as error:
        raise UnreadablePageError(str(error), failed=False) from None


async def _follow_redirects(fetcher: Fetcher, url: str, body: bytes | None) -> Response:
    async with create_async_client(fetcher.send) as client:
        for _ in range(limits.REDIRECTS + 1):
            await fetcher.check_url(url)
            method, headers = ("GET", None) if body is None else ("POST", _FORM_HEADERS)
            response = await send_request(client, method, url, content=body, headers=headers)
            if not is_http_url(url := (response.get_redirect_target() or "").partition("#")[0]):
                return response
            if response.status not in _BODY_PRESERVING_REDIRECTS:
                body = None
    raise FetchError(FetchErrorCode.REDIRECT_LOOP, f"The redirect chain is longer than {limits.REDIRECTS} hops.")
