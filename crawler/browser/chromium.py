"""Shares one Chromium process between visits, each in an isolated browser context."""

import asyncio
import gc
import json
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, ProxySettings, async_playwright

from crawler.browser.installation import BrowserInstallation
from crawler.browser.socks_proxy import SocksProxy, reject_connection
from crawler.exceptions import CrawlStartError

_DISABLED_FEATURES = (
    # This switch replaces Playwright's own, so these repeat what it needs.
    "DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,"
    # Background traffic that no page requested.
    "MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch,Translate,LensOverlay,"
    "AutofillServerCommunication,WebRtcHideLocalIpsWithMdns,Prerender2,"
    # The network policy makes this check.
    "LocalNetworkAccessChecks,"
    # Unused processes that every new window would start.
    "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,"
    "WebUIReloadButton,PreloadTopChromeWebUI"
)
_SWITCHES = (
    f"--disable-features={_DISABLED_FEATURES}",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",  # The SOCKS proxy resolves host names.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # Its name in the headless shell.
    "--disable-quic",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=1024",
)
_PREFERENCES = {
    "profile": {"cookie_controls_mode": 0},  # Accept third-party cookies: Chrome does, but some builds do not.
    "net": {"network_prediction_options": 2},  # Disable page preloading.
}
# With its default limits, Node.js lets the heap grow to four times the live size before garbage collection.
_NODE_OPTIONS = "--max-old-space-size=1024 --max-semi-space-size=4"
_CONTEXTS_PER_BROWSER = 250  # Each context leaks some of the browser's memory.
_CONTEXTS_PER_GC = 20  # Playwright's objects form cycles and survive young-generation collections.
_CLOSE_TIMEOUT = 20
_SANDBOX_HINT = (
    "Its sandbox needs user namespaces, or on Debian the chromium-sandbox package. "
    "In Docker, it needs a seccomp profile that allows them."
)


class BrowserCrashedError(Exception):
    """The browser process terminated. The current page may not be the cause."""


class Chromium:
    """Manages the browser process. `__aenter__` and `open_context` raise CrawlStartError if it cannot be started."""

    def __init__(self, installation: BrowserInstallation) -> None:
        self.installation = installation
        self._stack = AsyncExitStack()
        self._launch_lock = asyncio.Lock()
        self._browser: Browser | None = None
        self._remaining_contexts = 0
        self._launch_counter, self._close_counter = count(), count(1)
        self._context_counts: dict[Browser, int] = {}

    async def __aenter__(self) -> "Chromium":
        self._executable = self.installation.find_executable()
        async with AsyncExitStack() as stack:
            self._profiles_directory = Path(
                stack.enter_context(TemporaryDirectory(prefix="sentinel-", ignore_cleanup_errors=True))
            )
            self._blocking_proxy = await stack.enter_async_context(SocksProxy(reject_connection))
            with _set_node_memory_limits():
                self._playwright = await stack.enter_async_context(async_playwright())
            await self._get_browser()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    @asynccontextmanager
    async def open_context(
        self, proxy: SocksProxy, product_token: str, **options: Any
    ) -> AsyncIterator[BrowserContext]:
        """Yield a context without cookies, storage or cache that connects through `proxy`.

        `product_token` is appended to the user agent. Raise BrowserCrashedError if the browser terminates.
        """
        browser = await self._get_browser()
        self._remaining_contexts -= 1
        self._context_counts[browser] += 1
        context = None
        try:
            engine = f"AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{browser.version} Safari/537.36"
            context = await browser.new_context(
                proxy=_build_proxy_settings(proxy),
                user_agent=f"Mozilla/5.0 (X11; Linux x86_64) {engine} {product_token}",
                accept_downloads=False,
                **options,
            )
            yield context
        except Exception as error:
            if not browser.is_connected():
                raise BrowserCrashedError from error
            raise
        finally:
            if context and not await _close_with_timeout(context):
                self._remaining_contexts = 0
            self._context_counts[browser] -= 1
            if next(self._close_counter) % _CONTEXTS_PER_GC == 0:
                gc.collect()
            await self._close_unused_browsers()

    async def _get_browser(self) -> Browser:
        async with self._launch_lock:
            if self._browser is None or not self._browser.is_connected() or self._remaining_contexts <= 0:
                self._browser, self._remaining_contexts = await self._launch_browser(), _CONTEXTS_PER_BROWSER
                self._context_counts[self._browser] = 0
            return self._browser

    async def _launch_browser(self) -> Browser:
        profile = self._profiles_directory / str(next(self._launch_counter))
        (profile / "Default").mkdir(parents=True)
        (profile / "Default" / "Preferences").write_text(json.dumps(_PREFERENCES))
        try:
            default_context = await self._playwright.chromium.launch_persistent_context(
                profile,
                executable_path=self._executable,
                chromium_sandbox=os.geteuid() != 0,  # The sandbox does not work as root.
                proxy=_build_proxy_settings(self._blocking_proxy),
                args=_SWITCHES,
                ignore_default_args=["--disable-popup-blocking"],
                handle_sigint=False,
            )
        except Error as error:
            hint = f"Check that {self._executable} runs."
            if "sandbox" in error.message.lower() and os.geteuid() != 0:
                hint = _SANDBOX_HINT
            raise CrawlStartError("Chromium did not start.", hint) from error
        assert default_context.browser
        default_context.on("close", lambda _: shutil.rmtree(profile, ignore_errors=True))
        return default_context.browser

    async def _close_unused_browsers(self) -> None:
        unused_browsers = [
            browser
            for browser, context_count in self._context_counts.items()
            if not context_count and browser is not self._browser
        ]
        for browser in unused_browsers:
            del self._context_counts[browser]
        for browser in unused_browsers:
            await _close_with_timeout(browser)


@contextmanager
def _set_node_memory_limits() -> Iterator[None]:
    """Set NODE_OPTIONS temporarily, because Playwright's driver reads options only from the environment."""
    previous_options = os.environ.get("NODE_OPTIONS", "")
    os.environ["NODE_OPTIONS"] = f"{_NODE_OPTIONS} {previous_options}"
    try:
        yield
    finally:
        os.environ["NODE_OPTIONS"] = previous_options


def _build_proxy_settings(proxy: SocksProxy) -> ProxySettings:
    return {"server": proxy.url, "bypass": "<-loopback>"}  # Chromium bypasses proxies for loopback by default.


async def _close_with_timeout(resource: Browser | BrowserContext) -> bool:
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(resource.close(), _CLOSE_TIMEOUT)
        return True
    return False
