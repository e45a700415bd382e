"""Detects filters in the path, where each permutation of the segments is another URL of the same page."""

from collections import Counter

from crawler.records import Document

_MIN_DUPLICATES = 10
_MAX_DIGESTS = 100_000


class PathPermutationDetector:
    def __init__(self) -> None:
        self._digests: dict[int, int] = {}  # by the set of a path's segments
        self._duplicate_counts: Counter[str] = Counter()  # by first segment
        self._fetched: set[int] = set()

    def get_skip_reason(self, url: str) -> str | None:
        if not self._duplicate_counts or (key := _get_permutation_key(url)) is None:
            return None
        section, segments_hash = key
        if self._duplicate_counts[section] < _MIN_DUPLICATES:
            return None
        if segments_hash in self._digests or segments_hash in self._fetched:
            return "Crawler trap: the same filters were already fetched in another order."
        self._fetched.add(segments_hash)
        return None

    def record_page(self, url: str, document: Document) -> None:
        if len(self._digests) < _MAX_DIGESTS and (key := _get_permutation_key(url)):
            section, segments_hash = key
            if segments_hash in self._digests:
                self._duplicate_counts[section] += self._digests[segments_hash] == document.digest
            self._digests[segments_hash] = document.digest


def _get_permutation_key(url: str) -> tuple[str, int] | None:
    parts = url.rstrip("/").split("/")
    # Permuted numbers denote another date or location.
    if len(parts) < 6 or "?" in url or any(map(str.isdecimal, parts)):
        return None
    return "/".join(parts[:4]), hash((*parts[:4], *sorted(parts[4:]), url.endswith("/")))
