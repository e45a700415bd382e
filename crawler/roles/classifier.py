"""Decides the role of a fetched URL."""

import re
from array import array
from zlib import crc32

from crawler.document_loader import DocumentLoader
from crawler.frontier import Frontier
from crawler.records import Document, FetchResult, PageRole, ResourceType, Verdict
from crawler.roles.patterns import Generation, SourcePage
from crawler.roles.variants import (
    get_first_page_url,
    has_only_view_parameters,
    has_tool_parameter,
    has_tool_path,
    iter_original_urls,
)
from crawler.similarity import PageSample, repeats_text
from crawler.urls import get_path_and_query

_MACHINE_TYPES = ("xml", "json", "rss", "atom")
_SPECIAL_PAGE = re.compile("[/=]Special:")
_MEMBER_ACTIVITY_PATH = re.compile(r"/(?:u|users?|members?|profile)/[^/?]+/(?:posts|topics|replies|activity)/?(?:\?|$)")
_ERROR_PATHS = ("/404.html", "/404/")
_ERROR_HEADING = re.compile(r"^404\b|not found", re.IGNORECASE | re.MULTILINE)
_TAXONOMY_PATH = re.compile(r"/(?:categor(?:y|ies)|tags?|authors?)/[^/?]+/?$")
_MIN_FILTER_LINKS = 3
_MAX_PIXEL_BYTES = 100
_MAX_TOOL_PAGE_WORDS = 150  # Besides the template, a form has little text.


def classify_file(result: FetchResult, is_generated: bool) -> PageRole:
    """Return MACHINE for a feed, an API response or a generated pixel, and NONE for other non-HTML responses."""
    if result.kind is ResourceType.OTHER and any(name in result.content_type for name in _MACHINE_TYPES):
        return PageRole.MACHINE
    is_pixel = result.kind is ResourceType.IMAGE and (result.size or 0) <= _MAX_PIXEL_BYTES
    return PageRole.MACHINE if is_generated and is_pixel else PageRole.NONE


def classify_page(url: str, document: Document, *, is_generated: bool, trusts_noindex: bool) -> PageRole:
    """Return the role that `url` and `document` show by themselves. The caller confirms a DUPLICATE by its title."""
    is_noindex = document.noindex and trusts_noindex
    if document.role_hint is PageRole.UTILITY:
        return PageRole.UTILITY
    if "?" in url and has_tool_parameter(url) and (is_generated or is_noindex or document.has_password_input):
        return PageRole.UTILITY
    if has_tool_path(url):
        is_small_form = document.has_form_controls and document.word_count <= _MAX_TOOL_PAGE_WORDS
        if is_noindex or document.has_password_input or is_generated or is_small_form:
            return PageRole.UTILITY
    is_error_page = url.endswith(_ERROR_PATHS) and _ERROR_HEADING.search(f"{document.heading}\n{document.title}")
    if is_error_page or _MEMBER_ACTIVITY_PATH.search(url):
        return PageRole.UTILITY
    if get_first_page_url(url):
        return PageRole.PAGINATION
    if document.canonical and get_path_and_query(document.canonical) != get_path_and_query(url):
        return PageRole.DUPLICATE
    if is_noindex and (is_generated or _SPECIAL_PAGE.search(url)):
        return PageRole.UTILITY
    return PageRole.LISTING if _TAXONOMY_PATH.search(url) else document.role_hint


