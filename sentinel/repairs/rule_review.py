"""Which redirect rules each download contains, and why the others are dropped."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sentinel.crawls.models import Crawl
from sentinel.repairs.redirect_rules import SERVERS, build_rule_set
from sentinel.repairs.site_responses import SiteResponses
from sentinel.repairs.triage.queries import get_accepted_moves
from sentinel.reports.definition import CellType, Column, Report, Row


class RuleWarning(NamedTuple):
    url: str
    target: str
    reason: str
    server_labels: str


def find_rule_warnings(crawl: Crawl, moves: Iterable[tuple[str, str]]) -> list[RuleWarning]:
    """Return a warning for each of `moves` and each reason for which a server's file omits it. Sends no request."""
    if not (targets := dict(moves)):
        return []
    site = SiteResponses.from_crawl(crawl, targets.values())
    labels = defaultdict(list)
    for name, server in SERVERS.items():
        for dropped in build_rule_set(site, targets.items(), name).dropped:
            labels[dropped].append(server.label)
    return [RuleWarning(*dropped, ", ".join(labels[dropped])) for dropped in sorted(labels)]


def _get_rule_rows(crawl: Crawl) -> list[Row]:
    moves = get_accepted_moves(crawl)
    reasons = defaultdict(list)
    for warning in find_rule_warnings(crawl, ((move.url, move.target) for move in moves)):
        reasons[warning.url].append(f"Not in {warning.server_labels}. {warning.reason}")
    rows = [move._asdict() | {"reason": " ".join(reasons[move.url])} for move in moves]
    return sorted(rows, key=lambda row: (not row["reason"], row["url"]))


ACCEPTED_RULES = Report(
    "accepted-rules",
    "Redirect rules",
    [
        Column("url", "Old URL", CellType.URL, searchable=True),
        Column("target", cell=CellType.URL, searchable=True),
        Column("reason", "Status", searchable=True, template="repairs/cells/rule_status.html"),
        Column("key", visible=False),
    ],
    _get_rule_rows,
    description="Every redirect accepted for this site, including those whose links have since been fixed.",
    empty="No redirect has been accepted. Accept a suggestion for a broken link on this site.",
    group=None,
)
