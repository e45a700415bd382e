"""Time every feature through its page, API and command, on a small site, a CMS, a manual and a very large site.

The steps run in order on one data directory, so lazily computed data counts toward the first step that needs it.
Pages and API calls are then timed again on a copy, after the server has prepared the crawls as it does when they end.
`python -m benchmarks.features HOME [NAME...]` times them on copies of a kept home, with the crawls of `_add_crawls`.
"""

import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from benchmarks.bots_logs import ROBOTS, format_combined, generate_records
from benchmarks.client import AuthenticatedClient, start_server
from benchmarks.harness import (
    LARGE_PAGE_COUNT,
    NO_RATE_LIMIT,
    SENTINEL,
    copy_home,
    create_empty_home,
    print_table,
    read_records,
    run_sentinel,
)
from tests.support.cms.wordpress import serve_wordpress
from tests.support.generated_site import WORDS, serve_generated_site
from tests.support.static_sites import MANUALS, run_nginx

_SITES: dict[str, str | int] = {
    "50 pages": 50,
    "WordPress": "wordpress",
    "Git manual": "git",
    f"{LARGE_PAGE_COUNT:,} pages": LARGE_PAGE_COUNT,
}
_SEARCH_WORDS: dict[str | int, str] = {"wordpress": "soil", "git": "commit"}
_PARTIAL_CRAWL_URLS, _LOG_LINES, _REPEATED_UNDER_SECONDS = 5000, 20_000, 3
_PENDING_MARKERS = (b'id="waiting"', b"Some columns are still being computed")
_IDLE_SECONDS = 10  # without a job, after which the server has prepared all that it will
_PAUSE_SECONDS = 3  # for which a user looks at the map, while the server prepares its what-if


Timing = tuple[str, str, str]  # the feature, the interface and the result
Values = dict[str, object]  # of the placeholders in paths and commands


@dataclass(frozen=True)
class Feature:
    name: str
    page: str = ""
    api: str = ""
    command: str = ""
    large_site_table: str = ""  # The table with its page and API timings for the large site.


_CRAWL = "/crawls/3/"
_API = f"/api{_CRAWL}"
_FEATURES = (
    Feature("Sites", "/"),
    Feature("Overview", _CRAWL, _API),
    Feature("Overview: the picture of the map", f"{_CRAWL}map/preview.svg"),
    Feature("Page table", f"{_CRAWL}lists/pages/", f"{_API}reports/pages/", "export 3 pages"),
    Feature("Stored response", f"{_CRAWL}urls/0/source/", f"{_API}urls/0/response/"),
    Feature("Extraction", f"{_CRAWL}extraction/", command="extract 3 heading=css:h1"),
    Feature("Broken links", f"{_CRAWL}lists/broken/", f"{_API}reports/broken/", "export 3 broken", "Pages"),
    Feature("All URLs", f"{_CRAWL}lists/urls/", f"{_API}reports/urls/", "export 3 urls", "Pages"),
    Feature("E-mail addresses", f"{_CRAWL}lists/emails/", f"{_API}reports/emails/", "export 3 emails", "Pages"),
    Feature("Media", f"{_CRAWL}lists/media/", f"{_API}reports/media/", "export 3 media", "Pages"),
    Feature("URL details", f"{_CRAWL}urls/5/", large_site_table="Pages"),
    Feature("Sitemap", api=f"{_API}sitemap/", command="export 3 sitemap --format zip"),
    Feature("Map", f"{_CRAWL}map/", f"{_API}map/"),
    Feature("Map: visual sitemap", api=f"{_API}map/?view=sitemap"),
    Feature("Map: outline", api=f"{_API}map/?view=outline"),
    Feature("Map: by depth", api=f"{_API}map/?view=depth"),
    Feature("Map: by directory", api=f"{_API}map/?view=folders"),
    Feature("Map: a node's details", api=f"{_API}map/nodes/5/"),
    Feature("Map: what if a page is deleted", api=f"{_API}map/what-if/"),
    Feature("Plan", f"{_CRAWL}plan/", f"{_API}reports/plan/", "export 3 plan"),
    Feature("Plan: redirect rules", api=f"{_API}plan/rules/nginx/", command="export 3 plan-rules"),
    Feature("The view as SVG", api=f"{_API}graph.svg?scope=view"),
    Feature("The site as SVG", api=f"{_API}graph.svg", command="export 3 graph --format svg"),
    Feature("The site as PDF", api=f"{_API}graph.pdf", command="export 3 graph --format pdf"),
    Feature("The site for draw.io", api=f"{_API}graph.drawio", command="export 3 graph --format drawio"),
    Feature("The site as GraphML", api=f"{_API}graph.graphml", command="export 3 graph --format graphml"),
    Feature("Triage", f"{_CRAWL}mend/", f"{_API}problems/", "export 3 problems"),
    Feature("Suggestions", f"{_CRAWL}lists/fixes/", f"{_API}reports/fixes/", "export 3 fixes", "Pages"),
    Feature("Redirect rules", api=f"{_API}rules/nginx/", command="export 3 rules --format nginx"),
    Feature("Compare with a recrawl", "/crawls/3/compare/1/", "/api/crawls/3/compare/1/", "compare 1 3"),
    Feature("Compare with a partial crawl", "/crawls/2/compare/1/", "/api/crawls/2/compare/1/", "compare 1 2"),
    Feature("Trend", f"{_CRAWL}trend/", f"{_API}trend/"),
    Feature("Audit", f"{_CRAWL}checks/", f"{_API}reports/findings/", "export 3 findings"),
    Feature("Changed fields", "/crawls/3/compare/1/fields/", "/api/crawls/3/compare/1/fields/", "compare 1 3 --fields"),
    Feature("Client report as PDF", api=f"{_API}report.pdf", command="export 3 report --format pdf"),
    Feature("Client report", api=f"{_API}report.html", command="export 3 report"),
    Feature("Search", f"{_CRAWL}search/?q={{word}}", command="search 3 {word} --limit 50"),
    Feature("Search", api=f"{_API}search/?q={{word}}", large_site_table="Search"),
    Feature("Search on the map", api=f"{_API}map/?q={{word}}"),
    Feature("Privacy summary", f"{_CRAWL}privacy/", f"{_API}privacy/", "export 3 technologies"),
    Feature(
        "Third parties",
        f"{_CRAWL}lists/third-parties/",
        f"{_API}reports/third-parties/",
        "export 3 third-parties",
        "Pages",
    ),
    Feature(f"Bots: joining {_LOG_LINES:,} log lines", command="bots {files}/log --robots {files}/robots --crawl 3"),
    Feature("Bots: scores", "/bots/1/", "/api/bots/1/crawlers/", "export logs-1 crawlers"),
    Feature("Bots: unvisited pages", f"{_CRAWL}lists/unvisited/", f"{_API}reports/unvisited/", "export 3 unvisited"),
    Feature("Console", "/console/", "/api/console/"),
    Feature("Metrics", api="/metrics"),
    Feature("Link suggestions", f"{_CRAWL}plan/suggestions/", command="export 3 link-suggestions"),
    Feature("Workbook", command="export 3 workbook"),
    Feature("Backup", command="backup {files}/backup"),
)


