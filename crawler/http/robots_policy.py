"""Decides whether a host's robots.txt, or the failure to download it, disallows a request."""

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.retry_policy import MAX_RETRY_AFTER
from crawler.http.robots_cache import RobotsEntry
from crawler.urls import get_path_and_query

_IGNORABLE_CODES = (FetchErrorCode.ROBOTS_UNREADABLE, FetchErrorCode.BUSY)
_UNAVAILABLE_CODES = (
    FetchErrorCode.REDIRECT_LOOP,
    FetchErrorCode.OUT_OF_SCOPE,
    FetchErrorCode.NETWORK_POLICY,
    FetchErrorCode.ACTION,
    FetchErrorCode.LOGOUT,
)


def check_robots_entry(entry: RobotsEntry, url: str, policy: FetchPolicy) -> None:
    """Raise FetchError if `entry` disallows `url` under `policy`, or records a failed download."""
    is_ignored = policy.ignores_robots(url)
    if entry.error and not (is_ignored and entry.error.code in _IGNORABLE_CODES):
        raise FetchError(entry.error.code, entry.error.reason, entry.error.status)
    if not is_ignored and (rule := entry.policy.find_matching_rule(get_path_and_query(url))) and not rule.allow:
        raise FetchError(FetchErrorCode.ROBOTS, f"robots.txt forbids this URL ({str(rule)[:100]}).")
    if (delay := entry.policy.delay or 0) > MAX_RETRY_AFTER and not policy.is_internal(url):
        raise FetchError(FetchErrorCode.ROBOTS, f"robots.txt requires {delay:g} seconds between requests.")


def check_robots_redirect_error(error: FetchError) -> None:
    """Raise FetchError if `error`, from following a redirect of robots.txt, disallows crawling.

    Otherwise the file is "unavailable", which allows everything (RFC 9309, 2.3.1.2).
    """
    if error.code not in _UNAVAILABLE_CODES:
        reason = "The site's robots.txt redirects to a server that fails, which disallows crawling."
        raise FetchError(FetchErrorCode.ROBOTS_UNREADABLE, reason) from error
