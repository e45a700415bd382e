"""Navigates a tab, subject to robots.txt and the rate limit."""

import re
from contextlib import suppress
from typing import Any

from playwright.async_api import Error
from playwright.async_api import TimeoutError as BrowserTimeout

from crawler.actions.evidence import EvidenceType
from crawler.actions.methods import get_effective_method, is_read_only_request
from crawler.actions.urls import find_url_evidence
from crawler.browser.tab import Tab
from crawler.exceptions import FetchError, LimitExceededError
from crawler.http.rate_limits import get_rate_limit_key
from crawler.urls import HTTP_SCHEMES, get_path_and_query, get_site_key

_CONSENT_URL = re.compile(r"consent|cookie|privacy|gdpr|dsgvo|cmp|accept|reject|decline|agree", re.IGNORECASE)


class Navigator:
    """Pauses every navigation, including redirects and script navigations, until the URL may be requested.

    Also aborts requests that could change the site. `allow_script_posts` lets scripts POST to URLs that name no action,
    as analytics scripts do.
    """

    def __init__(self, tab: Tab, *, allow_script_posts: bool = False) -> None:
        self._tab, self._fetcher = tab, tab.fetcher
        self._allow_script_posts = allow_script_posts
        self.is_submitting_consent = False  # A consent choice is an action that the user requested.
        self.required_site = ""  # If set, the main frame may not leave this value of `get_rate_limit_key`.
        self.off_site_urls: set[str] = set()
        self._authorized_url = ""
        self._current_url = ""
        self._block_reason = ""
        self._status = 0

    async def start(self) -> "Navigator":
        page = self._tab.page
        # Playwright's route handlers are not called for redirects.
        self._session = await page.context.new_cdp_session(page)
        self._main_frame = (await self._session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        self._session.on("Fetch.requestPaused", self._handle_paused_request)
        page.on("response", self._record_status)
        return self

    async def open_url(self, url: str) -> None:
        """Load `url` and wait until the page is idle. Raise LimitExceededError if it cannot be loaded."""
        await self._fetcher.bandwidth.wait_for_capacity()
        patterns = [{"resourceType": "Document"}, {"urlPattern": f"*{get_site_key(url)}/*"}]
        await self._session.send("Fetch.enable", {"patterns": patterns})
        try:
            await self._authorize_url(url)
        except FetchError as fetch_error:
            raise LimitExceededError(fetch_error.reason) from fetch_error
        self._authorized_url, self._current_url, self._block_reason = url, url, ""
        page, timeout = self._tab.page, self._fetcher.options.timeout
        # Each redirect waits for its own rate-limit slot.
        rate_limit_delay = 3 * max(self._fetcher.robots.get_cached_delay(url), 1 / (self._fetcher.rate or float("inf")))
        try:
            await page.goto(url, wait_until="commit", timeout=1000 * (timeout + rate_limit_delay))
        except BrowserTimeout:
            raise LimitExceededError(f"No response within {timeout:g} seconds.") from None
        except Error as error:
            raise LimitExceededError(
                self._block_reason or self._tab.describe_error(self._current_url, error.message)
            ) from error
        await self._tab.wait_until_idle()
        if self._status >= 400:
            raise LimitExceededError(f"The server responded with status {self._status}.")
        if not page.url.startswith(HTTP_SCHEMES):
            raise LimitExceededError(f"The page redirects to {self._current_url[:200]}, which could not be loaded.")

    async def _authorize_url(self, url: str, min_evidence: EvidenceType = EvidenceType.ADMIN_AREA) -> None:
        await self._fetcher.check_url(url, min_evidence)
        async with self._fetcher.acquire_slot(url):
            pass

    async def _handle_paused_request(self, event: dict[str, Any]) -> None:
        command, arguments = "Fetch.continueRequest", {"requestId": event["requestId"]}
        url = event["request"]["url"]
        is_consent_request = self.is_submitting_consent and bool(_CONSENT_URL.search(get_path_and_query(url)))
        if is_consent_request:
            self._fetcher.actions.allow_url(url)
        is_main_document = event["frameId"] == self._main_frame and event["resourceType"] == "Document"
        if not is_consent_request and self._can_change_site(event, is_main_document):
            command, arguments["errorReason"] = "Fetch.failRequest", "Aborted"
        elif is_main_document and self.required_site not in ("", get_rate_limit_key(url)):
            self.off_site_urls.add(url)
            self._block_reason = f"It redirects to another site: {url[:200]}"
            command, arguments["errorReason"] = "Fetch.failRequest", "Aborted"
        elif is_main_document:
            authorized_url, self._authorized_url, self._current_url = self._authorized_url, "", url
            try:
                if url != authorized_url:
                    # Single sign-on and consent services on other hosts redirect with tokens.
                    is_internal = self._fetcher.is_internal(url)
                    await self._authorize_url(url, EvidenceType.TOKEN if is_internal else EvidenceType.ACTION)
            except FetchError as error:
                self._block_reason = f"It redirects to {url[:200]}. {error.reason}"
                command, arguments["errorReason"] = "Fetch.failRequest", "Aborted"  # keeps the current document
        with suppress(Error):  # The tab has closed.
            await self._session.send(command, arguments)

    def _can_change_site(self, event: dict[str, Any], is_main_document: bool) -> bool:
        request = event["request"]
        url, method, headers = request["url"], request["method"], request["headers"]
        if not self._fetcher.is_internal(url):
            return False
        if is_read_only_request(method, url, headers, request.get("postData", "").encode(errors="replace")):
            return not is_main_document and self._fetcher.actions.find_evidence(url) is not None
        is_form = event["resourceType"] == "Document"
        is_post_allowed = self.is_submitting_consent or (self._allow_script_posts and not is_form)
        if get_effective_method(method, headers) != "POST" or not is_post_allowed:
            return True
        evidence = find_url_evidence(url, signed_in=True)  # With POST, weak evidence suffices.
        return evidence is not None and evidence.type >= EvidenceType.TOKEN

    def _record_status(self, response: Any) -> None:
        if response.url == self._current_url and response.request.is_navigation_request():
            self._status = response.status
