"""Maps responses and fetch errors to verdicts."""

from http import HTTPStatus

from crawler.challenges import is_challenge
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.response import REDIRECT_STATUSES, Response
from crawler.records import FetchResult, SkipReason, Verdict
from crawler.urls import HTTP_SCHEMES

_SKIP_REASONS = {
    FetchErrorCode.ROBOTS: SkipReason.ROBOTS,
    FetchErrorCode.ROBOTS_UNREADABLE: SkipReason.ROBOTS,
    FetchErrorCode.NETWORK_POLICY: SkipReason.GUARD,
    FetchErrorCode.OUT_OF_SCOPE: SkipReason.SCOPE,
    FetchErrorCode.ACTION: SkipReason.ACTION,
    FetchErrorCode.LOGOUT: SkipReason.LOGOUT,
}
_UNCERTAIN_CODES = (
    FetchErrorCode.TIMEOUT,
    FetchErrorCode.UNREACHABLE,
    FetchErrorCode.BUSY,
    FetchErrorCode.INCOMPLETE_BODY,
    FetchErrorCode.PROTOCOL_ERROR,
    FetchErrorCode.INCOMPLETE_CHAIN,
    FetchErrorCode.PROXY,
)
CHALLENGE_REASON = "A check for robots stands in the way"  # Coverage finds stored challenges by this prefix.
_STATUS_MESSAGES = {
    401: "Authentication is required (401).",
    403: "Access is forbidden (403).",
    404: "The URL was not found (404).",
    407: "Proxy authentication is required (407).",
    408: "The server timed out waiting for the request (408).",
    410: "The resource has been removed (410).",
    429: "Too many requests (429), also after retries.",
}


def classify_error(error: FetchError, is_internal: bool) -> FetchResult:
    if cause := _SKIP_REASONS.get(error.code):
        return FetchResult(Verdict.SKIPPED, error.reason, cause)
    # Firewalls of external sites drop connections from crawlers.
    is_uncertain = error.code in _UNCERTAIN_CODES or (error.code is FetchErrorCode.DROPPED and not is_internal)
    return FetchResult(Verdict.UNSURE if is_uncertain else Verdict.BROKEN, error.reason)


def classify_response(response: Response, is_internal: bool) -> FetchResult:
    return (
        classify_challenge(response)
        if is_challenge(response)
        else _build_result(response, *_classify_status(response, is_internal))
    )


def _build_result(response: Response, verdict: Verdict, reason: str, location: str | None) -> FetchResult:
    return FetchResult(
        verdict,
        reason,
        status=response.status,
        content_type=response.media_type,
        size=response.get_size(),
        response_time_ms=round(response.seconds * 1000),
        location=location,
    )


def _classify_status(response: Response, is_internal: bool) -> tuple[Verdict, str, str | None]:
    status = response.status
    if status == 200:
        return Verdict.OK, "", None
    if status in REDIRECT_STATUSES:
        if (target := response.get_redirect_target()) is None:
            return Verdict.BROKEN, f"The redirect ({status}) has no valid Location URL.", None
        if not target.startswith(HTTP_SCHEMES):
            return Verdict.REDIRECT, f"Redirect to a {target.partition(':')[0][:30]}: URL ({status}).", None
        return Verdict.REDIRECT, f"{'Permanent' if status in (301, 308) else 'Temporary'} redirect ({status}).", target
    if response.succeeded or status in (300, 304):
        return Verdict.OK, "", None
    if status == 503 and "Retry-After" in response.headers:
        return Verdict.UNSURE, "The service is temporarily unavailable (503 with Retry-After).", None
    if status in (401, 407, 408, 429):
        return Verdict.UNSURE, _describe_status(status), None
    if status >= 600 or (not is_internal and status < 500 and status not in (404, 410)):
        return Verdict.UNSURE, f"The site blocks the crawler ({status}), but may allow browsers.", None
    return Verdict.BROKEN, _describe_status(status), None


def classify_challenge(response: Response) -> FetchResult:
    return _build_result(response, Verdict.UNSURE, f"{CHALLENGE_REASON} ({response.status}).", None)


def _describe_status(status: int) -> str:
    if status in _STATUS_MESSAGES:
        return _STATUS_MESSAGES[status]
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    return f"The server {'fails repeatedly' if status >= 500 else 'rejects the request'} ({status}{phrase})."
