"""Check that the crawler finds every page and broken link that `wget -r` finds, with no false positives."""

import tempfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import ProxyHandler, build_opener

from benchmarks.harness import NO_RATE_LIMIT, create_empty_home, print_table, read_records, run_sentinel, run_timed
from tests.support.static_sites import MANUALS, run_nginx


def run() -> None:
    header = ["Manual", "wget: live, dead", "Sentinel: live, dead", "Found by wget alone", "False positives"]
    print_table("Against wget", header, map(_compare_with_wget, ("postgresql", "python", "sqlite", "apache")))


def _compare_with_wget(manual: str) -> list[str]:
    with tempfile.TemporaryDirectory() as directory, create_empty_home() as home:
        log = Path(directory, "log")
        with run_nginx(MANUALS[manual], f"access_log {log} plain;", 'log_format plain "$status $request_uri";') as url:
            run_timed(["wget", "-q", "-r", "-l", "inf", "--no-proxy", "-P", directory, url], check=False)
            requests = [line.split(" ", 1) for line in log.read_text().splitlines()]
            run_sentinel(home, "crawl", url, *NO_RATE_LIMIT)
            rows = read_records(home, "export", 1, "urls")
            false_positives = [
                row["url"] for row in rows if row["verdict"] == "broken" and _is_reachable(row["url"], url)
            ]
    wget_results = {(int(status) < 400, unquote(path)) for status, path in requests if path != "/robots.txt"}
    sentinel_results = {(row["status"] < 400, unquote(row["url"][len(url) - 1 :])) for row in rows if row["status"]}
    counts = (
        f"{sum(live for live, _ in found):,}, {sum(not live for live, _ in found):,}"
        for found in (wget_results, sentinel_results)
    )
    missed = sorted(path for _, path in wget_results - sentinel_results)
    return [manual, *counts, " ".join(missed) or "none", " ".join(false_positives) or "none"]


def _is_reachable(url: str, site: str) -> bool:
    if not url.startswith(site):  # A malformed link.
        return False
    try:
        build_opener(ProxyHandler({})).open(url).close()
    except HTTPError:
        return False
    return True
