"""Checking that a crawl's index is current, and updating it before a search."""

import time

from django.db.models import Q

from sentinel.crawls.models import Crawl, State
from sentinel.jobs.leases import is_leased
from sentinel.search.index.builder import ProgressCallback, build_index
from sentinel.search.index.fulltext import get_fulltext_table
from sentinel.search.models import Index
from sentinel.search.tasks import INDEX_CRAWL

_MAX_INLINE_NEW_PAGES = 200
_MAX_INLINE_CRAWL_SIZE = 10_000
_POLL_SECONDS = 0.1


def is_index_current(crawl: Crawl) -> bool:
    current_indexes = Index.objects.filter(
        crawl=crawl, revision__gte=crawl.revision, fetched__gte=crawl.progress.get("fetched", 0)
    )
    if not crawl.is_active:  # The crawl may have been resumed since it was loaded.
        current_indexes = current_indexes.filter(Q(is_final=True) | Q(crawl__state__in=(State.QUEUED, State.RUNNING)))
    return current_indexes.exists() and get_fulltext_table(crawl.pk).exists()


def wait_for_index(crawl: Crawl, inline_progress: ProgressCallback | None = None) -> None:
    """Build the index of `crawl`, or wait for the process that is building it.

    If `inline_progress` is given, build in this process and report progress to that callback.
    """
    while not is_index_current(crawl) and Crawl.objects.filter(pk=crawl.pk).exists():
        if is_leased(Index.objects.filter(crawl=crawl)):
            time.sleep(_POLL_SECONDS)
        elif inline_progress:
            build_index(crawl.pk, inline_progress)
        elif INDEX_CRAWL.call_target(crawl.pk) != 0:  # The batches that it completed are kept.
            build_index(crawl.pk)  # Raise a persistent error to the caller instead of retrying forever.


def try_refresh_index(crawl: Crawl) -> bool:
    """Apply a small update inline, for views that cannot block. Return False if a worker is needed."""
    return is_index_current(crawl) or (can_build_inline(crawl) and build_index(crawl.pk))


def can_build_inline(crawl: Crawl) -> bool:
    fetched = crawl.progress.get("fetched", 0)
    indexed = Index.objects.filter(crawl=crawl).values_list("fetched", flat=True).first() or 0
    return bool(fetched - indexed <= _MAX_INLINE_NEW_PAGES and fetched <= _MAX_INLINE_CRAWL_SIZE)
