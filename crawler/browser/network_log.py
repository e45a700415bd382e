"""Records the requests and responses of a tab, including those of its frames and workers."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error, Page, Request, Response, WebSocket

from crawler import limits
from crawler.browser.cookies import CookieLog
from crawler.browser.records import Exchange
from crawler.browser.tab import Tab
from crawler.urls import HTTP_SCHEMES

MAX_EXCHANGES = 5000
_MAX_HEADER_LENGTH = 2000
_HEADER_TIMEOUT = 5


class NetworkLog:
    def __init__(self, tab: Tab, cookies: CookieLog) -> None:
        self._tab, self._cookies = tab, cookies
        self._exchanges: dict[Request | WebSocket, Exchange] = {}
        self._header_tasks: set[asyncio.Task[None]] = set()
        context = tab.page.context
        context.on("request", self._record_request)
        context.on("response", self._record_response)
        context.on("requestfailed", self._record_failure)
        context.on("page", self._watch_sockets)
        self._watch_sockets(tab.page)

    async def pop_exchanges(self) -> list[Exchange]:
        """Return the exchanges recorded since the last call."""
        if self._header_tasks:
            await asyncio.wait(self._header_tasks, timeout=_HEADER_TIMEOUT)
        exchanges, self._exchanges = self._exchanges, {}
        return list(exchanges.values())

    def _watch_sockets(self, page: Page) -> None:
        page.on("websocket", self._record_socket)

    def _record_socket(self, socket: WebSocket) -> None:
        self._add_exchange(socket, "GET", "websocket")

    def _add_exchange(self, request: Request | WebSocket, method: str, type: str) -> Exchange:
        page = self._tab.page.url if self._tab.page.url.startswith(HTTP_SCHEMES) else request.url
        exchange = Exchange(page[: limits.URL_LENGTH], request.url[: limits.URL_LENGTH], method, type)
        if len(self._exchanges) < MAX_EXCHANGES:
            self._exchanges[request] = exchange
        return exchange

    def _record_request(self, request: Request) -> None:
        if request.url.startswith(HTTP_SCHEMES):
            exchange = self._add_exchange(request, request.method, request.resource_type)
            exchange.request_headers = [(name, value[:_MAX_HEADER_LENGTH]) for name, value in request.headers.items()]

    def _record_response(self, response: Response) -> None:
        if exchange := self._exchanges.get(response.request):
            exchange.status = response.status
            self._header_tasks.add(task := asyncio.create_task(self._read_headers(response, exchange)))
            task.add_done_callback(self._header_tasks.discard)

    def _record_failure(self, request: Request) -> None:
        if (exchange := self._exchanges.get(request)) and exchange.status is None:
            cancelled = "ERR_ABORTED" in (request.failure or "")
            exchange.failure = (
                "Cancelled." if cancelled else self._tab.describe_error(request.url, request.failure or "")
            )

    async def _read_headers(self, response: Response, exchange: Exchange) -> None:
        """Store the raw headers of `response` in `exchange`. The headers in Playwright's events omit cookies."""
        with suppress(Error):
            sent, received = await asyncio.gather(response.request.headers_array(), response.headers_array())
            exchange.request_headers, exchange.response_headers = (
                [(header["name"], header["value"][:_MAX_HEADER_LENGTH]) for header in headers]
                for headers in (sent, received)
            )
            for header in received:
                if header["name"].lower() == "set-cookie":
                    self._cookies.record_write(header["value"], exchange.url, "http", exchange.url)
