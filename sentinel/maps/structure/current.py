"""Provides a crawl's structure to a request: cached if possible, and without blocking on a large crawl."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from sentinel.crawls.models import Crawl
from sentinel.maps.models import StoredStructure
from sentinel.maps.structure.builder import Structure
from sentinel.maps.structure.storage import refresh_structure, unpack_structure
from sentinel.maps.tasks import REFRESH_STRUCTURE

_MAX_INLINE_URLS, _MAX_INLINE_LINKS = 5000, 150_000
_IDLE_FACTOR = 4  # idle time per unit of refresh time, so that a live map does not slow the crawl


def get_current_structure(crawl: Crawl, *, wait: bool = False) -> tuple[Structure | None, bool]:
    """Return the structure of `crawl` and whether it is current.

    Unless `wait` is set, the outdated structure of a large crawl is refreshed in the background.
    """
    stored = StoredStructure.objects.filter(crawl=crawl).values_list("revision", "final")
    version = stored.first()
    if crawl.root is not None and (version is None or version[0] < crawl.revision):
        if wait or (
            crawl.progress.get("seen", 0) < _MAX_INLINE_URLS and crawl.progress.get("links", 0) < _MAX_INLINE_LINKS
        ):
            refresh_structure(crawl.pk)
            version = stored.first()
        else:
            REFRESH_STRUCTURE.start_locally(crawl.pk, _throttle_refresh())
    if version is None:
        return None, crawl.root is None
    return _load_structure(crawl.pk, crawl.created_at, *version), version[0] >= crawl.revision


@lru_cache(maxsize=4)
def _load_structure(crawl_id: int, *version: object) -> Structure:
    return unpack_structure(StoredStructure.objects.values_list("packed", flat=True).get(crawl=crawl_id))


@contextmanager
def _throttle_refresh() -> Iterator[None]:
    """Sleep after the block. The job stays active meanwhile, so no other refresh of its crawl starts."""
    started_at = time.monotonic()
    yield
    time.sleep(_IDLE_FACTOR * (time.monotonic() - started_at))
