"""The transport for HTTP/1.1. httpx's own costs many times the CPU, and rejects responses that browsers accept."""

import errno
import ssl

import httpx

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.connections import OutboundProxy, TunnelRefusedError
from crawler.http.http1_connection import Http1Connection, make_dropped_error
from crawler.http.http1_messages import Header, format_request_head
from crawler.http.http1_pool import ConnectionPool, Route
from crawler.http.network_policy import NetworkPolicy
from crawler.http.requests import SAFE_METHODS, get_exact_url
from crawler.urls import get_host_and_port, get_origin

_UNKNOWN_ISSUER_CODES = (2, 20, 21)  # X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT, its _LOCALLY, and _VERIFY_LEAF_SIGNATURE


class UnknownIssuerError(FetchError):
    """The server's certificates lead to no trusted root."""


class Http1Transport:
    """Connects to the addresses that `network_policy` resolves. Proxy variables in the environment are ignored."""

    def __init__(self, network_policy: NetworkPolicy) -> None:
        self._network_policy = network_policy
        self._pool = ConnectionPool(network_policy)
        self._forwarded_ports: set[int] = set()  # for which the proxy denies CONNECT

    async def send_request(self, request: httpx.Request, context: ssl.SSLContext | None) -> httpx.Response:
        """Send `request`, with `context` if its scheme is https. Raise FetchError."""
        host, port = get_host_and_port(get_exact_url(request))
        proxy = self._network_policy.get_proxy(host)
        if proxy is None or context or port not in self._forwarded_ports:
            try:
                return await self._send_on_route(request, Route(host, port, context), proxy)
            except TunnelRefusedError:
                if context:
                    raise
                self._forwarded_ports.add(port)
        # Many proxies allow CONNECT only to port 443, and take an http request in absolute form.
        assert proxy is not None
        await self._network_policy.check_all_addresses(host, port)
        request.headers.update(proxy.headers)
        return await self._send_on_route(request, Route(proxy.host, proxy.port, forwarding_proxy=True), proxy)

    async def aclose(self) -> None:
        self._pool.close()

    async def _send_on_route(self, request: httpx.Request, route: Route, proxy: OutboundProxy | None) -> httpx.Response:
        content = b"" if request.method in SAFE_METHODS else await request.aread()
        message = _format_head(request, content, is_absolute=route.forwarding_proxy) + content
        idle_connection = self._pool.pop_idle_connection(route)
        while True:
            try:
                connection = idle_connection or await self._pool.open_connection(route, proxy)
            except (OSError, ValueError) as error:
                raise map_exception(error, get_exact_url(request)) from error
            try:
                head = await connection.send_request(message, is_head_request=request.method == "HEAD")
            except BaseException as error:
                self._pool.release_connection(route, connection)
                # The server may have closed the idle connection while the request was on its way.
                is_stale = idle_connection and isinstance(error, FetchError) and not connection.has_response_bytes
                if not is_stale or request.method not in SAFE_METHODS:
                    raise
                idle_connection = None
            else:
                stream = _ResponseStream(self._pool, route, connection)
                return httpx.Response(head.status, headers=head.headers, stream=stream)


def _format_head(request: httpx.Request, content: bytes, *, is_absolute: bool) -> bytes:
    url = get_exact_url(request).partition("#")[0]
    origin = get_origin(url)
    headers: list[Header] = request.headers.raw
    if "Host" not in request.headers:
        headers.insert(0, (b"Host", origin.partition("://")[2].encode()))
    if request.method not in SAFE_METHODS and "Content-Length" not in request.headers:
        headers.append((b"Content-Length", b"%d" % len(content)))
    try:
        return format_request_head(request.method, url if is_absolute else url[len(origin) :] or "/", headers)
    except ValueError as error:
        raise map_exception(error, url) from error


class _ResponseStream(httpx.AsyncByteStream):
    """Not an async generator, because the event loop would need a task to finalize each partly read body."""

    def __init__(self, pool: ConnectionPool, route: Route, connection: Http1Connection) -> None:
        self._pool, self._route = pool, route
        self._connection: Http1Connection | None = connection  # None once another request may use it

    def __aiter__(self) -> "_ResponseStream":
        return self

    async def __anext__(self) -> bytes:
        if self._connection and (chunk := await self._connection.read_chunk()):
            return chunk
        raise StopAsyncIteration

    async def aclose(self) -> None:
        if connection := self._connection:
            self._connection = None
            self._pool.release_connection(self._route, connection)


def map_exception(error: Exception, url: str) -> FetchError:
    """Return the error code and user-facing message for `error`, which connecting for `url` raised."""
    host = get_host_and_port(url)[0]
    if isinstance(error, TimeoutError):
        return FetchError(FetchErrorCode.TIMEOUT, f"The connection to {host} timed out.")
    if isinstance(error, ssl.CertificateError):
        if getattr(error, "verify_code", None) in _UNKNOWN_ISSUER_CODES:
            reason = f"The certificate of {host} is not valid: its issuer is unknown, or its chain is incomplete."
            return UnknownIssuerError(FetchErrorCode.CERTIFICATE, reason)
        detail = getattr(error, "verify_message", "") or "it could not be verified"
        return FetchError(FetchErrorCode.CERTIFICATE, f"The certificate of {host} is not valid: {detail.rstrip('.')}.")
    if isinstance(error, ssl.SSLError):
        return FetchError(FetchErrorCode.TLS, f"The TLS handshake with {host} failed.")
    if not isinstance(error, OSError):
        return FetchError(FetchErrorCode.NO_SUCH_HOST, "The URL cannot be requested.")
    if isinstance(error, ConnectionRefusedError) or "refused" in str(error):  # of one address among several
        return FetchError(FetchErrorCode.REFUSED, f"{host} refused the connection.")
    if error.errno == errno.EHOSTUNREACH:
        return FetchError(FetchErrorCode.REFUSED, f"There is no route to {host}.")
    if isinstance(error, ConnectionError):
        return make_dropped_error()
    return FetchError(FetchErrorCode.UNREACHABLE, f"{host} could not be reached.")
