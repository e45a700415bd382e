"""Tracks the external pages in which a link names an anchor. Only those are downloaded in full."""

from array import array
from collections.abc import Iterable, Sequence

from crawler.frontier import Frontier
from crawler.records import Document, FetchResult, ResourceType, Verdict


class AnchorTargets:
    def __init__(self, frontier: Frontier, urls: set[str], *, is_enabled: bool) -> None:
        """`urls` is shared with the URL checker."""
        self._frontier, self._urls, self._is_enabled = frontier, urls, is_enabled
        self._unread: set[int] = set()  # working pages that were checked without their anchors
        self._repeated: set[int] = set()
        self._redirects: dict[int, int] = {}

    def restore_targets(self, url_indexes: Iterable[int]) -> None:
        frontier = self._frontier
        self._urls.update(frontier.urls[url_index] for url_index in url_indexes if not frontier.internal[url_index])

    def record_links(self, source: int, targets: Sequence[int], document: Document) -> None:
        if self._is_enabled and document.fragment_keys:
            for link_index in set(array("I", document.fragment_keys)[::2]):
                self._add_target(targets[link_index])

    def record_result(self, url_index: int, result: FetchResult, *, was_known: bool) -> None:
        """`was_known` is whether `url_index` was a target when its request started."""
        if self._frontier.internal[url_index]:
            return
        is_target = self._frontier.urls[url_index] in self._urls
        if result.location and (targets := self._frontier.get_targets(url_index)):
            self._redirects[url_index] = targets[0]
            if is_target:
                self._add_target(targets[0])
        elif result.verdict is Verdict.OK and result.kind is ResourceType.PAGE and not was_known:
            self._unread.add(url_index)
            if is_target:
                self._repeat_request(url_index)

    def is_repeated(self, url_index: int) -> bool:
        return url_index in self._repeated

    def _add_target(self, url_index: int) -> None:
        while not self._frontier.internal[url_index] and (url := self._frontier.urls[url_index]) not in self._urls:
            self._urls.add(url)
            self._repeat_request(url_index)
            url_index = self._redirects.get(url_index, url_index)

    def _repeat_request(self, url_index: int) -> None:
        if url_index in self._unread:
            self._unread.remove(url_index)
            self._repeated.add(url_index)
            self._frontier.requeue_url(url_index)
