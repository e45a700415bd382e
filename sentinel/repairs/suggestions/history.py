"""Find the new URL of a page or file from its content in an earlier crawl."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Indel

from crawler.records import ResourceType, Verdict
from crawler.serialization import unpack_text
from crawler.urls import get_path_and_query
from sentinel.crawls.history import get_listed_relative_urls, get_relative_url
from sentinel.crawls.models import Content, Crawl, Listing, Page, Url, make_url_id
from sentinel.crawls.store import bulk
from sentinel.repairs.suggestions.records import Suggestion
from sentinel.repairs.suggestions.text_similarity import Shingles, compute_shingles, find_most_similar
from sentinel.repairs.suggestions.url_index import WorkingUrl, WorkingUrlIndex
from sentinel.repairs.suggestions.url_normalization import get_extension, parse_normalized_url

_MAX_CRAWLS_READ = 4
_MAX_TEXTS = 10_000
_TEMPLATE_SAMPLES = 30
_MIN_WORDS = 3
_MIN_DISTINCTIVE_SIZE = 500  # bytes
_MIN_SIMILARITY, _HIGH_SIMILARITY, _MIN_SIMILARITY_MARGIN = 0.35, 0.6, 0.15


class _OldUrl(NamedTuple):
    url_index: int
    title: str
    size: int | None


@dataclass
class UrlHistory:
    """Evidence from an earlier crawl in which a URL worked."""

    existed_before: Callable[[str], bool]  # whether a URL worked in that crawl too, and so is another resource
    suggestions: list[Suggestion] = field(default_factory=list)


def load_url_histories(
    crawl: Crawl, urls: Iterable[str], url_index: WorkingUrlIndex, earlier: Iterable[Crawl]
) -> dict[str, UrlHistory]:
    """Return the history of each of `urls`, from the latest of the `earlier` crawls in which it worked."""
    pending = {get_relative_url(crawl, url): url for url in urls}
    histories: dict[str, UrlHistory] = {}
    crawls_read = 0
    for old in earlier:
        if not pending or crawls_read == _MAX_CRAWLS_READ:
            break
        if pending.keys() <= get_listed_relative_urls(old, Listing.BROKEN):
            continue
        crawls_read += 1
        matcher = _HistoryMatcher(old, crawl, url_index)
        histories |= matcher.find_successors(
            {
                pending.pop(relative_url): matcher.old_urls[relative_url]
                for relative_url in matcher.filter_known(pending)
            }
        )
    return histories


class _HistoryMatcher:
    def __init__(self, old: Crawl, crawl: Crawl, url_index: WorkingUrlIndex) -> None:
        self._old, self._crawl, self._url_index = old, crawl, url_index
        self.old_urls = {
            get_relative_url(old, url): _OldUrl(index, title, size)
            for rows in bulk.scan_rows(Url, old, ("verdict", "internal", "url", "title", "size"))
            for index, verdict, internal, url, title, size in rows
            if internal and verdict == Verdict.OK
        }

    def filter_known(self, relative_urls: Iterable[str]) -> list[str]:
        return [relative_url for relative_url in relative_urls if relative_url in self.old_urls]

    def find_successors(self, broken_urls: dict[str, _OldUrl]) -> dict[str, UrlHistory]:
        histories = {
            url: UrlHistory(self._is_in_old_crawl, list(self._match_by_content(url, old_url)))
            for url, old_url in broken_urls.items()
        }
        edited = {url: old_url for url, old_url in broken_urls.items() if not histories[url].suggestions}
        taken = {entry.url for history in histories.values() for entry in history.suggestions}
        for url, similar_pages in self._find_similar_pages(edited, taken).items():
            histories[url].suggestions += self._match_by_title_or_text(edited[url], similar_pages)
        return histories

    def _is_in_old_crawl(self, url: str) -> bool:
        return get_relative_url(self._crawl, url) in self.old_urls

    def _get_old_digest(self, old_url: _OldUrl) -> int | None:
        return self._old_digests.get(old_url.url_index)

    @cached_property
    def _old_digests(self) -> dict[int, int]:
        return _load_digests(self._old)

    @cached_property
    def _internal_urls(self) -> list[WorkingUrl]:
        """Sorted by URL, so that no suggestion depends on the order of the responses."""
        return sorted((entry for entry in self._url_index.by_url.values() if entry.internal), key=attrgetter("url"))

    @cached_property
    def _added_urls(self) -> list[WorkingUrl]:
        return [entry for entry in self._internal_urls if not self._is_in_old_crawl(entry.url)]

    @cached_property
    def _by_digest(self) -> dict[Hashable, list[WorkingUrl]]:
        digests = _load_digests(self._crawl)
        return _group_urls(self._internal_urls, lambda entry: digests.get(entry.url_index))

    @cached_property
    def _new_by_title(self) -> dict[Hashable, list[WorkingUrl]]:
        return _group_urls(self._added_urls, lambda entry: entry.title)

    @cached_property
    def _new_by_size(self) -> dict[Hashable, list[WorkingUrl]]:
        return _group_urls(self._added_urls, lambda entry: entry.size)

    @cached_property
    def _old_titles(self) -> Counter[str]:
        return Counter(old_url.title for old_url in self.old_urls.values())

    def _match_by_content(self, url: str, old_url: _OldUrl) -> Iterator[Suggestion]:
        if digest := self._get_old_digest(old_url):
            duplicates = self._by_digest.get(digest, [])
            duplicates = [entry for entry in duplicates if not self._is_in_old_crawl(entry.url)] or duplicates
            titled = [entry for entry in duplicates if entry.title == old_url.title]
            if titled or len(duplicates) == 1:
                nearest = min(titled or duplicates, key=lambda entry: _compute_url_distance(url, entry.url))
                is_unique = len({entry.normalized for entry in titled or duplicates}) == 1
                confidence = 0.99 if is_unique and not self._is_in_old_crawl(nearest.url) else 0.9 if titled else 0.6
                yield Suggestion(
                    nearest.url, f"It has the text that this page had in crawl {self._old.pk}.", confidence
                )
        elif (old_url.size or 0) >= _MIN_DISTINCTIVE_SIZE and parse_normalized_url(url).kind is not ResourceType.PAGE:
            files = [
                entry
                for entry in self._new_by_size.get(old_url.size, [])
                if get_extension(entry.url) == get_extension(url)
            ]
            if len(files) == 1:
                reason = f"It is new, with the type and exact size that this file had in crawl {self._old.pk}."
                yield Suggestion(
                    files[0].url, reason, 0.97 if files[0].normalized.name == parse_normalized_url(url).name else 0.85
                )

    def _find_similar_pages(
        self, broken_urls: dict[str, _OldUrl], taken: set[str]
    ) -> dict[str, list[tuple[WorkingUrl, float]]]:
        titles = {old_url.title for old_url in broken_urls.values()}
        pages = [
            entry for entry in self._added_urls if entry.normalized.kind is ResourceType.PAGE and entry.url not in taken
        ]
        pages = sorted(pages, key=lambda entry: entry.title not in titles)[:_MAX_TEXTS]
        if not broken_urls or not pages:
            return {}
        # Pages that exist in both crawls cannot be matches, so they serve as boilerplate samples.
        retained = [
            entry
            for entry in self._internal_urls
            if entry.title and entry.title not in titles and self._is_in_old_crawl(entry.url)
        ]
        samples = retained[:: len(retained) // _TEMPLATE_SAMPLES + 1]
        old_samples = [self.old_urls[get_relative_url(self._crawl, entry.url)].url_index for entry in samples]
        found = find_most_similar(
            _load_shingles(self._old, [old_url.url_index for old_url in broken_urls.values()]),
            _load_shingles(self._crawl, [entry.url_index for entry in pages]),
            [
                *_load_shingles(self._old, old_samples),
                *_load_shingles(self._crawl, [entry.url_index for entry in samples]),
            ],
        )
        return {
            url: [(pages[position], value) for position, value in similar_pages]
            for url, similar_pages in zip(broken_urls, found, strict=True)
        }

    def _match_by_title_or_text(
        self, old_url: _OldUrl, similar_pages: list[tuple[WorkingUrl, float]]
    ) -> Iterator[Suggestion]:
        suffix = f"this page had in crawl {self._old.pk}"
        if similar_pages and similar_pages[0][1] >= _MIN_SIMILARITY:
            (best, similarity), runner_up = (
                similar_pages[0],
                next((v for entry, v in similar_pages if entry.normalized != similar_pages[0][0].normalized), 0),
            )
            if best.title == old_url.title and best.title:
                yield Suggestion(best.url, f"It has the title and much of the text that {suffix}.", 0.97)
            elif similarity - runner_up >= _MIN_SIMILARITY_MARGIN:
                yield Suggestion(
                    best.url, f"It has much of the text that {suffix}.", 0.92 if similarity >= _HIGH_SIMILARITY else 0.7
                )
        titled = self._new_by_title.get(old_url.title, [])
        if old_url.title and self._old_titles[old_url.title] == 1 and len({entry.normalized for entry in titled}) == 1:
            yield Suggestion(titled[0].url, f"It is new, and has the title that {suffix}.", 0.9)


def _compute_url_distance(url: str, other: str) -> int:
    return Indel.distance(get_path_and_query(url), get_path_and_query(other))


def _group_urls(
    entries: Iterable[WorkingUrl], key: Callable[[WorkingUrl], Hashable]
) -> dict[Hashable, list[WorkingUrl]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def _load_digests(crawl: Crawl) -> dict[int, int]:
    """Return text digests by URL index, except for pages with too few words to be identified."""
    rows = (row for rows in bulk.scan_rows(Page, crawl, ("digest", "word_count")) for row in rows)
    return {index: digest for index, digest, word_count in rows if word_count >= _MIN_WORDS}


def _load_shingles(crawl: Crawl, indexes: list[int]) -> list[Shingles]:
    found = []
    for batch in bulk.iter_batches((make_url_id(crawl.pk, index) for index in indexes), 500):
        texts = dict(Content.objects.filter(pk__in=batch).values_list("pk", "text"))
        found += [compute_shingles(unpack_text(texts.get(id, b""))) for id in batch]
    return found
