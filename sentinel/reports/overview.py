"""Data for the crawl overview. It comes from the summary, so nothing here scans the crawl."""

from typing import Any

from django.template.defaultfilters import pluralize

from crawler.options import DEFAULTS, OPTIONS
from crawler.records import DetectionType, PageRole, ResourceType, Verdict
from crawler.recrawl.base import PLANNING_STATUS
from sentinel.crawls.history import get_previous_crawls, has_same_scope
from sentinel.crawls.models import Crawl, ListedUrl, Listing, Page, PageDetection, State, Url
from sentinel.crawls.queue import get_queue_position
from sentinel.crawls.templatetags.ui import get_severity
from sentinel.reports.lists.utils import build_choice_labels, make_summary_getter
from sentinel.reports.navigation import count_ignored_rows, get_list_path
from sentinel.reports.registry import get_reports

_CHECKS = ("broken", "unsure", "anchors", "redirects", "insecure", "emails", "orphans", "sitemap-dead")
_MAX_DEPTH_COLUMNS = 12


def get_checks(crawl: Crawl) -> list[dict[str, Any]]:
    reports = (get_reports()[name] for name in _CHECKS)
    ignored_counts = count_ignored_rows(crawl)
    return [
        {
            "label": report.title,
            "noun": "links that need review" if report.name == "unsure" else report.title.lower(),
            "count": report.count(crawl),
            "ignored_count": ignored_counts[report.name],
            "tone": report.severity,
            "href": get_list_path(crawl, report.name),
        }
        for report in reports
        if report.count
    ]


def build_charts(crawl: Crawl) -> dict[str, Any]:
    urls, summary = get_list_path(crawl, "urls"), crawl.summary

    def build_bars(name: str, labels: dict[str, str]) -> list[dict[str, Any]]:
        counts = summary.get(f"{name}s", {})
        return [
            {"label": label, "value": counts[key], "href": f"{urls}?{name}={key}", "key": key}
            for key, label in labels.items()
            if key in counts
        ]

    depths = summary.get("depths", [])
    pages = get_list_path(crawl, "pages")
    levels = [
        {"label": depth, "value": count, "href": f"{pages}?depth={depth}"}
        for depth, count in enumerate(depths[:_MAX_DEPTH_COLUMNS])
    ]
    if len(depths) > _MAX_DEPTH_COLUMNS:
        last = _MAX_DEPTH_COLUMNS - 1
        levels[last] = {"label": f"{last}+", "value": sum(depths[last:]), "href": f"{pages}?sort=-depth"}
    kind_labels = build_choice_labels(ResourceType) | {ResourceType.PAGE.value: "HTML"}  # Not every such URL is a page.
    return {
        "verdicts": [
            bar | {"tone": get_severity(bar["key"])} for bar in build_bars("verdict", build_choice_labels(Verdict))
        ],
        "kinds": sorted(build_bars("kind", kind_labels), key=lambda bar: -bar["value"]),
        "roles": build_bars("role", build_choice_labels(PageRole)),
        "depths": levels,
        "unlinked": _describe_unlinked_urls(crawl),
        "without_depth": summary.get("pages", 0) - sum(depths),
    }


def _describe_unlinked_urls(crawl: Crawl) -> list[str]:
    """Describe the URLs that the verdict chart counts but the link reports do not."""
    nouns = {Verdict.BROKEN: "broken URL", Verdict.UNSURE: "unsure URL", Verdict.REDIRECT: "redirect"}
    return [
        f"{unlinked_count:,} {noun}{pluralize(unlinked_count)}"
        for verdict, noun in nouns.items()
        if (
            unlinked_count := make_summary_getter("verdicts", verdict)(crawl)
            - make_summary_getter("listings", verdict, "urls")(crawl)
        )
        > 0
    ]


_MAX_LATEST_ROWS = 5
_MIN_FETCHED_FOR_ESTIMATE = 10  # Until then, logins and a recrawl's comparisons make the speed meaningless.


def get_progress(crawl: Crawl) -> dict[str, Any]:
    stats: dict[str, Any] = crawl.progress
    fetched, speed = stats.get("fetched", 0), stats.get("speed", 0)
    allowance = max(crawl.public_options.max_urls - fetched, 0)
    remaining_count = min(stats.get("pending", 0), allowance)
    # The queue holds only the URLs found so far. The site's last crawl shows how many will follow.
    previous_count = _get_previous_count(crawl) if remaining_count else 0
    expected_count = min(max(remaining_count, previous_count - fetched), allowance)
    return stats | {
        "queue_position": get_queue_position(crawl),
        "fetched": fetched,
        "remaining_count": expected_count,
        "total": fetched + expected_count,
        "seconds_left": expected_count / speed if speed and fetched >= _MIN_FETCHED_FOR_ESTIMATE else None,
        "is_planning": stats.get("waiting", "").startswith(PLANNING_STATUS),
        "is_estimate": expected_count > remaining_count,
    }


def _get_previous_count(crawl: Crawl) -> int:
    candidates = get_previous_crawls(crawl).filter(state=State.FINISHED)[:5]
    return next((item.progress.get("fetched", 0) for item in candidates if has_same_scope(item, crawl)), 0)


def get_latest_findings(crawl: Crawl) -> list[dict[str, Any]]:
    broken_urls = ListedUrl.objects.filter(crawl=crawl, listing=Listing.BROKEN).order_by("-url_id")
    findings: list[tuple[Any, ...]] = [
        ("Broken", "bad", *row)
        for row in broken_urls.values_list("url_id", "url__url", "url__reason")[:_MAX_LATEST_ROWS]
    ]
    for topic, label, severity, detail in (
        (DetectionType.EMAIL, "E-mail", "warn", "value"),
        (DetectionType.MATCH, "Match", "info", "detail"),
    ):
        detections = PageDetection.objects.filter(crawl=crawl, topic=topic).order_by("-source_id")
        findings += [(label, severity, *row) for row in detections.values_list("source_id", "source__url", detail)[:2]]
    return [dict(zip(("label", "tone", "id", "url", "detail"), row, strict=True)) for row in findings]


def get_latest_pages(crawl: Crawl) -> list[Url]:
    ids = list(Page.objects.of(crawl).order_by("-id").values_list("id", flat=True)[:_MAX_LATEST_ROWS])
    return list(Url.objects.filter(id__in=ids).order_by("-id"))


def describe_options(crawl: Crawl) -> list[tuple[str, str]]:
    """Return labels and values of the main options, and of other options that differ from their defaults."""
    options, descriptions = crawl.public_options, []
    for name, value in options.to_dict(secret=False).items():
        if name in ("depth", "order", "rate") or value != getattr(DEFAULTS, name):
            descriptions.append((OPTIONS[name].label, _format_option_value(name, value)))
    return descriptions


def _format_option_value(name: str, value: Any) -> str:
    if name == "rate" and value:
        return f"{value:g} request{'' if value == 1 else 's'} per second"
    if value is None or name == "rate":
        return "No limit"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return ", ".join(value) if isinstance(value, tuple) else dict(OPTIONS[name].choices).get(value, str(value))
