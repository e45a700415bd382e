"""One HTTP/1.1 connection, which carries one request at a time."""

import asyncio
import ssl
from collections.abc import Callable

from httptools import HttpParserError, HttpResponseParser

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.http1_messages import InvalidHeadError, ResponseHead, parse_response_head

_SWITCHING_PROTOCOLS = 101
_STATUSES_WITHOUT_BODY = (_SWITCHING_PROTOCOLS, 204, 304)
_MAX_BUFFERED_BYTES = 512 * 1024
# llhttp decodes the chunks. It receives this head instead of the real one, which it might reject.
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def make_dropped_error() -> FetchError:
    return FetchError(FetchErrorCode.DROPPED, "The server closed the connection without a response.")


class Http1Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.has_response_bytes = False  # for the current request
        self._transport: asyncio.Transport | None = None  # None once the connection is closed
        # Reading is paused below TLS, because uvloop drops what a paused TLS transport holds when the input ends.
        self._tcp_transport: asyncio.Transport
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None
        self._receive: Callable[[bytes], None] = self._receive_excess
        self._head: ResponseHead | None = None
        self._partial_head = bytearray()
        self._chunks: list[bytes] = []
        self._chunk_parser: HttpResponseParser | None = None
        self._buffered_bytes = self._remaining_bytes = 0
        self._is_head_request = self._is_complete = False

    @property
    def is_open(self) -> bool:
        return self._transport is not None and not self._tcp_transport.is_closing()

    @property
    def is_reusable(self) -> bool:
        return self._is_complete and self._head is not None and self._head.is_persistent and self.is_open

    async def start_tls(self, context: ssl.SSLContext, server_name: str) -> None:
        """Raise OSError if the handshake fails."""
        tls_transport = await self._loop.start_tls(self._tcp_transport, self, context, server_hostname=server_name)
        self._transport = self._transport and tls_transport  # The connection may have been lost already.

    async def send_request(self, message: bytes, *, is_head_request: bool) -> ResponseHead:
        """Send `message`, and return the head of the final response. Raise FetchError."""
        self._head, self._receive, self._is_head_request = None, self._receive_head, is_head_request
        self._is_complete = self.has_response_bytes = False
        if self._transport and self.is_open:
            self._transport.write(message)
        while self._head is None:
            if self._transport is None:
                raise make_dropped_error() if self._receive == self._receive_head else _make_protocol_error()
            await self._wait_for_data()
        return self._head

    async def read_chunk(self) -> bytes:
        """Return the next part of the body, or empty bytes at its end. Raise FetchError."""
        while not self._chunks:
            if self._is_complete:
                return b""
            if self._transport is None:
                raise FetchError(FetchErrorCode.INCOMPLETE_BODY, "The response body is incomplete.")
            await self._wait_for_data()
        chunk = b"".join(self._chunks)
        self.discard_chunks()
        return chunk

    def discard_chunks(self) -> None:
        if self._buffered_bytes > _MAX_BUFFERED_BYTES and not self._tcp_transport.is_closing():
            self._tcp_transport.resume_reading()
        self._chunks.clear()
        self._buffered_bytes = 0

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        self._transport = self._chunk_parser = None
        self._notify_reader()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = self._tcp_transport = transport

    def data_received(self, data: bytes) -> None:
        self._receive(data)
        self._notify_reader()

    def connection_lost(self, error: Exception | None) -> None:
        # The end of the connection is the end of a body without a length. A reset is not.
        self._is_complete |= self._receive == self.on_body and self._transport is not None and error is None
        self.close()

    def on_body(self, data: bytes) -> None:
        """httptools calls this and the next two methods by name."""
        if data and not self._is_complete:
            self._chunks.append(data)
            was_reading = self._buffered_bytes <= _MAX_BUFFERED_BYTES
            self._buffered_bytes += len(data)
            if was_reading and self._buffered_bytes > _MAX_BUFFERED_BYTES and not self._tcp_transport.is_closing():
                self._tcp_transport.pause_reading()

    def on_message_complete(self) -> None:
        self._is_complete, self._receive = True, self._receive_excess

    def on_message_begin(self) -> None:
        if self._is_complete:
            self.close()

    def _wait_for_data(self) -> asyncio.Future[None]:
        self._waiter = self._loop.create_future()
        return self._waiter

    def _notify_reader(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _receive_head(self, data: bytes) -> None:
        self.has_response_bytes = True
        while data and self._receive == self._receive_head:
            search_offset, received = max(0, len(self._partial_head) - 2), self._partial_head
            if received:
                received += data
            try:
                head = parse_response_head(received or data, search_offset)
            except InvalidHeadError:
                self._receive = self._receive_excess
                self.close()
                return
            if head is None:
                self._partial_head = received or bytearray(data)
                return
            data = bytes(received[head.size :]) if received else data[head.size :]
            received.clear()
            if head.status >= 200 or head.status == _SWITCHING_PROTOCOLS:
                self._start_body(head)
        if data:
            self._receive(data)

    def _start_body(self, head: ResponseHead) -> None:
        self._head = head._replace(is_persistent=False) if head.status == _SWITCHING_PROTOCOLS else head
        if self._is_head_request or head.status in _STATUSES_WITHOUT_BODY or head.content_length == 0:
            self.on_message_complete()
        elif head.content_length:
            self._receive, self._remaining_bytes = self._receive_counted_body, head.content_length
        elif head.is_chunked:
            self._receive, self._chunk_parser = self._receive_chunked_body, HttpResponseParser(self)
            self._chunk_parser.set_dangerous_leniencies(
                lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
            )
            self._chunk_parser.feed_data(_CHUNKED_HEAD)
        else:
            self._receive = self.on_body

    def _receive_counted_body(self, data: bytes) -> None:
        self.on_body(data[: self._remaining_bytes])
        self._remaining_bytes -= len(data)
        if self._remaining_bytes <= 0:
            self.on_message_complete()
        if self._remaining_bytes < 0:
            self.close()

    def _receive_chunked_body(self, data: bytes) -> None:
        try:
            if parser := self._chunk_parser:
                parser.feed_data(data)
        except HttpParserError:
            self.close()

    def _receive_excess(self, data: bytes) -> None:
        self.close()  # These bytes would be taken for the next response.


def _make_protocol_error() -> FetchError:
    return FetchError(
        FetchErrorCode.PROTOCOL_ERROR, "HTTP protocol error in the response. A browser may still accept it."
    )
