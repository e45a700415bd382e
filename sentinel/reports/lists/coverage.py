"""The list of a crawl's coverage gaps."""

from sentinel.reports.definition import CellType, Column, Report

COVERAGE = Report(
    "coverage",
    "Coverage",
    [
        Column("cause"),
        Column("count", "Known URLs", CellType.NUMBER),
        Column("message", "What happened, and what to do", sortable=False),
        Column("next_step", sortable=False, visible=False),
    ],
    lambda crawl: [gap.to_dict() for gap in crawl.coverage.gaps],
    description="What the crawl did not see, and why. The known URLs may link to more pages.",
    empty="There is no gap: the crawl saw the whole site, within its options and the ordinary rules of robots.txt.",
    group="Crawl",
    order=25,
    count=lambda crawl: len(crawl.coverage.gaps) if crawl.has_ended else None,
    severity="warn",
)
