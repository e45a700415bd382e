"""Decides which failures are retried, after what delay, and which may indicate an outage."""

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.response import Response

RETRY_DELAYS = (0.3, 1.2, 2.0, 3.0)
MAX_RETRY_AFTER = 60.0  # seconds, for a single URL or an external site
MAX_SITE_RETRY_AFTER = 900.0
GATEWAY_STATUSES = (502, 503, 504, 520, 521, 522, 523, 524)
_RETRIES_BY_STATUS = dict.fromkeys((408, 425, 500, *GATEWAY_STATUSES), 2) | {429: 4}
OVERLOAD_STATUSES = (429, 503)
NO_RESPONSE_CODES = (
    FetchErrorCode.NO_SUCH_HOST,
    FetchErrorCode.REFUSED,
    FetchErrorCode.UNREACHABLE,
    FetchErrorCode.TIMEOUT,
    FetchErrorCode.DROPPED,
    FetchErrorCode.INCOMPLETE_BODY,
)
_RETRIES_BY_ERROR_CODE = {
    FetchErrorCode.REFUSED: 1,
    FetchErrorCode.UNREACHABLE: 2,
    FetchErrorCode.TIMEOUT: 1,
    FetchErrorCode.DROPPED: 2,
    FetchErrorCode.INCOMPLETE_BODY: 2,
    FetchErrorCode.PROTOCOL_ERROR: 2,  # Excess bytes of the previous response on the connection can cause this.
}


def get_retry_delay(outcome: Response | FetchError, retry_count: int) -> float | None:
    """Return the seconds until the next attempt, or None if `outcome` is final after `retry_count` retries."""
    if isinstance(outcome, FetchError):
        max_retries = _RETRIES_BY_ERROR_CODE.get(outcome.code, 0)
    else:
        max_retries = 0 if has_long_retry_after(outcome) else _RETRIES_BY_STATUS.get(outcome.status, 0)
    return RETRY_DELAYS[retry_count] if retry_count < max_retries else None


def has_long_retry_after(response: Response) -> bool:
    return response.status in OVERLOAD_STATUSES and (response.get_retry_after() or 0) > MAX_RETRY_AFTER


def is_possible_outage(response: Response, *, signed_in: bool) -> bool:
    """Return whether `response` may indicate a site-wide failure, such as a database outage or a firewall ban.

    If `signed_in` is set, a 403 more likely means an expired session.
    """
    is_banned = response.status == 403 and not signed_in
    return is_banned or 500 <= response.status < 600 or has_long_retry_after(response)
