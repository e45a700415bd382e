"""Access logs: a million lines in each format and through the API, and memory at ten million."""

import gzip
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.bots_logs import FORMATS, ROBOTS, generate_records
from benchmarks.harness import SENTINEL, create_empty_home, print_table, run_sentinel

_LINES_PER_DAY = 250_000
_TARGET = "10 s"


def run() -> None:
    with tempfile.TemporaryDirectory() as directory, create_empty_home() as home:
        print_table("Access logs", ("Metric", "Measured", "Target"), _measure_logs(Path(directory), home))


def _measure_logs(directory: Path, home: Path) -> Iterator[tuple[str, str, str]]:
    robots = directory / "robots.txt"
    robots.write_text(ROBOTS)
    peaks = {}
    for format in FORMATS:
        result = run_sentinel(home, "bots", *_write_logs(directory, format, 4), "--robots", robots, watch_memory=True)
        peaks[format] = result.peak_bytes
        yield f"A million gzipped lines, {format}, by the command", f"{result.seconds:.1f} s", _TARGET
    seconds, reports = _measure_api_upload(home, _write_logs(directory, "combined", 4))
    yield "The same, combined: from upload to finished", f"{seconds:.1f} s, {reports} steps of progress", _TARGET
    result = run_sentinel(home, "bots", *_write_logs(directory, "combined", 40), "--robots", robots, watch_memory=True)
    yield "Ten million lines", f"{result.seconds:.0f} s", ""
    yield "Memory at one and ten million", f"{peaks['combined'] >> 20} and {result.peak_bytes >> 20} MB", "flat"


def _write_logs(directory: Path, format: str, days: int) -> list[Path]:
    """Write one log per day and return the paths in rotation order, newest first."""
    heading, write = FORMATS[format]
    paths = [directory / f"{format}.{day}.gz" for day in range(days)]
    for day, path in enumerate(paths):
        if not path.exists():
            path.write_bytes(
                gzip.compress((heading + "".join(map(write, generate_records(day, _LINES_PER_DAY)))).encode(), 1)
            )
    return paths[::-1]


def _measure_api_upload(home: Path, logs: list[Path]) -> tuple[float, int]:
    token = run_sentinel(home, "token").output.strip()
    environment = os.environ | {"SENTINEL_HOME": str(home)}
    with subprocess.Popen([SENTINEL, "serve", "--port", "0"], stdout=subprocess.PIPE, env=environment) as server:
        try:
            origin = re.findall(r"http://[^/]+", server.stdout.readline().decode())[0]  # type: ignore[union-attr]
            return _upload_logs(origin, token, logs)
        finally:
            server.terminate()


def _upload_logs(origin: str, token: str, logs: list[Path]) -> tuple[float, int]:
    headers, percents = {"Authorization": f"Token {token}"}, set()
    with httpx.Client(base_url=origin, headers=headers, timeout=None, trust_env=False) as client, ExitStack() as stack:
        files = [("logs", stack.enter_context(log.open("rb"))) for log in logs]
        started_at = time.perf_counter()
        analysis = client.post("/api/bots/", data={"robots_text": ROBOTS}, files=files).raise_for_status().json()
        while analysis["state"] == "reading":
            time.sleep(0.2)
            analysis = client.get(f"/api/bots/{analysis['id']}/").raise_for_status().json()
            percents.add(analysis["percent"])
    if analysis["state"] != "finished":
        raise RuntimeError(analysis["problem"])
    return time.perf_counter() - started_at, len(percents)
