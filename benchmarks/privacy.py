"""Compare a census with a browser-per-site baseline, and measure the overhead of a crawl's privacy checks."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.harness import (
    NO_RATE_LIMIT,
    SENTINEL,
    create_empty_home,
    print_table,
    read_records,
    run_sentinel,
    run_timed,
)
from tests.privacy.scripts import BENIGN_SCRIPTS, FINGERPRINTERS, make_script_response
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, MockServer
from tests.support.static_sites import MANUALS, run_nginx

SITES = int(os.environ.get("CENSUS_SITES", 200))
_MANUALS = ("postgresql", "jdk")
_FINDINGS = {
    "cookies": ("site", "name", "domain", "party"),
    "storage": ("site", "area", "key"),
    "fingerprinting": ("site", "script", "technique"),
    "contacts": ("site", "domain"),
    "failed": ("site",),
}
_TRACKERS = """<script src="https://www.googletagmanager.com/gtm.js?id=1"></script><form></form>
<link rel=stylesheet href="https://fonts.googleapis.com/css"><img src="https://img.shields.io/b.svg?style=flat">
<noscript><img src="https://www.facebook.com/tr?id=1" width=1 height=1 style="display:none"></noscript>"""


def run() -> None:
    print_table(
        "Privacy", ("Metric", "Measured", "Target"), [*_compare_censuses(), *map(_measure_check_overhead, _MANUALS)]
    )


def _compare_censuses() -> Iterator[tuple[str, str, str]]:
    with _start_sites() as list_file:
        seconds, memory, findings = _measure_census([SENTINEL], list_file)
        baseline_seconds, _, baseline_findings = _measure_census(
            [sys.executable, "-m", "benchmarks.privacy", "baseline"], list_file
        )
    times = f"{seconds:.0f} s against {baseline_seconds:.0f} s"
    yield (
        f"Shallow census of {SITES} sites, against a browser each",
        f"{baseline_seconds / seconds:.1f}x ({times})",
        "2x",
    )
    yield "Findings that differ", f"{len(findings ^ baseline_findings)} of {len(findings | baseline_findings):,}", "0"
    quarter = len(memory) // 4
    early, late = (median(part) / 2**20 for part in (memory[quarter : 2 * quarter], memory[-quarter:]))
    yield "Memory of all processes, second and last quarter", f"{early:.0f} MB, {late:.0f} MB", "flat"


@contextmanager
def _start_sites() -> Iterator[Path]:
    """Start the sites, each on its own loopback address with cookies, storage, a tracker and a test script."""
    scripts = {name: code for name, code in (FINGERPRINTERS | BENIGN_SCRIPTS).items() if "setTimeout" not in code}
    cookie = {"Set-Cookie": "uid=1; Max-Age=86400; SameSite=None; Secure"}
    routes = {f"/{name}.js": make_script_response(code) for name, code in scripts.items()}
    with ExitStack() as stack:
        tracker = stack.enter_context(
            MockServer({**routes, "/p.gif*": MockResponse(headers=cookie)}, host=EXTERNAL_HOST)
        )
        urls = []
        for index in range(SITES):
            path = list(routes)[index % len(routes)]
            html = f"""<title>Site {index}</title>{"<p>Some words of a home page. " * 200}
                <script>localStorage.key{index} = document.cookie = "seen=1"</script>
                <img src="{tracker.url}p.gif?{index}"><script src="{tracker.origin}{path}"></script>"""
            site = stack.enter_context(
                _SlowPollingServer({"/": html}, host=f"127.0.{1 + index // 250}.{1 + index % 250}")
            )
            urls.append(site.url)
        list_file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "sites.txt")
        list_file.write_text("\n".join(urls))
        yield list_file


class _SlowPollingServer(MockServer):
    def serve_forever(self, poll_interval: float = 0) -> None:
        super().serve_forever(0.2)  # Frequent polling by hundreds of servers would distort the measurement.


def _measure_census(command: list[str], list_file: Path) -> tuple[float, list[int], set[tuple[Any, ...]]]:
    with create_empty_home() as home:
        arguments = [*command, "census", str(list_file), "--rate", "0", "--allow-network", EXTERNAL_HOST]
        started_at, memory = time.perf_counter(), []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen(arguments, env=os.environ | {"SENTINEL_HOME": str(home)}, **quiet)
        while psutil.wait_procs([process], timeout=1)[1]:
            memory.append(sum(map(_get_private_memory, [process, *process.children(recursive=True)])))
        seconds = time.perf_counter() - started_at
        findings = {
            (report, *(row[field] for field in fields))
            for report, fields in _FINDINGS.items()
            for row in read_records(home, "export", "census-1", report)
        }
    return seconds, memory, findings


def _get_private_memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        memory = process.memory_info()
        return memory.rss - memory.shared
    return 0


def _measure_check_overhead(manual: str) -> tuple[str, str, str]:
    """Measure the checks on `manual` with trackers added to every page. Their time is counted as serial."""
    with tempfile.TemporaryDirectory() as directory, create_empty_home() as home:
        shutil.copytree(MANUALS[manual], directory, dirs_exist_ok=True, ignore_dangling_symlinks=True)
        for page in Path(directory).rglob("*.html"):
            page.write_text(page.read_text().replace("</body>", f"{_TRACKERS}</body>"))
        with run_nginx(Path(directory)) as url:
            crawl_seconds = run_sentinel(home, "crawl", url, *NO_RATE_LIMIT).seconds
        checks = float(run_timed([sys.executable, "-m", "benchmarks.privacy", "checks", directory], home=home).output)
    return (
        f"Checks without a browser, of the {manual} crawl's time",
        f"{checks / crawl_seconds:.1%} ({checks:.3f} s of {crawl_seconds:.2f} s)",
        "under 5%",
    )


def _measure_checks(directory: str) -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
    django.setup()
    from django.db.transaction import atomic

    from crawler.parsing import elements, page
    from crawler.parsing.protocol import ParseOptions, ParseRequest
    from sentinel.crawls.models import Crawl
    from sentinel.crawls.store import refresh
    from sentinel.privacy.hooks import analyze_crawl

    spent = [0.0]

    def wrap_with_timer(function: Any) -> Any:
        def call(*arguments: Any) -> Any:
            started_at = time.process_time()
            result = function(*arguments)
            spent[0] += time.process_time() - started_at
            return result

        return call

    crawl = Crawl.objects.get()
    with patch.object(elements, "classify_beacon", wrap_with_timer(elements.classify_beacon)):
        for file in Path(directory).rglob("*.html"):
            page.parse_page(ParseRequest(crawl.url + file.name, "text/html", file.read_bytes()), ParseOptions())
    wrap_with_timer(analyze_crawl)(crawl, refresh.load_graph(crawl), atomic)
    print(spent[0])


def _run_census_with_browser_per_site() -> None:
    """Run the census command with the same concurrency, but launch a browser per site."""
    from crawler.browser import chromium
    from sentinel.cli import main

    async def launch_new_browser(self: chromium.Chromium) -> Any:
        browser = await self._launch_browser()
        self._context_counts[browser] = 0
        return browser

    with patch.object(chromium.Chromium, "_get_browser", launch_new_browser):
        main()


if __name__ == "__main__":
    if sys.argv.pop(1) == "baseline":
        _run_census_with_browser_per_site()
    else:
        _measure_checks(sys.argv[1])
