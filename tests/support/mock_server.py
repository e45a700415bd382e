"""A loopback HTTP server that responds from a route table, and can send malformed responses."""

import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EXTERNAL_HOST = "127.0.0.2"  # an external site that `run_crawl` may contact
PRIVATE_HOST = "127.0.0.3"  # a host that the network policy must block


@dataclass
class MockResponse:
    body: str | bytes = ""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    method: str
    path: str
    headers: object
    body: bytes
    received_at: float
    stream: object


def build_html(*hrefs, title="Page", text=""):
    return f"<!doctype html><title>{title}</title><p>{text}</p>" + " ".join(
        f'<a href="{href}">go</a>' for href in hrefs
    )


def build_redirect(location, status=301, **headers):
    return MockResponse(status=status, headers={"Location": location, **headers})


def build_response(body, type="text/plain"):
    return MockResponse(body, type=type)


def get_closed_port_url(host=EXTERNAL_HOST):
    with socket.socket() as probe:
        probe.bind((host, 0))
        return f"http://{host}:{probe.getsockname()[1]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve_route(self):
        site = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = RecordedRequest(
            self.command, self.requestline.split(" ")[1], self.headers, body, time.monotonic(), self.wfile
        )
        site.requests.append(request)
        route = site.find_route(request.path)
        response = route(request) if callable(route) else route
        if response is None:
            self.close_connection = True
            return
        response = MockResponse(response) if isinstance(response, str) else response
        content = response.body.encode() if isinstance(response.body, str) else response.body
        headers = {"Content-Length": len(content), "Content-Type": response.type, **response.headers}
        lines = [
            f"HTTP/1.1 {response.status} X",
            *(f"{name}: {value}" for name, value in headers.items() if value is not None),
        ]
        head = "\r\n".join([*lines, "", ""]).encode("utf-8", "surrogateescape")
        self.wfile.write(head + (b"" if self.command == "HEAD" else content))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve_route

    def log_message(self, *arguments):
        pass


class MockServer(ThreadingHTTPServer):
    """Serves `routes`, keyed by path or by a prefix with a final `*`. They can be changed while the server runs.

    A route is HTML, a MockResponse, or a function that takes the RecordedRequest and returns either. None closes the
    connection.
    """

    request_queue_size = 256

    def __init__(self, routes, host="127.0.0.1", port=0, tls=None):
        super().__init__((host, port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.routes, self.requests = routes, []
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.url = self.origin + "/"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def find_route(self, path):
        prefixed = (route for key, route in self.routes.items() if key.endswith("*") and path.startswith(key[:-1]))
        return self.routes[path] if path in self.routes else next(prefixed, MockResponse("<title>Missing</title>", 404))

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, address)
