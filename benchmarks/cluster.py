"""PostgreSQL against SQLite, and two workers against one."""

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import NO_RATE_LIMIT, SENTINEL, create_empty_home, print_table, run_timed
from tests.support.generated_site import serve_generated_site
from tests.support.services import PostgreSQL, Redis
from tests.support.static_sites import MANUALS, run_nginx

_PAGES, _RUNS = 20_000, 2
_SITES, _SITE_PAGES, _RATE = 20, 55, 4
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def run() -> None:
    with PostgreSQL() as server:
        print_table(
            "Cluster", ["Metric", "Measured", "Target"], [*_compare_databases(server), _compare_workers(server)]
        )


def _build_command(home: Path, services: dict[str, str], *arguments: Any) -> list[str]:
    settings = {"SENTINEL_HOME": home, "SENTINEL_SECRET_KEY": "benchmark" * 6, "DATABASE_URL": "", **services}
    return ["env", *(f"{name}={value}" for name, value in settings.items()), SENTINEL, *map(str, arguments)]


def _compare_databases(server: PostgreSQL) -> Iterator[tuple[str, str, str]]:
    with (
        create_empty_home() as home,
        run_nginx(MANUALS["postgresql"]) as manual,
        serve_generated_site(_PAGES) as generated,
    ):
        configurations = ({}, {"DATABASE_URL": server.create_database()})
        run_timed(_build_command(home, configurations[1], "token"))
        for name, url in (("the PostgreSQL manual", manual), (f"{_PAGES:,} generated pages", generated)):
            runs = [
                [
                    run_timed(_build_command(home, services, "crawl", url, *NO_RATE_LIMIT)).seconds
                    for services in configurations
                ]
                for _ in range(_RUNS)
            ]
            sqlite, postgresql = map(min, zip(*runs, strict=True))
            measured = f"{sqlite / postgresql:.0%} ({postgresql:.1f} s against {sqlite:.1f} s)"
            yield f"PostgreSQL's speed against SQLite's, {name}", measured, "70%"


def _compare_workers(server: PostgreSQL) -> tuple[str, str, str]:
    with ExitStack() as stack:
        sites = [stack.enter_context(serve_generated_site(_SITE_PAGES)) for _ in range(_SITES)]
        one, two = (_measure_crawls(sites, server, workers) for workers in (1, 2))
    metric = f"{_SITES} sites at {_RATE} requests a second, two workers against one (5 crawls each)"
    return metric, f"{one / two:.2f}x sooner ({two:.1f} s against {one:.1f} s)", "1.8x"


def _measure_crawls(sites: list[str], server: PostgreSQL, workers: int) -> float:
    with (
        Redis() as redis,
        _start_cluster({"DATABASE_URL": server.create_database(), "REDIS_URL": redis.url}, workers) as send_request,
    ):
        send_request("PATCH", "/api/console/limits/", {"most_at_once": _SITES})
        started_at = time.perf_counter()
        for url in sites:
            send_request("POST", "/api/crawls/", {"url": url, "rate": _RATE, "external": False})
        while (status := send_request("GET", "/api/console/"))["running"] or status["queued"]:
            time.sleep(0.25)
        seconds = time.perf_counter() - started_at
        assert {send_request("GET", f"/api/crawls/{id + 1}/")["state"] for id in range(_SITES)} == {"finished"}
        return seconds


@contextmanager
def _start_cluster(services: dict[str, str], workers: int) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:

        def start_process(name: str, *arguments: Any) -> Any:
            command = _build_command(Path(directory, name), services, *arguments)
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process.stdout

        def send_request(method: str, path: str, body: Any = None) -> Any:
            headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
            data = body and json.dumps(body).encode()
            with _open(urllib.request.Request(origin + path, data, headers, method=method)) as response:
                return json.load(response)

        token = start_process("web", "token").read().strip()
        origin = (
            start_process("web", "serve", "--port", 0, "--crawls", 0).readline().split()[-1].partition("/sign-in/")[0]
        )
        for index in range(workers):
            start_process(f"worker-{index}", "worker")
        while len(send_request("GET", "/api/console/")["workers"]) <= workers:
            time.sleep(0.1)
        yield send_request
