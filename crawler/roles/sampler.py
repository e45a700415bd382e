"""Requests a sample of each generated URL pattern, and all of a pattern that turns out to hold pages.

Generated URLs wait until the authored ones are done. A page that a sample then finds is one that no real page links to,
and the sample does not depend on the order of responses.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import nsmallest
from zlib import crc32

from crawler.frontier import Frontier
from crawler.records import (
    MEDIA_RESOURCE_TYPES,
    Document,
    FetchResult,
    PageRole,
    SkipReason,
    UrlRecord,
    Verdict,
)
from crawler.roles.patterns import (
    PAGE,
    Generation,
    Pattern,
    SourcePage,
    get_query_shape,
    get_secondary_pattern,
    is_plain_url,
)

SAMPLE_SIZE = 3
_URLS_PER_PROBE = 100  # One further URL is requested for this many in the pattern.
_SAMPLES_PER_DISCOVERY = 10  # Further requests for each URL that led to a page which nothing else links to.
# An author can write a link with this evidence, so a failure among them is not blamed on the template.
_WEAK_GENERATIONS = (Generation.SUFFIX, Generation.COMBINATION, Generation.CONTROL)


@dataclass(slots=True)
class _PatternState:
    deferred: set[int] = field(default_factory=set)
    admitted_count: int = 0
    holds_pages: bool = False


class Sampler:
    def __init__(self, frontier: Frontier, *, exhaustive: bool, opened_patterns: Iterable[str]) -> None:
        self._frontier, self._exhaustive, self._opened_patterns = frontier, exhaustive, set(opened_patterns)
        self._patterns: dict[str, Pattern] = {}  # by URL, for those that no author links to
        self._states: defaultdict[str, _PatternState] = defaultdict(_PatternState)
        self._suffix_counts: Counter[int] = Counter()  # by hash, as a static site has a suffix for every page
        self._released: set[int] = set()
        self._page_shapes: set[str] = set()
        self._generated_sources: list[int] = []
        self._secondary_pages: set[int] = set()
        self._changed: dict[int, Pattern | None] = {}

    def get_generation(self, url: str) -> Generation | None:
        pattern = self._patterns.get(url)
        return pattern.generation if pattern else None

    def is_sample(self, url: str) -> bool:
        """Return whether `url` is generated, and its pattern has shown no page so far."""
        pattern = self._patterns.get(url)
        return pattern is not None and not self._is_open(pattern.text)

    def record_result(self, url_index: int, result: FetchResult) -> None:
        url = self._frontier.urls[url_index]
        if result.role.is_page and "?" in url:
            self._page_shapes.add(get_query_shape(url))
        if (pattern := self._patterns.get(url)) is None or not result.was_requested:
            return
        if not _is_authored_result(url, result, pattern):
            self._generated_sources.append(url_index)
            return
        if pattern.generation is Generation.SECONDARY:
            self._secondary_pages.add(url_index)
        # This pattern mixes all of a script's tools, so one page in it says nothing about the others.
        if not pattern.text.endswith("?*"):
            self._open_pattern(pattern.text)
        if pattern.generation in _WEAK_GENERATIONS:
            self.mark_authored(url)

    def record_links(self, source: int, role: PageRole, document: Document, new_urls: list[str]) -> None:
        """Classify the links of `document` that are in `new_urls`, or that only generated links led to so far."""
        frontier, source_url = self._frontier, self._frontier.urls[source]
        candidates = self._patterns.keys() & document.links if self._patterns else set()
        if not candidates and not new_urls:
            return
        source_pattern = self._patterns.get(source_url)
        is_generated = source_pattern is not None
        is_page = role.is_page or (not is_generated and role in (PageRole.PAGINATION, PageRole.NONE))
        page, controls = SourcePage(source_url, frontier), set(document.control_links)
        controls.difference_update(document.missing_links)  # Wikis add nofollow to an author's link to a missing page.
        link_indexes = dict(zip(document.links, range(len(document.links)), strict=True))
        for url in [*new_urls, *sorted(candidates)]:
            url_index, link_index = frontier.find_index(url), link_indexes[url]
            if url_index is None or url_index == source or not frontier.internal[url_index]:
                continue
            if is_page or (not is_generated and is_plain_url(url)):
                flags, resource_type = document.link_flags[link_index], frontier.resource_types[url_index]
                pattern = page.find_pattern(url, flags, resource_type, link_index in controls)
            elif source_pattern and source_pattern.generation is Generation.COMBINATION and page.is_combination(url):
                pattern = source_pattern
            else:
                pattern = get_secondary_pattern(url, self._page_shapes)
            if url not in candidates:
                self._add_url(url_index, pattern)
            elif pattern is None or (pattern.generation is Generation.SUFFIX and self._patterns[url] != pattern):
                self.mark_authored(url)
            elif is_page and _has_precedence(pattern, self._patterns[url]):
                self.mark_authored(url)
                self._add_url(url_index, pattern)

    def mark_authored(self, url: str) -> None:
        """Request `url` even if its pattern is sampled."""
        if (pattern := self._patterns.pop(url, None)) and (url_index := self._frontier.find_index(url)) is not None:
            self._changed[url_index] = None
            self._secondary_pages.discard(url_index)
            if url_index in self._states[pattern.text].deferred:
                self._states[pattern.text].deferred.remove(url_index)
                self._frontier.requeue_url(url_index)

    def admit_url(self, url: str) -> None:
        """Exempt the queued `url` from sampling, and keep its pattern."""
        if (pattern := self._patterns.get(url)) and (url_index := self._frontier.find_index(url)) is not None:
            self._states[pattern.text].deferred.discard(url_index)
            self._released.add(url_index)

    def should_defer(self, url_index: int) -> bool:
        return self.is_sample(self._frontier.urls[url_index]) and url_index not in self._released

    def defer_url(self, url_index: int) -> None:
        text = self._patterns[self._frontier.urls[url_index]].text
        self._states[text].deferred.add(url_index)
        reason = f"The site's template generates this URL. Only a sample of the pattern {text} was requested."
        self._frontier.finish_url(url_index, FetchResult(Verdict.SKIPPED, reason, SkipReason.SAMPLED))

    def release_samples(self) -> bool:
        """Queue the next samples, and return whether there were any. Call when no internal URL is queued."""
        discovery_counts, urls = self._count_discoveries(), self._frontier.urls
        has_released = False
        for text, state in self._states.items():
            total_count = state.admitted_count + len(state.deferred)
            allowance = SAMPLE_SIZE + total_count // _URLS_PER_PROBE + _SAMPLES_PER_DISCOVERY * discovery_counts[text]
            count = (total_count if self._is_open(text) else allowance) - state.admitted_count
            # Without the origin, so that a staging copy gets the same sample.
            for url_index in nsmallest(count, state.deferred, key=lambda index: _hash_path(urls[index])):
                self._release_url(state, url_index)
                has_released = True
        return has_released

    def restore_urls(self, records: list[UrlRecord]) -> None:
        """Restore the state of saved URLs. Call after the frontier has been restored."""
        for record in records:
            if record.pattern:
                self._patterns[record.url] = Pattern(record.pattern, Generation(record.generation))
                if record.result.cause is SkipReason.SAMPLED:
                    self._states[record.pattern].deferred.add(record.url_index)
                elif record.result.was_requested:
                    self._states[record.pattern].admitted_count += 1
                    self._released.add(record.url_index)
            if record.result.verdict is not Verdict.PENDING:
                self.record_result(record.url_index, record.result)

    def pop_changes(self) -> list[tuple[int, str, int]]:
        """Return the URL index, pattern and generation of each URL whose pattern changed since the last call."""
        changed, self._changed = self._changed, {}
        return [(url_index, *(pattern or ("", 0))) for url_index, pattern in changed.items()]

    def _add_url(self, url_index: int, pattern: Pattern | None) -> None:
        if pattern is None:
            return
        if pattern.generation is Generation.SUFFIX:
            # A suffix that few pages have is an author's.
            self._suffix_counts[key := hash(pattern.text)] += 1
            if self._suffix_counts[key] <= SAMPLE_SIZE:
                return
        if pattern.generation not in _WEAK_GENERATIONS or not self._states[pattern.text].holds_pages:
            self._patterns[self._frontier.urls[url_index]] = self._changed[url_index] = pattern

    def _is_open(self, text: str) -> bool:
        return self._exhaustive or text in self._opened_patterns or self._states[text].holds_pages

    def _open_pattern(self, text: str) -> None:
        state = self._states[text]
        state.holds_pages = True
        for url_index in sorted(state.deferred):
            self._release_url(state, url_index)

    def _release_url(self, state: _PatternState, url_index: int) -> None:
        state.deferred.remove(url_index)
        state.admitted_count += 1
        self._released.add(url_index)
        self._frontier.requeue_url(url_index)

    def _count_discoveries(self) -> Counter[str]:
        """Count, by pattern, the generated URLs that were the first to lead to a page without other inlinks."""
        return Counter(pattern.text for pattern in self._iter_discoverers()) if self._secondary_pages else Counter()

    def _iter_discoverers(self) -> Iterator[Pattern]:
        undiscovered = set(self._secondary_pages)
        for source in sorted(self._generated_sources):
            found = undiscovered.intersection(self._frontier.get_targets(source))
            if found and (pattern := self._patterns.get(self._frontier.urls[source])):
                undiscovered -= found
                yield pattern


def _is_authored_result(url: str, result: FetchResult, pattern: Pattern) -> bool:
    """Return whether `result` is something that a person made, or a fault that a person would have to fix."""
    if result.role is not PageRole.NONE:
        is_later_page = result.role is PageRole.PAGINATION and pattern.generation is not Generation.SECONDARY
        return result.role.is_page or is_later_page
    if result.verdict is Verdict.OK:
        return result.kind in MEDIA_RESOURCE_TYPES and (pattern.generation in _WEAK_GENERATIONS or is_plain_url(url))
    if result.verdict is Verdict.REDIRECT:
        return pattern.generation in _WEAK_GENERATIONS and "?" not in (result.location or "")
    return pattern.generation in _WEAK_GENERATIONS or (pattern.generation is Generation.SECONDARY and is_plain_url(url))


def _has_precedence(pattern: Pattern, earlier: Pattern) -> bool:
    """Return whether a page's `pattern` for a URL replaces `earlier`, so that the order of responses has no effect."""
    if earlier.generation is Generation.SECONDARY:  # A duplicate of a page has the same links, and may be read first.
        return pattern.generation is Generation.TEMPLATE
    # A URL that looked like one page's own, such as a blog's main feed, is site-wide.
    return pattern.generation is Generation.TEMPLATE and PAGE not in pattern.text and earlier.text.startswith(PAGE)


def _hash_path(url: str) -> int:
    return crc32(url.split("/", 3)[-1].encode())
