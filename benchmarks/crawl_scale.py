"""Time, memory and disk usage by site size, and the accuracy of the rate limiter."""

import tempfile
from bisect import bisect_left
from pathlib import Path

from benchmarks.harness import LARGE_PAGE_COUNT, NO_RATE_LIMIT, create_empty_home, print_table, run_sentinel
from tests.support.generated_site import serve_generated_site
from tests.support.static_sites import MANUALS, run_nginx


def run() -> None:
    print_sizes(20_000, LARGE_PAGE_COUNT)
    header = ["Set rate", "Measured", "Of the set rate", "Peak requests per second"]
    print_table("Requests a second at a set rate, by the server's log", header, map(_measure_rate, (1, 10, 100)))


def print_sizes(*sizes: int) -> None:
    header = ["Pages of 30 links", "Seconds", "Peak memory of all processes, MB", "Database, MB"]
    print_table("Large sites", header, map(_measure_size, sizes))


def _measure_size(pages: int) -> list[str]:
    with serve_generated_site(pages) as url, create_empty_home() as home:
        crawl = run_sentinel(home, "crawl", url, *NO_RATE_LIMIT, "--max-urls", 2 * pages, watch_memory=True)
        disk = sum(file.stat().st_size for file in home.iterdir())
    return [f"{pages:,}", f"{crawl.seconds:.1f}", f"{crawl.peak_bytes / 1e6:,.0f}", f"{disk / 1e6:,.0f}"]


def _measure_rate(rate: int) -> list[object]:
    with tempfile.NamedTemporaryFile() as log, create_empty_home() as home:
        with run_nginx(MANUALS["postgresql"], f"access_log {log.name} times;", "log_format times $msec;") as url:
            run_sentinel(home, "crawl", url, "--no-external", "--rate", rate, "--max-urls", 10 * rate)
        times = sorted(map(float, Path(log.name).read_text().split()))
    measured = (len(times) - 1) / (times[-1] - times[0])
    peak_rate = max(bisect_left(times, start + 1) - first for first, start in enumerate(times))
    return [rate, f"{measured:.2f}", f"{measured / rate:.1%}", peak_rate]
