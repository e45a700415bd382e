"""Serves a browser connection from an httpx transport, for a host that has no network address."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

import h11
import httpx

from crawler.exceptions import FetchError
from crawler.http.requests import ExactRequest
from crawler.http.response import iter_raw_body

_READ_BYTES = 64 * 1024


async def serve_transport(
    transport: httpx.AsyncBaseTransport,
    origin: str,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    count_bytes: Callable[[int], None],
) -> None:
    """Read one HTTP/1.1 request for `origin` from `reader`, and write the response of `transport` to `writer`."""
    connection = h11.Connection(h11.SERVER)

    async def send_event(event: h11.Event) -> None:
        data = connection.send(event) or b""
        count_bytes(len(data))
        writer.write(data)
        await writer.drain()

    # The caller closes the connection, which the browser reports as a network error.
    with suppress(h11.ProtocolError, FetchError):
        if (request := await _read_request(connection, reader, origin)) is None:
            return
        async with aclosing(await transport.handle_async_request(request)) as response:
            headers = [*response.headers.raw, (b"Connection", b"close")]
            await send_event(h11.Response(status_code=response.status_code, headers=headers))
            if request.method != "HEAD":
                async for chunk in iter_raw_body(response):
                    await send_event(h11.Data(data=chunk))
            await send_event(h11.EndOfMessage())


async def _read_request(connection: h11.Connection, reader: asyncio.StreamReader, origin: str) -> httpx.Request | None:
    """Return the next request on `connection`, or None if the browser closes it first."""
    head, body = None, bytearray()
    while not isinstance(event := connection.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
        if isinstance(event, h11.Request):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            connection.receive_data(await reader.read(_READ_BYTES))
    if head is None:
        return None
    headers = httpx.Headers(list(head.headers))
    return ExactRequest(head.method.decode(), origin + head.target.decode(), headers, bytes(body))
