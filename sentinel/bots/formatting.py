"""Format scores as sentences and badges."""

from django.template.defaultfilters import pluralize

from sentinel.core.formatting import format_count
from sentinel.crawls.templatetags.ui import format_duration
from sentinel.reports.definition import Row

ACCESS_SCORE_THRESHOLD = 0.5  # the access score of a crawler whose interval equals its Crawl-delay
KIND_LABELS = {
    "search-engine": "Search engine",
    "ai-crawler": "AI crawler",
    "seo": "SEO tool",
    "advertising": "Advertising",
    "social-preview": "Link preview",
    "feed-reader": "Feed reader",
    "monitoring": "Monitor",
    "archiver": "Archive",
    "academic": "Research",
    "scanner": "Scanner",
    "http-library": "Script",
    "browser-automation": "Automated browser",
    "unlisted": "Not on the list",
}
SUMMARY_FIELDS = (
    "impostor",
    "forbidden",
    "rules",
    "rules_broken",
    "interval",
    "delay",
    "engine",
    "referred",
    "crawled",
)


def format_seconds(seconds: float) -> str:
    return f"{seconds:g} second{pluralize(seconds)}" if seconds < 120 else format_duration(seconds)


def is_below_crawl_delay(row: Row) -> bool:
    return row["interval"] is not None and row["interval"] < (row["delay"] or 0)


def get_status_badge(row: Row) -> tuple[str, str]:
    """Return the label and severity of the badge for `row`."""
    if row["impostor"]:
        return "Impostor", "bad"
    if row["forbidden"]:
        return "Violates rules", "bad"
    return ("Too fast", "warn") if is_below_crawl_delay(row) else ("Compliant", "good")


def describe_violations(row: Row) -> str:
    if row["forbidden"]:
        rules, requests = format_count(row["rules"], "rule"), format_count(row["forbidden"], "request")
        return f"{requests} broke {row['rules_broken']} of its {rules}."
    return f"Obeyed its {format_count(row['rules'], 'rule')}." if row["rules"] else "No Disallow rule applies to it."


def describe_request_rate(row: Row) -> str:
    if row["interval"] is None:
        return "Too few requests to measure an interval."
    interval_text = f"Usually waits {format_seconds(row['interval'])}" if row["interval"] else "Usually does not wait"
    if row["delay"] is None:
        return f"{interval_text}; no Crawl-delay applies."
    conjunction = "though" if is_below_crawl_delay(row) else "and"
    return f"{interval_text}, {conjunction} robots.txt requires {format_seconds(row['delay'])}."


def describe_referrals(row: Row) -> str:
    if not row["engine"]:
        return "Has no search engine that is known to send visitors."
    visits = format_count(row["referred"], "visit") if row["referred"] else "nobody"
    return f"{row['engine']} sent {visits} for its {format_count(row['crawled'], 'request')}."


def format_summary(row: Row) -> str:
    """Return the sentences that apply to the score in `row`."""
    formatters = {
        describe_violations: True,
        describe_request_rate: is_below_crawl_delay(row),
        describe_referrals: row["engine"],
    }
    return " ".join(formatter(row) for formatter, applies in formatters.items() if applies)
