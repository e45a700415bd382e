"""Indexes of a crawl's working URLs, for the suggestion rules."""

from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from crawler.records import PageRole, Verdict
from crawler.scope import Scope
from crawler.urls import get_directory_url, get_origin
from sentinel.crawls.models import Crawl, Url, get_url_index
from sentinel.crawls.store import bulk
from sentinel.repairs.suggestions.typos import TypoIndex
from sentinel.repairs.suggestions.url_normalization import NormalizedUrl, parse_normalized_url

_MIN_MISSING_URLS = 10
_PARALLEL_DIRECTORY_OVERLAP = 0.3
_NOT_FOUND_STATUSES = (404, 410, 200, 301, 302)  # The last three are broken only as soft 404s.
_PAGE_ROLES = (PageRole.CONTENT, PageRole.LISTING)


class WorkingUrl(NamedTuple):
    url_index: int
    url: str
    internal: bool
    title: str
    size: int | None
    normalized: NormalizedUrl


class WorkingUrlIndex:
    def __init__(self, crawl: Crawl) -> None:
        self.is_internal = Scope(crawl.url, crawl.public_options).is_internal
        self.by_url: dict[str, WorkingUrl] = {}
        self.by_name: defaultdict[str, list[WorkingUrl]] = defaultdict(list)  # internal URLs only
        self.by_normalized_url: defaultdict[NormalizedUrl, list[WorkingUrl]] = defaultdict(list)
        self.failing: dict[str, int | None] = {}  # with their status
        self.pages: list[WorkingUrl] = []
        self._utility_urls: set[str] = set()
        self._original_indexes: dict[str, int] = {}  # by the URL of a duplicate or a later page of a list
        # Only the few directories with a broken URL are ever queried.
        self.count_shared_names, self.get_name_index = cache(self._count_shared_names), cache(self._build_name_index)
        self.get_directory_index = cache(self._build_directory_index)
        columns = ("verdict", "status", "url", "internal", "title", "size", "role", "original_id")
        for rows in bulk.scan_rows(Url, crawl, columns):
            for index, verdict, status, url, internal, title, size, role, original_id in rows:
                if verdict == Verdict.BROKEN:
                    self.failing[url] = status
                elif verdict == Verdict.OK:
                    entry = self.by_url[url] = WorkingUrl(
                        index, url, bool(internal), title, size, parse_normalized_url(url)
                    )
                    if role == PageRole.UTILITY:
                        self._utility_urls.add(url)
                        continue
                    if original_id is not None:
                        self._original_indexes[url] = get_url_index(original_id)
                    elif role in _PAGE_ROLES or (not role and internal and title):  # An older crawl has no roles.
                        self.pages.append(entry)
                    self.by_normalized_url[entry.normalized].append(entry)
                    if internal:
                        self.by_name[entry.normalized.name].append(entry)

    def get_page_url(self, url: str) -> str | None:
        """Return None if `url` is a utility page, the URL of the page that it merges into, or else `url`."""
        return None if url in self._utility_urls else self._page_urls.get(self._original_indexes.get(url, -1), url)

    def are_parallel(self, site: str, first: str, second: str) -> bool:
        """Return whether two directories reuse each other's names for other pages, as translations and versions do."""
        count, share = self.count_shared_names(site, first, second)
        return first != second and count > 1 and share >= _PARALLEL_DIRECTORY_OVERLAP

    def is_not_found(self, url: str) -> bool:
        """A page that returns a server error or 403 exists, so its URL is not mistyped."""
        return (self.failing.get(url) or 404) in _NOT_FOUND_STATUSES

    @cached_property
    def _page_urls(self) -> dict[int, str]:
        return {page.url_index: page.url for page in self.pages}

    def _count_shared_names(self, site: str, first: str, second: str) -> tuple[int, float]:
        """Return the count of names in both `first` and `second`, and its fraction of the smaller directory."""
        first_names, second_names = (
            self._names_by_directory.get((site, directory), set()) for directory in (first, second)
        )
        count = len(first_names & second_names)
        return count, count / (min(len(first_names), len(second_names)) or 1)

    @cached_property
    def origins(self) -> set[str]:
        return set(map(get_origin, self.by_url))

    @cached_property
    def directories(self) -> set[str]:
        return set(map(get_directory_url, self.by_url))

    @cached_property
    def missing_directories(self) -> set[str]:
        """Top-level directories with many broken URLs, of which many have no name match: missing, not moved."""
        name_matches = defaultdict(list)
        for normalized in map(parse_normalized_url, filter(self.is_internal, self.failing)):
            name_matches[normalized.top_directory].append(normalized.name in self.by_name)
        existing_directories = {directory.partition("/")[0] for _, directory in self._names_by_directory}
        return {
            top
            for top, found in name_matches.items()
            if top not in existing_directories and found.count(False) >= max(_MIN_MISSING_URLS, len(found) / 4)
        }

    @cached_property
    def _names_by_directory(self) -> dict[tuple[str, str], set[str]]:
        """Names of internal URLs, by site and directory."""
        names = defaultdict(set)
        for normalized, entries in self.by_normalized_url.items():
            if entries[0].internal:
                names[normalized.site, normalized.directory].add(normalized.name)
        return names

    def _build_name_index(self, site: str, directory: str) -> TypoIndex:
        return TypoIndex(self._names_by_directory.get((site, directory), ()))

    def _build_directory_index(self, site: str) -> TypoIndex:
        return TypoIndex(directory for directory_site, directory in self._names_by_directory if directory_site == site)
