"""Detects recursive paths: a relative link on a page served at any depth, or a directory that contains itself."""

import secrets
from collections import Counter

from crawler.document_loader import DocumentLoader
from crawler.records import Document
from crawler.urls import get_directory_url

_MAX_SEGMENTS = 30
_MAX_REPEATS = 4
_MAX_RECURSION = 2
_MAX_PROBES = 20
_REASON = "Crawler trap: relative links extend this path indefinitely."


class RecursivePathDetector:
    def __init__(self, loader: DocumentLoader) -> None:
        self._loader = loader
        self._probed: set[frozenset[str]] = set()
        self._recursive_segments: set[str] = set()

    def get_skip_reason(self, url: str) -> str | None:
        segments = _split_path(url)
        if len(segments) > _MAX_SEGMENTS:
            return _REASON
        if (
            self._recursive_segments
            and sum(segment in self._recursive_segments for segment in segments) > _MAX_RECURSION
        ):
            return _REASON
        if len(segments) - len(set(segments)) >= _MAX_REPEATS:
            # Short names and numbers repeat in dates and hashed directories.
            counts = Counter(segment for segment in segments if len(segment) > 2 and not segment.isdecimal())
            return _REASON if max(counts.values(), default=0) > _MAX_REPEATS else None
        return None

    async def record_page(self, url: str, document: Document) -> None:
        """If `url` repeats a directory name, probe whether a nonexistent directory links to the same subdirectories."""
        directories = _split_path(url)[:-1]
        if len(set(directories)) == len(directories) or len(self._probed) >= _MAX_PROBES:
            return
        subdirectories = _get_subdirectories(url, document)
        if subdirectories.isdisjoint(directories) or subdirectories in self._probed:
            return
        self._probed.add(subdirectories)
        if result := await self._loader.probe_url(f"{get_directory_url(url)}{secrets.token_hex(8)}/"):
            self._recursive_segments |= subdirectories & _get_subdirectories(*result)


def _split_path(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:]


def _get_subdirectories(url: str, document: Document) -> frozenset[str]:
    directory_url = get_directory_url(url)
    relative_paths = (
        link[len(directory_url) :].partition("?")[0] for link in document.links if link.startswith(directory_url)
    )
    return frozenset(path.partition("/")[0] for path in relative_paths if "/" in path)
