"""Duplicate pages: the same title and text at several URLs."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sentinel.crawls.models import Url, get_url_index, make_url_id
from sentinel.search.index.page_stats import PageStats

_MAX_LISTED_URLS = 20


class DuplicatePages(NamedTuple):
    """A group of duplicates, including the page that it was looked up for."""

    total: int = 1
    urls: dict[int, str] = {}  # By URL index: the original, then up to _MAX_LISTED_URLS duplicates.


def find_duplicates(crawl_id: int, page_stats: PageStats, url_indexes: Collection[int]) -> dict[int, DuplicatePages]:
    """Return the duplicate group of each page in `url_indexes` that has duplicates."""
    originals = page_stats["original"]
    requested = np.zeros(len(page_stats), bool)
    requested[originals[list(url_indexes)]] = True
    duplicates = np.flatnonzero(requested[originals])
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for url_index, original in zip(duplicates.tolist(), originals[duplicates].tolist(), strict=True):
        if url_index != original:
            groups[original].append(url_index)
    listed = {original: [original, *others[:_MAX_LISTED_URLS]] for original, others in groups.items()}
    ids = [make_url_id(crawl_id, url_index) for group in listed.values() for url_index in group]
    urls = {get_url_index(id): url for id, url in Url.objects.filter(pk__in=ids).values_list("pk", "url")}
    return {
        url_index: DuplicatePages(
            1 + len(groups[original]), {member: urls[member] for member in listed[original] if member in urls}
        )
        for url_index in url_indexes
        if (original := int(originals[url_index])) in listed
    }
