"""Restores a crawl's state from its last checkpoint, to resume or update it."""

from array import array
from dataclasses import dataclass, field
from typing import Protocol

from crawler.frontier import Frontier
from crawler.records import Document, FetchResult, UrlRecord, Verdict
from crawler.redirects import RedirectTracker
from crawler.traps import TrapDetector

RECENT_PAGE_COUNT = 2_000  # Trap detection uses only recent pages, so these restore its state.


@dataclass
class SavedFrontier:
    """The data of earlier checkpoints, in URL index order. It is cleared after use to free memory."""

    urls: list[UrlRecord] = field(default_factory=list)
    links: list[tuple[int, bytes, bytes]] = field(default_factory=list)  # source, targets and link flags
    recent_pages: dict[int, Document] = field(default_factory=dict)  # with title, text and digest
    anchor_targets: set[int] = field(default_factory=set)  # URLs in which a link names an anchor


class PreviousCrawl(Protocol):
    """An ended crawl that the engine updates. Its URL indexes stay valid, and new URLs get the next ones."""

    saved_frontier: SavedFrontier

    def accept_result(self, url_index: int, result: FetchResult) -> bool:
        """Return whether to record `result`. Otherwise the previous result and links of `url_index` remain."""


def restore_frontier(saved: SavedFrontier, frontier: Frontier, redirects: RedirectTracker) -> None:
    redirected: dict[int, FetchResult] = {}
    for record in saved.urls:
        frontier.restore_url(record)
        if record.result.verdict is Verdict.REDIRECT:
            redirected[record.url_index] = record.result
    for source, targets, link_flags in saved.links:
        frontier.restore_links(source, targets, link_flags)
        if source in redirected:
            redirects.add_redirect(source, array("I", targets)[0], redirected[source])


async def restore_trap_state(saved: SavedFrontier, urls: list[str], traps: TrapDetector) -> None:
    first_index = min(saved.recent_pages, default=0)
    links = {source: array("I", targets) for source, targets, _ in saved.links if source in saved.recent_pages}
    earlier = (array("I", targets) for source, targets, _ in saved.links if source < first_index)
    # Indexes are assigned in discovery order, so a link was new if its index exceeds all earlier ones.
    max_index = max((max(targets) for targets in earlier if targets), default=0)
    for record in saved.urls:
        if record.internal and record.result.status is not None:
            traps.get_skip_reason(record.url)
        if (targets := links.get(record.url_index)) is not None:
            document = saved.recent_pages[record.url_index]
            document.links = [urls[target] for target in targets]
            await traps.record_page(record.url, document, [urls[target] for target in targets if target > max_index])
            max_index = max([max_index, *targets])
    saved.urls, saved.links, saved.recent_pages = [], [], {}
