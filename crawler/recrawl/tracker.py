"""Follows a change to the URLs that show it, and that therefore change without a new date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from crawler.records import Document, LinkFlags, PageRole, ResourceType
from crawler.recrawl.base import BaseCrawl, BaseUrl
from crawler.recrawl.sampling import Comparison, SampleFetcher

_LIST_ROLES = (PageRole.LISTING, PageRole.PAGINATION)
_VIEW_ROLES = (PageRole.DUPLICATE, PageRole.UTILITY, PageRole.MACHINE)
_TOP_ENTRY_COUNT = 2  # The first may be pinned.


class ChangeTracker:
    """Collects in `requested` the URLs that may not be carried over.

    A list is a listing with its later pages. To inspect a URL is to request it now, and to follow its differences.
    At most `max_inspected` URLs are inspected, as their responses stay in memory until the crawl reaches them.
    """

    def __init__(
        self, base: BaseCrawl, samples: SampleFetcher, rows: dict[str, BaseUrl], start: Document, max_inspected: int
    ) -> None:
        self.requested: set[str] = set()
        self._base, self._samples, self._rows, self._max_inspected = base, samples, rows, max_inspected
        links = zip(start.links, start.link_flags, strict=True)
        self._template_links = {link for link, flags in links if not flags & LinkFlags.CONTENT}
        self._lists: defaultdict[str, list[str]] = defaultdict(list)  # by first page
        for row in rows.values():
            if row.role in _LIST_ROLES:
                self._lists[self._get_first_page(row.url)].append(row.url)
        self._pending: set[str] = set()
        self._inspected: set[str] = set()
        self._changed_pages: set[str] = set()
        self._changed_list_pages: set[str] = set()
        self._list_sources: dict[str, set[str]] = {}  # by edited page, while none of them is known to have changed
        self._has_queued_last_pages = False

    async def follow_changes(self, urls: set[str], gone: set[str], *, has_new_entries: bool) -> None:
        """Inspect `urls`, which the site declares to be new or changed. Those in `gone` have left its sitemap."""
        self._changed_pages |= urls
        self._request_urls(url for sources in (await self._base.list_sources(gone)).values() for url in sources)
        if has_new_entries:
            self._queue_last_pages()
        await self._follow_comparisons(await self._inspect_urls(urls), is_declared=True)
        await self._inspect_pending_urls()

    async def check_undated_pages(self, urls: set[str]) -> None:
        """Inspect the content pages in `urls`, and their lists, which may have gained other pages without a date."""
        for sources in (await self._base.list_sources(urls - self._template_links)).values():
            self._pending.update(*(self._get_last_pages(url) for url in sources if self._is_list_page(url)))
        self._pending |= urls
        await self._inspect_pending_urls()

    async def check_listings(self, urls: set[str]) -> None:
        """Inspect the listings in `urls`. A change that no changed page explains may be on any list."""
        comparisons = await self._inspect_urls(urls)
        if any(item.is_changed and self._changed_pages.isdisjoint(item.links) for item in comparisons):
            self._pending.update(self._lists)
            self.requested.update(*self._lists.values())
        await self._follow_comparisons(comparisons)
        await self._inspect_pending_urls()

    async def _inspect_pending_urls(self) -> None:
        while self._pending:
            urls, self._pending = self._pending, set()
            await self._follow_comparisons(await self._inspect_urls(urls))

    async def _inspect_urls(self, urls: set[str]) -> list[Comparison]:
        urls = urls - self._inspected
        self.requested |= urls
        if len(self._inspected) + len(urls) > self._max_inspected:
            self.requested.update(*self._lists.values())
            return []
        self._inspected |= urls
        return await self._samples.compare_urls(sorted(urls))

    async def _follow_comparisons(self, comparisons: list[Comparison], *, is_declared: bool = False) -> None:
        edits, displaced = [], set[str]()
        for item in comparisons:
            if self._is_list_page(item.url):
                self._follow_list_page(item)
                displaced.update(self._list_displaced_entries(item))
            elif item.is_new or item.is_changed or (is_declared and not item.was_missing):
                self._follow_page(item)
                edits.append(item)
        renamed = {item.url for item in comparisons if item.has_other_title or item.has_other_status}
        sources = await self._base.list_sources(renamed | displaced | {item.url for item in edits if not item.is_new})
        for url in renamed:
            self._request_urls(sources.get(url, ()))
        for url in displaced:
            self.requested.update(source for source in sources.get(url, ()) if not self._is_list_page(source))
        await self._follow_edits([item for item in edits if item.url not in renamed], sources)
        # A list page that has changed shows more of an edited page than its text.
        for url, list_pages in list(self._list_sources.items()):
            if not self._changed_list_pages.isdisjoint(list_pages):
                self._pending |= self._list_sources.pop(url)

    def _follow_list_page(self, item: Comparison) -> None:
        if item.is_changed or item.has_other_text:
            self._changed_list_pages.add(item.url)
            self._request_views(item)
        if item.has_other_status or item.has_other_title or any(map(self._is_entry, item.changed_links)):
            self.requested.update(self._lists[self._get_first_page(item.url)])
            self._pending.add(self._get_first_page(item.url))
            self._queue_last_pages()

    def _follow_page(self, item: Comparison) -> None:
        """The neighbours of a post link to it as the previous or the next one, and its categories list it."""
        self._changed_pages.add(item.url)
        self._request_views(item)
        linked = [url for url in item.changed_links - self._template_links if url in self._rows]
        self._request_urls(url for url in linked if self._rows[url].role.is_page)
        is_invisible = not item.is_changed and not item.has_other_text
        if item.is_new or is_invisible or any(map(self._is_list_page, linked)):
            self._queue_last_pages()

    async def _follow_edits(self, edits: list[Comparison], sources: dict[str, list[str]]) -> None:
        """Queue the list pages that show an edited passage, and for each of `edits` at least one list page."""
        passages: defaultdict[str, set[int]] = defaultdict(set)
        for item in edits:
            urls = sources.get(item.url, [])
            list_pages = set(filter(self._is_list_page, urls))
            if item.url not in self._template_links:
                self.requested.update(url for url in urls if self._rows[url].role in _VIEW_ROLES)
            if not item.edited_passages:
                self._pending |= list_pages
            elif list_pages:
                self._list_sources[item.url] = list_pages
                self._pending.add(max(list_pages))
                for url in list_pages:
                    passages[url] |= item.edited_passages
        for url in passages.keys() - self._pending - self._inspected:
            if await self._samples.has_stored_passage(url, passages[url]):
                self._pending.add(url)

    def _request_urls(self, urls: Iterable[str]) -> None:
        for url in urls:
            (self._pending if self._is_list_page(url) else self.requested).add(url)

    def _request_views(self, item: Comparison) -> None:
        """Request the page's own feed, history, short link and the like."""
        for url in self._iter_own_links(item):
            if self._rows[url].role in _VIEW_ROLES:
                self.requested.add(url)

    def _list_displaced_entries(self, item: Comparison) -> list[str]:
        """Return the former top entries of a listing that has a new one. A "Latest posts" block links to them too."""
        if self._rows[item.url].role is not PageRole.LISTING or item.changed_links <= self._rows.keys():
            return []
        entries = (url for url in self._iter_own_links(item) if self._rows[url].role is PageRole.CONTENT)
        return list(islice(entries, _TOP_ENTRY_COUNT))

    def _iter_own_links(self, item: Comparison) -> Iterator[str]:
        return (url for url in item.links if url in self._rows and url not in self._template_links)

    def _queue_last_pages(self) -> None:
        """A page can join a list that it does not link to, such as that of its author or of a parent category."""
        if not self._has_queued_last_pages:
            self._has_queued_last_pages = True
            self._pending.update(*map(self._get_last_pages, self._lists))

    def _get_last_pages(self, url: str) -> list[str]:
        """Return the pages of the list of `url` of which one changes if an entry is added anywhere in it.

        In a numbered list that is the last page. A list that continues from an entry's name does not shift.
        """
        first_page = self._get_first_page(url)
        later_pages = [page for page in self._lists.get(first_page, ()) if page != first_page]
        if not all(page.rstrip("/").removesuffix(".html")[-1].isdecimal() for page in later_pages):
            return [first_page, *later_pages]
        return [max(later_pages, key=lambda page: (len(page), page), default=first_page)]

    def _get_first_page(self, url: str) -> str:
        row = self._rows[url]
        return row.original if row.original and row.role is PageRole.PAGINATION else url

    def _is_list_page(self, url: str) -> bool:
        return url in self._rows and self._rows[url].role in _LIST_ROLES

    def _is_entry(self, url: str) -> bool:
        """Return whether a link to `url` may be an entry of a list or a link to its next page."""
        return url not in self._rows or self._rows[url].kind is ResourceType.PAGE
