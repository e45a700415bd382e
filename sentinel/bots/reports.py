from django.db.models import QuerySet

from sentinel.bots import formatting, queries
from sentinel.bots.aggregation import aggregate_scores
from sentinel.bots.crawl_reports import BROKEN_BY_HITS, HITS, UNVISITED
from sentinel.bots.models import Analysis, RobotsViolation
from sentinel.repairs.suggestions.records import Suggestion
from sentinel.reports.definition import CellType, Column, Export, Report, ReportExtension, Row, Subject
from sentinel.reports.hookspecs import EXPORTS, REPORT_EXTENSIONS, REPORTS, SUBJECTS

_SCORE_COLUMNS = (
    Column("content", cell=CellType.NUMBER),
    Column("access", cell=CellType.NUMBER),
    Column("effective", cell=CellType.NUMBER),
    Column("crawled", "Requests", CellType.NUMBER),
    Column("referred", "Referrals", CellType.NUMBER),
    Column("size", "Downloaded", CellType.BYTES),
)
_BEHAVIOR_COLUMN = Column("summary", "Behavior", computed=True, template="bots/behavior_cell.html")
_KIND_COLUMN = Column("kind", choices=formatting.KIND_LABELS)


def _add_summaries(subject: object, rows: list[Row]) -> None:
    for row in rows:
        row["status_badge"], row["tone"] = formatting.get_status_badge(row)
        row["summary"] = formatting.format_summary(row)


def _postprocess_not_found_rows(analysis: Analysis, rows: list[Row]) -> None:
    for row in rows:
        row["referrers"] = row["referrers"].split()
        row["best"] = Suggestion(row["suggestion"], row["why"], row["confidence"]) if row["suggestion"] else None


def _get_violations(analysis: Analysis) -> QuerySet[RobotsViolation]:
    return RobotsViolation.objects.filter(score__analysis=analysis)


def _find_analysis(reference: str) -> Analysis | None:
    kind, _, raw_id = reference.lower().partition("-")
    is_valid = kind == "logs" and raw_id.isdecimal() and len(raw_id) < 16
    return Analysis.objects.filter(pk=raw_id).first() if is_valid else None


def _export_suggested_robots(analysis: Analysis, format: str) -> list[str]:
    from sentinel.bots.robots_suggestions import suggest_robots_lines  # Every export imports this module.

    return [suggest_robots_lines(analysis)]


ANALYSES = Report(
    "logs",
    "Logs read",
    [
        Column("id", "Select", CellType.NUMBER, sortable=False, template="bots/checkbox_cell.html"),
        Column("name", "Logs", searchable=True, below="sites", link=lambda of, row: f"/bots/{row['id']}/"),
        Column("sites", sortable=False),
        Column("state", cell=CellType.BADGE),
        Column("first_at", "From", CellType.TIME),
        Column("last_at", "To", CellType.TIME),
        Column("by_people", "Hits by people", CellType.NUMBER),
        Column("by_bots", "By bots", CellType.NUMBER),
    ],
    lambda analyses: analyses,
    empty="No logs yet. Upload some above.",
    subject="user",
)

CRAWLERS = Report(
    "crawlers",
    "Crawlers",
    [
        Column(
            "agent",
            "Crawler",
            searchable=True,
            below="kind",
            link=lambda of, row: f"/bots/{of.pk}/crawlers/{row['id']}/",
        ),
        _BEHAVIOR_COLUMN,
        *_SCORE_COLUMNS,
        _KIND_COLUMN,
        Column("forbidden", "Disallowed requests", CellType.NUMBER, visible=False),
        Column("interval", "Median interval", CellType.NUMBER, visible=False),
        Column("delay", "Crawl-delay", CellType.NUMBER, visible=False),
        Column("id", cell=CellType.NUMBER, visible=False),
    ],
    queries.get_ranked_scores,
    description="Each crawler in the logs, worst scores first.",
    empty="No crawler appears in these logs. Try logs that cover more days.",
    subject="logs",
    extra=formatting.SUMMARY_FIELDS,
    postprocess_rows=_add_summaries,
)

_VIOLATION_COLUMNS = (
    Column("at", "When", CellType.TIME),
    Column("target", "Request", searchable=True, below="site"),
    Column("site"),
    Column("status", cell=CellType.NUMBER),
    Column("rule", choices={}, searchable=True),
    Column("line", "Line in robots.txt", CellType.NUMBER),
)
VIOLATIONS = Report(
    "breaches",
    "robots.txt violations",
    [Column("agent", "Crawler", path="score__agent", choices={}), *_VIOLATION_COLUMNS],
    _get_violations,
    description="For a crawler with thousands, a sample per rule is listed. Its own page counts all.",
    empty="No crawler requested a URL that robots.txt disallows.",
    subject="logs",
)
CRAWLER_VIOLATIONS = Report(
    VIOLATIONS.name,
    VIOLATIONS.title,
    _VIOLATION_COLUMNS,
    lambda score: score.violations.order_by("at"),
    empty="It requested no URL that robots.txt disallows, so there is nothing to do.",
    subject="crawler",
)

NOT_FOUND_URLS = Report(
    "missed",
    "404s that no crawl found",
    [
        Column("url", "URL", CellType.URL, searchable=True),
        Column("hits", "Hits by people", CellType.NUMBER),
        Column("referrers", "Referrers", searchable=True, sortable=False, template="bots/referrers_cell.html"),
        Column("suggestion", "Redirect it to", CellType.URL, template="bots/suggestion_cell.html"),
        Column("why", visible=False),
        Column("confidence", cell=CellType.NUMBER, visible=False),
    ],
    queries.get_not_found_urls,
    description="These URLs returned 404 to visitors, and no page links to them. Redirect the frequent ones.",
    empty="None. They are computed when a crawl of the site is joined to these logs.",
    subject="logs",
    postprocess_rows=_postprocess_not_found_rows,
)

AGGREGATED_SCORES = Report(
    "crawlers-added-up",
    "Crawlers over several sites",
    [
        Column("agent", "Crawler", searchable=True, below="kind"),
        _BEHAVIOR_COLUMN,
        Column("seen_in", computed=True, exported=False, template="bots/seen_in_cell.html"),
        Column("logs", cell=CellType.NUMBER, visible=False),
        *_SCORE_COLUMNS,
        _KIND_COLUMN,
    ],
    aggregate_scores,
    description="Content and access scores are summed. Effective is all referrals, divided by all requests.",
    empty="No crawler appears in these logs. Try logs that cover more days.",
    subject="several logs",
    postprocess_rows=_add_summaries,
)

REPORTS.register(CRAWLERS, VIOLATIONS, NOT_FOUND_URLS, HITS, BROKEN_BY_HITS, UNVISITED)
EXPORTS.register(Export("robots", ["txt"], _export_suggested_robots, subject="logs"))
REPORT_EXTENSIONS.register(ReportExtension(BROKEN_BY_HITS.name, toolbar="repairs/parts/triage_button.html"))
SUBJECTS.register(Subject("logs", _find_analysis))
