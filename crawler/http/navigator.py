"""Requests each URL as a new visitor, so that its result does not depend on the order of requests."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from crawler import limits
from crawler.exceptions import FetchError
from crawler.http.cookies import CookieJar
from crawler.http.response import TEMPORARY_REDIRECT_STATUSES, Response
from crawler.urls import HTTP_SCHEMES, get_origin, normalize_percent_encoding

# Sends a GET request for the URL with the jar. Raises FetchError.
RequestFunction = Callable[[str, CookieJar], Awaitable[Response]]

_MISSING_SESSION_STATUSES = (*TEMPORARY_REDIRECT_STATUSES, 400, 401, 403)
_MAX_REDIRECT_JARS = 10_000


class Navigator:
    """Only the response for `start_url` writes to `shared_cookies`. Any other URL gets a fork of that jar.

    `request_hop` checks and requests a redirect target without reading its body.
    """

    def __init__(self, shared_cookies: CookieJar, request_hop: RequestFunction) -> None:
        self.start_url = ""
        self._shared_cookies, self._request_hop = shared_cookies, request_hop
        self._has_session_urls = False
        self._redirect_jars: dict[str, CookieJar] = {}  # by the target of a redirect that set cookies

    def select_cookies(self, url: str) -> CookieJar:
        if url == self.start_url:
            return self._shared_cookies
        return CookieJar(self._shared_cookies, inherits_session=self._has_session_urls)

    def detect_session_urls(self, response: Response) -> None:
        """Send the start page's session if its links contain the id, or each page would link to new URLs."""
        if response.cookies is self._shared_cookies and not self._has_session_urls:
            session_ids = self._shared_cookies.get_session_values()
            self._has_session_urls = any(f"={value}".encode() in response.body for value in session_ids)

    async def visit_url(self, url: str, request: RequestFunction) -> Response:
        """Return the response for `url`, after any redirects that set cookies and return to it. Raise FetchError."""
        cookies = self.select_cookies(url)
        response = await request(url, cookies)
        if response.status < 300:
            self.detect_session_urls(response)
            return response
        if fallback_cookies := self._pop_fallback_cookies(response, cookies):
            response = await request(url, cookies := fallback_cookies)
        response = await self._follow_redirects(response, cookies, request)
        self.detect_session_urls(response)
        response.url = url  # A redirect may have changed its percent-encoding.
        return response

    def _pop_fallback_cookies(self, response: Response, cookies: CookieJar) -> CookieJar | None:
        """Return the cookies of a visitor who came by a redirect or from the start page, if they may be needed."""
        url = response.url
        if cookies is self._shared_cookies or response.status == 429 or response.status >= 500:
            return None
        if redirect_cookies := self._redirect_jars.pop(normalize_percent_encoding(url), None):
            return redirect_cookies
        # Soft-404 detection exempts a redirect to the home page that sets a cookie, so a new session must not set one.
        is_home_redirect = response.get_redirect_target() in (self.start_url, get_origin(url) + "/")
        if not self._has_session_urls and (response.status in _MISSING_SESSION_STATUSES or is_home_redirect):
            session_cookies = CookieJar(self._shared_cookies, inherits_session=True)
            if session_cookies.get_header(url) != CookieJar(self._shared_cookies).get_header(url):
                return session_cookies
        return None

    async def _follow_redirects(self, response: Response, cookies: CookieJar, request: RequestFunction) -> Response:
        """Follow the hops that have a meaning only with `cookies`, and return the response that stands for them."""
        url_key, first_response = normalize_percent_encoding(response.url), response
        is_private = cookies is not self._shared_cookies
        requested_hops = {(response.url, "")}
        last_redirect = response
        with suppress(FetchError):  # The crawl reports the error when it requests that hop.
            for _ in range(limits.REDIRECTS):
                target = (response.get_redirect_target() or "").partition("#")[0]
                if not target.startswith(HTTP_SCHEMES):
                    break
                is_temporary, has_cookies = response.status in TEMPORARY_REDIRECT_STATUSES, cookies.has_own_cookies()
                is_return = normalize_percent_encoding(target) == url_key
                if response is not first_response and not is_temporary and not is_return:
                    break
                if (hop := (target, cookies.get_header(target))) in requested_hops:
                    last_redirect = first_response  # The crawl reports each hop of the loop.
                    break
                requested_hops.add(hop)
                last_redirect = response
                if is_return:
                    first_response = last_redirect = response = await request(target, cookies)
                elif is_private and is_temporary and (has_cookies or "Set-Cookie" in first_response.headers):
                    response = await self._request_hop(target, cookies)
                else:
                    break
        if location := last_redirect.get_redirect_target():
            if last_redirect is not first_response:
                first_response.headers["Location"] = location
            if is_private and cookies.has_own_cookies():
                self._save_redirect_cookies(location.partition("#")[0], cookies)
        return first_response

    def _save_redirect_cookies(self, target: str, cookies: CookieJar) -> None:
        self._redirect_jars[normalize_percent_encoding(target)] = cookies
        if len(self._redirect_jars) > _MAX_REDIRECT_JARS:
            del self._redirect_jars[next(iter(self._redirect_jars))]
