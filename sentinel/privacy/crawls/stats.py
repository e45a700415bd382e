from collections.abc import Callable, Mapping
from typing import Any

from crawler.survey.page_features import BEACONS, PAGE_FEATURES, TECHNOLOGIES
from sentinel.crawls.models import Crawl
from sentinel.privacy.census.metrics import compute_percentage
from sentinel.privacy.models import CrawlPrivacyStats

_SEVERITIES = {"pixel": "bad", "pixel-query": "bad", "image-query": "warn", "third-party": "warn"}


def get_privacy_stats(crawl: Crawl) -> CrawlPrivacyStats | None:
    return CrawlPrivacyStats.objects.filter(crawl=crawl).first()


def build_chart_point(label: str, part: int, whole: int, **extra: str) -> dict[str, Any]:
    """Return a bar chart point for `part` as a percentage of `whole`."""
    percent = compute_percentage(part, whole)
    percent_text = "<1" if 0 < percent < 1 else f"{percent:.0f}"
    return {"label": label, "value": percent, "text": f"{percent_text}% · {part:,}", **extra}


def build_trait_points(
    counts: Mapping[str, int], page_count: int, get_href: Callable[[str], str]
) -> list[dict[str, Any]]:
    return [
        build_chart_point(
            label, count, page_count, href=get_href(trait) if count else "", severity=_SEVERITIES.get(trait, "")
        )
        for trait, label in PAGE_FEATURES.items()
        for count in [counts.get(trait, 0)]
    ]


def build_crawl_points(crawl: Crawl, stats: CrawlPrivacyStats) -> list[dict[str, Any]]:
    def get_href(trait: str) -> str:
        report_path = (
            "beacons/?type=" if trait in BEACONS else "technologies/?technology=" if trait in TECHNOLOGIES else ""
        )
        return f"{crawl.get_absolute_url()}lists/{report_path + trait if report_path else 'third-parties/'}"

    return build_trait_points(stats.traits, stats.pages, get_href)
