"""The crawl frontier: all discovered URLs, their links and minimum depths. It selects URLs but sends no requests."""

from array import array
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import filterfalse
from sys import maxsize

from crawler.records import (
    DEFERRED_SKIP_REASONS,
    Document,
    FetchResult,
    LinkFlags,
    LinksRecord,
    Progress,
    ResourceType,
    SkipReason,
    UrlRecord,
    Verdict,
)
from crawler.resource_types import detect_kind_from_url
from crawler.urls import MALFORMED, is_http_url, normalize_percent_encoding

_UNREACHABLE_DEPTH = 2**30  # the depth of a URL that no links lead to from the start page
_ROWS_PER_DOCUMENT = 5  # links, text, page fields, headers and body
_DEFERRED, _QUEUED, _IN_PROGRESS, _DONE = range(4)
_PENDING = FetchResult(Verdict.PENDING)
_INVALID_URL = FetchResult(Verdict.BROKEN, "The URL is not valid.")
_NOT_FOLLOWED = FetchResult(Verdict.SKIPPED, "Only nofollow pages link to this URL.", SkipReason.NOFOLLOW)


class Frontier:
    def __init__(self, max_depth: int | None, is_internal: Callable[[str], bool]) -> None:
        self.urls: list[str] = []
        self.resource_types: list[ResourceType] = []
        self.internal = bytearray()
        self.progress = Progress()
        self._indexes: dict[str, int] = {}  # by URL, and by its normalized percent-encoding
        self._depths = array("i")
        self._states = bytearray()
        self._followable = bytearray()
        self._in_sitemap = bytearray()
        # All links in flat arrays, as a list per page would take several times the memory.
        self._targets, self._link_flags = array("I"), bytearray()
        self._first_link, self._link_count = array("Q"), array("I")
        self._max_depth = maxsize if max_depth is None else max_depth
        self._too_deep = FetchResult(Verdict.SKIPPED, f"The URL is beyond crawl level {max_depth}.", SkipReason.LEVEL)
        self._is_internal = is_internal
        self._depth_heap: list[tuple[int, int]] = []  # pages whose reduced depth has not been propagated
        self._ready: list[int] = []
        self._changed: dict[int, FetchResult] = {}
        self._updated: set[int] = set()
        self._new_links: list[LinksRecord] = []
        self._revisited: set[int] = set()

    def __contains__(self, url: object) -> bool:
        return isinstance(url, str) and self.find_index(url) is not None

    def find_index(self, url: str) -> int | None:
        """Return the index of `url`, or else of the first URL with an equivalent percent-encoding."""
        url_index = self._indexes.get(url)
        return self._indexes.get(normalize_percent_encoding(url)) if url_index is None else url_index

    def filter_unseen(self, urls: list[str]) -> list[str]:
        return [url for url in filterfalse(self._indexes.__contains__, urls) if url not in self]

    def add_start_url(self, url: str) -> None:
        self._mark_reached(self._add_url(url, ResourceType.PAGE), 0, followable=True)

    def add_seed(self, url: str) -> None:
        """Queue `url`, even if it has a restored result. A new URL has no depth until a link leads to it."""
        if (url_index := self.find_index(url)) is None:
            url_index = self._add_url(url, None)
        self.revisit_url(url_index)

    def revisit_url(self, url_index: int) -> None:
        """Queue `url_index` regardless of its result and depth. Only the first call for an index has an effect."""
        if url_index not in self._revisited and not self.urls[url_index].startswith(MALFORMED):
            self._revisited.add(url_index)
            if self._states[url_index] in (_DEFERRED, _DONE):
                self._enqueue_url(url_index)

    def revert_url(self, url_index: int) -> None:
        """Finish `url_index` without a new result, so that its restored result remains."""
        self.finish_url(url_index, _PENDING)
        del self._changed[url_index]

    def add_from_sitemap(self, url: str) -> int:
        url_index = self.find_index(url)
        if url_index is None:
            self._mark_reached(url_index := self._add_url(url, None), _UNREACHABLE_DEPTH, followable=True)
        self._in_sitemap[url_index] = True
        self._updated.add(url_index)
        return url_index

    def add_links(self, source: int, document: Document) -> "array[int]":
        """Record the links of `document`, found at the URL index `source`, and return the indexes of their targets."""
        indexes, depths, followable = self._indexes, self._depths, self._followable
        depth = depths[source]
        targets = array("I")
        for link_index, (url, flags) in enumerate(zip(document.links, document.link_flags, strict=True)):
            target = indexes.get(url)
            if target is None and (target := self.find_index(url)) is None:
                target = self._add_url(url, document.resource_types.get(link_index))
            targets.append(target)
            if depths[target] > depth or not followable[target]:
                self._mark_reached(target, _get_target_depth(depth, flags), not flags & LinkFlags.NOFOLLOW)
        self._store_links(source, targets, document.link_flags)
        self._new_links.append(LinksRecord(source, targets.tobytes(), document))
        return targets

    def finish_url(self, url_index: int, result: FetchResult) -> None:
        if self._states[url_index] in (_QUEUED, _IN_PROGRESS):
            self.progress.pending -= 1
        self._states[url_index] = _DONE
        self._changed[url_index] = result
        self.progress.broken += result.verdict is Verdict.BROKEN

    def claim_url(self, url_index: int) -> bool:
        """Mark `url_index` as in progress. Return False if it is no longer queued."""
        if self._states[url_index] != _QUEUED:
            return False
        self._states[url_index] = _IN_PROGRESS
        return True

    def cancel_url(self, url: str, result: FetchResult) -> None:
        """Finish `url` with `result` without requesting it, unless its request has started."""
        url_index = self.find_index(url)
        assert url_index is not None
        if self._states[url_index] in (_DEFERRED, _QUEUED):
            self.finish_url(url_index, result)
        elif self._states[url_index] == _IN_PROGRESS:
            # This keeps a resumed crawl from requesting it, until `finish_url` replaces it.
            self._changed[url_index] = result

    def requeue_url(self, url_index: int) -> None:
        if self._states[url_index] == _DONE:
            self._enqueue_url(url_index)

    def get_queued_targets(self, source: int) -> list[int]:
        """Return the internal URLs that `source` links to and that are still queued, in document order."""
        targets = self.get_targets(source)
        return [target for target in targets if self._states[target] == _QUEUED and self.internal[target]]

    def get_targets(self, source: int) -> "array[int]":
        start = self._first_link[source]
        return self._targets[start : start + self._link_count[source]]

    def pop_ready_indexes(self) -> list[int]:
        ready, self._ready = self._ready, []
        return [url_index for url_index in ready if self._states[url_index] == _QUEUED]

    def has_urls_beyond_max_depth(self) -> bool:
        return any(
            state == _DEFERRED and depth > self._max_depth
            for state, depth in zip(self._states, self._depths, strict=True)
        )

    def update_depths(self) -> None:
        """Propagate reduced depths through the links of pages that were already parsed."""
        while self._depth_heap:
            depth, source = heappop(self._depth_heap)
            if depth == self._depths[source]:
                start = self._first_link[source]
                end = start + self._link_count[source]
                for target, flags in zip(self._targets[start:end], self._link_flags[start:end], strict=True):
                    if self._depths[target] > depth:
                        self._mark_reached(target, _get_target_depth(depth, flags), followable=False)

    def count_changed_rows(self) -> int:
        """Estimate the rows that the result of `pop_changes` takes to store."""
        return len(self._changed) + _ROWS_PER_DOCUMENT * len(self._new_links)

    def pop_changes(self) -> tuple[list[UrlRecord], list[LinksRecord], list[tuple[int, int | None, bool]]]:
        urls = [
            UrlRecord(
                url_index,
                self.urls[url_index].removeprefix(MALFORMED),
                bool(self.internal[url_index]),
                result.kind or self.resource_types[url_index],
                self._get_depth(url_index),
                bool(self._in_sitemap[url_index]),
                result,
            )
            for url_index, result in self._changed.items()
        ]
        updated = sorted(self._updated.difference(self._changed))
        url_updates = [
            (url_index, self._get_depth(url_index), bool(self._in_sitemap[url_index])) for url_index in updated
        ]
        links = self._new_links
        self._changed, self._updated, self._new_links = {}, set(), []
        return urls, links, url_updates

    def restore_url(self, record: UrlRecord) -> None:
        """Restore `record`. Call for each saved URL in index order, and then call `restore_links`."""
        result = record.result
        malformed = result.verdict is Verdict.BROKEN and result.status is None and not is_http_url(record.url)
        url_index = self._append_url(MALFORMED + record.url if malformed else record.url, record.kind, record.internal)
        self._depths[url_index] = _UNREACHABLE_DEPTH if record.depth is None else record.depth
        self._in_sitemap[url_index] = record.in_sitemap
        self._followable[url_index] = result.cause not in DEFERRED_SKIP_REASONS
        if result.verdict is Verdict.PENDING:
            self._enqueue_url(url_index)
            del self._changed[url_index]
        elif self._followable[url_index]:
            self._states[url_index] = _DONE
            self.progress.fetched += result.was_requested
            self.progress.broken += result.verdict is Verdict.BROKEN

    def restore_links(self, source: int, packed_targets: bytes, link_flags: bytes) -> None:
        targets = array("I", packed_targets)
        self._store_links(source, targets, link_flags)
        depth = self._depths[source]
        for target, flags in zip(targets, link_flags, strict=True):
            if not flags & LinkFlags.NOFOLLOW:
                self._followable[target] = True
            if self._depths[target] > _get_target_depth(depth, flags):
                heappush(self._depth_heap, (depth, source))

    def _get_depth(self, url_index: int) -> int | None:
        return None if self._depths[url_index] == _UNREACHABLE_DEPTH else self._depths[url_index]

    def _add_url(self, url: str, resource_type: ResourceType | None) -> int:
        if url.startswith(MALFORMED):
            self.finish_url(url_index := self._append_url(url, resource_type or ResourceType.PAGE, False), _INVALID_URL)
            return url_index
        return self._append_url(
            url, resource_type or detect_kind_from_url(url) or ResourceType.PAGE, self._is_internal(url)
        )

    def _append_url(self, url: str, resource_type: ResourceType, internal: bool) -> int:
        url_index = self._indexes[url] = len(self.urls)
        self._indexes.setdefault(normalize_percent_encoding(url), url_index)
        self.urls.append(url)
        self.resource_types.append(resource_type)
        self.internal.append(internal)
        self._depths.append(_UNREACHABLE_DEPTH)
        self._states.append(_DEFERRED)
        self._followable.append(False)
        self._in_sitemap.append(False)
        self._first_link.append(0)
        self._link_count.append(0)
        self.progress.seen += 1
        return url_index

    def _store_links(self, source: int, targets: "array[int]", link_flags: bytes) -> None:
        self.progress.links += len(targets) - self._link_count[source]
        self._first_link[source], self._link_count[source] = len(self._targets), len(targets)
        self._targets += targets
        self._link_flags += link_flags

    def _mark_reached(self, url_index: int, depth: int, followable: bool) -> None:
        if depth < self._depths[url_index]:
            self._depths[url_index] = depth
            self._updated.add(url_index)
            if self._link_count[url_index]:
                heappush(self._depth_heap, (depth, url_index))
        if followable:
            self._followable[url_index] = True
        if self._states[url_index] == _DEFERRED:
            if self._max_depth < self._depths[url_index] < _UNREACHABLE_DEPTH:
                self._changed[url_index] = self._too_deep
            elif not self._followable[url_index]:
                self._changed[url_index] = _NOT_FOLLOWED
            else:
                self._enqueue_url(url_index)

    def _enqueue_url(self, url_index: int) -> None:
        self._states[url_index] = _QUEUED
        self._changed[url_index] = _PENDING
        self._ready.append(url_index)
        self.progress.pending += 1


def _get_target_depth(depth: int, flags: int) -> int:
    return depth if flags & LinkFlags.NO_CLICK or depth == _UNREACHABLE_DEPTH else depth + 1
