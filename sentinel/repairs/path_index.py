"""Finds a crawl's URLs by path key. Url has no index on its text, as that would slow the crawl."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from sentinel.crawls.models import Crawl, Url, make_url_id
from sentinel.repairs.derived import PATH_HASHES
from sentinel.repairs.models import PathHashes
from sentinel.repairs.rule_matching import get_url_path_key

_BATCH_SIZE = 20_000
_HASH_TYPE = np.dtype("<u4")


class PathIndex:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl

    def find_candidates(self, path_keys: Iterable[str]) -> list[int]:
        """Return the indexes of the URLs that have one of `path_keys`, and of any whose key has the same hash."""
        return list(np.flatnonzero(np.isin(self._hashes, _hash_path_keys(path_keys))).tolist())

    @cached_property
    def _hashes(self) -> NDArray[np.uint32]:
        """A crawl only appends URLs, so an outdated derivation is valid for those that it covers."""
        derivation = PATH_HASHES.get_latest(self._crawl)
        if derivation is None and self._crawl.has_ended and not PATH_HASHES.is_available(self._crawl):
            derivation = PATH_HASHES.derive(self._crawl)  # Only a large crawl's hashes are worth storing.
        stored = b"".join(PathHashes.objects.filter(derivation=derivation).values_list("hashes", flat=True))
        missing = _iter_packed_hashes(self._crawl, len(stored) // _HASH_TYPE.itemsize)
        return np.frombuffer(b"".join([stored, *missing]), _HASH_TYPE)


def iter_hash_rows(crawl: Crawl) -> Iterator[dict[str, Any]]:
    """Yield a single row, so that a reader never sees a part of a derivation that is being deleted."""
    yield {"kind": "", "hashes": b"".join(_iter_packed_hashes(crawl, 0))}


def _iter_packed_hashes(crawl: Crawl, start_index: int) -> Iterator[bytes]:
    end_id = make_url_id(crawl.pk + 1, 0)
    while True:
        rows = Url.objects.filter(pk__gte=make_url_id(crawl.pk, start_index), pk__lt=end_id).order_by("pk")
        if not (urls := list(rows.values_list("url", flat=True)[:_BATCH_SIZE])):
            return
        yield _hash_path_keys(map(get_url_path_key, urls)).tobytes()
        start_index += len(urls)


def _hash_path_keys(path_keys: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter((crc32(key.encode(errors="replace")) for key in path_keys), _HASH_TYPE)
