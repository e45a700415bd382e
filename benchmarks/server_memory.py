"""A server's memory and search time while small crawls of one site accumulate."""

import time
from collections.abc import Iterator

from benchmarks.client import AuthenticatedClient, start_server
from benchmarks.harness import create_empty_home, print_table
from tests.support.generated_site import WORDS, serve_generated_site

_PAGE_COUNT, _CRAWL_COUNT, _CRAWLS_PER_ROW, _SEARCH_COUNT = 20, 200, 50, 20


def run() -> None:
    header = ("Crawls", "Server memory", "CPU time of `/api/search/`")
    print_table(f"Repeated crawls of {_PAGE_COUNT} pages", header, _measure())


def _measure() -> Iterator[tuple[int, str, str]]:
    search_path = f"/api/search/?q={WORDS[0]}"
    with create_empty_home() as home, serve_generated_site(_PAGE_COUNT) as url, start_server(home) as (client, server):
        for count in range(1, _CRAWL_COUNT + 1):
            _crawl_and_view(client, url)
            if count == 1 or count % _CRAWLS_PER_ROW == 0:
                client.measure_milliseconds(search_path)  # It builds a missing index.
                started_cpu_seconds = sum(server.cpu_times()[:2])
                for _ in range(_SEARCH_COUNT):
                    client.measure_milliseconds(search_path)
                milliseconds = 1000 * (sum(server.cpu_times()[:2]) - started_cpu_seconds) / _SEARCH_COUNT
                yield count, f"{server.memory_info().rss / 1e6:.0f} MB", f"{milliseconds:.0f} ms"


def _crawl_and_view(client: AuthenticatedClient, url: str) -> None:
    crawl_id = client.request_json("/api/crawls/", {"url": url, "rate": 0, "external": False})["id"]
    while client.request_json(f"/api/crawls/{crawl_id}/")["state"] in ("queued", "running"):
        time.sleep(0.1)
    for path in (f"/crawls/{crawl_id}/", f"/api/crawls/{crawl_id}/map/"):
        client.measure_milliseconds(path)
