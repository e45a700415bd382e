"""Selects the earlier crawl that a recrawl reuses, and reads it for the engine."""

import asyncio
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import TypeVar

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from crawler.records import PageRole, ResourceType, Verdict
from crawler.recrawl.base import MAX_EXTERNAL_SECONDS, BaseUrl, CachedUrl
from sentinel.crawls.history import get_previous_crawls
from sentinel.crawls.models import Crawl, Outlinks, SitemapEntry, State, Url, make_url_id
from sentinel.crawls.models.urls import get_crawl_id
from sentinel.crawls.responses.reader import iter_responses
from sentinel.crawls.store import bulk

_Result = TypeVar("_Result")

# The options that can change what a server sends. Pages are parsed again, so the others may differ.
_REQUEST_OPTIONS = ("user_agent", "language", "render", "login_url")
# An incremental crawl also judges its base's URLs, roles and sitemap entries as a whole.
_SCOPE_OPTIONS = ("depth", "scope", "include", "exclude", "exhaustive", "ignore_robots", "allow_action")
_REUSABLE_VERDICTS = (Verdict.OK, Verdict.REDIRECT)
_MAX_CANDIDATES = _MAX_EXTERNAL_CRAWLS = 20


def find_base_crawl(crawl: Crawl) -> Crawl | None:
    """Return the owner's latest crawl of the site that stored the responses to the same requests."""
    if crawl.is_directory_crawl or not crawl.options.get("store_responses"):
        return None
    candidates = get_previous_crawls(crawl).filter(options__store_responses=True, login_digest=crawl.login_digest)
    names = _REQUEST_OPTIONS + _SCOPE_OPTIONS * bool(crawl.options.get("incremental"))
    matching = [
        candidate
        for candidate in candidates[:_MAX_CANDIDATES]
        if candidate.root is not None
        and candidate.signed_in == crawl.signed_in
        and all(candidate.options.get(name) == crawl.options.get(name) for name in names)
        and (candidate.input_url == crawl.input_url or candidate.url == crawl.url or names == _REQUEST_OPTIONS)
    ]
    # A quick look at a few pages must not displace the last whole crawl.
    largest_count = max((candidate.progress.get("fetched", 0) for candidate in matching), default=0)
    return next((item for item in matching if 2 * item.progress.get("fetched", 0) >= largest_count), None)


@contextmanager
def open_base_crawl(crawl: Crawl) -> Iterator["StoredBaseCrawl | None"]:
    if (base := find_base_crawl(crawl)) is None:
        yield None
        return
    with ThreadPoolExecutor(1) as executor:
        try:
            yield StoredBaseCrawl(crawl, base, executor)
        finally:
            executor.submit(lambda: connection.close())


