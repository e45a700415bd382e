import threading
from itertools import product

from tests.support.mock_server import build_html

PATHS = [f"/{first}{second}" for first, second in product("abcdefghij", "klmnopqrst")]


def build_flat_site(size):
    return {
        "/": build_html("/gone", *PATHS[:size], text="a@example.com"),
        **{path: build_html("/", title=path) for path in PATHS[:size]},
    }


class RouteBarrier:
    """Blocks the second half of `routes` until `open` is called, so that a crawl of them keeps running."""

    def __init__(self, routes):
        self.reached, self._open = threading.Event(), threading.Event()
        blocked_paths = list(routes)[len(routes) // 2 :]
        self.routes = routes | {path: self._make_blocking_handler(routes[path]) for path in blocked_paths}

    def open(self):
        self._open.set()

    def _make_blocking_handler(self, response):
        def handle_request(request):
            self.reached.set()
            self._open.wait(170)
            return response

        return handle_request