class RoleClassifier:
    """Adds the evidence that needs other pages of the crawl: their titles and their text."""

    def __init__(self, frontier: Frontier, loader: DocumentLoader) -> None:
        self._frontier, self._loader = frontier, loader
        self._title_hashes = array("I")  # by URL index; 0 if unknown
        self._original: PageSample | None = None
        self.trusts_noindex = True  # False on a site whose start page is noindex, such as a staging copy.

    async def classify_start_page(self, url_index: int, result: FetchResult) -> PageRole:
        """Return the role of the start URL, which is a page whatever its markup says."""
        role = await self.classify_result(url_index, result, None)
        return role if role in (PageRole.NONE, PageRole.LISTING, PageRole.MACHINE) else PageRole.CONTENT

    async def classify_result(
        self, url_index: int, result: FetchResult, generation: Generation | None, *, is_sample: bool = False
    ) -> PageRole:
        """Return the role of an internal URL. `generation` is None if an author links to it.

        With `is_sample`, the role decides a whole pattern, which is worth one more request for a comparison.
        """
        if result.verdict is not Verdict.OK:
            return PageRole.NONE
        if result.kind is not ResourceType.PAGE:
            return classify_file(result, generation is not None or ".php?" in self._frontier.urls[url_index])
        if (document := result.document) is None:
            return PageRole.CONTENT
        url = self._frontier.urls[url_index]
        is_generated = generation in (Generation.TEMPLATE, Generation.SECONDARY)
        role = classify_page(url, document, is_generated=is_generated, trusts_noindex=self.trusts_noindex)
        self._record_title(url_index, document.title)
        if role is PageRole.DUPLICATE:
            if document.noindex or self._has_title(document.canonical, document.title):
                return role
            role = document.role_hint  # Some sites name the start page as the canonical URL of every page.
        if generation is None or role is PageRole.UTILITY:
            return role
        if generation is Generation.COMBINATION and (role is PageRole.LISTING or self._has_filters(url, document)):
            return PageRole.UTILITY
        original_url = next((original for original in iter_original_urls(url) if original in self._frontier), None)
        if original_url is None:
            return role
        if role.is_page and self._is_view(url, document, original_url):
            return PageRole.DUPLICATE
        # `?page=1` is the first page on most sites, and the second where pages are counted from 0.
        return PageRole.DUPLICATE if is_sample and await self._is_copy(url, document, original_url) else role

    def _record_title(self, url_index: int, title: str) -> None:
        if (missing_count := url_index + 1 - len(self._title_hashes)) > 0:
            self._title_hashes.frombytes(bytes(4 * missing_count))
        self._title_hashes[url_index] = _hash_title(title)

    def _has_title(self, url: str, title: str) -> bool:
        """Return False only if `url` is known to have another title than `title`."""
        url_index = self._frontier.find_index(url)
        known_hash = 0 if url_index is None or url_index >= len(self._title_hashes) else self._title_hashes[url_index]
        return known_hash in (0, _hash_title(title))

    def _has_filters(self, url: str, document: Document) -> bool:
        return sum(map(SourcePage(url, self._frontier).is_combination, document.links)) >= _MIN_FILTER_LINKS

    def _is_view(self, url: str, document: Document, original_url: str) -> bool:
        """Return whether `url` sorts or filters `original_url`, or shows one of its later pages."""
        if has_only_view_parameters(url, original_url):
            return True
        pager_links = [link for link in document.links if "?" in link and get_first_page_url(link) == original_url]
        return len(pager_links) > 1 and self._has_title(original_url, document.title)

    async def _is_copy(self, url: str, document: Document, original_url: str) -> bool:
        if not self._has_title(original_url, document.title):
            return False
        # Equal titles prove nothing on a site with one title for all pages, and page texts are not kept in memory.
        if self._original is None or self._original.url != original_url:
            if (fetched := await self._loader.probe_url(original_url)) is None:
                return False
            self._original = PageSample(original_url, fetched[1])
        original = self._original
        if document.heading != original.document.heading:
            return False
        if self._frontier.filter_unseen([link for link in document.links if "?" not in link]):
            return False
        is_listing = document.role_hint is original.document.role_hint is PageRole.LISTING
        if is_listing and not get_first_page_url(url):
            return True
        return repeats_text(PageSample(url, document), original)


def _hash_title(title: str) -> int:
    return crc32(title.encode()) or 1
