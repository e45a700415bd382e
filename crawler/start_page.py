"""Finds the start page, or raises an error with the cause and a hint."""

from contextlib import suppress

from crawler import limits
from crawler.auth.session import authenticate
from crawler.classification import CHALLENGE_REASON
from crawler.coverage import GapCause
from crawler.document_loader import DocumentLoader
from crawler.exceptions import CrawlStartError, FetchError, FetchErrorCode
from crawler.http.fetcher import Fetcher
from crawler.http.retry_policy import GATEWAY_STATUSES
from crawler.login_pages import is_login_page, is_login_url
from crawler.options import CrawlOptions
from crawler.records import FetchResult, ResourceType, SkipReason, Verdict
from crawler.scope import Scope
from crawler.sitemaps import find_first_page
from crawler.start_refresh import convert_refresh
from crawler.url_checker import UrlChecker
from crawler.urls import get_hostname, get_origin, get_site_key, normalize_percent_encoding

_WRONG_SCHEME_CODES = (
    FetchErrorCode.REFUSED,
    FetchErrorCode.TLS,
    FetchErrorCode.DROPPED,
    FetchErrorCode.PROTOCOL_ERROR,
    FetchErrorCode.TIMEOUT,
    FetchErrorCode.UNREACHABLE,
)
_ROBOTS_HINT = (
    "If the site is yours, allow VortexSentinel in its robots.txt, or have staff choose “Override robots.txt”."
)
_DEFAULT_HINT = "Check the URL and port, and that the server is running."
_HINTS = {
    FetchErrorCode.NO_SUCH_HOST: "Check the spelling of the URL.",
    FetchErrorCode.CERTIFICATE: (
        "Install a valid certificate with its full chain, or name a private CA in SSL_CERT_FILE. "
        "For a staging site, choose “Accept a self-signed certificate”."
    ),
    FetchErrorCode.INCOMPLETE_CHAIN: "Add the intermediate certificate to the server's certificate file.",
    FetchErrorCode.PROXY: "Check SENTINEL_OUTBOUND_PROXY and the proxy's rules.",
    FetchErrorCode.TLS: "If the site has no https, start the URL with http://. Otherwise enable TLS 1.2 or later.",
    FetchErrorCode.TIMEOUT: "Check that the site opens in a browser, or increase the timeout.",
    FetchErrorCode.ROBOTS: _ROBOTS_HINT,
    FetchErrorCode.ROBOTS_UNREADABLE: "Make /robots.txt respond with a file or with 404, and crawl again.",
    FetchErrorCode.ACTION: (
        "Start at another page. If requesting this URL changes nothing, add it to “Allowed action links”."
    ),
    FetchErrorCode.LOGOUT: "Sign in again with your browser, and give the crawl the new cookies.",
    FetchErrorCode.NETWORK_POLICY: "Staff can crawl a private address by starting there, or by allowing its network.",
}
_GAP_CAUSES = {
    FetchErrorCode.REFUSED: GapCause.SITE_DOWN,
    FetchErrorCode.ROBOTS: GapCause.ROBOTS,
    FetchErrorCode.NETWORK_POLICY: GapCause.HOST_BLOCKED,
}
_BLOCKED_REDIRECT_HINT = "Staff can crawl a private address by starting at that URL, or by allowing its network."
_OUTAGE_HINT = "Check that the server and the application behind it are running, and crawl again."
_CHALLENGE_HINT = "Allow the crawler's user agent or IP address in the site's firewall or CDN, and crawl again."


class NotAPageError(CrawlStartError):
    def __init__(self, url: str, content_type: str) -> None:
        message = f"{url} is not a web page ({content_type or 'no type'})."
        super().__init__(message, "Start at a page, such as the home page, or at a sitemap.")
        self.url = url


async def find_start_page_or_sitemap(
    candidates: list[str], scope: Scope, fetcher: Fetcher, checker: UrlChecker
) -> tuple[list[tuple[str, FetchResult]], str]:
    """Return the result of `find_start_page`, and the start URL if that is a sitemap.

    The crawl of a sitemap starts at the site's home page or, if that fails, at the first listed page.
    """
    try:
        return await find_start_page(candidates, scope, fetcher, checker), ""
    except NotAPageError as error:
        sitemap_url = error.url
        first_url = await find_first_page(fetcher, sitemap_url)
        if first_url is None or not scope.is_internal(first_url):
            raise
    with suppress(CrawlStartError):
        scope.set_root(home_url := get_origin(first_url) + "/")
        return await find_start_page([home_url], scope, fetcher, checker), sitemap_url
    scope.set_root(first_url)
    return await find_start_page([first_url], scope, fetcher, checker), sitemap_url


