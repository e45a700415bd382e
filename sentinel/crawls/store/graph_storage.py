"""Stores the arrays of a crawl's site graph, which load many times faster than a row per URL."""

from dataclasses import fields
from zlib import crc32

import numpy as np
import zstandard

from sentinel.crawls.models import Crawl, StoredGraphChunk
from sentinel.crawls.store.graph import CAUSES, KINDS, PAGE_ROLES, VERDICTS, Anchors, LinkGraph, load_graph
from sentinel.crawls.store.listings import Transaction

_CHUNK_LENGTH = 1_000_000  # One chunk is one short transaction.
_ARRAY_NAMES = [field.name for field in fields(LinkGraph) if field.name not in ("root", "anchors")]
# The arrays hold indexes into these lists, so a release that changes one must not read them.
_FORMAT = crc32(" ".join([*_ARRAY_NAMES, *VERDICTS, *KINDS, *CAUSES, *PAGE_ROLES]).encode())


def save_graph(crawl: Crawl, graph: LinkGraph, transaction: Transaction) -> None:
    """Replace the stored graph of `crawl` with `graph`, for the crawl's current revision."""
    with transaction():
        StoredGraphChunk.objects.filter(crawl=crawl).delete()
    for name in _ARRAY_NAMES:
        array = getattr(graph, name)
        for offset in range(0, max(len(array), 1), _CHUNK_LENGTH):
            chunk = StoredGraphChunk(
                crawl=crawl,
                version=_get_version(crawl),
                name=name,
                dtype=array.dtype.str,
                offset=offset,
                length=len(array),
                content=zstandard.compress(array[offset : offset + _CHUNK_LENGTH].tobytes(), 1),
            )
            with transaction():
                chunk.save()


def load_stored_graph(crawl: Crawl) -> LinkGraph:
    """Return the graph of `crawl`, without anchors. It is read from the rows if no current copy is stored."""
    arrays: dict[str, np.ndarray] = {}
    missing_count = 0
    for chunk in StoredGraphChunk.objects.filter(crawl=crawl, version=_get_version(crawl)).iterator(4):
        if chunk.name not in arrays:
            arrays[chunk.name] = np.empty(chunk.length, chunk.dtype)
            missing_count += chunk.length
        values = np.frombuffer(zstandard.decompress(chunk.content), chunk.dtype)
        arrays[chunk.name][chunk.offset : chunk.offset + len(values)] = values
        missing_count -= len(values)
    if missing_count or len(arrays) < len(_ARRAY_NAMES):
        return load_graph(crawl)
    no_anchors = Anchors(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.uint32))
    return LinkGraph(root=crawl.root or 0, anchors=no_anchors, **arrays)


def _get_version(crawl: Crawl) -> str:
    return f"{crawl.revision}:{_FORMAT:x}"
