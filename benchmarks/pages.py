"""Pages, lists and the API on a large crawl, idle and while another runs. Then its exports, and deleting it."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.client import AuthenticatedClient, start_server
from benchmarks.harness import LARGE_PAGE_COUNT, create_crawled_home, print_table
from tests.support.generated_site import serve_generated_site

Measurement = tuple[str, str, str]
Cases = dict[str, list[str]]  # paths, by the kind of request

_TARGET = "200 ms"
_FILTERS = ("html", "no-such-text")  # The first matches nearly every row, the second none.


def run() -> None:
    with create_crawled_home(LARGE_PAGE_COUNT) as home, start_server(home) as (client, server):
        cases = build_cases(client.request_json)
        for path in (paths[0] for paths in cases.values()):  # The first request of a kind imports its code.
            client.measure_milliseconds(path)
        measurements = [_measure_paths(kind, client, paths) for kind, paths in cases.items()]
        measurements += _measure_during_crawl(client, cases)
        measurements += [
            _measure_export(client, server, f"`{name}` as {format}", f"reports/{name}/?format={format}")
            for name, format in (("urls", "csv"), ("broken", "csv"), ("links", "jsonl"))
        ]
        measurements.append(
            _measure_export(client, server, "The site as GraphML", "graph.graphml", row_start=b"<node ")
        )
        measurements += _measure_deletion(client, home)
    print_table(f"Pages and exports at {LARGE_PAGE_COUNT:,} pages", ("Metric", "Measured", "Target"), measurements)


def build_cases(read_json: Callable[[str], Any]) -> Cases:
    """Return the paths of every report of crawl 1, with each sort and filter in the API schema."""
    schema = read_json("/api/schema/")["paths"]
    cases: Cases = {
        "Home and overview": ["/", "/crawls/", "/crawls/1/", "/api/crawls/", "/api/crawls/1/"],
        "URL details": [
            f"/crawls/1/urls/{n}/{tab}" for n in (0, 1, 2, 30, LARGE_PAGE_COUNT - 1) for tab in ("", "?links=out")
        ],
    }
    for name in (report["name"] for report in read_json("/api/crawls/1/reports/")):
        page, api = f"/crawls/1/lists/{name}/", f"/api/crawls/1/reports/{name}/"
        parameters = schema[api.replace("/1/", "/{crawl_id}/")]["get"]["parameters"]
        choices = {
            parameter["name"]: parameter["schema"].get("enum", [])
            for parameter in parameters
            if parameter["name"] != "format"
        }
        sorts, last = choices.pop("sort", []), max(1, -(-read_json(api)["count"] // 50))
        queries = {
            "Lists: first, middle and last page": [f"page={number}" for number in sorted({1, last // 2 + 1, last})],
            "Lists: sorted, first and last page": [
                f"sort={by}&page={n}" for by in sorts for n in (1, last) if last > 1
            ],
            "Lists: filtered": [f"filter={text}" for text in _FILTERS]
            + [f"{column}={value}" for column, values in choices.items() for value in values if last > 1],
        }
        for kind, kind_queries in queries.items():
            # The flat table takes the API's parameters. The grouped one takes those that name no column.
            cases.setdefault(kind, []).extend(
                path
                for query in kind_queries
                for path in (f"{api}?{query}", f"{page}?{'view=flat&' * query.startswith('sort')}{query}")
            )
    return cases


def _measure_paths(kind: str, client: AuthenticatedClient, paths: list[str]) -> Measurement:
    times = {path: client.measure_milliseconds(path) for path in paths}
    worst = max(times, key=times.__getitem__)
    return (
        f"{kind} ({len(times)})",
        f"median {median(times.values()):.0f} ms, worst {times[worst]:.0f} ms (`{worst}`)",
        _TARGET,
    )


def _measure_during_crawl(client: AuthenticatedClient, cases: Cases) -> list[Measurement]:
    with serve_generated_site(10 * LARGE_PAGE_COUNT) as url:
        options = {"url": url, "rate": 0, "external": False, "max_urls": 10 * LARGE_PAGE_COUNT}
        id = client.request_json("/api/crawls/", options)["id"]
        while client.request_json(f"/api/crawls/{id}/")["progress"].get("fetched", 0) < 20_000:
            time.sleep(0.2)
        sample = [path for paths in cases.values() for path in paths[::7]]
        live_paths = [
            f"/crawls/{id}/{page}" for page in ("", "lists/urls/", "lists/broken/", "lists/media/", "lists/links/")
        ]
        measurements = [
            _measure_paths("While another crawl runs at full speed", client, sample),
            _measure_paths("That crawl's live page and lists", client, live_paths),
        ]
        client.request_json(f"/api/crawls/{id}/stop/", {})
        while client.request_json(f"/api/crawls/{id}/")["state"] != "stopped":
            time.sleep(0.2)
    return measurements


def _measure_export(
    client: AuthenticatedClient, server: psutil.Process, label: str, path: str, row_start: bytes = b""
) -> Measurement:
    before = peak = server.memory_info().rss
    started_at = time.perf_counter()
    with client.open(f"/api/crawls/1/{path}") as response:
        lines = next(number for number, line in enumerate(response, 1) if number > 1 and line.startswith(row_start))
        first = time.perf_counter() - started_at
        while chunk := response.read(1 << 20):
            lines, peak = lines + chunk.count(b"\n"), max(peak, server.memory_info().rss)
    measured = f"first row in {first:.2f} s, {lines:,} lines in {time.perf_counter() - started_at:.1f} s"
    return label, f"{measured}, {(peak - before) / 2**20:.0f} MB more memory", "1 s, flat memory"


def _measure_deletion(client: AuthenticatedClient, home: Path) -> list[Measurement]:
    with closing(sqlite3.connect(home / "sentinel.sqlite3")) as database:
        started_at, times = time.perf_counter(), [client.measure_milliseconds("/api/crawls/1/", method="DELETE")]
        while database.execute("SELECT 1 FROM crawls_crawl WHERE id = 1").fetchall():
            times += [
                client.measure_milliseconds("/"),
                client.measure_milliseconds("/api/crawls/2/", {"name": "Other"}, "PATCH"),
            ]
            time.sleep(0.05)
        seconds = time.perf_counter() - started_at
        [(freed,)] = database.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
    return [
        ("Reads and writes while it is deleted", f"median {median(times):.0f} ms, worst {max(times):.0f} ms", _TARGET),
        ("Deleting it", f"{seconds:.0f} s, {freed / 2**20:.0f} MB free for reuse", "space is freed"),
    ]
