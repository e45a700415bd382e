"""Wraps a browser page, which may hang or crash at any time."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from playwright.async_api import Error, Frame, Page, Request

from crawler.browser.chromium import BrowserCrashedError, Chromium
from crawler.browser.socks_proxy import SocksProxy, make_resolver
from crawler.exceptions import LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.urls import HTTP_SCHEMES, get_host_and_port

_Result = TypeVar("_Result")

IDLE_TIMEOUT = 8.0  # seconds to observe a page that never becomes idle
_IDLE_PERIOD_MS = 200
_FRAME_TIMEOUT = 5
_MAX_FRAMES = 50
_NETWORK_ERROR = re.compile(r"net::(ERR_\w+)")
_NETWORK_REASONS = {
    "ERR_CERT": "The certificate is not valid.",
    "ERR_SSL": "The TLS handshake failed.",
    "ERR_TOO_MANY_REDIRECTS": "Too many redirects.",
    "ERR_EMPTY_RESPONSE": "The server closed the connection without a response.",
    "ERR_ABORTED": "The response is not a web page.",
}


class Tab:
    """Methods raise LimitExceededError if the page hangs, and Playwright's Error if it has closed."""

    def __init__(self, page: Page, proxy: SocksProxy, fetcher: Fetcher) -> None:
        self.fetcher, self._proxy = fetcher, proxy
        self._idle_deadline = 0.0
        self._finished_request_count = 0
        self._attach_page(page)

    async def replace_page(self) -> None:
        """Open a new page after a hang or a crash. Cookies and storage are kept."""
        await self.page.close()
        self._attach_page(await self.page.context.new_page())

    def _attach_page(self, page: Page) -> None:
        self.page, self.crashed = page, False
        self._in_flight: set[Request] = set()
        self._unresponsive_frames: set[Frame] = set()
        page.on("request", self._record_request)
        page.on("requestfinished", self._record_request_end)
        page.on("requestfailed", self._record_request_end)
        page.on("popup", _close_popup)
        page.on("crash", lambda _: setattr(self, "crashed", True))

    async def evaluate_script(self, expression: str, argument: object = None) -> Any:
        timeout = self.fetcher.options.timeout
        try:
            return await asyncio.wait_for(self.page.evaluate(expression, argument), timeout)
        except TimeoutError:
            raise LimitExceededError(
                f"The page's scripts kept the browser busy for more than {timeout:g} seconds."
            ) from None

    async def evaluate_in_frame(self, frame: Frame, expression: str, argument: object = None) -> Any:
        """Evaluate `expression` in `frame`. Return None if a child frame is unresponsive or detached."""
        if frame is self.page.main_frame:
            return await self.evaluate_script(expression, argument)
        try:
            return await asyncio.wait_for(frame.evaluate(expression, argument), _FRAME_TIMEOUT)
        except TimeoutError:
            self._unresponsive_frames.add(frame)
        except Error:
            pass
        return None

    @property
    def frames(self) -> list[Frame]:
        return [frame for frame in self.page.frames if frame.url and frame not in self._unresponsive_frames][
            :_MAX_FRAMES
        ]

    async def evaluate_in_all_frames(self, expression: str) -> list[Any]:
        """Evaluate `expression` in every frame, and return the results with the main frame's first."""
        return await asyncio.gather(*(self.evaluate_in_frame(frame, expression) for frame in self.frames))

    async def wait_until_idle(self) -> None:
        """Wait until no request, timer or DOM mutation is pending, or until the idle deadline."""
        self.extend_idle_deadline()
        while time.monotonic() < self._idle_deadline:
            request_count = self._finished_request_count
            try:
                idle = await self.evaluate_in_all_frames(f"window.__sentinelStaysIdle?.({_IDLE_PERIOD_MS})")
            except Error as error:
                if not is_navigation_error(error):
                    raise
                self._in_flight.clear()
                continue
            if False not in idle and not self._in_flight and request_count == self._finished_request_count:
                return

    def extend_idle_deadline(self) -> float:
        """Reset the idle deadline, and return the extension in seconds."""
        previous_deadline, self._idle_deadline = self._idle_deadline, time.monotonic() + IDLE_TIMEOUT
        return min(self._idle_deadline - previous_deadline, IDLE_TIMEOUT)

    def describe_error(self, url: str, error: str) -> str:
        if self.crashed or "crashed" in error:
            return "The page crashed the browser's tab."
        if "Download is starting" in error:
            return _NETWORK_REASONS["ERR_ABORTED"]
        if "ERR_SOCKS" in error and url.startswith(HTTP_SCHEMES):
            return self._proxy.failures.get(get_host_and_port(url), "The server could not be reached.")
        code = match[1] if (match := _NETWORK_ERROR.search(error)) else ""
        reasons = (reason for prefix, reason in _NETWORK_REASONS.items() if code.startswith(prefix))
        return next(reasons, f"The browser could not load the page{f' ({code})' if code else ''}.")

    def _record_request(self, request: Request) -> None:
        if request.resource_type not in ("eventsource", "media"):  # These may never end.
            self._in_flight.add(request)

    def _record_request_end(self, request: Request) -> None:
        self._in_flight.discard(request)
        self._finished_request_count += 1


async def _close_popup(popup: Page) -> None:
    with suppress(Error):
        await popup.close()


def is_navigation_error(error: Error) -> bool:
    return "context was destroyed" in error.message


@asynccontextmanager
async def open_tab(chromium: Chromium, fetcher: Fetcher, script: str, **options: Any) -> AsyncIterator[Tab]:
    """Yield a tab in a new context that runs `script` and can reach only the hosts that `fetcher` allows.

    Raise LimitExceededError if the tab fails, and BrowserCrashedError if the browser terminates.
    """
    locale = fetcher.options.language.partition(",")[0]
    async with (
        SocksProxy(make_resolver(fetcher), fetcher.bandwidth.count_bytes) as proxy,
        chromium.open_context(proxy, fetcher.options.user_agent, **{"locale": locale, **options}) as context,
    ):
        tab = None
        try:
            await context.add_init_script(chromium.installation.read_script(script))
            yield (tab := Tab(await context.new_page(), proxy, fetcher))
        except Error as error:
            raise LimitExceededError(
                tab.describe_error("", error.message) if tab else "The browser could not open a tab."
            ) from error


async def retry_on_browser_crash(operation: Callable[[], Awaitable[_Result]]) -> _Result:
    """Run `operation`, and retry once after a browser crash, which another page may have caused."""
    with suppress(BrowserCrashedError):
        return await operation()
    try:
        return await operation()
    except BrowserCrashedError:
        raise LimitExceededError("The page crashed the browser.") from None
