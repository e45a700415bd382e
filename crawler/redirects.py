"""Detects redirect loops and overlong chains."""

from msgspec.structs import replace

from crawler import limits
from crawler.frontier import Frontier
from crawler.records import FetchResult, Verdict


class RedirectTracker:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._targets: dict[int, int] = {}
        self._results: dict[int, FetchResult] = {}
        self._hops: dict[int, int] = {}
        self._retried: set[int] = set()

    def is_over_hop_limit(self, url_index: int) -> bool:
        return self._hops.get(url_index, 0) > limits.REDIRECTS

    def remove_redirect(self, url_index: int) -> None:
        self._targets.pop(url_index, None)

    def add_redirect(self, source: int, target: int, result: FetchResult) -> None:
        self._targets[source], self._results[source] = target, result
        if target > source:
            self._hops.setdefault(target, self._hops.get(source, 0) + 1)

    def resolve_loop(self, source: int) -> None:
        """If the redirect from `source` closes a loop, retry it once, as a hop may have set a cookie.

        Then mark it broken.
        """
        loop = [source]
        while (target := self._targets.get(loop[-1])) != source:
            if target is None or len(loop) > limits.REDIRECTS:
                return
            loop.append(target)
        next_index = self._targets[source]
        if next_index not in self._retried:
            self._retried.add(next_index)
            self.remove_redirect(next_index)
            self._frontier.requeue_url(next_index)
            return
        for url_index in loop:
            self.remove_redirect(url_index)
            result = replace(self._results[url_index], verdict=Verdict.BROKEN, reason="The URL redirects in a loop.")
            self._frontier.finish_url(url_index, result)
