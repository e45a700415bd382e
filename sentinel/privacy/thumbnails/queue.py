"""The priority queue of pages that need a thumbnail."""

from collections.abc import Iterable

from django.db.models import Count, F, QuerySet

from crawler.records import ResourceType, Verdict
from sentinel.crawls.models import Crawl, Url
from sentinel.privacy.browser import get_browser_error
from sentinel.privacy.models import JobState, Thumbnail
from sentinel.privacy.models.jobs import ACTIVE_STATES

BATCH_SIZE = 100
_ON_DEMAND_PRIORITY = 1000.0  # Higher than any page rank.


def get_unavailable_reason(crawl: Crawl) -> str:
    if crawl.signed_in:
        return (
            "A crawl that signed in gets no thumbnails: its login is not stored, so they would show the sign-in form."
        )
    return get_browser_error()


def supports_thumbnail(url: Url) -> bool:
    return url.internal and url.verdict == Verdict.OK and url.kind == ResourceType.PAGE


def enqueue_top_pages(crawl: Crawl) -> None:
    """Queue the top BATCH_SIZE pages of `crawl` that have no thumbnail row yet."""
    pages = Url.objects.of(crawl).filter(internal=True, verdict=Verdict.OK, kind=ResourceType.PAGE)
    new = pages.exclude(pk__in=Thumbnail.objects.of(crawl).values("pk"))
    best = new.order_by(F("rank").desc(nulls_last=True), "pk").values_list("pk", "rank")[:BATCH_SIZE]
    _create_thumbnails(crawl, ((pk, rank or 0) for pk, rank in best))


def enqueue_page(crawl: Crawl, url: Url) -> None:
    """Queue `url` with top priority, replacing its thumbnail if it has one."""
    _create_thumbnails(crawl, [(url.pk, _ON_DEMAND_PRIORITY)])
    idle = Thumbnail.objects.filter(pk=url.pk).exclude(state=JobState.RUNNING)
    idle.update(state=JobState.QUEUED, priority=_ON_DEMAND_PRIORITY, attempts=0, error_message="")


def get_progress(crawl: Crawl) -> dict[str, int]:
    counts = dict(_get_thumbnails(crawl).filter(state__in=JobState.values).values_list("state").annotate(Count("pk")))
    waiting = sum(counts.get(state, 0) for state in ACTIVE_STATES)
    return {"taken": counts.get(JobState.FINISHED, 0), "waiting": waiting, "failed": counts.get(JobState.FAILED, 0)}


def get_image_path(crawl_id: int, url_index: int) -> str:
    return f"/crawls/{crawl_id}/thumbnails/{url_index}.jpg"


def _get_thumbnails(crawl: Crawl) -> QuerySet[Thumbnail]:
    return Thumbnail.objects.filter(crawl=crawl)


def _create_thumbnails(crawl: Crawl, priorities: Iterable[tuple[int, float]]) -> None:
    rows = [Thumbnail(pk=pk, crawl=crawl, priority=priority) for pk, priority in priorities]
    Thumbnail.objects.bulk_create(rows, ignore_conflicts=True)