def run() -> None:
    for name, site in _SITES.items():
        with create_empty_home() as home:
            _add_crawls(site, home)
            _print_timings(name, home, _FEATURES, _SEARCH_WORDS.get(site, WORDS[20]), is_large=site == LARGE_PAGE_COUNT)
    print(f"\nThe partial crawl has up to {_PARTIAL_CRAWL_URLS:,} URLs, on another port, so no server prepares it.")


def _print_timings(name: str, original_home: Path, features: Sequence[Feature], word: str, *, is_large: bool) -> None:
    """Each table uses its own copy of `original_home`, which has the crawls of `_add_crawls` and contains `word`."""
    with copy_home(original_home) as home:
        values = {"files": home.parent, "word": word}
        if any(feature.name.startswith(("Search", "Bots")) for feature in features):
            _add_index_and_log(home)
        with copy_home(home) as prepared_home:
            header = ("Feature", "Through", "First use, then again (with the web process's CPU time)")
            print_table(f"Unprepared: {name}", header, _measure_unprepared(home, features, values, is_large))
            print_table(f"Prepared: {name}", header, _measure_prepared(prepared_home, features, values, is_large))


def _measure_unprepared(home: Path, features: Sequence[Feature], values: Values, is_large: bool) -> Iterator[Timing]:
    _set_end_time(home, datetime.now(UTC) - timedelta(days=1))
    with start_server(home) as (client, _):
        _delete_map_node(client)
        for feature in features:
            yield from _measure_requests(client, feature, values, is_large)
            if arguments := [word.format(**values) for word in feature.command.split()]:
                yield feature.name, "command", _format_duration(_measure_seconds(_run_command, home, *arguments))
    if features is _FEATURES:
        yield "Importing the GraphML", "command", _measure_import(home)
        seconds = _measure_seconds(_run_command, home, "restore", home.parent / "backup", "--replace")
        yield "Restore", "command", _format_duration(seconds)


def _measure_prepared(home: Path, features: Sequence[Feature], values: Values, is_large: bool) -> Iterator[Timing]:
    _set_end_time(home, ended_at := datetime.now(UTC))
    with start_server(home) as (client, _):
        yield from _wait_for_preparation(home, ended_at)
        _delete_map_node(client)
        for feature in features:
            # The server prepares neither a log that a command joins nor link suggestions.
            if not feature.name.startswith(("Bots", "Link suggestions")):
                yield from _measure_requests(client, feature, values, is_large)
            if feature.name == "Map":
                time.sleep(_PAUSE_SECONDS)


def _measure_requests(
    client: AuthenticatedClient, feature: Feature, values: Values, is_large: bool
) -> Iterator[Timing]:
    for interface, path in (("page", feature.page), ("API", feature.api)):
        if path and is_large and feature.large_site_table:
            yield feature.name, interface, f"see {feature.large_site_table}"
        elif path:
            yield feature.name, interface, _measure_cold_and_warm(client, path.format(**values))


