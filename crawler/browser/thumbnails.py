"""Captures page thumbnails."""

from crawler.browser.chromium import Chromium
from crawler.browser.navigation import Navigator
from crawler.browser.tab import open_tab, retry_on_browser_crash
from crawler.http.fetcher import Fetcher

_VIEWPORT = {"width": 1280, "height": 800}
_SCALE = 0.3


async def capture_thumbnail(chromium: Chromium, fetcher: Fetcher, url: str) -> bytes:
    """Return a 384×240 JPEG of the first viewport of `url`. Raise LimitExceededError on failure."""
    context_options = {
        "viewport": _VIEWPORT,
        "device_scale_factor": _SCALE,
        "ignore_https_errors": fetcher.options.self_signed,
    }

    async def capture_screenshot() -> bytes:
        # A service worker's requests would bypass the navigator.
        async with open_tab(chromium, fetcher, "idle", service_workers="block", **context_options) as tab:
            await (await Navigator(tab).start()).open_url(url)
            return await tab.page.screenshot(type="jpeg", quality=80, timeout=1000 * fetcher.options.timeout)

    return await retry_on_browser_crash(capture_screenshot)
