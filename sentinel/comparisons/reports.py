import json
from collections.abc import Iterator
from dataclasses import replace

from sentinel.comparisons.derived import CHANGES, FIELD_CHANGES
from sentinel.comparisons.models import UNKNOWN_KIND, ChangeKind, PageField
from sentinel.comparisons.redirect_plan import CrawlPair, add_decisions
from sentinel.crawls.history import get_relative_url, get_site_crawls, is_exhaustive
from sentinel.crawls.models import Crawl
from sentinel.reports.definition import CellType, Column, Report, Row
from sentinel.reports.lists.utils import make_summary_getter
from sentinel.reports.segments.counts import count_in_segment


def iter_caveats(pair: CrawlPair) -> Iterator[str]:
    if pair.old.site != pair.new.site:
        yield f"{pair.old.site} and {pair.new.site} are compared by path."
    yield from _describe_option_differences(pair)
    if not is_exhaustive(pair.new):
        yield f"Crawl {pair.new.pk} did not reach the whole site, so only a direct request shows a URL as removed."
        yield from (gap.description for gap in pair.new.coverage.gaps)
    if not is_exhaustive(pair.old):
        yield f"Crawl {pair.old.pk} did not reach the whole site, so URLs that it missed are not reported as added."


def _describe_option_differences(pair: CrawlPair) -> Iterator[str]:
    """State the start URLs and bounds that differ, because they decide what can be compared."""
    old, new = pair
    old_start, new_start = get_relative_url(old, old.url), get_relative_url(new, new.url)
    if old_start != new_start:
        yield f"Crawl {old.pk} started at {old_start} and crawl {new.pk} at {new_start}."
    for crawl, other in ((old, new), (new, old)):
        options, other_options = crawl.public_options, other.public_options
        if patterns := [pattern for pattern in options.exclude if pattern not in other_options.exclude]:
            yield f"Only crawl {crawl.pk} excluded {', '.join(patterns)}."
        if options.include and options.include != other_options.include:
            yield f"Crawl {crawl.pk} read only {', '.join(options.include)}."
        if options.render > other_options.render:
            yield f"Only crawl {crawl.pk} ran JavaScript."
        if crawl.signed_in > other.signed_in:
            yield f"Only crawl {crawl.pk} signed in."
    if old.public_options.scope != new.public_options.scope:
        yield f"The scope was {old.public_options.scope} and is now {new.public_options.scope}."


def get_change_counts(pair: CrawlPair) -> dict[str, int]:
    """Return the number of rows by ChangeKind value. An unknown URL is not a change."""
    return {kind: count for kind, count in CHANGES.derive(pair.new, pair.old).counts.items() if kind != UNKNOWN_KIND}


_URL_COLUMN = Column(
    "url", "URL", CellType.URL, searchable=True, node="node_id", template="comparisons/cells/changed_url.html"
)

UNKNOWN_URLS = Report(
    "unknown-urls",
    "Unknown URLs",
    [_URL_COLUMN, Column("detail", "Why it is unknown", searchable=True, sortable=False)],
    lambda pair: CHANGES.get_rows(pair.new, pair.old).filter(kind=UNKNOWN_KIND),
    description="URLs that worked in the old crawl and have no result in the new one.",
    empty="No URL of the old site is unknown. Choose another list above.",
    subject="comparison",
    total=lambda pair: CHANGES.derive(pair.new, pair.old).counts.get(UNKNOWN_KIND, 0),
)

COMPARISON = Report(
    "comparison",
    "Changes",
    [
        _URL_COLUMN,
        Column("change", "Change", CellType.BADGE, path="kind", choices=dict(ChangeKind.choices)),
        Column("detail", searchable=True, sortable=False),
        Column(
            "suggestion", "Redirect to", CellType.URL, sortable=False, template="comparisons/cells/redirect_to.html"
        ),
        Column("confidence", cell=CellType.NUMBER, visible=False),
        Column("key", sortable=False, visible=False),
    ],
    lambda pair: CHANGES.get_rows(pair.new, pair.old).exclude(kind=UNKNOWN_KIND),
    description="What was added, removed, changed, broken and fixed.",
    empty="No change was found. Crawl again later, or choose another crawl to compare with.",
    subject="comparison",
    postprocess_rows=add_decisions,
    total=lambda pair: sum(get_change_counts(pair).values()),
)


def _decode_values(pair: CrawlPair, rows: list[Row]) -> None:
    for row in rows:
        row["old"], row["new"] = json.loads(row["old"]), json.loads(row["new"])


CHANGED_FIELDS = Report(
    "fields",
    "Changed fields",
    [
        _URL_COLUMN,
        Column("field", path="kind", choices=dict(PageField.choices)),
        Column("old", searchable=True, sortable=False, template="comparisons/cells/field_value.html"),
        Column("new", searchable=True, sortable=False, template="comparisons/cells/field_value.html"),
    ],
    lambda pair: FIELD_CHANGES.get_rows(pair.new, pair.old),
    description="The old and new value of each field that has changed on a page.",
    empty="No field has changed on the pages that both crawls saw.",
    subject="comparison",
    postprocess_rows=_decode_values,
    total=lambda pair: sum(FIELD_CHANGES.derive(pair.new, pair.old).counts.values()),
)

TREND_METRICS = {
    "pages": ("Pages", make_summary_getter("pages"), ""),
    "broken": ("Broken URLs", make_summary_getter("listings", "broken", "urls"), "bad"),
    "anchors": ("Links to missing anchors", make_summary_getter("listings", "anchor", "links"), "warn"),
    "emails": ("Exposed e-mail addresses", make_summary_getter("sightings", "email", "values"), "warn"),
}


def _add_metrics(crawl: Crawl, rows: list[Row]) -> None:
    crawls = Crawl.including_deleted.in_bulk([row["crawl"] for row in rows])
    for row in rows:
        row_crawl = crawls[row["crawl"]]
        row |= {name: count(row_crawl) for name, (_, count, _) in TREND_METRICS.items()} | {
            "whole": is_exhaustive(row_crawl)
        }


def _select_trend_segment(report: Report, crawl: Crawl, segment_name: str) -> Report:
    def add_segment_metrics(crawl: Crawl, rows: list[Row]) -> None:
        _add_metrics(crawl, rows)
        crawls = Crawl.including_deleted.in_bulk([row["crawl"] for row in rows])
        for row in rows:
            counts = count_in_segment(crawls[row["crawl"]], segment_name, wait=True)
            row |= {name: counts.get(name) for name in TREND_METRICS}

    return replace(report, postprocess_rows=add_segment_metrics)


TREND = Report(
    "trend",
    "Crawls of this site",
    [
        Column("crawl", "Crawl", CellType.NUMBER, path="id", visible=False),
        Column("time", "Crawled", CellType.TIME, path="created_at", link=lambda _, row: f"/crawls/{row['crawl']}/"),
        *(Column(name, label, CellType.NUMBER, computed=True) for name, (label, _, _) in TREND_METRICS.items()),
        Column("whole", "Whole site", CellType.FLAG, computed=True),
        Column("compare", "Changes", computed=True, exported=False, template="comparisons/cells/compare.html"),
    ],
    get_site_crawls,
    description="The main counts of each crawl of a site, newest first.",
    empty="No crawl of this site has ended yet. Its counts will show here when one has.",
    subject="site",
    postprocess_rows=_add_metrics,
    select_segment=_select_trend_segment,
)
