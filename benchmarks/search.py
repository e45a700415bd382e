"""Indexing and query times. The queries are made from random pages' own words, so common words come up often."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from benchmarks.harness import LARGE_PAGE_COUNT, create_crawled_home, print_table, run_sentinel
from crawler.serialization import unpack_text
from tests.support.cli import CliRunner

QUERY_TEMPLATES = (
    *("{0}", "{0}", "{0} {5}", "{0} {5}", "{0} {3} {7}", '"{0} {1}"', '"{0} {1} {2}"', "{0:.4}*", "title:{0}"),
    *("{0} OR {5}", "{0} NOT {7}", "{0} NEAR {4}", "{0} NEAR/2 {2}", "{0} BEFORE {7}", "~{0} {5}"),
)
_ROUNDS = 14


def generate_queries(home: Path, crawl: int = 1) -> Iterator[dict[str, Any]]:
    random = Random(1)
    with closing(sqlite3.connect(home / "sentinel.sqlite3")) as database:
        ids = database.execute("SELECT id FROM crawls_page WHERE id >> 32 = ? AND word_count > 60", [crawl]).fetchall()
        for template in QUERY_TEMPLATES * _ROUNDS:
            (text,) = database.execute("SELECT text FROM crawls_content WHERE id = ?", random.choice(ids)).fetchone()
            words = re.findall(r"\w+", unpack_text(text).lower())
            query = template.format(*words[random.randrange(len(words) - 8) :])
            yield {"q": query.removeprefix("~"), "semantic": query.startswith("~")}


def measure_search(site: str | int, name: str, index_target: str, query_target: str) -> Iterator[tuple[str, str, str]]:
    with create_crawled_home(site) as home:
        yield f"Indexing {name}", f"{run_sentinel(home, 'search', 1, 'nothingness').seconds:.1f} s", index_target
        times = []
        headers = {"Authorization": f"Token {run_sentinel(home, 'token').output.strip()}"}
        with CliRunner(SENTINEL_HOME=str(home)) as product:
            origin = product.serve().origin
            for query in list(generate_queries(home)):
                started_at = time.perf_counter()
                with urlopen(Request(f"{origin}/api/crawls/1/search/?{urlencode(query)}", headers=headers)) as response:
                    response.read()
                times.append(1000 * (time.perf_counter() - started_at))
    measured = f"{quantiles(times, n=20)[-1]:.0f} ms (median {median(times):.0f}, slowest {max(times):.0f})"
    yield f"95% of {len(times)} queries on {name}, through the API, with 50 snippets", measured, query_target


def run() -> None:
    rows = [
        *measure_search("jdk", "the JDK manual", "10 s", "100 ms"),
        *measure_search(LARGE_PAGE_COUNT, f"{LARGE_PAGE_COUNT:,} pages", "", "300 ms"),
    ]
    print_table("Search", ("Metric", "Measured", "Target"), rows)


if __name__ == "__main__":
    run()
