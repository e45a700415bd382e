"""Checks one URL with the cheapest reliable request, and parses the response if it is in scope."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from crawler import limits
from crawler.challenges import is_challenge_page
from crawler.classification import classify_challenge, classify_error, classify_response
from crawler.document_loader import DocumentLoader, is_html
from crawler.error_redirects import ERROR_SOURCE_REASON, ERROR_TARGET_REASON, ErrorRedirectDetector
from crawler.exceptions import FetchError, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.http.response import BODY_PREFIX_BYTES, BodyLimitPolicy, Response
from crawler.missing_pages import MISSING_PAGE_REASON, OPTIONAL_PAGE_REASON, MissingPageDetector, is_optional_page
from crawler.platforms import detect_platform
from crawler.random_redirects import RANDOM_REDIRECT_REASON, is_random_redirect
from crawler.records import Document, FetchResult, ResourceType, ResponseRecord, SkipReason, Verdict
from crawler.resource_types import HTML_TYPES, MANIFEST_TYPE, PDF_TYPE, detect_kind_from_media_type, detect_linking_type
from crawler.soft404 import REDIRECT_REASON, SOFT_404_REASON, Soft404Detector
from crawler.stored_response import pack_headers
from crawler.urls import get_origin

if TYPE_CHECKING:
    from crawler.recrawl.cache import ResponseCache

_PARSED_TYPES = (*HTML_TYPES, "text/css", PDF_TYPE, MANIFEST_TYPE)


def _make_body_limit(parsed_types: tuple[str, ...], untyped: bool) -> BodyLimitPolicy:
    def get_limit(status: int, media_type: str) -> int:
        if status < 300 and (media_type in parsed_types or (untyped and parsed_types and not media_type)):
            return limits.BODY_BYTES
        # Reading a short error or redirect page also keeps the connection open for the next request.
        return BODY_PREFIX_BYTES if status >= 300 or media_type in HTML_TYPES else 0

    return get_limit


def _get_file_limit(status: int, media_type: str) -> int:
    """Servers send PDFs and manifests under many media types."""
    return limits.BODY_BYTES if status < 300 else BODY_PREFIX_BYTES


_ANCHOR_LIMIT = _make_body_limit(HTML_TYPES, False)
_PARSE_LIMITS = {untyped: _make_body_limit(_PARSED_TYPES, untyped) for untyped in (True, False)}
_STYLESHEET_LIMIT = _make_body_limit(("text/css",), False)
_CHECK_LIMIT = _make_body_limit((), False)


class UrlChecker:
    def __init__(self, fetcher: Fetcher, loader: DocumentLoader, should_parse: Callable[[str], bool]) -> None:
        self.soft_404s = Soft404Detector(loader)
        self.anchor_urls: set[str] = set()  # external pages in which a link names an anchor
        self.platform: str | None = None  # from the first internal page
        self.missing_pages = MissingPageDetector(self.soft_404s)
        self.cache: ResponseCache | None = None
        self.start_page: Response | None = None
        self._error_redirects = ErrorRedirectDetector()
        self._fetcher, self._loader, self._should_parse = fetcher, loader, should_parse

    async def check_url(self, url: str, expected: ResourceType, *, may_reuse: bool = False) -> FetchResult:
        """With `may_reuse`, a recrawl takes the response from its base crawl if that is current."""
        is_internal, cache = self._fetcher.is_internal(url), self.cache if may_reuse else None
        carried_from = None
        is_external_reusable = cache and not is_internal and not self._fetcher.get_cached_error(url)
        if (
            cache
            and is_external_reusable
            and (result := await cache.get_external_result(url, needs_anchors=url in self.anchor_urls))
        ):
            return result
        try:
            await self._fetcher.check_url(url)
            if cache and is_internal:
                response, carried_from = await cache.get_response(url, partial(self.send_request, url, expected))
            else:
                response = await self.send_request(url, expected)
        except FetchError as error:
            return classify_error(error, is_internal)
        if url == self._fetcher.navigator.start_url:
            self.start_page = response
        if carried_from and carried_from.response.packed_rendered_body:
            response.rendered_html = carried_from.response.html
        record = ResponseRecord(pack_headers(response.headers.raw)) if self._fetcher.options.store_responses else None
        result = await self._classify_response(response, record, expected, is_internal)
        result.response, result.checked_at = record, carried_from.checked_at if carried_from else None
        return result

    async def _classify_response(
        self,
        response: Response,
        record: ResponseRecord | None,
        expected: ResourceType,
        is_internal: bool,
    ) -> FetchResult:
        url, result = response.url, classify_response(response, is_internal)
        should_parse = is_internal and self._should_parse(url)
        if is_internal and result.location and await self.soft_404s.is_fallback_redirect(response, result.location):
            result.verdict, result.reason, result.location = Verdict.BROKEN, REDIRECT_REASON, None
        may_be_random = is_internal and result.location and url != self._fetcher.navigator.start_url
        if may_be_random and await is_random_redirect(response, partial(self.send_request, url, expected)):
            result.reason, result.location = RANDOM_REDIRECT_REASON, None
        if result.location and self._error_redirects.record_redirect(url, result.location):
            result.verdict, result.reason, result.location = Verdict.BROKEN, ERROR_SOURCE_REASON, None
        if is_internal and result.status == 404 and is_optional_page(response):
            result.verdict, result.reason, result.cause = Verdict.SKIPPED, OPTIONAL_PAGE_REASON, SkipReason.OPTIONAL
        if result.verdict is not Verdict.OK:
            return result
        is_page = is_html(response)
        result.kind = ResourceType.PAGE if is_page else detect_kind_from_media_type(response.media_type, expected)
        document = None
        if (should_parse and is_page) or (is_internal and response.media_type == "text/css"):
            try:
                document = result.document = await self._loader.load_document(response, record)
            except LimitExceededError as limit_error:
                result.verdict, result.reason, result.cause = (
                    Verdict.SKIPPED,
                    f"Not parsed. {limit_error}",
                    SkipReason.LIMIT,
                )
        elif is_page:
            document = await self._loader.parse_prefix(response)
            if document and response.complete and url in self.anchor_urls:
                result.document = Document(anchor_keys=document.anchor_keys)
        elif should_parse and response.body and (linking_type := detect_linking_type(url, response.media_type)):
            result.document = await self._loader.parse_file(response, linking_type, record)
        if is_page and document:
            if is_challenge_page(response, document):
                return classify_challenge(response)
            result.title = document.title
            if reason := await self._find_soft_error(url, response, document, is_internal):
                result.verdict, result.reason, result.kind, result.document = Verdict.BROKEN, reason, None, None
            elif is_internal:
                self.missing_pages.record_links(document)
                if self.platform is None:
                    self.platform = detect_platform(response)
        return result

    def _select_limit(self, url: str, expected: ResourceType, is_internal: bool) -> BodyLimitPolicy:
        if not is_internal:
            return _ANCHOR_LIMIT if url in self.anchor_urls else _CHECK_LIMIT
        if not self._should_parse(url):
            return _STYLESHEET_LIMIT
        is_page = expected is ResourceType.PAGE
        return _get_file_limit if not is_page and detect_linking_type(url) else _PARSE_LIMITS[is_page]

    async def _find_soft_error(self, url: str, response: Response, document: Document, is_internal: bool) -> str:
        """Return why the successful `response` is a broken link, or an empty string."""
        # A new wiki has no start page yet, but its menus can be crawled.
        is_start_page = is_internal and self.soft_404s.is_start_page(url)
        if not is_start_page and await self.missing_pages.is_missing_page(url, response, document):
            return MISSING_PAGE_REASON
        if await self.soft_404s.is_soft_404(url, document):
            return SOFT_404_REASON
        return ERROR_TARGET_REASON if self._error_redirects.is_error_target(url, document) else ""

    async def send_request(
        self, url: str, expected: ResourceType, conditions: dict[str, str] | None = None
    ) -> Response:
        """Request `url`, with the headers in `conditions`. Call `Fetcher.check_url` first. Raise FetchError."""
        is_internal, headers = self._fetcher.is_internal(url), conditions
        body_limit = self._select_limit(url, expected, is_internal)
        if expected is not ResourceType.PAGE and is_internal:
            # A site with hotlink protection serves its files only with its own Referer.
            headers = {"Referer": get_origin(url) + "/", **(conditions or {})}
        needs_body = expected in (ResourceType.PAGE, ResourceType.STYLESHEET) or body_limit is _get_file_limit
        if not needs_body and not conditions and (response := await self._try_head_request(url, headers)):
            return response
        return await self._fetcher.visit_url(url, body_limit, headers)

    async def _try_head_request(self, url: str, headers: dict[str, str] | None) -> Response | None:
        """Return the HEAD response for `url` if it is a 200 that needs no parsing. Many servers mishandle HEAD."""
        cookies = self._fetcher.navigator.select_cookies(url)
        try:
            response = await self._fetcher.send(
                "HEAD", url, _CHECK_LIMIT, headers=headers, retry=False, cookies=cookies
            )
        except FetchError:
            return None
        parsed_types = _PARSED_TYPES if self._fetcher.is_internal(url) else HTML_TYPES
        return response if response.status == 200 and response.media_type not in parsed_types else None