class StoredBaseCrawl:
    """Implements crawler.recrawl.base.BaseCrawl. Queries run in `executor`, off the event loop."""

    def __init__(self, crawl: Crawl, base: Crawl, executor: ThreadPoolExecutor) -> None:
        self.crawl_id = base.pk
        self.distrusts_validators = bool((base.resume_state.get("recrawl") or {}).get("distrusts_validators"))
        self._crawl, self._base, self._executor = crawl, base, executor
        self._crawls = {base.pk: base}
        self._waiting: dict[str, asyncio.Future[CachedUrl | None]] = {}
        self._loader: asyncio.Task[None] | None = None

    async def list_urls(self) -> list[BaseUrl]:
        return await self._run_query(self._query_urls)

    async def list_sources(self, urls: Collection[str]) -> dict[str, list[str]]:
        return await self._run_query(lambda: self._query_sources(urls)) if urls else {}

    async def load_url(self, url: str) -> CachedUrl | None:
        """URLs that are asked for during one query are loaded together by the next."""
        future = self._waiting.setdefault(url, asyncio.get_running_loop().create_future())
        if self._loader is None or self._loader.done():
            self._loader = asyncio.create_task(self._load_waiting_urls())
        return await asyncio.shield(future)

    async def _load_waiting_urls(self) -> None:
        while self._waiting:
            futures, self._waiting = self._waiting, {}
            try:
                cached = await self._run_query(partial(self._query_cached_urls, list(futures)))
            except Exception as error:
                for future in futures.values():
                    future.set_exception(error)
            else:
                for url, future in futures.items():
                    future.set_result(cached.get(url))

    async def _run_query(self, query: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._executor, query)

    @cached_property
    def _url_ids(self) -> dict[int, int]:
        """The id of each reusable URL, by its hash, which takes a fraction of the memory of the text."""
        url_ids: dict[int, int] = {}
        for crawl in reversed(self._list_external_crawls()):
            self._crawls[crawl.pk] = crawl
            url_ids |= _load_url_ids(crawl, internal=False)
        return url_ids | _load_url_ids(self._base, internal=True)

    def _list_external_crawls(self) -> list[Crawl]:
        """Return the recent crawls whose external checks an incremental crawl reuses, newest first."""
        if not self._crawl.options.get("incremental") or not self._crawl.options.get("external"):
            return []
        crawls = Crawl.objects.filter(
            Q(pk=self._base.pk) | Q(signed_in=False),
            owner=self._crawl.owner_id,
            state__in=(State.FINISHED, State.STOPPED),
            started_at__gt=timezone.now() - timedelta(seconds=MAX_EXTERNAL_SECONDS),
            options__store_responses=True,
            options__external=True,
            options__user_agent=self._crawl.options["user_agent"],
            options__language=self._crawl.options["language"],
        )
        return list(crawls[:_MAX_EXTERNAL_CRAWLS])

    def _query_cached_urls(self, urls: list[str]) -> dict[str, CachedUrl]:
        url_ids = [url_id for url in urls if (url_id := self._url_ids.get(hash(url))) is not None]
        if not url_ids:
            return {}
        columns = ("pk", "internal", "kind", "title", "size", "response_time_ms", "checked_at")
        rows = {row[0]: row[1:] for row in Url.objects.filter(pk__in=url_ids).values_list(*columns)}
        external_ids = [url_id for url_id, row in rows.items() if not row[0]]
        anchors = dict(Outlinks.objects.filter(pk__in=external_ids).values_list("pk", "anchor_keys"))
        cached = {}
        for crawl in map(self._crawls.__getitem__, {get_crawl_id(url_id) for url_id in rows}):
            own_ids = [url_id for url_id in rows if get_crawl_id(url_id) == crawl.pk]
            for url_id, response in iter_responses(crawl, Url.objects.filter(pk__in=own_ids)):
                _, kind, title, size, response_time_ms, checked_at = rows[url_id]
                cached[response.url] = CachedUrl(
                    response,
                    ResourceType(kind),
                    title,
                    size,
                    response_time_ms,
                    _get_check_time(crawl, checked_at),
                    bytes(anchors[url_id]) if url_id in anchors else None,
                )
        return cached

    def _query_urls(self) -> list[BaseUrl]:
        lastmods = dict(SitemapEntry.objects.of(self._base).values_list("pk", "lastmod"))
        rows = Url.objects.of(self._base).filter(internal=True)
        columns = ("pk", "url", "verdict", "kind", "role", "content_type", "checked_at", "original__url")
        return [
            BaseUrl(
                url,
                verdict in _REUSABLE_VERDICTS,
                ResourceType(kind),
                PageRole(role),
                "rss" in content_type or "atom" in content_type,
                _get_check_time(self._base, checked_at),
                lastmods.get(url_id),
                original,
            )
            for url_id, url, verdict, kind, role, content_type, checked_at, original in rows.values_list(
                *columns
            ).iterator()
        ]

    def _query_sources(self, urls: Collection[str]) -> dict[str, list[str]]:
        base_id, target_urls = make_url_id(self._base.pk, 0), set(urls)
        targets = {
            index: url
            for rows in bulk.scan_rows(Url, self._base, ("url",))
            for index, url in rows
            if url in target_urls
        }
        target_indexes, sources = set(targets), defaultdict(list)
        for rows in bulk.scan_rows(Outlinks, self._base, ("targets",), 2000):
            linked = {
                base_id + source: indexes
                for source, packed in rows
                if (indexes := target_indexes.intersection(array("I", bytes(packed))))
            }
            for source_id, url in Url.objects.filter(pk__in=linked, internal=True).values_list("pk", "url"):
                for index in linked[source_id]:
                    sources[targets[index]].append(url)
        return sources


def _load_url_ids(crawl: Crawl, *, internal: bool) -> dict[int, int]:
    base_id = make_url_id(crawl.pk, 0)
    return {
        hash(url): base_id + url_index
        for rows in bulk.scan_rows(Url, crawl, ("url", "verdict", "internal"))
        for url_index, url, verdict, is_internal in rows
        if verdict in _REUSABLE_VERDICTS and is_internal == internal
    }


def _get_check_time(crawl: Crawl, checked_at: datetime | None) -> float:
    return (checked_at or crawl.started_at or crawl.created_at).timestamp()
