import time
from collections.abc import AsyncIterator, Callable
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from msgspec import Struct

from crawler.urls import resolve_url

if TYPE_CHECKING:
    import httpx  # Slow to import, and modules that send no request use this one.

    from crawler.http.cookies import CookieJar

# Returns the number of body bytes to read, given the status and media type.
BodyLimitPolicy = Callable[[int, str], int]

# With this limit, the client reads only the prefix that arrives promptly, and ignores read errors.
BODY_PREFIX_BYTES = 128 * 1024

TEMPORARY_REDIRECT_STATUSES = (302, 303, 307)
REDIRECT_STATUSES = (301, 308, *TEMPORARY_REDIRECT_STATUSES)
_ASCII = bytes(range(0x80))


def make_fixed_limit(limit: int) -> BodyLimitPolicy:
    return lambda status, media_type: limit


def iter_raw_body(response: "httpx.Response") -> AsyncIterator[bytes]:
    """Iterate over the undecoded body of `response`. Unlike `aiter_raw`, this accepts a body that is in memory."""
    return aiter(cast("httpx.AsyncByteStream", response.stream))


def get_first_header(headers: "httpx.Headers", name: str) -> str:
    """Return the first value of the header `name`, or "". `headers.get` would join repeated values with commas."""
    values = headers.get_list(name)
    return values[0] if values else ""


class Response(Struct, gc=False):
    url: str
    status: int
    headers: "httpx.Headers"
    content_type: str
    media_type: str
    latency: float  # seconds until the headers arrived
    seconds: float = 0.0
    body: bytes = b""
    complete: bool = False  # whether `body` is all of it
    cookies: "CookieJar | None" = None  # the jar of the request, for the requests that the page makes
    stored_size: int | None = None  # of a response that an earlier crawl stored
    rendered_html: str | None = None  # of such a response, if the page need not be rendered again

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def get_header(self, name: str) -> str:
        """Return the header `name` with non-ASCII bytes percent-encoded, as browsers do for a URL in a header."""
        value = get_first_header(self.headers, name)
        return value if value.isascii() else quote(value.encode(self.headers.encoding), safe=_ASCII)

    def get_redirect_target(self) -> str | None:
        """Return the Location URL with its fragment, or None if this is no redirect or the URL is invalid."""
        if self.status not in REDIRECT_STATUSES or "Location" not in self.headers:
            return None
        try:
            return resolve_url(self.url, self.get_header("Location"))
        except ValueError:
            return None

    def get_size(self) -> int | None:
        if self.stored_size is not None:
            return self.stored_size
        if self.complete:
            return len(self.body)
        length = self.get_header("Content-Length")
        return int(length) if length.isdecimal() and len(length) < 16 else None

    def get_retry_after(self) -> float | None:
        value = self.get_header("Retry-After").strip()
        if value.isdecimal():
            return float(value)
        if (retry_at := parse_http_date(value)) is None:
            return None
        # Use the server's clock, which may differ from the local one.
        return max(0.0, retry_at - (parse_http_date(self.get_header("Date")) or time.time()))


def parse_http_date(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
