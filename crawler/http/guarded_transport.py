"""The transport that every request passes: it applies the network policy and selects a transport by host."""

import httpx

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.network_policy import NetworkPolicy
from crawler.http.network_transport import NetworkTransport
from crawler.http.requests import get_exact_url
from crawler.urls import get_host_and_port


class GuardedTransport(httpx.AsyncBaseTransport):
    """Sends a request to its host's entry in `network_policy.host_transports`, or else to the network.

    Transports return the body undecoded, follow no redirects, set no timeout, and raise FetchError.
    """

    def __init__(self, network_policy: NetworkPolicy) -> None:
        self._network_policy = network_policy
        self._network_transport = NetworkTransport(network_policy)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = get_exact_url(request)
        host, port = get_host_and_port(url)
        self._network_policy.check_host(host, port)  # The network transport's resolver is not called for an IP address.
        if (host_transport := self._network_policy.host_transports.get(host)) is None:
            return await self._network_transport.handle_async_request(request)
        if url.startswith("https:"):
            raise FetchError(FetchErrorCode.TLS, f"{host} does not support TLS.")
        return await host_transport.handle_async_request(request)

    async def aclose(self) -> None:
        """Close the network connections. The host transports belong to the policy, which other clients may share."""
        await self._network_transport.aclose()
