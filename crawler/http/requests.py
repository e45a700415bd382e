"""Builds httpx requests, and reads the extensions that they carry for the transports."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import NamedTuple

import httpx

EXACT_URL = "exact_url"
SAFE_METHODS = ("GET", "HEAD")
_CONNECTION_OPTIONS = "connection_options"
_PLACEHOLDER_URL = httpx.URL()


class ConnectionOptions(NamedTuple):
    """How the network transport sends one request."""

    verify_certificate: bool = True
    # Downloads a certificate that the server omits from its chain. Raises FetchError.
    download_certificate: Callable[[str], Awaitable[bytes]] | None = None


DEFAULT_CONNECTION_OPTIONS = ConnectionOptions()


class ExactRequest(httpx.Request):
    """A request for exactly `url`.

    httpx parses the URL only if a transport reads `url`, because that takes longer than the rest of the construction.
    """

    def __init__(
        self,
        method: str,
        url: str,
        headers: httpx.Headers,
        content: bytes = b"",
        options: ConnectionOptions = DEFAULT_CONNECTION_OPTIONS,
    ) -> None:
        super().__init__(
            method,
            _PLACEHOLDER_URL,
            headers=headers,
            stream=httpx.ByteStream(content),  # With a stream, httpx skips its body encoding and default headers.
            extensions={EXACT_URL: url, _CONNECTION_OPTIONS: options},
        )
        del self.url

    @cached_property
    def url(self) -> httpx.URL:  # type: ignore[override]
        return httpx.URL(get_exact_url(self))


def get_exact_url(request: httpx.Request) -> str:
    """Return the URL of `request` before httpx normalized it. A link check must send the URL that a browser sends."""
    return request.extensions.get(EXACT_URL) or str(request.url)


def get_connection_options(request: httpx.Request) -> ConnectionOptions:
    options: ConnectionOptions = request.extensions.get(_CONNECTION_OPTIONS, DEFAULT_CONNECTION_OPTIONS)
    return options


def get_request_headers(request: httpx.Request) -> list[tuple[str, str]]:
    """Return the headers of `request` with the original case of their names."""
    return [(name.decode(), value.decode()) for name, value in request.headers.raw]
