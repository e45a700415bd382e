"""Evaluate a robots.txt for one crawler and a list of URLs."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawler.robots import RobotsFile, get_product_token
from crawler.urls import get_path_and_query, parse_start_urls, resolve_url
from sentinel.bots.scoring.robots_policies import select_group
from sentinel.bots.scoring.user_agents import detect_crawler
from sentinel.reports.definition import CellType, Column, Report, Row


@dataclass
class RobotsTest:
    robots: str
    agent: str  # a product token, or a whole agent string
    paths: list[str]

    def __post_init__(self) -> None:
        parsed, crawler = RobotsFile.parse(self.robots.encode()), detect_crawler(self.agent)
        self.group = select_group(parsed, crawler.token if crawler else get_product_token(self.agent))
        self.policy = parsed.get_policy(self.group)

    def iter_rows(self) -> Iterator[Row]:
        for path in self.paths:
            rule = self.policy.find_matching_rule(path)
            yield {
                "path": path,
                "allowed": rule is None or rule.allow,
                "rule": str(rule or ""),
                "line": rule.line if rule else None,
            }


def parse_test_path(raw_url: str) -> str:
    """Return the path and query of `raw_url`, an absolute URL or a path with optional leading slash.

    Raise ValueError if it is invalid.
    """
    first = raw_url.partition("/")[0]
    if first.endswith(":") or ("." in first and first != raw_url):
        return get_path_and_query(parse_start_urls(raw_url)[0])
    return get_path_and_query(resolve_url("http://site", "http://site/" + raw_url.removeprefix("/"))).partition("#")[0]


ROBOTS_TEST_RESULTS = Report(
    "robots-test",
    "What robots.txt says",
    [
        Column("path"),
        Column("allowed", "Verdict", CellType.FLAG, template="bots/allowed_cell.html"),
        Column("rule", "Decided by"),
        Column("line", cell=CellType.NUMBER),
    ],
    RobotsTest.iter_rows,
    subject="robots test",
)
