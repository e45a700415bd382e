"""Makes the rows of ListedLink and SharedLink equal to the listed links. A menu can put millions of links on a list."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
from operator import itemgetter

import msgspec
import numpy as np
from django.db.models import Count, Exists, OuterRef, QuerySet
from numpy.typing import NDArray

from crawler.records import LinkDetails
from crawler.serialization import hash_anchor
from sentinel.crawls.models import Crawl, ListedLink, Listing, SharedLink, SharedSource, make_url_id
from sentinel.crawls.models.listings import LIST_ELEMENT
from sentinel.crawls.store import bulk
from sentinel.crawls.store.bulk import Transaction
from sentinel.crawls.store.links import load_link_details

# A row per listed link, with these columns. LISTING is an index into Listing.values, and POSITION one into the
# source's links.
LinkTable = NDArray[np.int64]
SOURCE, LISTING, TARGET, FINAL, ANCHOR, POSITION = range(6)
# Links of one source: the packed columns from LISTING to FINAL, and the elements, fragments and texts.
_LinkGroup = tuple[bytes, tuple[str, ...], tuple[str, ...], tuple[str, ...]]

_ROWS_PER_TRANSACTION = 10_000
_MIN_SHARED_LINKS = 30  # Fewer keep their own rows, which are quicker to read.
_MIN_SHARING_SOURCES = 20
_LINK_COLUMNS = ("listing", "target_id", "final_id", "element", "fragment", "text")
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_UNKNOWN_DIGEST = 1


class ListedRowWriter:
    """Remembers what it has written, so that a later refresh reads only the rows of sources that have changed.

    A new writer compares every row, so it is correct after a crash or a recheck.
    """

    def __init__(self, crawl: Crawl, transaction: Transaction) -> None:
        self._crawl, self._transaction, self._base_id = crawl, transaction, make_url_id(crawl.pk, 0)
        self._digests = np.zeros(0, np.uint64)  # by source: the sum of its links' hashes

    def sync_rows(self, start_index: int, end_index: int, links: LinkTable) -> None:
        """`links` has all listed links of the sources from `start_index` up to `end_index`."""
        if (missing_count := end_index - len(self._digests)) > 0:
            self._digests = np.pad(self._digests, (0, missing_count + end_index), constant_values=_UNKNOWN_DIGEST)
        digests = np.zeros(end_index - start_index, np.uint64)
        np.add.at(digests, links[:, SOURCE] - start_index, _hash_links(links))
        is_changed = digests != self._digests[start_index:end_index]
        if not is_changed.any():
            return
        self._digests[start_index:end_index] = _UNKNOWN_DIGEST  # in case a write fails
        links = links[is_changed[links[:, SOURCE] - start_index]]
        links = links[np.argsort(links[:, SOURCE], kind="stable")]
        stored_counts = self._count_stored_rows(start_index, end_index) * is_changed
        # A menu's links become listed one by one. Their single rows are replaced once there are enough to share.
        is_inserted = _find_shareable_links(links) | (stored_counts[links[:, SOURCE] - start_index] == 0)
        missing, links = [links[is_inserted]], links[~is_inserted]
        for start, end in _split_by_size(stored_counts):
            if len(sources := start_index + start + np.flatnonzero(stored_counts[start:end])):
                part = links[slice(*links[:, SOURCE].searchsorted([sources[0], sources[-1] + 1]))]
                missing.append(self._delete_stale_rows(sources.tolist(), part[np.isin(part[:, SOURCE], sources)]))
        self._delete_shared_sources(start_index, is_changed)
        links = np.concatenate(missing)
        self._insert_rows(links[np.lexsort((links[:, POSITION], links[:, LISTING], links[:, SOURCE]))])
        self._digests[start_index:end_index] = digests

    def _get_rows(self) -> QuerySet[ListedLink]:
        return ListedLink.objects.filter(crawl=self._crawl, listing__in=Listing.values)

    def _count_stored_rows(self, start_index: int, end_index: int) -> NDArray[np.int64]:
        first_id, counts = self._base_id + start_index, np.zeros(end_index - start_index, np.int64)
        rows = self._get_rows().filter(source__gte=first_id, source__lt=self._base_id + end_index)
        for _, source_id, count in rows.values_list("listing", "source").annotate(count=Count("*")).order_by():
            counts[source_id - first_id] += count
        return counts

    def _delete_stale_rows(self, sources: list[int], links: LinkTable) -> LinkTable:
        """Delete the rows of `sources` that are not in `links`, and return the `links` that have no row."""
        rows = self._get_rows().filter(source__in=[self._base_id + source for source in sources])
        codes = {listing: code for code, listing in enumerate(Listing.values)}
        columns = rows.values_list("source", "listing", "target", "final", "fragment", "id")
        stored = np.array(
            [
                (source, codes[listing], target, final, hash_anchor(fragment), row_id)
                for source, listing, target, final, fragment, row_id in columns
            ],
            np.int64,
        ).reshape(-1, POSITION + 1)
        stored[:, [SOURCE, TARGET, FINAL]] -= self._base_id
        stored_hashes, hashes = _hash_links(stored), _hash_links(links)
        is_kept = np.zeros(len(stored), bool)
        is_kept[np.unique(stored_hashes, return_index=True)[1]] = True
        stale_ids = stored[~(is_kept & np.isin(stored_hashes, hashes)), -1]
        for ids in bulk.iter_batches(stale_ids.tolist(), _ROWS_PER_TRANSACTION):
            with self._transaction():
                bulk.delete_rows(ListedLink, ids)
        return links[~np.isin(hashes, stored_hashes)]

    def _insert_rows(self, links: LinkTable) -> None:
        links_by_sources: defaultdict[tuple[int, ...], list[bulk.Row]] = defaultdict(list)
        for link, source_ids in self._group_sources(links).items():
            links_by_sources[tuple(dict.fromkeys(source_ids))].append(link)
        single_rows = []
        for shared_ids, shared_links in links_by_sources.items():
            if len(shared_ids) > 1 and len(shared_links) >= _MIN_SHARED_LINKS:
                for batch in bulk.iter_batches(shared_links, _ROWS_PER_TRANSACTION):
                    self._insert_shared_links(shared_ids, batch)
            else:
                single_rows += [(self._crawl.pk, source_id, *link) for source_id in shared_ids for link in shared_links]
        single_rows.sort(key=itemgetter(1))
        for rows in bulk.iter_batches(single_rows, _ROWS_PER_TRANSACTION):
            with self._transaction():
                bulk.insert_rows(ListedLink, ("crawl_id", "source_id", *_LINK_COLUMNS), rows)

    def _insert_shared_links(self, source_ids: Sequence[int], links: list[bulk.Row]) -> None:
        crawl_id = self._crawl.pk
        link_set = int.from_bytes(sha256(msgspec.msgpack.encode([crawl_id, links])).digest()[:8], signed=True)
        with self._transaction():
            if not SharedLink.objects.filter(link_set=link_set).exists():
                rows = ((crawl_id, link_set, position, *link) for position, link in enumerate(links))
                bulk.insert_rows(SharedLink, ("crawl_id", "link_set", "position", *_LINK_COLUMNS), rows)
            sources = ((crawl_id, link_set, source_id) for source_id in source_ids)
            bulk.insert_rows(SharedSource, ("crawl_id", "link_set", "source_id"), sources)

    def _delete_shared_sources(self, start_index: int, is_changed: NDArray[np.bool_]) -> None:
        """Shared links are cheap to write, so those of a changed source are replaced instead of compared."""
        first_id = self._base_id + start_index
        rows = SharedSource.objects.filter(
            crawl=self._crawl, source__gte=first_id, source__lt=first_id + len(is_changed)
        )
        if ids := [row_id for row_id, source in rows.values_list("pk", "source") if is_changed[source - first_id]]:
            with self._transaction():
                bulk.delete_rows(SharedSource, ids)

    def delete_unused_sets(self) -> None:
        sources = SharedSource.objects.filter(link_set=OuterRef("link_set"))
        unused = SharedLink.objects.filter(~Exists(sources), crawl=self._crawl).values_list("pk", flat=True)
        for ids in bulk.iter_batches(list(unused), _ROWS_PER_TRANSACTION):
            with self._transaction():
                bulk.delete_rows(SharedLink, ids)

    def _load_details(self, sources: list[int]) -> dict[int, LinkDetails]:
        if self._crawl.is_list_crawl:  # Each entry stands for the one link to itself.
            return dict.fromkeys(sources, LinkDetails([""], [LIST_ELEMENT], [], []))
        return load_link_details(self._crawl, sources)

    def _group_sources(self, links: LinkTable) -> dict[bulk.Row, list[int]]:
        """Return the source ids for each distinct value of _LINK_COLUMNS."""
        is_shareable = _find_shareable_links(links)
        parts = [_split_by_source(links[is_shareable]), _split_by_source(links[~is_shareable])]
        # Sources with the same menu form one group, so that each of its links is handled once.
        groups: defaultdict[_LinkGroup, list[int]] = defaultdict(list)
        for batch in bulk.iter_batches(sorted(parts[0].keys() | parts[1].keys()), 200):
            for source, details in sorted(self._load_details(batch).items()):
                for part in parts:
                    if source in part:
                        groups[_build_link_group(part[source], details)].append(self._base_id + source)
        source_ids: defaultdict[bulk.Row, list[int]] = defaultdict(list)
        listings, base_id = Listing.values, self._base_id
        for (packed, *texts), group_ids in groups.items():
            numbers = np.frombuffer(packed, np.int64).reshape(-1, 3).tolist()
            for (listing, target, final), element, fragment, text in zip(numbers, *texts, strict=True):
                source_ids[listings[listing], base_id + target, base_id + final, element, fragment, text] += group_ids
        return source_ids


def _split_by_source(links: LinkTable) -> dict[int, LinkTable]:
    """`links` is ordered by source."""
    offsets = np.flatnonzero(np.diff(links[:, SOURCE], prepend=-1))
    ranges = zip(links[offsets, SOURCE].tolist(), pairwise([*offsets.tolist(), len(links)]), strict=True)
    return {source: links[start:end] for source, (start, end) in ranges}


def _build_link_group(links: LinkTable, details: LinkDetails) -> _LinkGroup:
    """`links` belong to the source that has `details`."""
    anchors, positions = links[:, ANCHOR].tolist(), links[:, POSITION].tolist()
    fragments = {hash_anchor(""): ""}
    if fragments.keys() != set(anchors):
        fragments |= {hash_anchor(name): name for _, name in details.fragments}
    return (
        links[:, LISTING : FINAL + 1].tobytes(),
        tuple(map(details.elements.__getitem__, positions)),
        tuple(map(fragments.__getitem__, anchors)),
        tuple(map(details.texts.__getitem__, positions)),
    )


def _find_shareable_links(links: LinkTable) -> NDArray[np.bool_]:
    _, link_numbers, source_counts = np.unique(
        _hash_links(links, (LISTING, TARGET, ANCHOR)), return_inverse=True, return_counts=True
    )
    is_widespread = source_counts[link_numbers] >= _MIN_SHARING_SOURCES
    _, source_numbers = np.unique(links[:, SOURCE], return_inverse=True)
    widespread_counts = np.bincount(source_numbers, is_widespread)
    return np.asarray(is_widespread & (widespread_counts[source_numbers] >= _MIN_SHARED_LINKS))


def _hash_links(
    links: LinkTable, columns: Sequence[int] = (SOURCE, LISTING, TARGET, FINAL, ANCHOR)
) -> NDArray[np.uint64]:
    hashes = np.ones(len(links), np.uint64)
    for column in columns:
        hashes = (hashes + links[:, column].astype(np.uint64)) * _HASH_FACTOR
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _split_by_size(row_counts: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
    """Yield consecutive index ranges that each hold about _ROWS_PER_TRANSACTION rows."""
    group_numbers = (np.cumsum(row_counts) - row_counts) // _ROWS_PER_TRANSACTION
    return pairwise([0, *(np.flatnonzero(np.diff(group_numbers)) + 1).tolist(), len(row_counts)])
