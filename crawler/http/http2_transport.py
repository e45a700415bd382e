"""The transport for a server that speaks only HTTP/2."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import httpcore
import httpx
from h2.exceptions import H2Error

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.network_policy import NetworkPolicy
from crawler.http.requests import get_exact_url
from crawler.http.tls import open_tls_stream
from crawler.urls import get_host_and_port, get_origin, get_path_and_query


class Http2Transport(httpx.AsyncBaseTransport):
    """Uses httpx's connection pool directly, because `httpx.AsyncHTTPTransport` resolves host names itself.

    A failed handshake raises ssl.SSLError, and any other failure FetchError.
    """

    def __init__(self, network_policy: NetworkPolicy, context: ssl.SSLContext) -> None:
        backend = _PolicyBackend(network_policy, context)
        self._pool = httpcore.AsyncConnectionPool(
            context, max_connections=None, http1=False, http2=True, network_backend=backend
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = get_exact_url(request)
        host, port = get_host_and_port(url)
        pool_request = httpcore.Request(
            request.method,
            httpcore.URL(scheme="https", host=host, port=port, target=get_path_and_query(url)),
            headers=[(b"Host", get_origin(url).removeprefix("https://").encode()), *request.headers.raw],
            content=(content := await request.aread()),
        )
        if content:
            pool_request.headers.append((b"Content-Length", b"%d" % len(content)))
        with _map_errors(FetchErrorCode.PROTOCOL_ERROR, f"The HTTP/2 request to {host} failed."):
            response = await self._pool.handle_async_request(pool_request)
        return httpx.Response(response.status, headers=response.headers, stream=_ResponseStream(response))

    async def aclose(self) -> None:
        await self._pool.aclose()


@contextmanager
def _map_errors(code: FetchErrorCode, reason: str) -> Iterator[None]:
    try:
        yield
    except (httpcore.NetworkError, httpcore.ProtocolError, H2Error) as error:
        raise FetchError(code, reason) from error


class _ResponseStream(httpx.AsyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _map_errors(FetchErrorCode.INCOMPLETE_BODY, "The response body is incomplete."):
            async for chunk in self._response.aiter_stream():
                if chunk:  # The reader takes an empty chunk for the end.
                    yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


class _PolicyBackend(httpcore.AsyncNetworkBackend):
    def __init__(self, network_policy: NetworkPolicy, context: ssl.SSLContext) -> None:
        self._network_policy, self._context = network_policy, context

    async def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore.AsyncNetworkStream:
        return _TlsStream(*await open_tls_stream(self._network_policy, host, port, self._context))


class _TlsStream(httpcore.AsyncNetworkStream):
    """A stream whose handshake is complete. HttpClient applies the timeout."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def start_tls(self, *args: Any, **kwargs: Any) -> httpcore.AsyncNetworkStream:
        return self

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        try:
            return await self._reader.read(max_bytes)
        except OSError as error:
            raise httpcore.ReadError from error

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            self._writer.write(buffer)
            await self._writer.drain()
        except (OSError, RuntimeError) as error:  # uvloop raises RuntimeError on a closed connection.
            raise httpcore.WriteError from error

    async def aclose(self) -> None:
        self._writer.transport.abort()

    def get_extra_info(self, info: str) -> Any:
        return self._writer.get_extra_info(info)
