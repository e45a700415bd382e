"""`httpx.AsyncClient` for requests outside the page loop: logins, webhooks and search sources."""

from collections.abc import Awaitable, Mapping
from typing import Any, Protocol

import httpx

from crawler import limits
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.requests import EXACT_URL, get_exact_url, get_request_headers
from crawler.http.response import BodyLimitPolicy, Response, make_fixed_limit

_CRAWLER_RESPONSE = "crawler_response"
_COMPUTED_REQUEST_HEADERS = ("host", "content-length")
# The body is already decoded, HttpClient stores the cookies, and the caller checks each redirect target.
_CONSUMED_RESPONSE_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie", b"location")


class SendFunction(Protocol):
    """`Fetcher.send`, or `HttpClient.request` for a request without rate limits and retries."""

    def __call__(
        self, method: str, url: str, body_limit: BodyLimitPolicy, *, data: bytes | None, headers: Mapping[str, str]
    ) -> Awaitable[Response]: ...


def create_async_client(send: SendFunction, max_body_bytes: int = limits.BODY_BYTES) -> httpx.AsyncClient:
    """Create a client whose requests pass `send`, which applies the network policy and the timeout.

    The client raises FetchError, follows no redirects, and reads at most `max_body_bytes` of decoded body.
    """
    # The no-op Auth keeps httpx from sending the credentials in a URL.
    client = httpx.AsyncClient(transport=_BufferingTransport(send, max_body_bytes), trust_env=False, auth=httpx.Auth())
    client.headers.clear()  # They would override the crawler's User-Agent and Accept.
    return client


async def send_request(
    client: httpx.AsyncClient, method: str, url: str, *, headers: Mapping[str, str] | None = None, **options: Any
) -> Response:
    """Request exactly `url` with `client`, passing `options` to httpx. Raise FetchError."""
    # Without a Host header, httpx decodes the host name, and rejects some that browsers accept, such as emoji.
    request_headers = httpx.Headers({"Host": "", **(headers or {})}, encoding="utf-8")
    try:
        request = client.build_request(method, url, headers=request_headers, extensions={EXACT_URL: url}, **options)
    except httpx.InvalidURL as error:
        raise FetchError(FetchErrorCode.NO_SUCH_HOST, "The URL cannot be requested.") from error
    response: Response = (await client.send(request)).extensions[_CRAWLER_RESPONSE]
    return response


class _BufferingTransport(httpx.AsyncBaseTransport):
    """Reads each body through `send`, because httpx's decoders have no limit on the decompressed size."""

    def __init__(self, send: SendFunction, max_body_bytes: int) -> None:
        self._send, self._body_limit = send, make_fixed_limit(max_body_bytes)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        headers = {
            name: value for name, value in get_request_headers(request) if name.lower() not in _COMPUTED_REQUEST_HEADERS
        }
        response = await self._send(
            request.method, get_exact_url(request), self._body_limit, data=await request.aread(), headers=headers
        )
        return httpx.Response(
            response.status,
            headers=[field for field in response.headers.raw if field[0].lower() not in _CONSUMED_RESPONSE_HEADERS],
            content=response.body,
            extensions={_CRAWLER_RESPONSE: response},
        )
