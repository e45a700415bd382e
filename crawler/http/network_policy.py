"""The network policy: decides which addresses may be contacted. Every outgoing connection must pass it."""

import asyncio
import errno
import socket
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING

from crawler.domains import is_within_domains
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.connections import OutboundProxy, open_socket
from crawler.urls import get_host_and_port, is_ip_address

if TYPE_CHECKING:
    import httpx

Network = IPv4Network | IPv6Network

# Python calls these global, but each can lead to a private IPv4 address or a site-local one.
_NOT_PUBLIC = tuple(
    ip_network(network) for network in ("64:ff9b::/96", "64:ff9b:1::/48", "::/96", "fec0::/10", "2002::/16")
)
_WEB_PORTS = (80, 443)


def is_address_allowed(address: str, allowed: Iterable[Network] = ()) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    if any(ip in network for network in allowed):
        return True
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


class NetworkPolicy:
    """Allows public addresses, the private ranges in `networks`, and the host and port of each of `trusted_urls`.

    `host_transports` serve reserved host names in this process, without a connection. `blocked_hosts` overrides
    everything else, and the operator can change it while a job runs.
    """

    def __init__(
        self,
        networks: Iterable[str] = (),
        trusted_urls: Iterable[str] = (),
        *,
        blocked_hosts: frozenset[str] = frozenset(),
        host_transports: "Mapping[str, httpx.AsyncBaseTransport] | None" = None,
        proxy: OutboundProxy | None = None,
    ) -> None:
        self.blocked_hosts = blocked_hosts
        self.host_transports = host_transports or {}
        self.proxy = proxy
        self._networks = [ip_network(network, strict=False) for network in networks]
        self._trusted: set[tuple[str, int]] = set()
        for host, port in map(get_host_and_port, trusted_urls):
            # A staging server on the usual port often redirects from http to https.
            self._trusted.update(
                (host, trusted_port) for trusted_port in (_WEB_PORTS if port in _WEB_PORTS else (port,))
            )

    def check_host(self, host: str, port: int) -> None:
        """Raise FetchError if `host` and `port` can be rejected without a DNS lookup."""
        if self.blocked_hosts and is_within_domains(host, self.blocked_hosts):
            raise FetchError(FetchErrorCode.NETWORK_POLICY, f"The operator has blocked the host {host}.")
        if (host, port) not in self._trusted and is_ip_address(host):
            self._filter_allowed_addresses(host, port, [host])

    async def resolve_endpoints(self, host: str, port: int) -> list[tuple[str, int]]:
        """Return the allowed addresses and ports for `host`. Connect to these, never to the name. Raise FetchError."""
        addresses = self._filter_allowed_addresses(host, port, await self._lookup_host(host, port))
        return [(address, port) for address in addresses]

    def get_proxy(self, host: str) -> OutboundProxy | None:
        return None if self.proxy is None or is_within_domains(host, self.proxy.bypassed_hosts) else self.proxy

    async def open_socket(self, host: str, port: int) -> socket.socket:
        """Connect to an allowed address of `host`, through the proxy if it has one. Raise FetchError."""
        return await open_socket(host, await self.resolve_endpoints(host, port), self.get_proxy(host))

    async def check_all_addresses(self, host: str, port: int) -> None:
        """Raise FetchError unless every address of `host` is allowed, for a proxy that selects one itself."""
        for address in await self._lookup_host(host, port):
            self._filter_allowed_addresses(host, port, [address])

    async def _lookup_host(self, host: str, port: int) -> list[str]:
        self.check_host(host, port)
        if is_ip_address(host):
            return [host]
        no_such_host = FetchError(FetchErrorCode.NO_SUCH_HOST, f"The host {host} does not exist.")
        if host.rstrip(".").endswith(".invalid"):  # RFC 6761: such a name never exists, and is not looked up.
            raise no_such_host
        try:
            address_infos = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except UnicodeError:
            raise no_such_host from None
        except OSError as error:
            if error.errno in (socket.EAI_AGAIN, errno.EMFILE):
                raise FetchError(FetchErrorCode.UNREACHABLE, f"The DNS lookup for {host} failed.") from None
            raise no_such_host from None
        return list(dict.fromkeys(str(entry[4][0]) for entry in address_infos))

    def _filter_allowed_addresses(self, host: str, port: int, addresses: list[str]) -> list[str]:
        if (host, port) in self._trusted:
            return addresses
        if permitted := [address for address in addresses if is_address_allowed(address, self._networks)]:
            return permitted
        raise FetchError(
            FetchErrorCode.NETWORK_POLICY, f"{host} is a private address, which the network policy blocks."
        )
