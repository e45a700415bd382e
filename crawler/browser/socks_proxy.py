"""A SOCKS5 proxy (RFC 1928) that applies the network policy to every connection of the browser."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import httpx

from crawler.browser.transport_bridge import serve_transport
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.fetcher import Fetcher

Upstream = socket.socket | httpx.AsyncBaseTransport
# Takes a host and a port, and returns a connected socket, or the host's transport. Raises FetchError.
UpstreamResolver = Callable[[str, int], Awaitable[Upstream]]

_NO_AUTHENTICATION = b"\5\0"
_CONNECT_BY_NAME = b"\5\1\0\3"  # Chromium sends IP addresses as names too.
_GRANTED, _DENIED = (b"\5" + code + b"\0\1" + bytes(6) for code in (b"\0", b"\2"))
_MAX_RECORDED_FAILURES = 1000


async def reject_connection(host: str, port: int) -> Upstream:
    raise FetchError(FetchErrorCode.OUT_OF_SCOPE, "No page requested this connection.")


def make_resolver(fetcher: Fetcher) -> UpstreamResolver:
    """Return a resolver that allows the same hosts as `fetcher`."""

    network_policy = fetcher.policy.network_policy

    async def resolve(host: str, port: int) -> Upstream:
        name = f"[{host}]" if ":" in host else host
        url = f"http://{name}/" if port in (80, 443) else f"http://{name}:{port}/"
        if not fetcher.options.external and not fetcher.is_internal(url):
            raise FetchError(FetchErrorCode.OUT_OF_SCOPE, "The URL is external, and external requests are disabled.")
        network_policy.check_host(host, port)
        return network_policy.host_transports.get(host) or await network_policy.open_socket(host, port)

    return resolve


class SocksProxy:
    """Counts received bytes but does not throttle them, because a slow page would be recorded incompletely."""

    def __init__(self, resolve: UpstreamResolver, count_bytes: Callable[[int], None] = lambda size: None) -> None:
        self.failures: dict[tuple[str, int], str] = {}  # Chromium reports only a generic proxy error.
        self._resolve, self._count_bytes = resolve, count_bytes
        self._connections: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> "SocksProxy":
        self._server = await asyncio.start_server(self._accept_connection, "127.0.0.1", 0)
        self.url = f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve_connection(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # uvloop raises RuntimeError for a write to a connection that the other side has closed.
        with suppress(OSError, EOFError, UnicodeError, RuntimeError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_AUTHENTICATION)
            if await reader.readexactly(4) != _CONNECT_BY_NAME:
                return
            host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii").strip("[]")
            port = int.from_bytes(await reader.readexactly(2))
            try:
                upstream = await self._resolve(host, port)
                if isinstance(upstream, httpx.AsyncBaseTransport):
                    writer.write(_GRANTED)
                    origin = f"http://{host}" if port == 80 else f"http://{host}:{port}"
                    await serve_transport(upstream, origin, reader, writer, self._count_bytes)
                    return
                upstream_reader, upstream_writer = await asyncio.open_connection(sock=upstream)
            except FetchError as error:
                if len(self.failures) < _MAX_RECORDED_FAILURES:
                    self.failures[host, port] = error.reason
                writer.write(_DENIED)
                return
            try:
                writer.write(_GRANTED)
                await asyncio.gather(
                    _copy_stream(reader, upstream_writer), _copy_stream(upstream_reader, writer, self._count_bytes)
                )
            finally:
                upstream_writer.close()


async def _copy_stream(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, count_bytes: Callable[[int], None] = lambda size: None
) -> None:
    with suppress(OSError, RuntimeError):
        while data := await reader.read(256 * 1024):
            count_bytes(len(data))
            writer.write(data)
            await writer.drain()
    writer.close()
