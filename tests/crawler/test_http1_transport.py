"""Framing and connection reuse, against loopback servers that send exact bytes."""

import asyncio
import random
import socket
import struct
import threading
from contextlib import aclosing

import pytest
import uvloop

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http import http1_pool
from crawler.http.client import HttpClient
from crawler.http.http1_connection import Http1Connection
from crawler.http.network_policy import NetworkPolicy
from crawler.http.response import make_fixed_limit

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
READ_ALL = make_fixed_limit(20_000_000)


@pytest.fixture
def serve_responses(serve_tcp):
    """Return a function that serves one of `responses` per request, and returns the URL and each connection's requests.

    None closes the connection without a response, and a function receives the socket, which is closed afterwards.
    """

    def serve(*responses, context=None):
        remaining, connections = list(responses), []

        def handle_connection(connection):
            connections.append(requests := [])
            with context.wrap_socket(connection, server_side=True) if context else connection as stream:
                while request := stream.recv(65536):
                    requests.append(request)
                    if not isinstance(response := remaining.pop(0), bytes):
                        if response:
                            response(stream)
                        return
                    stream.sendall(response)

        return f"{'https' if context else 'http'}://127.0.0.1:{serve_tcp(handle_connection)}/", connections

    return serve


def run_with_client(use_client, policy=None):
    async def run():
        async with aclosing(HttpClient(policy or NetworkPolicy(["127.0.0.1/32"]), timeout=20)) as client:
            return await use_client(client)

    return uvloop.run(run())


def fetch_bodies(url, methods=("GET",), policy=None, **options):
    """Return the body or the error code of each request."""

    async def fetch_body(client, method):
        try:
            return (await client.request(method, url, READ_ALL, **options)).body
        except FetchError as error:
            return error.code

    async def fetch_all(client):
        return [await fetch_body(client, method) for method in methods]

    return run_with_client(fetch_all, policy)


def send_and_close(message):
    return lambda stream: stream.sendall(message)


def encode_chunks(body, size):
    parts = [body[offset : offset + size] for offset in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


class RecordingTransport(asyncio.Transport):
    is_aborted = False

    def write(self, data):
        pass

    def abort(self):
        self.is_aborted = True

    def is_closing(self):
        return self.is_aborted


@pytest.mark.parametrize("seed", range(60))
def test_connection_any_split_of_response_gives_same_result(seed):
    generator = random.Random(seed)
    body = bytes(generator.choices(b"0a\r\nHTTP/1. ", k=generator.randint(1, 60)))
    newline = generator.choice([b"\r\n", b"\n"])
    framing, payload = generator.choice(
        [(b"Content-Length: %d" % len(body), body), (b"Transfer-Encoding: chunked", encode_chunks(body, 7))]
    )
    interim = generator.choice([b"", b"\r\n", b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"])
    message = interim + newline.join([b"http/1.1 200", b"junk", b"A: b", b"\tc ", framing, b"", payload])
    offsets = sorted(generator.sample(range(1, len(message)), generator.randint(0, 30)))

    async def receive():
        connection = Http1Connection()
        connection.connection_made(RecordingTransport())
        request = asyncio.create_task(connection.send_request(b"", is_head_request=False))
        for start, end in zip([0, *offsets], [*offsets, None], strict=True):
            await asyncio.sleep(0)
            connection.data_received(message[start:end])
        head = await request
        return head.status, head.headers[0], await connection.read_chunk(), connection.is_reusable

    assert asyncio.run(receive()) == (200, (b"A", b"b c"), body, True)


@pytest.mark.parametrize("uses_tls", [False, True])
@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
def test_transport_body_larger_than_buffer_is_read_whole(serve_responses, create_context, uses_tls, framing):
    body = random.Random(1).randbytes(6_000_000)
    message = {
        "length": b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body),
        "chunked": CHUNKED_HEAD + encode_chunks(body, 10_000),
        "close": b"HTTP/1.0 200 OK\r\n\r\n" + body,
    }[framing]
    url, _ = serve_responses(send_and_close(message), context=create_context() if uses_tls else None)
    assert fetch_bodies(url) == [body]


@pytest.mark.parametrize(
    ("first_response", "connection_count"),
    [
        (OK, 1),
        (CHUNKED_HEAD + b"2 \r\nok\r\n0\r\nTrailer: a\r\n\r\n", 1),
        (OK.replace(b"1.1 200 OK", b"1.0 200 OK\r\nConnection: Keep-Alive"), 1),
        (OK.replace(b"1.1", b"1.0"), 2),
        (OK.replace(b"OK", b"OK\r\nConnection: close"), 2),
        (OK + OK.replace(b"ok", b"no"), 2),
        (CHUNKED_HEAD + encode_chunks(b"ok", 1) + OK.replace(b"ok", b"no"), 2),
    ],
)
def test_transport_connection_is_reused_only_if_safe(serve_responses, first_response, connection_count):
    url, connections = serve_responses(first_response, OK)
    assert fetch_bodies(url, ["GET", "GET"]) == [b"ok", b"ok"]
    assert len(connections) == connection_count


def test_transport_unread_body_does_not_reach_next_response(serve_responses):
    url, _ = serve_responses(OK.replace(b"ok", b"no"), OK.replace(b": 2", b": 99"), OK)

    async def fetch_last(client):
        for _ in range(2):
            await client.request("GET", url, make_fixed_limit(0))
        return (await client.request("GET", url, READ_ALL)).body

    assert run_with_client(fetch_last) == b"ok"


@pytest.mark.parametrize(("method", "expected"), [("GET", b"ok"), ("POST", FetchErrorCode.DROPPED)])
def test_transport_stale_connection_repeats_only_safe_request(serve_responses, method, expected):
    url, _ = serve_responses(OK, None, OK)
    assert fetch_bodies(url, ["GET", method]) == [b"ok", expected]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"HTTP/1.1 200 OK\r\nA: b", FetchErrorCode.DROPPED),
        (b"SSH-2.0-OpenSSH_9.2 Debian\r\n", FetchErrorCode.PROTOCOL_ERROR),
        (OK.replace(b": 2", b": 2, 3"), FetchErrorCode.PROTOCOL_ERROR),
        (OK.replace(b"OK", b"OK" + b"\r\nA: b" * 1000), FetchErrorCode.PROTOCOL_ERROR),
        (OK[:-1], FetchErrorCode.INCOMPLETE_BODY),
        (CHUNKED_HEAD + b"2\r\nok\r\n", FetchErrorCode.INCOMPLETE_BODY),
        (CHUNKED_HEAD + b"zz\r\nok\r\n0\r\n\r\n", FetchErrorCode.INCOMPLETE_BODY),
    ],
)
def test_transport_invalid_response_has_error_code(serve_responses, message, expected):
    assert fetch_bodies(serve_responses(send_and_close(message))[0]) == [expected]


