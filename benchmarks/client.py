"""A `sentinel serve` process and a client that is authenticated for its pages and API."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path
from typing import Any
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil

from benchmarks.harness import SENTINEL, run_sentinel


class AuthenticatedClient:
    def __init__(self, link: str, token: str, server: psutil.Process) -> None:
        self._server = server
        self._origin, self._token = "/".join(link.split("/")[:3]), token
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._opener.open(link).close()

    def open(self, path: str, body: Any = None, method: str = "") -> HTTPResponse:
        headers = {"Authorization": f"Token {self._token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        return self._opener.open(Request(self._origin + path, data, headers, method=method or None))

    def request_json(self, path: str, body: Any = None) -> Any:
        with self.open(path, body) as response:
            return json.load(response)

    def get_server_cpu_seconds(self) -> float:
        """Return the CPU time of the server's own process, without that of its jobs."""
        return sum(self._server.cpu_times()[:2])

    def measure_milliseconds(self, path: str, body: Any = None, method: str = "") -> float:
        started_at = time.perf_counter()
        with self.open(path, body, method) as response:
            response.read()
        return 1000 * (time.perf_counter() - started_at)


@contextmanager
def start_server(home: Path) -> Iterator[tuple[AuthenticatedClient, psutil.Process]]:
    token = run_sentinel(home, "token").output.strip()
    environment = os.environ | {"SENTINEL_HOME": str(home)}
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([SENTINEL, "serve", "--port", "0"], env=environment, **streams) as server:
        try:
            link = re.findall(r"http://\S+", server.stdout.readline())[0]
            process = psutil.Process(server.pid)
            yield AuthenticatedClient(link, token, process), process
        finally:
            server.terminate()
