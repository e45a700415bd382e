"""Incremental index updates. The index is rebuilt if indexed pages or the boilerplate have changed."""

from collections.abc import Callable, Iterator

import numpy as np

from crawler.records import PageRole, Verdict
from sentinel.crawls.models import Crawl, Page, Url, get_url_index, make_url_id
from sentinel.crawls.store import bulk
from sentinel.jobs.leases import JobLease, hold_lease
from sentinel.search.index.boilerplate import BoilerplateModel
from sentinel.search.index.entries import build_document
from sentinel.search.index.fulltext import get_fulltext_table
from sentinel.search.index.page_stats import MERGED_RANK, PAGE_STATS_DTYPE, PageStats, get_page_stats, sort_by_rank
from sentinel.search.models import Index
from sentinel.search.passages import read_passages

ProgressCallback = Callable[[int, int], object]  # Arguments: the processed page count and the total page count.

_SAMPLE_PAGES = 100
_BATCH_WORDS = 600_000
_BATCH_PAGES = 2000


def build_index(crawl_id: int, progress: ProgressCallback = lambda done, total: None) -> bool:
    """Update the index of crawl `crawl_id`. Return False if another process holds the lease."""
    if (crawl := Crawl.objects.filter(pk=crawl_id).first()) is None:
        return True
    Index.objects.get_or_create(crawl=crawl)
    with hold_lease(Index.objects.filter(crawl=crawl)) as lease:
        if lease:
            _update_index(crawl, lease, progress)
            return True
    return False


def _update_index(crawl: Crawl, lease: JobLease, progress: ProgressCallback) -> None:
    index, table = Index.objects.get(crawl=crawl), get_fulltext_table(crawl.pk)
    page_stats, word_counts = _load_page_stats(crawl)
    page_count, old = int(page_stats["shown"].sum()), get_page_stats(index)
    if (
        table.exists()
        and _can_resume(old, page_stats)
        and not _is_boilerplate_stale(index.boilerplate_page_count, page_count)
    ):
        boilerplate = BoilerplateModel(bytes(index.boilerplate))
        for column in ("indexed", "title_words", "own_words"):
            page_stats[column][: len(old)] = old[column]
    else:
        boilerplate = _build_boilerplate_model(crawl, page_stats)
        with lease.transaction(
            boilerplate=boilerplate.packed, boilerplate_page_count=page_count, page_stats=b"", indexed=0, revision=-1
        ):
            table.drop()
            table.create()
    for ids in _iter_id_batches(
        crawl, np.flatnonzero(page_stats["shown"] & ~page_stats["indexed"]).tolist(), word_counts
    ):
        documents = {
            get_url_index(id): build_document(passage, boilerplate) for id, passage in read_passages(ids).items()
        }
        page_stats["indexed"][list(documents)] = True
        page_stats["own_words"][list(documents)] = [document.content_token_count for document in documents.values()]
        page_stats["title_words"][list(documents)] = [document.title_token_count for document in documents.values()]
        done = int((page_stats["indexed"] & page_stats["shown"]).sum())
        with lease.transaction(page_stats=page_stats.tobytes(), indexed=done, pages=page_count):
            table.add_documents(documents)
        progress(done, page_count)
    crawl_state = {
        "revision": crawl.revision,
        "fetched": crawl.progress.get("fetched", 0),
        "is_final": not crawl.is_active,
    }
    lease.save(page_stats=page_stats.tobytes(), indexed=page_count, pages=page_count, **crawl_state)


def _load_page_stats(crawl: Crawl) -> tuple[PageStats, dict[int, int]]:
    """Return the current page stats of `crawl`, and the word count by URL index."""
    pages = [row for rows in bulk.scan_rows(Page, crawl, ("word_count", "digest")) for row in rows]
    word_counts, digests = ({row[0]: row[column] for row in pages} for column in (1, 2))
    page_stats = np.zeros(max(word_counts, default=-1) + 1, PAGE_STATS_DTYPE)
    page_stats["digest"][list(digests)] = [digest & 0xFFFFFFFF for digest in digests.values()]
    page_stats["original"] = np.arange(len(page_stats))
    contents: dict[int, int] = {}
    merged: dict[int, int] = {}
    for rows in bulk.scan_rows(Url, crawl, ("verdict", "role", "original_id", "rank", "title")):
        rows = [row for row in rows if row[1] == Verdict.OK and row[0] in word_counts]
        merged |= {row[0]: page for row in rows if row[3] and (page := get_url_index(row[3])) in word_counts}
        visible = {row[0]: row[4:] for row in rows if _is_searchable(row[2], row[0] in merged)}
        page_stats["shown"][list(visible)] = True
        page_stats["rank"][list(visible)] = [rank or 0 for rank, _ in visible.values()]
        contents |= {url_index: digests[url_index] ^ hash(title) for url_index, (_, title) in visible.items()}
    page_stats["rank"][list(merged)] = MERGED_RANK
    url_indexes = sort_by_rank(page_stats, page_stats["shown"])
    keys = [contents[url_index] for url_index in url_indexes.tolist()]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    page_stats["original"][url_indexes] = url_indexes[firsts[groups]]
    page_stats["original"][list(merged)] = page_stats["original"][list(merged.values())]
    return page_stats, word_counts


def _is_searchable(role: str, is_merged: bool) -> bool:
    """A later page of a list is searchable, as it has text of its own."""
    return role not in (PageRole.UTILITY, PageRole.MACHINE) and not (is_merged and role == PageRole.DUPLICATE)


def _can_resume(old: PageStats, new: PageStats) -> bool:
    return len(old) <= len(new) and not (old["indexed"] & (old["digest"] != new["digest"][: len(old)])).any()


def _is_boilerplate_stale(boilerplate_page_count: int, page_count: int) -> bool:
    """Return True if `page_count` has tripled since the boilerplate was detected.

    A crawl's first pages are a poor sample, and rebuilding at each tripling keeps the total cost linear.
    """
    return page_count > 3 * boilerplate_page_count


def _build_boilerplate_model(crawl: Crawl, page_stats: PageStats) -> BoilerplateModel:
    url_indexes = np.flatnonzero(page_stats["shown"])
    # Sample distinct pages only, because duplicates would be detected as boilerplate.
    distinct = url_indexes[np.unique(page_stats["digest"][url_indexes], return_index=True)[1]]
    sample = distinct[:_SAMPLE_PAGES].tolist()  # Ordered by digest, which is effectively random.
    return BoilerplateModel.build_from_sample(
        list(read_passages([make_url_id(crawl.pk, url_index) for url_index in sample]).values())
    )


def _iter_id_batches(crawl: Crawl, url_indexes: list[int], word_counts: dict[int, int]) -> Iterator[list[int]]:
    """Yield the URL ids for `url_indexes` in batches that keep each write transaction short."""
    ids, size = [], 0
    for url_index in url_indexes:
        ids.append(make_url_id(crawl.pk, url_index))
        size += word_counts[url_index]
        if size >= _BATCH_WORDS or len(ids) == _BATCH_PAGES:
            yield ids
            ids, size = [], 0
    if ids:
        yield ids
