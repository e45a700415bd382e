"""Embedding of a crawl's pages. It can be interrupted at any time and resumes from the last batch."""

import re
from typing import NamedTuple

import numpy as np

from crawler.query import Passage
from crawler.query.normalization import normalize_text
from sentinel.crawls.models import Crawl, get_url_index, make_url_id
from sentinel.crawls.store.bulk import iter_batches
from sentinel.jobs.leases import JobLease, hold_lease
from sentinel.search.index.boilerplate import BoilerplateModel
from sentinel.search.index.builder import ProgressCallback
from sentinel.search.index.page_stats import get_original_mask, sort_by_rank
from sentinel.search.index.reader import IndexReader
from sentinel.search.index.refresh import wait_for_index
from sentinel.search.models import Embedding, VectorBlock
from sentinel.search.passages import read_passages
from sentinel.search.semantic.model import ModelUnavailableError, embed_texts
from sentinel.search.semantic.vectors import PASSAGE_DTYPE, load_current_passages, quantize_vectors

MAX_PASSAGES = 100_000  # per crawl
_MAX_PASSAGES_PER_PAGE = 8
_PASSAGE_WORDS = 90
_BATCH_PAGES = 25
_WORD = re.compile(r"[^ ]{1,40}")


class _Chunk(NamedTuple):
    start: int
    text: str


def request_embedding(crawl: Crawl) -> Embedding:
    return Embedding.objects.update_or_create(crawl=crawl, defaults={"error_message": ""})[0]


def embed_crawl(crawl_id: int, progress: ProgressCallback = lambda done, total: None) -> None:
    """Embed the pending pages of crawl `crawl_id`, unless another process holds the lease."""
    with hold_lease(Embedding.objects.filter(crawl_id=crawl_id)) as lease:
        if lease and (crawl := Crawl.objects.filter(pk=crawl_id).first()):
            try:
                _embed_pending_pages(crawl, lease, progress)
            except ModelUnavailableError as error:
                lease.save(error_message=str(error))


def _embed_pending_pages(crawl: Crawl, lease: JobLease, progress: ProgressCallback) -> None:
    wait_for_index(crawl, inline_progress=lambda done, total: None)
    reader = IndexReader(crawl)
    url_indexes = sort_by_rank(reader.page_stats, reader.page_mask & get_original_mask(reader.page_stats))[
        :MAX_PASSAGES
    ]
    pending = url_indexes[~np.isin(url_indexes, load_current_passages(crawl.pk, reader.page_stats)["number"])].tolist()
    per_page, done = (
        min(_MAX_PASSAGES_PER_PAGE, MAX_PASSAGES // max(1, len(url_indexes))),
        len(url_indexes) - len(pending),
    )
    lease.save(pages=len(url_indexes), done=done)
    for group in iter_batches(pending, _BATCH_PAGES):
        pages = read_passages([make_url_id(crawl.pk, url_index) for url_index in group])
        chunks = [
            (get_url_index(id), chunk)
            for id, page in pages.items()
            for chunk in _split_into_chunks(page, reader.boilerplate, per_page)
        ]
        block = np.zeros(len(chunks), PASSAGE_DTYPE)
        block["number"] = [url_index for url_index, _ in chunks]
        block["digest"] = reader.page_stats["digest"][block["number"]]
        block["start"] = [chunk.start for _, chunk in chunks]
        block["vector"] = quantize_vectors(embed_texts([chunk.text for _, chunk in chunks]))
        done += len(group)
        with lease.transaction(done=done):
            VectorBlock.objects.create(crawl=crawl, passages=block.tobytes())
        progress(done, len(url_indexes))
    lease.save(revision=crawl.revision)


def _split_into_chunks(page: Passage, boilerplate: BoilerplateModel, max_chunks: int) -> list[_Chunk]:
    """Split the non-boilerplate text of `page` into chunks, each prefixed with the title.

    If there are more than `max_chunks`, keep the first and an evenly spaced sample.
    """
    words = list(_WORD.finditer(page.text))
    tokens = [(index, token) for index, word in enumerate(words) for token in normalize_text(word[0]).split()]
    spans = boilerplate.iter_spans([token for _, token in tokens])
    boilerplate_indexes = {index for start, end in spans for index, _ in tokens[start:end]}
    groups = list(
        iter_batches((word for index, word in enumerate(words) if index not in boilerplate_indexes), _PASSAGE_WORDS)
    )
    selected = (
        [groups[index] for index in sorted({step * len(groups) // max_chunks for step in range(max_chunks)})]
        if groups
        else []
    )
    chunks = [_Chunk(group[0].start(), f"{page.title}. {' '.join(word[0] for word in group)}") for group in selected]
    return chunks or [_Chunk(0, page.title)]