def test_transport_reset_in_body_without_length_is_incomplete(serve_responses):
    has_head = threading.Event()

    def reset_connection(stream):
        stream.sendall(b"HTTP/1.0 200 OK\r\n\r\npart")
        has_head.wait(20)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    url, _ = serve_responses(reset_connection)
    with pytest.raises(FetchError) as raised:
        run_with_client(lambda client: client.request("GET", url, lambda *_: has_head.set() or 1000))
    assert raised.value.code is FetchErrorCode.INCOMPLETE_BODY


@pytest.mark.parametrize(
    ("path", "headers"), [("", {"A": "b\r\nC: d"}), ("", {"A": "b\0"}), ("", {"A B": "c"}), ("a b", {}), ("a\r\n", {})]
)
def test_transport_control_character_in_request_sends_nothing(serve_responses, path, headers):
    url, connections = serve_responses(OK)
    assert fetch_bodies(url + path, headers=headers) == [FetchErrorCode.NO_SUCH_HOST]
    assert connections == []


def test_transport_post_has_host_and_length(serve_responses):
    url, connections = serve_responses(OK)
    fetch_bodies(url + "a?b", ["POST"], data=b"text")
    assert connections[0][0].startswith(f"POST /a?b HTTP/1.1\r\nHost: {url[7:-1]}\r\n".encode())
    assert connections[0][0].endswith(b"\r\nContent-Length: 4\r\n\r\ntext")


class FixedAddressPolicy(NetworkPolicy):
    """Resolves every name to a loopback address without a server, and then to one with it."""

    lookup_count = 0

    async def resolve_endpoints(self, host, port):
        self.lookup_count += 1
        return [("127.0.0.2", port), ("127.0.0.1", port)]


def test_pool_next_address_is_tried_and_lookup_is_cached(serve_responses):
    url, _ = serve_responses(*[OK.replace(b"1.1", b"1.0")] * 2)
    policy = FixedAddressPolicy()
    assert fetch_bodies(url.replace("127.0.0.1", "site.test"), ["GET", "GET"], policy) == [b"ok", b"ok"]
    assert policy.lookup_count == 1


def test_pool_idle_connection_is_closed(serve_responses, monkeypatch):
    monkeypatch.setattr(http1_pool, "_IDLE_SECONDS", 0.01)
    is_closed = threading.Event()

    def wait_for_close(stream):
        stream.sendall(OK)
        try:
            stream.recv(1)
        finally:
            is_closed.set()

    url, _ = serve_responses(wait_for_close)

    async def fetch_and_wait(client):
        await client.request("GET", url, READ_ALL)
        return await asyncio.to_thread(is_closed.wait, 20)

    assert run_with_client(fetch_and_wait)
