from django import template

from crawler.coverage import GapCause
from crawler.records import SkipReason
from sentinel.crawls.coverage import Coverage, Gap

register = template.Library()

_SKIP_CAUSES = {
    GapCause.ROBOTS: SkipReason.ROBOTS,
    GapCause.NOFOLLOW: SkipReason.NOFOLLOW,
    GapCause.HOST_BLOCKED: SkipReason.GUARD,
    GapCause.STOPPED: SkipReason.STOPPED,
    GapCause.MAX_URLS: SkipReason.MAX_URLS,
    GapCause.PARSER_FAILURE: SkipReason.LIMIT,
    GapCause.PAGE_LIMIT: SkipReason.LIMIT,
}


@register.filter("gap_list_path")
def get_gap_list_path(gap: Gap) -> str:
    """Return the list that shows the URLs of `gap`, relative to a crawl's `lists/` path."""
    if gap.cause in _SKIP_CAUSES:
        return f"skipped/?cause={_SKIP_CAUSES[gap.cause]}"
    return "urls/?verdict=unsure" if gap.cause in (GapCause.BOT_CHALLENGE, GapCause.NO_RESPONSE) else "urls/"


@register.filter
def covers_skip_cause(coverage: Coverage, skip_cause: str) -> bool:
    """Return whether a gap already links to the URLs that were skipped for `skip_cause`."""
    return any(_SKIP_CAUSES.get(gap.cause) == skip_cause for gap in coverage.gaps)