async def find_start_page(
    candidates: list[str], scope: Scope, fetcher: Fetcher, checker: UrlChecker
) -> list[tuple[str, FetchResult]]:
    """Return each hop from the first reachable URL in `candidates` to the start page, and set the root of `scope`.

    Raise CrawlStartError if the start page cannot be crawled.
    """
    url = await _choose_scheme(candidates, scope, fetcher)
    fetcher.actions.allow_url(url)
    await authenticate(fetcher, url, url)
    hops: dict[str, FetchResult] = {}
    for _ in range(limits.REDIRECTS + 1):
        try:
            await fetcher.check_url(url)
        except FetchError as error:
            if hops and error.code is FetchErrorCode.ROBOTS and is_login_url(url):
                raise _build_login_error(url) from error
            if hops and error.code is FetchErrorCode.NETWORK_POLICY:
                message = f"The start page redirects to {url}. {error.reason}"
                raise CrawlStartError(message, _BLOCKED_REDIRECT_HINT, GapCause.HOST_BLOCKED) from error
            raise _build_start_error(url, error) from error
        # A repeated URL, perhaps after a cookie was set: drop the hops in between.
        while normalize_percent_encoding(url) in map(normalize_percent_encoding, hops):
            hops.popitem()
        fetcher.navigator.start_url = url
        result = hops[url] = await convert_refresh(url, await checker.check_url(url, ResourceType.PAGE), fetcher)
        if result.location is None:
            _require_page(url, result, fetcher.options)
            return list(hops.items())
        url = result.location.partition("#")[0]
        if (
            not fetcher.options.external
            and get_site_key(url) != get_site_key(scope.root)
            and get_hostname(url) != get_hostname(scope.root)
        ):
            if is_login_url(url):
                raise _build_login_error(url)
            raise CrawlStartError(
                f"The start page redirects to {url}, and external requests are disabled.",
                "Crawl that URL instead.",
            )
        scope.set_root(url)
        fetcher.actions.allow_start_redirect(url)
        if fetcher.client.credentials:
            fetcher.client.credentials.add_origin(url)
    raise CrawlStartError("The start page has too many redirects.", "Check that the site opens in a browser.")


async def verify_start_page(
    url: str, fetcher: Fetcher, loader: DocumentLoader, checker: UrlChecker, *, allow_redirect: bool
) -> FetchResult:
    """Sign in, and return the result for the known start page `url`.

    Raise CrawlStartError if it fails: the responses of a site that is down or rejects the login show nothing about
    single URLs. With `allow_redirect`, it may redirect to any page but a login page.
    """
    await authenticate(fetcher, url, url)
    result = await checker.check_url(url, ResourceType.PAGE)
    if result.verdict is Verdict.OK or result.cause is SkipReason.LIMIT:
        return result
    page = await loader.probe_url(url) if result.location else None
    if page and (page[0] == url or (allow_redirect and not is_login_page(*page))):
        return FetchResult(Verdict.OK, document=page[1])
    raise CrawlStartError(
        f"No URL was requested, because {url} failed. {result.reason}".strip(),
        "Check that the site responds, and the login if it needs one.",
    )


async def _choose_scheme(candidates: list[str], scope: Scope, fetcher: Fetcher) -> str:
    # Never fall back to http with credentials: an attacker may have blocked https.
    if fetcher.options.signed_in or len(candidates) == 1:
        return candidates[0]
    for url in candidates:
        scope.set_root(url)
        error = (await fetcher.robots.get_entry(url)).error
        if error is None or error.code not in _WRONG_SCHEME_CODES:
            return url
    scope.set_root(candidates[0])
    return candidates[0]


def _build_start_error(url: str, error: FetchError) -> CrawlStartError:
    if error.code is FetchErrorCode.ROBOTS_UNREADABLE and error.status in GATEWAY_STATUSES:
        # RFC 9309 forbids any other request now, so the start page cannot confirm the outage.
        hint = f"{_OUTAGE_HINT} If the site opens in a browser, only the first request, for /robots.txt, failed."
        return _build_outage_error(url, error.status, hint)
    message = f"{url} cannot be crawled. {error.reason}"
    if error.code is FetchErrorCode.BUSY and error.status not in (None, 429):
        return CrawlStartError(message, _CHALLENGE_HINT, GapCause.BOT_CHALLENGE)
    return CrawlStartError(message, _HINTS.get(error.code, _DEFAULT_HINT), _GAP_CAUSES.get(error.code, GapCause.FAILED))


def _build_outage_error(url: str, status: int, hint: str) -> CrawlStartError:
    message = f"{url} cannot be crawled. The site is down: its server responds with status {status}."
    return CrawlStartError(message, hint, GapCause.SITE_DOWN)


def _build_login_error(login_url: str) -> CrawlStartError:
    return CrawlStartError(
        f"The start page redirects to the login page {login_url.partition('?')[0]}.",
        "Give the crawl a valid login, or fresh cookies from a browser.",
        GapCause.LOGIN_REQUIRED,
    )


def _require_page(url: str, result: FetchResult, options: CrawlOptions) -> None:
    if result.verdict is not Verdict.OK and result.cause is not SkipReason.LIMIT:
        hint, gap_cause = "Check that this URL opens in a browser.", GapCause.FAILED
        if result.reason.startswith(CHALLENGE_REASON):
            hint, gap_cause = _CHALLENGE_HINT, GapCause.BOT_CHALLENGE
        elif result.status in GATEWAY_STATUSES:
            raise _build_outage_error(url, result.status, _OUTAGE_HINT)
        elif result.status == 401 and options.basic_auth:
            raise CrawlStartError(
                f"{url} did not accept the name and password for HTTP Basic authentication (401).",
                "Check both, and that the site uses Basic authentication and not a login form or a token.",
                GapCause.LOGIN_REJECTED,
            )
        elif result.status in (401, 403) and options.signed_in:
            hint = "The site refused the crawl although it had a login. Check that it is valid and may read this page."
            gap_cause = GapCause.LOGIN_REQUIRED if result.status == 401 else GapCause.FAILED
        elif result.status in (401, 403):
            hint = "If the site is behind a login, give the crawl its password or cookies."
            gap_cause = GapCause.LOGIN_REQUIRED if result.status == 401 else GapCause.FAILED
        raise CrawlStartError(f"{url} cannot be crawled. {result.reason}", hint, gap_cause)
    if result.kind is not ResourceType.PAGE:
        raise NotAPageError(url, result.content_type)
