"""Records one visit to a site: requests, cookies, storage and script activity."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from playwright.async_api import Error

from crawler import limits
from crawler.browser.chromium import Chromium
from crawler.browser.consent import Banner, BannerHandler
from crawler.browser.cookies import CookieLog
from crawler.browser.navigation import Navigator
from crawler.browser.network_log import NetworkLog
from crawler.browser.records import ConsentChoice, Visit
from crawler.browser.script_events import ScriptEventCollector
from crawler.browser.tab import Tab, open_tab
from crawler.exceptions import LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.http.rate_limits import get_rate_limit_key

# Request header -> the equivalent `navigator` property and its value.
_SIGNALS = {"DNT": ("doNotTrack", "'1'"), "Sec-GPC": ("globalPrivacyControl", "true")}
_MAX_FLASH_URLS = 100


class FrameSummary(msgspec.Struct):
    title: str = ""
    flash: list[str] = []
    links: list[object] = []


class VisitObserver:
    def __init__(self, chromium: Chromium, tab: Tab, navigator: Navigator) -> None:
        self.tab, self._navigator = tab, navigator
        self.banners = BannerHandler(tab, chromium.installation)
        self._cookies = CookieLog()
        self.script_events = ScriptEventCollector(self._cookies)
        self._network_log = NetworkLog(tab, self._cookies)
        self._flash_urls: dict[str, None] = {}

    async def open_page(self, url: str) -> FrameSummary:
        """Load `url` and return the summary of its main frame. Raise LimitExceededError on failure."""
        await self._navigator.open_url(url)
        summaries = []
        with suppress(Error, msgspec.ValidationError):  # The page navigated, or broke the injected script.
            results = await self.tab.evaluate_in_all_frames("window.__sentinelInspectPage?.()")
            summaries = [msgspec.convert(result or {}, FrameSummary) for result in results]
        self._flash_urls.update((file[: limits.URL_LENGTH], None) for summary in summaries for file in summary.flash)
        return summaries[0] if summaries else FrameSummary()

    async def try_open_page(self, url: str) -> str:
        """Load `url`, and return an error message or an empty string. The tab stays usable in both cases.

        A redirect to another site is an error, because its cookies say nothing about this one.
        """
        self._navigator.required_site = get_rate_limit_key(url)
        try:
            await self.open_page(url)
        except LimitExceededError as limit_error:
            reason = str(limit_error)
        except Error as error:
            reason = self.tab.describe_error(url, error.message)
        else:
            return ""
        await self.tab.replace_page()
        await self._navigator.start()
        return reason

    async def submit_consent_choice(self, banner: Banner, choice: ConsentChoice) -> bool:
        """Return whether `banner` accepted `choice`. The requests that record the choice are let through."""
        self._navigator.is_submitting_consent = True
        try:
            return await self.banners.submit_choice(banner, choice)
        finally:
            self._navigator.is_submitting_consent = False

    async def collect_visit(self, choice: ConsentChoice, home_url: str) -> Visit:
        """Return the requests, cookies, storage keys and script events that are new since the last call."""
        exchanges = [
            exchange
            for exchange in await self._network_log.pop_exchanges()
            if exchange.status or exchange.url not in self._navigator.off_site_urls
        ]
        cookies = self._cookies.pop_cookies(await self.tab.page.context.cookies(), home_url)
        flash = list(self._flash_urls)[:_MAX_FLASH_URLS]
        return Visit(
            choice,
            exchanges,
            cookies,
            self.script_events.pop_stored_keys(),
            self.script_events.pop_fingerprints(),
            flash,
        )


@asynccontextmanager
async def open_observer(chromium: Chromium, fetcher: Fetcher, signals: list[str]) -> AsyncIterator[VisitObserver]:
    """Yield an observer for a new tab that sends the privacy headers in `signals`. Raise as `open_tab` does."""
    async with open_tab(chromium, fetcher, "observe", extra_http_headers=dict.fromkeys(signals, "1")) as tab:
        observer = VisitObserver(chromium, tab, await Navigator(tab, allow_script_posts=True).start())
        context = tab.page.context
        await context.expose_function("__sentinelEvent", lambda text: observer.script_events.receive_event(text))
        for name, value in map(_SIGNALS.__getitem__, signals):
            await context.add_init_script(f"Object.defineProperty(Navigator.prototype, '{name}', {{value: {value}}})")
        yield observer
