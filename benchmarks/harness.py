"""Shared benchmark helpers: data directories, timed commands, cached crawls and tables."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from tests.support.generated_site import serve_generated_site
from tests.support.static_sites import MANUALS, run_nginx

SENTINEL = str(Path(sys.executable).with_name("sentinel"))
NO_RATE_LIMIT = ("--rate", "0", "--no-external")
LARGE_PAGE_COUNT = 200_000

_temporary_directory = tempfile.TemporaryDirectory(prefix="sentinel-bench-")


@dataclass
class TimedRun:
    seconds: float
    output: str
    peak_bytes: int = 0  # Total of the process tree, if `watch_memory` is set.


def run_timed(
    command: Sequence[Any], *, home: Path | None = None, watch_memory: bool = False, check: bool = True
) -> TimedRun:
    environment = os.environ | ({"SENTINEL_HOME": str(home)} if home else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started_at, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(member.memory_info().rss for member in (parent, *parent.children(recursive=True))))
            time.sleep(0.1)
        process.wait()
        seconds = time.perf_counter() - started_at
        output.seek(0)
        errors.seek(0)
        if check and process.returncode:
            raise RuntimeError(f"{command[0]} failed: {errors.read()[-2000:]}")
        return TimedRun(seconds, output.read(), peak)


def run_sentinel(home: Path, *arguments: Any, watch_memory: bool = False) -> TimedRun:
    return run_timed([SENTINEL, *arguments], home=home, watch_memory=watch_memory)


def read_records(home: Path, *arguments: Any) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run_sentinel(home, *arguments, "--format", "jsonl").output.split("\n") if line]


@contextmanager
def create_empty_home() -> Iterator[Path]:
    """Yield an initialized data directory without crawls."""
    with copy_home(_get_empty_home()) as home:
        yield home


@contextmanager
def create_crawled_home(site: str | int) -> Iterator[Path]:
    """Yield a data directory whose crawl 1 is `site`: a manual's name or a generated site's page count."""
    with copy_home(_get_crawled_home(site)) as home:
        yield home


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@contextmanager
def copy_home(original: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=_temporary_directory.name) as directory:
        yield Path(shutil.copytree(original, Path(directory, "home")))


@cache
def _get_empty_home() -> Path:
    run_sentinel(home := Path(_temporary_directory.name, "empty"), "token")
    return home


@cache
def _get_crawled_home(site: str | int) -> Path:
    home = Path(shutil.copytree(_get_empty_home(), Path(_temporary_directory.name, f"crawled-{site}")))
    with serve_generated_site(site) if isinstance(site, int) else run_nginx(MANUALS[site]) as url:
        run_sentinel(home, "crawl", url, *NO_RATE_LIMIT, "--max-urls", 10_000_000)
    return home