def _set_end_time(home: Path, ended_at: datetime) -> None:
    """Set when crawl 3 ended, which decides whether a server prepares it. The other crawls ended two days earlier."""
    times = [f"{value:%Y-%m-%d %H:%M:%S.%f}" for value in (ended_at, ended_at - timedelta(days=2))]
    _execute_query(home, "UPDATE crawls_crawl SET ended_at = CASE id WHEN 3 THEN ? ELSE ? END", times)


def _wait_for_preparation(home: Path, ended_at: datetime) -> Iterator[Timing]:
    """Wait until the server is idle, and yield how long after `ended_at` it had derived each table."""
    query = "SELECT json_extract(arguments, '$.name'), ended_at FROM repairs_job WHERE kind = 'derive' ORDER BY id"
    idle_since, end_times = time.monotonic(), {}
    while time.monotonic() < idle_since + _IDLE_SECONDS:
        time.sleep(1)
        end_times |= _execute_query(home, query)
        idle_since = idle_since if all(end_times.values()) else time.monotonic()
    for name, end_time in end_times.items():
        seconds = (datetime.fromisoformat(f"{end_time}Z") - ended_at).total_seconds()
        yield f"The table `{name}`", "job", f"ready {_format_duration(seconds)} after the crawl"


def _execute_query(home: Path, query: str, parameters: Sequence[str] = ()) -> list[tuple[str, str]]:
    with closing(sqlite3.connect(home / "sentinel.sqlite3", isolation_level=None)) as connection:
        return connection.execute(query, parameters).fetchall()


@contextmanager
def _serve_site(site: str | int) -> Iterator[str]:
    if site == "wordpress":
        with TemporaryDirectory() as directory, serve_wordpress(Path(directory), post_count=150) as wordpress:
            yield wordpress.url
    else:
        with serve_generated_site(site) if isinstance(site, int) else run_nginx(MANUALS[site]) as url:
            yield url


def _add_crawls(site: str | int, home: Path) -> None:
    """Crawl `site` completely as 1 and 3, and partly on another port as 2."""
    with _serve_site(site) as url, _serve_site(site) as other_url:
        for start_url, max_urls in ((url, 10_000_000), (other_url, _PARTIAL_CRAWL_URLS), (url, 10_000_000)):
            run_sentinel(home, "crawl", start_url, *NO_RATE_LIMIT, "--max-urls", max_urls)


def _add_index_and_log(home: Path) -> None:
    run_sentinel(home, "search", 3, "nothingness")
    paths = cycle(urlsplit(row["url"]).path for row in read_records(home, "export", 2, "urls"))
    lines = (format_combined(visit._replace(target=next(paths))) for visit in generate_records(0, _LOG_LINES))
    (home.parent / "log").write_text("".join(lines))
    (home.parent / "robots").write_text(ROBOTS)


def _delete_map_node(client: AuthenticatedClient) -> None:
    page = client.request_json(f"{_API}reports/urls/?kind=page&depth=1&verdict=ok")["results"][0]["url"]
    client.request_json(
        f"{_API}map/edits/", {"version": 0, "changes": [{"node": page, "field": "deleted", "value": True}]}
    )


def _measure_import(home: Path) -> str:
    with (path := home.parent / "site.graphml").open("wb") as file:
        _run_command(home, "export", "3", "graph", "--format", "graphml", output=file.fileno())
    return _format_duration(_measure_seconds(_run_command, home, "import", path))


def _measure_cold_and_warm(client: AuthenticatedClient, path: str) -> str:
    results = []
    for _ in range(2):
        cpu_seconds = client.get_server_cpu_seconds()
        seconds = _measure_seconds(_fetch_until_ready, client, path)
        cpu_seconds = client.get_server_cpu_seconds() - cpu_seconds
        results.append(f"{_format_duration(seconds)} ({_format_duration(cpu_seconds)})")
        if seconds > _REPEATED_UNDER_SECONDS and "graph." in path:
            break
    return ", ".join(results)


def _fetch_until_ready(client: AuthenticatedClient, path: str) -> None:
    """Request `path` repeatedly, as a browser would, while the page reports a pending job."""
    while True:
        with client.open(path) as response:
            prefix = response.read(1 << 20)
            while response.read(1 << 20):
                pass
        if not any(marker in prefix for marker in _PENDING_MARKERS):
            return
        time.sleep(0.2)


def _run_command(home: Path, *arguments: str | Path, output: int = subprocess.DEVNULL) -> None:
    """Run the command without reading its output, which may be binary or a gigabyte in size."""
    streams = {"stdout": output, "stderr": subprocess.DEVNULL}
    subprocess.run([SENTINEL, *arguments], env=os.environ | {"SENTINEL_HOME": str(home)}, check=True, **streams)


def _measure_seconds(action: Callable[..., object], *arguments: object) -> float:
    started_at = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started_at


def _format_duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


if __name__ == "__main__":
    names = tuple(sys.argv[2:])
    selected = [feature for feature in _FEATURES if feature.name.startswith(names)] if names else _FEATURES
    _print_timings(sys.argv[1], Path(sys.argv[1]), selected, WORDS[20], is_large=False)
