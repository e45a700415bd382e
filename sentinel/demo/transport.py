"""The httpx transport for the demo's hosts."""

import httpx

from crawler.http.requests import get_exact_url
from crawler.urls import get_hostname, get_path_and_query


class DemoTransport(httpx.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        from sentinel.demo.site import build_response  # Every crawl creates this transport, but few use it.

        if request.method not in ("GET", "HEAD"):
            return httpx.Response(501)
        url = get_exact_url(request)
        path, _, query = get_path_and_query(url).partition("?")
        response = build_response(get_hostname(url), path, query)
        return httpx.Response(response.status_code, headers=list(response.items()), content=response.content)
