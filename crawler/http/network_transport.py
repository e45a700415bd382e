"""The httpx transport for the network. It selects the HTTP version and the TLS settings for each origin."""

import asyncio
import ssl
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.http1_transport import Http1Transport, UnknownIssuerError, map_exception
from crawler.http.network_policy import NetworkPolicy
from crawler.http.requests import SAFE_METHODS, get_connection_options, get_exact_url
from crawler.http.tls import get_tls_context, probe_server
from crawler.urls import get_host_and_port, get_origin

# What a server without HTTP/1.1 responds or causes. Node.js responds with 403.
_HTTP2_STATUSES = (400, 403, 421, 426, 505)
_HTTP2_ERROR_CODES = (FetchErrorCode.TLS, FetchErrorCode.DROPPED, FetchErrorCode.PROTOCOL_ERROR)


@dataclass
class _TlsOrigin:
    uses_http2: bool | None = None  # None until a response or a probe decides it
    intermediates: bytes | None = None  # None until a download was needed and has ended
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class NetworkTransport(httpx.AsyncBaseTransport):
    """Tries HTTP/1.1 with the server's own certificate chain first. Use it via GuardedTransport."""

    def __init__(self, network_policy: NetworkPolicy) -> None:
        self._network_policy = network_policy
        self._http1_transport = Http1Transport(network_policy)
        self._http2_transports: dict[ssl.SSLContext, httpx.AsyncBaseTransport] = {}
        self._origins: defaultdict[str, _TlsOrigin] = defaultdict(_TlsOrigin)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if not (url := get_exact_url(request)).startswith("https:"):
            return await self._http1_transport.send_request(request, None)
        origin = self._origins[get_origin(url)]
        had_intermediates = origin.intermediates is not None
        try:
            return await self._negotiate_version(request, origin)
        except UnknownIssuerError:
            if had_intermediates or not await self._complete_chain(request, origin):
                raise
        return await self._negotiate_version(request, origin)

    async def aclose(self) -> None:
        await self._http1_transport.aclose()
        while self._http2_transports:
            await self._http2_transports.popitem()[1].aclose()

    async def _negotiate_version(self, request: httpx.Request, origin: _TlsOrigin) -> httpx.Response:
        if origin.uses_http2 is not None:
            return await self._send_request(request, origin)
        is_repeatable = request.method in SAFE_METHODS
        try:
            response = await self._send_request(request, origin)
        except FetchError as error:
            is_repeatable = is_repeatable or error.code is FetchErrorCode.TLS
            if not (error.code in _HTTP2_ERROR_CODES and is_repeatable and await self._probe_http2(request, origin)):
                raise
        else:
            # A web server's own 400 or 403 has a Date header. The rejection of a protocol is a fixed string.
            is_suspect = response.status_code in _HTTP2_STATUSES and (
                response.status_code > 403 or "Date" not in response.headers
            )
            if not is_suspect or not is_repeatable:
                origin.uses_http2 = bool(origin.uses_http2)
                return response
            if not await self._probe_http2(request, origin):
                return response
            await response.aclose()
        return await self._send_request(request, origin)

    async def _send_request(self, request: httpx.Request, origin: _TlsOrigin) -> httpx.Response:
        context = get_tls_context(
            verify=get_connection_options(request).verify_certificate,
            http2=bool(origin.uses_http2),
            intermediates=origin.intermediates or b"",
        )
        if not origin.uses_http2:
            return await self._http1_transport.send_request(request, context)
        if context not in self._http2_transports:
            from crawler.http.http2_transport import Http2Transport  # Slow to import, and rarely needed.

            self._http2_transports[context] = Http2Transport(self._network_policy, context)
        try:
            return await self._http2_transports[context].handle_async_request(request)
        except OSError as error:
            raise map_exception(error, get_exact_url(request)) from error

    async def _probe_http2(self, request: httpx.Request, origin: _TlsOrigin) -> bool:
        async with origin.lock:
            if origin.uses_http2 is None:
                with suppress(OSError, FetchError):
                    host, port = get_host_and_port(get_exact_url(request))
                    _, origin.uses_http2 = await probe_server(self._network_policy, host, port)
        return bool(origin.uses_http2)

    async def _complete_chain(self, request: httpx.Request, origin: _TlsOrigin) -> bool:
        """Download the certificates that `origin` omits, and return whether there are any. Raise FetchError."""
        from crawler.http.intermediates import fetch_intermediates  # Slow to import, and rarely needed.

        url, download = get_exact_url(request), get_connection_options(request).download_certificate
        if download is None:
            return False
        async with origin.lock:
            if origin.intermediates is None:
                host, port = get_host_and_port(url)
                try:
                    leaf, _ = await probe_server(self._network_policy, host, port)
                except OSError as error:
                    raise map_exception(error, url) from error
                origin.intermediates = await fetch_intermediates(host, leaf, download)
        return bool(origin.intermediates)
