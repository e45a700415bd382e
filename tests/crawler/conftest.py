import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest


@pytest.fixture
def serve_tcp():
    """Return a function that serves connections with a handler, and returns the port."""
    servers = []

    def serve(handle_connection):
        class Handler(BaseRequestHandler):
            def handle(self):
                with suppress(OSError):
                    handle_connection(self.request)

        servers.append(server := ThreadingTCPServer(("127.0.0.1", 0), Handler))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.server_address[1]

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
