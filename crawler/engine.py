"""Runs a crawl: connects the frontier, scheduler, URL checker and checkpoints."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler import limits
from crawler.actions.policy import make_action_error
from crawler.anchor_targets import AnchorTargets
from crawler.auth.session import LoginSession, authenticate
from crawler.browser.installation import BrowserInstallation
from crawler.checkpoints import Checkpointer, SaveBatch
from crawler.classification import classify_error
from crawler.coverage import GapCause
from crawler.document_loader import DocumentLoader
from crawler.exceptions import FetchErrorCode
from crawler.frontier import Frontier
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.fetcher import EXTERNAL_SKIP_REASON, Fetcher
from crawler.http.network_policy import NetworkPolicy
from crawler.http.rate_limits import MAX_SLEEP_SECONDS, SlotReserver, get_rate_limit_key
from crawler.login_pages import is_login_page
from crawler.options import CrawlOptions
from crawler.parsing.pool import ParserPool
from crawler.parsing.protocol import ParseOptions
from crawler.records import (
    ACTION_SKIP_REASONS,
    Batch,
    CrawlControl,
    Document,
    FetchResult,
    LinkFlags,
    RecrawlState,
    ResourceType,
    ResumeState,
    SkipReason,
    Verdict,
)
from crawler.redirects import RedirectTracker
from crawler.resume import PreviousCrawl, SavedFrontier, restore_frontier, restore_trap_state
from crawler.robots import get_product_token
from crawler.roles.classifier import RoleClassifier
from crawler.roles.sampler import Sampler
from crawler.scheduler import Scheduler
from crawler.scope import Scope
from crawler.site_probes import observe_site
from crawler.sitemaps import SitemapEntries, read_sitemaps
from crawler.start_page import find_start_page_or_sitemap, verify_start_page
from crawler.traps import TrapDetector
from crawler.url_alias import NO_ALIAS, UrlAlias
from crawler.url_checker import UrlChecker
from crawler.url_list import UrlList, remove_links

if TYPE_CHECKING:
    from crawler.recrawl.base import BaseCrawl

_NO_BASE_REASON = "No earlier crawl of the site has the same options and stored responses."
_EXTERNAL_SKIPPED = FetchResult(Verdict.SKIPPED, EXTERNAL_SKIP_REASON, SkipReason.SCOPE)
_INTERNAL_SKIPPED = FetchResult(Verdict.SKIPPED, "Only external URLs were requested.", SkipReason.SCOPE)
_TOO_MANY_REDIRECTS = FetchResult(Verdict.BROKEN, f"The redirect chain is longer than {limits.REDIRECTS} hops.")


@dataclass
class CrawlConfig:
    """The input of `crawl_site`. Without `seeds`, the site is crawled from its start page and its sitemaps."""

    site_url: str  # defines the scope
    options: CrawlOptions
    network_policy: NetworkPolicy
    control: CrawlControl = field(default_factory=CrawlControl)
    reserve_slot: SlotReserver | None = None
    resume_state: ResumeState = field(default_factory=ResumeState)
    saved_frontier: SavedFrontier = field(default_factory=SavedFrontier)
    browser: BrowserInstallation | None = None
    # Candidates for the root, most likely first. With `seeds` it is optional, and is only verified: it provides the
    # login and the reference for soft 404s.
    start_urls: list[str] = field(default_factory=list)
    # Batches of URLs. A batch is read after all earlier results have been saved, so it may depend on them.
    seeds: Iterable[list[str]] | None = None
    follow_links: bool = True  # Redirects are always followed.
    previous: PreviousCrawl | None = None  # Its URLs are requested only as seeds or as redirect targets.
    external_only: bool = False
    action_urls: list[str] = field(default_factory=list)  # known from other crawls, and never requested
    url_alias: UrlAlias = NO_ALIAS
    # Pages that are requested although nothing links to them, each with all of its spellings.
    known_pages: Iterable[list[str]] = ()
    url_list: UrlList | None = None  # checked instead of the site; set `follow_links` to False
    store_key: bytes = b""  # for crawler.stored_response.pack_body
    base_crawl: "BaseCrawl | None" = None  # Its responses are reused where they are current.


async def crawl_site(config: CrawlConfig, save: SaveBatch) -> bool:
    """Run the crawl in `config`, passing each batch to `save`. Return False if it was halted.

    Raise CrawlStartError or NetworkUnavailableError if the site cannot be crawled.
    """
    options = config.options
    scope = Scope(config.site_url, options, config.url_list.site_keys if config.url_list else frozenset())
    parse_options = ParseOptions(
        options.keyword,
        get_product_token(options.user_agent),
        not options.ignore_robots,
        options.signed_in,
        config.url_alias,
        config.store_key,
    )
    async with AsyncExitStack() as stack:
        parser_pool = await stack.enter_async_context(ParserPool(parse_options))
        fetch_policy = FetchPolicy.from_scope(options, config.network_policy, scope)
        fetcher = await stack.enter_async_context(Fetcher(fetch_policy, config.reserve_slot))
        render = None
        if options.render and config.browser:
            from crawler.browser.rendering import Renderer  # Playwright is slow to import.

            render = await stack.enter_async_context(Renderer(fetcher, config.browser))
        loader = DocumentLoader(fetcher, parser_pool, render)
        checker = UrlChecker(
            fetcher,
            loader,
            scope.should_parse if config.follow_links else lambda url: bool(config.url_list) or url == scope.root,
        )
        stack.callback(checker.soft_404s.close)
        return await _CrawlEngine(config, scope, fetcher, loader, checker, save).run()


class _CrawlEngine:
    def __init__(
        self,
        config: CrawlConfig,
        scope: Scope,
        fetcher: Fetcher,
        loader: DocumentLoader,
        checker: UrlChecker,
        save: SaveBatch,
    ) -> None:
        self._config, self._options, self._resume_state = config, config.options, config.resume_state
        self._scope, self._fetcher, self._loader, self._checker = scope, fetcher, loader, checker
        self._frontier = Frontier(self._options.depth, scope.is_internal)
        self._redirects = RedirectTracker(self._frontier)
        self._traps = TrapDetector(loader)
        self._anchor_targets = AnchorTargets(self._frontier, checker.anchor_urls, is_enabled=self._options.external)
        self._roles = RoleClassifier(self._frontier, loader)
        self._sampler = Sampler(
            self._frontier,
            exhaustive=self._options.exhaustive or not config.follow_links,
            opened_patterns=self._resume_state.opened_patterns,
        )
        self._scheduler = Scheduler(self._visit_url, self._wait_for_site_slot, depth_first=self._options.order == "dfs")
        self._checkpointer = Checkpointer(self._pop_batch, save, self._apply_control, self._frontier.count_changed_rows)
        self._session = LoginSession(fetcher, checker, scope)
        self._in_flight = 0
        self._status_message = ""
        self._sitemap_entries: SitemapEntries | None = None  # if a recrawl has read them in advance
        self._new_lastmods: list[tuple[int, str]] = []
        fetcher.coverage_gaps.update(self._resume_state.gaps)
        # A depth-first crawl often finds shorter paths. They need immediate propagation only with a depth limit.
        self._propagates_depths_eagerly = self._options.order == "bfs" or self._options.depth is not None
        self._apply_control(config.control)

    async def run(self) -> bool:
        self._fetcher.actions.restore_marks(self._config.action_urls)
        if self._config.previous:
            # No redirect is restored, because each chain that is reached is requested again.
            restore_frontier(self._config.previous.saved_frontier, self._frontier, RedirectTracker(self._frontier))
            self._sampler.restore_urls(self._config.previous.saved_frontier.urls)
            self._checker.missing_pages.restore_urls(self._config.previous.saved_frontier.urls)
        elif self._resume_state.root is not None:
            restore_frontier(self._config.saved_frontier, self._frontier, self._redirects)
            self._sampler.restore_urls(self._config.saved_frontier.urls)
            self._scope.set_root(self._frontier.urls[self._resume_state.root])
            self._fetcher.actions.allow_url(self._scope.root)
            self._fetcher.actions.restore_marks(
                record.url for record in self._config.saved_frontier.urls if record.result.cause in ACTION_SKIP_REASONS
            )
        saved = self._config.previous.saved_frontier if self._config.previous else self._config.saved_frontier
        self._anchor_targets.restore_targets(saved.anchor_targets)
        if self._config.url_list:
            return await self._checkpointer.run_with_checkpoints(
                self._crawl_list(self._config.url_list), before_last=self._frontier.update_depths
            )
        seeds = self._config.seeds
        return await self._checkpointer.run_with_checkpoints(
            self._crawl_from_root() if seeds is None else self._crawl_from_seeds(seeds),
            before_last=self._frontier.update_depths,
        )

    async def _crawl_list(self, url_list: UrlList) -> None:
        await authenticate(self._fetcher, url_list.urls[0], url_list.urls[0])
        if self._resume_state.root is None:
            for url in url_list.urls:
                self._frontier.add_seed(url)
            self._resume_state.root = 0
        async with self._scheduler:
            self._dispatch_urls()
            await self._scheduler.wait_for_all()

    async def _crawl_from_seeds(self, seeds: Iterable[list[str]]) -> None:
        self._fetcher.actions.allow_url(self._scope.root)
        if self._config.start_urls:
            root = self._config.start_urls[0]
            # An update of a previous crawl records a moved start page like any other change.
            result = await verify_start_page(
                root, self._fetcher, self._loader, self._checker, allow_redirect=self._config.previous is not None
            )
            await self._set_home_page(root, result.document or Document())
            self._session.observe_page(root, result)
        async with self._scheduler:
            for urls in seeds:
                for url in urls:
                    self._frontier.add_seed(url)
                    self._sampler.admit_url(url)
                self._dispatch_urls()
                await self._request_samples()
                await self._scheduler.wait_for_all()
                await self._checkpointer.save_checkpoint()

    async def _crawl_from_root(self) -> None:
        start_document = await (self._start_crawl() if self._resume_state.root is None else self._resume_crawl())
        await self._prepare_recrawl(start_document)
        self._frontier.update_depths()
        async with self._scheduler, observe_site(self._fetcher, self._scope.root):
            self._dispatch_urls()
            if not self._resume_state.sitemaps_read:
                await self._scheduler.wait_for_internal()
                await self._read_sitemaps()
                self._dispatch_urls()
            await self._request_samples()
            await self._scheduler.wait_for_all()

    async def _request_samples(self) -> None:
        await self._scheduler.wait_for_internal()
        while self._sampler.release_samples():
            self._dispatch_urls()
            await self._scheduler.wait_for_internal()

    async def _set_home_page(self, url: str, document: Document) -> None:
        self._roles.trusts_noindex = not document.noindex
        await self._checker.soft_404s.set_home_page(url, document)

    async def _start_crawl(self) -> Document:
        hops, self._resume_state.start_sitemap = await find_start_page_or_sitemap(
            self._config.start_urls, self._scope, self._fetcher, self._checker
        )
        self._fetcher.outage_detector.watch_site(self._scope.root)
        self._resume_state.platform = self._checker.platform or ""
        if is_login_page(self._scope.root, hops[-1][1].document or Document()):
            self._fetcher.coverage_gaps.add(GapCause.LOGIN_REQUIRED)
        await self._set_home_page(self._scope.root, hops[-1][1].document or Document())
        self._session.observe_page(*hops[-1])
        self._frontier.add_start_url(hops[0][0])
        for url, result in hops:
            self._frontier.pop_ready_indexes()
            self._resume_state.root = self._frontier.urls.index(url)
            self._frontier.progress.fetched += 1
            result.role = await self._roles.classify_start_page(self._resume_state.root, result)
            self._record_result(self._resume_state.root, result)
        return hops[-1][1].document or Document()

    async def _resume_crawl(self) -> Document:
        root = self._scope.root
        self._fetcher.outage_detector.watch_site(root)
        await authenticate(self._fetcher, self._frontier.urls[0], root)
        home = await self._loader.probe_url(root)
        await self._set_home_page(root, document := home[1] if home else Document())
        await restore_trap_state(self._config.saved_frontier, self._frontier.urls, self._traps)
        return document

    async def _prepare_recrawl(self, start_document: Document) -> None:
        if (base := self._config.base_crawl) is None:
            if self._options.incremental:
                self._resume_state.recrawl = RecrawlState(full_reason=_NO_BASE_REASON)
            return
        from crawler.recrawl.cache import ResponseCache  # A first crawl does not need the package.
        from crawler.recrawl.preparation import prepare_cache

        async def read_entries() -> SitemapEntries:
            entries = self._sitemap_entries = SitemapEntries()
            entries.problems = await self._download_sitemaps(entries.lastmods.__setitem__)
            return entries

        def report_status(message: str) -> None:
            self._status_message = message

        state = self._resume_state.recrawl = self._resume_state.recrawl or RecrawlState()
        state.base_id = base.crawl_id
        state.distrusts_validators |= base.distrusts_validators
        cache = ResponseCache(base, state, reuses_external=self._options.incremental)
        await prepare_cache(
            cache, self._fetcher, self._loader, self._checker, self._scope, start_document, read_entries, report_status
        )

    async def _download_sitemaps(self, add_page: Callable[[str, str], None]) -> list[str]:
        return await read_sitemaps(
            self._fetcher, self._scope.root, add_page, self._resume_state.start_sitemap, self._config.url_alias
        )

    async def _read_sitemaps(self) -> None:
        # In a bounded crawl, a page that was not reached may still have inlinks.
        is_bounded = self._frontier.has_urls_beyond_max_depth() or bool(self._options.include)
        is_at_limit = self._frontier.progress.fetched >= self._max_urls

        def add_page(url: str, lastmod: str) -> None:
            if url in self._frontier:
                self._new_lastmods.append((self._frontier.add_from_sitemap(url), lastmod))
                self._sampler.mark_authored(url)
            elif not is_bounded and self._scope.is_internal(url) and self._scope.should_parse(url):
                if not is_at_limit:
                    self._new_lastmods.append((self._frontier.add_from_sitemap(url), lastmod))
                elif not self._fetcher.get_cached_error(url):
                    self._fetcher.coverage_gaps.add(GapCause.MAX_URLS)

        if (error := self._fetcher.get_cached_error(self._scope.root)) and error.code is FetchErrorCode.NETWORK_POLICY:
            self._fetcher.coverage_gaps.add(GapCause.HOST_BLOCKED)
        if entries := self._sitemap_entries:
            for url, lastmod in entries.lastmods.items():
                add_page(url, lastmod)
        self._resume_state.sitemap_problems = entries.problems if entries else await self._download_sitemaps(add_page)
        for spellings in () if is_bounded else self._config.known_pages:
            if not any(url in self._frontier for url in spellings) and self._scope.should_parse(spellings[0]):
                self._frontier.add_seed(spellings[0])
        self._resume_state.sitemaps_read = True

    def _dispatch_urls(self) -> None:
        frontier, internal_indexes = self._frontier, []
        for url_index in frontier.pop_ready_indexes():
            if (
                self._config.url_list
                and frontier.internal[url_index]
                and not self._scope.is_start_host(frontier.urls[url_index])
            ):
                # A queue per host, so that a slow one does not delay the others.
                self._scheduler.enqueue_external(get_rate_limit_key(frontier.urls[url_index]), url_index)
            elif frontier.internal[url_index]:
                if not self._sampler.should_defer(url_index):
                    internal_indexes.append(url_index)
                elif result := self._get_disallowed_result(url_index, frontier.urls[url_index]):
                    frontier.finish_url(url_index, result)
                else:
                    self._sampler.defer_url(url_index)
            elif self._options.external:
                self._scheduler.enqueue_external(get_rate_limit_key(frontier.urls[url_index]), url_index)
            else:
                frontier.finish_url(url_index, _EXTERNAL_SKIPPED)
        self._scheduler.enqueue_internal(internal_indexes)

    async def _wait_for_site_slot(self) -> None:
        limiter = self._fetcher.get_rate_limiter(self._scope.root)
        while (delay := limiter.get_next_slot_delay()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(min(delay, MAX_SLEEP_SECONDS))

    async def _visit_url(self, url_index: int) -> None:
        await self._checkpointer.wait_for_writer()
        frontier = self._frontier
        if not frontier.claim_url(url_index):
            return
        url = frontier.urls[url_index]
        was_anchor_target = url in self._checker.anchor_urls
        if result := self._get_skip_outcome(url_index, url):
            if result.cause in (SkipReason.TRAP, SkipReason.MAX_URLS):
                result = self._get_disallowed_result(url_index, url) or result
        else:
            self._in_flight += 1
            result = await self._session.check_url(url, frontier.resource_types[url_index])
            if not self._config.follow_links:
                result.document = remove_links(result.document) if self._config.url_list and result.document else None
            if result.document and result.kind is ResourceType.PAGE and frontier.internal[url_index]:
                await self._traps.record_page(url, result.document, frontier.filter_unseen(result.document.links))
            if frontier.internal[url_index]:
                generation, is_sample = self._sampler.get_generation(url), self._sampler.is_sample(url)
                result.role = await self._roles.classify_result(url_index, result, generation, is_sample=is_sample)
            self._in_flight -= 1
            frontier.progress.fetched += (
                result.was_requested
                and not self._is_previous_url(url_index)
                and not self._anchor_targets.is_repeated(url_index)
            )
        if self._config.previous and not self._config.previous.accept_result(url_index, result):
            frontier.revert_url(url_index)
            return
        self._record_result(url_index, result)
        self._anchor_targets.record_result(url_index, result, was_known=was_anchor_target)
        self._dispatch_urls()
        if self._options.order == "dfs" and self._scheduler.max_site_workers == 1:
            self._scheduler.move_to_front(frontier.get_queued_targets(url_index))

    def _is_previous_url(self, url_index: int) -> bool:
        return self._config.previous is not None and url_index < len(self._config.previous.saved_frontier.urls)

    def _get_skip_outcome(self, url_index: int, url: str) -> FetchResult | None:
        if len(url) > limits.URL_LENGTH:
            return _make_skipped_result(f"The URL is longer than {limits.URL_LENGTH:,} characters.", SkipReason.LIMIT)
        if self._redirects.is_over_hop_limit(url_index):
            return _TOO_MANY_REDIRECTS
        if self._config.external_only and self._frontier.internal[url_index]:
            return _INTERNAL_SKIPPED
        if not self._config.follow_links or self._is_previous_url(url_index):
            return None  # The remaining limits bound the discovery of URLs.
        if self._frontier.internal[url_index] and (reason := self._traps.get_skip_reason(url)):
            return _make_skipped_result(reason, SkipReason.TRAP)
        if self._frontier.progress.fetched + self._in_flight >= self._max_urls:
            return _make_skipped_result(
                f"The crawl had reached its limit of {self._max_urls:,} URLs.", SkipReason.MAX_URLS
            )
        return None

    def _get_disallowed_result(self, url_index: int, url: str) -> FetchResult | None:
        """Return a skipped result if `url` is disallowed. Such a URL is no evidence of a trap or a truncated crawl."""
        error = self._fetcher.get_cached_error(url)
        result = error and classify_error(error, bool(self._frontier.internal[url_index]))
        return result if result and not result.was_requested else None

    def _record_result(self, url_index: int, result: FetchResult) -> None:
        self._frontier.finish_url(url_index, result)
        self._sampler.record_result(url_index, result)
        if result.document:
            self._add_links(url_index, result, result.document)
            for mark in result.document.action_marks:
                if evidence := self._fetcher.actions.find_evidence(mark.url):
                    self._frontier.cancel_url(mark.url, classify_error(make_action_error(evidence), is_internal=True))
        elif result.location:
            url, _, fragment = result.location.partition("#")
            flags = LinkFlags.REDIRECT | (LinkFlags.NEW_FRAGMENT if fragment else 0)
            resource_type = self._frontier.resource_types[url_index]
            hop = Document([url], bytes([flags]), {} if resource_type is ResourceType.PAGE else {0: resource_type})
            target = self._add_links(url_index, result, hop)[0]
            if self._is_previous_url(target):
                self._frontier.revisit_url(target)
            self._redirects.add_redirect(url_index, target, result)
            self._redirects.resolve_loop(url_index)
        if self._propagates_depths_eagerly:
            self._frontier.update_depths()

    def _add_links(self, source: int, result: FetchResult, document: Document) -> Sequence[int]:
        known_count = len(self._frontier.urls)
        targets = self._frontier.add_links(source, document)
        self._sampler.record_links(source, result.role, document, self._frontier.urls[known_count:])
        self._anchor_targets.record_links(source, targets, document)
        return targets

    def _apply_control(self, control: CrawlControl) -> None:
        self._fetcher.apply_control(control)
        self._max_urls = min(self._options.max_urls, control.max_urls or self._options.max_urls)
        concurrency = self._fetcher.get_concurrency()
        # Double the workers so that parsing overlaps with fetching, unless the concurrency is 1.
        self._scheduler.max_site_workers = 1 if concurrency == 1 else 2 * concurrency

    def _pop_batch(self) -> Batch:
        self._resume_state.gaps = sorted(self._fetcher.coverage_gaps)
        progress = replace(
            self._frontier.progress, downloaded=self._fetcher.client.downloaded, waiting=self._get_wait_reason()
        )
        hosts, patterns = self._fetcher.pop_host_stats(), self._sampler.pop_changes()
        lastmods, self._new_lastmods = self._new_lastmods, []
        observations, self._fetcher.observations = self._fetcher.observations, []
        state = replace(self._resume_state)
        return Batch(*self._frontier.pop_changes(), progress, state, hosts, patterns, lastmods, observations)

    def _get_wait_reason(self) -> str:
        if self._fetcher.outage_detector.is_waiting:
            return "The site or the network is unreachable. The crawl resumes when it responds."
        if (remaining_pause := self._fetcher.get_rate_limiter(self._scope.root).get_remaining_pause()) > 2:
            return f"The site sent Retry-After. The crawl resumes in {remaining_pause:.0f} seconds."
        if (delay := self._fetcher.robots.get_cached_delay(self._scope.root)) > 1:
            return f"The site's robots.txt requires {delay:g} seconds between requests."
        return self._status_message


def _make_skipped_result(reason: str, cause: SkipReason) -> FetchResult:
    return FetchResult(Verdict.SKIPPED, reason, cause)
