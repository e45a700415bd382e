import asyncio
import threading
from contextlib import AsyncExitStack

import pytest
from django.conf import settings

from crawler.browser.census import inspect_site
from crawler.browser.chromium import Chromium
from crawler.browser.installation import BrowserInstallation
from crawler.browser.records import CensusMethod
from crawler.http.fetch_policy import FetchPolicy
from crawler.http.fetcher import Fetcher
from crawler.http.network_policy import NetworkPolicy
from crawler.options import CrawlOptions
from crawler.scope import Scope
from tests.support.mock_server import EXTERNAL_HOST


class SharedBrowser:
    """A Chromium instance shared between tests, on an event loop in another thread."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._stack = AsyncExitStack()
        self.chromium = self.run_coroutine(
            self._stack.enter_async_context(Chromium(BrowserInstallation(settings.CHROMIUM, settings.ASSETS)))
        )

    def run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def close(self):
        self.run_coroutine(self._stack.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def visit_site(self, url, options=None, network_policy=None, **method):
        crawl_options = CrawlOptions(**{"rate": 0, **(options or {})})

        async def run_visit():
            scope = Scope(url, crawl_options)
            policy = FetchPolicy.from_scope(
                crawl_options, network_policy or NetworkPolicy([EXTERNAL_HOST], [url]), scope
            )
            async with Fetcher(policy) as fetcher:
                return await inspect_site(self.chromium, fetcher, [url], CensusMethod(**method))

        return self.run_coroutine(run_visit())


@pytest.fixture(scope="module")
def browser():
    yield (browser := SharedBrowser())
    browser.close()
